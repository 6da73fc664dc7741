//! The parts of a repository that a commit writes, and those that make git run programs.

use std::fs;
use std::path::{Path, PathBuf};

use super::resolve::Resolved;

pub struct Repository {
    /// Holds the objects and the refs. For a linked worktree or a submodule it is outside the project.
    pub common: Resolved,
    /// A linked worktree's own directory in `common`.
    worktree: Option<Resolved>,
}

impl Repository {
    /// A job may have written the project's `.git`, so a directory that it names counts only if
    /// that directory names the project in return.
    pub fn of(project: &Resolved) -> Option<Self> {
        let dot_git = project.join(".git").ok()?;
        if dot_git.real.is_dir() {
            let inside = dot_git.real.starts_with(&project.real);
            return inside.then_some(Self { common: dot_git, worktree: None });
        }
        let dir = project.join(text(&dot_git.real)?.strip_prefix("gitdir:")?.trim()).ok()?;
        if dir.real.starts_with(&project.real) {
            return None;
        }
        let leads_to = |path: &str, target: &Path| {
            dir.join(path.trim()).is_ok_and(|found| found.real == target)
        };
        let repository = if let Some(back) = text(&dir.real.join("gitdir")) {
            let listed = dir.real.parent()?.ends_with("worktrees");
            (listed && leads_to(&back, &project.real.join(".git"))).then_some(())?;
            Self { common: dir.join("../..").ok()?, worktree: Some(dir) }
        } else {
            let config = text(&dir.real.join("config"))?;
            let back = config.lines().find_map(|line| line.trim().strip_prefix("worktree ="))?;
            leads_to(back, &project.real).then_some(())?;
            Self { common: dir, worktree: None }
        };
        is_git_dir(&repository.common.real).then_some(repository)
    }

    /// What must stay as it is. Not all of it need exist.
    pub fn protected(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        protect(&self.common.real, &mut paths);
        if let Some(worktree) = &self.worktree {
            paths.extend(["commondir", "gitdir"].map(|name| worktree.real.join(name)));
        }
        paths
    }
}

fn protect(git_dir: &Path, paths: &mut Vec<PathBuf>) {
    // Only what exists can be protected.
    let _ = fs::create_dir(git_dir.join("hooks"));
    paths.extend(["hooks", "config", "config.worktree"].map(|name| git_dir.join(name)));
    let worktrees = subdirectories(&git_dir.join("worktrees"));
    paths.extend(worktrees.iter().map(|worktree| worktree.join("config.worktree")));
    // A submodule's name may hold slashes.
    let mut pending = subdirectories(&git_dir.join("modules"));
    while let Some(dir) = pending.pop() {
        if is_git_dir(&dir) {
            protect(&dir, paths);
        } else {
            pending.extend(subdirectories(&dir));
        }
    }
}

fn is_git_dir(dir: &Path) -> bool {
    dir.join("config").is_file() && dir.join("objects").is_dir()
}

/// Links are left out, so that a job cannot send the search round in circles.
fn subdirectories(dir: &Path) -> Vec<PathBuf> {
    if !dir.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        return Vec::new();
    }
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let dirs = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    dirs.map(|entry| entry.path()).collect()
}

/// Nothing for a named pipe or a huge file, which would stall the supervisor.
fn text(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() < 1 << 20)?;
    fs::read_to_string(file).ok()
}
