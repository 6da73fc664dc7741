//! Draws an emulator's screen on a real terminal, with sequences that all terminals know.
//!
//! The emulator's own dump is meant for another of its kind: it places the cursor with a string
//! that others print as garbage, and starts by overwriting the top of the screen.

use std::fmt::Write;

use avt::{Cell, Cursor, Row, Terminal};

use super::clusters::Clusters;
use super::modes::{Pen, Settings};
use crate::text::{Attributes, Color};

/// The terminal is used up: saved positions can be read only by going to them.
pub fn restore(
    mut terminal: Terminal,
    clusters: &Clusters,
    settings: &Settings,
    names_rows: bool,
) -> String {
    let mut painter = Painter { out: String::new(), clusters, row: 0 };
    let cursor = terminal.cursor();
    let shown: Vec<Row> = terminal.screen().visible_rows().cloned().collect();
    terminal.feed("\x1b8");
    let saved = terminal.cursor();

    settings.screens[0].redo_keyboard(&mut painter.out);
    if let Some(mode) = settings.alternate {
        terminal.feed("\x1b[?1049l");
        let primary: Vec<Row> = terminal.screen().visible_rows().cloned().collect();
        // An empty one is left out, so that the user's own screen is there to come back to.
        if names_rows || primary.iter().any(|row| !used(row).is_empty()) {
            painter.primary(&primary, terminal.cursor().row, names_rows);
            painter.go_to(&primary, terminal.cursor());
        }
        let pen = settings.screens[0].saved.unwrap_or_default();
        painter.with_pen(&pen, &format!("\x1b[?{mode}h"));
        painter.out.push_str("\x1b[H\x1b[2J");
        painter.row = 0;
        settings.screens[1].redo_keyboard(&mut painter.out);
        painter.rows(&shown, shown.len() - 1, false);
    } else {
        let lowest = if names_rows { cursor.row.max(saved.row) } else { cursor.row };
        painter.primary(&shown, lowest, names_rows);
    }

    if let Some(pen) = &settings.screens[usize::from(settings.alternate.is_some())].saved {
        painter.go_to(&shown, Cursor { row: saved.row.min(painter.row), ..saved });
        painter.with_pen(pen, "\x1b7");
    }
    if settings.margins.is_some() || settings.pen.origin {
        if let Some((top, bottom)) = settings.margins {
            let _ = write!(painter.out, "\x1b[{top};{bottom}r");
        }
        painter.out.push_str(if settings.pen.origin { "\x1b[?6h" } else { "" });
        let _ = write!(painter.out, "\x1b[{}H", settings.row_number(cursor.row));
        painter.row = cursor.row;
    }
    painter.go_to(&shown, cursor);
    settings.redo(&mut painter.out);
    painter.out
}

/// Between its methods, the real terminal's attributes are reset.
struct Painter<'a> {
    out: String,
    clusters: &'a Clusters,
    /// The row of the job's screen that the real cursor is on.
    row: usize,
}

impl Painter<'_> {
    /// A job that only ever moves relative to the cursor is drawn from where the cursor is, as if
    /// it had been started there. For another, the screen is first scrolled clear.
    fn primary(&mut self, rows: &[Row], lowest: usize, names_rows: bool) {
        self.out.push('\r');
        if names_rows {
            self.out.push_str(&"\n".repeat(rows.len() - 1));
            self.out.push_str("\x1b[H");
        }
        self.out.push_str("\x1b[J");
        let last = rows.iter().rposition(|row| !used(row).is_empty()).unwrap_or(0);
        self.rows(rows, last.max(lowest), true);
    }

    fn rows(&mut self, rows: &[Row], last: usize, keep_wraps: bool) {
        for (index, row) in rows[..=last].iter().enumerate() {
            // A line that wraps by itself can be copied, and reflowed, as one line.
            let wraps = keep_wraps
                && row.wraps_to_next()
                && index < last
                && !used(&rows[index + 1]).is_empty();
            self.cells(if wraps { row.cells() } else { used(row) });
            if index < last && !wraps {
                self.out.push_str("\r\n");
            }
        }
        self.row = last;
    }

    fn cells(&mut self, cells: &[Cell]) {
        let mut pen = avt::Pen::default();
        for cell in cells.iter().filter(|cell| cell.width() > 0) {
            if *cell.pen() != pen {
                pen = *cell.pen();
                let _ = write!(self.out, "{}", attributes(&pen));
            }
            self.clusters.unfold(cell.char(), &mut self.out);
        }
        if !pen.is_default() {
            self.out.push_str("\x1b[0m");
        }
    }

    fn go_to(&mut self, rows: &[Row], to: Cursor) {
        if to.row != self.row {
            let direction = if to.row < self.row { 'A' } else { 'B' };
            let _ = write!(self.out, "\x1b[{}{direction}", to.row.abs_diff(self.row));
            self.row = to.row;
        }
        // Only writing the last cell leaves the cursor past it, about to wrap.
        let cells = rows[to.row].cells();
        let last = cells.iter().rposition(|cell| cell.width() > 0).unwrap_or(0);
        let column = if to.col < cells.len() { to.col } else { last };
        let _ = write!(self.out, "\x1b[{}G", column + 1);
        if column != to.col {
            self.cells(&cells[column..]);
        }
    }

    /// Sends a sequence that saves the pen along with the cursor.
    fn with_pen(&mut self, pen: &Pen, sequence: &str) {
        Pen::default().change(pen, &mut self.out);
        self.out.push_str(sequence);
        pen.change(&Pen::default(), &mut self.out);
    }
}

/// A row without the blank cells at its end.
fn used(row: &Row) -> &[Cell] {
    let last = row.cells().iter().rposition(|cell| *cell != Cell::default());
    &row.cells()[..last.map_or(0, |last| last + 1)]
}

fn attributes(pen: &avt::Pen) -> Attributes {
    let color = |color| match color {
        avt::Color::Indexed(index) => Color::Indexed(index),
        avt::Color::RGB(avt::Rgb { r, g, b }) => Color::Rgb(r, g, b),
    };
    let mut attributes = Attributes::default();
    attributes.foreground = pen.foreground().map(color);
    attributes.background = pen.background().map(color);
    let styles = [
        (1, pen.is_bold()),
        (2, pen.is_faint()),
        (3, pen.is_italic()),
        (4, pen.is_underline()),
        (5, pen.is_blink()),
        (7, pen.is_inverse()),
        (9, pen.is_strikethrough()),
    ];
    styles.into_iter().filter(|(_, on)| *on).for_each(|(code, _)| attributes.set(code));
    attributes
}
