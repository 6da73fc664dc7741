//! The job object: what clients are told, and what `--json` prints.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::life::{Awaiting, Phase};
use super::{Cause, FailureKind, JobId, Name, Owner, Record, Status, Streams};
use crate::inspect::Usage;
use crate::repl::Language;
use crate::shell;
use crate::sys::signal::Signal;
use crate::units::{Size, Timestamp, count};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Pending,
    Running,
    Paused,
    Restarting,
    Exited,
    Killed,
    TimedOut,
    Failed,
    Lost,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobInfo {
    pub id: JobId,
    pub name: Option<Name>,
    pub command: String,
    pub description: Option<String>,
    pub cwd: String,
    pub state: State,
    /// `None` until it ends, after a signal, and if nobody saw it end. Never 0 for a job that shx stopped.
    pub exit_code: Option<u8>,
    pub signal: Option<Signal>,
    pub background: bool,
    pub pid: Option<u32>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub restarts: u32,
    pub output_bytes: u64,
    pub dropped_bytes: u64,
    pub processes: u32,
    pub cpu_percent: f32,
    pub memory_bytes: u64,
    pub ports: Vec<u16>,
    pub waiting_for_input: bool,
    pub sandboxed: bool,
    /// What `shx wait` exits with, once the job has ended.
    pub status: Option<u8>,
    /// `None` for a job with no readiness check.
    pub ready: Option<bool>,
    pub project: String,
    pub streams: Streams,
    /// The width of its terminal, if it has one.
    pub columns: Option<u16>,
    pub agent: bool,
    pub repl: Option<Language>,
    pub keeper_pid: Option<u32>,
    /// Why it needs a person's approval, while it waits for that.
    pub approval: Option<String>,
    /// What shx has to say about how it ran or ended.
    pub notes: Vec<String>,
}

impl JobInfo {
    pub fn new(record: &Record, usage: Usage) -> Self {
        let Record { spec, life, .. } = record;
        let outcome = life.outcome();
        let status = outcome.and_then(|outcome| outcome.status);
        let exit_code = outcome.and_then(|outcome| match (status, &outcome.cause) {
            (Some(Status::Code(0)), _) => Some(outcome.exit_status()),
            (Some(Status::Code(code)), _) => Some(code),
            (_, Cause::NotStarted(failure))
                if matches!(failure.kind, FailureKind::NotFound | FailureKind::NotExecutable) =>
            {
                Some(outcome.exit_status())
            }
            _ => None,
        });
        Self {
            id: record.id,
            name: spec.name.clone(),
            command: match spec.repl {
                Some(language) => format!("repl {language}"),
                None => shell::display(&spec.command, &spec.variables),
            },
            description: spec.description.clone(),
            cwd: spec.cwd.lossy().into_owned(),
            state: life.state(),
            exit_code,
            signal: match status {
                Some(Status::Signal(signal)) => Some(signal),
                _ => None,
            },
            background: record.foreground.is_none(),
            pid: life.pid,
            started_at: life.started_at,
            ended_at: outcome.map(|outcome| outcome.at),
            restarts: life.run.saturating_sub(1),
            output_bytes: record.output_bytes,
            dropped_bytes: 0,
            processes: usage.processes,
            cpu_percent: usage.cpu_percent,
            memory_bytes: usage.memory_bytes,
            ports: usage.ports,
            waiting_for_input: false,
            sandboxed: record.sandboxed,
            status: outcome.map(|outcome| outcome.exit_status()),
            ready: spec.until.as_ref().map(|_| life.ready),
            project: spec.project.lossy().into_owned(),
            streams: spec.streams,
            columns: (spec.streams == Streams::Terminal).then_some(record.size.cols),
            agent: record.owner != Owner::Person,
            repl: spec.repl,
            keeper_pid: None,
            approval: match &life.phase {
                Phase::Pending(Awaiting::Approval { reason, .. }) => Some(reason.clone()),
                _ => None,
            },
            notes: why_it_ended(record).into_iter().chain(record.notes.iter().cloned()).collect(),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.status.is_some()
    }
}

/// The endings that the state alone does not explain.
fn why_it_ended(record: &Record) -> Option<String> {
    let outcome = record.life.outcome()?;
    Some(match &outcome.cause {
        Cause::Natural | Cause::Killed => return None,
        Cause::TimedOut
            if shell::starts_with_sleep(&record.spec.command)
                && record.life.deadline.is_none_or(|deadline| outcome.at < deadline) =>
        {
            "stopped at its timeout, because it begins with `sleep`; --bg would have kept it"
                .to_owned()
        }
        Cause::TimedOut => "stopped at its deadline".to_owned(),
        Cause::OutOfMemory => {
            format!(
                "stopped for using more memory than --max-memory {}",
                Size(record.spec.max_memory?)
            )
        }
        Cause::CrashLoop => format!(
            "not restarted again after {}",
            count(record.life.retries as usize, "restart", "restarts")
        ),
        Cause::NotStarted(failure) => failure.message.clone(),
        Cause::Lost => {
            "lost: its keeper was killed or the machine went down, so nobody saw it end".to_owned()
        }
    })
}
