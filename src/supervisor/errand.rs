//! What the supervisor does on a job's behalf in each phase: await other jobs, keep a timer, or
//! watch a run for readiness and memory.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::job::Job;
use super::task::apply;
use super::{Supervisor, Task, goal};
use crate::inspect;
use crate::job::life::{Awaiting, Event, GRACE, Life, Phase};
use crate::job::{Cause, Failure, JobId, Until};
use crate::units::Timestamp;

const MEMORY_INTERVAL: Duration = Duration::from_millis(100);
const SECOND_LOOK: Duration = Duration::from_millis(10);
/// After a costly look at a job's memory, the pause is this many times as long as the look.
const REST: u32 = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Errand {
    Dependencies,
    Alarm(Timestamp),
    Run(u32),
}

/// Starts the errand that the job's phase calls for, in place of any other.
pub fn arrange(supervisor: Supervisor, job: &Rc<Job>) {
    let wanted = {
        let record = job.record.borrow();
        let (life, spec) = (&record.life, &record.spec);
        let is_watched = (spec.until.is_some() && life.is_running())
            || (spec.max_memory.is_some() && life.occupied);
        match life.alarm() {
            Some(alarm) => Some(Errand::Alarm(alarm)),
            None if life.phase == Phase::Pending(Awaiting::Jobs) => Some(Errand::Dependencies),
            None => is_watched.then_some(Errand::Run(life.run)),
        }
    };
    job.with_live(|live| {
        if live.errand.as_ref().map(|(errand, _)| *errand) != wanted {
            live.errand =
                wanted.map(|errand| (errand, Task::spawn(run(supervisor, job.clone(), errand))));
        }
    });
}

async fn run(supervisor: Supervisor, job: Rc<Job>, errand: Errand) {
    match errand {
        Errand::Dependencies => {
            let after = job.record.borrow().spec.after.clone();
            let all = futures_util::future::try_join_all(
                after.into_iter().map(|id| dependency(supervisor, id)),
            );
            apply(supervisor, &job, all.await.map_or_else(Event::Abandoned, |_| Event::Cleared));
        }
        Errand::Alarm(alarm) => {
            while Timestamp::now() < alarm {
                sleep(alarm.since(Timestamp::now())).await;
            }
            apply(supervisor, &job, Event::Alarm);
        }
        Errand::Run(_) => drop(tokio::join!(readiness(supervisor, &job), memory(supervisor, &job))),
    }
}

async fn dependency(supervisor: Supervisor, id: JobId) -> Result<(), Failure> {
    let unmet = |what: &str| Failure::new(format!("not started, because job {id} {what}"));
    let job = supervisor.registry.borrow().get(id).ok_or_else(|| unmet("was forgotten"))?;
    let has_check = job.record.borrow().spec.until.is_some();
    if has_check && goal::becomes_ready(supervisor, &job).await {
        return Ok(());
    }
    job.until(|life| life.outcome().is_some()).await;
    match job.life().outcome().map(|outcome| outcome.exit_status()) {
        Some(0) if has_check => Err(unmet("ended before it was ready")),
        Some(0) | None => Ok(()),
        Some(status) => Err(unmet(&format!("failed with status {status}"))),
    }
}

async fn readiness(supervisor: Supervisor, job: &Rc<Job>) {
    let until = job.record.borrow().spec.until.clone().filter(|_| !job.life().ready);
    if let Some(until) = until.map(|until| Until { command: job.check(), ..until })
        && goal::met_in_this_run(supervisor, job, &until).await
    {
        apply(supervisor, job, Event::Ready);
    }
}

async fn memory(supervisor: Supervisor, job: &Rc<Job>) {
    let Some(limit) = job.record.borrow().spec.max_memory else { return };
    job.until(|life: &Life| life.phase != Phase::Starting).await;
    // A sample counts a page once for each process that shares it, so it only raises suspicion.
    let exceeds = || {
        job.sample(supervisor).memory_bytes > limit
            && job.keeper_pid().is_some_and(|keeper| inspect::memory_counted_once(keeper) > limit)
    };
    loop {
        let start = Instant::now();
        if exceeds() {
            // Between vfork and exec, a child has all of its parent's memory as its own.
            sleep(SECOND_LOOK).await;
            if exceeds() {
                break;
            }
        }
        sleep(MEMORY_INTERVAL.max(start.elapsed() * REST)).await;
    }
    // A process that is eating memory would eat much more in a full grace period.
    apply(supervisor, job, Event::Stop { cause: Cause::OutOfMemory, grace: GRACE / 5 });
}
