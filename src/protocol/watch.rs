//! A watch: the one way that `run`, `tail` and `attach` receive a job's output and learn of its end.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::job::Until;
use crate::output::Stream;
use crate::sys::signal::Signal;
use crate::terminal::Size;
use crate::units::Timestamp;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watch {
    pub from: Origin,
    pub delivery: Delivery,
    pub role: Role,
    /// The size of the real terminal that shows the output and answers the job's queries.
    pub terminal: Option<Size>,
    pub goal: Goal,
    /// Typing restarts it, and it does not run out while the client is `Control::Away`.
    pub timeout: Option<Duration>,
    /// How much of the timeout went by under an earlier supervisor.
    pub elapsed: Duration,
}

impl Watch {
    /// Reads the bytes that are there now.
    pub fn read(from: Origin) -> Self {
        Self {
            from,
            delivery: Delivery::Bytes,
            role: Role::Reader,
            terminal: None,
            goal: Goal::Now,
            timeout: None,
            elapsed: Duration::ZERO,
        }
    }

    /// Runs a job in the foreground, until it exits or is promoted.
    pub fn foreground(timeout: Option<Duration>) -> Self {
        Self { role: Role::Foreground, goal: Goal::Exit, timeout, ..Self::read(Origin::Offset(0)) }
    }

    /// Makes this the watch of a job that somebody else started, and that it must not hold up or stop.
    pub fn join(&mut self) {
        self.role = Role::Reader;
        self.from = if self.goal == Goal::Exit { Origin::Run } else { Origin::Lines(0) };
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Offset(u64),
    /// The last so many lines, an unfinished one included.
    Lines(u64),
    Since(Timestamp),
    /// Where a named reader left off. `Request::Advance` moves it.
    Reader(String),
    /// The start of the latest run.
    Run,
    /// A redraw of a terminal job's screen, and again whenever the client falls far behind.
    Screen,
    /// As `Screen`, for a client whose terminal already shows the output up to this offset.
    ScreenAt(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Delivery {
    Bytes,
    /// With the stream and the time of each stretch.
    Stamped,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// Never slows the job, and sends it nothing.
    Reader,
    /// Never slows the job, and may type, resize and signal.
    Attached,
    /// As `Attached`, but loses nothing: the job waits for it. If the watch ends before the job,
    /// for whatever reason, the job is promoted.
    Foreground,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    Now,
    Exit,
    /// The job's own readiness check has passed.
    Ready,
    /// These conditions hold. A command among them runs in the job's directory and environment.
    Met(Until),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    /// `Goal::Now`.
    CaughtUp,
    Exited,
    Ready,
    TimedOut,
    Detached,
    /// A foreground job cannot start until a person approves it.
    NeedsApproval,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Control {
    /// The last `Reply::Stored` has been read.
    Taken,
    Input(#[serde(with = "serde_bytes")] Vec<u8>),
    EndOfInput,
    Resize(Size),
    /// For the command's process group.
    Signal(Signal),
    /// Stop the job's tree, and carry on until it is gone.
    Stop,
    /// End the watch, and leave the job.
    Detach,
    /// Whoever read this stream has gone, so the job should get SIGPIPE.
    Unread(Stream),
    /// The output before this offset has been passed on. It counts if the client then vanishes.
    Shown(u64),
    /// The client is suspended, so its terminal answers nothing. A viewer is back with `Resize`, and
    /// a foreground client with the signal that resumes its job.
    Away,
    /// Draw the screen again, because the terminal no longer shows it.
    Redraw,
}
