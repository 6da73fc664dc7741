//! The signals that a foreground CLI gets on its job's behalf.
//!
//! They have a thread of their own, because the main one may be blocked on a slow reader.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use shx::client::Remote;
use shx::job::Failure;
use shx::protocol::Control;
use shx::sys::signal::Signal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// How long a signal waits for a job that is being started. After that it is this process's own.
const STARTING: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Target {
    remote: Mutex<Option<Remote>>,
    set: Condvar,
}

pub struct Relay(Arc<Target>);

pub struct Steering<'a>(&'a Target);

impl Relay {
    pub fn start() -> Result<Self, Failure> {
        // What `nohup` or `&` made this process deaf to is not meant for its job either.
        let heard = [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP]
            .into_iter()
            .filter(|&signal| !Signal(signal).is_ignored());
        let relay = Self(Arc::default());
        let target = relay.0.clone();
        Signals::new(heard)
            .and_then(|mut signals| {
                std::thread::Builder::new()
                    .spawn(move || signals.forever().for_each(|signal| target.pass(signal)))
            })
            .map_err(|error| Failure::cannot("listen for signals", &error))?;
        Ok(relay)
    }

    pub fn steer(&self, remote: Remote) -> Steering<'_> {
        self.0.aim(Some(remote));
        Steering(&self.0)
    }
}

impl Drop for Steering<'_> {
    fn drop(&mut self) {
        self.0.aim(None);
    }
}

impl Target {
    fn aim(&self, remote: Option<Remote>) {
        *self.remote.lock().expect("nothing panics under this lock") = remote;
        self.set.notify_all();
    }

    fn pass(&self, signal: i32) {
        let waited = self.remote.lock().ok().and_then(|remote| {
            self.set.wait_timeout_while(remote, STARTING, |remote| remote.is_none()).ok()
        });
        let remote = waited.and_then(|(remote, _)| remote.clone());
        match (remote, signal) {
            (Some(remote), SIGTERM) => remote.send(Control::Stop),
            (Some(remote), SIGINT | SIGQUIT) => remote.send(Control::Signal(Signal(signal))),
            (Some(remote), SIGTSTP) => {
                remote.send(Control::Signal(Signal::TSTP));
                let _ = emulate_default_handler(signal);
                remote.send(Control::Signal(Signal::CONT));
            }
            // After a hangup, the closed connection is what moves the job to the background.
            _ => drop(emulate_default_handler(signal)),
        }
    }
}
