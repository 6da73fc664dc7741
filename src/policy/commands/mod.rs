//! What shx knows about particular commands and variables.
//!
//! Lists of names and options are written as one text, separated by spaces.

pub mod environment;
mod filters;
mod find;
pub mod git;
pub mod hazards;
pub mod options;
pub mod outputs;
pub mod read_only;
pub mod wrappers;

use super::analysis::Arg;

pub fn listed(list: &str, name: &str) -> bool {
    !name.is_empty()
        && list.contains(name)
        && list.split_ascii_whitespace().any(|item| item == name)
}

/// Whether the tables make any assumption about a command of this name.
pub fn is_known(name: &str) -> bool {
    read_only::is_known(name) || wrappers::is_known(name) || name == "mktemp"
}

/// The command's name without its directory.
pub fn program(words: &[Arg]) -> &str {
    words[0].text.rsplit('/').next().unwrap_or_default()
}

/// The words without their quotes.
pub fn line(words: &[Arg]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// The words as they are written.
pub fn written(words: &[Arg]) -> String {
    words.iter().map(|word| word.source.as_str()).collect::<Vec<_>>().join(" ")
}
