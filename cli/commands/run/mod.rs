//! `shx run`.

mod options;
mod plumbing;
mod request;

use std::io;
use std::os::fd::AsFd;

pub use options::Options;
pub use request::call_timeout;
use request::{Plan, Stay};
use shx::client::{Client, report};
use shx::job::{Failure, Input, JobInfo, exit};
use shx::protocol::{Ending, Goal, Started, Watch};

use super::approve;
use crate::console::{self, notice};
use crate::error::Result;
use crate::foreground::{self, Destination, Foreground};
use crate::render::ending;

pub fn run(options: Options) -> Result {
    let mut client = Client::from_env()?;
    let plan = request::plan(options, &mut client)?;
    let stdin =
        (plan.run.spec.input == Input::Inherited).then(|| io::stdin().as_fd().try_clone_to_owned());
    let stdin =
        stdin.transpose().map_err(|error| Failure::cannot("pass stdin to the job", &error))?;
    let foreground =
        plan.run.watch.as_ref().map(|_| Foreground::prepare(plan.keyboard)).transpose()?;
    let started = client.start(&plan.run, stdin.as_ref())?;
    // Holding it would keep the writer of a pipe from learning that the job has stopped reading.
    drop(stdin);
    started.notices.iter().for_each(notice);
    match plan.run.watch.clone().zip(foreground) {
        Some((watch, foreground)) => stay(&mut client, &plan, &started, watch, &foreground),
        None => leave(&mut client, &plan, started.job),
    }
}

fn leave(client: &mut Client, plan: &Plan, mut job: JobInfo) -> Result {
    if job.approval.is_some() && approve::ask(client, &job)? {
        job = client.find(job.id.into())?;
    }
    let status = if job.approval.is_some() { ending::needs_approval(&job) } else { 0 };
    match plan.json {
        Some(_) => console::print_json(&report::Report::without_output(job))?,
        None => console::print(job.id)?,
    }
    Ok(status)
}

fn stay(
    client: &mut Client,
    plan: &Plan,
    started: &Started,
    watch: Watch,
    foreground: &Foreground,
) -> Result {
    let id = started.job.id;
    let mut session = client.follow(started, watch.clone());
    let mut asked = false;
    let (job, how) = loop {
        let (job, how, report) = if let Some(max_chars) = plan.json {
            let steering = foreground.steer(&session)?;
            let report = report::collect(&mut session, max_chars, &format!("shx tail --all {id}"))?;
            drop(steering);
            (report.job.clone(), report.ending, Some(report))
        } else {
            let destination =
                if watch.goal == Goal::Ready { Destination::Stderr } else { Destination::Own };
            let finished = foreground.show(&mut session, destination)?;
            (finished.job, finished.ending, None)
        };
        drop(session);
        if how == Ending::NeedsApproval
            && !std::mem::replace(&mut asked, true)
            && approve::ask(client, &job)?
        {
            session = client.watch(id.into(), watch.clone())?;
            continue;
        }
        report.as_ref().map(console::print_json).transpose()?;
        break (job, how);
    };
    conclude(plan, &watch, &job, how)
}

fn conclude(plan: &Plan, watch: &Watch, job: &JobInfo, how: Ending) -> Result {
    let awaits_readiness = watch.goal == Goal::Ready;
    if awaits_readiness && plan.json.is_none() && (how == Ending::Ready || !job.has_ended()) {
        console::print(job.id)?;
    }
    Ok(match how {
        Ending::NeedsApproval => ending::needs_approval(job),
        Ending::Ready => ending::ready(job),
        Ending::Exited if awaits_readiness => ending::ended_unready(job),
        Ending::Exited => {
            let status = ending::ended(job);
            foreground::share_interrupt(job);
            status
        }
        Ending::TimedOut | Ending::Detached | Ending::CaughtUp => {
            let after = watch.timeout.filter(|_| how == Ending::TimedOut);
            ending::promoted(job, after, awaits_readiness);
            if plan.stay == Stay::Redirected {
                notice(format_args!(
                    "stdout is incomplete; `shx tail --new {}` gives the rest",
                    job.id
                ));
            }
            exit::STILL_RUNNING
        }
    })
}
