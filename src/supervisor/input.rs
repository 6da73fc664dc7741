//! Writing to a job: its open input, its terminal, and a REPL's channel.

mod terminals;

use std::cell::Cell;
use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::sys::watched::Watched;
use rustix::io::Errno;
use rustix::termios::{LocalModes, SpecialCodeIndex, tcgetattr};
pub use terminals::{Terminal, answer};

use tokio::io::Interest;
use tokio::sync::Mutex;

use super::gate::{self, Act, Peer};
use super::job::{Job, Waiting};
use super::link::Link;
use super::registry::Intent;
use super::{Supervisor, capture, streams, task, within};
use crate::job::life::Phase;
use crate::job::{Failure, Input, JobRef};
use crate::keeper::wire::{Order, Slot};
use crate::protocol::{Reach, Reply, Stroke};
use crate::sys::signal::Signal;
use crate::sys::{pty, socket};
use crate::terminal::Size;

/// A terminal in line mode silently drops what a line has past 4,095 bytes.
const LONGEST_LINE: usize = 4000;
/// Many programs take keys that come in one read for a paste, or for a single key with Alt.
const BETWEEN_KEYS: Duration = Duration::from_millis(20);
pub const INTERRUPT: &[u8] = b"\x03";
const END_OF_INPUT: &[u8] = b"\x04";

pub struct Inlet {
    fd: Rc<OwnedFd>,
    is_terminal: bool,
    /// Keeps one writer's bytes together.
    turn: Arc<Mutex<()>>,
    /// How much of a line the terminal is holding back.
    column: Cell<usize>,
    terminals: terminals::Terminals,
}

enum Refusal {
    NotReading { taken: usize },
    Closed,
}

impl Refusal {
    fn explain(self, job: &Job) -> Failure {
        let id = job.id;
        Failure::new(match self {
            Self::Closed => format!("job {id} has closed its input"),
            Self::NotReading { taken } => format!(
                "job {id} is not reading its input, which is full; {taken} bytes of the last piece went in"
            ),
        })
    }
}

impl Inlet {
    pub fn new(fd: Rc<OwnedFd>, is_terminal: bool) -> Self {
        Self {
            fd,
            is_terminal,
            turn: Arc::default(),
            column: Cell::new(0),
            terminals: Default::default(),
        }
    }

    /// The character that hands a line over without ending it, and whether the terminal is in line mode.
    fn line_mode(&self) -> Option<(u8, bool)> {
        let modes = self.is_terminal.then(|| tcgetattr(&self.fd).ok())??;
        Some((
            modes.special_codes[SpecialCodeIndex::VEOF],
            modes.local_modes.contains(LocalModes::ICANON),
        ))
    }

    /// `None` for the end of a pipe's input, which no bytes stand for.
    fn encode(&self, job: &Job, stroke: &Stroke) -> Option<Vec<u8>> {
        Some(match (stroke, self.line_mode()) {
            (Stroke::Text(text), _) => text.clone(),
            (Stroke::Enter, None) => b"\n".to_vec(),
            (Stroke::Enter, Some(_)) => b"\r".to_vec(),
            (Stroke::Key(key), None) => match key.bytes(false) {
                enter if enter == b"\r" => b"\n".to_vec(),
                bytes => bytes,
            },
            (Stroke::Key(key), Some(_)) => {
                key.bytes(job.with_screen(|screen| screen.application_cursor_keys()))
            }
            // In the middle of a line, the first only hands the line over.
            (Stroke::EndOfInput, Some((end, _))) => {
                vec![end; 1 + usize::from(self.column.get() > 0)]
            }
            (Stroke::EndOfInput, None) => return None,
        })
    }

    fn keep_lines_whole(&self, bytes: &[u8]) -> Vec<u8> {
        let Some((flush, true)) = self.line_mode() else {
            self.column.set(0);
            return bytes.to_vec();
        };
        let mut whole = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            let ends_line = matches!(byte, b'\r' | b'\n') || byte == flush;
            if self.column.get() >= LONGEST_LINE && !ends_line {
                whole.push(flush);
                self.column.set(0);
            }
            whole.push(byte);
            self.column.update(|column| if ends_line { 0 } else { column + 1 });
        }
        whole
    }

    /// Gives up when the job takes nothing for as long as `patience`.
    async fn write(&self, bytes: &[u8], patience: Option<Duration>) -> Result<(), Refusal> {
        let bytes = self.keep_lines_whole(bytes);
        let mut taken = 0;
        while taken < bytes.len() {
            match rustix::io::write(&self.fd, &bytes[taken..]) {
                Ok(written) => taken += written,
                Err(Errno::AGAIN) => {
                    within(patience, self.room())
                        .await
                        .ok_or(Refusal::NotReading { taken })?
                        .map_err(|_| Refusal::Closed)?;
                }
                Err(_) => return Err(Refusal::Closed),
            }
        }
        Ok(())
    }

    /// Few inputs ever fill, so they are watched only then.
    async fn room(&self) -> io::Result<()> {
        let watched = Watched::new(self.fd.try_clone()?, Interest::WRITABLE)?;
        if watched.writable().await?.ready().is_write_closed() {
            Err(io::ErrorKind::BrokenPipe.into())
        } else {
            Ok(())
        }
    }
}

