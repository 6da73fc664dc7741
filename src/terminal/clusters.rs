//! Keeps combining marks from taking up columns.
//!
//! The emulator gives every character a cell, so an accent or a variation selector would push the
//! rest of its row along. A character with marks goes in as one private-use character instead.

use std::borrow::Cow;

use unicode_width::UnicodeWidthChar;

/// The end of the last private-use plane, which fonts leave alone.
const FIRST: u32 = 0x10_f000;
const MOST: usize = 1024;
const LONGEST: usize = 24;

#[derive(Debug, Default)]
pub struct Clusters(Vec<String>);

impl Clusters {
    /// Marks are dropped where they cannot be kept: after a wide character, or past the limits.
    pub fn fold<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        if text.is_ascii() {
            return Cow::Borrowed(text);
        }
        let mut folded = String::with_capacity(text.len());
        let mut characters = text.char_indices().peekable();
        let is_mark = |&(_, character): &(usize, char)| character.width() == Some(0);
        while let Some((start, base)) = characters.next() {
            let mut marked = None;
            while let Some((at, mark)) = characters.next_if(is_mark) {
                marked = text.get(start..at + mark.len_utf8());
            }
            match (base.width(), marked) {
                (Some(0), _) => {}
                (Some(1), Some(cluster)) => folded.push(self.stand_in(cluster).unwrap_or(base)),
                _ => folded.push(base),
            }
        }
        Cow::Owned(folded)
    }

    fn stand_in(&mut self, cluster: &str) -> Option<char> {
        let index = self.0.iter().position(|known| known == cluster).or_else(|| {
            (self.0.len() < MOST && cluster.len() <= LONGEST).then(|| {
                self.0.push(cluster.to_owned());
                self.0.len() - 1
            })
        })?;
        char::from_u32(FIRST + index as u32)
    }

    /// Appends what a cell's character stands for.
    pub fn unfold(&self, character: char, out: &mut String) {
        match u32::from(character).checked_sub(FIRST).and_then(|at| self.0.get(at as usize)) {
            Some(cluster) => out.push_str(cluster),
            None => out.push(character),
        }
    }
}
