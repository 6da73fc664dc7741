//! Job ids, which are never reused.
//!
//! The file is overwritten in place, which works on a full disk. Syncing it for every job would
//! cost milliseconds, so it also holds a ceiling that is synced well ahead of need: after a power
//! cut, when the exact count may be stale, counting resumes there.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::job::JobId;

const RESERVE: u64 = 100;

#[derive(Default, Serialize, Deserialize)]
struct Count {
    next: u64,
    ceiling: u64,
    boot: String,
}

pub struct Ids {
    file: Option<File>,
    count: Count,
}

impl Ids {
    pub fn open(state: &Path) -> Self {
        let file = super::open_private(&state.join("ids.json")).ok();
        let stored = file.as_ref().and_then(|file| serde_json::from_reader(file.take(4096)).ok());
        let Count { next, ceiling, boot: then } = stored.unwrap_or_default();
        let boot = crate::sys::boot_id();
        let next = if boot == then { next } else { next.max(ceiling) }.max(1);
        Self { file, count: Count { next, ceiling: next, boot } }
    }

    pub fn next(&self) -> JobId {
        JobId(self.count.next)
    }

    /// Makes sure that `id` is never given out.
    pub fn pass(&mut self, id: JobId) {
        self.count.next = self.count.next.max(id.0.saturating_add(1));
    }

    pub fn take(&mut self) -> JobId {
        let id = self.next();
        self.pass(id);
        let renew = self.count.next.saturating_add(RESERVE / 2) > self.count.ceiling;
        if renew {
            self.count.ceiling = self.count.next.saturating_add(RESERVE);
        }
        self.write();
        if let Some(file) =
            self.file.as_ref().filter(|_| renew).and_then(|file| file.try_clone().ok())
        {
            let _ = std::thread::Builder::new().spawn(move || file.sync_data());
        }
        id
    }

    /// Gives the reserve back, so that ids carry on without a jump after a clean shutdown.
    pub fn settle(&mut self) {
        self.count.ceiling = self.count.next;
        self.write();
    }

    /// If this fails, the journal and the keepers still know of every id in use.
    fn write(&self) {
        if let (Some(file), Ok(json)) = (&self.file, serde_json::to_string(&self.count)) {
            let _ = file.write_all_at(format!("{json:127}\n").as_bytes(), 0);
        }
    }
}
