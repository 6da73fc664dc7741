//! Aligned columns, in which no cell can drive the terminal.

use clap::builder::styling::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::console::{self, Palette};

const GAP: usize = 2;
/// The last column keeps this much, however narrow the terminal.
const NARROWEST: usize = 20;

pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn new(text: impl ToString) -> Self {
        Self::styled(text, Style::new())
    }

    pub fn styled(text: impl ToString, style: Style) -> Self {
        Self { text: shx::text::escape(&text.to_string()).into_owned(), style }
    }
}

/// On a terminal, the last column is cut to fit. A column that is empty in every row is left out.
pub fn render<const N: usize>(headings: Option<[&str; N]>, rows: &[[Cell; N]]) -> String {
    let headings =
        headings.map(|headings| headings.map(|heading| Cell::styled(heading, super::DIM)));
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widest = rows.iter().map(|row| row[column].text.width()).max().unwrap_or(0);
        if widest == 0 {
            0
        } else {
            widest.max(headings.as_ref().map_or(0, |row| row[column].text.width())) + GAP
        }
    });
    let room = console::width()
        .map(|width| width.saturating_sub(widths[..N - 1].iter().sum()).max(NARROWEST));
    let (palette, mut table) = (Palette::of_stdout(), String::new());
    for row in headings.iter().chain(rows) {
        for (cell, &width) in row[..N - 1].iter().zip(&widths).filter(|(_, width)| **width > 0) {
            table.push_str(&palette.paint(cell.style, &cell.text));
            table.extend(std::iter::repeat_n(' ', width - cell.text.width()));
        }
        let last = &row[N - 1];
        table.push_str(
            &palette.paint(last.style, &fit(&last.text, room.filter(|_| headings.is_some()))),
        );
        table.push('\n');
    }
    table
}

/// Cuts text to so many columns, with a mark where it was cut.
pub fn fit(text: &str, room: Option<usize>) -> String {
    let Some(mut room) = room.filter(|&room| text.width() > room) else { return text.to_owned() };
    let fits = |c: &char| {
        room = room.saturating_sub(c.width().unwrap_or(0));
        room > 0
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
