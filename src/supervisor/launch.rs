//! Turning a request into a running job, for the first time or again.

use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::Duration;

use super::connection::{Trouble, attended};
use super::gate::{self, Act, Admission, Peer};
use super::job::Job;
use super::link::Link;
use super::registry::Intent;
use super::watch::Cursor;
use super::{Stage, Supervisor, control, goal, keepers, task};
use crate::job::life::{Awaiting, Event, GRACE, Life, Phase};
use crate::job::{
    Cause, Command, Context, Failure, Input, JobId, JobInfo, JobRef, Mark, Record, Spec, Streams,
    Until,
};
use crate::keeper::wire::{Exec, Slot};
use crate::output::Segments;
use crate::protocol::{Reply, Role, Run, Started, frame};
use crate::shell;
use crate::units::Timestamp;

/// How long a job waits for a person's approval.
const APPROVAL: Duration = Duration::from_secs(600);
/// A keeper's socket, three pipes and two files; and what is kept free for clients.
const FDS_PER_JOB: usize = 6;
const FDS_KEPT_FREE: usize = 32;
const LONGEST_DESCRIPTION: usize = 1000;
/// They differ between any two shells, and say nothing about the job.
const INCIDENTAL: [&str; 5] = ["SHX_JOB", "_", "OLDPWD", "SHLVL", "PYTHONUNBUFFERED"];

pub async fn run(
    supervisor: Supervisor,
    link: &Link,
    peer: &Peer,
    mut run: Run,
) -> Result<Reply, Trouble> {
    let stdin = (run.spec.input == Input::Inherited).then(|| link.inbox().take_fd()).transpose();
    let stdin = stdin.map_err(|error| Failure::cannot("pass stdin to the job", &error))?;
    let (watch, mark) = (run.watch.take(), run.mark);
    let foreground =
        watch.as_ref().filter(|watch| watch.role == Role::Foreground).map(|_| peer.pid);
    let mut notices = Vec::new();
    let job =
        attended(link, obtain(supervisor, peer, run, stdin, foreground, &mut notices)).await??;
    let reused = job.record.borrow().mark != mark;
    let started = |notices| Reply::Started(Box::new(Started { job: job.info(), reused, notices }));
    let Some(mut watch) = watch else {
        // A command that cannot start fails now, not later.
        attended(link, job.until(|life| life.phase != Phase::Starting)).await?;
        return match job.life().outcome().map(|outcome| &outcome.cause) {
            Some(Cause::NotStarted(failure)) => Err(failure.clone().into()),
            _ => Ok(started(notices)),
        };
    };
    if reused {
        watch.join();
    }
    link.queue(&started(notices));
    if job.life().phase == Phase::Starting {
        job.output.borrow_mut().prepare();
    }
    Cursor::new(supervisor, link, peer, &job, &watch).follow().await
}

/// The job for this request: a new one, or one that is already there.
async fn obtain(
    supervisor: Supervisor,
    peer: &Peer,
    mut run: Run,
    stdin: Option<OwnedFd>,
    foreground: Option<u32>,
    notices: &mut Vec<String>,
) -> Result<Rc<Job>, Failure> {
    // The client is asking again, because the last supervisor died before it could answer.
    if let Some(job) = supervisor.registry.borrow().marked(run.mark) {
        return Ok(job);
    }
    supervisor.settings()?;
    validate(supervisor, peer, &run.spec)?;
    let admission = gate::admit(supervisor, peer, &mut run).await?;
    while let Some(name) = &run.spec.name {
        let holders = supervisor.registry.borrow().holders(&run.spec.project, name);
        let Some(holder) = holders.iter().find(|job| run.replace || job.life().outcome().is_none())
        else {
            break;
        };
        if run.replace && admission.approval.is_some() {
            return Err(Failure::new(format!(
                "this command needs approval, so it cannot replace job {}; kill that first",
                holder.id
            )));
        } else if run.replace {
            gate::permit(supervisor, peer, holder, Act::Change).await?;
            control::stop_all(supervisor, std::slice::from_ref(holder), GRACE).await?;
        } else if holder.life().stopping.is_some() && holder.life().is_running() {
            holder.until(|life| !life.is_running()).await;
        } else {
            return reuse(holder, &run, notices);
        }
    }
    check_capacity(supervisor)?;
    let keeper = supervisor.keepers.take(&supervisor.paths)?;
    let id = supervisor.ids.borrow_mut().take();
    let Run { mark, spec, context, size, .. } = run;
    let exec = exec_of(supervisor, (id, mark), &spec, context, &admission, notices);
    let awaiting = match admission.approval {
        Some(reason) => Awaiting::Approval { reason, until: Timestamp::now().plus(APPROVAL) },
        None => Awaiting::Jobs,
    };
    let starts_now = awaiting == Awaiting::Jobs && spec.after.is_empty();
    notices.extend(spec.after.iter().filter_map(|&other| awaited(supervisor, id, other)));
    let stored = spec.abridged();
    let record = Record {
        abridged: stored != spec,
        owner: admission.owner,
        sandboxed: exec.sandbox.is_some(),
        foreground,
        size: size.clamped(),
        ..Record::new(id, mark, stored, Life::new(awaiting))
    };
    let job = Job::new(supervisor, record, Segments::default());
    supervisor.registry.borrow_mut().file(&job);
    stdin.into_iter().for_each(|stdin| keepers::hold(&keeper, Slot::Stdin, stdin));
    task::engage(supervisor, &job, keeper, None);
    task::assign(&job, exec);
    if starts_now {
        task::apply(supervisor, &job, Event::Cleared);
    } else {
        task::save(supervisor, &job);
        task::announce(supervisor, &job);
        super::errand::arrange(supervisor, &job);
    }
    if let Some(fault) = supervisor.journal.borrow().fault() {
        notices.push(format!(
            "job records cannot be stored ({}); this job runs all the same",
            crate::sys::reason(fault)
        ));
    }
    Ok(job)
}

