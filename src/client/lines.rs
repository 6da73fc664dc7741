//! Cutting output into lines, and choosing those that match.

use std::collections::VecDeque;

use crate::job::Failure;
use crate::output::{Stamp, Stream};
use memchr::{memchr, memchr2, memrchr};
use regex::bytes::{Regex, RegexBuilder};

use super::feed::Item;

/// A longer line is cut, since following a job that never ends one must not take all memory.
const LONGEST_LINE: usize = 64 << 20;
const ESCAPE: u8 = 0x1b;
const BACKSPACE: u8 = 0x08;

pub struct Grep {
    pattern: Regex,
    /// It is anchored to the whole text, so it means something else over many lines than over one.
    needs_single_lines: bool,
}

impl Grep {
    pub fn new(text: &str) -> Result<Self, Failure> {
        let pattern = RegexBuilder::new(text).multi_line(true).crlf(true).build();
        let pattern =
            pattern.map_err(|error| Failure::new(crate::pattern::explain(text, &error)))?;
        Ok(Self { pattern, needs_single_lines: text.contains(r"\A") || text.contains(r"\z") })
    }

    fn matches(&self, line: &[u8]) -> bool {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if memchr::memchr3(ESCAPE, BACKSPACE, b'\r', line).is_some() {
            self.pattern.is_match(crate::text::plain(line).as_bytes())
        } else {
            self.pattern.is_match(line)
        }
    }
}

pub struct Lines<'a> {
    stream: Stream,
    grep: Option<&'a Grep>,
    /// A line without its end yet, and the stamp of its first byte.
    held: Option<(Stamp, Vec<u8>)>,
}

impl<'a> Lines<'a> {
    pub fn new(stream: Stream, grep: Option<&'a Grep>) -> Self {
        Self { stream, grep, held: None }
    }

    pub fn held_from(&self) -> Option<u64> {
        self.held.as_ref().map(|(stamp, _)| stamp.offset)
    }

    pub fn push(&mut self, stamp: Stamp, bytes: &[u8], out: &mut VecDeque<Item>) {
        let mut rest = bytes;
        if let Some((_, held)) = &mut self.held {
            let (ending, after) =
                rest.split_at(memchr(b'\n', rest).map_or(rest.len(), |at| at + 1));
            held.extend_from_slice(ending);
            rest = after;
            if held.ends_with(b"\n") || held.len() > LONGEST_LINE {
                self.end(out);
            }
        }
        let (mut whole, unfinished) = rest.split_at(memrchr(b'\n', rest).map_or(0, |at| at + 1));
        // Where bytes and plain text are the same, one search skips all the lines that cannot match.
        let skipper = self
            .grep
            .filter(|grep| !grep.needs_single_lines && memchr2(ESCAPE, BACKSPACE, whole).is_none());
        while !whole.is_empty() {
            if let Some(grep) = skipper {
                let Some(found) =
                    grep.pattern.find(whole).filter(|found| found.start() < whole.len())
                else {
                    break;
                };
                whole = &whole[memrchr(b'\n', &whole[..found.start()]).map_or(0, |at| at + 1)..];
            }
            let (line, after) =
                whole.split_at(memchr(b'\n', whole).map_or(whole.len(), |at| at + 1));
            self.offer(stamp, line, out);
            whole = after;
        }
        if !unfinished.is_empty() {
            let offset = stamp.offset + (bytes.len() - unfinished.len()) as u64;
            self.held = Some((Stamp { offset, ..stamp }, unfinished.to_vec()));
        }
    }

    /// Treats an unfinished line as whole.
    pub fn end(&mut self, out: &mut VecDeque<Item>) {
        if let Some((stamp, line)) = self.held.take() {
            self.offer(stamp, &line, out);
        }
    }

    fn offer(&self, stamp: Stamp, line: &[u8], out: &mut VecDeque<Item>) {
        if self.grep.is_none_or(|grep| grep.matches(line)) {
            out.push_back(Item::Text { at: stamp.at, stream: self.stream, bytes: line.to_vec() });
        }
    }
}
