//! Persistent Python and Node interpreters.

mod language;

pub use language::Language;
