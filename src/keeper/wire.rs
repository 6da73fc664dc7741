//! What the supervisor and a keeper say to each other, in frames.
//!
//! Keepers outlive upgrades, so a supervisor must understand every earlier keeper. Append variants;
//! any other change to these types, or to those inside them, needs a new `VERSION` beside this one.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::job::life::Progress;
use crate::job::{Command, Context, Mark, OsText};
use crate::protocol::Reach;
use crate::sys::signal::Signal;

/// One byte, sent after the preamble when a keeper checks in.
pub const VERSION: u8 = 1;

/// All that it takes to start a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exec {
    pub program: OsText,
    pub arguments: Vec<OsText>,
    pub cwd: OsText,
    pub context: Context,
    pub mark: Mark,
    /// An encoded `sandbox::Profile`, whose form is part of this protocol too.
    #[serde(with = "serde_bytes")]
    pub sandbox: Option<Vec<u8>>,
    /// The script of the job's readiness check, which a record holds only abridged. A keeper only keeps it.
    pub check: Option<Command>,
}

impl Exec {
    pub fn size(&self) -> usize {
        self.context.environment.size()
            + self.arguments.iter().map(|word| word.bytes().len()).sum::<usize>()
    }
}

/// A descriptor that a keeper holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Slot {
    /// The supervisor's ends, held so that its death closes nothing.
    Output,
    Errors,
    Input,
    /// The job's ends, given away at the next start. Stdin defaults to nothing, and stderr to stdout.
    Stdin,
    Stdout,
    Stderr,
    Channel,
    /// The slave of the job's terminal.
    Terminal,
    /// The supervisor's roll and binary: see `startup`.
    Roll,
    Binary,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order<E = Box<Exec>> {
    /// Comes with a descriptor.
    Hold(Slot),
    Close(Slot),
    Assign(E),
    /// The payload is the job's record, which the keeper only hands back. A keeper that has none
    /// when the supervisor dies ends its processes, since nobody could ever list them.
    Remember,
    Start {
        run: u32,
        deadline: Option<Duration>,
    },
    Stop {
        grace: Duration,
    },
    Signal {
        signal: Signal,
        reach: Reach,
    },
    /// Answered by `Waiting`.
    Probe,
    /// The job is over: forget it, and wait for another.
    Release,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    /// Sent unasked whenever it changes. `mark` tells a late report of the last job from this one's.
    Report { keeper: u32, mark: Mark, run: u32, progress: Progress },
    /// Whether the job is blocked reading its input.
    Waiting(bool),
    /// From the zygote, in the name of a keeper that it could not fork.
    Unborn(String),
}

/// Opens a keeper's connection to a new supervisor. The payload is the record, and a descriptor
/// comes for each slot.
#[derive(Debug, Serialize, Deserialize)]
pub struct CheckIn {
    pub exec: Exec,
    pub run: u32,
    pub progress: Option<Progress>,
    pub slots: Vec<Slot>,
}
