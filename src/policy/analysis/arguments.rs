//! From a word to the arguments that it becomes, as far as they can be known.

use super::walk::{Walk, Walker};
use super::{Role, Step};
use crate::policy::commands::{environment, outputs};
use crate::policy::pattern::{GLOB, HOLES};
use crate::policy::syntax::{Piece, Token, UNKNOWN, Word};
use crate::shell::quote;

/// Braces that make more words than this are not expanded.
const MAX_ALTERNATIVES: usize = 256;

/// What is known about a value, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// Digits or nothing, so arithmetic on it runs no code.
    Number,
    /// No option, even where it is not quoted.
    Plain,
    /// No option, as long as it is quoted.
    Operand,
    Anything,
}

#[derive(Clone, Debug)]
pub struct Arg {
    /// Without quotes, and with a hole for each part that is not known.
    pub text: String,
    /// As it is written.
    pub source: String,
    pub shape: Shape,
    /// It may be several arguments, or none.
    pub many: bool,
    /// It holds a variable that is named like a credential.
    pub secret: bool,
    /// It is `name=value` for a builtin such as `export`, and `shape` is the value's.
    pub assigns: bool,
}

impl Arg {
    pub fn literal(text: &str) -> Self {
        let atoms: Vec<Atom> = text.chars().map(Atom::Quoted).collect();
        Self::from_atoms(&atoms, quote(text))
    }

    pub fn unknown(shape: Shape, many: bool) -> Self {
        Self::from_atoms(&[hole(shape, many)], "...".to_owned())
    }

    pub fn known(&self) -> Option<&str> {
        Some(self.text.as_str()).filter(|text| !text.contains(HOLES))
    }

    pub fn may_be_option(&self) -> bool {
        self.shape == Shape::Anything && self.text != "-"
    }

    /// The part from byte `start` on, such as the value in `--name=value`.
    pub fn tail(&self, start: usize) -> Self {
        let text = &self.text[start..];
        match self.known() {
            Some(_) => Self::literal(text),
            None => Self { text: text.to_owned(), shape: Shape::Anything, ..self.clone() },
        }
    }

