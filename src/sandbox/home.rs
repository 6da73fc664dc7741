//! Where the caller's tools keep their files.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::resolve::Resolved;

/// The home directory, and the variables that move things out of it.
pub struct Home<'a> {
    pub dir: Resolved,
    env: &'a [(OsString, OsString)],
    /// Directories already looked up. Most of the hundred or so paths share a few parents.
    parents: RefCell<HashMap<OsString, Option<Resolved>>>,
}

impl<'a> Home<'a> {
    pub fn new(dir: Resolved, env: &'a [(OsString, OsString)]) -> Self {
        let parents = HashMap::from([(dir.real.clone().into(), Some(dir.clone()))]);
        Self { dir, env, parents: RefCell::new(parents) }
    }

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
        let moved = self.moved(path).and_then(|moved| self.resolve(&moved));
        self.resolve(&self.dir.real.join(path)).into_iter().chain(moved)
    }

    /// As [`Resolved::new`], but it may miss a directory that has been made since an earlier call.
    pub fn resolve(&self, path: &Path) -> Option<Resolved> {
        let Some((parent, name)) = path.parent().zip(path.file_name()) else {
            return Resolved::new(path).ok();
        };
        if !self.parents.borrow().contains_key(parent.as_os_str()) {
            let found = self.resolve(parent);
            self.parents.borrow_mut().insert(parent.into(), found);
        }
        self.parents.borrow()[parent.as_os_str()].as_ref()?.join(name).ok()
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
