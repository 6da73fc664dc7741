//! Hands tokens to brush-parser's grammar.
//!
//! The grammar sees each word as its index, so it can neither take one for a reserved word nor
//! spend time inside one, and it nests no deeper than the lexer has counted.

use brush_parser::{ParserOptions, SourceSpan, ast};

use super::Token;

pub struct Tree<'a> {
    tokens: &'a [Token],
    /// `None` if the script breaks the grammar.
    pub program: Option<ast::Program>,
}

impl<'a> Tree<'a> {
    pub fn parse(tokens: &'a [Token]) -> Self {
        let span = SourceSpan::default();
        let word = |text: &str| brush_parser::Token::Word(text.to_owned(), span.clone());
        let operator = |text: &str| brush_parser::Token::Operator(text.to_owned(), span.clone());
        let mut stream = Vec::with_capacity(tokens.len());
        let mut previous = "";
        for (index, token) in tokens.iter().enumerate() {
            let stand_in = || word(&format!("#{index}"));
            match token {
                // Or the grammar would take `( (command) )` for arithmetic.
                Token::Syntax("(") if previous == "(" => {
                    stream.extend([operator("\n"), operator("(")]);
                }
                Token::Syntax(text) if text.starts_with(|c| ";&|<>()\n".contains(c)) => {
                    stream.push(operator(text));
                }
                Token::Syntax(text) => stream.push(word(text)),
                Token::Word(_) => stream.push(stand_in()),
                Token::Arithmetic(_) if previous == "for" => stream.push(stand_in()),
                // These are compound commands: a reserved word may follow them directly.
                Token::Test(_) | Token::Arithmetic(_) => {
                    stream.extend([word("{"), stand_in(), operator(";"), word("}")]);
                }
            }
            previous = if let Token::Syntax(text) = token { text } else { "" };
        }
        let program = brush_parser::parse_tokens(&stream, &ParserOptions::default()).ok();
        Self { tokens, program }
    }

    /// The token that a word of the tree stands for; `None` for a misplaced reserved word.
    pub fn token(&self, stand_in: &str) -> Option<&'a Token> {
        self.tokens.get(stand_in.strip_prefix('#')?.parse::<usize>().ok()?)
    }
}
