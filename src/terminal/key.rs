//! Keys by name, and the bytes that an xterm sends for them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::escape;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key(Sends);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Sends {
    Always(String),
    /// A sequence that ends in this letter, and whose start the program chooses.
    Cursor(char),
}

impl Key {
    pub fn bytes(&self, application_cursor_keys: bool) -> Vec<u8> {
        match &self.0 {
            Sends::Always(text) => text.clone(),
            Sends::Cursor(letter) if application_cursor_keys => format!("\x1bO{letter}"),
            Sends::Cursor(letter) => format!("\x1b[{letter}"),
        }
        .into_bytes()
    }
}

/// A key without its modifiers.
#[derive(Clone, Copy)]
enum Base {
    Character(char),
    Cursor(char),
    /// F1 to F4, by the letter that ends their sequences.
    Function(char),
    Numbered(u8),
}

impl Base {
    fn named(name: &str) -> Option<Self> {
        if let Ok(character) = name.parse() {
            return Some(Self::Character(character));
        }
        Some(match name.to_ascii_lowercase().as_str() {
            "enter" | "return" => Self::Character('\r'),
            "tab" => Self::Character('\t'),
            "space" => Self::Character(' '),
            "escape" | "esc" => Self::Character('\x1b'),
            "backspace" | "bspace" => Self::Character('\x7f'),
            "up" => Self::Cursor('A'),
            "down" => Self::Cursor('B'),
            "right" => Self::Cursor('C'),
            "left" => Self::Cursor('D'),
            "home" => Self::Cursor('H'),
            "end" => Self::Cursor('F'),
            "insert" => Self::Numbered(2),
            "delete" | "del" => Self::Numbered(3),
            "pageup" | "pgup" => Self::Numbered(5),
            "pagedown" | "pgdn" => Self::Numbered(6),
            other => match other.strip_prefix('f')?.parse::<usize>().ok()? {
                n @ 1..=4 => Self::Function(['P', 'Q', 'R', 'S'][n - 1]),
                n @ 5..=12 => Self::Numbered([15, 17, 18, 19, 20, 21, 23, 24][n - 5]),
                _ => return None,
            },
        })
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Modifiers {
    shift: bool,
    alt: bool,
    control: bool,
}

fn parse(mut name: &str) -> Option<(Modifiers, Base)> {
    let mut held = Modifiers::default();
    if let Some(rest) = name.strip_prefix('^').filter(|rest| !rest.is_empty()) {
        (held.control, name) = (true, rest);
    }
    while let Some((prefix, rest)) = name.split_once(['-', '+']).filter(|_| name.len() > 1) {
        match prefix.to_ascii_lowercase().as_str() {
            "c" | "ctrl" | "control" => held.control = true,
            "m" | "alt" | "meta" => held.alt = true,
            "s" | "shift" => held.shift = true,
            _ => return None,
        }
        name = rest;
    }
    Some((held, Base::named(name)?))
}

/// What a character sends with Ctrl held, if it has a code of its own.
pub(super) fn with_control(character: char) -> Option<u8> {
    match character {
        '@'..='_' | 'a'..='z' | ' ' => Some(character as u8 & 0x1f),
        '/' => Some(0x1f),
        '?' => Some(0x7f),
        _ => None,
    }
}

fn sends(held: Modifiers, base: Base) -> Option<Sends> {
    let code = 1 + u8::from(held.shift) + 2 * u8::from(held.alt) + 4 * u8::from(held.control);
    Some(Sends::Always(match base {
        Base::Cursor(letter) if code == 1 => return Some(Sends::Cursor(letter)),
        Base::Function(letter) if code == 1 => format!("\x1bO{letter}"),
        Base::Numbered(number) if code == 1 => format!("\x1b[{number}~"),
        Base::Cursor(letter) | Base::Function(letter) => format!("\x1b[1;{code}{letter}"),
        Base::Numbered(number) => format!("\x1b[{number};{code}~"),
        Base::Character('\t') if code == 2 => "\x1b[Z".to_owned(),
        Base::Character(character) if held.shift && !character.is_ascii_alphabetic() => {
            return None;
        }
        Base::Character(character) => {
            let character = match held {
                Modifiers { control: true, .. } => with_control(character)?.into(),
                Modifiers { shift: true, .. } => character.to_ascii_uppercase(),
                _ => character,
            };
            format!("{}{character}", if held.alt { "\x1b" } else { "" })
        }
    }))
}

impl FromStr for Key {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        parse(name).and_then(|(held, base)| sends(held, base)).map(Self).ok_or_else(|| {
            format!(
                "no key is called '{}': give one character or Enter, Tab, Space, Escape, \
                 Backspace, Delete, Insert, Up, Down, Left, Right, Home, End, PageUp, PageDown or \
                 F1 to F12, after C- for Ctrl, M- for Alt or S- for Shift (C-c, M-x, S-Tab)",
                escape(name)
            )
        })
    }
}

/// The control character that leaves a job running in the background, if any does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct DetachKey(pub Option<u8>);

impl Default for DetachKey {
    fn default() -> Self {
        Self(with_control('b'))
    }
}

impl FromStr for DetachKey {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if name.eq_ignore_ascii_case("none") {
            return Ok(Self(None));
        }
        let byte = match parse(name) {
            Some((Modifiers { control: true, alt: false, shift: false }, Base::Character(key))) => {
                with_control(key)
            }
            _ => None,
        };
        let same_as = match byte {
            None => return Err("not a control key: write it like C-b or ctrl-], or none".into()),
            Some(b'\r' | b'\n') => "Enter",
            Some(b'\t') => "Tab",
            Some(0x1b) => "Escape",
            Some(0x7f) => "Backspace",
            Some(_) => return Ok(Self(byte)),
        };
        Err(format!("a terminal sends the same for {same_as}: choose another key, such as C-]"))
    }
}

