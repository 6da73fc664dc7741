//! Whether a command may run: allow, ask or deny.

mod rule;
mod settings;

pub use rule::{Rule, Tool};
pub use settings::{Mode, ProjectSettings, Settings};
