//! Following symbolic links, and remembering which were followed.

use std::io;
use std::path::{Component, Path, PathBuf};

use rustix::io::Errno;

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

/// An existing file.
#[derive(Clone, Debug, PartialEq)]
pub struct Resolved {
    /// Holds no link.
    pub real: PathBuf,
    /// The links that led to it. Whoever can replace one chooses where the path leads next time.
    pub links: Vec<PathBuf>,
}

impl Resolved {
    pub fn new(path: &Path) -> io::Result<Self> {
        Self { real: PathBuf::from("/"), links: Vec::new() }.join(path)
    }

    pub fn join(&self, path: impl AsRef<Path>) -> io::Result<Self> {
        let mut joined = self.clone();
        joined.descend(path.as_ref())?;
        Ok(joined)
    }

    fn descend(&mut self, path: &Path) -> io::Result<()> {
        for component in path.components() {
            if component == Component::ParentDir {
                self.real.pop();
                continue;
            }
            self.real.push(component);
            if !matches!(component, Component::Normal(_)) {
                continue;
            }
            match self.real.read_link() {
                Ok(_) if self.links.len() >= MAX_LINKS => return Err(Errno::LOOP.into()),
                Ok(target) => {
                    self.links.push(self.real.clone());
                    self.real.pop();
                    self.descend(&target)?;
                }
                Err(error) if error.kind() == io::ErrorKind::InvalidInput => {}
                Err(error) => return Err(error),
            }
        }
        self.real = self.real.components().collect();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn it_ends_where_the_kernel_would_and_names_every_link() {
        let dir = tempfile::tempdir().unwrap();
        let root = Resolved::new(&dir.path().canonicalize().unwrap()).unwrap();
        let at = |name| root.real.join(name);
        fs::create_dir_all(at("a/b")).unwrap();
        symlink("a/b", at("inner")).unwrap();
        symlink(at("inner"), at("outer")).unwrap();
        symlink("loop", at("loop")).unwrap();

        let found = root.join("./outer/..").unwrap();
        assert_eq!(found, Resolved { real: at("a"), links: vec![at("outer"), at("inner")] });
        assert_eq!(root.join("outer/gone").unwrap_err().kind(), io::ErrorKind::NotFound);
        assert_eq!(root.join("loop").unwrap_err().raw_os_error(), Some(libc::ELOOP));
    }
}
