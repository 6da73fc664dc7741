//! Making one call, and showing what comes of it.

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use shx::client::Client;
use shx::job::{Failure, JobInfo, exit};
use shx::repl::{
    self, Action, Call, Ending, Event, Notice, Outcome, Remote, Reply, cause_of_death,
};
use shx::sys::signal::Signal;
use signal_hook::consts::SIGINT;
use signal_hook::{SigId, flag, low_level};

use crate::commands::approve;
use crate::console::{self, notice};
use crate::error::{Error, Result};
use crate::render::ending;

const INTERRUPTED: u8 = 128 + SIGINT as u8;

#[derive(Clone, Copy)]
pub enum Format {
    Live,
    /// With the most characters in each text.
    Json(usize),
}

pub struct Made {
    pub ending: Ending,
    status: u8,
}

impl Made {
    /// A shell leaves a loop only if the command died of the Ctrl+C.
    pub fn conclude(self) -> u8 {
        if self.status == INTERRUPTED && io::stderr().is_terminal() {
            let _ = low_level::emulate_default_handler(SIGINT);
        }
        self.status
    }
}

pub fn make(client: &mut Client, call: &Call, format: Format) -> Result<Made> {
    approve::asking(client, |client| attempt(client, call, format))
}

fn attempt(client: &mut Client, call: &Call, format: Format) -> Result<Made> {
    let remote = Remote::new()?;
    let ctrl_c =
        CtrlC::relay(&remote).map_err(|error| Failure::cannot("listen for signals", &error))?;
    let Reply { job, ending } = match format {
        Format::Live => show(client, call, &remote)?,
        Format::Json(max_chars) => {
            let report = repl::collect(client, call, &remote, max_chars, |id| {
                format!("shx tail --all {id}")
            })?;
            report.notices.iter().for_each(|each| tell(call, each));
            console::print_json(&report)?;
            Reply { job: report.job, ending: report.ending }
        }
    };
    let status = explain(call, &job, &ending, ctrl_c.pressed.load(Ordering::Relaxed));
    Ok(Made { ending, status })
}

/// Once SIGINT has had a handler it cannot be given back, so between calls its default is emulated.
static NO_CALL: OnceLock<Arc<AtomicBool>> = OnceLock::new();

fn set_no_call(value: bool) {
    NO_CALL.get().inspect(|flag| flag.store(value, Ordering::SeqCst));
}

/// While it lives, SIGINT interrupts the call.
struct CtrlC {
    pressed: Arc<AtomicBool>,
    handlers: Vec<SigId>,
}

impl CtrlC {
    fn relay(remote: &Remote) -> io::Result<Self> {
        let mut this = Self { pressed: Arc::default(), handlers: Vec::new() };
        // What `&` made this process deaf to is not meant for the code either.
        if !Signal::INT.is_ignored() {
            if NO_CALL.get().is_none() {
                flag::register_conditional_default(
                    SIGINT,
                    NO_CALL.get_or_init(Arc::default).clone(),
                )?;
            }
            set_no_call(false);
            this.handlers.push(flag::register(SIGINT, this.pressed.clone())?);
            this.handlers
                .push(low_level::pipe::register(SIGINT, remote.interrupter().try_clone()?)?);
        }
        Ok(this)
    }
}

impl Drop for CtrlC {
    fn drop(&mut self) {
        set_no_call(true);
        for handler in self.handlers.drain(..) {
            low_level::unregister(handler);
        }
    }
}

fn show(client: &mut Client, call: &Call, remote: &Remote) -> Result<Reply> {
    let mut screen = Screen { remote, mid_line: false, fault: None };
    let reply = repl::call(client, call, remote, &mut |event| match event {
        Event::Output(bytes) => screen.write(bytes),
        Event::Gap(bytes) => notice(format_args!(
            "{bytes} bytes of output were dropped here, for lack of room to store them"
        )),
        Event::Earlier(outcome) => screen.outcome(&outcome),
        Event::Notice(each) => tell(call, &each),
    })?;
    if let Ending::Done(outcome) = &reply.ending {
        screen.outcome(outcome);
    }
    if io::stdout().is_terminal() {
        screen.end_line();
    }
    match screen.fault {
        None | Some(Error::ReaderGone) => Ok(reply),
        Some(fault) => Err(fault),
    }
}

