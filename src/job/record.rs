//! All that is stored about a job. `man/storage.md` describes the format; a change here changes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::life::Life;
use super::{JobId, Mark, Spec};
use crate::terminal::Size;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: JobId,
    /// Counts the saves, so that the journal's copy and the keeper's can be compared.
    pub revision: u64,
    pub mark: Mark,
    pub spec: Spec,
    /// The command in `spec` is not the one that ran: it was too long, or held variables' values.
    pub abridged: bool,
    pub owner: Owner,
    pub sandboxed: bool,
    /// The pid of the client that runs it in the foreground. `None` for a background job.
    pub foreground: Option<u32>,
    pub life: Life,
    /// Of its terminal, if it has one.
    pub size: Size,
    /// How much it had written when this was saved. The spool may know of more.
    pub output_bytes: u64,
    /// Where the output of the latest run starts.
    pub run_offset: u64,
    /// How far each named reader has read.
    pub cursors: BTreeMap<String, u64>,
    /// What the user should know about the latest run.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Person,
    /// An agent whose own permission system judged the call.
    ClaudeCode,
    /// An agent under shx's rules, in this mode.
    Agent(crate::policy::Mode),
}

impl Record {
    pub fn new(id: JobId, mark: Mark, spec: Spec, life: Life) -> Self {
        Self {
            id,
            revision: 0,
            mark,
            spec,
            abridged: false,
            owner: Owner::Person,
            sandboxed: false,
            foreground: None,
            life,
            size: Size::default(),
            output_bytes: 0,
            run_offset: 0,
            cursors: BTreeMap::new(),
            notes: Vec::new(),
        }
    }

    pub fn note(&mut self, note: String) {
        const MOST_NOTES: usize = 8;
        if !self.notes.contains(&note) && self.notes.len() < MOST_NOTES {
            self.notes.push(note);
        }
    }

    pub fn advance(&mut self, reader: &str, offset: u64) {
        const MOST_READERS: usize = 64;
        if self.cursors.len() >= MOST_READERS && !self.cursors.contains_key(reader) {
            // The reader that is furthest behind loses least by starting again.
            let furthest = self
                .cursors
                .iter()
                .min_by_key(|(_, offset)| **offset)
                .map(|(name, _)| name.clone());
            self.cursors.remove(&furthest.unwrap_or_default());
        }
        let cursor = self.cursors.entry(reader.to_owned()).or_default();
        *cursor = offset.max(*cursor);
    }
}
