//! A job's output: one sequence of bytes with absolute offsets. Readers are cursors into it.
//!
//! - Every byte goes to the spool, on disk, before anybody is given it.
//! - The ring holds a run of the latest bytes, and always ends at the end of the output.
//! - Only when the disk fails does the ring hold bytes that the spool lacks.

mod ring;
mod spool;
mod stamp;

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use ring::Ring;
use spool::Spool;
pub use spool::{Segments, scan};
pub use stamp::{Stamp, Stream, stretches};

use crate::config::Limits;
use crate::job::JobId;
use crate::units::{Size, Timestamp};

/// The most that one read returns from memory.
pub const CHUNK: usize = 64 << 10;
/// A larger write is a flood, and copying it to the ring would only slow the capture.
const LARGEST_MIRRORED: usize = 32 << 10;
const RETRY_DISK: Duration = Duration::from_secs(1);

/// What all jobs' output shares.
pub struct Storage {
    pub dir: PathBuf,
    pub limits: Cell<Limits>,
    ring_bytes: Cell<u64>,
    disk_bytes: Cell<u64>,
    reserved_fd: Cell<Option<File>>,
}

impl Storage {
    pub fn new(dir: PathBuf, limits: Limits) -> Self {
        let (limits, reserved_fd) = (Cell::new(limits), Cell::new(File::open("/").ok()));
        Self { dir, limits, ring_bytes: Cell::new(0), disk_bytes: Cell::new(0), reserved_fd }
    }

    /// Frees one descriptor for as long as `act` runs, in a process that has no other.
    pub fn with_reserved_fd<T>(&self, act: impl FnOnce() -> T) -> T {
        self.reserved_fd.set(None);
        let result = act();
        self.reserved_fd.set(File::open("/").ok());
        result
    }

    pub fn disk_bytes(&self) -> u64 {
        self.disk_bytes.get()
    }

    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.disk_bytes() + bytes as u64 <= usable(self.limits.get().disk_total)
    }
}

/// A limit on the disk, less what rounding files up to whole blocks may take.
fn usable(limit: Size) -> u64 {
    limit.0 - limit.0 / 128
}

/// Some output, from the first offset that is still held at or after the one asked for.
pub struct Piece {
    pub offset: u64,
    pub length: u64,
    /// Empty unless asked for. The first one covers `offset`.
    pub stamps: Vec<Stamp>,
    pub place: Place,
}

pub enum Place {
    Memory(Vec<u8>),
    File { file: File, position: u64 },
}

impl Piece {
    fn in_memory(mut self) -> io::Result<Self> {
        let (offset, length, stamps) = (self.offset, self.length, std::mem::take(&mut self.stamps));
        Ok(Self { offset, length, stamps, place: Place::Memory(self.into_bytes()?) })
    }

    pub fn into_bytes(self) -> io::Result<Vec<u8>> {
        match self.place {
            Place::Memory(bytes) => Ok(bytes),
            Place::File { file, position } => spool::read_at(&file, position, self.length as usize),
        }
    }
}

pub struct Output<'a> {
    spool: Spool<'a>,
    ring: Ring<'a>,
    /// When the disk last refused a write, and why.
    fault: Option<(Instant, io::Error)>,
}

impl<'a> Output<'a> {
    /// `end` is what the job's record says that it wrote; the segments may hold more, or less.
    pub fn new(storage: &'a Storage, job: JobId, segments: Segments, end: u64) -> Self {
        let spool = Spool::new(storage, job, segments);
        Self { ring: Ring::new(storage, end.max(spool.end())), spool, fault: None }
    }

    pub fn end(&self) -> u64 {
        self.ring.end()
    }

    /// How many bytes were written and are no longer held.
    pub fn dropped(&self) -> u64 {
        self.ring.start() - self.spool.held_below(self.ring.start())
    }

    pub fn disk_bytes(&self) -> u64 {
        self.spool.disk_bytes()
    }

    /// Why the latest output is in memory only, if it is.
    pub fn fault(&self) -> Option<&io::Error> {
        self.fault.as_ref().map(|(_, error)| error)
    }

    /// Keeps everything from `offset` on, even past the limit, for a reader that must lose nothing.
    pub fn pin(&mut self, offset: Option<u64>) {
        self.spool.pin(offset);
    }

    /// Whether the pinned reader is so far behind that the job should wait for it.
    pub fn is_backed_up(&self) -> bool {
        self.spool.pinned().is_some_and(|pin| {
            let lead = if self.fault.is_some() { 0 } else { self.spool.window() };
            self.end().saturating_sub(pin) > lead
        })
    }

    pub fn is_pinned(&self) -> bool {
        self.spool.pinned().is_some()
    }

