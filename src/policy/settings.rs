//! The `[permissions]` table.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Rule;
use crate::units::TimeLimit;

/// What happens to a command that no rule decides. Ordered from the tightest to the loosest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// It is refused.
    Strict,
    /// A person is asked.
    #[default]
    Manual,
    /// It is reviewed.
    Auto,
    /// It runs.
    Bypass,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Manual, Self::Strict, Self::Auto, Self::Bypass];

    pub fn name(self) -> &'static str {
        match self {
            Self::Strict => "strict",
            Self::Manual => "manual",
            Self::Auto => "auto",
            Self::Bypass => "bypass",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|mode| mode.name() == text)
            .ok_or_else(|| "not a mode: use manual, strict, auto or bypass".to_owned())
    }
}

/// `[permissions]` in `config.toml`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The mode of `shx mcp`.
    pub mode: Mode,
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// A script that reads a prompt and answers allow, ask or deny.
    pub classifier: Option<String>,
    pub classifier_timeout: Option<TimeLimit>,
}

/// `[permissions]` in `.shx.toml`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectSettings {
    /// The loosest mode that an agent gets in this project.
    pub mode: Option<Mode>,
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
}
