//! All the rules that bind one call.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::claude::PathRule;
use super::files::DeniedPath;
use super::matcher::Matcher;
use super::trust::{Grant, Grants};
use super::{Decision, Mode, Origin, Rule, Tool};
use crate::sandbox;

/// What one file says.
#[derive(Debug, Default)]
pub(super) struct RuleFile {
    pub path: PathBuf,
    /// It comes with the project, so what it loosens needs trust.
    pub from_project: bool,
    pub allow: Vec<Matcher>,
    pub ask: Vec<Matcher>,
    pub deny: Vec<Matcher>,
    pub denied_paths: Vec<PathRule>,
    /// No other file of Claude Code's may allow anything.
    pub allows_alone: bool,
    pub loosest_mode: Option<Mode>,
    pub classifier: Option<Classifier>,
    pub sandbox: sandbox::ProjectSettings,
}

/// The command that reviews what auto mode cannot decide by itself.
#[derive(Clone, Debug)]
pub struct Classifier {
    pub script: String,
    pub timeout: Option<Duration>,
}

impl RuleFile {
    fn list(&self, list: Decision) -> &[Matcher] {
        match list {
            Decision::Allow => &self.allow,
            Decision::Ask => &self.ask,
            Decision::Deny => &self.deny,
        }
    }

    pub fn origin(&self, matcher: &Matcher) -> Origin {
        Origin { rule: matcher.rule.to_string(), file: self.path.clone() }
    }
}

pub(super) fn compile(rules: Vec<Rule>) -> Vec<Matcher> {
    rules.into_iter().map(Matcher::new).collect()
}

/// A file, and whether its allow rules bind this call.
#[derive(Debug)]
pub(super) struct Source {
    pub file: Arc<RuleFile>,
    pub allows: bool,
}

#[derive(Debug, Default)]
pub struct Policy {
    pub(super) sources: Vec<Source>,
    pub(super) trusted: Arc<Grants>,
    pub(super) denied_reads: Vec<DeniedPath>,
    pub(super) denied_writes: Vec<DeniedPath>,
    pub(super) config: PathBuf,
    pub(super) binds_agent: bool,
}

/// A rule in a listing.
#[derive(Debug, PartialEq, serde::Serialize)]
pub struct Listed {
    pub list: Decision,
    pub rule: String,
    pub file: String,
    /// False for a project's allow rule that is not trusted yet.
    pub in_force: bool,
    /// It is an allow rule for every command.
    pub allows_everything: bool,
}

impl Policy {
    fn files(&self) -> impl Iterator<Item = &RuleFile> {
        self.sources.iter().map(|source| source.file.as_ref())
    }

    fn lists(&self, list: Decision) -> impl Iterator<Item = (&Matcher, &RuleFile)> {
        let sources =
            self.sources.iter().filter(move |source| source.allows || list != Decision::Allow);
        sources.flat_map(move |Source { file, .. }| {
            file.list(list).iter().map(|rule| (rule, file.as_ref()))
        })
    }

    /// Untrusted allow rules are among them: see `counts`.
    pub(super) fn rules(
        &self,
        tool: Tool,
        list: Decision,
    ) -> impl Iterator<Item = (&Matcher, &RuleFile)> {
        self.lists(list).filter(move |(matcher, _)| matcher.rule.tool() == tool)
    }

    /// Whether an allow rule is in force.
    pub(super) fn counts(&self, matcher: &Matcher, file: &RuleFile) -> bool {
        !file.from_project || self.trusted.contains(&Grant::Allow(matcher.rule.to_string()))
    }

    pub(super) fn find(
        &self,
        tool: Tool,
        list: Decision,
        test: impl Fn(&Matcher) -> bool,
    ) -> Option<(&Matcher, Origin)> {
        self.rules(tool, list)
            .find(|(matcher, file)| {
                test(matcher) && (list != Decision::Allow || self.counts(matcher, file))
            })
            .map(|(matcher, file)| (matcher, file.origin(matcher)))
    }

    /// Whether anything could stop a command in bypass mode.
    pub fn can_object(&self) -> bool {
        !self.denied_writes.is_empty()
            || self.files().any(|file| file.deny.len() + file.ask.len() > 0)
    }

    /// The mode that a call gets: a project may tighten an agent's.
    pub fn mode(&self, requested: Mode) -> Mode {
        match requested {
            Mode::Bypass if !self.binds_agent => requested,
            _ => self.files().filter_map(|file| file.loosest_mode).fold(requested, Ord::min),
        }
    }

    pub fn classifier(&self) -> Option<&Classifier> {
        self.files().find_map(|file| file.classifier.as_ref())
    }

    /// Every rule, the tightest first.
    pub fn listing(&self) -> Vec<Listed> {
        let listed = |list, rule: &str, file: &Path| Listed {
            list,
            rule: rule.to_owned(),
            file: file.display().to_string(),
            in_force: true,
            allows_everything: false,
        };
        let paths = self.denied_reads.iter().chain(&self.denied_writes);
        let mut listing: Vec<Listed> = paths
            .map(|path| listed(Decision::Deny, &path.origin.rule, &path.origin.file))
            .collect();
        for list in [Decision::Deny, Decision::Ask, Decision::Allow] {
            let allows = list == Decision::Allow;
            listing.extend(self.lists(list).map(|(matcher, file)| Listed {
                in_force: !allows || self.counts(matcher, file),
                allows_everything: allows && matcher.rule.matches_everything(),
                ..listed(list, matcher.rule.as_str(), &file.path)
            }));
        }
        listing
    }

    /// All that the project's files loosen, trusted or not.
    pub fn grants(&self) -> Grants {
        let mut grants = Grants::new();
        for file in self.files().filter(|file| file.from_project) {
            grants.extend(file.allow.iter().map(|matcher| Grant::Allow(matcher.rule.to_string())));
            grants.extend(file.sandbox.allow_write.iter().cloned().map(Grant::AllowWrite));
            grants.extend(file.sandbox.allow_read.iter().cloned().map(Grant::AllowRead));
        }
        grants
    }

    pub fn is_trusted(&self, grant: &Grant) -> bool {
        self.trusted.contains(grant)
    }

    /// The project's `[sandbox]` table, without what it loosens untrusted.
    pub fn sandbox_paths(&self) -> sandbox::ProjectSettings {
        let mut paths = sandbox::ProjectSettings::default();
        for table in self.files().map(|file| &file.sandbox) {
            let trusted = |list: &[String], grant: fn(String) -> Grant| -> Vec<String> {
                list.iter().filter(|&path| self.is_trusted(&grant(path.clone()))).cloned().collect()
            };
            paths.allow_write.extend(trusted(&table.allow_write, Grant::AllowWrite));
            paths.allow_read.extend(trusted(&table.allow_read, Grant::AllowRead));
            paths.deny_read.extend(table.deny_read.iter().cloned());
        }
        paths
    }

    /// The files that Claude Code's `Read(...)` rules deny, as they exist now.
    pub fn denied_reads(&self) -> Vec<PathBuf> {
        existing(&self.denied_reads)
    }

    /// The files that Claude Code's `Edit(...)` rules deny, as they exist now.
    pub fn denied_writes(&self) -> Vec<PathBuf> {
        existing(&self.denied_writes)
    }
}

fn existing(denied: &[DeniedPath]) -> Vec<PathBuf> {
    denied.iter().flat_map(|path| path.pattern.existing()).cloned().collect()
}
