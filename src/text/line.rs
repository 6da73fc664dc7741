//! One line of text that can be edited by column.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

#[derive(Debug, Default)]
pub struct Line {
    text: String,
    width: usize,
    /// Spaces at the end of an overwritten line only served to erase what was there.
    overwritten: bool,
}

/// A tab counts as one column, so that it stays a tab.
fn columns(character: char) -> usize {
    character.width().unwrap_or(1)
}

impl Line {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text once nothing more can be added to it.
    pub fn settled(&self) -> &str {
        if self.overwritten { self.text.trim_end_matches(' ') } else { &self.text }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn character_before(&mut self, column: usize) -> Option<char> {
        let at = self.boundary(column);
        self.text[..at].chars().next_back()
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.width = 0;
        self.overwritten = false;
    }

    pub fn pad_to(&mut self, column: usize) {
        if column > self.width {
            self.text.extend(std::iter::repeat_n(' ', column - self.width));
            self.width = column;
        }
    }

    /// Writes over what is at `column`, which the line must reach. Returns the column after.
    pub fn write(&mut self, column: usize, text: &str) -> usize {
        let end =
            column + if text.is_ascii() { text.len() } else { text.chars().map(columns).sum() };
        if column == self.width {
            self.text.push_str(text);
        } else {
            let bytes = self.bytes(column..end);
            self.text.replace_range(bytes, text);
            self.overwritten = true;
        }
        self.width = self.width.max(end);
        end
    }

    pub fn delete(&mut self, range: Range<usize>) {
        let range = self.within(range);
        let bytes = self.bytes(range.clone());
        self.text.drain(bytes);
        self.width -= range.len();
        self.overwritten &= self.width > 0;
    }

    pub fn blank(&mut self, range: Range<usize>) {
        let range = self.within(range);
        self.write(range.start, &" ".repeat(range.len()));
    }

    pub fn insert_blanks(&mut self, column: usize, count: usize) {
        if column < self.width {
            let at = self.boundary(column);
            self.text.insert_str(at, &" ".repeat(count));
            self.width += count;
        }
    }

    fn within(&self, range: Range<usize>) -> Range<usize> {
        range.start.min(self.width)..range.end.min(self.width)
    }

    fn bytes(&mut self, range: Range<usize>) -> Range<usize> {
        self.boundary(range.start)..self.boundary(range.end)
    }

    /// The byte at which `column` starts. A wide character across it turns into spaces.
    fn boundary(&mut self, column: usize) -> usize {
        if column >= self.width {
            return self.text.len();
        }
        // Only ASCII has as many bytes as columns.
        if self.text.len() == self.width {
            return column;
        }
        let mut start = 0;
        for (at, character) in self.text.char_indices() {
            let width = columns(character);
            if start + width > column {
                if start < column {
                    self.text.replace_range(at..at + character.len_utf8(), &" ".repeat(width));
                }
                return at + column - start;
            }
            start += width;
        }
        self.text.len()
    }
}
