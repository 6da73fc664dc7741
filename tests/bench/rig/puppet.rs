//! A job that acts on cue, over a socket.
//!
//! Its connecting proves that it started, and it reads the clock itself as it acts, so that no
//! tool is charged for the time its own commands take to start or to poll.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::program;
use super::tool::Tool;

pub const ROLE: &str = "__puppet";
/// The line that ends whatever a puppet prints.
pub const LAST_LINE: &str = "THE-END";
pub const BLOCK: u64 = 64 << 10;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Cue {
    /// Use a little processor time.
    Stir,
    /// Write `bytes` in writes of `write`, as lines of `line`, then [`LAST_LINE`].
    Print {
        bytes: u64,
        write: u64,
        line: u64,
    },
    Listen,
    Exit,
}

impl Cue {
    /// Short lines in large writes, as from a build that logs through a buffer.
    pub fn flood(bytes: u64) -> Self {
        Self::Print { bytes, write: BLOCK, line: 64 }
    }
}

/// When an act began and ended, by [`now`].
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Act {
    pub began: Duration,
    ended: Duration,
}

impl Act {
    pub fn time(self) -> Duration {
        self.ended - self.began
    }
}

/// A clock that all processes share.
pub fn now() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap()
}

/// Where puppets report.
pub struct Stage {
    listener: UnixListener,
    program: String,
    socket: String,
    _dir: TempDir,
}

impl Stage {
    pub fn open() -> Self {
        let dir = TempDir::new().unwrap();
        let socket = dir.path().join("stage").display().to_string();
        let listener = UnixListener::bind(&socket).unwrap();
        Self { listener, program: program::this().display().to_string(), socket, _dir: dir }
    }

    /// The command that runs a puppet.
    pub fn words(&self) -> [&str; 3] {
        [&self.program, ROLE, &self.socket]
    }

    /// Waits for the puppet that was just started.
    pub fn meet(&self) -> Puppet {
        Puppet(self.listener.accept().unwrap().0)
    }

    /// A puppet as a background job of `tool`, and the job's id.
    pub fn start(&self, tool: &Tool) -> (Puppet, String) {
        let (_, job) = tool.start(&self.words());
        (self.meet(), job)
    }
}

/// Exits when dropped.
pub struct Puppet(UnixStream);

impl Puppet {
    pub fn cue(&self, cue: Cue) -> Act {
        self.prompt(cue);
        self.finish()
    }

    /// Gives the cue and does not wait.
    pub fn prompt(&self, cue: Cue) {
        send(&self.0, &cue);
    }

    pub fn finish(&self) -> Act {
        receive(&self.0).expect("the puppet died")
    }
}

fn send(mut stream: &UnixStream, message: &impl Serialize) {
    stream.write_all(&serde_json::to_vec(message).unwrap()).unwrap();
}

/// Each side waits for the other's message before its next, so one read holds one message.
fn receive<T: for<'a> Deserialize<'a>>(mut stream: &UnixStream) -> Option<T> {
    let mut buffer = [0; 256];
    let length = stream.read(&mut buffer).ok()?;
    serde_json::from_slice(&buffer[..length]).ok()
}

/// The puppet's own process.
pub fn perform(socket: &str) {
    let stream = UnixStream::connect(socket).unwrap();
    // `Stdout` would split the writes at line ends.
    let mut stdout = File::from(io::stdout().as_fd().try_clone_to_owned().unwrap());
    let mut listeners = vec![];
    while let Some(cue) = receive(&stream) {
        let began = now();
        match cue {
            Cue::Stir | Cue::Exit => {}
            Cue::Print { bytes, write, line } => print(&mut stdout, bytes, write, line),
            Cue::Listen => listeners.push(TcpListener::bind("127.0.0.1:0").unwrap()),
        }
        send(&stream, &Act { began, ended: now() });
        if matches!(cue, Cue::Exit) {
            return;
        }
    }
}

fn print(stdout: &mut File, bytes: u64, write: u64, line: u64) {
    let letter = |at: u64| if at.is_multiple_of(line) { b'\n' } else { b'a' + (at % 26) as u8 };
    let block: Vec<u8> = (1..=write.min(bytes)).map(letter).collect();
    for _ in 0..bytes / write {
        stdout.write_all(&block).unwrap();
    }
    stdout.write_all(format!("{LAST_LINE}\n").as_bytes()).unwrap();
}
