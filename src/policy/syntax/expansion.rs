//! Everything that starts with `$`.

use super::lexer::{AMBIGUOUS, UNCLOSED};
use super::words::{Quoting, push};
use super::{Excess, Lexer, Piece, is_name_char};

const AS_CODE: &str = "it has bash evaluate a variable's value as code";

impl Lexer<'_> {
    /// Reads what follows a `$`.
    pub(super) fn dollar(
        &mut self,
        pieces: &mut Vec<Piece>,
        quoting: Quoting,
    ) -> Result<(), Excess> {
        let splits = quoting == Quoting::Bare;
        let start = self.at;
        if self.eat("((")
            && let Some(inside) = self.double_parentheses(start)?
        {
            pieces.push(Piece::Arithmetic(inside));
        } else if self.eat("(") {
            let script = self.nested(|lexer| lexer.script(true))?;
            pieces.push(Piece::Substitution { script, splits });
        } else if self.eat("[") {
            self.remarks.needs_bash = true;
            pieces.push(Piece::Arithmetic(self.arithmetic_until(']')?));
        } else if self.eat("{") {
            self.braces += 1;
            pieces.push(self.nested(|lexer| lexer.parameter(quoting))?);
            self.braces -= 1;
        } else if splits && self.eat("'") {
            self.c_quotes(pieces);
        } else if splits && self.eat("\"") {
            self.remarks.needs_bash = true;
            if self.braces > 0 {
                self.doubt(AMBIGUOUS);
            }
            self.quoted(pieces, Quoting::Double)?;
        } else if let Some(name) = self.parameter_name(false) {
            // Bash's parser and its expander disagree on whether the second `$` starts something.
            if name == "$" && self.peek().is_some_and(|c| "'({[".contains(c)) {
                self.doubt(AMBIGUOUS);
            }
            pieces.push(Piece::Variable { splits: splits || name == "@", name });
        } else {
            // Inside `${...}` bash removes quotes first, which can join this `$` to a `(`.
            if self.braces > 0 {
                self.doubt(AMBIGUOUS);
            }
            push(pieces, '$', quoting);
        }
        Ok(())
    }

    fn parameter_name(&mut self, in_braces: bool) -> Option<String> {
        let first = self.peek().filter(|&c| is_name_char(c) || "@*#?-$!".contains(c))?;
        self.take();
        let mut name = String::from(first);
        if is_name_char(first) && (in_braces || !first.is_ascii_digit()) {
            while self.peek().is_some_and(is_name_char) {
                name.extend(self.take());
            }
        }
        Some(name)
    }

    /// The rest of `${...}`.
    fn parameter(&mut self, quoting: Quoting) -> Result<Piece, Excess> {
        let mut splits = quoting == Quoting::Bare;
        let length = !self.sees("#}") && self.eat("#");
        let indirect = !self.sees("!}") && self.eat("!");
        // `${$(...)}` is an error, but only once bash has looked for the end of the substitution.
        let name = match self.sees("$") && !self.sees("$}") {
            true => None,
            false => self.parameter_name(true),
        };
        let Some(name) = name else {
            self.doubt("it holds a kind of expansion that shx does not know");
            return Ok(Piece::Opaque { inside: self.operand(quoting)?, assigns: None, splits });
        };
        let mut inside = Vec::new();
        let every_element = self.eat("[@]") || self.eat("[*]");
        if !every_element && self.eat("[") {
            inside.push(Piece::Subscript(self.arithmetic_until(']')?));
        }
        let whole = !every_element && inside.is_empty();
        splits |= every_element || name == "@";
        self.remarks.needs_bash |= indirect || !whole;

        let plain = self.eat("}");
        if indirect && !(every_element && plain) {
            self.doubt(AS_CODE);
        }
        if plain && length {
            return Ok(Piece::Length(inside));
        }
        if plain && whole && !indirect {
            return Ok(Piece::Variable { name, splits });
        }
        // The value of `${name:+word}` never shows.
        if !self.sees(":+") && !self.sees("+") {
            inside.push(Piece::Variable { name: name.clone(), splits });
        }
        let assigns = (!plain && (self.sees(":=") || self.sees("="))).then_some(name);
        if !plain {
            if length {
                self.doubt(AMBIGUOUS);
            }
            inside.extend(self.operation(quoting)?);
        }
        Ok(Piece::Opaque { inside, assigns, splits })
    }

    /// What follows the name in `${name...}`.
    fn operation(&mut self, quoting: Quoting) -> Result<Vec<Piece>, Excess> {
        let posix = [":-", ":=", ":?", ":+", "-", "=", "?", "+", "#", "%"];
        if !posix.into_iter().any(|operator| self.eat(operator)) {
            self.remarks.needs_bash = true;
            if self.eat(":") {
                return Ok(vec![Piece::Arithmetic(self.arithmetic_until('}')?)]);
            }
            // `@P` is missing on purpose: it expands the value as a prompt, substitutions and all.
            let harmless = ["/", "^", ",", "@Q}", "@U}", "@u}", "@L}", "@a}"];
            if !harmless.into_iter().any(|operator| self.sees(operator)) {
                self.doubt(AS_CODE);
            }
        }
        self.operand(quoting)
    }

    /// Reads up to the closing brace, for the sake of the expansions on the way.
    fn operand(&mut self, quoting: Quoting) -> Result<Vec<Piece>, Excess> {
        let mut pieces = Vec::new();
        while !self.eat("}") {
            if self.peek().is_none() {
                self.doubt(UNCLOSED);
                break;
            }
            if self.process(&mut pieces)? {
                self.doubt(AMBIGUOUS);
                continue;
            }
            let start = self.at;
            self.unquoted(&mut pieces)?;
            // Inside double quotes, single quotes protect their text for some operators only.
            let read = self.text[start..self.at].trim_start_matches("\\\n");
            if (quoting != Quoting::Bare || self.braces > 1)
                && read.starts_with('\'')
                && read.contains(['$', '`', '"', '\\', '}', '('])
            {
                self.doubt(AMBIGUOUS);
            }
        }
        Ok(pieces)
    }

    /// Reads the rest of `((...))`. If it proves to be two subshells, goes back to `start`.
    pub(super) fn double_parentheses(
        &mut self,
        start: usize,
    ) -> Result<Option<Vec<Piece>>, Excess> {
        let pieces = self.arithmetic_until(')')?;
        if self.eat(")") || self.peek().is_none() {
            return Ok(Some(pieces));
        }
        self.doubt("it has `((` where bash may read either arithmetic or two subshells");
        self.budget.spend(self.at - start)?;
        self.at = start;
        Ok(None)
    }

    fn arithmetic_until(&mut self, end: char) -> Result<Vec<Piece>, Excess> {
        self.nested(|lexer| lexer.arithmetic(end))
    }

    fn arithmetic(&mut self, end: char) -> Result<Vec<Piece>, Excess> {
        let mut pieces = Vec::new();
        let mut closers = vec![end];
        let mut previous = ' ';
        while let Some(c) = self.peek() {
            let start = self.at;
            match c {
                '(' => closers.push(')'),
                '[' => closers.push(']'),
                _ if closers.last() == Some(&c) => drop(closers.pop()),
                // A base, as in `16#ff`; elsewhere it could start a comment.
                '#' if previous.is_ascii_digit() => {}
                '$' => {}
                _ if is_name_char(c) || " \t\n+-*/%<>=!~^&|?:,;".contains(c) => {}
                _ => self.doubt("its arithmetic holds more than numbers, names and operators"),
            }
            if closers.is_empty() {
                self.take();
                return Ok(pieces);
            }
            self.unquoted(&mut pieces)?;
            // Bash counts parentheses to tell arithmetic from a subshell, even those in comments.
            let read = &self.text[start..self.at];
            if read.starts_with('$')
                && !matches!(pieces.last(), Some(Piece::Arithmetic(_)))
                && read.matches(['(', ')']).nth(2).is_some()
            {
                self.doubt(AMBIGUOUS);
            }
            self.budget.spend(read.len())?;
            previous = c;
        }
        self.doubt(UNCLOSED);
        Ok(pieces)
    }
}
