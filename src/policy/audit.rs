//! The log of decisions on agent calls: JSON Lines, in two files of bounded size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::syntax::{is_name, is_name_char};
use super::{Decision, Mode, Request, Verdict};
use crate::paths::Paths;
use crate::shell::{HIDDEN, word_end};
use crate::units::Timestamp;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_TEXT_BYTES: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub time: String,
    pub decision: Decision,
    pub reason: String,
    pub mode: Mode,
    pub command: String,
    /// Their names only.
    pub variables: Vec<String>,
    pub directory: String,
}

impl Record {
    pub fn new(request: &Request, verdict: &Verdict) -> Self {
        let redacted =
            |text: &str| without_values(&text[..text.floor_char_boundary(MAX_TEXT_BYTES)]);
        Self {
            time: Timestamp::now().to_string(),
            decision: verdict.decision,
            reason: redacted(&verdict.reason),
            mode: request.mode,
            command: redacted(&request.subject.text()),
            variables: request.variables.iter().map(|(name, _)| name.clone()).collect(),
            directory: request.directory.display().to_string(),
        }
    }

    /// The same call, once a person has answered or nobody has.
    pub fn answered(self, decision: Decision, reason: &str) -> Self {
        Self { time: Timestamp::now().to_string(), decision, reason: reason.to_owned(), ..self }
    }
}

pub struct Log {
    latest: PathBuf,
    earlier: PathBuf,
}

impl Log {
    pub fn new(paths: &Paths) -> Self {
        Self { latest: paths.state.join("audit.jsonl"), earlier: paths.state.join("audit.1.jsonl") }
    }

    pub fn append(&self, record: &Record) -> io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        let mut file = File::options().append(true).create(true).mode(0o600).open(&self.latest)?;
        file.write_all(&line)?;
        if file.metadata()?.len() >= MAX_FILE_BYTES {
            fs::rename(&self.latest, &self.earlier)?;
        }
        Ok(())
    }

    /// Oldest first, without any line that a full disk cut short.
    pub fn read(&self) -> io::Result<Vec<Record>> {
        let mut records = Vec::new();
        for file in [&self.earlier, &self.latest] {
            let bytes = match fs::read(file) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                other => other?,
            };
            let lines = bytes.split(|&byte| byte == b'\n');
            records.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()));
        }
        Ok(records)
    }
}

pub(super) fn holds_values(text: &str) -> bool {
    without_values(text) != text
}

/// `text` without the value of anything that looks like `NAME=value`. It works on text that does
/// not parse, and on scripts inside quotes.
pub fn without_values(text: &str) -> String {
    let mut kept = String::new();
    let mut rest = text;
    while let Some((before, _)) = rest.split_once('=') {
        let head = before.strip_suffix('+').unwrap_or(before);
        let start = head.trim_end_matches(is_name_char);
        let name = &head[start.len()..];
        // An option's value stays, except in `-eNAME=value`.
        let is_option =
            start.ends_with(['-', '.']) && !name.contains(|c: char| c.is_ascii_uppercase());
        let mut end = before.len() + 1;
        kept.push_str(&rest[..end]);
        if is_name(name) && !is_option {
            let word = start.strip_suffix(['"', '\'']).unwrap_or(start).len();
            let value = end;
            end = rest.ceil_char_boundary(word_end(rest.as_bytes(), word).max(value));
            kept.push_str(if end > value { HIDDEN } else { "" });
        }
        rest = &rest[end..];
    }
    kept + rest
}