impl TryFrom<String> for DetachKey {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for DetachKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            None => f.write_str("none"),
            Some(0) => f.write_str("Ctrl+Space"),
            Some(byte) => write!(f, "Ctrl+{}", char::from(byte ^ 0x40)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_send_what_an_xterm_sends() {
        #[rustfmt::skip]
        let keys = [
            ("C-c", "\x03"), ("ctrl+C", "\x03"), ("^D", "\x04"), ("C-Space", "\0"), ("M-x", "\x1bx"),
            ("C-M-a", "\x1b\x01"), ("M--", "\x1b-"), ("enter", "\r"), ("S-Tab", "\x1b[Z"), ("q", "q"),
            ("-", "-"), ("^", "^"), ("é", "é"), ("F", "F"), ("Up", "\x1b[A"), ("C-Left", "\x1b[1;5D"),
            ("F1", "\x1bOP"), ("F5", "\x1b[15~"), ("S-F12", "\x1b[24;2~"), ("PageDown", "\x1b[6~"),
        ];
        for (name, bytes) in keys {
            assert_eq!(name.parse::<Key>().unwrap().bytes(false), bytes.as_bytes(), "{name}");
        }
    }

    #[test]
    fn only_bare_cursor_keys_follow_the_application_mode() {
        let bytes = |name: &str| name.parse::<Key>().unwrap().bytes(true);
        assert_eq!(bytes("Up"), b"\x1bOA");
        assert_eq!(bytes("S-Up"), b"\x1b[1;2A");
    }

    #[test]
    fn an_unknown_key_is_refused_with_the_valid_forms() {
        for name in ["", "Entr", "C-", "C-1", "F0", "F13", "X-a", "S-Enter"] {
            let error = name.parse::<Key>().unwrap_err();
            assert!(error.contains(&format!("'{name}'")) && error.contains("C-c"), "{error}");
        }
    }

    #[test]
    fn a_detach_key_reads_back_from_how_it_is_shown() {
        assert_eq!(DetachKey::default().to_string(), "Ctrl+B");
        for (name, byte) in
            [("C-b", Some(2)), ("ctrl-]", Some(29)), ("C-@", Some(0)), ("none", None)]
        {
            assert_eq!(name.parse(), Ok(DetachKey(byte)));
            assert_eq!(DetachKey(byte).to_string().parse(), Ok(DetachKey(byte)));
        }
    }

    #[test]
    fn a_key_needed_for_typing_cannot_detach() {
        for name in ["b", "Up", "M-b", "C-m", "C-[", "C-i", ""] {
            assert!(name.parse::<DetachKey>().is_err(), "{name}");
        }
    }
}
