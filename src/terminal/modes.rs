//! The settings that a program has changed in a terminal: how to make them, and how to undo them.

use std::fmt::Write;

use super::place::Place;
use crate::text::{Attributes, Csi, Scanner, Token};

/// The private modes that are followed: cursor keys, reverse video, wrapping, the cursor, the
/// keypad, side margins, mouse and focus reports, paste, held drawing and other reports.
#[rustfmt::skip]
const SWITCHES: [u16; 24] = [
    1, 5, 7, 9, 12, 25, 45, 66, 67, 69, 1000, 1001, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2004,
    2026, 2031, 2048, 9001,
];
const ON_BY_DEFAULT: [u16; 2] = [7, 25];
/// The commands that change the palette and the text, background and cursor colours. Adding 100
/// gives the command that resets each.
const COLORS: [u16; 4] = [4, 10, 11, 12];
/// Terminals keep their stacks about this deep.
const DEEPEST: usize = 16;
const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;

/// Follows the bytes shown on the user's terminal, to leave it as it was found.
#[derive(Clone, Debug, Default)]
pub struct Modes {
    scanner: Scanner,
    settings: Settings,
    place: Place,
}

impl Modes {
    pub fn watch(&mut self, bytes: &[u8]) {
        self.scanner.scan(bytes, |token| {
            self.settings.take(token);
            if self.settings.alternate.is_none() {
                self.place.take(token);
            }
        });
    }

    /// The bytes that, after `undo`, take the cursor to an empty line below all that was drawn.
    pub fn fresh_line(&self) -> Vec<u8> {
        self.place.fresh_line().into_bytes()
    }

    /// Whether the line below the cursor can be drawn on and wiped again without the job's
    /// drawing being any the worse for it.
    pub fn has_room_below(&self) -> bool {
        let Settings { alternate, margins, in_link, .. } = &self.settings;
        let is_plain = alternate.is_none() && margins.is_none() && !in_link;
        is_plain
            && !self.place.is_saved()
            && self.place.is_at_bottom()
            && !self.scanner.is_unfinished()
    }

    /// The bytes that put back what was changed: none, if nothing was.
    pub fn undo(&self) -> Vec<u8> {
        // CAN ends a sequence or a character, but some terminals end a string only at its terminator.
        let cancel = if self.scanner.is_unfinished() { "\x18\x1b\\" } else { "" };
        (cancel.to_owned() + &self.settings.undo()).into_bytes()
    }
}

/// What is saved and restored along with the cursor's position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Pen {
    pub attributes: Attributes,
    /// The character sets G0 and G1, where they are not ASCII.
    pub charsets: [Option<u8>; 2],
    pub shifted: bool,
    /// Whether rows count from the top margin.
    pub origin: bool,
}

impl Pen {
    /// Changes a terminal from `self` to `to`, but for the origin, which moves the cursor.
    pub fn change(&self, to: &Self, out: &mut String) {
        if self.attributes != to.attributes {
            let _ = write!(out, "{}", to.attributes);
        }
        for (index, slot) in ['(', ')'].into_iter().enumerate() {
            if self.charsets[index] != to.charsets[index] {
                out.extend(['\x1b', slot, to.charsets[index].unwrap_or(b'B').into()]);
            }
        }
        if self.shifted != to.shifted {
            out.push(if to.shifted { SHIFT_OUT } else { SHIFT_IN }.into());
        }
    }
}

/// What the primary and the alternate screen each have their own of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct PerScreen {
    pub saved: Option<Pen>,
    /// The flags of the kitty keyboard protocol: those at the bottom of its stack, and those pushed.
    keyboard: u16,
    pushed: Vec<u16>,
}

impl PerScreen {
    pub fn redo_keyboard(&self, out: &mut String) {
        if self.keyboard != 0 {
            let _ = write!(out, "\x1b[={}u", self.keyboard);
        }
        for flags in &self.pushed {
            let _ = write!(out, "\x1b[>{flags}u");
        }
    }

    fn undo_keyboard(&self, out: &mut String) {
        if !self.pushed.is_empty() {
            let _ = write!(out, "\x1b[<{}u", self.pushed.len());
        }
        if self.keyboard != 0 {
            out.push_str("\x1b[=0u");
        }
    }
}

/// Settings that are each made and undone by one sequence, whatever the others are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Simple {
    /// Bit N is set if `SWITCHES[N]` differs from its default.
    switched: u32,
    insert: bool,
    new_line: bool,
    keypad: bool,
    cursor_shape: u16,
    other_keys: u16,
}

impl Simple {
    fn is_on(&self, index: usize) -> bool {
        (self.switched & 1 << index != 0) != ON_BY_DEFAULT.contains(&SWITCHES[index])
    }

