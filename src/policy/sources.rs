//! Finds the files that hold rules, and keeps them parsed for as long as they do not change.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

use serde::de::DeserializeOwned;

use super::claude::{self, Access};
use super::files::DeniedPath;
use super::rules::{Classifier, RuleFile, Source, compile};
use super::trust::{self, Trust};
use super::{Origin, Policy};
use crate::config::{self, Config, Error, PROJECT_FILE, ProjectConfig};
use crate::paths::Paths;

const MANAGED_DIRECTORY: &str = "/etc/claude-code";
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_CACHED_FILES: usize = 256;
const CLASSIFIER_TIMEOUT: Duration = Duration::from_secs(30);

/// File times are coarse, so a second edit this soon after the first may leave them as they were.
const SETTLING: Duration = Duration::from_secs(2);

/// This process's home directory. A call's own `HOME` must not move what is protected.
pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(|| "/".into())
}

/// Whose call it is, which decides the files that bind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Person,
    /// A call that Claude Code has let through: only its deny and ask rules apply again.
    ClaudeCode,
    Agent,
}

pub struct Sources {
    config: PathBuf,
    trust_file: PathBuf,
    managed: PathBuf,
    files: Cache<RuleFile>,
    trust: Cache<Trust>,
}

impl Sources {
    pub fn new(paths: &Paths) -> Self {
        Self {
            config: paths.config.clone(),
            trust_file: trust::file(paths),
            managed: MANAGED_DIRECTORY.into(),
            files: Cache(HashMap::new()),
            trust: Cache(HashMap::new()),
        }
    }

    #[cfg(test)]
    pub(super) fn managed_in(self, managed: PathBuf) -> Self {
        Self { managed, ..self }
    }

    /// The rules as they are on disk now. For a person with no files, this is two `stat` calls.
    pub fn load(
        &mut self,
        audience: Audience,
        project: &Path,
        home: &Path,
    ) -> Result<Policy, Error> {
        let mut policy = Policy {
            config: self.config.clone(),
            binds_agent: audience == Audience::Agent,
            ..Policy::default()
        };
        let own = [
            self.rule_file(&policy.config, false, parse_config)?,
            self.rule_file(&project.join(PROJECT_FILE), true, parse_project)?,
        ];
        policy.sources.extend(own.into_iter().flatten().map(|file| Source { file, allows: true }));
        if audience != Audience::Person {
            self.add_claude(&mut policy, project, home)?;
        }
        if policy.sources.iter().any(|source| source.file.from_project)
            && let Some(trust) = self.trust.get(&self.trust_file, Trust::parse)?
        {
            policy.trusted = trust.of(project);
        }
        Ok(policy)
    }

    fn add_claude(
        &mut self,
        policy: &mut Policy,
        project: &Path,
        home: &Path,
    ) -> Result<(), Error> {
        let user = home.join(".claude");
        let managed = self.managed_files();
        let mut files = vec![(user.join("settings.json"), false, user.as_path())];
        if project != home {
            files.push((project.join(".claude/settings.json"), true, project));
        }
        files.push((project.join(".claude/settings.local.json"), true, project));

        let allows = policy.binds_agent;
        let mut others_allow = allows;
        let managed_count = managed.len();
        let all = managed.into_iter().map(|path| (path, false, project)).chain(files);
        for (index, (path, from_project, root)) in all.enumerate() {
            let Some(file) = self.rule_file(&path, from_project, claude::parse)? else { continue };
            for rule in &file.denied_paths {
                let origin = Origin { rule: rule.text.clone(), file: path.clone() };
                let denied = DeniedPath { pattern: rule.pattern(home, project, root), origin };
                match rule.access {
                    Access::Read => policy.denied_reads.push(denied),
                    Access::Edit => policy.denied_writes.push(denied),
                }
            }
            let is_managed = index < managed_count;
            others_allow &= !(is_managed && file.allows_alone);
            policy
                .sources
                .push(Source { file, allows: if is_managed { allows } else { others_allow } });
        }
        Ok(())
    }

