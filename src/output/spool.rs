//! A job's output on disk: segments that only grow, named for the offset at which they start.
//!
//! - A segment's length is its file's length, so no crash can leave a count that disagrees with it.
//! - A stamp is written before the bytes that it covers.
//! - At the limit the second segment goes, which keeps the start and the latest.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::{CHUNK, Piece, Place, Stamp, Storage};
use crate::job::JobId;
use crate::store::open_private;
use crate::units::Timestamp;

const SEGMENTS_PER_JOB: u64 = 16;
const SMALLEST_SEGMENT: u64 = 256;
const LARGE_SEGMENT: u64 = 1 << 20;
/// The most stamps in one piece.
const MOST_STAMPS: u64 = 4096;
const BYTES: &str = "out";
const STAMPS: &str = "stamps";

#[derive(Clone, Copy, Debug, Default)]
struct Segment {
    start: u64,
    length: u64,
    stamps: u64,
}

impl Segment {
    fn end(&self) -> u64 {
        self.start + self.length
    }

    fn disk_bytes(&self) -> u64 {
        self.length + self.stamps * Stamp::SIZE
    }
}

/// One job's segments, in order.
#[derive(Default)]
pub struct Segments(VecDeque<Segment>);

/// Finds every job's segments.
pub fn scan(dir: &Path) -> HashMap<JobId, Segments> {
    let parse = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let (stem, kind) = name.to_str()?.split_once('.')?;
        let (job, start) = stem.split_once('-')?;
        let start = start.parse::<u64>().ok().filter(|start| start.leading_zeros() > 1)?;
        Some((JobId(job.parse().ok()?), start, kind == STAMPS, entry.metadata().ok()?.len()))
    };
    let mut files: Vec<_> =
        fs::read_dir(dir).into_iter().flatten().filter_map(|entry| parse(entry.ok()?)).collect();
    files.sort_unstable();
    let mut jobs = HashMap::<JobId, Segments>::new();
    for (job, start, is_stamps, length) in files {
        let segments = &mut jobs.entry(job).or_default().0;
        match segments.back_mut() {
            Some(last) if last.start == start && is_stamps => last.stamps = length / Stamp::SIZE,
            Some(last) if last.end() > start => {}
            _ if is_stamps => {
                segments.push_back(Segment { start, length: 0, stamps: length / Stamp::SIZE })
            }
            _ => segments.push_back(Segment { start, length, stamps: 0 }),
        }
    }
    jobs
}

pub(super) fn read_at(file: &File, position: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, position)?;
    Ok(bytes)
}

/// The files of the last segment, while it is being written.
struct Writer {
    bytes: File,
    stamps: File,
    last: Option<Stamp>,
}

pub struct Spool<'a> {
    storage: &'a Storage,
    job: JobId,
    segments: VecDeque<Segment>,
    writer: Option<Writer>,
    pin: Option<u64>,
}

impl<'a> Spool<'a> {
    pub fn new(storage: &'a Storage, job: JobId, segments: Segments) -> Self {
        let spool = Self { storage, job, segments: segments.0, writer: None, pin: None };
        storage.disk_bytes.update(|total| total + spool.disk_bytes());
        spool
    }

    pub fn end(&self) -> u64 {
        self.segments.back().map_or(0, Segment::end)
    }

    pub fn held_below(&self, offset: u64) -> u64 {
        self.segments
            .iter()
            .map(|segment| segment.end().min(offset).saturating_sub(segment.start))
            .sum()
    }

    pub fn disk_bytes(&self) -> u64 {
        self.segments.iter().map(Segment::disk_bytes).sum()
    }

    fn limit(&self) -> u64 {
        let limits = self.storage.limits.get();
        super::usable(limits.disk_per_job.min(limits.disk_total))
    }

    /// How far a pinned reader may fall behind.
    pub fn window(&self) -> u64 {
        (self.limit() / 4).min(4 << 20)
    }

    pub fn pinned(&self) -> Option<u64> {
        self.pin
    }

    pub fn pin(&mut self, offset: Option<u64>) {
        self.pin = offset;
        self.trim(0);
    }

    fn path(&self, start: u64, kind: &str) -> PathBuf {
        self.storage.dir.join(format!("{}-{start}.{kind}", self.job))
    }

