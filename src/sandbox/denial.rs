//! Telling from a failed job's output that the sandbox may be why.

use std::path::Path;

use super::layout::Cover;
use super::{Layout, Network, Profile};

/// How programs report the errors that the sandbox causes, in lower case.
const REFUSALS: &[&str] = &[
    "read-only file system",
    "erofs",
    "permission denied",
    "eacces",
    "operation not permitted",
    "eperm",
    "no new privileges",
];
/// A protected path cannot be renamed or removed.
const BUSY: &[&str] = &["resource busy", "ebusy"];
const OFFLINE: &[&str] = &[
    "could not resolve",
    "couldn't resolve",
    "failure in name resolution",
    "eai_again",
    "enotfound",
    "failed to connect",
    "couldn't connect",
    "network is unreachable",
];
const SOCKETS: &[&str] = &["sock", "bind", "connect", "listen", "daemon", "bus"];

impl Profile {
    /// What to tell the caller of a failed job, if its last output looks like a denial.
    pub fn explain(&self, output: &str) -> Option<String> {
        let suspect = |line: &Line<'_>| [REFUSALS, BUSY, OFFLINE].iter().any(|all| line.has(all));
        let lines: Vec<_> = output.lines().rev().map(Line::new).filter(suspect).collect();
        let layout = (!lines.is_empty()).then(|| self.layout())?.ok()?;
        let reason = lines
            .iter()
            .find_map(|line| layout.particular(line))
            .or_else(|| lines.iter().any(|line| line.has(REFUSALS)).then(|| layout.general()))?;
        Some(format!(
            "this may be the sandbox's doing: {reason}. To run it outside, use --no-sandbox (over MCP, disable_sandbox), for which an agent needs approval"
        ))
    }
}

impl Layout {
    fn particular(&self, line: &Line<'_>) -> Option<String> {
        let refused = line.has(REFUSALS);
        if self.network == Network::Off && (line.has(OFFLINE) || (refused && line.has(SOCKETS))) {
            return Some("its network is off ([sandbox] network)".into());
        }
        if !refused && !line.has(BUSY) {
            return None;
        }
        let mut covers = self.covers.iter().filter(|(_, cover)| **cover != Cover::Pinned);
        if let Some((path, cover)) = covers.find(|(path, _)| self.is_named(path, line.text)) {
            let verb = if cover.conceals() { "hides" } else { "allows no change to" };
            return Some(format!("it {verb} {path:?}"));
        }
        let reason = if !refused {
            return None;
        } else if line.has(&["publickey"]) {
            "it hides ssh's keys and agent"
        } else if line.has(&["no new privileges"]) {
            "nothing in it can gain privileges"
        } else if line.has(&["kill"]) {
            "a job can signal only its own processes"
        } else if !line.has(SOCKETS) {
            return None;
        } else if self.kernel.scopes_sockets() {
            "a job cannot reach the Unix sockets of programs outside it"
        } else {
            "a job can use only Unix sockets in its $TMPDIR"
        };
        Some(reason.into())
    }

    fn is_named(&self, path: &Path, line: &str) -> bool {
        line.contains(&*path.strip_prefix(&self.project).unwrap_or(path).to_string_lossy())
    }

    fn general(&self) -> String {
        let project = &self.project;
        match self.root_of(project) {
            Some(_) => format!(
                "a job can write only to {project:?}, $TMPDIR (not /tmp) and package caches, and cannot read credentials or reach other programs' Unix sockets"
            ),
            None => format!(
                "{project:?} is read-only, as is any project that holds the home directory or that a rule denies; work in a project's own directory, or in $TMPDIR"
            ),
        }
    }
}

struct Line<'a> {
    text: &'a str,
    lower: String,
}

impl<'a> Line<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, lower: text.to_ascii_lowercase() }
    }

    /// Whether one of `phrases` starts a word: `eperm` is not in `filePermissions`.
    fn has(&self, phrases: &[&str]) -> bool {
        let starts_word = |at| !self.lower[..at].ends_with(|c: char| c.is_ascii_alphabetic());
        phrases.iter().any(|phrase| self.lower.match_indices(phrase).any(|(at, _)| starts_word(at)))
    }
}
