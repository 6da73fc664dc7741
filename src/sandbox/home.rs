//! Where the caller's tools keep their files.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use super::resolve::Resolved;

/// The home directory, and the variables that move things out of it.
pub struct Home<'a> {
    pub dir: Resolved,
    pub env: &'a [(OsString, OsString)],
}

impl Home<'_> {
    pub fn value(&self, name: &str) -> Option<&OsStr> {
        self.env.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_os_str())
    }

    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        self.value(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    /// Where the caller's tools keep what by default is at `path` in the home directory.
    pub fn place(&self, path: &str) -> PathBuf {
        self.moved(path).unwrap_or_else(|| self.dir.real.join(path))
    }

    /// What exists of `path`, in its default place and in the one that an `XDG_` variable gives it.
    pub fn find(&self, path: &str) -> impl Iterator<Item = Resolved> + use<> {
        let moved = self.moved(path).and_then(|moved| self.resolve(&moved).ok());
        self.dir.join(path).into_iter().chain(moved)
    }

    /// As [`Resolved::new`], without going over the way to the home directory again.
    pub fn resolve(&self, path: &Path) -> io::Result<Resolved> {
        self.dir.join(path.strip_prefix(&self.dir.real).unwrap_or(path))
    }

    fn moved(&self, path: &str) -> Option<PathBuf> {
        const BASES: [(&str, &str); 3] = [
            (".config/", "XDG_CONFIG_HOME"),
            (".cache/", "XDG_CACHE_HOME"),
            (".local/share/", "XDG_DATA_HOME"),
        ];
        BASES.iter().find_map(|(base, name)| {
            let rest = path.strip_prefix(base)?;
            Some(self.variable(name)?.join(rest))
        })
    }
}
