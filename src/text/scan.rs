//! Splits a byte stream into runs of text and whole escape sequences.
//!
//! The usual parsers report text a character at a time and keep neither a sequence's own bytes
//! nor its unfinished start. Passing sequences on, and joining a stream in mid-sequence, need both.
//!
//! Unlike on a terminal, no sequence outlasts its line: a stray introducer in binary output hides
//! the rest of that line, not the rest of the log.

use memchr::memchr;

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
/// CAN and SUB, which abandon a sequence.
const CANCEL: [u8; 2] = [0x18, 0x1a];
/// How much of a sequence is kept. Nothing that is acted on comes near it.
const LONGEST: usize = 256;
const REPLACEMENT: &str = "\u{fffd}";

#[derive(Clone, Copy, Debug)]
pub enum Token<'a> {
    /// Text, with any control character but ESC. Invalid UTF-8 arrives as U+FFFD.
    Text(&'a str),
    /// What follows ESC in a short sequence, such as `7` or `(0`.
    Escape(&'a [u8]),
    Csi(Csi<'a>),
    /// The start of an operating system command, such as `0;title`.
    Osc(&'a [u8]),
}

/// A control sequence: `ESC [`, marker, parameters, intermediate, action.
#[derive(Clone, Copy, Debug)]
pub struct Csi<'a> {
    pub raw: &'a [u8],
    pub marker: Option<u8>,
    pub parameters: &'a [u8],
    pub intermediate: Option<u8>,
    pub action: u8,
}

impl<'a> Csi<'a> {
    fn parse(raw: &'a [u8]) -> Option<Self> {
        let (&action, mut parameters) = raw[2..].split_last()?;
        let (mut marker, mut intermediate) = (None, None);
        if let [first @ b'<'..=b'?', rest @ ..] = parameters {
            (marker, parameters) = (Some(*first), rest);
        }
        if let [rest @ .., last @ b' '..=b'/'] = parameters {
            (intermediate, parameters) = (Some(*last), rest);
        }
        let well_formed = parameters.iter().all(|byte| matches!(byte, b'0'..=b';'));
        well_formed.then_some(Self { raw, marker, parameters, intermediate, action })
    }

    /// The action, unless a marker or an intermediate gives it another meaning.
    pub fn standard(&self) -> Option<u8> {
        (self.marker.is_none() && self.intermediate.is_none()).then_some(self.action)
    }

    pub fn numbers(&self) -> impl Iterator<Item = u16> + use<'a> {
        self.parameters.split(|&byte| byte == b';').map(number)
    }

    /// Zero where the parameter is left out.
    pub fn number(&self, index: usize) -> u16 {
        self.numbers().nth(index).unwrap_or(0)
    }

    /// A count or a position, for which zero means one.
    pub fn count(&self, index: usize) -> usize {
        self.number(index).max(1).into()
    }
}

/// The value of the leading digits.
pub(super) fn number(digits: &[u8]) -> u16 {
    let digits = digits.iter().take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |sum: u16, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Text,
    /// Text to this scanner, but a terminal is still inside a sequence that a line end cut short.
    TextAfterCut,
    Character,
    Escape,
    Csi,
    String,
}

#[derive(Clone, Debug, Default)]
pub struct Scanner {
    state: State,
    /// The unfinished sequence or character. Longer than `LONGEST` only by one, to mark a loss.
    held: Vec<u8>,
}

impl Scanner {
    pub fn scan(&mut self, mut bytes: &[u8], mut each: impl FnMut(Token<'_>)) {
        while !bytes.is_empty() {
            let used = match self.state {
                State::Text | State::TextAfterCut => self.text(bytes, &mut each),
                State::Character => self.character(bytes[0], &mut each),
                State::Escape | State::Csi => self.sequence(bytes, &mut each),
                State::String => self.string(bytes, &mut each),
            };
            bytes = &bytes[used..];
        }
    }

    /// Ends the stream: half a character is invalid, and half a sequence is dropped.
    pub fn finish(&mut self, mut each: impl FnMut(Token<'_>)) {
        if self.state == State::Character {
            each(Token::Text(REPLACEMENT));
        }
        self.enter(State::Text);
    }

    /// Whether a terminal that got the same bytes may be waiting for the rest of something.
    pub fn is_unfinished(&self) -> bool {
        self.state != State::Text
    }

    /// What a terminal must get first, to make sense of the bytes that come next.
    pub fn unfinished(&self) -> &[u8] {
        match self.state {
            // The true start is lost, so begin something that terminals ignore.
            State::String if self.held.len() > LONGEST => b"\x1b]9999;",
            _ => &self.held,
        }
    }

    fn enter(&mut self, state: State) {
        self.state = state;
        self.held.clear();
    }

    fn hold(&mut self, bytes: &[u8]) {
        let room = LONGEST + 1 - self.held.len();
        self.held.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn text(&mut self, bytes: &[u8], each: &mut impl FnMut(Token<'_>)) -> usize {
        let end = if bytes[0] == ESC { 0 } else { memchr(ESC, bytes).unwrap_or(bytes.len()) };
        match str::from_utf8(&bytes[..end]) {
            Ok("") => {}
            Ok(text) => each(Token::Text(text)),
            // Only now, because going chunk by chunk is many times slower.
            Err(_) => {
                let mut chunks = bytes[..end].utf8_chunks().peekable();
                while let Some(chunk) = chunks.next() {
                    each(Token::Text(chunk.valid()));
                    let is_last = end == bytes.len() && chunks.peek().is_none();
                    match str::from_utf8(chunk.invalid()) {
                        Ok(_) => {}
                        Err(error) if is_last && error.error_len().is_none() => {
                            self.enter(State::Character);
                            self.hold(chunk.invalid());
                        }
                        Err(_) => each(Token::Text(REPLACEMENT)),
                    }
                }
            }
        }
        if end == bytes.len() {
            return end;
        }
        self.enter(State::Escape);
        self.held.push(ESC);
        end + 1
    }

    fn character(&mut self, byte: u8, each: &mut impl FnMut(Token<'_>)) -> usize {
        self.held.push(byte);
        let (text, used) = match str::from_utf8(&self.held) {
            Ok(text) => (text, 1),
            Err(error) if error.error_len().is_none() => return 1,
            Err(_) => (REPLACEMENT, 0),
        };
        each(Token::Text(text));
        self.enter(State::Text);
        used
    }

    fn sequence(&mut self, bytes: &[u8], each: &mut impl FnMut(Token<'_>)) -> usize {
        let inner = if self.state == State::Csi { b' '..=b'?' } else { b' '..=b'/' };
        let end = bytes.iter().position(|byte| !inner.contains(byte)).unwrap_or(bytes.len());
        self.hold(&bytes[..end]);
        let Some(&byte) = bytes.get(end) else { return end };
        match byte {
            // `k` starts the window title of screen and tmux.
            b'[' | b']' | b'P' | b'X' | b'^' | b'_' | b'k' if self.held.len() == 1 => {
                self.held.push(byte);
                self.state = if byte == b'[' { State::Csi } else { State::String };
            }
            b'0'..=b'~' => {
                self.hold(&[byte]);
                match self.state {
                    _ if self.held.len() > LONGEST => {}
                    State::Csi => Csi::parse(&self.held).map(Token::Csi).into_iter().for_each(each),
                    _ => each(Token::Escape(&self.held[1..])),
                }
                self.enter(State::Text);
            }
            b'\r' => each(Token::Text("\r")),
            b'\n' | ESC | 0x80.. => {
                self.enter(State::TextAfterCut);
                return end;
            }
            _ if CANCEL.contains(&byte) => self.enter(State::Text),
            _ => {}
        }
        end + 1
    }

    fn string(&mut self, bytes: &[u8], each: &mut impl FnMut(Token<'_>)) -> usize {
        let is_osc = self.held[1] == b']';
        let ends = |byte: &u8| {
            matches!(*byte, ESC | b'\n') || CANCEL.contains(byte) || (is_osc && *byte == BEL)
        };
        let end = bytes.iter().position(ends).unwrap_or(bytes.len());
        self.hold(&bytes[..end]);
        let Some(&byte) = bytes.get(end) else { return end };
        if is_osc && matches!(byte, ESC | BEL) {
            each(Token::Osc(&self.held[2..]));
        }
        self.enter(if byte == b'\n' { State::TextAfterCut } else { State::Text });
        // The terminator `ESC \` goes on to be scanned as a sequence of its own.
        end + usize::from(!matches!(byte, ESC | b'\n'))
    }
}

/// Splits `text` at its first control character other than a tab or a line feed.
pub(super) fn until_control(text: &str) -> (&str, Option<(char, &str)>) {
    /// The C1 controls are among the characters that start with this byte.
    const C1_LEAD: u8 = 0xc2;
    const BLOCK: usize = 32;
    let suspect = |byte: u8| {
        ((byte < b' ') & (byte != b'\n') & (byte != b'\t')) | (byte == 0x7f) | (byte == C1_LEAD)
    };
    let bytes = text.as_bytes();
    let mut at = 0;
    loop {
        // With no early exit inside a block, the compiler tests all its bytes at once.
        let blocks = bytes[at..].as_chunks::<BLOCK>().0.iter();
        let clean =
            blocks.take_while(|block| !block.iter().fold(false, |any, &b| any | suspect(b)));
        at += BLOCK * clean.count();
        let Some(offset) = bytes[at..].iter().position(|&byte| suspect(byte)) else {
            return (text, None);
        };
        at += offset;
        let mut rest = text[at..].chars();
        match rest.next() {
            Some(control) if control.is_control() => {
                return (&text[..at], Some((control, rest.as_str())));
            }
            _ => at += 2,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::samples;

    fn describe<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> String {
        let mut all = String::new();
        let mut each = |token: Token<'_>| match token {
            Token::Text(text) => all.push_str(text),
            Token::Escape(body) => all.push_str(&format!("<esc {}>", body.escape_ascii())),
            Token::Csi(csi) => all.push_str(&format!("<csi {}>", csi.raw[2..].escape_ascii())),
            Token::Osc(body) => all.push_str(&format!("<osc {}>", body.escape_ascii())),
        };
        let mut scanner = Scanner::default();
        pieces.into_iter().for_each(|piece| scanner.scan(piece, &mut each));
        scanner.finish(each);
        all
    }

    #[test]
    fn sequences_come_whole() {
        let bytes = b"a\x1b[?1;2hb\x1b(0\x1b]0;t\x07\x1bPq\x07x\x1b\\c\x1b[1\x18d\x1b[1?m";
        assert_eq!(describe([&bytes[..]]), r"a<csi ?1;2h>b<esc (0><osc 0;t><esc \\>cd");
    }

    #[test]
    fn a_stray_introducer_hides_one_line_at_most() {
        for start in ["\x1b", "\x1b[1;", "\x1b]junk", "\x1bPjunk", "\x1b_junk"] {
            assert_eq!(describe([start.as_bytes(), b"\nnext"]), "\nnext");
        }
    }

    #[test]
    fn any_split_gives_the_same_tokens() {
        samples::check(2000, |rng| {
            let bytes = samples::hostile(rng);
            assert_eq!(describe(samples::split(rng, &bytes)), describe([&bytes[..]]));
        });
    }

    #[test]
    fn invalid_bytes_are_replaced_as_the_standard_library_does() {
        samples::check(2000, |rng| {
            let choices = b"a\x80\x9f\xa0\xbf\xc2\xe0\xe2\xed\xf0\xf4\xff";
            let bytes: Vec<u8> = (0..12).map(|_| choices[rng.usize(..choices.len())]).collect();
            assert_eq!(describe(samples::split(rng, &bytes)), String::from_utf8_lossy(&bytes));
        });
    }

    #[test]
    fn an_endless_sequence_takes_no_memory() {
        for (start, filler) in [("\x1b[", b'1'), ("\x1b]", b'x'), ("\x1bP", b'x'), ("\x1b", b' ')] {
            let mut scanner = Scanner::default();
            scanner.scan(start.as_bytes(), |_| panic!());
            (0..100).for_each(|_| scanner.scan(&[filler; 4096], |_| panic!()));
            assert!(scanner.held.capacity() <= 4 * LONGEST);
        }
    }
}
