//! Persistent Python and Node interpreters.

pub mod channel;
mod language;

pub use language::{DRIVER_VARIABLE, Language};
