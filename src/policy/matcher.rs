//! How a rule matches a command.
//!
//! Allow rules see a command only as it is, since a disguise could change its meaning. Deny and ask
//! rules see through every disguise that shx knows.

use std::borrow::Cow;

use super::analysis::{Arg, Variable};
use super::commands::options::Options;
use super::commands::{self, git};
use super::pattern::{HOLES, Pattern};
use super::syntax::assignment;
use super::{Rule, Tool};

/// Keeps `"npm run" build` from looking like `npm run build`.
const SPACE_IN_A_WORD: &str = "\x02";

/// A longer run of letters after one dash is taken for a word, as in `find -delete`.
const MAX_CLUSTER: usize = 4;

/// A rule, ready for matching.
#[derive(Debug)]
pub struct Matcher {
    pub rule: Rule,
    /// For the whole text of a script.
    whole: Pattern,
    /// The `NAME=value` words that the rule starts with.
    variables: Vec<(String, Pattern)>,
    /// All after those.
    command: Pattern,
    /// The `npm run deploy:` of `npm run deploy:*`, whose author surely means `deploy:prod` too.
    colon_prefix: Option<String>,
}

/// The texts of a command that allow rules are tried on.
pub struct Spellings([String; 2]);

impl Spellings {
    pub fn of(words: &[Arg]) -> Self {
        let unquoted: Vec<String> =
            words.iter().map(|word| word.text.replace(' ', SPACE_IN_A_WORD)).collect();
        Self([unquoted.join(" "), commands::written(words)])
    }
}

/// The texts of a command that deny and ask rules are tried on.
pub struct Disguises<'a> {
    texts: Vec<String>,
    has_holes: bool,
    /// The program's name without its directory, and the arguments without git's own options.
    program: &'a str,
    args: &'a [Arg],
}

impl<'a> Disguises<'a> {
    pub fn of(words: &'a [Arg]) -> Self {
        let program = commands::program(words);
        let args = git::subcommand(words).unwrap_or(&words[1..]);
        let plain =
            |args: &[Arg]| format!("{program} {}", commands::line(args)).trim_end().to_owned();
        let mut texts =
            vec![commands::written(words), commands::line(words), plain(&words[1..]), plain(args)];
        texts.dedup();
        Self { has_holes: words.iter().any(|word| word.text.contains(HOLES)), texts, program, args }
    }
}

impl Matcher {
    pub fn new(rule: Rule) -> Self {
        let mut text = Cow::Borrowed(rule.pattern());
        // A doubled space, or a no-break one from a web page, must not disarm a deny rule.
        if !text.contains(['"', '\'', '\\', '\n']) {
            text = text.split_whitespace().collect::<Vec<_>>().join(" ").into();
        }
        if let Some(stem) = text.strip_suffix(":*") {
            text = format!("{} *", stem.trim_end()).into();
        }
        if rule.tool() == Tool::PowerShell {
            text = text.to_lowercase().into();
        }
        let mut variables = Vec::new();
        let mut command = text.as_ref();
        while let Some((name, value, rest)) = leading_variable(command) {
            variables.push((name.to_owned(), Pattern::new(&value)));
            command = rest;
        }
        let (whole, command) = (Pattern::new(&text), Pattern::new(command));
        let colon_prefix = command
            .stem()
            .filter(|_| rule.pattern().ends_with(":*"))
            .map(|stem| format!("{stem}:"));
        Self { rule, whole, variables, command, colon_prefix }
    }

    pub fn matches_text(&self, text: &str) -> bool {
        self.whole.matches(text)
    }

    pub fn is_exact(&self) -> bool {
        self.command.is_exact()
    }

    /// The words before the rule's first wildcard.
    pub fn spelled_words(&self) -> impl Iterator<Item = &str> {
        let head = self.command.head();
        let whole_words = if self.is_exact() {
            head
        } else {
            head.rsplit_once(' ').map_or("", |(words, _)| words)
        };
        whole_words.split_ascii_whitespace()
    }

    /// Whether this rule is the whole of `script`, letter for letter.
    pub fn spells_out(&self, script: &str, variables: &[Variable]) -> bool {
        // A star that is not escaped may be the script's own, but `rm *` is meant as a wildcard.
        let verbatim =
            self.rule.pattern() == script && self.whole.stem().is_none() && script != "*";
        (verbatim || self.whole.is_exact() && self.whole.head() == script)
            && variables.iter().all(Variable::is_harmless)
            || self.is_exact() && self.command.head() == script && self.accepts(variables)
    }

