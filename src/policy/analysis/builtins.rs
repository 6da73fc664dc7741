//! The builtins that change the shell, and the ways in which they evaluate text as code.
//!
//! Wherever a builtin takes a variable's name, bash accepts `name[subscript]` and evaluates the
//! subscript, substitutions included. So only plain names are trusted.

use super::walk::{PATH_MAX, Walker};
use super::{Arg, Shape};
use crate::policy::commands::options::Options;
use crate::policy::commands::{self, listed};
use crate::policy::files;
use crate::policy::pattern::HOLES;
use crate::policy::syntax::{Excess, UNKNOWN, Word, assignment, is_name};

pub(super) const DECLARATIONS: [&str; 5] = ["export", "declare", "typeset", "local", "readonly"];

/// These run or redefine commands in ways that are not followed.
const UNFOLLOWED: &str = "alias bind compgen complete enable fc hash history jobs";

const INERT: &str = ": break continue exit return shift popd dirs";

const CHECKED: &str =
    "cd pushd read mapfile readarray getopts printf unset let test [ wait set shopt";

const SAFE_SET_OPTIONS: &str = "errexit errtrace noclobber noglob nounset pipefail verbose xtrace";

/// The first directory and the latest are kept.
const MAX_DIRECTORIES: usize = 16;

/// A deeper directory counts as unknown, since every path is resolved against it.
const MAX_LEVELS: usize = 32;

const SUBSCRIPT: &str = "bash evaluates a subscript in a variable's name as code";

pub(super) fn is_builtin(name: &str) -> bool {
    DECLARATIONS.contains(&name)
        || [UNFOLLOWED, INERT, CHECKED].iter().any(|list| listed(list, name))
}

impl Walker<'_> {
    /// Records what a builtin does. False if it is none, or still needs a rule.
    pub(super) fn builtin(&mut self, words: &[Arg]) -> bool {
        let (name, args) = (words[0].text.as_str(), &words[1..]);
        let outcome = match name {
            "cd" | "pushd" => Ok(self.change_directory(args)),
            "read" => self.read(args, "-a -d -i -n -N -p -t -u"),
            "mapfile" | "readarray" => {
                self.facts.note_array();
                self.read(args, "-C -c -d -n -O -s -u")
            }
            "getopts" if args.first().is_some_and(|first| first.many || first.may_be_option()) => {
                Err(SUBSCRIPT)
            }
            "getopts" => self.set_all(args.get(1)),
            "printf" => self.printf(args),
            "unset" => self.unset(args),
            "let" => {
                args.iter().for_each(|arg| self.evaluated(arg));
                Ok(true)
            }
            "test" | "[" => test(args),
            "wait" if args.iter().any(|arg| arg.may_be_option() && arg.text != "-n") => {
                Err(SUBSCRIPT)
            }
            "wait" => Ok(true),
            "set" => set(args),
            "shopt" => shopt(args),
            "jobs" | "hash" if args.iter().all(|arg| listed("-l -p -r", &arg.text)) => Ok(true),
            _ if DECLARATIONS.contains(&name) => self.declare(name == "export", args),
            _ if listed(UNFOLLOWED, name) => Err("it can run or redefine other commands"),
            _ => Ok(listed(INERT, name)),
        };
        outcome.unwrap_or_else(|why| {
            self.doubt(&commands::written(words), why);
            true
        })
    }

    fn change_directory(&mut self, args: &[Arg]) -> bool {
        let home = self.home().map_or(Arg::unknown(Shape::Operand, false), Arg::literal);
        match args.iter().find(|arg| !listed("-L -P -e --", &arg.text)) {
            // Back to a directory that is listed already.
            Some(arg) if arg.text == "-" => {
                self.directory.clone_from(&self.analysis.directories[0])
            }
            target => self.enter(target.unwrap_or(&home)),
        }
        true
    }

    pub(super) fn enter(&mut self, target: &Arg) {
        self.directory = files::resolve(&self.directory, &target.text);
        if self.directory.len() > PATH_MAX || self.directory.matches('/').count() > MAX_LEVELS {
            self.directory = UNKNOWN.into();
        }
        let directories = &mut self.analysis.directories;
        if !directories.contains(&self.directory) {
            if directories.len() == MAX_DIRECTORIES {
                directories.remove(1);
            }
            directories.push(self.directory.clone());
        }
    }

    fn set_all<'a>(
        &mut self,
        names: impl IntoIterator<Item = &'a Arg>,
    ) -> Result<bool, &'static str> {
        for name in names {
            self.assign(plain_name(name)?, Arg::unknown(Shape::Anything, false));
        }
        Ok(true)
    }

    fn read(&mut self, args: &[Arg], valued: &str) -> Result<bool, &'static str> {
        let options = Options::leading(args, valued);
        if options.unclear || options.has("-C") {
            return Err("its options may name code to run");
        }
        if options.has("-a") {
            self.facts.note_array();
        }
        self.set_all(options.values("-a").chain(options.operands.iter().copied()))
    }

    fn printf(&mut self, args: &[Arg]) -> Result<bool, &'static str> {
        let options = Options::leading(args, "-v");
        if options.unclear {
            return Err("its first argument may be `-v`, which sets a variable");
        }
        // `%n` stores a count in the variable that an argument names.
        let stores = |format: &Arg| {
            let mut directives = format.text.split('%').skip(1);
            format.known().is_none() && options.operands.len() > 1
                || directives.any(|text| {
                    text.trim_start_matches(|c: char| {
                        "#'-+ .*hjlLtz".contains(c) || c.is_ascii_digit()
                    })
                    .starts_with('n')
                })
        };
        if options.operands.first().is_some_and(|format| format.many || stores(format)) {
            return Err("its format may hold `%n`, which sets a variable");
        }
        self.set_all(options.values("-v"))
    }

    fn unset(&mut self, args: &[Arg]) -> Result<bool, &'static str> {
        for arg in args.iter().filter(|arg| !listed("-v -f", &arg.text)) {
            self.assign(plain_name(arg)?, Arg::literal(""));
        }
        Ok(true)
    }

    fn declare(&mut self, mut exports: bool, args: &[Arg]) -> Result<bool, &'static str> {
        let flags = args.iter().take_while(|arg| arg.text.starts_with('-')).count();
        for flag in &args[..flags] {
            if !flag.text.chars().all(|c| "-aAgrx".contains(c)) {
                return Err("its options can make bash evaluate a variable's value as code");
            }
            if flag.text.contains(['a', 'A']) {
                self.facts.note_array();
            }
            exports |= flag.text.contains('x');
        }
        for arg in &args[flags..] {
            let (name, value) = match assignment(&arg.text).filter(|_| !arg.many) {
                Some((name, value)) => {
                    // A word that was not expanded as an assignment has the whole word's shape.
                    let shape = if arg.assigns { arg.shape } else { Shape::Anything };
                    (name, Arg { text: value.to_owned(), shape, ..arg.clone() })
                }
                // Its value, now or later, is what the script assigns elsewhere.
                None => (plain_name(arg)?, Arg::unknown(Shape::Number, false)),
            };
            // For an array, text in parentheses is read as a list and expanded again.
            let is_list = arg
                .source
                .split_once('=')
                .is_some_and(|(_, value)| value.starts_with('(') && value.ends_with(')'));
            if self.facts.may_have_arrays()
                && !is_list
                && value.shape != Shape::Number
                && (value.text.starts_with('(') || value.text.starts_with(HOLES))
            {
                return Err("bash may evaluate its value as an array, and so as code");
            }
            if exports { self.export(name, value) } else { self.assign(name, value) }
        }
        // With no names it prints every variable, credentials included.
        Ok(flags < args.len())
    }

    /// `[[ ... ]]`, whose operators cannot come from expansions.
    pub(super) fn extended_test(&mut self, words: &[Word]) -> Result<(), Excess> {
        let is = |index: usize, operators: &str| {
            words.get(index).and_then(Word::bare).is_some_and(|word| listed(operators, word))
        };
        const COMPARISONS: &str = "-eq -ne -lt -le -gt -ge";
        for (index, word) in words.iter().enumerate() {
            let value = self.value(word, 0)?;
            let before = index.wrapping_sub(1);
            if is(before, COMPARISONS) || is(index + 1, COMPARISONS) {
                self.evaluated(&value);
            }
            if is(before, "-v -R") && plain_name(&value).is_err() {
                self.doubt(&word.source, SUBSCRIPT);
            }
        }
        Ok(())
    }
}

