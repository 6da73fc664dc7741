//! What a caller asks for.

use std::num::NonZeroU16;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{JobId, Name, OsText};
use crate::repl::Language;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub command: Command,
    /// Absolute.
    pub cwd: OsText,
    /// The caller's project, which is where the name means this job.
    pub project: OsText,
    pub name: Option<Name>,
    pub description: Option<String>,
    /// The names set with `--env` or leading `NAME=value` words. The context has their values.
    pub variables: Vec<String>,
    pub streams: Streams,
    pub input: Input,
    pub deadline: Option<Duration>,
    /// When the job counts as ready.
    pub until: Option<Until>,
    pub restart: Option<Restart>,
    pub after: Vec<JobId>,
    pub max_memory: Option<u64>,
    /// A REPL also gets a listening socket, its channel, as descriptor 3.
    pub repl: Option<Language>,
}

impl Spec {
    /// A job with merged output, no input and no options.
    pub fn new(command: Command, cwd: OsText, project: OsText) -> Self {
        Self {
            command,
            cwd,
            project,
            name: None,
            description: None,
            variables: Vec::new(),
            streams: Streams::Merged,
            input: Input::Null,
            deadline: None,
            until: None,
            restart: None,
            after: Vec::new(),
            max_memory: None,
            repl: None,
        }
    }

    /// The command of the readiness check.
    pub fn check(&self) -> Option<&Command> {
        self.until.as_ref()?.command.as_ref()
    }

    /// As it may be stored and shown: see `shell::abridge`.
    pub fn abridged(&self) -> Self {
        let mut spec = self.clone();
        let check = spec.until.as_mut().and_then(|until| until.command.as_mut());
        for command in [&mut spec.command].into_iter().chain(check) {
            if let Some(abridged) = crate::shell::abridge(command) {
                *command = abridged;
            }
        }
        spec
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Script {
        shell: OsText,
        text: OsText,
    },
    /// A program and its arguments.
    Words(Vec<OsText>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Streams {
    /// One pipe, so the order is true.
    Merged,
    Split,
    Terminal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Null,
    /// A pipe, or the job's terminal, that the supervisor writes to.
    Open,
    /// The caller's own descriptor, for the first run. Later runs get none.
    Inherited,
}

/// Conditions, all of which must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Until {
    /// A regular expression, matched against plain text.
    pub output: Option<String>,
    pub port: Option<Port>,
    pub command: Option<Command>,
}

impl Until {
    /// `None` if it has no condition.
    pub fn if_any(self) -> Option<Self> {
        (self != Self::default()).then_some(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Port {
    Any,
    Number(NonZeroU16),
}

impl FromStr for Port {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "any" => Ok(Self::Any),
            _ => text
                .parse()
                .map(Self::Number)
                .map_err(|_| "a port is 1 to 65535, or `any`".to_owned()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restart {
    pub when: RestartWhen,
    /// The most restarts in all. Without it, only a crash loop ends them.
    pub max: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RestartWhen {
    OnFailure,
    Always,
}
