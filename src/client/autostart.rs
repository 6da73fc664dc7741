//! Reaching a supervisor, starting one, and replacing one.

use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::Result;
use crate::job::Failure;
use crate::paths::Paths;
use crate::protocol::frame::Inbox;
use crate::protocol::preamble::{self, Purpose};
use crate::startup::{self, Lock};
use crate::sys::signal::Process;
use crate::sys::socket::{self, Patience};

/// How long keepers get to start a supervisor before a client does. Theirs is the better one: this
/// client may be inside a job, or a sandbox, and would take the supervisor in there with it.
const KEEPERS_FIRST: Duration = Duration::from_secs(2);
const GIVE_UP: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    IfRunning,
    Required,
}

fn pause(since: Instant) {
    sleep((since.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(50)));
}

pub fn connect_or_start(paths: &Paths) -> Result<OwnedFd> {
    connect(paths, Presence::Required)
        .map(|socket| socket.expect("a required supervisor is started"))
}

pub fn connect(paths: &Paths, presence: Presence) -> Result<Option<OwnedFd>> {
    let start = Instant::now();
    loop {
        let socket = paths.socket();
        match startup::connect(paths) {
            Ok(None) => {}
            connected => {
                return connected.map_err(|error| {
                    Failure::cannot(format_args!("connect to {}", socket.display()), &error)
                });
            }
        }
        // Keepers first: one that is starting a supervisor holds both.
        let is_coming = Lock::existing(&paths.lock()).is_some_and(|lock| {
            (start.elapsed() < KEEPERS_FIRST && lock.has_other_keepers()) || lock.has_supervisor()
        });
        if start.elapsed() > GIVE_UP {
            let (socket, log) = (socket.display(), paths.log());
            return Err(Failure::new(format!(
                "the supervisor does not listen at {socket}; see {}",
                log.display()
            )));
        } else if is_coming {
            pause(start);
        } else if presence == Presence::IfRunning {
            return Ok(None);
        } else {
            launch(paths).map_err(|error| {
                Failure::cannot(
                    format_args!("start a supervisor in {}", paths.state.display()),
                    &error,
                )
            })?;
        }
    }
}

/// Starts a supervisor unless somebody else just has, and returns once it listens.
fn launch(paths: &Paths) -> io::Result<()> {
    let lock = Lock::open(paths)?;
    if !lock.claim()? {
        return Ok(());
    }
    let [name, arguments @ ..] = startup::arguments(startup::SUPERVISOR, paths);
    let mut command = Command::new(startup::OWN_BINARY);
    // The environment is the caller's own business, and may hold secrets.
    command
        .env_clear()
        .env("PATH", "/usr/local/bin:/usr/bin:/bin")
        .envs(std::env::home_dir().map(|home| ("HOME", home)));
    // In a group of its own, a Ctrl+C meant for this client cannot reach it half-started.
    command
        .arg0(name)
        .args(arguments)
        .process_group(0)
        .stdin(lock.0)
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn()?;
    let mut complaint = String::new();
    child.stdout.take().map(|mut stdout| stdout.read_to_string(&mut complaint)).transpose()?;
    let _ = child.wait();
    if complaint.is_empty() { Ok(()) } else { Err(io::Error::other(complaint.trim_end())) }
}

/// Asks the running supervisor, if there is one, to start afresh, and returns when it has let go.
pub fn hand_over(paths: &Paths) -> Result<()> {
    let Some(socket) = connect(paths, Presence::IfRunning)? else { return Ok(()) };
    if socket::send(socket.as_fd(), &preamble::write(Purpose::Handover), &[], Patience::Block)
        .is_ok()
    {
        let mut inbox = Inbox::default();
        while inbox.fill(socket.as_fd(), Patience::Block).is_ok() {}
    }
    Ok(())
}

/// Waits for a supervisor that has agreed to stop, and for its idle keepers.
pub fn await_departure(paths: &Paths, supervisor: Option<Process>) {
    let (start, lock) = (Instant::now(), Lock::existing(&paths.lock()));
    let is_there = || supervisor.as_ref().is_some_and(|supervisor| !supervisor.has_exited());
    // Once another supervisor has started, the keepers on the roll are that one's.
    let keepers_linger =
        || lock.as_ref().is_some_and(|lock| lock.has_other_keepers() && !lock.has_supervisor());
    while start.elapsed() < GIVE_UP && (is_there() || keepers_linger()) {
        pause(start);
    }
}
