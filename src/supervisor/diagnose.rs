//! Explaining a failed run where shx knows more than the job's own output says.

use super::Supervisor;
use super::job::Job;
use crate::inspect::{self, BusyPort};
use crate::job::life::Phase;
use crate::job::{Cause, Outcome, Port, Status};
use crate::protocol::frame;
use crate::sandbox::Profile;

/// How much of the end of the output is read for clues.
const LAST_WORDS: u64 = 4 << 10;

pub fn run_ended(supervisor: Supervisor, job: &Job) {
    let status = match job.life().phase {
        Phase::Ended(Outcome { cause: Cause::Natural | Cause::CrashLoop, status, .. }) => status,
        Phase::Restarting { last, .. } => last,
        _ => None,
    };
    if status.is_none_or(|status| status == Status::Code(0)) {
        return;
    }
    let from = job.end().saturating_sub(LAST_WORDS).max(job.record.borrow().run_offset);
    let last_words = crate::text::plain(&job.output.borrow().bytes(from, job.end()));
    for note in
        [port_holder(supervisor, job, &last_words), denial(job, &last_words)].into_iter().flatten()
    {
        job.record.borrow_mut().note(note);
    }
}

fn port_holder(supervisor: Supervisor, job: &Job, last_words: &str) -> Option<String> {
    let BusyPort(named) = inspect::busy_port(last_words)?;
    let port = named.or_else(|| match job.record.borrow().spec.until.as_ref()?.port? {
        Port::Number(port) => Some(port.get()),
        Port::Any => None,
    })?;
    let holder = inspect::listener(port)?;
    let ancestors: Vec<_> = inspect::ancestors(holder.pid).collect();
    let registry = supervisor.registry.borrow();
    Some(
        match registry
            .live()
            .find(|job| job.keeper_pid().is_some_and(|keeper| ancestors.contains(&keeper)))
        {
            Some(other) => format!(
                "port {port} is held by job {0} ({1:.60}); `shx kill {0}` frees it",
                other.id,
                other.info().command
            ),
            None => format!(
                "port {port} is held by {} (pid {}), which is not a job",
                holder.name, holder.pid
            ),
        },
    )
}

fn denial(job: &Job, last_words: &str) -> Option<String> {
    let profile: Profile = frame::decode(job.exec.borrow().as_ref()?.sandbox.as_ref()?).ok()?;
    profile.explain(last_words)
}