    fn managed_files(&self) -> Vec<PathBuf> {
        let additions = fs::read_dir(self.managed.join("managed-settings.d")).into_iter().flatten();
        let mut files: Vec<PathBuf> = additions.flatten().map(|entry| entry.path()).collect();
        files.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        files.push(self.managed.join("managed-settings.json"));
        files.sort();
        files
    }

    fn rule_file(
        &mut self,
        path: &Path,
        from_project: bool,
        parse: fn(&Path, &str) -> Result<RuleFile, Error>,
    ) -> Result<Option<Arc<RuleFile>>, Error> {
        self.files.get(path, |path, text| {
            Ok(RuleFile { path: path.to_owned(), from_project, ..parse(path, text)? })
        })
    }
}

fn parse_config(path: &Path, text: &str) -> Result<RuleFile, Error> {
    let settings = config::parse::<Config>(path, text)?.permissions;
    let timeout = settings.classifier_timeout.map_or(Some(CLASSIFIER_TIMEOUT), |limit| limit.0);
    let script = settings.classifier.filter(|script| !script.trim().is_empty());
    Ok(RuleFile {
        allow: compile(settings.allow),
        ask: compile(settings.ask),
        deny: compile(settings.deny),
        classifier: script.map(|script| Classifier { script, timeout }),
        ..RuleFile::default()
    })
}

fn parse_project(path: &Path, text: &str) -> Result<RuleFile, Error> {
    let ProjectConfig { permissions, sandbox, .. } = config::parse(path, text)?;
    Ok(RuleFile {
        allow: compile(permissions.allow),
        ask: compile(permissions.ask),
        deny: compile(permissions.deny),
        loosest_mode: permissions.mode,
        sandbox,
        ..RuleFile::default()
    })
}

pub(super) fn parse_json<T: DeserializeOwned>(file: &Path, text: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(start, _)| start);
        Error { file: file.to_owned(), line: Some(error.line()), message: message.to_owned() }
    })
}

pub(super) fn file_error(file: &Path, message: impl ToString) -> Error {
    Error { file: file.to_owned(), line: None, message: message.to_string() }
}

struct Cache<T>(HashMap<PathBuf, Cached<T>>);

struct Cached<T> {
    /// `None` while the file is too fresh for its times to be trusted.
    stamp: Option<Stamp>,
    text: String,
    value: Arc<T>,
}

#[derive(PartialEq)]
struct Stamp {
    device: u64,
    inode: u64,
    bytes: u64,
    /// Unlike the time of modification, this cannot be set back.
    changed: Duration,
}

impl<T> Cache<T> {
    /// `None` if there is no such file.
    fn get(
        &mut self,
        path: &Path,
        parse: impl FnOnce(&Path, &str) -> Result<T, Error>,
    ) -> Result<Option<Arc<T>>, Error> {
        use io::ErrorKind::{NotADirectory, NotFound};
        let metadata = match fs::metadata(path) {
            Ok(metadata) => metadata,
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(None),
            Err(error) => return Err(file_error(path, error)),
        };
        // A pipe would stall the supervisor, and a device might never end.
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Err(file_error(path, "settings must be an ordinary file of at most 4 MiB"));
        }
        let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        let stamp =
            Stamp { device: metadata.dev(), inode: metadata.ino(), bytes: metadata.len(), changed };
        if let Some(cached) =
            self.0.get(path).filter(|cached| cached.stamp.as_ref() == Some(&stamp))
        {
            return Ok(Some(cached.value.clone()));
        }
        let is_settled = UNIX_EPOCH.elapsed().is_ok_and(|now| now > changed + SETTLING);
        let text = config::read(path)?;
        let value = match self.0.remove(path) {
            Some(cached) if cached.text == text => cached.value,
            _ => Arc::new(parse(path, &text)?),
        };
        if self.0.len() >= MAX_CACHED_FILES {
            self.0.clear();
        }
        let cached = Cached { stamp: is_settled.then_some(stamp), text, value: value.clone() };
        self.0.insert(path.to_owned(), cached);
        Ok(Some(value))
    }
}
