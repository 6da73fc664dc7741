//! The `permissions` object in Claude Code's settings.

use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Deserializer};

use super::files::PathPattern;
use super::pattern::Pattern;
use super::rule::{deserialize_parsed, split};
use super::rules::{RuleFile, compile};
use super::{Rule, Tool};
use crate::config::Error;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object with Claude Code's settings")]
struct Settings {
    permissions: Permissions,
    allow_managed_permission_rules_only: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with allow, ask and deny lists")]
struct Permissions {
    allow: Vec<Entry>,
    ask: Vec<Entry>,
    deny: Vec<Entry>,
}

enum Entry {
    Command(Rule),
    Path(PathRule),
    /// A wildcard for tools' names, and the tools of ours that it matches.
    Tools(Vec<Rule>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Access {
    Read,
    Edit,
}

#[derive(Debug)]
pub(super) struct PathRule {
    pub text: String,
    pub access: Access,
}

impl PathRule {
    /// `root` is what a single leading slash means in this rule's file.
    pub fn pattern(&self, home: &Path, project: &Path, root: &Path) -> PathPattern {
        let glob = split(&self.text).1.unwrap_or_default().trim();
        if let Some(absolute) = glob.strip_prefix("//") {
            PathPattern::new(Path::new("/"), absolute)
        } else if let Some(below) = glob.strip_prefix("~/").or((glob == "~").then_some("")) {
            PathPattern::new(home, below)
        } else if let Some(below) = glob.strip_prefix('/') {
            PathPattern::new(root, below)
        } else if glob.trim_end_matches('/').contains('/') {
            PathPattern::new(project, glob)
        } else {
            // As in .gitignore, a name with no slash matches at any depth.
            PathPattern::new(project, &format!("**/{glob}"))
        }
    }
}

impl FromStr for Entry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (name, inside) = split(text);
        let access = match name.trim() {
            // Claude Code escapes parentheses and backslashes in the rules that it saves.
            "Bash" | "PowerShell" => {
                let unescape = |part: &str| part.replace("\\(", "(").replace("\\)", ")");
                let parts: Vec<String> = text.split("\\\\").map(unescape).collect();
                return parts.join("\\").parse().map(Self::Command);
            }
            // Without a path, these only turn off a tool of Claude Code's.
            "Read" if name != text => Access::Read,
            "Edit" if name != text => Access::Edit,
            // Not a tool's name, or a slip for one of ours: this gives the error.
            _ if name.eq_ignore_ascii_case("bash")
                || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:*".contains(c)) =>
            {
                return text.parse().map(Self::Command);
            }
            _ => {
                let tools = [Tool::Bash, Tool::PowerShell].map(Tool::name).into_iter();
                let matched = tools.filter(|tool| name == text && Pattern::new(name).matches(tool));
                return matched.map(str::parse).collect::<Result<_, _>>().map(Self::Tools);
            }
        };
        if inside.is_none_or(|glob| glob.trim().is_empty()) {
            return Err(format!("{text:?} is not a rule: write {}(PATH)", name.trim()));
        }
        Ok(Self::Path(PathRule { text: text.to_owned(), access }))
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_parsed(deserializer)
    }
}

pub(super) fn parse(file: &Path, text: &str) -> Result<RuleFile, Error> {
    if text.trim().is_empty() {
        return Ok(RuleFile::default());
    }
    let settings: Settings = super::sources::parse_json(file, text)?;
    let Permissions { mut allow, ask, deny } = settings.permissions;
    allow.retain(|entry| matches!(entry, Entry::Command(_)));
    let (deny, denied_paths) = sort(deny);
    Ok(RuleFile {
        allow: compile(sort(allow).0),
        ask: compile(sort(ask).0),
        deny: compile(deny),
        denied_paths,
        allows_alone: settings.allow_managed_permission_rules_only,
        ..RuleFile::default()
    })
}

fn sort(entries: Vec<Entry>) -> (Vec<Rule>, Vec<PathRule>) {
    let (mut rules, mut paths) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry {
            Entry::Command(rule) => rules.push(rule),
            Entry::Tools(each) => rules.extend(each),
            Entry::Path(rule) => paths.push(rule),
        }
    }
    (rules, paths)
}
