//! Finding text in the rows of the output pane, also where a line has wrapped.

use std::ops::RangeInclusive;

use avt::Row;
use ratatui::style::Style;
use regex::RegexBuilder;

/// A row and a column.
type Place = (usize, usize);

#[derive(Clone, Copy)]
pub enum Direction {
    Up,
    Down,
}

pub struct Search {
    pub text: String,
    /// From top to bottom.
    matches: Vec<RangeInclusive<Place>>,
    current: usize,
}

impl Search {
    /// The current match is the last one above the row `below`.
    pub fn new(text: String, rows: &[&Row], below: usize) -> Self {
        let matches = find(&text, rows).unwrap_or_default();
        let current = matches.partition_point(|found| found.start().0 < below).saturating_sub(1);
        Self { text, matches, current }
    }

    pub fn step(&mut self, direction: Direction) {
        let next = match direction {
            Direction::Up => self.current + self.matches.len().saturating_sub(1),
            Direction::Down => self.current + 1,
        };
        self.current = next.checked_rem(self.matches.len()).unwrap_or(0);
    }

    pub fn row(&self) -> Option<usize> {
        self.matches.get(self.current).map(|found| found.start().0)
    }

    pub fn tally(&self) -> String {
        match self.matches.len() {
            0 if self.text.is_empty() => String::new(),
            0 => "no match".to_owned(),
            count => format!("match {} of {count}", self.current + 1),
        }
    }

    /// How a cell is marked, if it is in a match. Reversed text shows in any theme, and without colour.
    pub fn style(&self, place: Place) -> Option<Style> {
        let index = self.matches.partition_point(|found| *found.end() < place);
        self.matches.get(index).filter(|found| found.contains(&place))?;
        let marked = Style::new().reversed();
        Some(if index == self.current { marked.yellow().bold().underlined() } else { marked })
    }
}

fn find(text: &str, rows: &[&Row]) -> Option<Vec<RangeInclusive<Place>>> {
    let pattern = RegexBuilder::new(&regex::escape(text))
        .case_insensitive(!text.contains(char::is_uppercase))
        .build()
        .ok()
        .filter(|_| !text.is_empty())?;
    let mut matches = Vec::new();
    // A whole line, and the place of each of its bytes.
    let (mut line, mut places) = (String::new(), Vec::new());
    for (number, row) in rows.iter().enumerate() {
        for (column, cell) in row.cells().iter().enumerate().filter(|(_, cell)| cell.width() > 0) {
            line.push(cell.char());
            places.resize(line.len(), (number, column));
        }
        if !row.wraps_to_next() || number + 1 == rows.len() {
            let found = pattern.find_iter(&line);
            matches.extend(found.map(|found| places[found.start()]..=places[found.end() - 1]));
            line.clear();
            places.clear();
        }
    }
    Some(matches)
}
