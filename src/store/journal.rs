//! The records of all jobs: one file of JSON lines, in which a job's last line is the true one.
//!
//! Appending is one write, where a file for each job would cost a create and a rename on the path
//! of every command. A damaged line costs only itself.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, fallocate};
use serde::{Deserialize, Serialize};

use crate::job::{JobId, Record};

pub const FORMAT: u32 = 1;
/// How much the file may grow beyond twice what it last needed.
const SLACK: u64 = 1 << 20;
/// Disk space claimed ahead, so that exit codes are still stored once the disk has filled.
const RESERVE: u64 = 64 << 10;
const MOST_SET_ASIDE: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry<R> {
    Format(u32),
    Job(R),
    Forget(JobId),
}

/// One record as a line of the journal. A keeper holds the same line for its job.
pub fn line(record: &Record) -> Vec<u8> {
    encode(&Entry::Job(record))
}

fn encode(entry: &Entry<&Record>) -> Vec<u8> {
    let mut line = Vec::with_capacity(1 << 10);
    serde_json::to_writer(&mut line, entry).expect("a record is plain data");
    line.push(b'\n');
    line
}

#[derive(Default)]
pub struct Contents {
    pub records: BTreeMap<JobId, Record>,
    pub highest_id: Option<JobId>,
    /// The lines that could not be read.
    pub damaged: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
#[error("it is in format {0}, from a newer shx, and this one reads format {FORMAT}; upgrade shx")]
pub struct TooNew(u32);

pub fn parse(bytes: &[u8]) -> Result<Contents, TooNew> {
    let mut contents = Contents::default();
    let lines =
        bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).split(|&byte| byte == b'\n');
    for line in lines.filter(|line| !line.trim_ascii().is_empty()) {
        match serde_json::from_slice::<Entry<Record>>(line) {
            Ok(Entry::Format(format)) if format > FORMAT => return Err(TooNew(format)),
            Ok(Entry::Format(_)) => {}
            Ok(Entry::Job(record)) => {
                contents.highest_id = contents.highest_id.max(Some(record.id));
                contents.records.insert(record.id, record);
            }
            Ok(Entry::Forget(id)) => drop(contents.records.remove(&id)),
            Err(_) => contents.damaged.extend([line, b"\n"].concat()),
        }
    }
    Ok(contents)
}

pub struct Journal {
    path: PathBuf,
    file: Option<File>,
    length: u64,
    reserved: u64,
    rewrite_at: u64,
    /// Why the file lacks something, until a rewrite has mended that.
    fault: Option<io::Error>,
}

impl Journal {
    /// Reads the journal, and copies any damaged lines to a file beside it.
    pub fn open(state: &Path) -> io::Result<(Self, Contents)> {
        let path = state.join("jobs.jsonl");
        let named = |error: &dyn ToString| {
            io::Error::other(format!("{}: {}", path.display(), error.to_string()))
        };
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| named(&crate::sys::reason(&error)))?,
        };
        let contents = parse(&bytes).map_err(|error| named(&error))?;
        let (file, length) = (super::open_private(&path).ok(), bytes.len() as u64);
        let rewrite_at = SLACK + 2 * 1024 * contents.records.len() as u64;
        let mut journal = Self { path, file, length, reserved: 0, rewrite_at, fault: None };
        match bytes.last() {
            None => journal.append(&encode(&Entry::Format(FORMAT))),
            Some(b'\n') => {}
            Some(_) => journal.append(b"\n"),
        }
        if !contents.damaged.is_empty() {
            let mut aside = fs::read(journal.damaged_path()).unwrap_or_default();
            aside.extend(&contents.damaged);
            let _ = fs::write(
                journal.damaged_path(),
                &aside[aside.len().saturating_sub(MOST_SET_ASIDE)..],
            );
            journal.rewrite(contents.records.values().map(line));
        }
        Ok((journal, contents))
    }

    pub fn damaged_path(&self) -> PathBuf {
        self.path.with_extension("damaged")
    }

    pub fn fault(&self) -> Option<&io::Error> {
        self.fault.as_ref()
    }

    /// A write that fails half-way is overwritten by the next.
    pub fn append(&mut self, line: &[u8]) {
        let written =
            self.file.as_ref().ok_or(io::ErrorKind::ReadOnlyFilesystem.into()).and_then(|file| {
                if self.length + RESERVE / 2 > self.reserved {
                    self.reserved = self.length + RESERVE;
                    let _ = fallocate(file, FallocateFlags::KEEP_SIZE, self.length, RESERVE);
                }
                file.write_all_at(line, self.length)
                    .inspect_err(|_| drop(file.set_len(self.length)))
            });
        match written {
            Ok(()) => self.length += line.len() as u64,
            Err(error) => self.fault = Some(error),
        }
    }

    pub fn forget(&mut self, id: JobId) {
        self.append(&encode(&Entry::Forget(id)));
    }

    pub fn wants_rewrite(&self) -> bool {
        self.length > self.rewrite_at || self.fault.is_some()
    }

    /// Replaces the file with `lines` alone. If that fails, the old one stays in use.
    pub fn rewrite(&mut self, lines: impl Iterator<Item = Vec<u8>>) {
        let draft = self.path.with_extension("new");
        let written = super::open_private(&draft).and_then(|file| {
            file.set_len(0)?;
            let mut writer = io::BufWriter::with_capacity(64 << 10, &file);
            for line in [encode(&Entry::Format(FORMAT))].into_iter().chain(lines) {
                io::Write::write_all(&mut writer, &line)?;
            }
            writer.into_inner()?.sync_data()?;
            fs::rename(&draft, &self.path)?;
            Ok((file.metadata()?.len(), file))
        });
        match written {
            Ok((length, file)) => {
                (self.file, self.length, self.reserved, self.fault) = (Some(file), length, 0, None)
            }
            Err(_) => drop(fs::remove_file(draft)),
        }
        self.rewrite_at = 2 * self.length + SLACK;
    }
}
