//! A background process supervisor. `man/architecture.md` explains how the parts fit.

pub mod config;
pub mod inspect;
pub mod paths;
pub mod policy;
pub mod repl;
pub mod sandbox;
#[allow(unsafe_code)]
pub mod sys;
pub mod terminal;
pub mod text;
pub mod units;