    fn switch(&mut self, mode: u16, on: bool) {
        if let Ok(index) = SWITCHES.binary_search(&mode) {
            self.switched ^= u32::from(self.is_on(index) != on) << index;
        }
    }

    fn change(&self, to: &Self, out: &mut String) {
        let letter = |on| if on { 'h' } else { 'l' };
        for (index, mode) in SWITCHES.iter().enumerate() {
            if self.is_on(index) != to.is_on(index) {
                let _ = write!(out, "\x1b[?{mode}{}", letter(to.is_on(index)));
            }
        }
        for (mode, from, to) in [(4, self.insert, to.insert), (20, self.new_line, to.new_line)] {
            if from != to {
                let _ = write!(out, "\x1b[{mode}{}", letter(to));
            }
        }
        if self.keypad != to.keypad {
            out.push_str(if to.keypad { "\x1b=" } else { "\x1b>" });
        }
        if self.cursor_shape != to.cursor_shape {
            let _ = write!(out, "\x1b[{} q", to.cursor_shape);
        }
        match to.other_keys {
            level if level == self.other_keys => {}
            0 => out.push_str("\x1b[>4m"),
            level => out.push_str(&format!("\x1b[>4;{level}m")),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Settings {
    pub pen: Pen,
    /// The mode by which the alternate screen was entered, while it shows.
    pub alternate: Option<u16>,
    /// The primary screen's, then the alternate screen's.
    pub screens: [PerScreen; 2],
    /// The first and last row that scroll, from one. A last row of zero is the screen's last.
    pub margins: Option<(u16, u16)>,
    simple: Simple,
    /// What was asked for by each push onto the stack of window titles.
    titles: Vec<u16>,
    recolored: [bool; COLORS.len()],
    in_link: bool,
    shows_progress: bool,
}

impl Settings {
    pub fn take(&mut self, token: Token<'_>) {
        match token {
            Token::Text(text) => {
                if let Some(at) = memchr::memrchr2(SHIFT_OUT, SHIFT_IN, text.as_bytes()) {
                    self.pen.shifted = text.as_bytes()[at] == SHIFT_OUT;
                }
            }
            Token::Escape(b"7") => self.save(),
            Token::Escape(b"8") => self.restore(),
            Token::Escape(b"=") => self.simple.keypad = true,
            Token::Escape(b">") => self.simple.keypad = false,
            Token::Escape(b"c") => {
                let titles = std::mem::take(&mut self.titles);
                *self = Self { titles, recolored: self.recolored, ..Self::default() };
            }
            Token::Escape(&[slot @ (b'(' | b')'), set]) => {
                self.pen.charsets[usize::from(slot == b')')] = (set != b'B').then_some(set);
            }
            Token::Escape(_) => {}
            Token::Csi(csi) => self.control(&csi),
            Token::Osc(command) => self.command(command),
        }
    }

    /// Whether a private mode is on, if it is one that is followed.
    pub fn is_on(&self, mode: u16) -> Option<bool> {
        match mode {
            6 => Some(self.pen.origin),
            47 | 1047 | 1049 => Some(self.alternate.is_some()),
            _ => SWITCHES.binary_search(&mode).ok().map(|index| self.simple.is_on(index)),
        }
    }

    /// The number by which a program names the row with this index.
    pub fn row_number(&self, index: usize) -> usize {
        let top = self.margins.filter(|_| self.pen.origin).map_or(1, |(top, _)| top);
        (index + 1).saturating_sub(top.into()) + 1
    }

    fn screen(&mut self) -> &mut PerScreen {
        &mut self.screens[usize::from(self.alternate.is_some())]
    }

    fn save(&mut self) {
        self.screen().saved = Some(self.pen);
    }

    fn restore(&mut self) {
        self.pen = self.screen().saved.unwrap_or_default();
    }

    fn control(&mut self, csi: &Csi<'_>) {
        let on = csi.action == b'h';
        match (csi.marker, csi.intermediate, csi.action) {
            (None, None, b'm') => self.pen.attributes.apply(csi),
            (Some(b'?'), None, b'h' | b'l') => csi.numbers().for_each(|mode| self.switch(mode, on)),
            (None, None, b'h' | b'l') => csi.numbers().for_each(|mode| match mode {
                4 => self.simple.insert = on,
                20 => self.simple.new_line = on,
                _ => {}
            }),
            (None, None, b'r') => match (csi.number(0).max(1), csi.number(1)) {
                (1, 0) => self.margins = None,
                (top, bottom) if bottom == 0 || top < bottom => self.margins = Some((top, bottom)),
                _ => {}
            },
            (None, None, b's') => self.save(),
            (None, None, b'u') => self.restore(),
            (None, None, b't') => match csi.number(0) {
                22 if self.titles.len() < DEEPEST => self.titles.push(csi.number(1)),
                23 => drop(self.titles.pop()),
                _ => {}
            },
            (None, Some(b' '), b'q') => self.simple.cursor_shape = csi.number(0),
            (None, Some(b'!'), b'p') => self.soft_reset(),
            (Some(b'>'), None, b'm') if csi.number(0) == 4 => {
                self.simple.other_keys = csi.number(1)
            }
            (Some(marker), None, b'u') => self.keyboard(marker, csi),
            _ => {}
        }
    }

    fn switch(&mut self, mode: u16, on: bool) {
        if on && matches!(mode, 1048 | 1049) {
            self.save();
        }
        match mode {
            6 => self.pen.origin = on,
            47 | 1047 | 1049 => self.alternate = on.then(|| self.alternate.unwrap_or(mode)),
            _ => self.simple.switch(mode, on),
        }
        if !on && matches!(mode, 1048 | 1049) {
            self.restore();
        }
    }

    fn soft_reset(&mut self) {
        for mode in [1, 7, 25, 66] {
            self.simple.switch(mode, ON_BY_DEFAULT.contains(&mode));
        }
        (self.simple.insert, self.simple.keypad) = (false, false);
        (self.pen, self.margins) = (Pen::default(), None);
        self.screen().saved = None;
    }

    fn keyboard(&mut self, marker: u8, csi: &Csi<'_>) {
        let PerScreen { keyboard, pushed, .. } = self.screen();
        let flags = csi.number(0);
        match marker {
            b'>' if pushed.len() < DEEPEST => pushed.push(flags),
            b'<' => pushed.truncate(pushed.len().saturating_sub(csi.count(0))),
            b'=' => {
                let current = pushed.last_mut().unwrap_or(keyboard);
                *current = match csi.number(1) {
                    2 => *current | flags,
                    3 => *current & !flags,
                    _ => flags,
                };
            }
            _ => {}
        }
    }

    fn command(&mut self, command: &[u8]) {
        let command = String::from_utf8_lossy(command);
        let (number, rest) = command.split_once(';').unwrap_or((&command, ""));
        let Ok(number) = number.parse::<u16>() else { return };
        match (number, rest.split_once(';')) {
            (8, Some((_, address))) => self.in_link = !address.is_empty(),
            (9, Some(("4", state))) => self.shows_progress = !state.starts_with('0'),
            _ => {}
        }
        for (color, changed) in COLORS.into_iter().zip(&mut self.recolored) {
            *changed |= number == color && !rest.ends_with('?');
            *changed &= number != color + 100 || !rest.is_empty();
        }
    }

    /// Makes the settings that neither move the cursor nor depend on which screen shows.
    pub fn redo(&self, out: &mut String) {
        Pen::default().change(&self.pen, out);
        Simple::default().change(&self.simple, out);
        for title in &self.titles {
            let _ = write!(out, "\x1b[22;{title}t");
        }
    }

    fn undo(&self) -> String {
        let mut out = String::new();
        let mut pen = self.pen;
        self.simple.change(&Simple::default(), &mut out);
        if let Some(mode) = self.alternate {
            // Leaving restores the cursor, so it does not matter here that these resets move it.
            out.push_str(if pen.origin { "\x1b[?6l" } else { "" });
            out.push_str(if self.margins.is_some() { "\x1b[r" } else { "" });
            pen.change(&Pen::default(), &mut out);
            self.screens[1].undo_keyboard(&mut out);
            let _ = write!(out, "\x1b[?{mode}l");
            pen = self.screens[0].saved.filter(|_| mode == 1049).unwrap_or_default();
        } else if self.margins.is_some() {
            out.push_str("\x1b7\x1b[r\x1b8");
        }
        if pen.origin {
            // This sends the cursor to the top, where a prompt would overwrite the output.
            out.push_str("\x1b[?6l\x1b[999H");
        }
        pen.change(&Pen::default(), &mut out);
        self.screens[0].undo_keyboard(&mut out);
        for title in self.titles.iter().rev() {
            let _ = write!(out, "\x1b[23;{title}t");
        }
        for (color, _) in COLORS.iter().zip(self.recolored).filter(|(_, changed)| *changed) {
            let _ = write!(out, "\x1b]{}\x1b\\", color + 100);
        }
        out.push_str(if self.in_link { "\x1b]8;;\x1b\\" } else { "" });
        out.push_str(if self.shows_progress { "\x1b]9;4;0\x1b\\" } else { "" });
        out
    }
}

#[cfg(test)]
mod tests;