    /// Takes up to `length` bytes that are waiting in a pipe, and returns how many.
    pub fn absorb(
        &mut self,
        pipe: BorrowedFd,
        length: usize,
        stream: Stream,
        now: Timestamp,
    ) -> io::Result<usize> {
        let stamp = Stamp { offset: self.end(), stream, at: now };
        if self.disk_is_ready() {
            match self.spool.write(stamp, length, |file, at, room| {
                crate::sys::pipe::move_to_file(pipe, file, at, room)
            }) {
                Ok(moved) => {
                    match (moved <= LARGEST_MIRRORED).then(|| self.spool.latest(moved)) {
                        Some(Ok(bytes)) => self.ring.push(stamp, &bytes),
                        _ => self.ring.skip(moved as u64),
                    }
                    return Ok(moved);
                }
                Err(error) => self.fault = Some((Instant::now(), error)),
            }
        }
        let mut bytes = vec![0; length.min(self.ring.room_for(length))];
        let read = rustix::io::read(pipe, &mut bytes[..])?;
        self.ring.push(stamp, &bytes[..read]);
        Ok(read)
    }

    pub fn append(&mut self, bytes: &[u8], stream: Stream, now: Timestamp) {
        let stamp = Stamp { offset: self.end(), stream, at: now };
        if self.disk_is_ready()
            && let Err(error) = self.spool.write_all(stamp, bytes)
        {
            self.fault = Some((Instant::now(), error));
        }
        self.ring.push(stamp, bytes);
    }

    /// After a fault, tries now and then to store what the ring has been holding.
    fn disk_is_ready(&mut self) -> bool {
        if self.fault.as_ref().is_some_and(|(at, _)| at.elapsed() >= RETRY_DISK) {
            self.fault = self.catch_up().err().map(|error| (Instant::now(), error));
        }
        self.fault.is_none()
    }

    fn catch_up(&mut self) -> io::Result<()> {
        let from = self.spool.end().max(self.ring.start());
        let bytes = self.ring.bytes(from..self.end());
        stretches(from, &bytes, &self.ring.stamps(from..self.end()))
            .try_for_each(|(stamp, bytes)| self.spool.write_all(stamp, bytes))
    }

    /// Creates the files now, while the command is starting, and not when somebody waits for its output.
    pub fn prepare(&mut self) {
        self.spool.prepare(self.end());
    }

    /// Frees the descriptors and the memory of a job that writes no more.
    pub fn close(&mut self) {
        if self.fault.is_some() && self.catch_up().is_ok() {
            self.fault = None;
        }
        self.spool.close();
        if self.fault.is_none() {
            self.ring.skip(0);
        }
    }

    /// Drops one segment to make room for other jobs. False if none may go.
    pub fn shed(&mut self) -> bool {
        self.spool.shed()
    }

    /// Counts all before `end` as written, though some of it never reached the disk.
    pub fn skip_to(&mut self, end: u64) {
        self.ring.skip(end.saturating_sub(self.end()));
    }

    /// Carries on in new files, after the old ones were deleted.
    pub fn forget_files(&mut self) {
        self.spool.erase();
        self.fault = self.catch_up().err().map(|error| (Instant::now(), error));
    }

    /// Drops everything.
    pub fn erase(&mut self) {
        self.spool.erase();
        self.ring.skip(0);
    }

    /// The next piece within `from..to`, or `None` if no more of that range is held.
    pub fn read(&self, from: u64, to: u64, stamped: bool) -> Option<Piece> {
        let to = to.min(self.end());
        // A ring that is still ahead of the cursor is no reason to skip what the spool holds.
        if from < self.ring.start()
            && let Some(piece) =
                self.spool.read(from, to, stamped).filter(|piece| piece.offset < self.ring.start())
        {
            return Some(piece);
        }
        let offset = from.max(self.ring.start());
        let range = offset..to.min(offset.saturating_add(CHUNK as u64));
        (!range.is_empty()).then(|| Piece {
            offset,
            length: range.end - offset,
            stamps: if stamped { self.ring.stamps(range.clone()) } else { Vec::new() },
            place: Place::Memory(self.ring.bytes(range)),
        })
    }

    /// The bytes that are held within `from..to`, with any gap closed up.
    pub fn bytes(&self, mut from: u64, to: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        while let Some(piece) = self.read(from, to, false) {
            from = piece.offset + piece.length;
            bytes.extend(piece.into_bytes().unwrap_or_default());
        }
        bytes
    }

    /// Where the last `lines` lines start, an unfinished one included.
    pub fn offset_of_last(&self, mut lines: u64) -> u64 {
        if lines == 0 {
            return self.end();
        }
        // A newline at the very end closes the last line; it does not open another.
        let mut to = self.end().saturating_sub(1);
        let mut step = 4 << 10;
        while let Some(held) = self.held_before(to) {
            let from = held.start.max(held.end.saturating_sub(step));
            for at in memchr::memrchr_iter(b'\n', &self.bytes(from, held.end)) {
                lines -= 1;
                if lines == 0 {
                    return from + at as u64 + 1;
                }
            }
            (to, step) = (from, (2 * step).min(CHUNK as u64));
        }
        0
    }

    /// The last unbroken range that is held before `offset`.
    fn held_before(&self, offset: u64) -> Option<std::ops::Range<u64>> {
        if offset > self.ring.start() {
            Some(self.ring.start()..offset)
        } else {
            self.spool.held_before(offset)
        }
    }

    /// Where the output written at or after `time` starts.
    pub fn offset_since(&self, time: Timestamp) -> u64 {
        self.spool.offset_since(time).or_else(|| self.ring.offset_since(time)).unwrap_or(self.end())
    }
}

#[cfg(test)]
mod tests;
