//! Explaining a failed run where shx knows more than the job's own output says.

use std::rc::Rc;

use super::Supervisor;
use super::job::Job;
use crate::inspect::{self, BusyPort, Holder};
use crate::job::life::Phase;
use crate::job::{Cause, Outcome, Port, Status};
use crate::protocol::frame;
use crate::sandbox::Profile;
use crate::text::Plain;

/// How much of the end of the output is read for clues.
const LAST_WORDS: u64 = 4 << 10;
/// Bounds the work of guessing a port.
const MOST_GUESSES: usize = 16;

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
    let (mut plain, mut last_words) = (Plain::wrapped_at(job.info().columns), String::new());
    plain.push(&job.output.borrow().bytes(from, job.end()), &mut last_words);
    plain.finish(&mut last_words);
    for note in
        [port_holder(supervisor, job, &last_words), denial(job, &last_words)].into_iter().flatten()
    {
        job.record.borrow_mut().note(note);
    }
}

fn port_holder(supervisor: Supervisor, job: &Job, last_words: &str) -> Option<String> {
    let BusyPort(named) = inspect::busy_port(last_words)?;
    let ports = named.map_or_else(|| likely_ports(supervisor, job), |port| vec![port]);
    let (port, holder) = ports.iter().find_map(|&port| Some((port, inspect::listener(port)?)))?;
    let Holder::Process { pid, name } = holder else {
        return Some(format!(
            "port {port} is held by another user's process; `sudo ss -ltnp sport = {port}` names it"
        ));
    };
    let ancestors: Vec<_> = inspect::ancestors(pid).collect();
    let keeps_it = |job: &&Rc<Job>| job.keeper_pid().is_some_and(|pid| ancestors.contains(&pid));
    Some(match supervisor.registry.borrow().live().find(keeps_it) {
        // An agent may read this, and sees the commands of its own project only.
        Some(other) if other.record.borrow().spec.project != job.record.borrow().spec.project => {
            format!("port {port} is held by job {}, in {}", other.id, other.info().project)
        }
        Some(other) => format!(
            "port {port} is held by job {0} ({1:.60}); `shx kill {0}` frees it",
            other.id,
            other.info().command
        ),
        None => format!("port {port} is held by {name} (pid {pid}), which is not a job"),
    })
}

/// Python, Django and Rust do not say which port was taken. It is likely to be the one that the job
/// was to listen on, a number in its command or in `PORT`, or a port of the same command run before.
fn likely_ports(supervisor: Supervisor, job: &Job) -> Vec<u16> {
    let spec = job.record.borrow().spec.clone();
    let mut ports = Vec::new();
    if let Some(Port::Number(port)) = spec.until.and_then(|until| until.port) {
        ports.push(port.get());
    }
    let exec = job.exec.borrow().clone();
    let variable = exec.as_ref().and_then(|exec| exec.context.environment.get("PORT"));
    let text = format!("{} {}", job.info().command, variable.unwrap_or_default().display());
    let words = text.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
    // A small number is more likely a count or a delay.
    ports.extend(words.flat_map(str::parse::<u16>).filter(|&port| port >= 80).take(MOST_GUESSES));
    let registry = supervisor.registry.borrow();
    let twins = registry.live().filter(|other| other.record.borrow().spec.command == spec.command);
    ports.extend(twins.take(MOST_GUESSES).flat_map(|twin| twin.sample(supervisor).ports));
    ports
}

fn denial(job: &Job, last_words: &str) -> Option<String> {
    let profile: Profile = frame::decode(job.exec.borrow().as_ref()?.sandbox.as_ref()?).ok()?;
    profile.explain(last_words)
}
