//! Paths in arguments: which of them are credentials, denied, or too much to delete.
//!
//! Paths are compared as text. Symbolic links are the sandbox's business.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::analysis::{Analysis, Arg};
use super::pattern::{GLOB, HOLES, Pattern};
use super::syntax::UNKNOWN;
use super::{Origin, Request};
use crate::config::PROJECT_FILE;
use crate::sandbox::credential_paths;

/// Beside those in the home directory. The last two are bash's names for network connections.
const SYSTEM_SECRETS: [&str; 5] =
    ["/etc/shadow", "/etc/gshadow", "/proc/*/environ", "/dev/tcp", "/dev/udp"];

/// How far below its start `**` is followed on disk, and where it is not.
const SEARCH_DEPTH: usize = 3;
const NOT_SEARCHED: [&str; 4] = ["node_modules", "target", "vendor", "venv"];

/// How much of a directory a command reads.
#[derive(Debug, PartialEq)]
pub enum Reach {
    File,
    /// All but names that start with a dot.
    VisibleTree,
    /// The files whose names match one of these globs, or all if there are none.
    Tree(Vec<String>),
}

pub fn join(directory: &str, path: &str) -> String {
    match path.starts_with(['/', UNKNOWN]) {
        true => path.to_owned(),
        false => format!("{directory}/{path}"),
    }
}

/// `path` as seen from `directory`, without `.` and `..`.
pub fn resolve(directory: &str, path: &str) -> String {
    let joined = join(directory, path);
    let root = if joined.starts_with('/') { "/" } else { "" };
    format!("{root}{}", components(&joined).join("/"))
}

fn components(path: &str) -> Vec<&str> {
    let mut components: Vec<&str> = Vec::new();
    for component in path.split('/') {
        match component {
            "" | "." => {}
            ".." if components.last().is_none_or(|last| !last.contains(UNKNOWN)) => {
                components.pop();
            }
            _ => components.push(component),
        }
    }
    components
}

/// An absolute path with wildcards, standing for all that is below it too.
#[derive(Debug)]
pub struct PathPattern {
    /// `None` is `**`.
    components: Vec<Option<Pattern>>,
    existing: OnceLock<Vec<PathBuf>>,
}

impl PathPattern {
    /// `glob`, below the literal path `base`.
    pub fn new(base: &Path, glob: &str) -> Self {
        let path = join(&Pattern::escape(&base.to_string_lossy()), &widen(glob));
        let component = |text: &str| (text != "**").then(|| Pattern::new(text));
        let mut components: Vec<_> = components(&path).into_iter().map(component).collect();
        components.dedup_by(|next, previous| next.is_none() && previous.is_none());
        components.pop_if(|last| last.is_none());
        Self { components, existing: OnceLock::new() }
    }

    /// Whether `path` may be this, or below it.
    fn may_hold(&self, path: &[&str]) -> bool {
        // The positions in the pattern that the path so far can have reached.
        let mut reached = vec![0];
        for name in path {
            let mut next = Vec::new();
            for &at in &reached {
                let deep = self.components.get(at) == Some(&None);
                next.extend(deep.then_some(at));
                let at = at + usize::from(deep);
                match self.components.get(at) {
                    Some(Some(pattern)) => next.extend(may_name(name, pattern).then_some(at + 1)),
                    _ => return true,
                }
            }
            next.sort_unstable();
            next.dedup();
            reached = next;
        }
        reached.contains(&self.components.len())
    }

    /// The files that match now. A `**` is followed only a few levels down.
    pub fn existing(&self) -> &[PathBuf] {
        self.existing.get_or_init(|| {
            let mut paths = vec![PathBuf::from("/")];
            for component in &self.components {
                paths = match component {
                    Some(name) if name.is_exact() => {
                        paths.iter().map(|path| path.join(name.head())).collect()
                    }
                    Some(pattern) => children(&paths, |name, _| pattern.matches(name)),
                    None => with_subdirectories(paths),
                };
            }
            paths.retain(|path| path.exists());
            paths
        })
    }
}

