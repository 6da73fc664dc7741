//! A call's arguments, checked against the tool's parameters, with errors that a model can act on.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use rmcp::model::JsonObject;
use serde_json::Value;

use super::tools::{Kind, Parameter, Tool};
use crate::client::Result;
use crate::job::{Failure, JobRef, Until};

/// About a century, which keeps sums with a clock reading far from overflow.
const MOST_MILLIS: u64 = 3 << 40;

pub struct Arguments(JsonObject);

impl Arguments {
    /// A null counts as left out, since some clients have their models fill in every parameter.
    pub fn check(tool: &Tool, mut given: JsonObject) -> Result<Self> {
        given.retain(|_, value| !value.is_null());
        for (name, value) in &given {
            let Some(Parameter(_, kind, ..)) = tool.parameters.iter().find(|each| each.0 == name)
            else {
                let known: Vec<_> = tool.parameters.iter().map(|each| each.0).collect();
                let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
                let tool = tool.name;
                return Err(Failure::new(format!(
                    "{tool} has no parameter `{name:.60}`; it takes {known}"
                )));
            };
            if let Some(expected) = mismatch(kind, value) {
                let value = value.to_string();
                return Err(Failure::new(format!("`{name}` must be {expected}, not {value:.60}")));
            }
        }
        match tool.parameters[..tool.required].iter().find(|each| !given.contains_key(each.0)) {
            Some(missing) => Err(Failure::new(format!("{} needs `{}`", tool.name, missing.0))),
            None => Ok(Self(given)),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    /// As `text`, where an empty one can only mean that the parameter is not wanted.
    pub fn filled(&self, name: &str) -> Option<&str> {
        self.text(name).filter(|text| !text.is_empty())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.0.get(name) == Some(&Value::Bool(true))
    }

    pub fn count(&self, name: &str) -> Option<u64> {
        count(self.0.get(name)?)
    }

    pub fn millis(&self, name: &str) -> Option<Duration> {
        self.count(name).map(|millis| Duration::from_millis(millis.min(MOST_MILLIS)))
    }

    /// From text or a number.
    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let number = self.count(name).map(|number| number.to_string());
        number.as_deref().or(self.filled(name)).map(|text| parse(name, text)).transpose()
    }

    pub fn each_parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Vec<T>> {
        let values = self.0.get(name).and_then(Value::as_array).into_iter().flatten();
        values.filter_map(Value::as_str).map(|text| parse(name, text)).collect()
    }

    pub fn job(&self) -> Result<JobRef> {
        let job = self.parsed("job").ok().flatten();
        job.ok_or_else(|| {
            Failure::new("`job` must be a job's id or name; the jobs tool lists them")
        })
    }

    pub fn until(&self) -> Result<Option<Until>> {
        let output = self.filled("until_output").map(str::to_owned);
        Ok(Until { output, port: self.parsed("until_port")?, command: None }.if_any())
    }
}

fn parse<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<T> {
    text.parse()
        .map_err(|error: T::Err| Failure::new(format!("`{name}`: {:.600}", error.to_string())))
}

/// JSON does not tell 5 from 5.0.
fn count(value: &Value) -> Option<u64> {
    let whole = || value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
    value.as_u64().or_else(|| whole().map(|number| number as u64))
}

/// What `value` should have been, if it is not of this kind.
fn mismatch(kind: &Kind, value: &Value) -> Option<String> {
    let (fits, expected) = match kind {
        Kind::Text => (value.is_string(), "a string"),
        Kind::Texts => (
            value.as_array().is_some_and(|all| all.iter().all(Value::is_string)),
            "an array of strings",
        ),
        Kind::Flag => (value.is_boolean(), "true or false"),
        Kind::Count => (count(value).is_some(), "a whole number, 0 or more"),
        Kind::Timeout => (count(value).is_some(), "a whole number of milliseconds"),
        Kind::NumberOrText => {
            (value.is_string() || count(value).is_some(), "a whole number or a string")
        }
        Kind::OneOf(choices) => {
            let fits = choices.iter().any(|choice| value == choice);
            return (!fits).then(|| format!("one of {}", choices.join(", ")));
        }
    };
    (!fits).then(|| expected.to_owned())
}
