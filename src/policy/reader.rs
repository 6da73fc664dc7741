//! Programs that run what they read, so that input sent to one can be judged.

use std::path::Path;

use super::analysis::Arg;
use super::commands::options::Options;
use super::commands::wrappers::SHELLS;
use super::commands::{listed, program};
use super::{Dialect, Subject};

/// Each with the language that a `REPL(...)` rule calls it, and the options that give it a program
/// other than its input.
const INTERPRETERS: [(&str, &str, &str); 9] = [
    ("python ipython pypy", "python", "-c -m"),
    ("node nodejs", "node", "-e -p --eval --print --run --test"),
    ("ruby irb", "ruby", "-e"),
    ("perl", "perl", "-e -E"),
    ("php", "php", "-r -S"),
    ("lua luajit", "lua", "-e"),
    ("deno", "deno", ""),
    ("julia", "julia", "-e"),
    ("R", "R", "-e"),
];

/// These have an escape to the shell, and their operands are not programs.
const CONSOLES: &str = "gdb lldb mariadb mysql pdb psql sqlite";

/// Ctrl+C, Ctrl+D, Ctrl+L, Ctrl+Z and Enter add no text.
const EMPTY_KEYS: [char; 6] = ['\x03', '\x04', '\x0c', '\x1a', '\r', '\n'];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reader {
    Shell,
    PowerShell,
    Interpreter(String),
}

impl Reader {
    pub(super) fn of(words: &[Arg]) -> Option<Self> {
        // As in `-bash` and `python3.12`.
        let name = program(words)
            .trim_start_matches('-')
            .trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
        let reads = |programs: &str, valued: &str, anyway: &str| {
            let options = Options::leading(&words[1..], valued);
            let is_input = |file: &&Arg| file.text == "-" || file.text.starts_with("/dev/");
            options.has(anyway)
                || !options.has(programs) && options.operands.first().is_none_or(is_input)
        };
        if listed(SHELLS, name) {
            reads("-c", "-o -O --init-file --rcfile", "-s").then_some(Self::Shell)
        } else if Dialect::of(Path::new(name)) == Dialect::PowerShell {
            words[1..].iter().all(|word| word.text.starts_with('-')).then_some(Self::PowerShell)
        } else if listed(CONSOLES, name) {
            Some(Self::Interpreter(name.to_owned()))
        } else {
            let (_, language, programs) =
                INTERPRETERS.iter().find(|(names, ..)| listed(names, name))?;
            let is_console = words.iter().any(|word| {
                word.text.ends_with("/ipython") || listed("asyncio code IPython pdb", &word.text)
            });
            (is_console || reads(programs, "-W -X -r --require", "-i --interactive"))
                .then(|| Self::Interpreter((*language).to_owned()))
        }
    }

    /// Those among the commands of `subject`.
    pub fn all_in(subject: &Subject) -> Vec<Self> {
        super::analysis::commands_in(subject).iter().filter_map(|words| Self::of(words)).collect()
    }

    /// What it would run if it read `typed`; `None` if that is nothing.
    pub fn subject(&self, typed: &str) -> Option<Subject> {
        let text = typed.trim_start_matches(EMPTY_KEYS).replace('\r', "\n");
        (!text.is_empty()).then(|| match self {
            Self::Shell => Subject::Script { text, dialect: Dialect::Typed },
            Self::PowerShell => Subject::Script { text, dialect: Dialect::PowerShell },
            Self::Interpreter(language) => Subject::Code { language: language.clone(), text },
        })
    }
}
