//! Recorded output, made safe to show on a terminal that it was not written for.
//!
//! Only what is known to be harmless passes: text, colour, and redraws within the replayed lines.

use std::io::Write;

use super::Attributes;
use super::edit::Edit;
use super::scan::{Scanner, Token, until_control};

#[derive(Debug, Default)]
pub struct Replay {
    scanner: Scanner,
    shown: Shown,
}

impl Replay {
    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        self.scanner.scan(bytes, |token| self.shown.take(token, out));
    }

    /// Leaves the cursor below any redrawn lines and the attributes reset, and starts afresh.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.scanner.finish(|token| self.shown.take(token, out));
        let mut shown = std::mem::take(&mut self.shown);
        if shown.attributes.any() {
            out.extend(b"\x1b[0m");
        }
        if shown.below > 0 {
            shown.new_page(out);
        }
    }
}

#[derive(Debug, Default)]
struct Shown {
    attributes: Attributes,
    /// How many replayed lines are above and below the cursor, and so may be redrawn.
    above: usize,
    below: usize,
    line_has_text: bool,
    /// The row of the job's screen that the cursor is on, if a jump has told.
    screen_row: Option<usize>,
    /// The value of `above` where the cursor was saved.
    saved: Option<usize>,
}

impl Shown {
    fn take(&mut self, token: Token<'_>, out: &mut Vec<u8>) {
        match token {
            Token::Text(text) => self.text(text, out),
            Token::Csi(csi) if csi.standard() == Some(b'm') => {
                self.attributes.apply(&csi);
                out.extend(csi.raw);
            }
            _ => match (Edit::of(token), token) {
                (Some(Edit::Lines { by, to_start }), _) => self.go(by, to_start, out),
                (Some(Edit::Jump { row, column }), _) => self.jump(row, column, out),
                (Some(Edit::NewPage), _) => self.new_page(out),
                (Some(Edit::Save), _) => self.saved = Some(self.above),
                (Some(Edit::Restore), _) => match self.saved {
                    Some(above) => self.go(above as isize - self.above as isize, true, out),
                    None => self.new_page(out),
                },
                (Some(edit), Token::Csi(csi)) => {
                    self.below = if edit == Edit::EraseBelow { 0 } else { self.below };
                    out.extend(csi.raw);
                }
                _ => {}
            },
        }
    }

    fn text(&mut self, mut text: &str, out: &mut Vec<u8>) {
        loop {
            let (lines, rest) = until_control(text);
            if !lines.is_empty() {
                out.extend(lines.as_bytes());
                self.went_down(memchr::memchr_iter(b'\n', lines.as_bytes()).count());
                self.line_has_text = !lines.ends_with('\n');
            }
            let Some((control, rest)) = rest else { return };
            if matches!(control, '\r' | '\x08') {
                out.push(control as u8);
            }
            text = rest;
        }
    }

    fn went_down(&mut self, lines: usize) {
        self.above += lines;
        self.below = self.below.saturating_sub(lines);
        self.screen_row = self.screen_row.map(|row| row + lines);
    }

    fn go(&mut self, by: isize, to_start: bool, out: &mut Vec<u8>) {
        let lines = by.unsigned_abs();
        if by > 0 {
            // Moving down does not scroll, so a line that is not there yet needs a line feed.
            if self.below > 0 {
                let _ = write!(out, "\x1b[{}B", lines.min(self.below));
            }
            if lines > self.below {
                out.push(b'\n');
            }
            self.went_down(lines.min(self.below + 1));
        } else if lines > self.above {
            return self.new_page(out);
        } else if lines > 0 {
            let _ = write!(out, "\x1b[{lines}A");
            (self.above, self.below) = (self.above - lines, self.below + lines);
            self.screen_row = None;
            self.line_has_text = true;
        }
        if to_start {
            out.push(b'\r');
        }
    }

    fn jump(&mut self, row: usize, column: Option<usize>, out: &mut Vec<u8>) {
        if self.screen_row != Some(row) || (row, column) == (0, Some(0)) {
            self.new_page(out);
            self.screen_row = Some(row);
        }
        if let Some(column) = column {
            let _ = write!(out, "\x1b[{}G", column + 1);
        }
    }

    fn new_page(&mut self, out: &mut Vec<u8>) {
        if self.below > 0 {
            let _ = write!(out, "\x1b[{}B", self.below);
        }
        if self.below > 0 || self.line_has_text {
            out.extend(b"\r\n");
        }
        *self = Self { attributes: self.attributes, ..Self::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terminal::Modes;
    use crate::text::samples;

    fn of_pieces(pieces: &[&[u8]]) -> String {
        let (mut replay, mut out) = (Replay::default(), Vec::new());
        pieces.iter().for_each(|piece| replay.push(piece, &mut out));
        replay.finish(&mut out);
        String::from_utf8(out).unwrap()
    }

    fn of(text: &str) -> String {
        of_pieces(&[text.as_bytes()])
    }

    #[test]
    fn text_colour_and_progress_bars_pass_unchanged() {
        let text = "\x1b[1;31mé\x1b[22;39m\t1%\r\x1b[K2%\x08\r\na\nb\n\x1b[2Ac\nd\n";
        assert_eq!(of(text), text);
    }

    #[test]
    fn attributes_left_set_are_reset() {
        assert_eq!(of("\x1b[1;31ma\x1b[39m"), "\x1b[1;31ma\x1b[39m\x1b[0m");
    }

    #[test]
    fn queries_and_settings_are_dropped() {
        let noise = "\x1b[6n\x1b[c\x1b[>4;2m\x1b[?1000h\x1b]52;c;?\x07\x1b]0;t\x07\x1bP+q\x1b\\\
                     \x1b(0\x0e\x05\x07\u{9b}\x1b[2;5r\x1b[>1u\x1b[21t";
        assert_eq!(of(&format!("a{noise}b\x1b[3")), "ab");
    }

    #[test]
    fn replay_leaves_the_terminal_and_what_it_showed_alone() {
        samples::check(300, |rng| {
            let bytes = samples::hostile(rng);
            let replayed = of_pieces(&[&bytes]);
            assert_eq!(of_pieces(&samples::split(rng, &bytes)), replayed);

            let mut modes = Modes::default();
            modes.watch(replayed.as_bytes());
            assert_eq!(modes.undo(), b"");

            let mut terminal = avt::Terminal::with_scrollback(40, 20, None).unwrap();
            terminal.feed(["$ shx tail 7\r\n", &replayed]);
            assert_eq!(terminal.screen().text()[0], "$ shx tail 7");
        });
    }
}
