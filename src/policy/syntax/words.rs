//! Words and their quotes.

use super::lexer::{AMBIGUOUS, UNCLOSED};
use super::{Excess, Lexer, Piece, UNKNOWN, Word, assignment};

/// The quoting around an expansion.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    Bare,
    Double,
    Document,
}

/// Adds a character of text, joining it to the piece before where that is of the same kind.
pub(super) fn push(pieces: &mut Vec<Piece>, c: char, quoting: Quoting) {
    match (pieces.last_mut(), quoting == Quoting::Bare) {
        _ if c == UNKNOWN => pieces.push(unknown()),
        (Some(Piece::Bare(text)), true) | (Some(Piece::Quoted(text)), false) => text.push(c),
        (_, true) => pieces.push(Piece::Bare(c.into())),
        (_, false) => pieces.push(Piece::Quoted(c.into())),
    }
}

fn unknown() -> Piece {
    Piece::Opaque { inside: Vec::new(), assigns: None, splits: true }
}

impl Lexer<'_> {
    pub(super) fn word_from(&mut self, start: usize, pieces: Vec<Piece>) -> Result<Word, Excess> {
        self.budget.spend(self.at - start)?;
        Ok(Word { source: self.text[start..self.at].trim_end_matches("\\\n").to_owned(), pieces })
    }

    pub(super) fn word(&mut self) -> Result<Word, Excess> {
        let start = self.at;
        let mut pieces = Vec::new();
        while let Some(c) = self.peek() {
            match c {
                '<' | '>' if self.process(&mut pieces)? => {}
                '(' if opens_array(&pieces) => pieces.push(self.nested(Self::array)?),
                ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>' => break,
                _ => self.unquoted(&mut pieces)?,
            }
        }
        self.word_from(start, pieces)
    }

    /// Reads one character, quotation or expansion outside quotes.
    pub(super) fn unquoted(&mut self, pieces: &mut Vec<Piece>) -> Result<(), Excess> {
        match self.take() {
            Some('\\') => push(pieces, self.take_raw().unwrap_or('\\'), Quoting::Double),
            Some('\'') => self.single_quotes(pieces),
            Some('"') => self.quoted(pieces, Quoting::Double)?,
            Some('$') => self.dollar(pieces, Quoting::Bare)?,
            Some('`') => self.backquotes(pieces, Quoting::Bare)?,
            Some(c) => push(pieces, c, Quoting::Bare),
            None => {}
        }
        Ok(())
    }

    pub(super) fn process(&mut self, pieces: &mut Vec<Piece>) -> Result<bool, Excess> {
        if !self.eat("<(") && !self.eat(">(") {
            return Ok(false);
        }
        self.remarks.needs_bash = true;
        // Bash finds the end of `<((` by counting parentheses, not by parsing.
        if self.sees("(") {
            self.doubt(AMBIGUOUS);
        }
        pieces.push(Piece::Process(self.nested(|lexer| lexer.script(true))?));
        Ok(true)
    }

    fn single_quotes(&mut self, pieces: &mut Vec<Piece>) {
        pieces.push(Piece::Quoted(String::new()));
        loop {
            match self.take_raw() {
                Some('\'') => return,
                Some(c) => push(pieces, c, Quoting::Double),
                None => return self.doubt(UNCLOSED),
            }
        }
    }

    /// The body of a here-document whose delimiter has no quotes.
    pub(super) fn document(&mut self) -> Result<Vec<Piece>, Excess> {
        let mut pieces = Vec::new();
        self.quoted(&mut pieces, Quoting::Document)?;
        Ok(pieces)
    }

    pub(super) fn quoted(
        &mut self,
        pieces: &mut Vec<Piece>,
        quoting: Quoting,
    ) -> Result<(), Excess> {
        let double = quoting == Quoting::Double;
        pieces.push(Piece::Quoted(String::new()));
        while let Some(c) = self.take() {
            match c {
                '"' if double => return Ok(()),
                '\\' => {
                    let escaped = self.take_raw().unwrap_or('\\');
                    if !(matches!(escaped, '$' | '`' | '\\') || double && escaped == '"') {
                        push(pieces, '\\', quoting);
                    }
                    push(pieces, escaped, quoting);
                }
                '$' => self.dollar(pieces, quoting)?,
                '`' => self.backquotes(pieces, quoting)?,
                _ => push(pieces, c, quoting),
            }
        }
        if double {
            self.doubt(UNCLOSED);
        }
        Ok(())
    }

    pub(super) fn backquotes(
        &mut self,
        pieces: &mut Vec<Piece>,
        quoting: Quoting,
    ) -> Result<(), Excess> {
        let mut text = String::new();
        loop {
            match self.take() {
                Some('`') => break,
                Some('\\') => match self.take_raw() {
                    Some(c @ ('$' | '`' | '\\')) => text.push(c),
                    Some('"') if quoting != Quoting::Bare || self.braces > 0 => {
                        if quoting == Quoting::Document || self.braces > 0 {
                            self.doubt(AMBIGUOUS);
                        }
                        text.push('"');
                    }
                    other => text.extend(['\\'].into_iter().chain(other)),
                },
                Some(c) => text.push(c),
                None => {
                    self.doubt(UNCLOSED);
                    break;
                }
            }
        }
        let script = self.inner(&text)?.nested(|lexer| lexer.script(false))?;
        pieces.push(Piece::Substitution { script, splits: quoting == Quoting::Bare });
        Ok(())
    }

    /// The rest of `$'...'`.
    pub(super) fn c_quotes(&mut self, pieces: &mut Vec<Piece>) {
        self.remarks.needs_bash = true;
        pieces.push(Piece::Quoted(String::new()));
        loop {
            let c = match self.take_raw() {
                Some('\'') => return,
                Some('\\') => self.c_escape(),
                Some(c) => c,
                None => return self.doubt(UNCLOSED),
            };
            // Inside `${...}`, bash may expand what the escapes spell.
            if self.braces > 0 && !c.is_ascii_whitespace() {
                self.doubt(AMBIGUOUS);
            }
            push(pieces, c, Quoting::Double);
        }
    }

    fn c_escape(&mut self) -> char {
        if self.rest().starts_with(|c: char| c.is_digit(8)) {
            return self.character_code(8, 3);
        }
        match self.take_raw() {
            Some('x') => self.character_code(16, 2),
            Some('u') => self.character_code(16, 4),
            Some('U') => self.character_code(16, 8),
            Some('a') => '\x07',
            Some('b') => '\x08',
            Some('e' | 'E') => '\x1b',
            Some('f') => '\x0c',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('v') => '\x0b',
            Some(c @ ('\\' | '\'' | '"' | '?')) => c,
            _ => UNKNOWN,
        }
    }

    /// What is not plain ASCII depends on the locale, or cuts the text short.
    fn character_code(&mut self, radix: u32, most: usize) -> char {
        let rest = self.rest();
        let digits = rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        self.at += digits;
        match u8::from_str_radix(&rest[..digits], radix) {
            Ok(code @ 2..0x7f) => code.into(),
            _ => UNKNOWN,
        }
    }

    fn array(&mut self) -> Result<Piece, Excess> {
        self.remarks.needs_bash = true;
        self.take();
        let mut elements = Vec::new();
        loop {
            self.skip_blanks();
            self.skip_comment();
            match self.operator() {
                Some(")") => break,
                Some("\n") => self.stray_newline(),
                Some(_) => self.doubt(AMBIGUOUS),
                None if self.peek().is_none() => {
                    self.doubt(UNCLOSED);
                    break;
                }
                None => {
                    if self.sees("[") {
                        self.doubt("bash evaluates an array's subscripts as code");
                    }
                    let element = self.word()?;
                    if element.pieces.iter().any(|piece| matches!(piece, Piece::Array(_))) {
                        self.doubt(AMBIGUOUS);
                    }
                    elements.push(element);
                }
            }
        }
        // With more text after it this is no array, and a `#` inside began no comment.
        if self.peek().is_some_and(|c| !" \t\n;&|)".contains(c)) {
            self.doubt(AMBIGUOUS);
        }
        Ok(Piece::Array(elements))
    }

    /// The rest of `[[ ... ]]`. A pattern there may hold `]]`, inside parentheses or after a `|`.
    pub(super) fn test(&mut self) -> Result<Vec<Word>, Excess> {
        self.remarks.needs_bash = true;
        let mut words = Vec::new();
        let mut parentheses = 0_isize;
        loop {
            let after_blank = matches!(self.peek(), Some(' ' | '\t'));
            self.skip_blanks();
            match self.operator() {
                Some("(") => parentheses += 1,
                Some(")") => parentheses -= 1,
                Some("\n") => self.stray_newline(),
                Some("&&" | "||" | "|" | "<" | ">") => {}
                Some(_) => self.doubt(AMBIGUOUS),
                None if self.peek().is_none() => {
                    self.doubt(UNCLOSED);
                    return Ok(words);
                }
                None => {
                    let word = self.word()?;
                    let ends = word.bare() == Some("]]");
                    if word.source.starts_with('#') || ends && (parentheses != 0 || !after_blank) {
                        self.doubt(AMBIGUOUS);
                    }
                    if ends {
                        return Ok(words);
                    }
                    words.push(word);
                }
            }
        }
    }
}

fn opens_array(pieces: &[Piece]) -> bool {
    matches!(pieces, [Piece::Bare(text)] if assignment(text).is_some_and(|(_, value)| value.is_empty()))
}