struct Screen<'a> {
    remote: &'a Remote,
    mid_line: bool,
    fault: Option<Error>,
}

impl Screen<'_> {
    fn write(&mut self, bytes: &[u8]) {
        self.mid_line = bytes.last().map_or(self.mid_line, |&last| last != b'\n');
        if self.fault.is_none()
            && let Err(fault) = console::write(bytes)
        {
            // Stopping the code halfway would leave the state half changed.
            self.remote.leave();
            self.fault = Some(fault);
        }
    }

    fn end_line(&mut self) {
        if self.mid_line {
            self.write(b"\n");
        }
    }

    fn outcome(&mut self, outcome: &Outcome) {
        if let Some(value) = outcome.value() {
            self.end_line();
            self.write(format!("{value}\n").as_bytes());
        } else if let Some(error) = outcome.error() {
            if io::stdout().is_terminal() {
                self.end_line();
            }
            let _ = console::write_all(io::stderr().as_fd(), format!("{error}\n").as_bytes());
        }
    }
}

/// The command that reaches the same REPL.
fn command(call: &Call) -> String {
    let name = call.name.map(|name| format!(" --name {name}")).unwrap_or_default();
    format!("shx repl {}{name}", call.language)
}

fn tell(call: &Call, what: &Notice) {
    match what {
        Notice::StateLost(job) => notice(format_args!(
            "the state was lost: the interpreter in job {} {}, so this is a new one",
            job.id,
            cause_of_death(job)
        )),
        Notice::Uncollected => notice(format_args!(
            "an earlier call has ended; `{} --wait` gives its result",
            command(call)
        )),
        Notice::Launch(words) => notice(words),
    }
}

/// Says what the output does not, and gives the exit status.
fn explain(call: &Call, job: &JobInfo, how: &Ending, ctrl_c: bool) -> u8 {
    let (id, command) = (job.id, command(call));
    let is_interrupt = call.action == Action::Interrupt;
    match how {
        Ending::Done(Outcome::Interrupted(_)) if ctrl_c => INTERRUPTED,
        Ending::Done(Outcome::Interrupted(_)) if is_interrupt => 0,
        Ending::Done(outcome) => u8::from(outcome.error().is_some()),
        Ending::Idle => {
            if call.action != Action::Reset {
                notice("no call is running");
            }
            0
        }
        Ending::Running if ctrl_c || is_interrupt => {
            notice(format_args!(
                "the code has not stopped; `{command} --wait` waits for it, and `{command} --reset` ends it and the state"
            ));
            exit::STILL_RUNNING
        }
        Ending::Running | Ending::Queued => {
            let stands = if *how == Ending::Queued { "queued" } else { "still running" };
            notice(format_args!(
                "the code is {stands} in job {id}; `{command} --wait` collects its result, and `{command} --interrupt` stops what is running"
            ));
            exit::STILL_RUNNING
        }
        Ending::Withdrawn if ctrl_c => {
            notice("the code had not had its turn, and will not run");
            INTERRUPTED
        }
        Ending::Withdrawn => {
            notice(format_args!(
                "job {id} is busy, and this code is too long to leave in its queue, so it will not run; try again after `{command} --wait`"
            ));
            exit::FAILED
        }
        Ending::Died | Ending::DiedFirst => {
            ending::notes(job);
            let when =
                if *how == Ending::DiedFirst { " before the code ran; any" } else { ", so the" };
            notice(format_args!(
                "the interpreter in job {id} {}{when} state was lost, and the next call starts a new one",
                cause_of_death(job)
            ));
            job.status.unwrap_or_default().max(1)
        }
    }
}
