//! What the supervisor keeps on disk beside the output. `man/storage.md` describes the format.

mod ids;
pub mod journal;
mod log;

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub use ids::Ids;
pub use log::Log;

/// Opens a file that only this user can read, creating it if need be.
pub fn open_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}
