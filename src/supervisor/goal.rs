//! Waiting for a job to end, to become ready, or to meet conditions.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use regex::{Regex, RegexBuilder};

use super::gate::{self, Act, Peer};
use super::job::Job;
use super::registry::Intent;
use super::{Supervisor, query, side, until, within};
use crate::inspect;
use crate::job::life::{Life, Phase};
use crate::job::{Command, Failure, JobRef, Port, Status, Until};
use crate::output::CHUNK;
use crate::protocol::{Ending, Goal, Quorum, Reply};
use crate::text::Plain;

/// Checks start this close together and then slow down, so that a hopeless one costs little.
const PORT_INTERVAL: (Duration, Duration) = (Duration::from_millis(5), Duration::from_millis(250));
const COMMAND_INTERVAL: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(2));
/// A check that hangs is ended and tried again.
const COMMAND_LIMIT: Duration = Duration::from_secs(30);
/// How much of an endless line a pattern can span.
const LONGEST_LINE: usize = 64 << 10;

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

async fn met_in_any_run(supervisor: Supervisor, job: &Job, until: &Until) -> bool {
    loop {
        job.until(|life| life.is_running() || life.outcome().is_some()).await;
        let run = job.life().run;
        if met_in_this_run(supervisor, job, until).await
            && job.life().run == run
            && job.life().alarm().is_none()
        {
            return true;
        }
        if job.life().outcome().is_some() && job.life().run == run {
            return false;
        }
    }
}

/// False once the run has ended without meeting them. Output from before the call counts.
pub async fn met_in_this_run(supervisor: Supervisor, job: &Job, until: &Until) -> bool {
    let run = job.life().run;
    let has_ended = |life: &Life| life.run != run || !life.is_running();
    if let Some(text) = &until.output {
        let Ok(pattern) = pattern(text) else { return false };
        if !is_printed(job, &pattern, has_ended).await {
            return false;
        }
    }
    let checks = async {
        job.until(|life| life.phase != Phase::Starting).await;
        if let Some(port) = until.port {
            poll(PORT_INTERVAL, async || listens(job, port)).await;
        }
        if let Some(command) = &until.command {
            poll(COMMAND_INTERVAL, async || passes(supervisor, job, command).await).await;
        }
    };
    tokio::select! {
        biased;
        () = job.until(has_ended) => until.port.is_none() && until.command.is_none(),
        () = checks => true,
    }
}

async fn is_printed(job: &Job, pattern: &Regex, has_ended: impl Fn(&Life) -> bool) -> bool {
    let mut offset = job.record.borrow().run_offset;
    let (mut plain, mut text) = (Plain::default(), String::new());
    loop {
        let has_more = until(&job.active, || {
            (offset < job.end() || has_ended(&job.life())).then(|| offset < job.end())
        })
        .await;
        if !has_more {
            return false;
        }
        let piece = job.output.borrow().read(offset, u64::MAX, false).map(|mut piece| {
            piece.length = piece.length.min(CHUNK as u64);
            piece
        });
        offset = piece.as_ref().map_or(job.end(), |piece| piece.offset + piece.length);
        plain.push(&piece.and_then(|piece| piece.into_bytes().ok()).unwrap_or_default(), &mut text);
        plain.flush(&mut text);
        if !text.is_empty() && pattern.is_match(text.strip_suffix('\n').unwrap_or(&text)) {
            return true;
        }
        let line = text.rfind('\n').map_or(0, |newline| newline + 1);
        text.drain(..text.ceil_char_boundary(line.max(text.len().saturating_sub(LONGEST_LINE))));
        tokio::task::yield_now().await;
    }
}

async fn poll((shortest, longest): (Duration, Duration), check: impl AsyncFn() -> bool) {
    let start = tokio::time::Instant::now();
    while !check().await {
        tokio::time::sleep(
            (shortest + shortest.mul_f32(start.elapsed().as_secs_f32() / 30.0)).min(longest),
        )
        .await;
    }
}

fn listens(job: &Job, port: Port) -> bool {
    let ports = job.keeper_pid().map(inspect::ports).unwrap_or_default();
    match port {
        Port::Any => !ports.is_empty(),
        Port::Number(port) => ports.contains(&port.get()),
    }
}

async fn passes(supervisor: Supervisor, job: &Job, command: &Command) -> bool {
    let Some(exec) = job.exec.borrow().as_deref().map(|exec| side::like(exec, command)) else {
        return false;
    };
    let finished = within(Some(COMMAND_LIMIT), side::run(supervisor, &exec, &[])).await;
    matches!(finished, Some(Ok(side::Finished { status: Status::Code(0), .. })))
}
