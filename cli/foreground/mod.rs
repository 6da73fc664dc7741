//! Staying with a job: its output comes here, and this process's signals and keys go there.

mod display;
mod hint;
mod keyboard;
mod seat;
mod signals;
mod tty;

use std::io::{self, IsTerminal};
use std::sync::Arc;

pub use hint::press;
use rustix::stdio::stdout;
use seat::Seat;
use shx::client::{Event, Session};
use shx::job::{Failure, JobInfo, State};
use shx::output::Stream;
use shx::protocol::{Control, Finished};
use shx::sys::pty::job_control;
use shx::sys::signal::Signal;
use shx::terminal::{DetachKey, Size};

use crate::console::notice;
use crate::error::{Error, Result};
use crate::render::ending;

/// What becomes of keys typed at this terminal.
#[derive(Clone, Copy)]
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
    keyboard: Keyboard,
    signals: signals::Relay,
}

/// Dropping it gives the terminal back as it was found.
pub struct Steering<'a> {
    signals: &'a signals::Relay,
    seat: Arc<Seat>,
}

impl Drop for Steering<'_> {
    fn drop(&mut self) {
        self.seat.leave();
        self.signals.aim(None);
    }
}

impl Foreground {
    /// Comes before the job is asked for, so that no signal can fall in between, and before any
    /// other thread is started. From then on, this process's signals are never its own to handle.
    pub fn prepare(keyboard: Keyboard) -> Result<Self> {
        Ok(Self { keyboard, signals: signals::Relay::start()? })
    }

    /// Passes signals and keys to the job for as long as the result is held.
    pub fn steer(&self, session: &Session) -> Result<Steering<'_>> {
        let seat = Arc::new(Seat::new(session, self.keyboard));
        let steering = Steering { signals: &self.signals, seat: seat.clone() };
        self.signals.aim(Some(seat.clone()));
        if let Some(typed_ahead) = seat.take_terminal() {
            let keyboard = self.keyboard;
            std::thread::Builder::new()
                .spawn(move || keyboard::relay(&seat, keyboard, typed_ahead))
                .map_err(|error| Failure::cannot("listen for keys", &error))?;
        }
        Ok(steering)
    }

    /// Steers the job and shows its output until the watch ends.
    pub fn show(&self, session: &mut Session, destination: Destination) -> Result<Finished> {
        let steering = self.steer(session)?;
        let seat = &steering.seat;
        let mut closed = Vec::new();
        let finished = loop {
            match session.next_event()? {
                Event::Output(chunk) => {
                    for (stamp, bytes) in chunk.stretches() {
                        let to = if destination == Destination::Own {
                            stamp.stream
                        } else {
                            Stream::Stderr
                        };
                        if closed.contains(&stamp.stream) {
                            continue;
                        }
                        match seat.display().write(to, bytes) {
                            Ok(()) => {}
                            Err(_) if destination == Destination::Stderr => {}
                            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                                closed.push(stamp.stream);
                                seat.remote.send(Control::Unread(stamp.stream));
                            }
                            Err(error) => {
                                let id = seat.job;
                                notice(format_args!(
                                    "job {id} carries on in the background; `shx tail --all {id}` has its output"
                                ));
                                return Err(Error::writing(error));
                            }
                        }
                    }
                }
                Event::Gap(bytes) => seat.interject(|| ending::gap(seat.job, bytes)),
                Event::Redraw(drawing) => seat.display().redraw(drawing).map_err(Error::writing)?,
                Event::Paused(signal) => seat.job_paused(signal),
                Event::Finished(finished) => break *finished,
            }
        };
        // Only a job that ends by itself, with nothing to be said of it, has the last word.
        let JobInfo { notes, processes, state, status, .. } = &finished.job;
        if *state == State::Exited && notes.is_empty() && *processes == 0 && !seat.is_guest() {
            seat.display().leave_cursor();
        }
        seat.leave();
        if *status == Some(128 + Signal::INT.0 as u8) {
            seat.share_typed_interrupt();
        }
        Ok(finished)
    }
}

/// The size of the terminal that stdout is, if it is one.
pub fn terminal_size() -> Option<Size> {
    rustix::termios::tcgetwinsize(stdout())
        .ok()
        .map(|size| Size { rows: size.ws_row, cols: size.ws_col }.clamped())
}

/// Dies of SIGINT if the job did. A shell leaves its loop on Ctrl+C only if the command died of it.
pub fn share_interrupt(job: &JobInfo) {
    if job.signal == Some(Signal::INT) && io::stderr().is_terminal() {
        job_control::undergo(Signal::INT);
    }
}
