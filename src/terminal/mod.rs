//! Terminals as data: a job's screen, the modes that it sets, and the bytes that keys send.

mod clusters;
mod emulator;
mod key;
mod modes;
mod paint;
mod place;
mod screen;
mod typed;

use serde::{Deserialize, Serialize};

pub use key::{DetachKey, Key};
pub use modes::Modes;
pub use screen::Screen;
pub use typed::{DetachWatch, is_answer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub rows: u16,
    pub cols: u16,
}

impl Size {
    /// The nearest size that a screen can have. A terminal that knows no size reports zero.
    pub fn clamped(self) -> Self {
        let or = |value, default| if value == 0 { default } else { value };
        Self {
            rows: or(self.rows, Self::default().rows).min(500),
            cols: or(self.cols, Self::default().cols).clamp(2, 1000),
        }
    }
}

impl Default for Size {
    fn default() -> Self {
        Self { rows: 24, cols: 80 }
    }
}
