//! The signals that a foreground CLI gets on its job's behalf.
//!
//! They have a thread of their own, because the main one may be blocked on a slow reader.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use shx::job::Failure;
use shx::protocol::{Control, Role};
use shx::sys::pty::job_control::{Arrival, Held, undergo};
use shx::sys::signal::Signal;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGWINCH};

use super::seat::{Seat, lock};

/// How long a signal waits for a job that is being started. After that it is this process's own.
const STARTING: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
enum Target {
    #[default]
    Starting,
    Job(Arc<Seat>),
    Nobody,
}

#[derive(Clone, Default)]
pub struct Relay(Arc<(Mutex<Target>, Condvar)>);

impl Relay {
    pub fn start() -> Result<Self, Failure> {
        let signals = [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGTTIN, SIGCONT, SIGWINCH];
        let held = Held::hold(&signals.map(Signal));
        let relay = Self::default();
        let listener = relay.clone();
        std::thread::Builder::new()
            .spawn(move || {
                loop {
                    let Arrival { signal, is_own } = held.next();
                    // What `nohup` or `&` made this process deaf to is not meant for its job either.
                    if !is_own && !signal.is_ignored() {
                        listener.pass(signal);
                    }
                }
            })
            .map_err(|error| Failure::cannot("listen for signals", &error))?;
        Ok(relay)
    }

    pub fn aim(&self, seat: Option<Arc<Seat>>) {
        *lock(&self.0.0) = seat.map_or(Target::Nobody, Target::Job);
        self.0.1.notify_all();
    }

    fn pass(&self, signal: Signal) {
        let (target, set) = &*self.0;
        let is_starting = |target: &mut Target| matches!(target, Target::Starting);
        let waited = set.wait_timeout_while(lock(target), STARTING, is_starting);
        let Ok(Target::Job(seat)) = waited.map(|(target, _)| target.clone()).map_err(drop) else {
            return undergo(signal);
        };
        match (signal.0, seat.role) {
            (SIGWINCH, _) => seat.resized(),
            (SIGCONT, _) => seat.continued(),
            (SIGTSTP | SIGTTIN, _) => seat.suspend_on_request(signal),
            (SIGTERM, Role::Foreground) if !seat.is_detaching() => seat.remote.send(Control::Stop),
            (SIGINT | SIGQUIT, _) if seat.passes_interrupts() => {
                seat.remote.send(Control::Signal(signal))
            }
            // The closed connection is what moves a foreground job to the background.
            _ => {
                seat.leave_in_haste();
                undergo(signal);
            }
        }
    }
}
