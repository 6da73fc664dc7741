//! Bash's syntax: text in, tokens and a tree out.
//!
//! The grammar is brush-parser's, but the words are read here. Its tokenizer and word parser
//! disagree with bash about where some quotes, comments and here-documents end, which would hide
//! commands; and they recurse and backtrack without a limit, which would stall the supervisor. This
//! lexer has a budget for depth and work, and reports a doubt wherever bash might read the text in
//! another way than it does.

mod expansion;
mod grammar;
mod lexer;
mod words;

pub use grammar::Tree;
pub use lexer::Lexer;

pub const MAX_BYTES: usize = 1 << 20;
pub const MAX_DEPTH: usize = 64;
/// The tree takes about a kilobyte for each.
pub const MAX_TOKENS: usize = 100_000;

/// Stands for any text, in text that is only partly known. No argument can hold a NUL.
pub const UNKNOWN: char = '\0';

#[derive(Debug)]
pub enum Token {
    /// An operator or a reserved word. A here-document becomes `<<<` and a word.
    Syntax(&'static str),
    Word(Word),
    /// `[[ ... ]]`, without its operators.
    Test(Vec<Word>),
    /// `(( ... ))`, as a word of one piece.
    Arithmetic(Word),
}

#[derive(Debug, Default)]
pub struct Word {
    pub source: String,
    pub pieces: Vec<Piece>,
}

#[derive(Debug)]
pub enum Piece {
    Bare(String),
    Quoted(String),
    Variable {
        name: String,
        splits: bool,
    },
    Substitution {
        script: Vec<Token>,
        splits: bool,
    },
    /// `<(...)` or `>(...)`.
    Process(Vec<Token>),
    /// Text that bash evaluates as arithmetic.
    Arithmetic(Vec<Piece>),
    /// The subscript of an array.
    Subscript(Vec<Piece>),
    /// `(a b c)` in an assignment.
    Array(Vec<Word>),
    /// `${#name}`, with any subscript.
    Length(Vec<Piece>),
    /// Any other expansion, with the expansions inside it and the variable that it may set.
    Opaque {
        inside: Vec<Piece>,
        assigns: Option<String>,
        splits: bool,
    },
}

impl Word {
    /// The text of a word with no quotes or expansions.
    pub fn bare(&self) -> Option<&str> {
        match self.pieces.as_slice() {
            [Piece::Bare(text)] => Some(text),
            _ => None,
        }
    }

    pub fn is_assignment(&self) -> bool {
        matches!(self.pieces.first(), Some(Piece::Bare(text)) if assignment(text).is_some())
    }
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether `text` is the name of a variable.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_char)
}

/// Splits `NAME=value` or `NAME+=value`.
pub fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once('=')?;
    let name = name.strip_suffix('+').unwrap_or(name);
    is_name(name).then_some((name, value))
}

/// A limit that a script is past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Excess {
    #[error("it is longer than 1 MiB, too long to check")]
    Size,
    #[error("it has more than 100,000 words and operators, too many to check")]
    Tokens,
    #[error("it is nested too deeply to check")]
    Depth,
    #[error("it is too intricate to check")]
    Work,
}

/// What reading one script may cost, the scripts inside it included.
#[derive(Debug)]
pub struct Budget {
    depth: usize,
    bytes: usize,
    tokens: usize,
}

impl Budget {
    pub fn for_size(bytes: usize) -> Result<Self, Excess> {
        if bytes > MAX_BYTES {
            return Err(Excess::Size);
        }
        // Nested text is read and copied once for each level around it.
        Ok(Self { depth: 0, bytes: 16 * bytes + (256 << 10), tokens: MAX_TOKENS })
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), Excess> {
        self.bytes = self.bytes.checked_sub(bytes).ok_or(Excess::Work)?;
        Ok(())
    }

    pub fn count_token(&mut self) -> Result<(), Excess> {
        self.tokens = self.tokens.checked_sub(1).ok_or(Excess::Tokens)?;
        Ok(())
    }

    pub fn descend(&mut self) -> Result<(), Excess> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Excess::Depth) } else { Ok(()) }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }
}
