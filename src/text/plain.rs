//! Terminal output as the plain text that a reader would have been left with.
//!
//! A program can go back up and redraw, so the latest lines are held until they are out of its
//! reach. Clearing the screen or jumping to a place on it never takes text out of the log.

use std::collections::VecDeque;

use memchr::{memchr, memrchr_iter};

use super::edit::Edit;
use super::line::Line;
use super::scan::{Scanner, Token, until_control};

/// How many lines stay within reach of a redraw: more than most screens have.
const REACH: usize = 128;
/// A line of more bytes than this is passed on in parts, and only the last can be redrawn.
const LONGEST_LINE: usize = 8192;
/// The most columns that one sequence can add to a line.
const WIDEST: usize = 512;

/// The plain text of a whole piece of output.
pub fn plain(bytes: &[u8]) -> String {
    let (mut plain, mut text) = (Plain::default(), String::new());
    plain.push(bytes, &mut text);
    plain.finish(&mut text);
    text
}

/// Removes escape sequences and collapses redraws. How the input is split makes no difference.
#[derive(Debug, Default)]
pub struct Plain {
    scanner: Scanner,
    page: Page,
}

impl Plain {
    /// For output written to a terminal of this width, if it was. A program that goes up to redraw
    /// counts each row of a wrapped line, and would otherwise seem to erase the lines above it.
    pub fn wrapped_at(columns: Option<u16>) -> Self {
        let wrap = columns.filter(|&columns| columns > 0).map_or(usize::MAX, usize::from);
        Self { scanner: Scanner::default(), page: Page { wrap, ..Page::default() } }
    }

    /// Appends to `out` the text that can no longer change. The latest lines, whole ones too, come
    /// only with `flush` or `finish`.
    pub fn push(&mut self, bytes: &[u8], out: &mut String) {
        self.scanner.scan(bytes, |token| self.page.take(token, out));
    }

    /// Appends all that is held, for a reader who is following. None of it comes again, except
    /// that a line which is redrawn comes as a new line.
    pub fn flush(&mut self, out: &mut String) {
        self.page.flush(out);
    }

    /// Appends the rest, and starts afresh.
    pub fn finish(&mut self, out: &mut String) {
        self.scanner.finish(|token| self.page.take(token, out));
        let fresh = Page { wrap: self.page.wrap, ..Page::default() };
        std::mem::replace(&mut self.page, fresh).finish(out);
    }
}

#[derive(Debug, Default)]
struct Row {
    line: Line,
    /// How wide the line was when last written to. Erasing it does not give its rows back.
    reached: usize,
    /// What a follower was last given of this row.
    given: Option<String>,
}

/// Rows are numbered from the start of the output.
#[derive(Debug)]
struct Page {
    /// Never empty.
    rows: VecDeque<Row>,
    /// The number of the first row held.
    top: u64,
    /// The last row in use. Those below were erased, and are kept only for `Row::given`.
    bottom: u64,
    row: u64,
    column: usize,
    /// The terminal's width.
    wrap: usize,
    /// Where a vertical move has taken the cursor into a wrapped line: the column that starts that part.
    margin: usize,
    /// The last column written, or the margin: it tells which part of the line the cursor is in.
    touched: usize,
    saved: Option<(u64, usize)>,
    /// Which row of the screen the top row is, once a jump has told.
    top_on_screen: Option<usize>,
    /// The row that the text given so far ends in, if it ends without a line feed.
    open: Option<u64>,
    /// No row above this one has changed since the last flush.
    changed: u64,
}

impl Default for Page {
    fn default() -> Self {
        Self {
            rows: VecDeque::from([Row::default()]),
            top: 0,
            bottom: 0,
            row: 0,
            column: 0,
            wrap: usize::MAX,
            margin: 0,
            touched: 0,
            saved: None,
            top_on_screen: None,
            open: None,
            changed: 0,
        }
    }
}

impl Page {
    fn take(&mut self, token: Token<'_>, out: &mut String) {
        let Token::Text(mut text) = token else {
            return Edit::of(token).map_or((), |edit| self.edit(edit, out));
        };
        loop {
            let (lines, rest) = until_control(text);
            self.write_lines(lines, out);
            let Some((control, rest)) = rest else { return };
            match control {
                '\r' => self.column = self.margin,
                '\x08' => self.column = self.column.saturating_sub(1),
                '\x0b' | '\x0c' => self.write_lines("\n", out),
                // These separate fields, as in `find -print0`, which must not run together.
                '\0' => self.write("␀", out),
                '\x1c' => self.write("␜", out),
                '\x1d' => self.write("␝", out),
                '\x1e' => self.write("␞", out),
                '\x1f' => self.write("␟", out),
                _ => {}
            }
            text = rest;
        }
    }

