//! What a sequence does to text that is read as a log, where there are lines but no screen.

use super::scan::Token;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Up (negative) or down by so many lines, and perhaps to the start of that line.
    Lines {
        by: isize,
        to_start: bool,
    },
    Columns(isize),
    ToColumn(usize),
    /// To a place on the screen, whose position in the log is unknown.
    Jump {
        row: usize,
        column: Option<usize>,
    },
    /// The screen is cleared or swapped. What it showed stays in the log.
    NewPage,
    EraseToEnd,
    EraseToStart,
    EraseLine,
    EraseBelow,
    Blank(usize),
    Delete(usize),
    Insert(usize),
    Repeat(usize),
    Save,
    Restore,
}

impl Edit {
    pub fn of(token: Token<'_>) -> Option<Self> {
        let csi = match token {
            Token::Csi(csi) => csi,
            Token::Escape(b"7") => return Some(Self::Save),
            Token::Escape(b"8") => return Some(Self::Restore),
            Token::Escape(b"c") => return Some(Self::NewPage),
            Token::Escape(b"M") => return Some(Self::Lines { by: -1, to_start: false }),
            Token::Escape(b"D") => return Some(Self::Lines { by: 1, to_start: false }),
            Token::Escape(b"E") => return Some(Self::Lines { by: 1, to_start: true }),
            _ => return None,
        };
        if let (Some(b'?'), b'h' | b'l') = (csi.marker, csi.action) {
            let swaps = csi.numbers().any(|mode| matches!(mode, 47 | 1047 | 1049));
            return swaps.then_some(Self::NewPage);
        }
        let action = csi.standard().filter(|&action| action != b'm')?;
        let count = csi.count(0);
        Some(match (action, csi.number(0)) {
            (b'A' | b'F', _) => Self::Lines { by: -(count as isize), to_start: action == b'F' },
            (b'B' | b'e' | b'E', _) => Self::Lines { by: count as isize, to_start: action == b'E' },
            (b'C' | b'a', _) => Self::Columns(count as isize),
            (b'D', _) => Self::Columns(-(count as isize)),
            (b'G' | b'`', _) => Self::ToColumn(count - 1),
            (b'H' | b'f', _) => Self::Jump { row: count - 1, column: Some(csi.count(1) - 1) },
            (b'd', _) => Self::Jump { row: count - 1, column: None },
            (b'J', 0) => Self::EraseBelow,
            (b'J', 2) => Self::NewPage,
            (b'K', 0) => Self::EraseToEnd,
            (b'K', 1) => Self::EraseToStart,
            (b'K', 2) => Self::EraseLine,
            (b'X', _) => Self::Blank(count),
            (b'P', _) => Self::Delete(count),
            (b'@', _) => Self::Insert(count),
            (b'b', _) => Self::Repeat(count),
            (b's', 0) => Self::Save,
            (b'u', 0) => Self::Restore,
            _ => return None,
        })
    }
}
