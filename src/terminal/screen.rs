//! What a terminal job's screen shows, whether or not anyone is looking.

use std::io::Write;

use super::emulator::Emulator;
use super::modes::Settings;
use super::{Size, paint};
use crate::text::{Csi, Scanner, Token};

/// A long feed is taken in steps of this many bytes, so that it can be skipped as short ones are.
const STEP: usize = 4096;

pub struct Screen {
    scanner: Scanner,
    state: State,
}

struct State {
    emulator: Emulator,
    settings: Settings,
    /// Whether the job has named rows of the primary screen, so that it matters where they show.
    names_rows: bool,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        Self { scanner: Scanner::default(), state: State::new(size) }
    }

    /// Takes the job's output, and appends to `answers` what a terminal would reply to it.
    pub fn feed(&mut self, bytes: &[u8], answers: &mut Vec<u8>) {
        for step in bytes.chunks(STEP) {
            self.scanner.scan(step, |token| self.state.take(token, answers));
        }
    }

    pub fn resize(&mut self, size: Size) {
        let size = size.clamped();
        if size != self.state.emulator.size() {
            self.state.emulator.resize(size);
            self.state.settings.margins = None;
        }
    }

    /// Draws the screen and makes its settings on a terminal that has none changed, and whose cursor
    /// is on an empty line. What that terminal showed scrolls up, and the job's next bytes can follow.
    pub fn restore(&mut self) -> Vec<u8> {
        let State { emulator, settings, names_rows } = &mut self.state;
        let drawn = paint::restore(emulator.pack(), &emulator.clusters, settings, *names_rows);
        [drawn.as_bytes(), self.scanner.unfinished()].concat()
    }

    /// A line for each row, down to the last with text.
    pub fn text(&mut self) -> String {
        let emulator = &mut self.state.emulator;
        let mut text = String::new();
        for row in emulator.pack().screen().visible_rows() {
            row.chars().for_each(|character| emulator.clusters.unfold(character, &mut text));
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        let end = text.trim_end_matches('\n').len();
        text.truncate(if end == 0 { 0 } else { end + 1 });
        text
    }

    pub fn application_cursor_keys(&self) -> bool {
        self.state.settings.is_on(1) == Some(true)
    }

    /// Gives back most of the memory, for when the job has gone quiet.
    pub fn rest(&mut self) {
        if !self.state.emulator.is_packed() {
            self.state.emulator.pack();
        }
    }
}

impl State {
    fn new(size: Size) -> Self {
        Self { emulator: Emulator::new(size), settings: Settings::default(), names_rows: false }
    }

    fn take(&mut self, token: Token<'_>, answers: &mut Vec<u8>) {
        let (pen, margins) = (self.settings.pen, self.settings.margins);
        self.settings.take(token);
        match token {
            Token::Text(text) => {
                // The emulator would read these as the start of sequences, which few terminals do.
                let has_c1 = memchr::memchr(0xc2, text.as_bytes()).is_some();
                let cleaned =
                    has_c1.then(|| text.replace(|c| matches!(c, '\u{80}'..='\u{9f}'), ""));
                let text = cleaned.as_deref().unwrap_or(text);
                if margins.is_none() && pen == self.settings.pen {
                    self.emulator.push_lines(text, pen.attributes);
                } else {
                    self.emulator.push_drawing(text, false);
                }
            }
            Token::Escape(b"c") => {
                self.emulator = Emulator::new(self.emulator.size());
                self.names_rows = true;
            }
            // Resetting the attributes comes with this, every time, under most terminal types.
            Token::Escape(b"(B") if pen == self.settings.pen => {}
            Token::Escape(b"\\") | Token::Osc(_) => {}
            Token::Escape(body) => {
                let sequence = format!("\x1b{}", String::from_utf8_lossy(body));
                self.emulator.push_drawing(&sequence, body == b"#8");
            }
            Token::Csi(csi) => match (csi.standard(), csi.action) {
                (Some(b'm' | b'K' | b'G' | b'C' | b'D'), _) => {
                    self.emulator.push_within_line(csi.raw)
                }
                (_, b'n' | b'c' | b't' | b'q') => self.answer(&csi, answers),
                (_, b'p') if csi.intermediate == Some(b'$') => self.answer(&csi, answers),
                _ => self.draw(&csi, margins),
            },
        }
        // Terminals restore the character sets along with the cursor, and the emulator does not.
        let now = self.settings.pen;
        if !matches!(token, Token::Text(_))
            && (now.charsets, now.shifted) != (pen.charsets, pen.shifted)
        {
            let mut change = String::new();
            pen.change(&now, &mut change);
            self.emulator.push_drawing(&change, false);
        }
    }

    fn draw(&mut self, csi: &Csi<'_>, margins_before: Option<(u16, u16)>) {
        let rows = self.emulator.size().rows;
        let mut sequence = String::from_utf8_lossy(csi.raw);
        if csi.standard() == Some(b'r') {
            // A terminal ends the region at its last row, where the emulator would ignore it.
            let margins = self.settings.margins.map(|(top, bottom)| match bottom {
                0 => (top, rows),
                _ => (top, bottom.min(rows)),
            });
            self.settings.margins = match margins {
                Some((top, bottom)) if top >= bottom => margins_before,
                _ => margins.filter(|&margins| margins != (1, rows)),
            };
            let (top, bottom) = self.settings.margins.unwrap_or((1, rows));
            sequence = format!("\x1b[{top};{bottom}r").into();
        }
        self.names_rows |= self.settings.alternate.is_none()
            && matches!(csi.standard(), Some(b'H' | b'f' | b'd' | b'r'));
        let touches_all = match csi.action {
            b'h' => csi.numbers().any(|mode| matches!(mode, 47 | 1047 | 1049)),
            action => matches!(action, b'J' | b'S' | b'T' | b'L' | b'M'),
        };
        self.emulator.push_drawing(&sequence, touches_all);
    }

    fn answer(&mut self, query: &Csi<'_>, out: &mut Vec<u8>) {
        let Size { rows, cols } = self.emulator.size();
        let _ = match (query.marker, query.action, query.number(0)) {
            (None, b'n', 5) => write!(out, "\x1b[0n"),
            (None | Some(b'?'), b'n', 6) => {
                let cursor = self.emulator.terminal().cursor();
                let row = self.settings.row_number(cursor.row);
                let marker = if query.marker.is_some() { "?" } else { "" };
                write!(out, "\x1b[{marker}{row};{}R", (cursor.col + 1).min(cols.into()))
            }
            // A VT220 with colour.
            (None, b'c', 0) => write!(out, "\x1b[?62;22c"),
            (Some(b'>'), b'c', 0) => write!(out, "\x1b[>1;10;0c"),
            (Some(b'>'), b'q', 0) => write!(out, "\x1bP>|shx {}\x1b\\", env!("CARGO_PKG_VERSION")),
            (None, b't', 18) => write!(out, "\x1b[8;{rows};{cols}t"),
            // Later modes are called unknown: the terminal that attaches may well lack them.
            (Some(b'?'), b'p', mode) => {
                let on = self.settings.is_on(mode).filter(|_| mode <= 2004);
                write!(out, "\x1b[?{mode};{}$y", on.map_or(0, |on| 2 - u8::from(on)))
            }
            _ => Ok(()),
        };
    }
}

#[cfg(test)]
mod tests;