    fn write_lines(&mut self, mut text: &str, out: &mut String) {
        // Lines that this same text pushes out of reach need never be held.
        let within_reach = (text.len() > REACH)
            .then(|| memrchr_iter(b'\n', text.as_bytes()).nth(REACH))
            .flatten()
            .map_or(usize::MAX, |end| text.len() - end - 1);
        while let Some(end) = memchr(b'\n', text.as_bytes()) {
            self.write(&text[..end], out);
            text = &text[end + 1..];
            let index = self.index(self.row);
            self.rows[index].reached = self.rows[index].line.width();
            let is_last_held = index + 1 == self.rows.len();
            self.go_to(self.row + 1, out);
            self.column = 0;
            if is_last_held && text.len() > within_reach {
                self.release_above(self.row, out);
                self.close(out);
                let (passed, held) = text.split_at(text.len() - within_reach);
                out.push_str(passed);
                text = held;
            }
        }
        self.write(text, out);
    }

    fn write(&mut self, mut text: &str, out: &mut String) {
        while !text.is_empty() {
            let column = self.column;
            let line = self.line();
            line.pad_to(column);
            let fits = text.floor_char_boundary(LONGEST_LINE.saturating_sub(line.text().len()));
            if fits > 0 {
                let (end, width) = (line.write(column, &text[..fits]), line.width());
                let index = self.index(self.row);
                (self.column, self.touched, self.rows[index].reached) =
                    (end, end.saturating_sub(1), width);
                text = &text[fits..];
            } else {
                self.release_above(self.row, out);
                self.give(self.row, Ending::Open, out);
                self.rows[0].line.clear();
                self.rows[0].given = Some(String::new());
                (self.column, self.margin) = (0, 0);
            }
        }
    }

    fn edit(&mut self, edit: Edit, out: &mut String) {
        let column = self.column;
        match edit {
            Edit::Lines { by, to_start } => {
                self.go_by(by.min(REACH as isize / 2), out);
                self.column = self.margin + if to_start { 0 } else { column % self.wrap };
            }
            Edit::Columns(by) => self.go_to_column(column.saturating_add_signed(by)),
            Edit::ToColumn(column) => self.go_to_column(self.margin + column),
            Edit::Jump { row, column: to } => {
                if self.top_on_screen.map(|top| top + self.index(self.row)) != Some(row) {
                    self.new_page(out);
                    self.top_on_screen = Some(row);
                }
                self.go_to_column(to.unwrap_or(column));
                // From the corner, a program redraws or erases the whole screen.
                if (row, self.column) == (0, 0) {
                    self.new_page(out);
                    self.top_on_screen = Some(0);
                }
            }
            Edit::NewPage => self.new_page(out),
            Edit::EraseToEnd => self.line().delete(column..usize::MAX),
            Edit::EraseToStart => self.line().blank(0..column + 1),
            Edit::EraseLine => {
                let margin = self.margin;
                self.line().delete(margin..usize::MAX);
            }
            Edit::EraseBelow => {
                self.line().delete(column..usize::MAX);
                let below = self.index(self.row) + 1..=self.index(self.bottom);
                below.for_each(|index| self.rows[index].line.clear());
                self.bottom = self.row;
            }
            Edit::Blank(count) => self.line().blank(column..column + count),
            Edit::Delete(count) => self.line().delete(column..column + count),
            Edit::Insert(count) => {
                let room = LONGEST_LINE.saturating_sub(self.line().text().len());
                self.line().insert_blanks(column, count.min(WIDEST).min(room));
            }
            Edit::Repeat(count) => {
                if let Some(last) = self.line().character_before(column) {
                    self.write(&last.to_string().repeat(count.min(WIDEST)), out);
                }
            }
            Edit::Save => self.saved = Some((self.row, column)),
            Edit::Restore => match self.saved {
                Some((row, column)) if row >= self.top => {
                    self.go_to(row, out);
                    self.column = column;
                }
                _ => self.new_page(out),
            },
        }
    }

    fn index(&self, row: u64) -> usize {
        (row - self.top) as usize
    }

    /// The line under the cursor, to be changed.
    fn line(&mut self) -> &mut Line {
        self.changed = self.changed.min(self.row);
        let index = self.index(self.row);
        &mut self.rows[index].line
    }