    fn from_atoms(atoms: &[Atom], source: String) -> Self {
        let mut arg = Self {
            text: String::new(),
            source,
            shape: Shape::Number,
            many: false,
            secret: false,
            assigns: false,
        };
        // So far it could be empty, since any expansion could be.
        let mut at_start = true;
        let mut bracket = None;
        for &atom in atoms {
            let shape = match atom {
                Atom::Quotes => continue,
                Atom::Bare(c @ ('*' | '?' | ']')) if c != ']' || bracket.is_some() => {
                    if let Some((start, first)) = bracket.take_if(|_| c == ']') {
                        arg.text.truncate(start);
                        at_start = first;
                    }
                    arg.text.push(GLOB);
                    arg.many = true;
                    if at_start { Shape::Anything } else { Shape::Operand }
                }
                Atom::Bare(c) | Atom::Quoted(c) => {
                    if matches!(atom, Atom::Bare('[')) {
                        bracket.get_or_insert((arg.text.len(), at_start));
                    }
                    arg.text.push(c);
                    match (c, std::mem::take(&mut at_start)) {
                        ('-', true) => Shape::Anything,
                        ('0'..='9', _) => Shape::Number,
                        (' ' | '\t' | '\n' | '*' | '?' | '[' | UNKNOWN, _) => Shape::Operand,
                        _ => Shape::Plain,
                    }
                }
                Atom::Hole { shape, splits, secret } => {
                    arg.text.push(UNKNOWN);
                    arg.many |= splits;
                    arg.secret |= secret;
                    match shape {
                        Shape::Operand if splits => Shape::Anything,
                        Shape::Anything if !splits && !at_start => Shape::Operand,
                        _ => shape,
                    }
                }
            };
            arg.shape = arg.shape.max(shape);
        }
        arg
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Atom {
    Bare(char),
    Quoted(char),
    /// Keeps an empty word from vanishing.
    Quotes,
    Hole {
        shape: Shape,
        splits: bool,
        secret: bool,
    },
}

fn hole(shape: Shape, splits: bool) -> Atom {
    Atom::Hole { shape, splits, secret: false }
}

fn is_secret(atom: &Atom) -> bool {
    matches!(atom, Atom::Hole { secret: true, .. })
}

impl Walker<'_> {
    /// Expands a word of a command or of a `for` list.
    pub(super) fn arguments(&mut self, word: &Word) -> Walk<Vec<Arg>> {
        let atoms = self.atoms(&word.pieces, &word.source)?;
        let mut alternatives = Vec::new();
        if !has_braces(&atoms) {
            alternatives.push(atoms);
        } else if let Some(words) = self.expand_braces(&atoms)? {
            alternatives = words;
        } else {
            self.doubt(&word.source, "its braces are too intricate to expand");
            alternatives.push(vec![hole(Shape::Anything, true)]);
        }
        let several = alternatives.len() > 1;
        self.budget.spend(alternatives.len().saturating_sub(1) * word.source.len())?;
        alternatives.retain(|atoms| !atoms.is_empty());
        let argument = |atoms: Vec<Atom>| {
            let mut arg = self.argument(&atoms, &word.source);
            if let Some(text) = arg.known().filter(|_| several) {
                arg.source = quote(text);
            }
            arg
        };
        Ok(alternatives.into_iter().map(argument).collect())
    }

    /// Expands a word that stays one word: a value, a here-document, a word in `[[ ]]` or `case`.
    /// The first `skip` characters are left out.
    pub(super) fn value(&mut self, word: &Word, skip: usize) -> Walk<Arg> {
        let atoms = self.atoms(&word.pieces, &word.source)?;
        let whole = atoms.iter().skip(skip).enumerate().map(|(index, &atom)| match atom {
            Atom::Bare(c) if index > 1 || !matches!(c, '~' | '/') => Atom::Quoted(c),
            Atom::Hole { shape, secret, .. } => Atom::Hole { shape, secret, splits: false },
            _ => atom,
        });
        Ok(self.argument(&whole.collect::<Vec<_>>(), &word.source))
    }

    fn argument(&mut self, atoms: &[Atom], source: &str) -> Arg {
        let arg = match atoms {
            [Atom::Bare('~'), rest @ ..] => {
                let user = rest.iter().take_while(|&&atom| atom != Atom::Bare('/')).count();
                let mut atoms = match self.home().filter(|_| user == 0) {
                    Some(home) => home.chars().map(Atom::Quoted).collect(),
                    // `~-` and `~1` are whatever was last assigned to OLDPWD and DIRSTACK.
                    None => vec![hole(Shape::Operand, false)],
                };
                let login = |atom: &&Atom| matches!(atom, Atom::Bare(c) if !"/*?[".contains(*c));
                atoms.extend(rest.iter().skip_while(login));
                Arg::from_atoms(&atoms, source.to_owned())
            }
            _ => Arg::from_atoms(atoms, source.to_owned()),
        };
        self.mention(&arg);
        arg
    }

    /// Records the steps inside `pieces`, and gives what is known of their text.
    pub(super) fn atoms(&mut self, pieces: &[Piece], source: &str) -> Walk<Vec<Atom>> {
        let mut atoms = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Bare(text) => atoms.extend(text.chars().map(Atom::Bare)),
                Piece::Quoted(text) if text.is_empty() => atoms.push(Atom::Quotes),
                Piece::Quoted(text) => atoms.extend(text.chars().map(Atom::Quoted)),
                &Piece::Variable { ref name, splits } => {
                    let home = if name == "HOME" { self.home() } else { None };
                    match home.filter(|home| !splits || !home.contains(' ')) {
                        Some(home) => atoms.extend(home.chars().map(Atom::Quoted)),
                        None => atoms.push(Atom::Hole {
                            shape: self.shape(name),
                            splits,
                            secret: environment::is_secret(name),
                        }),
                    }
                }
                Piece::Substitution { script, splits } => {
                    atoms.push(hole(self.substitution(script, source)?, *splits));
                }
                Piece::Process(script) => {
                    self.substitution(script, source)?;
                    atoms.extend("/dev/fd/".chars().map(Atom::Quoted));
                    atoms.push(hole(Shape::Number, false));
                }
                Piece::Arithmetic(inside) | Piece::Subscript(inside) => {
                    if matches!(piece, Piece::Subscript(_)) {
                        self.facts.note_array();
                    }
                    let inside = self.nested(|walker| walker.atoms(inside, source))?;
                    self.arithmetic(&inside, source);
                    atoms.push(hole(Shape::Number, false));
                }
                Piece::Length(inside) => {
                    self.atoms(inside, source)?;
                    atoms.push(hole(Shape::Number, false));
                }
                Piece::Array(elements) => {
                    self.facts.note_array();
                    let mut shape = Shape::Number;
                    for element in elements {
                        let args = self.nested(|walker| walker.arguments(element))?;
                        shape = args.iter().map(|arg| arg.shape).fold(shape, Ord::max);
                    }
                    atoms.push(hole(shape, false));
                }
                &Piece::Opaque { ref inside, ref assigns, splits } => {
                    let inside = self.nested(|walker| walker.atoms(inside, source))?;
                    let default = inside.iter().position(|atom| !matches!(atom, Atom::Hole { .. }));
                    self.argument(&inside[default.unwrap_or(inside.len())..], "");
                    if let Some(name) = assigns {
                        self.assign(name, Arg::unknown(Shape::Anything, false));
                    }
                    let secret = inside.iter().any(is_secret);
                    atoms.push(Atom::Hole { shape: Shape::Anything, splits, secret });
                }
            }
        }
        Ok(atoms)
    }

    /// Walks the script of a substitution, and gives the shape of what it prints.
    fn substitution(&mut self, script: &[Token], source: &str) -> Walk<Shape> {
        let first = self.analysis.steps.len();
        self.subshell(|walker| walker.tokens(script, source, false))?;
        let one_pipeline =
            script.iter().all(|token| matches!(token, Token::Word(_) | Token::Syntax("|" | "<")));
        // A stage that only assigns or redirects leaves no step, but prints nothing either.
        let ends_in_command = script
            .rsplit(|token| matches!(token, Token::Syntax("|")))
            .next()
            .and_then(<[Token]>::first)
            .is_some_and(|token| matches!(token, Token::Word(word) if !word.is_assignment()));
        Ok(match self.analysis.steps[first..].last() {
            Some(Step::Run(last))
                if one_pipeline && ends_in_command && matches!(last.role, Role::Program) =>
            {
                outputs::shape(&last.words)
            }
            _ => Shape::Anything,
        })
    }

    /// Expands lists and number ranges that are not nested. `None` for anything else.
    fn expand_braces(&mut self, mut atoms: &[Atom]) -> Walk<Option<Vec<Vec<Atom>>>> {
        // Braces are expanded first, so `{$,}{x@P}` becomes an expansion.
        if atoms.contains(&Atom::Bare('$')) {
            return Ok(None);
        }
        let mut words = vec![Vec::new()];
        while !atoms.is_empty() {
            let text = atoms.iter().take_while(|&&atom| atom != Atom::Bare('{')).count();
            let (choices, length) = if text > 0 {
                (vec![atoms[..text].to_vec()], text)
            } else {
                let Some(inside) = group(atoms) else { return Ok(None) };
                let choices = if inside.contains(&Atom::Bare(',')) {
                    inside.split(|&atom| atom == Atom::Bare(',')).map(<[Atom]>::to_vec).collect()
                } else if is_range(inside) {
                    vec![vec![hole(Shape::Number, true)]]
                } else {
                    return Ok(None);
                };
                (choices, inside.len() + 2)
            };
            if words.len() * choices.len() > MAX_ALTERNATIVES {
                return Ok(None);
            }
            self.budget.spend(choices.len() * words.iter().map(Vec::len).sum::<usize>())?;
            self.budget.spend(words.len() * length)?;
            let product =
                words.iter().flat_map(|word| choices.iter().map(move |choice| (word, choice)));
            words = product.map(|(word, choice)| join(word, choice)).collect();
            atoms = &atoms[length..];
        }
        Ok(Some(words))
    }
}