fn plain_name(arg: &Arg) -> Result<&str, &'static str> {
    arg.known().filter(|name| is_name(name)).ok_or(SUBSCRIPT)
}

/// Here `-v`, and the name after it, may come from expansions.
fn test(args: &[Arg]) -> Result<bool, &'static str> {
    let may_be_v = |arg: &Arg| arg.known().map_or(arg.may_be_option(), |text| text == "-v");
    let may_be_subscripted = |arg: &Arg| {
        arg.known().map_or(arg.shape != Shape::Number || arg.many, |text| text.contains('['))
    };
    let risky = args.iter().any(|arg| arg.many && arg.may_be_option())
        || args.windows(2).any(|pair| may_be_v(&pair[0]) && may_be_subscripted(&pair[1]));
    if risky {
        Err("an expansion in it could make bash evaluate code; put it in quotes")
    } else {
        Ok(true)
    }
}

/// Options such as `-k` and `-H` change how later commands are read.
fn set(args: &[Arg]) -> Result<bool, &'static str> {
    let mut exports = false;
    let mut names = 0;
    for arg in args {
        let safe = match arg.known() {
            Some(name) if names > 0 => {
                names -= 1;
                listed(SAFE_SET_OPTIONS, name)
            }
            Some("--") => break,
            Some(flags) if flags.starts_with(['-', '+']) => {
                names = flags.matches('o').count();
                exports |= flags.starts_with('-') && flags.contains('a');
                flags[1..].chars().all(|c| "aCEefouvx".contains(c))
            }
            Some(_) => break,
            None => false,
        };
        if !safe {
            return Err("it changes how bash reads the commands after it");
        }
    }
    Ok(!args.is_empty() && !exports)
}

fn shopt(args: &[Arg]) -> Result<bool, &'static str> {
    match args.iter().all(|arg| listed("-s -u -q nullglob failglob inherit_errexit", &arg.text)) {
        true => Ok(true),
        false => Err("it changes how bash reads the commands after it"),
    }
}