    fn go_to_column(&mut self, column: usize) {
        self.column = column.min(self.line().width().max(WIDEST));
    }

    /// Moves by rows of the terminal, of which a wrapped line has several.
    fn go_by(&mut self, by: isize, out: &mut String) {
        let mut part = self.touched / self.wrap;
        for _ in 0..by.unsigned_abs() {
            if by > 0 && part < self.last_part() {
                part += 1;
            } else if by > 0 {
                self.go_to(self.row + 1, out);
                part = 0;
            } else if part > 0 {
                part -= 1;
            } else if self.row > self.top {
                self.go_to(self.row - 1, out);
                part = self.last_part();
            } else {
                return self.new_page(out);
            }
        }
        self.margin = part * self.wrap;
        self.touched = self.margin;
    }

    fn last_part(&self) -> usize {
        self.rows[self.index(self.row)].reached.saturating_sub(1) / self.wrap
    }

    fn go_to(&mut self, row: u64, out: &mut String) {
        (self.margin, self.touched) = (0, 0);
        self.row = row;
        self.bottom = self.bottom.max(row);
        while self.index(row) >= self.rows.len() {
            let mut fresh =
                if self.rows.len() < REACH { Row::default() } else { self.release(out) };
            fresh.line.clear();
            (fresh.given, fresh.reached) = (None, 0);
            self.rows.push_back(fresh);
        }
    }

    /// Puts all that was written out of reach, and goes on from an empty line after it.
    fn new_page(&mut self, out: &mut String) {
        self.go_to(self.last_row(), out);
        if !self.line().text().is_empty() || self.open == Some(self.row) {
            self.go_to(self.row + 1, out);
        }
        self.release_above(self.row, out);
        self.rows.truncate(1);
        self.bottom = self.row;
        self.column = 0;
        self.saved = None;
        self.top_on_screen = None;
    }

    /// The row in which the text ends: the cursor's, or the one after the last with text.
    fn last_row(&self) -> u64 {
        let has_text = |&row: &u64| !self.rows[self.index(row)].line.text().is_empty();
        (self.row..=self.bottom).rfind(has_text).map_or(self.row, |row| self.bottom.min(row + 1))
    }

    fn release_above(&mut self, row: u64, out: &mut String) {
        while self.top < row {
            self.release(out);
        }
    }

    fn release(&mut self, out: &mut String) -> Row {
        self.give(self.top, Ending::LineFeed, out);
        self.top += 1;
        self.top_on_screen = None;
        self.rows.pop_front().unwrap_or_default()
    }

    fn flush(&mut self, out: &mut String) {
        let last = self.last_row();
        for number in self.changed.max(self.top)..=last {
            let ending = if number == last { Ending::Open } else { Ending::LineFeed };
            if self.give(number, ending, out) {
                let index = self.index(number);
                let row = &mut self.rows[index];
                row.given = Some(ending.of(&row.line).to_owned());
            }
        }
        self.changed = last;
    }

    fn finish(mut self, out: &mut String) {
        let last = self.last_row();
        self.release_above(last, out);
        self.give(last, Ending::End, out);
    }

    /// Appends what the reader lacks of a row. Returns whether there was anything.
    fn give(&mut self, number: u64, ending: Ending, out: &mut String) -> bool {
        let row = &self.rows[self.index(number)];
        let text = ending.of(&row.line);
        let is_open = self.open == Some(number);
        let given = row.given.as_deref();
        let added = given.filter(|_| is_open).and_then(|given| text.strip_prefix(given));
        let is_news = match given {
            Some(given) => !text.is_empty() && text.trim_end() != given.trim_end(),
            None => !text.is_empty() || ending == Ending::LineFeed,
        };
        match added {
            Some(added) => out.push_str(added),
            None if is_news => {
                if self.open.is_some() {
                    out.push('\n');
                }
                out.push_str(text);
                self.open = Some(number);
            }
            None => {}
        }
        let gave = added.is_some() || is_news;
        if ending == Ending::LineFeed && self.open == Some(number) {
            self.close(out);
        }
        gave
    }

    fn close(&mut self, out: &mut String) {
        if self.open.take().is_some() {
            out.push('\n');
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    LineFeed,
    /// More may be added to the line.
    Open,
    /// The output ends in the line.
    End,
}

impl Ending {
    fn of(self, line: &Line) -> &str {
        if self == Self::Open { line.text() } else { line.settled() }
    }
}

#[cfg(test)]
mod tests;
