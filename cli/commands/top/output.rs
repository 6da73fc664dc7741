//! The selected job's output: its colours and redrawn lines, as a terminal of the pane's width shows them.
//!
//! While the reader scrolls or searches, new output is not taken, so rows and matches stay put.

use avt::{Pen, Row};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use shx::text::Replay;

use super::feed::Output;
use super::search::{Direction, Search};

/// How many rows can be scrolled back to.
pub const HISTORY: usize = 5000;
/// How far up a job can redraw.
const REACH: usize = 100;
const MOST_BLANK_ROWS: usize = 2;

pub enum Scroll {
    Rows(isize),
    HalfPages(isize),
}

#[derive(Default)]
enum View {
    /// Following, once the whole output has come anew.
    #[default]
    Loading,
    Following,
    /// Standing still, with this row first.
    Held(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// Rests at its end; the others rest at their start.
    Log,
    Screen,
    Question,
}

pub struct Pane {
    terminal: avt::Terminal,
    replay: Replay,
    view: View,
    height: usize,
    pub content: Content,
    pub search: Option<Search>,
}

impl Default for Pane {
    fn default() -> Self {
        Self::blank(80, 1)
    }
}

impl Pane {
    fn blank(width: usize, height: usize) -> Self {
        let mut terminal = avt::Terminal::with_scrollback(width, REACH, Some(HISTORY - REACH))
            .expect("the size is not zero");
        // Output from a pipe has bare line feeds, which a terminal's driver would have completed.
        terminal.feed("\x1b[20h");
        let (replay, view) = Default::default();
        Self { terminal, replay, view, height, content: Content::Log, search: None }
    }

    pub fn clear(&mut self) {
        *self = Self::blank(self.width(), self.height);
    }

    fn width(&self) -> usize {
        self.terminal.size().0
    }

    pub fn is_following(&self) -> bool {
        !matches!(self.view, View::Held(_))
    }

    pub fn is_empty(&self) -> bool {
        matches!(self.view, View::Following) && self.rows().is_empty()
    }

    pub fn take(&mut self, output: Output) {
        // A search that was typed before the output came.
        let search = self.search.take_if(|_| matches!(self.view, View::Loading));
        self.load(output);
        if let Some(search) = search {
            self.edit_search(|text| *text = search.text);
        }
    }

    fn load(&mut self, output: Output) {
        match (&self.view, output) {
            (View::Held(_), _) | (View::Loading, Output::More(_)) => return,
            (_, Output::More(bytes)) => self.write(&bytes),
            (_, Output::Whole(bytes)) => {
                self.clear();
                self.write(&bytes);
            }
            (_, Output::Screen(text)) => {
                self.clear();
                // The job's screen may be wider than the pane, and wrapping would scramble it.
                self.terminal.feed("\x1b[?7l");
                self.write(text.as_bytes());
                self.content = Content::Screen;
            }
            (_, Output::Question(text)) => {
                self.clear();
                self.write(text.as_bytes());
                self.content = Content::Question;
            }
        }
        self.view = View::Following;
    }

    fn write(&mut self, bytes: &[u8]) {
        let mut safe = Vec::new();
        // In pieces, since the emulator frees rows that scroll off only between calls.
        for piece in bytes.chunks(4096) {
            self.replay.push(piece, &mut safe);
            self.terminal.feed(&*String::from_utf8_lossy(&safe));
            safe.clear();
        }
    }

    /// Down to the last with text. Vite and others clear a terminal by printing a screenful of
    /// blank lines, which would leave the pane nearly empty.
    fn rows(&self) -> Vec<&Row> {
        let (mut rows, mut blanks) = (Vec::new(), Vec::new());
        for row in self.terminal.screen().all_rows() {
            if row.chars().any(|character| character != ' ') {
                rows.append(&mut blanks);
                rows.push(row);
            } else if blanks.len() < MOST_BLANK_ROWS || self.content != Content::Log {
                blanks.push(row);
            }
        }
        rows
    }

    fn last_top(&self) -> usize {
        self.rows().len().saturating_sub(self.height)
    }

