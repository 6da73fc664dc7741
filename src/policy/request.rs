//! What is put to the rules.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::analysis::{Arg, Variable};
use super::{Dialect, Mode, Tool, commands};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Confinement {
    Full,
    /// At a lower level, or by a person's choice not at all.
    Partial,
    /// It should be sandboxed and would not be.
    Leaving,
}

impl Request {
    pub(super) fn given(&self) -> Vec<Variable> {
        let variable = |(name, value): &(String, String)| Variable {
            name: name.clone(),
            value: Arg::literal(value),
        };
        self.variables.iter().map(variable).collect()
    }
}

impl Subject {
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