    pub fn allows(&self, spellings: &Spellings, variables: &[Variable]) -> bool {
        spellings.0.iter().any(|text| self.command.matches(text)) && self.accepts(variables)
    }

    /// Only a rule that names a sensitive variable allows setting it.
    pub fn allows_setting(&self, variable: &Variable) -> bool {
        let named = format!("{}=", variable.name);
        let text = format!("{named}{}", variable.value.text.replace(' ', SPACE_IN_A_WORD));
        let is_named = self.command.head().trim_start_matches("export ").starts_with(&named);
        let fits = [format!("export {text}"), text].iter().any(|text| self.command.matches(text));
        self.takes_any(variable)
            || fits
                && self.variables.is_empty()
                && (is_named || !variable.is_sensitive() && self.command.head() == "export ")
    }

    /// The rule names every variable that matters, and each that it names is given.
    fn accepts(&self, variables: &[Variable]) -> bool {
        let is_named = |variable: &Variable| {
            self.variables.iter().any(|(name, value)| {
                **name == *variable.name && value.matches(&variable.value.text)
            })
        };
        let is_accepted = |variable: &Variable| {
            variable.is_harmless() || is_named(variable) || self.takes_any(variable)
        };
        self.finds(variables) && variables.iter().all(is_accepted)
    }

    /// Even `Bash(*)` leaves out what would run unseen by deny rules.
    fn takes_any(&self, variable: &Variable) -> bool {
        self.rule.matches_everything() && !commands::environment::is_evaluated(&variable.name)
    }

    fn finds(&self, variables: &[Variable]) -> bool {
        self.variables.iter().all(|(name, value)| {
            variables
                .iter()
                .any(|variable| **name == *variable.name && value.matches(&variable.value.text))
        })
    }

    pub fn catches(&self, disguises: &Disguises, variables: &[Variable]) -> bool {
        let matches = |text: &String| {
            self.command.matches(text)
                || self.colon_prefix.as_ref().is_some_and(|prefix| text.starts_with(prefix))
        };
        (disguises.texts.iter().any(matches) || self.catches_reordered(disguises))
            && self.finds(variables)
    }

    /// Whether it would catch the command for some values of its expansions. A rule that starts with
    /// a wildcard is left out, since it would for nearly all.
    pub fn may_catch(&self, disguises: &Disguises, variables: &[Variable]) -> bool {
        disguises.has_holes
            && !self.command.head().is_empty()
            && disguises.texts.iter().any(|text| self.command.could_match(text))
            && self.finds(variables)
    }

    /// `rm -rf *` catches `rm -f x -r`: its options may be in any order and place.
    fn catches_reordered(&self, Disguises { program, args, .. }: &Disguises) -> bool {
        let Some(rest) =
            self.command.stem().and_then(|stem| stem.strip_prefix(program)?.strip_prefix(' '))
        else {
            return false;
        };
        let words: Vec<&str> = rest.split(' ').collect();
        let (subcommands, flags) =
            words.split_at(words.iter().take_while(|word| !word.starts_with('-')).count());
        let is_cluster = |text: &str| {
            text.starts_with('-') && !text.starts_with("--") && text.len() <= 1 + MAX_CLUSTER
        };
        let given = || args.iter().map(|arg| arg.text.as_str()).take_while(|&text| text != "--");
        let has_letter = |letter| given().any(|text| is_cluster(text) && text.contains(letter));
        let is_given = |flag: &&str| {
            flag.starts_with('-')
                && (given().any(|text| text == *flag)
                    || is_cluster(flag) && flag.chars().all(has_letter))
        };
        let starts_alike = || {
            let operands = Options::anywhere(args, "").operands;
            operands
                .iter()
                .map(|arg| arg.text.as_str())
                .take(subcommands.len())
                .eq(subcommands.iter().copied())
        };
        !flags.is_empty() && flags.iter().all(is_given) && starts_alike()
    }
}

/// Splits `NAME=value command` into the name, the value without its quotes, and the command.
fn leading_variable(text: &str) -> Option<(&str, String, &str)> {
    let (name, rest) = assignment(text)?;
    let (value, command) = match rest.chars().next()? {
        quote @ ('"' | '\'') => rest[1..].split_once(quote)?,
        _ => rest.split_at(rest.find(' ')?),
    };
    let command = command.strip_prefix(' ')?.trim_start();
    // Anything more is a script, such as `x=$(date); ls`, which only its whole text can match.
    (!value.contains(['$', '`', ';', '&', '|', '(']) || value.len() < rest.find(' ')?)
        .then(|| (name, value.to_owned(), command))
}
