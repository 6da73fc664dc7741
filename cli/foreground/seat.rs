//! This process's place in front of a job, as its output, keyboard and signal threads share it.
//!
//! Whoever needs both locks takes the terminal's first.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::fs::{FileType, fstat};
use shx::client::{Remote, Session};
use shx::job::{JobId, Streams};
use shx::protocol::{Control, Goal, Role};
use shx::sys::pipe::unread;
use shx::sys::pty::job_control::{signal_own_group, undergo};
use shx::sys::signal::Signal;
use shx::terminal::Size;

use super::display::Display;
use super::tty::{INTERRUPT, Mode, Tty, is_in_background};
use super::{Keyboard, terminal_size};
use crate::console::notice;

/// A job that stops this soon after a key was stopped by that key.
const BY_KEY: Duration = Duration::from_secs(2);
/// How long a process that is about to die waits for a stalled terminal.
const HASTE: Duration = Duration::from_millis(500);

pub struct Seat {
    pub remote: Remote,
    pub job: JobId,
    pub role: Role,
    pub job_has_terminal: bool,
    pub timeout: Option<Duration>,

    /// The job's terminal is shown on this one.
    mirrors: bool,
    state: Mutex<State>,
    display: Mutex<Display>,
}

#[derive(Default)]
pub struct State {
    /// `None` if there are no keys to read, now or later.
    tty: Option<Tty>,
    /// The terminal is in the mode wanted, and this process is in its foreground.
    holds: bool,
    /// The size that the job was last told.
    size: Option<Size>,
    needs_redraw: bool,
    detaching: bool,
    /// This process has stopped the job, and word of that is still to come.
    expects_pause: bool,
    last_key: Option<Instant>,
    typed_interrupt: bool,
}

pub enum Hold {
    Held(Mode),
    InBackground,
    Over,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether output goes to another program, which may be a pager that needs the keyboard.
fn is_in_pipeline() -> bool {
    let is_pipe = |kind| matches!(kind, FileType::Fifo | FileType::Socket);
    [rustix::stdio::stdout(), rustix::stdio::stderr()]
        .into_iter()
        .any(|fd| fstat(fd).is_ok_and(|file| is_pipe(FileType::from_raw_mode(file.st_mode))))
}

impl Seat {
    pub fn new(session: &Session, keyboard: Keyboard) -> Self {
        let (job, watch) = (session.job(), session.watch());
        let job_has_terminal = job.streams == Streams::Terminal;
        let joined = watch.role == Role::Reader && watch.from != shx::protocol::Origin::Screen;
        let mirrors = job_has_terminal && watch.terminal.is_some() && !joined;
        let mode = match io::stdin().is_terminal() {
            false => None,
            true if mirrors => Some(Mode::Raw),
            true if is_in_pipeline() => keyboard.relayed.then_some(Mode::Lines(None)),
            true => Some(Mode::Lines(keyboard.detach_key.0)),
        };
        let replays = !mirrors
            && (watch.role != Role::Foreground || (job_has_terminal && watch.goal == Goal::Ready));
        Self {
            remote: session.remote(),
            job: job.id,
            role: watch.role,
            job_has_terminal,
            timeout: watch.timeout,

            mirrors,
            state: Mutex::new(State {
                tty: mode.map(Tty::new),
                size: watch.terminal,
                ..State::default()
            }),
            display: Mutex::new(Display::new(replays)),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn display(&self) -> MutexGuard<'_, Display> {
        lock(&self.display)
    }

    /// The display, unless output is being written or the terminal is stalled.
    pub fn idle_display(&self) -> Option<MutexGuard<'_, Display>> {
        self.display.try_lock().ok().filter(|display| display.has_room())
    }

    /// Whether the job was started by somebody else.
    pub fn is_guest(&self) -> bool {
        self.role != Role::Foreground
    }

    /// If there are keys to read, says how many bytes were typed before the job began.
    pub fn take_terminal(&self) -> Option<usize> {
        let mut state = self.state();
        state.tty.as_ref()?;
        self.hold(&mut state);
        // Only once the terminal is raw does an unfinished line count.
        Some(if self.is_guest() { 0 } else { unread(io::stdin()) })
    }

    /// Takes the terminal if it is free to be taken.
    pub fn hold(&self, state: &mut State) -> Hold {
        let Some(tty) = &mut state.tty else { return Hold::Over };
        if is_in_background() {
            state.holds = false;
            return Hold::InBackground;
        }
        let mode = tty.mode;
        if !std::mem::replace(&mut state.holds, true) {
            tty.set();
            self.tell_size(state);
            if std::mem::take(&mut state.needs_redraw) {
                self.remote.send(Control::Redraw);
            }
        }
        Hold::Held(mode)
    }

    /// The job's terminal does the echoing from now on, so that a password is not shown.
    pub fn pass_each_key(&self) {
        let mut state = self.state();
        state.tty.iter_mut().for_each(|tty| tty.mode = Mode::Keys);
        state.holds = false;
    }

