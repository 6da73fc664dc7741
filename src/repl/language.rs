//! The languages that a REPL can speak.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Carries a driver's source, which in the argument list would fill the output of `ps`.
pub const DRIVER_VARIABLE: &str = "SHX_REPL_DRIVER";

const PYTHON_DRIVER: &str = include_str!("drivers/driver.py");
const PYTHON_LOADER: &str =
    r#"exec(compile(__import__("os").environ.pop("SHX_REPL_DRIVER"),"<shx>","exec"),{})"#;

const NODE_DRIVER: &str = concat!(
    "(require => { 'use strict';",
    include_str!("drivers/rewrite.js"),
    include_str!("drivers/driver.js"),
    "delete process.env.SHX_REPL_DRIVER })\n//# sourceURL=<shx>"
);
const NODE_LOADER: &str = "(0,eval)(process.env.SHX_REPL_DRIVER)(require)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Python,
    Node,
}

impl Language {
    pub const ALL: [Self; 2] = [Self::Python, Self::Node];

    /// As written on the command line and in a `REPL(...)` rule.
    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::Node => "node",
        }
    }

    /// The interpreter to look for on PATH.
    pub fn program(self) -> &'static str {
        match self {
            Self::Python => "python3",
            Self::Node => "node",
        }
    }

    /// What makes the interpreter run the driver that it finds in [`DRIVER_VARIABLE`].
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            // Unbuffered, C's streams included, output keeps its order with that of children.
            Self::Python => &["-u", "-c", PYTHON_LOADER],
            // The driver uses the parser inside Node. Stopping a callback halfway leaves an entry
            // on the async stack, which the checks would answer by ending the process.
            Self::Node => {
                &["--expose-internals", "--no-force-async-hooks-checks", "-e", NODE_LOADER]
            }
        }
    }

    pub fn driver(self) -> &'static str {
        match self {
            Self::Python => PYTHON_DRIVER,
            Self::Node => NODE_DRIVER,
        }
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|language| language.name() == text)
            .ok_or_else(|| format!("there is no REPL for {text:?}: choose python or node"))
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
