//! Splits a script into tokens, deciding as bash does which words are reserved.

use super::{Budget, Excess, Piece, Token, Word};

/// The grammar reads the last arm of a `case` twice, so each level doubles its time.
const MAX_CASES: usize = 4;

/// Longest first.
const OPERATORS: [&str; 24] = [
    ";;&", "<<<", "<<-", "&>>", "&&", "||", ";;", ";&", "|&", "<<", ">>", "<&", ">&", "<>", ">|",
    "&>", "&", "|", ";", "<", ">", "(", ")", "\n",
];

const RESERVED: [&str; 16] = [
    "if", "then", "elif", "else", "fi", "while", "until", "for", "select", "do", "done", "case",
    "esac", "function", "{", "}",
];

pub(super) const UNCLOSED: &str = "a quote, bracket or here-document in it is never closed";
pub(super) const AMBIGUOUS: &str = "its quoting is too unusual to be sure what bash makes of it";

/// What the lexer learned besides the tokens.
#[derive(Debug, Default)]
pub struct Remarks {
    /// Why bash might read the text in another way.
    pub doubt: Option<&'static str>,
    /// A plain `sh` would read the text in another way.
    pub needs_bash: bool,
}

pub struct Lexer<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
    pub(super) budget: &'a mut Budget,
    pub(super) remarks: &'a mut Remarks,
    /// How many `${...}` enclose this point.
    pub(super) braces: usize,
    /// Here-documents whose bodies are yet to come, here or in an enclosing script.
    awaited: usize,
}

/// What the next word is.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Command,
    /// After `time`, which is the token at this index.
    Timed(usize),
    Argument,
    Target,
    LoopName,
    AfterLoopName,
    CaseSubject,
    AfterCaseSubject,
    FirstPattern,
    Pattern,
    FunctionName,
}

struct HereDocument {
    token: usize,
    delimiter: String,
    quoted: bool,
    strips_tabs: bool,
}

/// The state of one script, or of one substitution in it.
struct Frame {
    tokens: Vec<Token>,
    position: Position,
    open: Vec<&'static str>,
    documents: Vec<HereDocument>,
    in_parentheses: bool,
}

impl<'a> Lexer<'a> {
    /// Reads all of `text`. Past a doubt it reads on as well as it can, for deny rules to look at.
    pub fn read(text: &str, budget: &mut Budget) -> Result<(Vec<Token>, Remarks), Excess> {
        let mut remarks = Remarks::default();
        // Bash uses these two internally, to mark quoted text.
        if text.contains(['\x01', '\x7f']) {
            remarks.doubt = Some("it holds control characters that bash may misread");
        }
        budget.spend(text.len())?;
        let mut lexer = Lexer { text, at: 0, budget, remarks: &mut remarks, braces: 0, awaited: 0 };
        let tokens = lexer.script(false)?;
        Ok((tokens, remarks))
    }

    /// A lexer for text that was cut out of this one's.
    pub(super) fn inner<'b>(&'b mut self, text: &'b str) -> Result<Lexer<'b>, Excess> {
        self.budget.spend(text.len())?;
        let (budget, remarks) = (&mut *self.budget, &mut *self.remarks);
        Ok(Lexer { text, at: 0, budget, remarks, braces: self.braces, awaited: 0 })
    }

