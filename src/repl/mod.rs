//! Persistent Python and Node interpreters.
//!
//! A REPL is an ordinary job that runs a driver. `interpreter` finds or starts that job, `channel`
//! is what a client and the driver say to each other, and `conversation` sees one call through.

mod channel;
mod conversation;
mod interpreter;
mod language;
mod remote;
mod report;

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

pub use channel::Outcome;
pub use language::Language;
pub use remote::Remote;
pub use report::{Report, collect};

use crate::client::{Client, Result};
use crate::job::{Context, JobInfo, Name};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub language: Language,
    /// Without one, the project's own REPL for the language.
    pub name: Option<&'a Name>,
    pub action: Action<'a>,
    /// How long to stay. The code carries on after it.
    pub timeout: Option<Duration>,
    pub launch: Launch<'a>,
}

/// How to start the interpreter, if this call has to.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// In place of the language's usual program. A running REPL must match it.
    pub interpreter: Option<&'a OsStr>,
    /// `None` leaves it to the settings.
    pub sandbox: Option<bool>,
    /// Absolute.
    pub cwd: &'a Path,
    pub context: &'a Context,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action<'a> {
    Run(&'a str),
    /// As `Run`, unless more lines would complete the code.
    Try(&'a str),
    /// Collect what the calls that their clients left have come to.
    Wait,
    /// Stop the call that is running, and collect it.
    Interrupt,
    /// Replace the interpreter with a new one.
    Reset,
}

impl<'a> Action<'a> {
    pub fn code(self) -> Option<&'a str> {
        match self {
            Self::Run(code) | Self::Try(code) => Some(code.trim_start_matches('\u{feff}')),
            Self::Wait | Self::Interrupt | Self::Reset => None,
        }
    }
}

/// What happens during a call, in order.
pub enum Event<'a> {
    Output(&'a [u8]),
    /// This many bytes of output were dropped here.
    Gap(u64),
    /// How a call ended that is not the last one this reply collects.
    Earlier(Outcome),
    Notice(Notice),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// This job was the REPL, and has ended, so the call has a new interpreter.
    StateLost(Box<JobInfo>),
    /// An earlier call has ended, and `Action::Wait` would collect its result.
    Uncollected,
    /// From the supervisor, about starting the job.
    Launch(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Done(Outcome),
    /// There was nothing to wait for or to interrupt. A reset ends so too.
    Idle,
    /// The client left, and a call is still running.
    Running,
    /// The client left before its call's turn. The call will run.
    Queued,
    /// The call was given up before its turn, and will not run.
    Withdrawn,
    /// The interpreter has ended, and the state with it.
    Died,
    /// As `Died`, before the call's turn.
    DiedFirst,
}

pub struct Reply {
    pub job: JobInfo,
    pub ending: Ending,
}

/// Makes one call, and passes what happens meanwhile to `hear`.
pub fn call(
    client: &mut Client,
    call: &Call,
    remote: &Remote,
    hear: &mut dyn FnMut(Event),
) -> Result<Reply> {
    let began = std::time::Instant::now();
    match interpreter::reach(client, call, hear)? {
        interpreter::Reached::Open(open) => {
            conversation::hold(client, call, began, open, remote, hear)
        }
        interpreter::Reached::Ended(job) => Ok(Reply { job, ending: Ending::Died }),
    }
}

/// How an interpreter ended, to follow the words "the interpreter".
pub fn cause_of_death(job: &JobInfo) -> String {
    use crate::job::State;
    match (job.state, job.signal, job.exit_code) {
        (State::Killed, ..) => "was killed".to_owned(),
        (State::Exited, Some(signal), _) => format!("died of {signal}"),
        (State::Exited, _, Some(code)) => format!("exited with status {code}"),
        _ if !job.has_ended() => "was restarted".to_owned(),
        _ => "has ended".to_owned(),
    }
}
