//! Staying with a job: its output comes here, and this process's signals and keys go there.

mod signals;

use std::io::{self, IsTerminal};

use rustix::stdio::{stderr, stdout};
use shx::client::{Event, Session};
use shx::job::JobInfo;
use shx::output::Stream;
use shx::protocol::{Control, Finished};
use shx::sys::signal::Signal;
use shx::terminal::{DetachKey, Size};

use crate::console::{notice, write_all};
use crate::error::{Error, Result};
use crate::render::ending;

/// What becomes of keys typed at this terminal.
#[derive(Clone, Copy)]
#[allow(dead_code)]
pub struct Keyboard {
    /// Stdin is a terminal, and the job is to read it.
    pub relayed: bool,
    pub detach_key: DetachKey,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    /// Each stream to its own descriptor.
    Own,
    /// Start-up output, where stdout is kept for the job's id.
    Stderr,
}

pub struct Foreground {
    #[allow(dead_code)]
    keyboard: Keyboard,
    signals: signals::Relay,
}

impl Foreground {
    /// Comes before the job is asked for, so that no signal can fall in between.
    pub fn prepare(keyboard: Keyboard) -> Result<Self> {
        Ok(Self { keyboard, signals: signals::Relay::start()? })
    }

    /// Passes signals and keys to the job for as long as the result is held.
    pub fn steer(&self, session: &Session) -> Result<signals::Steering<'_>> {
        Ok(self.signals.steer(session.remote()))
    }

    /// Steers the job and shows its output until the watch ends.
    pub fn show(&self, session: &mut Session, destination: Destination) -> Result<Finished> {
        let _steering = self.steer(session)?;
        let (remote, id) = (session.remote(), session.job().id);
        let mut closed = Vec::new();
        loop {
            match session.next_event()? {
                Event::Output(chunk) => {
                    for (stamp, bytes) in chunk
                        .stretches()
                        .filter(|(stamp, _)| !closed.contains(&stamp.stream))
                        .collect::<Vec<_>>()
                    {
                        let is_stdout =
                            stamp.stream == Stream::Stdout && destination == Destination::Own;
                        match write_all(if is_stdout { stdout() } else { stderr() }, bytes) {
                            Ok(()) => {}
                            Err(_) if destination == Destination::Stderr => {}
                            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                                closed.push(stamp.stream);
                                remote.send(Control::Unread(stamp.stream));
                            }
                            Err(error) => {
                                notice(format_args!(
                                    "job {id} carries on in the background; `shx tail --all {id}` has its output"
                                ));
                                return Err(Error::writing(error));
                            }
                        }
                    }
                }
                Event::Gap(bytes) => ending::gap(id, bytes),
                Event::Redraw(_) | Event::Paused(_) => {}
                Event::Finished(finished) => return Ok(*finished),
            }
        }
    }
}

/// The size of the terminal that stdout is, if it is one.
pub fn terminal_size() -> Option<Size> {
    rustix::termios::tcgetwinsize(io::stdout())
        .ok()
        .map(|size| Size { rows: size.ws_row, cols: size.ws_col }.clamped())
}

/// Dies of SIGINT if the job did. A shell leaves its loop on Ctrl+C only if the command died of it.
pub fn share_interrupt(job: &JobInfo) {
    if job.signal == Some(Signal::INT) && io::stderr().is_terminal() {
        let _ = signal_hook::low_level::emulate_default_handler(Signal::INT.0);
    }
}
