//! A background process supervisor. `man/architecture.md` explains how the parts fit.

pub mod client;
pub mod config;
pub mod inspect;
pub mod job;
pub mod keeper;
pub mod mcp;
pub mod output;
pub mod paths;
pub mod pattern;
pub mod policy;
pub mod protocol;
pub mod repl;
pub mod sandbox;
pub mod shell;
pub mod startup;
pub mod store;
pub mod supervisor;
#[allow(unsafe_code)]
pub mod sys;
pub mod terminal;
pub mod text;
pub mod units;