/// Reads `?` and `[...]` as `*`, which matches all that they do.
fn widen(glob: &str) -> String {
    let mut text = String::new();
    let mut rest = glob;
    while let Some((before, class)) = rest.split_once('[')
        && let Some((_, after)) = class.split_once(']')
    {
        text.extend([before, "?"]);
        rest = after;
    }
    text.push_str(rest);
    text.replace('?', "*")
}

fn children(directories: &[PathBuf], keep: impl Fn(&str, bool) -> bool) -> Vec<PathBuf> {
    let entries = directories.iter().filter_map(|path| fs::read_dir(path).ok()).flatten().flatten();
    let kept = entries.filter(|entry| {
        keep(
            &entry.file_name().to_string_lossy(),
            entry.file_type().is_ok_and(|kind| kind.is_dir()),
        )
    });
    kept.map(|entry| entry.path()).collect()
}

fn with_subdirectories(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut level = 0;
    for _ in 0..SEARCH_DEPTH {
        let searched =
            |name: &str, is_dir| is_dir && !name.starts_with('.') && !NOT_SEARCHED.contains(&name);
        let below = children(&paths[level..], searched);
        level = paths.len();
        paths.extend(below);
    }
    paths
}

/// The shell's `*` does not match a leading dot.
fn may_name(name: &str, pattern: &Pattern) -> bool {
    !(name.starts_with(GLOB) && pattern.head().starts_with('.')) && pattern.could_match(name)
}

/// A `Read(...)` or `Edit(...)` deny rule of Claude Code's.
#[derive(Debug)]
pub struct DeniedPath {
    pub pattern: PathPattern,
    pub origin: Origin,
}

/// Why a file may not be read unasked.
#[derive(Clone, Copy)]
pub enum Protection<'a> {
    Credentials,
    Rule(&'a Origin),
}

/// The paths that matter to one request.
pub struct Files<'a> {
    pub request: &'a Request,
    pub analysis: &'a Analysis,
    pub config: &'a Path,
    pub denied_reads: &'a [DeniedPath],
    pub denied_writes: &'a [DeniedPath],
    /// What the script's words name, worked out when first needed.
    pub mentioned: OnceLock<Option<Protection<'a>>>,
}

impl<'a> Files<'a> {
    /// Each absolute path that `text` may mean. What follows an unknown start is tried in the home
    /// directory and in the script's own.
    fn meanings(&self, text: &str) -> Vec<String> {
        let home = self.request.home.to_string_lossy();
        let start = &self.analysis.directories[0];
        let mut paths = Vec::new();
        for directory in &self.analysis.directories {
            let path = resolve(directory, text);
            if path.starts_with('/') {
                paths.push(path);
            } else if let Some((_, rest)) = path.split_once('/') {
                paths.extend([resolve(&home, rest), resolve(start, rest)]);
            }
        }
        paths.dedup();
        paths
    }

