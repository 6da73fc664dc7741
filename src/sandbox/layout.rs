//! What one run of a job may touch, path by path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Network;
use super::level::Kernel;

/// It lists what existed when it was made, so each start needs a new one.
#[derive(Debug)]
pub struct Layout {
    pub(super) kernel: Kernel,
    pub(super) network: Network,
    pub(super) project: PathBuf,
    pub(super) temp: PathBuf,
    /// None is inside another.
    pub(super) writable: Vec<PathBuf>,
    /// In the order of a map, where a directory comes before its contents.
    pub(super) covers: BTreeMap<PathBuf, Cover>,
}

/// What is done to one path. A later variant includes the protection of the earlier ones.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cover {
    /// It cannot be renamed or removed, which would carry off a protected path beneath it.
    Pinned,
    ReadOnly,
    /// An empty directory that stays empty.
    Vacant,
    /// A settings file that reads as this text, which lacks its secrets.
    Redacted(String),
    Hidden,
}

impl Cover {
    pub fn conceals(&self) -> bool {
        matches!(self, Self::Redacted(_) | Self::Hidden)
    }
}

impl Layout {
    pub(super) fn concealed(&self) -> impl Iterator<Item = &Path> {
        self.covers.iter().filter(|(_, cover)| cover.conceals()).map(|(path, _)| path.as_path())
    }

    /// The writable directory that holds `path`.
    pub(super) fn root_of(&self, path: &Path) -> Option<&Path> {
        self.writable.iter().map(PathBuf::as_path).find(|root| path.starts_with(root))
    }
}
