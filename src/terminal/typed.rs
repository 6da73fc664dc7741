//! Reading what a terminal sends: the detach key, and answers that nobody typed.

use super::DetachKey;
use crate::text::{Scanner, Token};

/// No key's sequence is longer.
const LONGEST: usize = 32;
const CONTROL: u16 = 4;
/// Caps Lock and Num Lock, which the kitty protocol counts among the modifiers.
const LOCKS: u16 = 64 | 128;

/// Finds the detach key in what is typed. Editors and shells have the terminal spell control keys
/// as sequences, and the same byte inside a paste is data.
pub struct DetachWatch {
    key: DetachKey,
    /// The latest sequence, from its ESC.
    sequence: Vec<u8>,
    in_paste: bool,
}

impl DetachWatch {
    pub fn new(key: DetachKey) -> Self {
        Self { key, sequence: Vec::new(), in_paste: false }
    }

    /// If `byte` completes the key, how many bytes the key has.
    pub fn take(&mut self, byte: u8) -> Option<usize> {
        let key = self.key.0?;
        if byte == key && !self.in_paste {
            return Some(1);
        }
        if byte == 0x1b {
            self.sequence.clear();
        } else if self.sequence.is_empty() || self.sequence.len() == LONGEST {
            return None;
        }
        self.sequence.push(byte);
        if !matches!(byte, b'u' | b'~') {
            return None;
        }
        let sequence = std::mem::take(&mut self.sequence);
        let mut pressed = None;
        Scanner::default().scan(&sequence, |token| match token {
            Token::Csi(csi) if csi.raw == sequence => match (csi.standard(), csi.number(0)) {
                (Some(b'~'), mark @ (200 | 201)) => self.in_paste = mark == 200,
                (Some(b'~'), 27) => pressed = Some((csi.number(2), csi.number(1))),
                (Some(b'u'), code) => pressed = Some((code, csi.number(1))),
                _ => {}
            },
            _ => {}
        });
        let (code, modifiers) = pressed.filter(|_| !self.in_paste)?;
        let is_key = super::key::with_control(char::from_u32(code.into())?) == Some(key);
        (is_key && modifiers.saturating_sub(1) & !LOCKS == CONTROL).then_some(sequence.len())
    }
}

/// Whether one read of a terminal holds nothing but reports that it sent by itself.
pub fn is_answer(bytes: &[u8]) -> bool {
    // The shortest, a change of focus, has three bytes. Alt and a key has two.
    if bytes.len() < 3 || bytes[0] != 0x1b {
        return false;
    }
    let mut all = true;
    Scanner::default().scan(bytes, |token| {
        all &= match token {
            Token::Csi(csi) => match csi.action {
                b'u' => csi.marker == Some(b'?'),
                action => matches!(action, b'R' | b'c' | b'n' | b't' | b'y' | b'I' | b'O'),
            },
            Token::Osc(_) | Token::Escape(b"\\") => true,
            Token::Text(_) | Token::Escape(_) => false,
        }
    });
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(typed: &str) -> Option<(usize, usize)> {
        let mut watch = DetachWatch::new(DetachKey::default());
        typed.bytes().enumerate().find_map(|(at, byte)| Some((at + 1 - watch.take(byte)?, at + 1)))
    }

    #[test]
    fn the_key_is_found_in_every_spelling() {
        for key in ["\x02", "\x1b[98;5u", "\x1b[98;133:1u", "\x1b[27;5;98~"] {
            assert_eq!(found(&format!("u\x1b{key}x")), Some((2, 2 + key.len())), "{key:?}");
        }
    }

    #[test]
    fn other_keys_and_pastes_are_not_the_key() {
        for typed in ["b", "\x1b[98;6u", "\x1b[98u", "\x1b[97;5u", "\x1b[200~\x02\x1b[201~"] {
            assert_eq!(found(typed), None, "{typed:?}");
        }
        assert_eq!(found("\x1b[200~\x1b[201~\x02"), Some((12, 13)));
    }

    #[test]
    fn answers_are_told_from_keys() {
        for answer in ["\x1b[3;1R", "\x1b[?62c\x1b[0n", "\x1b]11;rgb:0/0/0\x07", "\x1bP>|x\x1b\\"] {
            assert!(is_answer(answer.as_bytes()), "{answer:?}");
        }
        for typed in ["abc", "\x1b", "\x1bP", "\x1b[A", "\x1bOP", "\x1b[<0;1;1M", "\x1b[3;1Rq"] {
            assert!(!is_answer(typed.as_bytes()), "{typed:?}");
        }
    }
}
