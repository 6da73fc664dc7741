//! The line settings of the terminal that stdin is.

use rustix::process::getpgrp;
use rustix::stdio::stdin;
use rustix::termios::{
    InputModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcgetpgrp, tcsetattr,
};

/// Ctrl+C, as a raw terminal sends it.
pub const INTERRUPT: u8 = 0x03;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Keys and output pass untouched, between this terminal and the job's own.
    Raw,
    /// Keys pass untouched to a job's terminal, whose output goes elsewhere.
    Keys,
    /// The terminal goes on editing lines and sending signals. The detach key, if given, ends a line.
    Lines(Option<u8>),
}

pub struct Tty {
    pub mode: Mode,
    /// The settings as they were found, while they are changed.
    found: Option<Termios>,
}

/// Whether the terminal is another process group's, so that reading or setting it would be theft.
pub fn is_in_background() -> bool {
    tcgetpgrp(stdin()).is_ok_and(|group| group != getpgrp())
}

impl Tty {
    pub fn new(mode: Mode) -> Self {
        Self { mode, found: None }
    }

    /// Puts the terminal in `self.mode`, even if it was so before: a shell may have reset it.
    pub fn set(&mut self) {
        let Some(found) = self.found.clone().or_else(|| tcgetattr(stdin()).ok()) else { return };
        let mut wanted = found.clone();
        match self.mode {
            Mode::Lines(None) => return,
            Mode::Lines(Some(key)) => wanted.special_codes[SpecialCodeIndex::VEOL] = key,
            Mode::Raw | Mode::Keys => {
                wanted.make_raw();
                wanted.input_modes |= found.input_modes & InputModes::IUTF8;
                wanted.control_modes = found.control_modes;
            }
        }
        if self.mode == Mode::Keys {
            wanted.output_modes = found.output_modes;
        }
        self.found = Some(found);
        let _ = tcsetattr(stdin(), OptionalActions::Now, &wanted);
    }

    /// A shell that has taken the terminal back has its own settings, which are left alone.
    pub fn restore(&mut self) {
        if let Some(found) = self.found.take_if(|_| !is_in_background()) {
            let _ = tcsetattr(stdin(), OptionalActions::Now, &found);
        }
    }
}
