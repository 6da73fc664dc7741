//! The sending half of a watch, which outlasts any one supervisor.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::protocol::frame::Outbox;
use crate::protocol::{Control, Message};
use crate::sys::signal::Signal;
use crate::sys::socket::Patience;
use crate::terminal::{Size, is_answer};

/// Steers a session from any thread, even while its own is blocked on a slow reader.
#[derive(Clone)]
pub struct Remote(Arc<Shared>);

struct Shared {
    /// Never held across a write.
    state: Mutex<State>,
    /// Keeps frames whole, and in order.
    writing: Mutex<()>,
}

struct State {
    socket: Option<Arc<OwnedFd>>,
    /// What a dead supervisor did not take, for the next one.
    undelivered: Vec<Control>,
    /// What every later supervisor is told again: one that took it may have died before acting.
    standing: Vec<Control>,
    /// When the timeout's clock last started.
    clock: Instant,
    size: Option<Size>,
}

impl Remote {
    pub(super) fn new(socket: Option<Arc<OwnedFd>>, size: Option<Size>) -> Self {
        let (undelivered, standing) = Default::default();
        let state = State { socket, undelivered, standing, clock: Instant::now(), size };
        Self(Arc::new(Shared { state: Mutex::new(state), writing: Mutex::new(()) }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Blocks only if megabytes have been typed to a job that is not reading.
    pub fn send(&self, control: Control) {
        let _writing = self.0.writing.lock();
        let mut state = self.state();
        match &control {
            Control::Input(bytes) if !is_answer(bytes) => state.clock = Instant::now(),
            Control::Signal(Signal::CONT) => state.clock = Instant::now(),
            Control::Resize(size) => state.size = state.size.and(Some(*size)),
            _ if is_standing(&control) => state.standing.push(control.clone()),
            _ => {}
        }
        drop(state);
        self.deliver(control);
    }

    /// Sends only if that takes no waiting.
    pub(super) fn offer(&self, control: Control) {
        if let Ok(_writing) = self.0.writing.try_lock() {
            self.write(&control, Patience::Never);
        }
    }

    fn deliver(&self, control: Control) {
        if !self.write(&control, Patience::Block) && !is_standing(&control) {
            self.state().undelivered.push(control);
        }
    }

    fn write(&self, control: &Control, patience: Patience) -> bool {
        let socket = self.state().socket.clone();
        let mut outbox = Outbox::default();
        outbox.push(&Message::<()>::Control(control.clone()), &[]);
        socket.is_some_and(|socket| outbox.flush(socket.as_fd(), patience).is_ok())
    }

    pub(super) fn connect(&self, socket: Option<Arc<OwnedFd>>) {
        let _writing = self.0.writing.lock();
        let mut state = self.state();
        state.socket = socket;
        let owed = [std::mem::take(&mut state.undelivered), state.standing.clone()].concat();
        drop(state);
        for control in owed.into_iter().filter(|control| !matches!(control, Control::Taken)) {
            self.deliver(control);
        }
    }

    pub(super) fn disconnect(&self) {
        self.state().socket = None;
    }

    pub(super) fn size(&self) -> Option<Size> {
        self.state().size
    }

    /// Whether the supervisor has read all that was sent, so that what is asked of it next, on any
    /// connection, comes after.
    pub fn is_heard(&self) -> bool {
        let state = self.state();
        state.undelivered.is_empty()
            && !state.socket.as_ref().is_none_or(crate::sys::pty::has_unsent)
    }

    /// How long since the watch began, or since the last thing typed.
    pub fn idle(&self) -> Duration {
        self.state().clock.elapsed()
    }
}

/// Whether saying it twice is the same as saying it once.
fn is_standing(control: &Control) -> bool {
    matches!(control, Control::Stop | Control::Detach | Control::Unread(_))
}