    pub(super) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Excess>,
    ) -> Result<T, Excess> {
        self.budget.descend()?;
        let value = read(self)?;
        self.budget.ascend();
        Ok(value)
    }

    pub(super) fn doubt(&mut self, why: &'static str) {
        self.remarks.doubt.get_or_insert(why);
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The next character. A backslash and a newline vanish anywhere, even inside an operator.
    pub(super) fn peek(&mut self) -> Option<char> {
        while self.rest().starts_with("\\\n") {
            self.at += 2;
        }
        self.rest().chars().next()
    }

    /// Takes the very next character, even a backslash before a newline.
    pub(super) fn take_raw(&mut self) -> Option<char> {
        let c = self.rest().chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    pub(super) fn take(&mut self) -> Option<char> {
        self.peek()?;
        self.take_raw()
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let start = self.at;
        let found = text.chars().all(|c| self.take() == Some(c));
        if !found {
            self.at = start;
        }
        found
    }

    pub(super) fn sees(&mut self, text: &str) -> bool {
        let start = self.at;
        let found = self.eat(text);
        self.at = start;
        found
    }

    pub(super) fn skip_blanks(&mut self) {
        while matches!(self.peek(), Some(' ' | '\t')) {
            self.at += 1;
        }
    }

    pub(super) fn skip_comment(&mut self) {
        if self.peek() == Some('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    /// A newline where bash may or may not start an awaited here-document.
    pub(super) fn stray_newline(&mut self) {
        if self.awaited > 0 {
            self.doubt(AMBIGUOUS);
        }
    }

    pub(super) fn operator(&mut self) -> Option<&'static str> {
        let first = self.peek().filter(|&c| ";&|<>()\n".contains(c))?;
        if self.sees("<(") || self.sees(">(") {
            return None;
        }
        OPERATORS.into_iter().find(|operator| operator.starts_with(first) && self.eat(operator))
    }

    /// Reads to the end of the text, or to the parenthesis that closes a substitution.
    pub(super) fn script(&mut self, in_parentheses: bool) -> Result<Vec<Token>, Excess> {
        let (tokens, open, documents) = Default::default();
        let mut frame =
            Frame { tokens, position: Position::Command, open, documents, in_parentheses };
        loop {
            self.skip_blanks();
            self.skip_comment();
            if self.peek().is_none() {
                if in_parentheses {
                    self.doubt(UNCLOSED);
                }
                break;
            }
            self.budget.count_token()?;
            if self.arithmetic_command(&mut frame)? {
                continue;
            }
            match self.operator() {
                Some(")") if frame.ends_at_parenthesis() => break,
                Some(operator) => self.after_operator(&mut frame, operator)?,
                None => {
                    let word = self.word()?;
                    self.after_word(&mut frame, word)?;
                }
            }
        }
        if !frame.documents.is_empty() {
            self.doubt(UNCLOSED);
        }
        self.awaited -= frame.documents.len();
        frame.open.iter().for_each(|_| self.budget.ascend());
        Ok(frame.tokens)
    }

    fn arithmetic_command(&mut self, frame: &mut Frame) -> Result<bool, Excess> {
        let start = self.at;
        let in_loop = frame.position == Position::LoopName;
        if !(in_loop || frame.at_command()) || !self.eat("((") {
            return Ok(false);
        }
        self.remarks.needs_bash = true;
        let Some(pieces) = self.double_parentheses(start)? else { return Ok(false) };
        frame.forget_time();
        let word = self.word_from(start, vec![Piece::Arithmetic(pieces)])?;
        frame.tokens.push(Token::Arithmetic(word));
        frame.position = if in_loop { Position::AfterLoopName } else { Position::Command };
        Ok(true)
    }

    fn after_operator(&mut self, frame: &mut Frame, operator: &'static str) -> Result<(), Excess> {
        use Position::*;
        self.remarks.needs_bash |= matches!(operator, "&>" | "&>>" | "<<<" | "|&" | ";&" | ";;&");
        if operator == "\n" {
            self.here_documents(frame)?;
        }
        frame.position = match (operator, frame.position) {
            ("<<" | "<<-", _) => return self.here_document(frame, operator == "<<-"),
            ("\n", AfterLoopName | AfterCaseSubject | FirstPattern) => frame.position,
            ("(" | "|", FirstPattern | Pattern) => Pattern,
            (")", FirstPattern | Pattern) => Command,
            (";;" | ";&" | ";;&", _) => FirstPattern,
            ("(", _) => {
                frame.forget_time();
                self.open(frame, "(")?;
                Command
            }
            (")", _) => {
                self.close(frame);
                Command
            }
            _ if operator.contains(['<', '>']) => Target,
            _ => Command,
        };
        frame.tokens.push(Token::Syntax(operator));
        Ok(())
    }

    fn after_word(&mut self, frame: &mut Frame, word: Word) -> Result<(), Excess> {
        use Position::*;
        if frame.position != Target && self.is_descriptor(&word) {
            return Ok(());
        }
        let bare = word.bare().unwrap_or_default();
        let reserved = match (frame.position, bare) {
            (Command | Timed(_), "[[") => {
                frame.forget_time();
                frame.tokens.push(Token::Test(self.test()?));
                frame.position = Command;
                return Ok(());
            }
            (Command | Timed(_), "!") => Some("!"),
            (Command | Timed(_), _) => RESERVED.into_iter().find(|&reserved| reserved == bare),
            (AfterLoopName | AfterCaseSubject, "in") => Some("in"),
            (AfterLoopName, "do") => Some("do"),
            (FirstPattern, "esac") => Some("esac"),
            _ => None,
        };
        if reserved.is_some() || word.is_assignment() {
            frame.forget_time();
        }
        let Some(reserved) = reserved else {
            frame.position = match (frame.position, bare) {
                (Command, "time") => Timed(frame.tokens.len()),
                (Timed(_), "-p" | "--" | "time") => frame.position,
                (LoopName, _) => AfterLoopName,
                (CaseSubject, _) => AfterCaseSubject,
                (FirstPattern | Pattern, _) => Pattern,
                (FunctionName, _) => Command,
                _ => Argument,
            };
            frame.tokens.push(Token::Word(word));
            return Ok(());
        };
        match reserved {
            "if" | "while" | "until" | "for" | "select" | "case" | "{" => {
                self.open(frame, reserved)?;
            }
            "fi" | "done" | "esac" | "}" => self.close(frame),
            _ => {}
        }
        self.remarks.needs_bash |= matches!(reserved, "select" | "function");
        frame.position = match (reserved, frame.position) {
            ("for" | "select", _) => LoopName,
            ("case", _) => CaseSubject,
            ("function", _) => FunctionName,
            ("in", AfterCaseSubject) => FirstPattern,
            ("in", _) => Argument,
            _ => Command,
        };
        // The grammar lacks `select`, which runs the same commands as `for`.
        frame.tokens.push(Token::Syntax(if reserved == "select" { "for" } else { reserved }));
        Ok(())
    }

    /// Whether `word` is the number of the redirection that follows it.
    fn is_descriptor(&mut self, word: &Word) -> bool {
        let Some(direction @ ('<' | '>')) = self.peek() else { return false };
        if matches!(word.pieces.first(), Some(Piece::Bare(text)) if text.starts_with('{')) {
            self.doubt("a redirection in it sets a variable");
            return true;
        }
        let digits = word.bare().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
        let Some(number) = digits.and_then(|text| text.parse::<i32>().ok()) else { return false };
        self.remarks.needs_bash |= word.source.len() > 1;
        // After `1<file`, writing to /dev/stdout would write to that file.
        if direction == '<' && matches!(number, 1 | 2) {
            self.doubt("it turns an output into an input");
        }
        true
    }

    fn open(&mut self, frame: &mut Frame, opener: &'static str) -> Result<(), Excess> {
        frame.open.push(opener);
        if frame.open.iter().filter(|&&open| open == "case").count() > MAX_CASES {
            return Err(Excess::Depth);
        }
        self.budget.descend()
    }

    fn close(&mut self, frame: &mut Frame) {
        if frame.open.pop().is_some() {
            self.budget.ascend();
        }
    }

    fn here_document(&mut self, frame: &mut Frame, strips_tabs: bool) -> Result<(), Excess> {
        self.skip_blanks();
        let word = self.word()?;
        let mut document = HereDocument {
            token: frame.tokens.len() + 1,
            delimiter: String::new(),
            quoted: false,
            strips_tabs,
        };
        for piece in &word.pieces {
            document.quoted |= matches!(piece, Piece::Quoted(_));
            if let Piece::Bare(text) | Piece::Quoted(text) = piece {
                document.delimiter.push_str(text);
            }
        }
        if word.source.is_empty()
            || word.source.starts_with('#')
            || word.source.contains(['$', '`', '(', '\n', '\t', super::UNKNOWN])
        {
            self.doubt(AMBIGUOUS);
        }
        frame.tokens.extend([Token::Syntax("<<<"), Token::Word(Word::default())]);
        frame.documents.push(document);
        frame.position = Position::Argument;
        self.awaited += 1;
        Ok(())
    }

    /// Reads the bodies that the line just ended has announced.
    fn here_documents(&mut self, frame: &mut Frame) -> Result<(), Excess> {
        self.awaited -= frame.documents.len();
        self.stray_newline();
        for document in std::mem::take(&mut frame.documents) {
            let source = self.body(&document, frame.in_parentheses);
            let pieces = match document.quoted {
                true => vec![Piece::Quoted(source.clone())],
                false => self.inner(&source)?.nested(Lexer::document)?,
            };
            frame.tokens[document.token] = Token::Word(Word { source, pieces });
        }
        Ok(())
    }

    fn body(&mut self, document: &HereDocument, in_parentheses: bool) -> String {
        let mut body = String::new();
        while !self.rest().is_empty() {
            let line = self.line(!document.quoted);
            let line = if document.strips_tabs { line.trim_start_matches('\t') } else { &line };
            match line.strip_prefix(&document.delimiter) {
                Some("") => return body,
                // In a substitution, bash also ends the document at `EOF)`.
                Some(rest) if in_parentheses && rest.contains(')') => self.doubt(AMBIGUOUS),
                _ => {}
            }
            body.extend([line, "\n"]);
        }
        self.doubt(UNCLOSED);
        body
    }

    fn line(&mut self, joins: bool) -> String {
        let mut line = String::new();
        while let Some(c) = self.take_raw().filter(|&c| c != '\n') {
            if c != '\\' || !joins {
                line.push(c);
            } else if let Some(escaped) = self.take_raw().filter(|&c| c != '\n') {
                line.extend([c, escaped]);
            } else {
                self.remarks.needs_bash = true;
            }
        }
        line
    }
}

impl Frame {
    fn at_command(&self) -> bool {
        matches!(self.position, Position::Command | Position::Timed(_))
    }

    fn ends_at_parenthesis(&self) -> bool {
        self.in_parentheses
            && !self.open.contains(&"(")
            && !matches!(self.position, Position::FirstPattern | Position::Pattern)
    }

    /// Before a simple command `time` is a wrapper like any other; before the rest it is dropped.
    fn forget_time(&mut self) {
        if let Position::Timed(index) = self.position {
            self.tokens.truncate(index);
        }
    }
}