/// Says what a job waits for, since a server without a readiness check would keep it waiting for ever.
fn awaited(supervisor: Supervisor, id: JobId, other: JobId) -> Option<String> {
    let other = supervisor.registry.borrow().get(other)?.info();
    match other.ready {
        _ if other.has_ended() => None,
        Some(true) => None,
        Some(false) => Some(format!("job {id} starts when job {} is ready", other.id)),
        None => Some(format!(
            "job {id} starts when job {} has succeeded, as that has no --until-* check",
            other.id
        )),
    }
}

fn validate(supervisor: Supervisor, peer: &Peer, spec: &Spec) -> Result<(), Failure> {
    if spec.description.as_ref().is_some_and(|description| description.len() > LONGEST_DESCRIPTION)
    {
        return Err(Failure::new(format!(
            "a description can be at most {LONGEST_DESCRIPTION} bytes"
        )));
    }
    if matches!(&spec.command, Command::Words(words) if words.is_empty()) {
        return Err(Failure::new("there is no command to run"));
    }
    spec.until.as_ref().and_then(|until| until.output.as_deref()).map(goal::pattern).transpose()?;
    spec.after.iter().try_for_each(|&id| {
        supervisor.registry.borrow().resolve(peer, &id.into(), Intent::Read).map(drop)
    })
}

fn check_capacity(supervisor: Supervisor) -> Result<(), Failure> {
    let (live, most) =
        (supervisor.registry.borrow().live().len(), supervisor.storage.limits.get().live_jobs);
    let fds =
        rustix::process::getrlimit(rustix::process::Resource::Nofile).current.unwrap_or(u64::MAX);
    if supervisor.stage.get() == Stage::Closing {
        Err(Failure::new("the supervisor is stopping; try again"))
    } else if live >= most {
        Err(Failure::new(format!(
            "{live} jobs are live, which is the limit; end some, or raise `live_jobs` under [limits]"
        )))
    } else if ((live + 1) * FDS_PER_JOB + FDS_KEPT_FREE) as u64 > fds {
        Err(Failure::new(format!(
            "the supervisor may have only {fds} open files, too few for another job; end some, or start it under a higher `ulimit -Hn`"
        )))
    } else {
        Ok(())
    }
}

fn reuse(holder: &Rc<Job>, run: &Run, notices: &mut Vec<String>) -> Result<Rc<Job>, Failure> {
    let (record, exec) = (holder.record.borrow(), holder.exec.borrow());
    let (id, held) = (holder.id, &record.spec);
    // A REPL is its first caller's interpreter, wherever later callers stand.
    if held.repl.is_some() && held.repl == run.spec.repl {
        return Ok(holder.clone());
    }
    // How a job is plumbed depends on where it was started from, and is no reason to refuse.
    let description = held.description.clone();
    let same_options = *held
        == Spec {
            command: held.command.clone(),
            description,
            streams: held.streams,
            input: held.input,
            ..run.spec.abridged()
        };
    let differing = exec
        .as_ref()
        .filter(|exec| {
            same_options
                && exec.arguments == shell::invocation(&run.spec.command).1
                && exec.check.as_ref() == run.spec.check()
        })
        .map(|exec| {
            let mut names = exec.context.environment.differences(&run.context.environment);
            names.retain(|name| !INCIDENTAL.contains(&name.as_str()));
            names
        });
    match differing.filter(|names| !held.variables.iter().any(|name| names.contains(name))) {
        Some(names) => {
            let names = names.into_iter().collect::<Vec<_>>().join(", ");
            let differences = if names.is_empty() {
                names
            } else {
                format!("; its environment differs from yours in {names}")
            };
            notices.push(format!("job {id} is already running this, so it is reused{differences}"));
            Ok(holder.clone())
        }
        None => Err(Failure::new(format!(
            "job {id} already has that name, with another command, directory or options ({:.80}); use --replace to stop it first",
            shell::display(&held.command, &held.variables)
        ))),
    }
}

