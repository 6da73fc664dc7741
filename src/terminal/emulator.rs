//! A terminal emulator that does its work late, and skips what would only scroll away.
//!
//! Output waits in a backlog until someone looks. Most of it is lines of coloured text, and once
//! two screens' worth of those have followed a point (one to reach the bottom from anywhere, one to
//! scroll all else off), nothing between the last drawing and that point can show.

use std::fmt::Write;

use avt::ansi::Function;
use memchr::memmem;

use super::Size;
use super::clusters::Clusters;
use crate::text::Attributes;

/// The backlog is worked off at about the cost of this many bytes of text.
const MOST_WORK: usize = 48 << 10;
/// What a sequence counts as if it can touch every cell.
const WHOLE_SCREEN_WORK: usize = 1 << 10;

#[derive(Debug)]
struct Checkpoint {
    /// The start of a line in the backlog.
    at: usize,
    attributes: Attributes,
    lines_since: usize,
}

enum Cells {
    Live(Box<avt::Terminal>),
    /// As the sequences that draw them, which are many times smaller.
    Packed(String),
}

pub struct Emulator {
    size: Size,
    cells: Cells,
    pub clusters: Clusters,
    backlog: String,
    extra_work: usize,
    /// From here on, the backlog is only lines.
    lines_from: usize,
    checkpoint: Option<Checkpoint>,
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        Self {
            size: size.clamped(),
            cells: Cells::Packed(String::new()),
            clusters: Clusters::default(),
            backlog: String::new(),
            extra_work: 0,
            lines_from: 0,
            checkpoint: None,
        }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// Adds text for a screen that scrolls as a whole, written with `attributes`.
    pub fn push_lines(&mut self, text: &str, attributes: Attributes) {
        self.backlog.push_str(text);
        if let Some(checkpoint) = &mut self.checkpoint {
            checkpoint.lines_since += memchr::memchr_iter(b'\n', text.as_bytes()).count();
            if checkpoint.lines_since >= 2 * usize::from(self.size.rows) {
                let mut skip = String::from("\r");
                let _ = write!(skip, "{}", checkpoint.attributes);
                self.backlog.replace_range(self.lines_from..checkpoint.at, &skip);
                self.checkpoint = None;
            }
        }
        if self.checkpoint.is_none()
            && let Some(end) = memmem::rfind(text.as_bytes(), b"\r\n")
        {
            let rest = &text.as_bytes()[end + 2..];
            let at = self.backlog.len() - rest.len();
            self.checkpoint = Some(Checkpoint { at, attributes, lines_since: 0 });
        }
        self.keep_up();
    }

    /// Adds a sequence that changes nothing but the attributes or the cursor's own line.
    pub fn push_within_line(&mut self, sequence: &[u8]) {
        self.backlog.extend(sequence.iter().map(|&byte| char::from(byte)));
        self.keep_up();
    }

    /// Adds anything else.
    pub fn push_drawing(&mut self, text: &str, touches_all: bool) {
        self.backlog.push_str(text);
        self.extra_work += if touches_all { WHOLE_SCREEN_WORK } else { 0 };
        (self.lines_from, self.checkpoint) = (self.backlog.len(), None);
        self.keep_up();
    }

    fn keep_up(&mut self) {
        if self.backlog.len() + self.extra_work > MOST_WORK {
            self.terminal();
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.terminal().resize(size.cols.into(), size.rows.into());
        self.size = size;
    }

    /// The emulator, up to date.
    pub fn terminal(&mut self) -> &mut avt::Terminal {
        let terminal = self.cells.unpack(self.size);
        if !self.backlog.is_empty() {
            // One at a time, because rows that scroll off are freed only between calls.
            for function in avt::Parser::new().feed(&self.clusters.fold(&self.backlog)) {
                terminal.execute(match function {
                    Function::Rep(count) => Function::Rep(count.min(self.size.cols)),
                    other => other,
                });
            }
            self.backlog.clear();
            (self.extra_work, self.lines_from, self.checkpoint) = (0, 0, None);
        }
        terminal
    }

    /// Packs the cells away, and hands over the emulator that held them.
    pub fn pack(&mut self) -> avt::Terminal {
        let packed = self.terminal().dump();
        self.backlog = String::new();
        let terminal = std::mem::replace(self.terminal(), blank(Size { rows: 1, cols: 1 }));
        self.cells = Cells::Packed(packed);
        terminal
    }

    pub fn is_packed(&self) -> bool {
        matches!(self.cells, Cells::Packed(_))
    }
}

impl Cells {
    fn unpack(&mut self, size: Size) -> &mut avt::Terminal {
        match self {
            Self::Live(terminal) => terminal,
            Self::Packed(packed) => {
                let mut terminal = blank(size);
                terminal.feed(packed.as_str());
                *self = Self::Live(Box::new(terminal));
                self.unpack(size)
            }
        }
    }
}

fn blank(size: Size) -> avt::Terminal {
    avt::Terminal::new(size.cols.into(), size.rows.into()).expect("a clamped size is never zero")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_lines_never_reaches_the_cells() {
        let mut emulator = Emulator::new(Size::default());
        for _ in 0..1000 {
            emulator.push_within_line(b"\x1b[32m");
            emulator.push_lines(&"a line\r\n".repeat(500), Attributes::default());
        }
        assert!(emulator.is_packed());
        assert!(emulator.backlog.capacity() < MOST_WORK);
    }

    #[test]
    fn the_backlog_is_bounded_without_line_ends() {
        let mut emulator = Emulator::new(Size::default());
        (0..100).for_each(|_| emulator.push_lines(&"x".repeat(4096), Attributes::default()));
        (0..100_000).for_each(|_| emulator.push_within_line(b"\x1b[m"));
        assert!(emulator.backlog.capacity() <= 2 * MOST_WORK);
    }
}
