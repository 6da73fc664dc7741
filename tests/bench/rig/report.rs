//! One section's Markdown: its figures, then its goals.

use std::fmt;
use std::ops::Index;

use super::figure::Figure;

pub const SHX: &str = "shx";
pub const MET: &str = "| met |";
pub const MISSED: &str = "| **missed** |";
pub const UNMEASURED: &str = "| not measured |";

/// One figure for each contender.
#[derive(Clone, Default)]
pub struct Row(Vec<(&'static str, Figure)>);

impl Row {
    /// `None` for a peer that is not installed.
    pub fn get(&self, name: &str) -> Option<&Figure> {
        self.0.iter().find(|(each, _)| *each == name).map(|(_, figure)| figure)
    }

    /// shx's figure as a multiple of `name`'s.
    pub fn against(&self, name: &str) -> Option<Figure> {
        self.get(name).map(|&other| self[SHX] / other)
    }
}

impl Index<&str> for Row {
    type Output = Figure;

    fn index(&self, name: &str) -> &Figure {
        self.get(name).unwrap_or_else(|| panic!("{name} did not take part"))
    }
}

impl FromIterator<(&'static str, Figure)> for Row {
    fn from_iter<I: IntoIterator<Item = (&'static str, Figure)>>(figures: I) -> Self {
        Self(figures.into_iter().collect())
    }
}

#[derive(Clone, Copy)]
pub enum Bound {
    AtMost(Figure),
    AtLeast(Figure),
}

impl Bound {
    pub fn holds(self, measured: Figure) -> bool {
        match self {
            Self::AtMost(limit) => (measured - limit).value <= 0.0,
            Self::AtLeast(limit) => (measured - limit).value >= 0.0,
        }
    }
}

#[derive(Default)]
pub struct Report {
    rows: Vec<(String, Row)>,
    goals: Vec<(String, Bound, Option<Figure>)>,
}

impl Report {
    pub fn row(&mut self, what: &str, row: Row) -> Row {
        self.rows.push((what.to_owned(), row.clone()));
        row
    }

    /// A figure that only shx has.
    pub fn alone(&mut self, what: &str, figure: Figure) {
        self.row(what, Row(vec![(SHX, figure)]));
    }

    pub fn goal(&mut self, what: &str, measured: impl Into<Option<Figure>>, bound: Bound) {
        self.goals.push((what.to_owned(), bound, measured.into()));
    }

    fn write_rows(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut columns = vec![SHX];
        for (name, _) in self.rows.iter().flat_map(|(_, row)| &row.0) {
            if !columns.contains(name) {
                columns.push(name);
            }
        }
        writeln!(f, "| | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len()))?;
        for (what, row) in &self.rows {
            write!(f, "| {what} |")?;
            for &name in &columns {
                match row.get(name) {
                    None => write!(f, " |")?,
                    Some(figure) if name == SHX || figure.value <= 0.0 => write!(f, " {figure} |")?,
                    Some(&figure) => write!(f, " {figure} ({}) |", row[SHX] / figure)?,
                }
            }
            writeln!(f)?;
        }
        writeln!(f)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.rows.is_empty() {
            self.write_rows(f)?;
        }
        writeln!(f, "| Goal | Bound | Measured | |\n|---|--:|--:|---|")?;
        for (what, bound, measured) in &self.goals {
            match bound {
                Bound::AtMost(limit) => write!(f, "| {what} | ≤ {limit} |")?,
                Bound::AtLeast(limit) => write!(f, "| {what} | ≥ {limit} |")?,
            }
            match *measured {
                Some(figure) if bound.holds(figure) => writeln!(f, " {figure} {MET}")?,
                Some(figure) => writeln!(f, " {figure} {MISSED}")?,
                None => writeln!(f, " {UNMEASURED}")?,
            }
        }
        Ok(())
    }
}
