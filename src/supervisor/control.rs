//! The requests that change jobs: kill, signal, remove, and stopping the supervisor.

use std::rc::Rc;
use std::time::Duration;

use super::gate::{self, Act, Peer};
use super::job::Job;
use super::registry::Intent;
use super::{Stage, Supervisor, boot, retention, task, until, within};
use crate::job::life::{Event, GRACE, Phase};
use crate::job::{Cause, Failure, JobId, JobInfo};
use crate::keeper::wire::Order;
use crate::protocol::{Reach, Reply, Selection};
use crate::sys::signal::Signal;

/// How long after the grace period a keeper has to say something. It gives up on KILL sooner.
const UNRESPONSIVE: Duration = Duration::from_secs(20);
const PAUSING: Duration = Duration::from_secs(2);
/// How long other clients get to hear how their jobs ended.
const FAREWELL: Duration = Duration::from_secs(1);
const LONGEST_READER: usize = 100;

/// Jobs that are named must all be permitted. Of a range, those that are not are left out.
async fn permitted(
    supervisor: Supervisor,
    peer: &Peer,
    selection: &Selection,
    applies: fn(&Job) -> bool,
) -> Result<Vec<Rc<Job>>, Failure> {
    let selected = supervisor.registry.borrow().select(peer, selection, applies)?;
    let mut jobs = Vec::new();
    for job in selected {
        match gate::permit(supervisor, peer, &job, Act::Change).await {
            Ok(()) => jobs.push(job),
            Err(failure) if matches!(selection, Selection::Jobs(_)) => return Err(failure),
            Err(_) => {}
        }
    }
    Ok(jobs)
}

pub async fn kill(
    supervisor: Supervisor,
    peer: &Peer,
    selection: &Selection,
    grace: Duration,
) -> Result<Vec<JobInfo>, Failure> {
    let jobs = permitted(supervisor, peer, selection, |job| !job.life().is_over()).await?;
    stop_all(supervisor, &jobs, grace).await?;
    Ok(jobs.iter().map(|job| job.info()).collect())
}

/// Returns when every process of these jobs is gone, or names those that are not.
pub async fn stop_all(
    supervisor: Supervisor,
    jobs: &[Rc<Job>],
    grace: Duration,
) -> Result<(), Failure> {
    let runs: Vec<_> = jobs.iter().map(|job| job.life().run).collect();
    for job in jobs {
        task::apply(supervisor, job, Event::Stop { cause: Cause::Killed, grace });
    }
    // Somebody may restart a job in the instant after it is gone.
    let is_gone = |job: &Job, run| job.life().is_over() || job.life().run != run;
    let settled = async {
        for (job, &run) in jobs.iter().zip(&runs) {
            until(&job.changed, || (is_gone(job, run) || has_survivors(job)).then_some(())).await;
        }
    };
    within(Some(grace.saturating_add(UNRESPONSIVE)), settled).await;
    let left = jobs.iter().zip(runs).filter(|(job, run)| !is_gone(job, *run)).map(|(job, _)| {
        let why = job.record.borrow().notes.last().filter(|_| has_survivors(job)).cloned();
        format!(
            "could not end job {}: {}",
            job.id,
            why.as_deref().unwrap_or("its keeper does not answer")
        )
    });
    left.reduce(|all, next| format!("{all}; {next}"))
        .map_or(Ok(()), |message| Err(Failure::new(message)))
}

pub fn has_survivors(job: &Job) -> bool {
    job.with_live(|live| live.has_survivors) == Some(true)
}

pub async fn signal(
    supervisor: Supervisor,
    peer: &Peer,
    selection: &Selection,
    signal: Signal,
    reach: Reach,
) -> Result<Vec<JobInfo>, Failure> {
    let jobs = permitted(supervisor, peer, selection, |job| job.life().occupied).await?;
    jobs.iter().for_each(|job| job.order(&Order::Signal { signal, reach }));
    // So that `ls` straight afterwards already shows the job paused or resumed.
    let has_taken_effect = async {
        for job in &jobs {
            match signal {
                Signal::STOP => {
                    job.until(|life| !matches!(life.phase, Phase::Starting | Phase::Running)).await
                }
                Signal::CONT => job.until(|life| !matches!(life.phase, Phase::Paused(_))).await,
                _ => {}
            }
        }
    };
    within(Some(PAUSING), has_taken_effect).await;
    Ok(jobs.iter().map(|job| job.info()).collect())
}

pub async fn remove(
    supervisor: Supervisor,
    peer: &Peer,
    selection: &Selection,
) -> Result<Vec<JobInfo>, Failure> {
    let mut jobs = permitted(supervisor, peer, selection, |job| job.life().is_over()).await?;
    if let Some(job) = jobs.iter().find(|job| !job.life().is_over()) {
        let still =
            if job.life().outcome().is_some() { "has processes running" } else { "is running" };
        return Err(Failure::new(format!("job {0} still {still}; `shx kill {0}` ends it", job.id)));
    }
    // A foreground client that has not read everything yet is owed the rest.
    jobs.retain(|job| !job.output.borrow().is_pinned() || matches!(selection, Selection::Jobs(_)));
    let infos = jobs.iter().map(|job| job.info()).collect();
    jobs.iter().for_each(|job| retention::forget(supervisor, job));
    Ok(infos)
}

pub fn advance(
    supervisor: Supervisor,
    peer: &Peer,
    job: JobId,
    reader: &str,
    offset: u64,
) -> Result<Reply, Failure> {
    if reader.len() > LONGEST_READER {
        return Err(Failure::new(format!("a reader's name can be at most {LONGEST_READER} bytes")));
    }
    let job = supervisor.registry.borrow().resolve(peer, &job.into(), Intent::Read)?;
    job.record.borrow_mut().advance(reader, offset.min(job.end()));
    task::save(supervisor, &job);
    Ok(Reply::Done)
}

pub async fn shut_down(supervisor: Supervisor, peer: &Peer, kill: bool) -> Result<Reply, Failure> {
    let live = || supervisor.registry.borrow().live().cloned().collect::<Vec<_>>();
    while let jobs @ [_, ..] = &live()[..] {
        if !kill {
            return Err(Failure::new(format!(
                "{} still running; `shx daemon stop --kill` ends them, and `shx daemon restart` keeps them",
                crate::units::count(jobs.len(), "job is", "jobs are")
            )));
        }
        for job in jobs {
            gate::permit(supervisor, peer, job, Act::Change).await?;
        }
        stop_all(supervisor, jobs, GRACE).await?;
    }
    supervisor.stage.set(Stage::Closing);
    tokio::task::spawn_local(async move {
        within(
            Some(FAREWELL),
            until(&supervisor.changed, || (supervisor.clients.get().now == 0).then_some(())),
        )
        .await;
        let _ = std::fs::remove_file(supervisor.paths.socket());
        boot::exit(supervisor, "asked to")
    });
    supervisor.changed.notify_waiters();
    Ok(Reply::Done)
}
