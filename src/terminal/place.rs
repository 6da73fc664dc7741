//! Where the cursor is among the lines that a job has drawn, as far as can be told without a screen.

use crate::text::{Edit, Token};

/// More lines than any screen has.
const UNKNOWN: usize = 999;

#[derive(Clone, Debug, Default)]
pub struct Place {
    now: Spot,
    /// Until it is restored.
    saved: Option<Spot>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Spot {
    /// The most lines below the cursor that can have been drawn on.
    below: usize,
    line_has_text: bool,
}

impl Place {
    pub fn take(&mut self, token: Token<'_>) {
        let now = &mut self.now;
        if let Token::Text(text) = token {
            let (line, lines) = match text.rsplit_once('\n') {
                Some((_, line)) if now.below == 0 => (line, 1),
                Some((_, line)) => (line, text.matches('\n').count()),
                None => (text, 0),
            };
            if lines > 0 {
                *now = Spot {
                    below: now.below.saturating_sub(lines),
                    line_has_text: lines <= now.below,
                };
            }
            now.line_has_text |= line.contains(|character: char| !character.is_control());
            return;
        }
        match Edit::of(token) {
            Some(Edit::Lines { by, .. }) => {
                *now = Spot {
                    below: now.below.saturating_add_signed(-by).min(UNKNOWN),
                    line_has_text: true,
                };
            }
            Some(Edit::Jump { .. }) => *now = Spot { below: UNKNOWN, line_has_text: true },
            Some(Edit::EraseBelow) => now.below = 0,
            Some(Edit::EraseLine) => now.line_has_text = false,
            // Coming back from the alternate screen clears nothing.
            Some(Edit::NewPage) if !matches!(token, Token::Csi(csi) if csi.marker.is_some()) => {
                *now = Spot::default();
            }
            Some(Edit::Save) => self.saved = Some(*now),
            Some(Edit::Restore) => *now = self.saved.take().unwrap_or(*now),
            _ => {}
        }
    }

    pub fn is_at_bottom(&self) -> bool {
        self.now.below == 0
    }

    pub fn is_saved(&self) -> bool {
        self.saved.is_some()
    }

    pub fn fresh_line(&self) -> String {
        match self.now {
            Spot { below: 0, line_has_text: false } => String::new(),
            Spot { below: 0, .. } => "\r\n".to_owned(),
            Spot { below, .. } => format!("\x1b[{below}B\r\n"),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::terminal::Modes;

    #[test]
    fn a_fresh_line_is_below_all_that_was_drawn() {
        for (shown, fresh_line, has_room) in [
            ("", "", true),
            ("line\r\n\x1b[m", "", true),
            ("prompt> ", "\r\n", true),
            ("50%\r", "\r\n", true),
            ("a\r\nb\r\n\x1b[2A", "\x1b[2B\r\n", false),
            ("a\r\nb\r\n\x1b[2Ac\r\nd\r\n\r\n", "", true),
            ("\x1b[5;5Hx", "\x1b[999B\r\n", false),
            ("\x1b[H\x1b[Jready\r\n", "", true),
            ("\x1b[?1049h\x1b[5;5Hx", "", false),
            ("\x1b[?1049h\x1b[5;5Hx\x1b[?1049l", "", true),
            ("\x1b7", "", false),
            ("\x1b[3", "", false),
        ] {
            let mut modes = Modes::default();
            modes.watch(shown.as_bytes());
            assert_eq!(modes.fresh_line(), fresh_line.as_bytes(), "{shown:?}");
            assert_eq!(modes.has_room_below(), has_room, "{shown:?}");
        }
    }
}