    /// What forbids reading `file` unasked.
    pub fn protection(&self, file: &Arg, reach: &Reach) -> Option<Protection<'a>> {
        let direct = self.meanings(&file.text).iter().find_map(|path| {
            let path = components(path);
            self.secrets(&path, reach).or_else(|| self.denial(&path, reach))
        });
        // An expansion may hold any word of the script, or a file that was found below one.
        let mentioned = || {
            *self.mentioned.get_or_init(|| {
                let mentions: BTreeSet<&String> = self.analysis.mentions.iter().collect();
                mentions.into_iter().flat_map(|text| self.meanings(text)).find_map(|path| {
                    let path = components(&path);
                    let everything = Reach::Tree(Vec::new());
                    let reach = if path.is_empty() { &Reach::File } else { &everything };
                    self.secrets(&path, reach).or_else(|| self.denial(&path, &Reach::File))
                })
            })
        };
        direct.or_else(|| file.text.starts_with(UNKNOWN).then(mentioned)?)
    }

    fn secrets(&self, path: &[&str], reach: &Reach) -> Option<Protection<'a>> {
        let home = self.request.home.to_string_lossy();
        let overlaps = |path: &[&str], secret: &str| {
            let mut names = secret.split('/').filter(|name| !name.is_empty());
            let agrees = path
                .iter()
                .zip(&mut names)
                .all(|(name, secret)| secret == "*" || is_or_may_be(name, secret));
            agrees && reaches(reach, names)
        };
        let home = components(&home);
        let near_home = path.iter().zip(&home).all(|(name, home)| is_or_may_be(name, home));
        let below_home = path.get(home.len()..).unwrap_or_default();
        let found = SYSTEM_SECRETS.iter().any(|secret| overlaps(path, secret))
            || near_home && credential_paths().any(|secret| overlaps(below_home, secret));
        found.then_some(Protection::Credentials)
    }

    fn denial(&self, path: &[&str], reach: &Reach) -> Option<Protection<'a>> {
        let is_reached = |file: &PathBuf| {
            let text = file.to_string_lossy();
            let names = components(&text);
            let is_included = match (reach, names.last()) {
                (Reach::Tree(globs), Some(name)) if !globs.is_empty() && file.is_file() => globs
                    .iter()
                    .any(|glob| Pattern::new(&widen(&glob.replace(HOLES, "*"))).matches(name)),
                _ => true,
            };
            is_included
                && path.iter().zip(&names).all(|(name, denied)| is_or_may_be(name, denied))
                && reaches(reach, names.into_iter().skip(path.len()))
        };
        let denied = self.denied_reads.iter().find(|denied| {
            denied.pattern.may_hold(path)
                || *reach != Reach::File && denied.pattern.existing().iter().any(is_reached)
        });
        denied.map(|denied| Protection::Rule(&denied.origin))
    }

    /// The rule that forbids writing `file`, or may.
    pub fn write_denial(&self, file: &Arg) -> Option<&'a Origin> {
        let paths = self.meanings(&file.text);
        let holds = |denied: &&DeniedPath| {
            paths.iter().any(|path| denied.pattern.may_hold(&components(path)))
        };
        self.denied_writes.iter().find(holds).map(|denied| &denied.origin)
    }

    /// Whether writing `file` may change the rules, git's hooks, credentials or a disk.
    pub fn is_delicate(&self, file: &Arg) -> bool {
        self.meanings(&file.text).iter().any(|path| {
            let names = components(path);
            Path::new(path) == self.config
                || names.iter().any(|name| [PROJECT_FILE, ".claude", ".git"].contains(name))
                || matches!(names[..], ["dev", device] if device != "tty")
                || self.secrets(&names, &Reach::File).is_some()
        })
    }

    /// Why removing `target` with all below it is too much to do unasked.
    pub fn too_wide(&self, target: &Arg) -> Option<&'static str> {
        let (home, project) = (&self.request.home, &self.request.project);
        self.analysis.directories.iter().find_map(|directory| {
            let path = resolve(directory, &target.text);
            if path.contains(UNKNOWN) {
                return Some("its target comes from an expansion, which may be empty or wrong");
            }
            let mut names = components(&path);
            names.pop_if(|last| last.trim_start_matches('.').chars().all(|c| c == GLOB));
            let holds = |whole: &Path| {
                let whole = whole.to_string_lossy();
                let whole = components(&whole);
                names.len() <= whole.len()
                    && names.iter().zip(whole).all(|(name, part)| is_or_may_be(name, part))
            };
            if holds(home) || names.len() < 2 {
                Some("it reaches the whole home directory, or a directory of the system")
            } else if holds(&project.join(".git")) {
                Some("it reaches the whole project, or its history")
            } else {
                None
            }
        })
    }
}

fn is_or_may_be(name: &str, literal: &str) -> bool {
    name == literal
        || name.contains(HOLES) && may_name(name, &Pattern::new(&Pattern::escape(literal)))
}

/// Whether a command that is given a directory reads what is at `below` in it.
fn reaches<'a>(reach: &Reach, mut below: impl Iterator<Item = &'a str>) -> bool {
    match reach {
        Reach::File => below.next().is_none(),
        Reach::VisibleTree => below.all(|name| !name.starts_with('.')),
        Reach::Tree(_) => true,
    }
}
