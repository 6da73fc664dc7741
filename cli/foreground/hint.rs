//! Telling the user, once a job has run for a while, how to get the prompt back.

use std::time::Duration;

use clap::builder::styling::Style;
use shx::output::Stream;
use shx::terminal::DetachKey;
use shx::units::brief;

use super::seat::Seat;
use super::tty::Mode;
use crate::console::{self, Palette, notice};

/// How long after the start, or after the last key.
const AFTER: Duration = Duration::from_secs(3);
const SECOND: Duration = Duration::from_secs(1);

/// How to press the key. tmux takes the first Ctrl+B for itself, and passes on the second.
pub fn press(key: DetachKey) -> String {
    let in_tmux = std::env::var_os("TMUX").is_some_and(|value| !value.is_empty());
    format!("{key}{}", if in_tmux && key == DetachKey::default() { " twice" } else { "" })
}

pub struct Hint {
    key: DetachKey,
    is_done: bool,
}

impl Hint {
    pub fn new(seat: &Seat, key: DetachKey) -> Self {
        Self { key, is_done: seat.is_guest() || (key.0.is_none() && seat.timeout.is_none()) }
    }

    /// Shows or hides it as is due, and returns when to do that again.
    pub fn update(&mut self, seat: &Seat, mode: Mode) -> Option<Duration> {
        if self.is_done {
            return None;
        }
        let idle = seat.remote.idle();
        let text = (idle >= AFTER)
            .then(|| self.text(seat.timeout.map(|timeout| timeout.saturating_sub(idle))));
        // Keys must get through even when the output is stalled.
        let Some(mut display) = seat.idle_display() else { return Some(SECOND) };
        match (mode, text) {
            // Where the terminal echoes by itself or cannot redraw, it is an ordinary line, said once.
            (Mode::Raw, text) if std::env::var_os("TERM").is_none_or(|term| term != "dumb") => {
                let width = console::width().unwrap_or(usize::MAX) - 1;
                display.set_footer(text.map(|text| {
                    let line: String = format!("shx: {text}").chars().take(width).collect();
                    Palette::of_stdout().paint(Style::new().dimmed(), &line)
                }));
            }
            (Mode::Lines(Some(_)), Some(text)) if display.is_on_fresh_line() => {
                self.is_done = true;
                if display.is_terminal(Stream::Stderr) {
                    notice(text);
                }
            }
            _ => {}
        }
        Some(AFTER.checked_sub(idle).unwrap_or(SECOND - Duration::new(0, idle.subsec_nanos())))
    }

    fn text(&self, left: Option<Duration>) -> String {
        let key = self.key.0.map(|_| format!("{} moves this to the background", press(self.key)));
        let left = left.map(|left| Duration::from_secs(left.as_secs() + 1));
        let left = left.map(|left| format!("{} left in the foreground", brief(left)));
        key.into_iter().chain(left).collect::<Vec<_>>().join("; ")
    }
}
