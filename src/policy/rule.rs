//! A rule as it is written: `Tool` or `Tool(pattern)`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tool {
    Bash,
    PowerShell,
    Repl,
}

impl Tool {
    pub(super) const ALL: [Self; 3] = [Self::Bash, Self::PowerShell, Self::Repl];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Bash => "Bash",
            Self::PowerShell => "PowerShell",
            Self::Repl => "REPL",
        }
    }
}

/// A well-formed rule. Reading one only checks its shape, because the CLI reads them all on every
/// run; the supervisor compiles the pattern.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    tool: Tool,
    text: String,
}

impl Rule {
    pub fn tool(&self) -> Tool {
        self.tool
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// What stands between the parentheses.
    pub fn pattern(&self) -> &str {
        split(&self.text).1.map_or("*", str::trim)
    }

    pub fn matches_everything(&self) -> bool {
        self.pattern().bytes().all(|byte| byte == b'*')
    }
}

/// The tool's name, and the text in parentheses if there is any and it is closed.
pub(super) fn split(rule: &str) -> (&str, Option<&str>) {
    match rule.split_once('(') {
        Some((name, rest)) => (name, rest.strip_suffix(')')),
        None => (rule, None),
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (name, pattern) = split(text);
        let malformed = |advice: String| Err(format!("{text:?} is not a rule: {advice}"));
        let Some(tool) = Tool::ALL.into_iter().find(|tool| tool.name() == name) else {
            let meant =
                Tool::ALL.into_iter().find(|tool| tool.name().eq_ignore_ascii_case(name.trim()));
            return malformed(match meant {
                Some(tool) => format!("write it as {}(...)", tool.name()),
                None => "write Bash(COMMAND), PowerShell(COMMAND) or REPL(LANGUAGE), \
                         as in \"Bash(npm run *)\""
                    .to_owned(),
            });
        };
        match pattern.map(str::trim) {
            None if name != text => malformed("it must end with `)`".to_owned()),
            Some("" | ":*") => malformed(format!("name a command, or write {name}(*) for all")),
            Some(language)
                if tool == Tool::Repl && !matches!(language, "python" | "node" | "*") =>
            {
                malformed("write REPL(python), REPL(node) or REPL(*)".to_owned())
            }
            _ => Ok(Self { tool, text: text.to_owned() }),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Serialize for Rule {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_parsed(deserializer)
    }
}

/// Fails inside the visitor, so that the error has the rule's own line and not its list's.
pub(super) fn deserialize_parsed<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(
    deserializer: D,
) -> Result<T, D::Error> {
    struct Visitor<T>(std::marker::PhantomData<T>);

    impl<T: FromStr<Err = String>> de::Visitor<'_> for Visitor<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a rule such as \"Bash(npm run *)\"")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }

    deserializer.deserialize_str(Visitor(std::marker::PhantomData))
}
