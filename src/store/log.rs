//! The supervisor's own log: this file and the one before it, each of bounded size.

use std::fmt::Display;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::units::Timestamp;

const LONGEST: u64 = 256 << 10;

#[derive(Clone)]
pub struct Log(pub PathBuf);

impl Log {
    /// A log that cannot be written has nowhere to say so.
    pub fn say(&self, message: impl Display) {
        let line =
            format!("{} {:.2000}\n", Timestamp::now(), crate::text::escape(&message.to_string()));
        if fs::metadata(&self.0).is_ok_and(|file| file.len() + line.len() as u64 > LONGEST) {
            let _ = fs::rename(&self.0, self.0.with_extension("log.old"));
        }
        let _ = super::open_private(&self.0)
            .and_then(|file| file.write_all_at(line.as_bytes(), file.metadata()?.len()));
    }
}
