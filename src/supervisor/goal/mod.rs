//! Waiting for a job to end, to become ready, or to meet conditions.

mod conditions;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

pub use conditions::met_in_this_run;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use regex::{Regex, RegexBuilder};

use super::gate::{self, Act, Peer};
use super::job::Job;
use super::registry::Intent;
use super::{Supervisor, query, within};
use crate::job::life::{Life, Phase};
use crate::job::{Failure, JobRef, Until};
use crate::protocol::{Ending, Goal, Quorum, Reply};

/// How long a child that outlives the command gets to end too. One that is only finishing, as behind
/// `> >(tee log)`, then has its last output shown and is not reported as left running.
const LAST_BREATH: Duration = Duration::from_millis(25);

pub async fn wait(
    supervisor: Supervisor,
    peer: &Peer,
    jobs: &[JobRef],
    goal: &Goal,
    quorum: Quorum,
    timeout: Option<Duration>,
) -> Result<Reply, Failure> {
    let jobs: Vec<_> = jobs
        .iter()
        .map(|job| supervisor.registry.borrow().resolve(peer, job, Intent::Read))
        .collect::<Result<_, _>>()?;
    for job in &jobs {
        vet(supervisor, peer, job, goal).await?;
    }
    let endings = vec![Cell::new(Ending::TimedOut); jobs.len()];
    let reach_one = async |(job, ending): (&Rc<Job>, &Cell<Ending>)| {
        ending.set(reach(supervisor, job, goal).await)
    };
    let mut waits: FuturesUnordered<_> = jobs.iter().zip(&endings).map(reach_one).collect();
    within(timeout, async { while waits.next().await.is_some() && quorum == Quorum::All {} }).await;
    drop(waits);
    let infos = query::describe_all(supervisor, &jobs).await;
    Ok(Reply::Waited(infos.into_iter().zip(endings.iter().map(Cell::get)).collect()))
}

/// Refuses a goal that is malformed, or that the peer may not set.
pub async fn vet(
    supervisor: Supervisor,
    peer: &Peer,
    job: &Job,
    goal: &Goal,
) -> Result<(), Failure> {
    let Goal::Met(until) = goal else { return Ok(()) };
    until.output.as_deref().map(pattern).transpose()?;
    match &until.command {
        Some(command) => gate::permit(supervisor, peer, job, Act::Check(command)).await,
        None => Ok(()),
    }
}

pub fn pattern(text: &str) -> Result<Regex, Failure> {
    RegexBuilder::new(text)
        .multi_line(true)
        .build()
        .map_err(|error| Failure::new(crate::pattern::explain(text, &error)))
}

pub async fn reach(supervisor: Supervisor, job: &Job, goal: &Goal) -> Ending {
    let is_ready = match goal {
        Goal::Now => return Ending::CaughtUp,
        Goal::Exit => {
            job.until(|life| life.outcome().is_some()).await;
            within(Some(LAST_BREATH), job.until(|life| !life.occupied)).await;
            false
        }
        Goal::Ready => Box::pin(becomes_ready(supervisor, job)).await,
        Goal::Met(until) => Box::pin(met_in_any_run(supervisor, job, until)).await,
    };
    if is_ready { Ending::Ready } else { Ending::Exited }
}

/// Whether the job passes its own check before it ends. One with no check is ready once it runs.
pub async fn becomes_ready(supervisor: Supervisor, job: &Job) -> bool {
    let until = job.record.borrow().spec.until.clone();
    let is_ready = |life: &Life| {
        life.stopping.is_none()
            && !is_paused(life)
            && if until.is_some() { life.ready } else { life.pid.is_some() && life.is_running() }
    };
    job.until(|life| is_ready(life) || life.outcome().is_some()).await;
    let (ready, status) =
        (job.life().ready, job.life().outcome().map(|outcome| outcome.exit_status()));
    match (status, until) {
        (None, _) => true,
        // It may have printed the line and succeeded before its own check had a turn.
        (Some(0), Some(until)) => ready || met_in_this_run(supervisor, job, &until).await,
        (Some(_), _) => false,
    }
}

/// The kernel still accepts connections for a paused server, which then answers none.
fn is_paused(life: &Life) -> bool {
    matches!(life.phase, Phase::Paused(_))
}

/// A job that has failed is not ready, whatever it printed before.
async fn met_in_any_run(supervisor: Supervisor, job: &Job, until: &Until) -> bool {
    loop {
        job.until(|life| life.is_running() || life.outcome().is_some()).await;
        let run = job.life().run;
        let is_met = met_in_this_run(supervisor, job, until).await;
        let life = job.life().clone();
        match life.outcome() {
            _ if life.run != run => {}
            Some(outcome) => return is_met && outcome.exit_status() == 0,
            None if life.stopping.is_some() => {
                job.until(|life| life.run != run || !life.is_running()).await
            }
            None if is_paused(&life) => job.until(|life| !is_paused(life)).await,
            None if is_met && life.is_running() => return true,
            None => {}
        }
    }
}
