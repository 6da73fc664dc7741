//! What is put to the rules.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::analysis::{Arg, Variable};
use super::commands::wrappers::SHELLS;
use super::{Dialect, Mode, Tool, commands};
use crate::job::Environment;
use crate::shell::{HIDDEN, find_program};

#[derive(Clone, Debug)]
pub struct Request {
    pub subject: Subject,
    /// Those set with `--env` and with leading `NAME=value` words.
    pub variables: Vec<(String, String)>,
    /// The names in the environment that the command starts with.
    pub inherited: Vec<String>,
    pub directory: PathBuf,
    pub project: PathBuf,
    pub home: PathBuf,
    pub mode: Mode,
    pub confinement: Confinement,
}

#[derive(Clone, Debug)]
pub enum Subject {
    Script {
        text: String,
        dialect: Dialect,
    },
    /// A program and its arguments.
    Arguments(Vec<String>),
    /// Code for a REPL.
    Code {
        language: String,
        text: String,
    },
}

/// How the sandbox would hold the command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    Full,
    /// At a lower level, or by a person's choice not at all.
    Partial,
    /// It should be sandboxed, and asks not to be.
    Leaving,
    /// It should be sandboxed, and cannot be.
    Broken,
}

impl Request {
    /// With no variables and nowhere in particular, in the default mode and without the sandbox.
    pub fn of(subject: Subject) -> Self {
        Self {
            subject,
            variables: Vec::new(),
            inherited: Vec::new(),
            directory: "/".into(),
            project: "/".into(),
            home: "/".into(),
            mode: Mode::default(),
            confinement: Confinement::Partial,
        }
    }

    /// What a person is asked to approve. A variable's value shows only if it decides which code runs.
    pub fn shown(&self) -> String {
        let setting = |variable: &Variable| {
            let value = if variable.is_sensitive() { &variable.value.source } else { HIDDEN };
            format!("{}={value} ", variable.name)
        };
        self.given().iter().map(setting).chain([self.subject.text().into_owned()]).collect()
    }

    pub(super) fn given(&self) -> Vec<Variable> {
        let variable = |(name, value): &(String, String)| Variable::new(name, Arg::literal(value));
        self.variables.iter().map(variable).collect()
    }
}

impl Subject {
    /// `text` as `shell` would run it. A shell that neither PATH nor the system provides could be any
    /// program, so it is judged as one.
    pub fn script(shell: &Path, text: &str, environment: &Environment) -> Self {
        let name = shell.file_name().unwrap_or_default();
        let is_installed =
            ["/bin", "/usr/bin"].iter().any(|bin| shell.parent() == Some(Path::new(bin)))
                || find_program(name, environment).is_some_and(|found| found.path() == shell);
        let dialect = Dialect::of(shell);
        if is_installed
            && (dialect == Dialect::PowerShell || commands::listed(SHELLS, &name.to_string_lossy()))
        {
            Self::Script { text: text.to_owned(), dialect }
        } else {
            Self::Arguments(vec![
                shell.to_string_lossy().into_owned(),
                "-c".to_owned(),
                text.to_owned(),
            ])
        }
    }

    pub fn tool(&self) -> Tool {
        match self {
            Self::Script { dialect: Dialect::PowerShell, .. } => Tool::PowerShell,
            Self::Script { .. } | Self::Arguments(_) => Tool::Bash,
            Self::Code { .. } => Tool::Repl,
        }
    }

    /// The script or code; an argument list is quoted as a shell would need it.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Script { text, .. } | Self::Code { text, .. } => text.into(),
            Self::Arguments(words) => {
                commands::written(&words.iter().map(|word| Arg::literal(word)).collect::<Vec<_>>())
                    .into()
            }
        }
    }

    /// PowerShell ignores case.
    pub(super) fn fold_case<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.tool() == Tool::PowerShell { text.to_lowercase().into() } else { text.into() }
    }
}