fn exec_of(
    supervisor: Supervisor,
    (id, mark): (JobId, Mark),
    spec: &Spec,
    mut context: Context,
    admission: &Admission,
    notices: &mut Vec<String>,
) -> Exec {
    let environment = &mut context.environment;
    environment.set("SHX_JOB", id.to_string());
    // Python holds back what it prints to a pipe, which makes a server look silent.
    if spec.streams != Streams::Terminal && environment.get("PYTHONUNBUFFERED").is_none() {
        environment.set("PYTHONUNBUFFERED", "1");
    }
    for (limit, most) in context.limits.clamp(&supervisor.ceiling) {
        notices.push(format!(
            "the supervisor cannot grant your limit on {limit}, so the job's is {most}"
        ));
    }
    if let Some(group) = context.groups.difference(&crate::sys::limits::groups()).next() {
        notices.push(format!("the supervisor started without your group {group}, so the job lacks it too; `shx daemon stop` lets the next command start one that has it"));
    }
    let sandbox = admission.sandbox.as_ref().map(|profile| {
        let mut encoded = Vec::new();
        frame::encode(profile, &mut encoded);
        encoded
    });
    let (program, arguments) = shell::invocation(&spec.command);
    Exec {
        program,
        arguments,
        cwd: spec.cwd.clone(),
        context,
        mark,
        sandbox,
        check: spec.check().cloned(),
    }
}

/// Returns once the new run has started.
pub async fn restart(
    supervisor: Supervisor,
    peer: &Peer,
    job: &JobRef,
    fresh: Option<Context>,
    grace: Duration,
) -> Result<JobInfo, Failure> {
    let job = supervisor.registry.borrow().resolve(peer, job, Intent::Change)?;
    let id = job.id;
    if matches!(job.life().phase, Phase::Pending(_)) {
        return Err(Failure::new(format!("job {id} has not started yet")));
    }
    gate::permit(supervisor, peer, &job, Act::Change).await?;
    let held = job.exec.borrow().clone();
    let mut run = again(&job.record.borrow(), held.as_deref(), fresh)?;
    let admission = gate::readmit(supervisor, peer, &job, &mut run).await?;
    let exec =
        exec_of(supervisor, (id, run.mark), &run.spec, run.context, &admission, &mut Vec::new());
    // The record's command may be abridged, and the words that were executed never are.
    let exec = match &held {
        Some(held) => {
            Exec { program: held.program.clone(), arguments: held.arguments.clone(), ..exec }
        }
        None => exec,
    };

    if job.life().outcome().is_some_and(|outcome| outcome.cause == Cause::Lost) {
        job.until(|life| life.is_over() || life.outcome().is_none()).await;
    }
    let registry = &supervisor.registry;
    let holders =
        run.spec.name.iter().flat_map(|name| registry.borrow().holders(&run.spec.project, name));
    if let Some(other) =
        holders.into_iter().find(|other| other.id != id && other.life().outcome().is_none())
    {
        return Err(Failure::new(format!(
            "job {} now runs under that name; kill it first",
            other.id
        )));
    }
    if job.life().is_over() {
        registry.borrow().resolve(peer, &id.into(), Intent::Change)?;
        check_capacity(supervisor)?;
        task::engage(supervisor, &job, supervisor.keepers.take(&supervisor.paths)?, None);
        job.record.borrow_mut().foreground = None;
    }
    job.record.borrow_mut().sandboxed = exec.sandbox.is_some();
    task::assign(&job, exec);
    let last_run = job.life().run;
    task::apply(supervisor, &job, Event::Restart { grace });
    let has_started = |life: &Life| {
        life.outcome().is_some() || (life.run > last_run && life.phase != Phase::Starting)
    };
    super::until(&job.changed, || {
        (has_started(&job.life()) || control::has_survivors(&job)).then_some(())
    })
    .await;
    Ok(job.info())
}

/// The request that runs a job again, with its own context or a fresh one.
fn again(record: &Record, held: Option<&Exec>, fresh: Option<Context>) -> Result<Run, Failure> {
    let id = record.id;
    if held.is_none() && record.abridged {
        return Err(Failure::new(format!(
            "the whole command of job {id} is no longer held, and was never stored; run it anew"
        )));
    }
    let context = match (held, fresh) {
        (Some(held), None) => held.context.clone(),
        (None, None) => {
            return Err(Failure::new(format!(
                "the environment of job {id} is no longer held, and was never stored; --update-env uses yours"
            )));
        }
        (held, Some(mut fresh)) => {
            for name in &record.spec.variables {
                match held.and_then(|held| held.context.environment.get(name)) {
                    Some(value) => fresh.environment.set(name, value),
                    None if fresh.environment.get(name).is_some() => {}
                    None => {
                        return Err(Failure::new(format!(
                            "job {id} was given {name}, whose value is no longer held; set it and try again"
                        )));
                    }
                }
            }
            fresh.environment.set("PWD", &record.spec.cwd);
            fresh
        }
    };
    let until = record.spec.until.clone().map(|until| Until {
        command: held.map_or(until.command, |held| held.check.clone()),
        ..until
    });
    Ok(Run { mark: record.mark, ..Run::new(Spec { until, ..record.spec.clone() }, context) })
}