    fn top(&self) -> usize {
        match self.view {
            View::Held(top) => top.min(self.last_top()),
            _ => self.resting_top(),
        }
    }

    fn resting_top(&self) -> usize {
        if self.content == Content::Log { self.last_top() } else { 0 }
    }

    /// Whether the pane holds all of a question, and has been scrolled to its end.
    pub fn has_shown_question(&self) -> bool {
        let is_whole = self.terminal.screen().all_rows().count() < HISTORY;
        self.content == Content::Question
            && is_whole
            && self.height > 0
            && self.top() == self.last_top()
    }

    /// The last row on show and how many there are, unless it rests at the end.
    pub fn place(&self) -> Option<(usize, usize)> {
        let rows = self.rows().len();
        (!self.is_following() || self.top() < self.last_top())
            .then(|| (rows.min(self.top() + self.height), rows))
    }

    pub fn follow(&mut self) {
        self.search = None;
        if !self.is_following() {
            self.view = View::Loading;
        }
    }

    pub fn scroll(&mut self, by: Scroll) {
        let rows = match by {
            Scroll::Rows(rows) => rows,
            Scroll::HalfPages(halves) => halves * (self.height as isize / 2).max(1),
        };
        let top = self.top().saturating_add_signed(rows).min(self.last_top());
        if top == self.resting_top() && self.search.is_none() {
            self.follow();
        } else {
            self.view = View::Held(top);
        }
    }

    /// Changes the text that is searched for, and goes to its nearest match above.
    pub fn edit_search(&mut self, edit: impl FnOnce(&mut String)) {
        let mut text = self.search.take().map(|search| search.text).unwrap_or_default();
        edit(&mut text);
        if !matches!(self.view, View::Loading) {
            self.view = View::Held(self.top());
        }
        self.search = Some(Search::new(text, &self.rows(), self.top() + self.height));
        self.reveal();
    }

    pub fn next_match(&mut self, direction: Direction) {
        if let Some(search) = &mut self.search {
            search.step(direction);
        }
        self.reveal();
    }

    fn reveal(&mut self) {
        let row = self.search.as_ref().and_then(Search::row);
        if let Some(row) = row.filter(|row| !(self.top()..self.top() + self.height).contains(row)) {
            self.view = View::Held(row.saturating_sub(self.height / 2));
        }
    }

    pub fn resize(&mut self, area: Rect) {
        self.height = area.height.into();
        let width = usize::from(area.width).max(2);
        if width != self.width() {
            self.terminal.resize(width, REACH);
            if self.search.is_some() {
                self.edit_search(|_| {});
            }
        }
    }

    pub fn draw(&self, area: Rect, buffer: &mut Buffer) {
        let rows = self.rows().into_iter().enumerate().skip(self.top());
        for (y, (number, row)) in (area.top()..area.bottom()).zip(rows) {
            for (x, (column, cell)) in
                (area.left()..area.right()).zip(row.cells().iter().enumerate())
            {
                let mark = self.search.as_ref().and_then(|search| search.style((number, column)));
                // The second half of a wide character has no width.
                if cell.width() > 0 {
                    let style = mark.unwrap_or_else(|| style(cell.pen()));
                    buffer[(x, y)].set_char(cell.char()).set_style(style);
                }
            }
        }
    }
}

fn style(pen: &Pen) -> Style {
    let colour = |colour| match colour {
        avt::Color::Indexed(index) => Color::Indexed(index),
        avt::Color::RGB(rgb) => Color::Rgb(rgb.r, rgb.g, rgb.b),
    };
    let modifiers = [
        (pen.is_bold(), Modifier::BOLD),
        (pen.is_faint(), Modifier::DIM),
        (pen.is_italic(), Modifier::ITALIC),
        (pen.is_underline(), Modifier::UNDERLINED),
        (pen.is_inverse(), Modifier::REVERSED),
        (pen.is_strikethrough(), Modifier::CROSSED_OUT),
    ];
    Style {
        fg: pen.foreground().map(colour),
        bg: pen.background().map(colour),
        add_modifier: modifiers.into_iter().filter(|&(is_on, _)| is_on).map(|(_, it)| it).collect(),
        ..Style::new()
    }
}