    /// Stores up to `length` bytes at `stamp.offset`, which `put` writes to a file at a position.
    pub fn write(
        &mut self,
        stamp: Stamp,
        length: usize,
        put: impl FnOnce(&File, u64, usize) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let full = (self.limit() / SEGMENTS_PER_JOB).max(SMALLEST_SEGMENT);
        let room_in = |segment: &Segment| full.saturating_sub(segment.disk_bytes() + Stamp::SIZE);
        let continued =
            self.segments.back().filter(|last| last.end() == stamp.offset && room_in(last) > 0);
        let mut segment =
            continued.copied().unwrap_or(Segment { start: stamp.offset, ..Segment::default() });
        if continued.is_none() {
            self.writer = Some(self.open(segment.start)?);
            self.segments.push_back(segment);
        }
        let length = length.min(room_in(&segment) as usize);
        self.trim(length as u64 + Stamp::SIZE);
        let mut writer = self.writer.take().map_or_else(|| self.open(segment.start), Ok)?;
        let before = segment.disk_bytes();
        let written = (|| {
            if !writer.last.is_some_and(|last| last.says_the_same_as(stamp)) {
                writer.stamps.write_all_at(&stamp.to_bytes(), segment.stamps * Stamp::SIZE)?;
                (writer.last, segment.stamps) = (Some(stamp), segment.stamps + 1);
            }
            put(&writer.bytes, segment.length, length)
        })();
        segment.length += *written.as_ref().unwrap_or(&0) as u64;
        self.storage.disk_bytes.update(|total| total + segment.disk_bytes() - before);
        *self.segments.back_mut().expect("trimming keeps the last segment") = segment;
        self.writer = Some(writer);
        // Or each try on a full disk would leave another pair of files.
        self.drop_if_empty();
        written
    }

