//! `config.toml`, and a project's `.shx.toml`.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs, io};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::units::{Size, TimeLimit};
use crate::{policy, sandbox};

pub const PROJECT_FILE: &str = ".shx.toml";

/// The user's settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub timeout: Option<TimeLimit>,
    pub shell: Option<String>,
    pub detach_key: Option<crate::terminal::DetachKey>,
    pub limits: Limits,
    pub permissions: policy::Settings,
    pub sandbox: sandbox::Settings,
}

/// What a project may set.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectConfig {
    pub timeout: Option<TimeLimit>,
    pub shell: Option<KnownShell>,
    pub permissions: policy::ProjectSettings,
    pub sandbox: sandbox::ProjectSettings,
}

/// A project cannot name just any program, or cloning it would be enough to have its code run.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KnownShell {
    Bash,
    Sh,
    Zsh,
    Pwsh,
}

impl KnownShell {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::Sh => "sh",
            Self::Zsh => "zsh",
            Self::Pwsh => "pwsh",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub ring_per_job: Size,
    pub ring_total: Size,
    pub disk_per_job: Size,
    pub disk_total: Size,
    pub finished_jobs: usize,
    pub finished_age: TimeLimit,
    pub live_jobs: usize,
    pub max_timeout: TimeLimit,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            ring_per_job: Size(1 << 20),
            ring_total: Size(64 << 20),
            disk_per_job: Size(64 << 20),
            disk_total: Size(1 << 30),
            finished_jobs: 1000,
            finished_age: TimeLimit(Some(Duration::from_secs(7 * 24 * 3600))),
            live_jobs: 4096,
            max_timeout: TimeLimit(Some(Duration::from_secs(600))),
        }
    }
}

impl Config {
    pub fn load(file: &Path) -> Result<Self, Error> {
        load(file)
    }
}

impl ProjectConfig {
    pub fn load(project: &Path) -> Result<Self, Error> {
        load(&project.join(PROJECT_FILE))
    }
}

/// What is wrong with a settings file, and where.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Error {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        write!(f, ": {}", self.message)
    }
}

/// The text of a settings file without its byte-order mark; empty if there is no such file.
pub fn read(file: &Path) -> Result<String, Error> {
    match fs::read_to_string(file) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').to_owned()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(Error { file: file.to_owned(), line: None, message: error.to_string() }),
    }
}

/// Parses `text`, which came from `file`.
pub fn parse<T: DeserializeOwned>(file: &Path, text: &str) -> Result<T, Error> {
    toml::from_str(text).map_err(|error| Error {
        file: file.to_owned(),
        line: error
            .span()
            .map(|span| 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count()),
        message: error.message().to_owned(),
    })
}

fn load<T: DeserializeOwned + Default>(file: &Path) -> Result<T, Error> {
    match read(file)?.as_str() {
        "" => Ok(T::default()),
        text => parse(file, text),
    }
}
