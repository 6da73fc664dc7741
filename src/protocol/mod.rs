//! What clients and the supervisor say to each other.
//!
//! bincode numbers variants and fields by position. Append variants, never reorder them, and raise
//! the protocol's number in `preamble` for any other change.

pub mod frame;
pub mod permission;
pub mod preamble;
mod watch;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::inspect::Process;
use crate::job::{Context, Failure, JobId, JobInfo, JobRef, Mark, OsText, Spec};
use crate::output::Stamp;
use crate::policy::Mode;
use crate::sys::signal::Signal;
use crate::terminal::{Key, Size};
use crate::units::Timestamp;
pub use watch::{Control, Delivery, Ending, Goal, Origin, Role, Watch};

/// The reader that `tail --new` means by default, and that a foreground run advances.
pub const DEFAULT_READER: &str = "default";

/// From a client. A connection carries any number of calls, one after another.
#[derive(Debug, Serialize, Deserialize)]
pub enum Message<R = Box<Request>> {
    Call(Caller, R),
    /// Steers the watch in progress. One that comes too late is ignored.
    Control(Control),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    pub project: OsText,
    pub via: Via,
    /// From `--mode` or `SHX_MODE`.
    pub mode: Option<Mode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Via {
    Cli,
    /// The CLI, with `CLAUDECODE=1`.
    ClaudeCode,
    /// Reaches only the jobs of its own project.
    Mcp,
}

/// Any of these may be answered by `Reply::Failed`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Answered by `Started`, and then as its watch is, if it has one. A job with inherited input
    /// comes with that descriptor.
    Run(Box<Run>),
    /// Answered by `Watching`, then output, then `Finished`.
    Watch(JobRef, Watch),
    /// Answered by `Waited`. The goal is `Exit` or `Met`.
    Wait {
        jobs: Vec<JobRef>,
        goal: Goal,
        quorum: Quorum,
        timeout: Option<Duration>,
    },
    /// Answered by a listing, once the processes are gone.
    Kill {
        jobs: Selection,
        grace: Duration,
    },
    /// Answered by a listing.
    Signal {
        jobs: Selection,
        signal: Signal,
        reach: Reach,
    },
    /// Answered by a listing: a `Job` for each, then `Done`.
    List(Scope),
    /// Answered by `Detail`.
    Show(JobRef),
    /// Answered by a listing that takes no samples, so it is quick and its usage may be stale.
    Find(Vec<JobRef>),
    /// Answered by a listing of the jobs forgotten.
    Remove(Selection),
    /// Answered by a listing of the job once its new run has started. A context replaces the original.
    Restart {
        job: JobRef,
        context: Option<Context>,
        grace: Duration,
    },
    /// Answered by `Sent`, once the job's input has taken it all.
    Send {
        job: JobRef,
        strokes: Vec<Stroke>,
        patience: Option<Duration>,
    },
    /// Answered by `Text`: a terminal job's screen.
    Screen(JobRef),
    /// Moves a named reader's cursor forward. Answered by `Done`.
    Advance {
        job: JobId,
        reader: String,
        offset: u64,
    },
    /// Answered by `Channel`, with a descriptor connected to a REPL. The code is what will be sent there.
    Channel {
        job: JobRef,
        code: Option<String>,
    },
    /// Answered by `Done`, and then by an `Event` for each change of state.
    Events,
    /// Answered by `Status`.
    Status,
    /// Answered by `Done`.
    Shutdown {
        kill: bool,
    },
    Permission(permission::Request),
    /// Answered by `Sandbox`: what this supervisor can enforce.
    Sandbox,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub mark: Mark,
    pub spec: Spec,
    pub context: Context,
    /// Of its terminal, if it has one.
    pub size: Size,
    /// Whether to stop a different job that runs under its name.
    pub replace: bool,
    /// `None` leaves it to the settings.
    pub sandbox: Option<bool>,
    /// `None` for a job that starts in the background.
    pub watch: Option<Watch>,
}

impl Run {
    pub fn new(spec: Spec, context: Context) -> Self {
        Self {
            mark: Mark::draw(),
            spec,
            context,
            size: Size::default(),
            replace: false,
            sandbox: None,
            watch: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Selection {
    Jobs(Vec<JobRef>),
    /// Those of the caller's project that the request can apply to.
    Project,
    /// Those of any project that the request can apply to.
    Everything,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scope {
    /// Live jobs, and background jobs that ended lately.
    Recent,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Quorum {
    All,
    Any,
}

/// Who gets a signal. Also part of the keeper's protocol.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    /// The command's process group, as a terminal would signal it.
    Group,
    Tree,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stroke {
    Text(#[serde(with = "serde_bytes")] Vec<u8>),
    /// A carriage return on a terminal, and a newline on a pipe.
    Enter,
    Key(Key),
    EndOfInput,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Failed(Failure),
    Done,
    Job(Box<JobInfo>),
    Started(Box<Started>),
    /// The output that follows starts at `offset`, unless some was dropped.
    Watching {
        job: Box<JobInfo>,
        offset: u64,
    },
    /// The payload is the output at `offset`. A jump in offsets is output that was dropped.
    Output {
        offset: u64,
        stamps: Vec<Stamp>,
    },
    /// As `Output`, but the bytes are in the file that comes with it. Answer with `Control::Taken`.
    Stored {
        offset: u64,
        stamps: Vec<Stamp>,
        position: u64,
        length: u64,
    },
    /// The payload redraws a terminal job's screen as it was at `offset`.
    Redraw {
        offset: u64,
    },
    /// The watched job was stopped by this signal.
    Paused(Signal),
    Finished(Box<Finished>),
    /// In the order asked for. A job that had not reached the goal has `Ending::TimedOut`.
    Waited(Vec<(JobInfo, Ending)>),
    Detail(Box<Detail>),
    /// How much the job had written before the input.
    Sent {
        offset: u64,
    },
    Text(String),
    /// How much the REPL had written when the channel was opened.
    Channel {
        offset: u64,
    },
    Event {
        at: Timestamp,
        job: Box<JobInfo>,
    },
    /// This many events were dropped for a listener that fell behind.
    Missed(u64),
    Status(Status),
    Permission(permission::Reply),
    Sandbox {
        level: crate::sandbox::Level,
        notes: Vec<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Started {
    pub job: JobInfo,
    /// The same job was already running under that name.
    pub reused: bool,
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finished {
    pub job: JobInfo,
    pub ending: Ending,
    /// Where the delivered output ended.
    pub offset: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detail {
    pub job: JobInfo,
    pub spec: Spec,
    pub tree: Vec<Process>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub pid: u32,
    pub version: String,
    pub started_at: Timestamp,
    pub live_jobs: usize,
    pub finished_jobs: usize,
    pub disk_bytes: u64,
    /// What is wrong with the disk, the records or the settings.
    pub problems: Vec<String>,
}

#[cfg(test)]
mod golden;
