//! The requests that only report.

use std::rc::Rc;
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;

use super::connection::{Trouble, attended};
use super::gate::Peer;
use super::job::{Job, Waiting};
use super::link::Link;
use super::registry::{Intent, can_see};
use super::{Stage, Supervisor, capture, retention, until, within};
use crate::inspect::Usage;
use crate::job::{Failure, JobInfo, JobRef};
use crate::keeper::wire::Order;
use crate::protocol::preamble::Version;
use crate::protocol::{Detail, Reply, Scope, Status, Via};
use crate::sys::reason;
use crate::units::Timestamp;

/// What `ls` counts as recent.
const RECENT_JOBS: usize = 20;
const RECENT_AGE: Duration = Duration::from_secs(24 * 3600);
/// How long a listing waits for keepers to say whether their jobs await input.
const PROBING: Duration = Duration::from_millis(500);
/// Other clients get a turn after this many jobs have been sampled.
const BATCH: usize = 16;

pub async fn describe(supervisor: Supervisor, job: &Rc<Job>) -> JobInfo {
    describe_all(supervisor, std::slice::from_ref(job)).await.swap_remove(0)
}

/// The job objects, with what their processes are doing now.
pub async fn describe_all(supervisor: Supervisor, jobs: &[Rc<Job>]) -> Vec<JobInfo> {
    let mut usages = Vec::with_capacity(jobs.len());
    for job in jobs {
        usages.push(job.sample(supervisor));
        job.with_live(|live| {
            if live.waiting != Waiting::Unknown || live.inlet.is_none() {
                return;
            }
            live.waiting = Waiting::Known(false);
            if supervisor.sampler.borrow().may_be_reading(&live.watch) {
                live.waiting = Waiting::Asked;
                live.keeper.post(&Order::<()>::Probe);
            }
        });
        if usages.len() % BATCH == 0 {
            tokio::task::yield_now().await;
        }
    }
    let answered = async {
        for job in jobs {
            until(&job.changed, || {
                (job.with_live(|live| live.waiting) != Some(Waiting::Asked)).then_some(())
            })
            .await;
        }
    };
    within(Some(PROBING), answered).await;
    // A job that has ended meanwhile has nothing, whatever it had when it was sampled.
    let info = |(job, usage): (&Rc<Job>, _)| {
        if job.life().occupied { job.info_with(usage) } else { job.info() }
    };
    jobs.iter().zip(usages).map(info).collect()
}

pub async fn list(supervisor: Supervisor, peer: &Peer, scope: Scope) -> Vec<JobInfo> {
    retention::enforce(supervisor);
    let jobs = {
        let (registry, now) = (supervisor.registry.borrow(), Timestamp::now());
        let is_visible = |job: &&Rc<Job>| can_see(peer, job);
        let is_recent = |job: &&Rc<Job>| {
            job.life().outcome().is_some_and(|outcome| now.since(outcome.at) < RECENT_AGE)
        };
        let recent = registry
            .shelves
            .background()
            .rev()
            .filter(is_visible)
            .take(RECENT_JOBS)
            .filter(is_recent);
        let mut jobs: Vec<_> = match scope {
            Scope::All => registry.all().filter(is_visible).cloned().collect(),
            Scope::Recent => registry.live().filter(is_visible).chain(recent).cloned().collect(),
        };
        jobs.sort_by_key(|job| job.id);
        jobs
    };
    describe_all(supervisor, &jobs).await
}

pub fn find(supervisor: Supervisor, peer: &Peer, jobs: &[JobRef]) -> Result<Vec<JobInfo>, Failure> {
    let find = |job| {
        let job = supervisor.registry.borrow().resolve(peer, job, Intent::Read)?;
        capture::catch_up(&job);
        Ok(job.info())
    };
    jobs.iter().map(find).collect()
}

pub async fn show(supervisor: Supervisor, peer: &Peer, job: &JobRef) -> Result<Reply, Failure> {
    let job = supervisor.registry.borrow().resolve(peer, job, Intent::Read)?;
    let info = describe(supervisor, &job).await;
    let tree = job
        .keeper_pid()
        .map(|keeper| supervisor.sampler.borrow_mut().tree(keeper))
        .unwrap_or_default();
    Ok(Reply::Detail(Box::new(Detail { job: info, spec: job.record.borrow().spec.clone(), tree })))
}

pub fn screen(supervisor: Supervisor, peer: &Peer, job: &JobRef) -> Result<Reply, Failure> {
    let job = supervisor.registry.borrow().resolve(peer, job, Intent::Read)?;
    if !job.has_terminal() {
        return Err(Failure::new(format!(
            "job {} has no terminal, and so no screen; start it with --pty",
            job.id
        )));
    }
    capture::catch_up(&job);
    Ok(Reply::Text(job.with_screen(|screen| screen.text())))
}

pub fn status(supervisor: Supervisor) -> Reply {
    let registry = supervisor.registry.borrow();
    let mut problems = supervisor.problems.borrow().clone();
    problems.extend(supervisor.settings().err().map(|error| error.to_string()));
    problems.extend(
        supervisor
            .journal
            .borrow()
            .fault()
            .map(|fault| format!("job records cannot be stored: {}", reason(fault))),
    );
    let output_fault = registry.all().find_map(|job| job.output.borrow().fault().map(reason));
    problems
        .extend(output_fault.map(|fault| format!("some output is held in memory only: {fault}")));
    Reply::Status(Status {
        pid: std::process::id(),
        version: Version::own().to_string(),
        started_at: supervisor.started_at,
        live_jobs: registry.live().len(),
        finished_jobs: registry.all().len() - registry.live().len(),
        disk_bytes: supervisor.storage.disk_bytes(),
        problems,
    })
}

/// Whoever hears that a job is ready wants to know where it listens.
fn add_usage(supervisor: Supervisor, info: &mut JobInfo) {
    let job = supervisor.registry.borrow().get(info.id);
    if let Some(job) = job.filter(|job| info.pid.is_some() && job.life().pid == info.pid) {
        Usage {
            processes: info.processes,
            cpu_percent: info.cpu_percent,
            memory_bytes: info.memory_bytes,
            ports: info.ports,
        } = job.sample(supervisor);
    }
}

/// Ends only when the client goes, or the supervisor does.
pub async fn events(supervisor: Supervisor, link: &Link, peer: &Peer) -> Result<Reply, Trouble> {
    let mut events = supervisor.events.subscribe();
    link.queue(&Reply::Done);
    loop {
        link.flush().await?;
        let next = async {
            tokio::select! {
                biased;
                event = events.recv() => event,
                () = until(&supervisor.changed, || (supervisor.stage.get() == Stage::Closing).then_some(())) => Err(RecvError::Closed),
            }
        };
        match attended(link, next).await? {
            Ok((_, job))
                if peer.caller.via == Via::Mcp && job.project != peer.caller.project.lossy() => {}
            Ok((at, mut job)) => {
                add_usage(supervisor, &mut job);
                link.queue(&Reply::Event { at, job })
            }
            Err(RecvError::Lagged(missed)) => link.queue(&Reply::Missed(missed)),
            Err(RecvError::Closed) => return Ok(Reply::Done),
        }
    }
}
