//! Writing to a job: its open input, its terminal, and a REPL's channel.

use std::cell::Cell;
use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::Duration;

use crate::sys::watched::Watched;
use rustix::io::Errno;
use rustix::termios::{LocalModes, SpecialCodeIndex, tcgetattr};
use tokio::io::Interest;
use tokio::sync::Mutex;

use super::gate::{self, Act, Peer};
use super::job::Job;
use super::link::Link;
use super::registry::Intent;
use super::{Supervisor, capture, streams, task, within};
use crate::job::life::Phase;
use crate::job::{Failure, Input, JobRef};
use crate::keeper::wire::{Order, Slot};
use crate::protocol::{Reply, Stroke};
use crate::sys::{pty, socket};
use crate::terminal::Size;

/// A terminal in line mode silently drops what a line has past 4,095 bytes.
const LONGEST_LINE: usize = 4000;

pub struct Inlet {
    fd: Rc<OwnedFd>,
    is_terminal: bool,
    /// Keeps one writer's bytes together.
    turn: Mutex<()>,
    /// How much of a line the terminal is holding back.
    column: Cell<usize>,
}

enum Refusal {
    NotReading { taken: usize },
    Closed,
}

impl Inlet {
    pub fn new(fd: Rc<OwnedFd>, is_terminal: bool) -> Self {
        Self { fd, is_terminal, turn: Mutex::new(()), column: Cell::new(0) }
    }

    /// The character that hands a line over without ending it, and whether the terminal is in line mode.
    fn line_mode(&self) -> Option<(u8, bool)> {
        let modes = self.is_terminal.then(|| tcgetattr(&self.fd).ok())??;
        Some((
            modes.special_codes[SpecialCodeIndex::VEOF],
            modes.local_modes.contains(LocalModes::ICANON),
        ))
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
    let inlet = inlet_of(job)?;
    let write = async {
        let _turn =
            within(patience, inlet.turn.lock()).await.ok_or(Refusal::NotReading { taken: 0 })?;
        for stroke in strokes {
            let bytes = match (stroke, inlet.line_mode()) {
                (Stroke::Text(text), _) => text.clone(),
                (Stroke::Enter, None) => b"\n".to_vec(),
                (Stroke::Enter, Some(_)) => b"\r".to_vec(),
                // A pipe has no line discipline to turn the Enter key into a newline.
                (Stroke::Key(key), None) => key
                    .bytes(false)
                    .into_iter()
                    .map(|byte| if byte == b'\r' { b'\n' } else { byte })
                    .collect(),
                (Stroke::Key(key), Some(_)) => {
                    key.bytes(job.with_screen(|screen| screen.application_cursor_keys()))
                }
                // In the middle of a line, the first only hands the line over.
                (Stroke::EndOfInput, Some((end, _))) => {
                    vec![end; 1 + usize::from(inlet.column.get() > 0)]
                }
                (Stroke::EndOfInput, None) => {
                    job.with_live(|live| live.inlet = None);
                    job.order(&Order::Close(Slot::Input));
                    break;
                }
            };
            inlet.write(&bytes, patience).await?;
        }
        Ok(())
    };
    write.await.map_err(|refusal| {
        Failure::new(match refusal {
            Refusal::Closed => format!("job {} has closed its input", job.id),
            Refusal::NotReading { taken } => {
                format!("job {} is not reading its input; it has taken only {taken} bytes of the last piece", job.id)
            }
        })
    })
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
    deliver(&job, strokes, patience).await?;
    Ok(Reply::Sent { offset })
}

pub fn resize(supervisor: Supervisor, job: &Job, size: Size) {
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
