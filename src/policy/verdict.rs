//! A decision, and its reasons part by part.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Rule;

/// Of a longer script, a verdict lists the parts that stand in its way first.
pub(super) const MAX_PARTS: usize = 100;
const MAX_CHARS: usize = 200;

/// Ordered from the loosest to the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Ask,
    Deny,
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// A rule as it is written, and its file.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub rule: String,
    pub file: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// A command, a redirection or a variable. It is the caller's text: escape it for a terminal.
    pub command: String,
    pub decision: Decision,
    pub reason: String,
    pub rule: Option<String>,
    pub file: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub decision: Decision,
    pub reason: String,
    pub parts: Vec<Part>,
    /// The narrowest allow rules that would spare this question; none if no rule would.
    pub always: Vec<Rule>,
    /// Only the classifier's answer is missing. Until it is given, the decision is to ask.
    pub awaits_classifier: bool,
}

impl Part {
    /// The reason, with any rule and its file.
    pub fn explanation(&self) -> String {
        match (&self.rule, &self.file) {
            (Some(rule), Some(file)) => format!("{}: {rule} in {file}", self.reason),
            _ => self.reason.clone(),
        }
    }

    fn summary(&self) -> String {
        format!("`{}`: {}", self.command, self.explanation())
    }
}

impl Verdict {
    /// The tightest part decides.
    pub(super) fn of(mut parts: Vec<Part>) -> Self {
        let decision = parts.iter().map(|part| part.decision).max().unwrap_or(Decision::Allow);
        let mut deciding = parts.iter().filter(|part| part.decision == decision);
        let reason = match (deciding.next(), deciding.count()) {
            (None, _) => "it runs no command".to_owned(),
            (Some(part), 0) => part.summary(),
            (Some(_), _) if decision == Decision::Allow => "every part may run".to_owned(),
            (Some(part), more) => format!("{} (and {more} more)", part.summary()),
        };
        if parts.len() > MAX_PARTS {
            parts.sort_by_key(|part| std::cmp::Reverse(part.decision));
            parts.truncate(MAX_PARTS);
        }
        Self { decision, reason, parts, always: Vec::new(), awaits_classifier: false }
    }
}

/// The start of `text`, short enough for a message.
pub(super) fn clip(text: &str) -> String {
    let text = text.trim();
    let (start, more) = match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => (&text[..end], "..."),
        None => (text, ""),
    };
    start.replace(super::syntax::UNKNOWN, "...") + more
}