fn inlet_of(job: &Job) -> Result<Rc<Inlet>, Failure> {
    let id = job.id;
    job.with_live(|live| live.inlet.clone()).flatten().ok_or_else(|| {
        let record = job.record.borrow();
        Failure::new(match (&record.life.phase, record.spec.input) {
            (Phase::Ended(_), _) => format!("job {id} has ended, so it takes no input"),
            (Phase::Pending(_), _) => format!("job {id} has not started yet, so it takes no input"),
            (_, Input::Open) => format!("the input of job {id} is closed"),
            _ => format!("job {id} has no open input; start it with --stdin open"),
        })
    })
}

pub async fn deliver(
    job: &Job,
    strokes: &[Stroke],
    patience: Option<Duration>,
) -> Result<(), Failure> {
    // A pipe has no line discipline to give these keys their meaning.
    let is_pipe_key = |stroke: &Stroke, bytes| matches!(stroke, Stroke::Key(key) if !job.has_terminal() && key.bytes(false) == bytes);
    let mut turn = None;
    for (index, stroke) in strokes.iter().enumerate() {
        if is_pipe_key(stroke, INTERRUPT) && job.life().is_running() {
            job.order(&Order::Signal { signal: Signal::INT, reach: Reach::Group });
            continue;
        }
        let stroke = if is_pipe_key(stroke, END_OF_INPUT) { &Stroke::EndOfInput } else { stroke };
        let inlet = inlet_of(job)?;
        if turn.is_none() {
            let waited = within(patience, inlet.turn.clone().lock_owned()).await;
            turn = Some(waited.ok_or_else(|| Refusal::NotReading { taken: 0 }.explain(job))?);
        }
        if index > 0 && inlet.line_mode().is_some_and(|(_, by_line)| !by_line) {
            tokio::time::sleep(BETWEEN_KEYS).await;
        }
        if let Some(bytes) = inlet.encode(job, stroke) {
            inlet.write(&bytes, patience).await.map_err(|refusal| refusal.explain(job))?;
            // The job may not have run yet, so nothing else shows that its wait is over.
            job.with_live(|live| {
                if live.waiting == Waiting::Known(true) {
                    live.waiting = Waiting::Unknown;
                }
            });
        } else {
            job.with_live(|live| live.inlet = None);
            job.order(&Order::Close(Slot::Input));
        }
    }
    Ok(())
}

pub async fn send(
    supervisor: Supervisor,
    peer: &Peer,
    job: &JobRef,
    strokes: &[Stroke],
    patience: Option<Duration>,
) -> Result<Reply, Failure> {
    let job = supervisor.registry.borrow().resolve(peer, job, Intent::Change)?;
    gate::permit(supervisor, peer, &job, Act::Send(strokes)).await?;
    capture::catch_up(&job);
    let offset = job.end();
    // Sending nothing to a job that could take nothing is no success either.
    if strokes.is_empty() {
        inlet_of(&job)?;
    }
    deliver(&job, strokes, patience).await?;
    Ok(Reply::Sent { offset })
}

fn resize(supervisor: Supervisor, job: &Job, size: Size) {
    let size = size.clamped();
    if !job.has_terminal() || job.record.borrow().size == size || job.life().is_over() {
        return;
    }
    // What was written for the old size is laid out in it.
    capture::catch_up(job);
    job.with_screen(|screen| screen.resize(size));
    job.record.borrow_mut().size = size;
    if let Ok(inlet) = inlet_of(job) {
        let _ = pty::resize(&inlet.fd, size.rows, size.cols);
    }
    task::save(supervisor, job);
}

/// Connects a client to a REPL's driver.
pub async fn channel(
    supervisor: Supervisor,
    link: &Link,
    peer: &Peer,
    job: &JobRef,
    code: Option<&str>,
) -> Result<Reply, Failure> {
    let job = supervisor.registry.borrow().resolve(peer, job, Intent::Change)?;
    gate::permit(supervisor, peer, &job, Act::Evaluate(code)).await?;
    let channel =
        socket::connect_now(&streams::channel_path(supervisor, &job)).map_err(|error| {
            Failure::cannot(format_args!("reach the REPL in job {}", job.id), &error)
        })?;
    link.outbox().push_fd(channel);
    capture::catch_up(&job);
    Ok(Reply::Channel { offset: job.end() })
}
