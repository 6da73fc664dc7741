//! `shx wait`.

use std::io;
use std::os::fd::AsFd;

use shx::client::{Client, Event};
use shx::job::{Context, JobInfo, JobRef, State, exit};
use shx::protocol::{Ending, Goal, Origin, Quorum, Watch};
use shx::units::TimeLimit;

use crate::args::UntilOptions;
use crate::console::{self, notice};
use crate::error::Result;
use crate::render::ending;

/// How much output shows why a job is not ready.
const LAST_LINES: u64 = 10;

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "JOB", required = true)]
    jobs: Vec<JobRef>,
    /// Return with the first job, not the last
    #[arg(long)]
    any: bool,
    /// Give up after this long, with status 75; the jobs carry on [default: none]
    #[arg(short, long, value_name = "DUR")]
    timeout: Option<TimeLimit>,
    /// Print the job object, or an array for several jobs
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    until: UntilOptions,
}

pub fn run(options: Options) -> Result {
    let mut client = Client::from_env()?;
    let goal = options
        .until
        .resolve(|| shx::shell::find(None, &Context::capture().environment))?
        .map_or(Goal::Exit, Goal::Met);
    let quorum = if options.any { Quorum::Any } else { Quorum::All };
    let timeout = options.timeout.and_then(|limit| limit.0);
    let wait = |client: &mut Client| Ok(client.wait(&options.jobs, &goal, quorum, timeout)?);
    let mut jobs = super::approve::asking(&mut client, wait)?;
    if options.any {
        // Of several that had ended before the call, the first is the one that ended first.
        let first = jobs
            .iter()
            .filter(|(_, how)| *how != Ending::TimedOut)
            .min_by_key(|(job, _)| job.ended_at)
            .cloned();
        jobs = first.map_or(jobs, |first| vec![first]);
    }
    if options.json {
        crate::render::print_jobs(
            &jobs.iter().map(|(job, _)| job.clone()).collect::<Vec<_>>(),
            options.jobs.len() > 1 && !options.any,
        )?;
    }
    let statuses: Vec<_> = jobs
        .iter()
        .map(|(job, how)| conclude(&mut client, job, *how, &goal))
        .collect::<Result<_>>()?;
    if jobs.iter().any(|(_, how)| *how == Ending::TimedOut) {
        return Ok(exit::STILL_RUNNING);
    }
    Ok(statuses.into_iter().find(|&status| status != 0).unwrap_or(0))
}

/// Says how the wait for one job came out, and gives its status.
pub fn conclude(client: &mut Client, job: &JobInfo, how: Ending, goal: &Goal) -> Result {
    if how != Ending::Ready && *goal != Goal::Exit {
        show_last_lines(client, job)?;
    }
    Ok(match how {
        Ending::Ready => ending::ready(job),
        Ending::Exited if *goal == Goal::Exit => ending::ended(job),
        Ending::Exited => ending::ended_unready(job),
        _ => {
            let what = if *goal == Goal::Exit {
                format!("still {}, and carries on", job.state)
            } else if job.state == State::Running {
                "not ready yet, and carries on".to_owned()
            } else {
                format!("{}, and not ready yet", job.state)
            };
            notice(format_args!("job {} is {what}", job.id));
            if *goal != Goal::Exit {
                ending::clues(job);
            }
            ending::awaited_input(job);
            exit::STILL_RUNNING
        }
    })
}

fn show_last_lines(client: &mut Client, job: &JobInfo) -> Result<()> {
    let mut lines = shx::text::Bounded::new(4000).wrapped_at(job.columns);
    client.watch(job.id.into(), Watch::read(Origin::Lines(LAST_LINES)))?.read_to_end(|event| {
        if let Event::Output(chunk) = event {
            lines.push(chunk.bytes);
        }
    })?;
    let text = lines.finish(&format!("shx tail {}", job.id)).text;
    let text: String = text.lines().map(|line| format!("{line}\n")).collect();
    let _ = console::write_all(io::stderr().as_fd(), text.as_bytes());
    Ok(())
}