    fn tell_size(&self, state: &mut State) {
        if let Some(size) = terminal_size().filter(|&size| self.mirrors && state.size != Some(size))
        {
            state.size = Some(size);
            self.remote.send(Control::Resize(size));
        }
    }

    pub fn resized(&self) {
        self.tell_size(&mut self.state());
    }

    /// After any stop, the shell will have put its own settings back.
    pub fn continued(&self) {
        let mut state = self.state();
        state.holds = false;
        self.hold(&mut state);
    }

    pub fn typed(&self, bytes: Vec<u8>) {
        let mut state = self.state();
        (state.last_key, state.expects_pause) = (Some(Instant::now()), false);
        state.typed_interrupt |= self.job_has_terminal && bytes.contains(&INTERRUPT);
        drop(state);
        self.remote.send(Control::Input(bytes));
    }

    /// The terminal is given back at once, so that Ctrl+C works if the supervisor does not answer.
    pub fn detach(&self) {
        let mut state = self.state();
        state.detaching = true;
        state.tty.take().iter_mut().for_each(Tty::restore);
        drop(state);
        self.remote.send(Control::Detach);
    }

    /// The terminal has been closed, and no hangup signal has said so.
    pub fn lose_terminal(&self) {
        self.state().tty = None;
        if self.mirrors || self.is_guest() {
            self.remote.send(Control::Detach);
        }
    }

    pub fn is_detaching(&self) -> bool {
        self.state().detaching
    }

    /// On a raw terminal no key sends a signal, so one that comes is meant for the viewer.
    pub fn passes_interrupts(&self) -> bool {
        let passes =
            self.role == Role::Foreground || (self.role == Role::Attached && !self.mirrors);
        passes && !self.is_detaching()
    }

    /// A script that runs this command stops on Ctrl+C only if it is signalled too.
    pub fn share_typed_interrupt(&self) {
        if self.state().typed_interrupt && !self.is_guest() {
            signal_own_group(Signal::INT);
        }
    }

    /// Says something on a line of its own, in the middle of the job's output.
    pub fn interject(&self, say: impl FnOnce()) {
        let mut state = self.state();
        self.release(&mut state);
        say();
        self.hold(&mut state);
    }

    fn release(&self, state: &mut State) {
        state.needs_redraw |= self.display().reset() && self.mirrors;
        state.tty.iter_mut().for_each(Tty::restore);
        state.holds = false;
    }

    pub fn job_paused(&self, signal: Signal) {
        let mut state = self.state();
        let by_key = state.last_key.take().is_some_and(|at| at.elapsed() < BY_KEY);
        let by_itself = signal == Signal::TSTP && !self.is_guest();
        if std::mem::take(&mut state.expects_pause) {
            return;
        }
        if self.job_has_terminal && state.tty.is_some() && (by_key || by_itself) {
            self.release(&mut state);
            self.remote.send(Control::Away);
            signal_own_group(Signal::TSTP);
            self.stop(&mut state, Signal::TSTP);
            self.remote.send(Control::Signal(Signal::CONT));
        } else if self.display().is_on_fresh_line() && io::stderr().is_terminal() {
            drop(state);
            let id = self.job;
            self.interject(|| {
                notice(format_args!(
                    "job {id} is paused; `shx kill --signal CONT {id}` resumes it"
                ));
            });
        }
    }

    /// A foreground job is suspended along with this process. One that is only being viewed carries on.
    pub fn suspend_on_request(&self, signal: Signal) {
        let mut state = self.state();
        self.remote.send(Control::Away);
        if !self.is_guest() {
            state.expects_pause = true;
            self.remote.send(Control::Signal(Signal::TSTP));
        }
        // Output may be stuck behind a pager, which has just been stopped too.
        if let Some(mut display) = self.display_in_haste() {
            state.needs_redraw |= display.reset() && self.mirrors;
        }
        state.tty.iter_mut().for_each(Tty::restore);
        state.holds = false;
        self.stop(&mut state, signal);
        if !self.is_guest() {
            self.remote.send(Control::Signal(Signal::CONT));
        }
    }

    /// Returns once this process has been resumed.
    fn stop(&self, state: &mut State, signal: Signal) {
        undergo(signal);
        // Saying the size brings the terminal back, and for a viewer a fresh screen with it.
        state.size = None;
        state.needs_redraw &= !self.is_guest();
        self.hold(state);
    }

    fn display_in_haste(&self) -> Option<MutexGuard<'_, Display>> {
        let start = Instant::now();
        while start.elapsed() < HASTE {
            if let Some(display) = self.idle_display() {
                return Some(display);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        None
    }

    pub fn leave(&self) {
        let mut state = self.state();
        self.release(&mut state);
        state.tty = None;
    }

    /// As `leave`, for a process that is about to die. Nothing is written after it.
    pub fn leave_in_haste(&self) {
        self.state().tty.take().iter_mut().for_each(Tty::restore);
        if let Some(mut display) = self.display_in_haste() {
            display.reset();
            std::mem::forget(display);
        }
    }
}
