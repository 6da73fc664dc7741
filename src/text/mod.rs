//! A job's output as text: plain, bounded, or safe to show on a terminal.

mod attributes;
mod bounded;
mod edit;
mod escape;
mod line;
mod plain;
mod replay;
#[cfg(test)]
pub(crate) mod samples;
mod scan;

pub(crate) use attributes::{Attributes, Color};
pub use bounded::{Bounded, Excerpt};
pub(crate) use edit::Edit;
pub use escape::escape;
pub use plain::{Plain, plain};
pub use replay::Replay;
pub(crate) use scan::{Csi, Scanner, Token};
