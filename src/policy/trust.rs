//! What a person has agreed to let each project loosen.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::edit::rewrite;
use super::sources::{file_error, parse_json};
use crate::config::Error;
use crate::paths::Paths;

const VERSION: u32 = 1;

/// One thing that a project's file loosens, as it is written there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Allow(String),
    AllowWrite(String),
    AllowRead(String),
}

pub type Grants = BTreeSet<Grant>;

impl Grant {
    /// The rule or the path.
    pub fn text(&self) -> &str {
        let (Self::Allow(text) | Self::AllowWrite(text) | Self::AllowRead(text)) = self;
        text
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allow(rule) => write!(f, "allow {rule}"),
            Self::AllowWrite(path) => write!(f, "let the sandbox write {path}"),
            Self::AllowRead(path) => write!(f, "let the sandbox read {path}"),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Trust {
    version: u32,
    projects: BTreeMap<String, Arc<Grants>>,
}

pub(super) fn file(paths: &Paths) -> PathBuf {
    paths.state.join("trust.json")
}

/// Unlike a lossy conversion, this keeps any two paths apart.
fn key(project: &Path) -> String {
    project.to_str().map_or_else(|| format!("{project:?}"), str::to_owned)
}

impl Trust {
    pub fn parse(file: &Path, text: &str) -> Result<Self, Error> {
        if text.is_empty() {
            return Ok(Self { version: VERSION, projects: BTreeMap::new() });
        }
        let advice = "delete the file and run `shx permissions trust` again";
        let trust: Self = parse_json(file, text)
            .map_err(|error| Error { message: format!("{}; {advice}", error.message), ..error })?;
        match trust.version {
            VERSION => Ok(trust),
            other => {
                Err(file_error(file, format!("it has version {other}; upgrade shx, or {advice}")))
            }
        }
    }

    pub fn of(&self, project: &Path) -> Arc<Grants> {
        self.projects.get(&key(project)).cloned().unwrap_or_default()
    }
}

/// Changes what `project` is trusted with.
pub fn update(
    paths: &Paths,
    project: &Path,
    change: impl FnOnce(&mut Grants),
) -> Result<(), Error> {
    let file = file(paths);
    rewrite(&file, |text| {
        let mut trust = Trust::parse(&file, text)?;
        change(Arc::make_mut(trust.projects.entry(key(project)).or_default()));
        trust.projects.retain(|_, grants| !grants.is_empty());
        let text =
            serde_json::to_string_pretty(&trust).map_err(|error| file_error(&file, error))?;
        Ok(text + "\n")
    })
}
