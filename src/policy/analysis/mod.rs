//! Works out everything that a command would do, without running it.
//!
//! The result errs in one direction: it may list a step that never happens, and where it cannot
//! tell, it lists a doubt.

mod arguments;
mod builtins;
mod run;
mod variables;
mod walk;

use std::path::Path;

pub use arguments::{Arg, Shape};
pub use variables::Variable;

use super::commands::wrappers::Passage;
use super::syntax::{Budget, Excess};
use super::{Request, Subject};
use variables::Facts;
use walk::Walker;

#[derive(Debug)]
pub enum Step {
    Run(Command),
    /// Sets a variable that later commands, or the shell itself, will heed.
    Set(Variable),
    Read(Arg),
    Write {
        command: String,
        target: Arg,
    },
    Doubt {
        text: String,
        why: &'static str,
    },
}

#[derive(Debug)]
pub struct Command {
    /// What it is given besides the caller's environment.
    pub variables: Vec<Variable>,
    /// Never empty.
    pub words: Vec<Arg>,
    pub role: Role,
    /// Where its words start among those of the wrapper around it.
    pub offset: Option<usize>,
    /// Its input or its arguments come from a download.
    pub downloaded: bool,
}

#[derive(Debug)]
pub enum Role {
    Program,
    /// A builtin that does nothing but what other steps list.
    Builtin,
    /// A function of the script, whose body other steps list.
    Function,
    Wrapper(Passage, Vec<Step>),
}

#[derive(Debug, Default)]
pub struct Analysis {
    pub steps: Vec<Step>,
    /// Each pipeline of several commands, for rules such as `curl * | sh`.
    pub pipelines: Vec<String>,
    /// Every directory that the script is in at some time.
    pub directories: Vec<String>,
    /// Every word in the script, since any of them may reach a command through an expansion.
    pub mentions: Vec<String>,
}

/// The language of a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    Posix,
    /// zsh, fish and the like, which agree with bash only on the plainest scripts.
    Other,
    /// Typed to a running shell, which has a line editor, a history and a state of its own.
    Typed,
    PowerShell,
}

impl Dialect {
    /// The language that `shell`, a name or a path, reads.
    pub fn of(shell: &Path) -> Self {
        match shell.file_stem().and_then(|name| name.to_str()) {
            Some("bash") => Self::Bash,
            Some("sh" | "dash" | "ash") => Self::Posix,
            Some("pwsh" | "powershell") => Self::PowerShell,
            _ => Self::Other,
        }
    }
}

/// What a variable holds depends on assignments that may come later in the text, so the script is
/// walked until nothing new is learned; after this many walks the worst is assumed.
const HOPEFUL_WALKS: usize = 3;

/// The words of every command in `subject`, those inside wrappers included.
pub fn commands_in(subject: &Subject) -> Vec<Vec<Arg>> {
    let request = Request::of(subject.clone());
    let mut steps = analyse(&request).map(|analysis| analysis.steps).unwrap_or_default();
    let mut commands = Vec::new();
    while let Some(step) = steps.pop() {
        if let Step::Run(Command { words, role, .. }) = step {
            commands.push(words);
            if let Role::Wrapper(_, inner) = role {
                steps.extend(inner);
            }
        }
    }
    commands
}

pub fn analyse(request: &Request) -> Result<Analysis, Excess> {
    let size = match &request.subject {
        Subject::Script { text, .. } => text.len(),
        Subject::Arguments(words) => words.iter().map(|word| word.len() + 1).sum(),
        Subject::Code { .. } => return Ok(Analysis::default()),
    };
    let mut facts = Facts::default();
    let mut walks = 0;
    loop {
        facts.assume_the_worst = walks == HOPEFUL_WALKS;
        let mut walker = Walker::new(request, Budget::for_size(size)?, facts);
        walker.request()?;
        if !walker.facts.take_news() {
            return Ok(walker.analysis);
        }
        facts = walker.facts;
        walks += 1;
    }
}