/// `$a{b,c}` names the variables `ab` and `ac`, so nothing is known of a hole at the seam.
fn join(left: &[Atom], right: &[Atom]) -> Vec<Atom> {
    let mut atoms = [left, right].concat();
    if let Some(Atom::Hole { shape, .. }) = atoms[..left.len()].last_mut()
        && matches!(right.first(), Some(Atom::Bare(c)) if c.is_alphanumeric() || *c == '_')
    {
        *shape = Shape::Anything;
    }
    atoms
}

/// What is inside the braces that `atoms` starts with, unless more braces are.
fn group(atoms: &[Atom]) -> Option<&[Atom]> {
    let inside = atoms.strip_prefix(&[Atom::Bare('{')])?;
    let end = inside.iter().position(|atom| matches!(atom, Atom::Bare('{' | '}')))?;
    (inside[end] == Atom::Bare('}')).then(|| &inside[..end])
}

fn has_dots(atoms: &[Atom]) -> bool {
    atoms.windows(2).any(|pair| pair == [Atom::Bare('.'); 2])
}

fn is_range(atoms: &[Atom]) -> bool {
    let number = |part: &[Atom]| part.iter().all(|atom| matches!(atom, Atom::Bare('0'..='9')));
    match atoms.split(|&atom| atom == Atom::Bare('.')).collect::<Vec<_>>()[..] {
        [from, [], to] => !from.is_empty() && !to.is_empty() && number(from) && number(to),
        _ => false,
    }
}

fn has_braces(atoms: &[Atom]) -> bool {
    let first = atoms.iter().position(|&atom| atom == Atom::Bare('{'));
    let last = atoms.iter().rposition(|&atom| atom == Atom::Bare('}'));
    let inside = first.zip(last).and_then(|(first, last)| atoms.get(first..=last));
    inside.is_some_and(|inside| {
        inside.contains(&Atom::Bare(','))
            || (0..inside.len()).any(|start| group(&inside[start..]).is_some_and(has_dots))
    })
}