    pub fn write_all(&mut self, mut stamp: Stamp, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let written =
                self.write(stamp, bytes.len(), |file, at, room| file.write_at(&bytes[..room], at))?;
            stamp.offset += written as u64;
            bytes = &bytes[written..];
        }
        Ok(())
    }

    fn open(&self, start: u64) -> io::Result<Writer> {
        let open = |kind| open_private(&self.path(start, kind));
        Ok(Writer { bytes: open(BYTES)?, stamps: open(STAMPS)?, last: None })
    }

    /// The last `length` bytes of the latest write.
    pub fn latest(&self, length: usize) -> io::Result<Vec<u8>> {
        let (writer, last) =
            self.writer.as_ref().zip(self.segments.back()).ok_or(io::ErrorKind::NotFound)?;
        read_at(&writer.bytes, last.length - length as u64, length)
    }

    /// Creates the first segment ahead of the first write.
    pub fn prepare(&mut self, start: u64) {
        if self.segments.is_empty()
            && let Ok(writer) = self.open(start)
        {
            self.writer = Some(writer);
            self.segments.push_back(Segment { start, ..Segment::default() });
        }
    }

    pub fn close(&mut self) {
        self.writer = None;
        self.drop_if_empty();
    }

    fn drop_if_empty(&mut self) {
        if self.segments.back().is_some_and(|last| last.length == 0) {
            self.remove(self.segments.len() - 1);
        }
    }

    /// Drops segments from the middle until `more` bytes fit under the job's limit.
    fn trim(&mut self, more: u64) {
        while self.disk_bytes() + more > self.limit() && self.segments.len() > 2 && self.shed() {}
    }

    /// Drops the segment that matters least, unless the pinned reader still needs it.
    pub fn shed(&mut self) -> bool {
        let index = usize::from(self.segments.len() > 2);
        let needed = |segment: &Segment| self.pin.is_some_and(|pin| pin < segment.end());
        self.segments.get(index).is_some_and(|segment| !needed(segment)) && self.remove(index)
    }

    pub fn erase(&mut self) {
        while self.remove(0) {}
    }

    fn remove(&mut self, index: usize) -> bool {
        let Some(segment) = self.segments.remove(index) else { return false };
        if index == self.segments.len() {
            self.writer = None;
        }
        // Freeing a file's pages falls to whoever closes it last, and would stall a flood's capture.
        let is_flooded = self.writer.is_some() && segment.length >= LARGE_SEGMENT;
        let last_hold = is_flooded.then(|| File::open(self.path(segment.start, BYTES)));
        for kind in [STAMPS, BYTES] {
            let _ = fs::remove_file(self.path(segment.start, kind));
        }
        let _ = last_hold.map(|file| std::thread::Builder::new().spawn(move || drop(file)));
        self.storage.disk_bytes.update(|total| total - segment.disk_bytes());
        true
    }

    /// A segment that can no longer be opened reads as dropped.
    pub fn read(&self, from: u64, to: u64, stamped: bool) -> Option<Piece> {
        self.segments.iter().find_map(|segment| {
            let range = Some(from.max(segment.start)..to.min(segment.end()))
                .filter(|range| !range.is_empty())?;
            match self.piece(segment, range.clone(), stamped) {
                // Want of a descriptor must not make a reader skip what is there.
                Err(error)
                    if matches!(
                        Errno::from_io_error(&error),
                        Some(Errno::MFILE | Errno::NFILE)
                    ) =>
                {
                    self.storage.with_reserved_fd(|| {
                        let short = range.start..range.end.min(range.start + CHUNK as u64);
                        self.piece(segment, short, stamped).and_then(Piece::in_memory).ok()
                    })
                }
                piece => piece.ok(),
            }
        })
    }

    fn piece(&self, segment: &Segment, mut range: Range<u64>, stamped: bool) -> io::Result<Piece> {
        // Lost stamps are no reason to withhold the bytes.
        let stamps = match stamped.then(|| self.stamps(segment, &mut range)) {
            Some(Err(error))
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof
                ) =>
            {
                Vec::new()
            }
            stamps => stamps.transpose()?.unwrap_or_default(),
        };
        let file = File::open(self.path(segment.start, BYTES))?;
        let place = Place::File { file, position: range.start - segment.start };
        Ok(Piece { offset: range.start, length: range.end - range.start, stamps, place })
    }

    /// The stamps that cover `range`, which is cut short if there are too many.
    fn stamps(&self, segment: &Segment, range: &mut Range<u64>) -> io::Result<Vec<Stamp>> {
        let file = File::open(self.path(segment.start, STAMPS))?;
        let first = count_while(&file, segment.stamps, |stamp| stamp.offset <= range.start)?
            .saturating_sub(1);
        let mut stamps = read_stamps(&file, first..segment.stamps.min(first + MOST_STAMPS + 1))?;
        if let Some(beyond) = stamps.get(MOST_STAMPS as usize) {
            range.end = beyond.offset.clamp(range.start + 1, range.end);
        }
        stamps.retain(|stamp| stamp.offset < range.end);
        Ok(stamps)
    }

    pub fn held_before(&self, offset: u64) -> Option<Range<u64>> {
        let segment = self.segments.iter().rfind(|segment| segment.start < offset)?;
        Some(segment.start..segment.end().min(offset))
    }

    pub fn offset_since(&self, time: Timestamp) -> Option<u64> {
        let mut held_to = 0;
        self.segments.iter().find_map(|segment| {
            let gap_from = std::mem::replace(&mut held_to, segment.end());
            let file = File::open(self.path(segment.start, STAMPS)).ok()?;
            match count_while(&file, segment.stamps, |stamp| stamp.at < time).ok()? {
                earlier if earlier == segment.stamps => None,
                // What was dropped just before may belong to the period too, so the reader is told of it.
                0 => Some(gap_from),
                earlier => Some(read_stamps(&file, earlier..earlier + 1).ok()?[0].offset),
            }
        })
    }
}

fn read_stamps(file: &File, indices: Range<u64>) -> io::Result<Vec<Stamp>> {
    let bytes = read_at(
        file,
        indices.start * Stamp::SIZE,
        ((indices.end - indices.start) * Stamp::SIZE) as usize,
    )?;
    Ok(bytes.as_chunks().0.iter().map(|&bytes| Stamp::from_bytes(bytes)).collect())
}

/// How many of the first `count` stamps pass `test`, by binary search.
fn count_while(file: &File, count: u64, test: impl Fn(Stamp) -> bool) -> io::Result<u64> {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        if test(read_stamps(file, middle..middle + 1)?[0]) {
            low = middle + 1
        } else {
            high = middle
        }
    }
    Ok(low)
}
