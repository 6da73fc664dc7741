//! What shx says when it stops waiting for a job. Each gives the exit status that goes with it.

use std::time::Duration;

use shx::job::{JobId, JobInfo, State, exit};
use shx::units::{brief, count};

use super::{addresses, is_prompting};
use crate::console::notice;

pub fn notes(job: &JobInfo) {
    job.notes.iter().for_each(|note| notice(format_args!("job {}: {note}", job.id)));
}

/// A job that ended by itself and left nothing passes in silence, as its command alone would.
pub fn ended(job: &JobInfo) -> u8 {
    let id = job.id;
    notes(job);
    if job.state == State::Killed && job.notes.is_empty() {
        notice(format_args!("job {id} was killed"));
    }
    if job.processes > 0 {
        let left = count(job.processes as usize, "process", "processes");
        notice(format_args!("job {id} left {left} running; `shx kill {id}` ends what is left"));
    }
    job.status.unwrap_or(exit::STILL_RUNNING)
}

pub fn ended_unready(job: &JobInfo) -> u8 {
    let status = ended(job);
    notice(format_args!("job {} is not ready: it ended with status {status}", job.id));
    status.max(1)
}

pub fn ready(job: &JobInfo) -> u8 {
    match addresses(job) {
        Some(addresses) => notice(format_args!("job {} is ready at {addresses}", job.id)),
        None => notice(format_args!("job {} is ready", job.id)),
    }
    0
}

/// What may explain why a job that is still running is not ready.
pub fn clues(job: &JobInfo) {
    notes(job);
    if let Some(addresses) = addresses(job) {
        notice(format_args!("job {} listens at {addresses}", job.id));
    }
}

pub fn needs_approval(job: &JobInfo) -> u8 {
    let (id, reason) = (job.id, job.approval.as_deref().unwrap_or("a rule asks"));
    notice(format_args!("job {id} needs approval: {reason}"));
    notice(format_args!(
        "a person can run `shx approve {id}` or `shx reject {id}`; `shx wait {id}` gives the result"
    ));
    exit::REFUSED
}

/// `after` is the timeout, if that is what moved it.
pub fn promoted(job: &JobInfo, after: Option<Duration>, awaits_readiness: bool) {
    let (id, what) = (job.id, if awaits_readiness { "not ready" } else { "still running" });
    match after {
        Some(after) => notice(format_args!(
            "{what} after {}, so job {id} is now in the background",
            brief(after)
        )),
        None => notice(format_args!("job {id} is now in the background")),
    }
    if awaits_readiness {
        clues(job);
    }
    awaited_input(job);
    notice(format_args!(
        "follow it with `shx tail -f {id}`, wait with `shx wait {id}`, or end it with `shx kill {id}`"
    ));
}

pub fn awaited_input(job: &JobInfo) {
    if is_prompting(job) {
        notice(format_args!(
            "job {0} is waiting for input; answer with `shx attach {0}` or `shx send {0} TEXT`",
            job.id
        ));
    }
}

pub fn gap(job: JobId, bytes: u64) {
    notice(format_args!(
        "{bytes} bytes of job {job}'s output were dropped here, for lack of room to store them"
    ));
}
