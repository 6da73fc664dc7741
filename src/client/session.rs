//! A watch in progress. If the supervisor dies, it carries on from the same byte with the next one.

mod remote;

use std::fs::File;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

pub use remote::Remote;

use super::connection::Lapse;
use super::{Client, Result, unexpected};
use crate::job::{Failure, JobInfo, Streams};
use crate::output::{Stamp, stretches};

use crate::protocol::{Control, Finished, Origin, Reply, Role, Watch};
use crate::sys::signal::Signal;
use crate::sys::socket::Patience;

/// How much of a lent file is read at a time: large enough to be quick, small enough to stay in cache.
const FILE_CHUNK: u64 = 128 << 10;

pub enum Event<'a> {
    Output(Chunk<'a>),
    /// This many bytes were dropped before the output that follows.
    Gap(u64),
    /// Bytes that draw a terminal job's whole screen.
    Redraw(&'a [u8]),
    Paused(Signal),
    /// The last event.
    Finished(Box<Finished>),
}

pub struct Chunk<'a> {
    pub offset: u64,
    pub bytes: &'a [u8],
    stamps: &'a [Stamp],
}

impl<'a> Chunk<'a> {
    /// The bytes, cut where their stream or time changes. Without `Delivery::Stamped`, one stretch of stdout.
    pub fn stretches(&self) -> impl Iterator<Item = (Stamp, &'a [u8])> + use<'a> {
        let first =
            self.stamps.partition_point(|stamp| stamp.offset <= self.offset).saturating_sub(1);
        let end = self
            .stamps
            .partition_point(|stamp| stamp.offset < self.offset + self.bytes.len() as u64);
        stretches(self.offset, self.bytes, &self.stamps[first..end.max(first)])
    }
}

/// What has arrived and not yet been passed on.
enum Pending {
    Reply(Reply),
    File { file: File, position: u64, left: Range<u64> },
}

pub struct Session<'a> {
    client: &'a mut Client,
    job: JobInfo,
    watch: Watch,
    /// The next byte that is due. Unknown at first where the supervisor picks the start.
    offset: Option<u64>,
    /// How far the supervisor knows that a foreground client has got.
    reported: u64,
    remote: Remote,
    pending: Option<Pending>,
    stamps: Vec<Stamp>,
    buffer: Vec<u8>,
    /// A redraw has been passed on.
    is_drawn: bool,
    finished: bool,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        client: &'a mut Client,
        job: JobInfo,
        watch: Watch,
        offset: Option<u64>,
    ) -> Self {
        let socket = client.connection.as_ref().map(|connection| connection.socket.clone());
        let offset = offset.or((watch.from == Origin::Offset(0)).then_some(0));
        let remote = Remote::new(socket, watch.terminal);
        Self {
            client,
            job,
            watch,
            offset,
            reported: 0,
            remote,
            pending: None,
            stamps: Vec::new(),
            buffer: Vec::new(),
            is_drawn: false,
            finished: false,
        }
    }

    /// The job as it was when the watch began.
    pub fn job(&self) -> &JobInfo {
        &self.job
    }

    pub fn watch(&self) -> &Watch {
        &self.watch
    }

    /// The offset of the next byte.
    pub fn offset(&self) -> u64 {
        self.offset.unwrap_or(0)
    }

    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }

    /// What to poll once `try_next` has given `None`. It changes when the session reconnects.
    pub fn socket(&self) -> Option<Arc<OwnedFd>> {
        self.client.connection.as_ref().map(|connection| connection.socket.clone())
    }

    /// Waits for the next event. There is none after `Finished`.
    pub fn next_event(&mut self) -> Result<Event<'_>> {
        self.await_pending(Patience::Block)?;
        self.event()
    }

    /// The next event, if one has arrived.
    pub fn try_next(&mut self) -> Result<Option<Event<'_>>> {
        self.await_pending(Patience::Never)?;
        self.pending.is_some().then(|| self.event()).transpose()
    }

    /// Passes all output to `take`, and returns how the watch ended.
    pub fn read_to_end(&mut self, mut take: impl FnMut(Event)) -> Result<Finished> {
        loop {
            match self.next_event()? {
                Event::Finished(finished) => return Ok(*finished),
                event => take(event),
            }
        }
    }

    fn await_pending(&mut self, patience: Patience) -> Result<()> {
        while self.pending.is_none() {
            let connection = self
                .client
                .connection
                .as_mut()
                .ok_or_else(|| Failure::new("the watch has ended"))?;
            let arrived = connection.take().and_then(|reply| {
                self.pending = reply.map(Pending::Reply);
                if self.pending.is_some() {
                    return Ok(true);
                }
                let shown = self.offset.unwrap_or(0);
                if self.watch.role == Role::Foreground
                    && std::mem::replace(&mut self.reported, shown) < shown
                {
                    self.remote.offer(Control::Shown(shown));
                }
                connection.fill(patience)
            });
            match arrived {
                Ok(true) => {}
                Ok(false) => break,
                Err(Lapse::Failed(failure)) => return Err(failure),
                Err(_) => self.reconnect()?,
            }
        }
        Ok(())
    }

    fn reconnect(&mut self) -> Result<()> {
        self.client.connection = None;
        let from = match (&self.watch.from, self.offset) {
            (Origin::Screen, Some(offset)) if self.is_drawn => Origin::ScreenAt(offset),
            (Origin::Screen, _) if self.job.streams == Streams::Terminal => Origin::Screen,
            (from, offset) => offset.map_or(from.clone(), Origin::Offset),
        };
        let watch = || {
            let terminal = self.remote.size();
            Watch {
                from: from.clone(),
                terminal,
                elapsed: self.remote.idle(),
                ..self.watch.clone()
            }
        };
        let (job, offset) = self.client.open_watch(&self.job.id.into(), watch)?;
        self.offset = Some(offset);
        self.job = job;
        self.remote.connect(self.socket());
        Ok(())
    }

    fn event(&mut self) -> Result<Event<'_>> {
        let starts_at = match &self.pending {
            Some(Pending::Reply(Reply::Output { offset, .. } | Reply::Stored { offset, .. })) => {
                Some(*offset)
            }
            Some(Pending::Reply(Reply::Finished(finished))) => Some(finished.offset),
            _ => None,
        };
        if let Some(start) = starts_at
            && let Some(due) = self.offset.replace(start).filter(|&due| due < start)
        {
            return Ok(Event::Gap(start - due));
        }
        let connection =
            self.client.connection.as_mut().expect("what is pending came from a connection");
        match self.pending.take().expect("the caller waited for something") {
            Pending::File { file, position, left } => self.read_file(file, position, left),
            Pending::Reply(Reply::Stored { offset, stamps, position, length }) => {
                let file = connection
                    .inbox
                    .take_fd()
                    .map_err(|error| Failure::cannot("read the job's output", &error))?;
                self.stamps = stamps;
                self.read_file(file.into(), position, offset..offset + length)
            }
            Pending::Reply(Reply::Output { offset, stamps }) => {
                let bytes = self
                    .client
                    .connection
                    .as_ref()
                    .map_or(&[][..], |connection| connection.inbox.payload());
                (self.offset, self.stamps) = (Some(offset + bytes.len() as u64), stamps);
                Ok(Event::Output(Chunk { offset, bytes, stamps: &self.stamps }))
            }
            Pending::Reply(Reply::Redraw { offset }) => {
                (self.offset, self.is_drawn) = (Some(offset), true);
                Ok(Event::Redraw(
                    self.client
                        .connection
                        .as_ref()
                        .map_or(&[][..], |connection| connection.inbox.payload()),
                ))
            }
            Pending::Reply(Reply::Paused(signal)) => Ok(Event::Paused(signal)),
            Pending::Reply(Reply::Finished(finished)) => {
                self.finished = true;
                Ok(Event::Finished(finished))
            }
            Pending::Reply(other) => Err(unexpected(&other)),
        }
    }

    fn read_file(&mut self, file: File, position: u64, left: Range<u64>) -> Result<Event<'_>> {
        let length = (left.end - left.start).min(FILE_CHUNK);
        self.buffer.resize(length as usize, 0);
        file.read_exact_at(&mut self.buffer, position)
            .map_err(|error| Failure::cannot("read the job's output", &error))?;
        let next = left.start + length;
        self.offset = Some(next);
        if next < left.end {
            self.pending =
                Some(Pending::File { file, position: position + length, left: next..left.end });
        } else {
            self.remote.send(Control::Taken);
        }
        Ok(Event::Output(Chunk { offset: left.start, bytes: &self.buffer, stamps: &self.stamps }))
    }
}

impl Drop for Session<'_> {
    /// Closing the connection is what ends an unfinished watch.
    fn drop(&mut self) {
        if let Some(connection) = self.client.connection.take_if(|_| !self.finished) {
            let _ = rustix::net::shutdown(&connection.socket, rustix::net::Shutdown::Both);
        }
        self.remote.disconnect();
    }
}
