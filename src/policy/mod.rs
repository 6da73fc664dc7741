//! Whether a command may run: allow, ask or deny. `man/permissions.md` says what the rules mean.
//!
//! [`Sources`] reads the rule files into a [`Policy`], which judges a [`Request`]. On the way,
//! `syntax` parses the script, `analysis` lists what it would do, `commands` knows the programs, and
//! `engine` holds each step against the rules. None of them starts a process.

mod analysis;
pub mod audit;
pub mod classifier;
mod claude;
mod commands;
pub mod edit;
mod engine;
mod files;
mod matcher;
mod pattern;
mod placement;
mod reader;
mod request;
mod rule;
mod rules;
mod settings;
mod sources;
mod suggestion;
mod syntax;
#[cfg(test)]
mod tests;
pub mod trust;
mod verdict;

pub use analysis::Dialect;
pub use placement::{Wish, place};
pub use reader::Reader;
pub use request::{Confinement, Request, Subject};
pub use rule::{Rule, Tool};
pub use rules::{Classifier, Listed, Policy};
pub use settings::{Mode, ProjectSettings, Settings};
pub use sources::{Audience, Sources, home};
use verdict::Origin;
pub use verdict::{Decision, Part, Verdict};
