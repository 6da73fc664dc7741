//! The `[sandbox]` tables.

use serde::{Deserialize, Serialize};

/// In `config.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Whether agent calls are sandboxed.
    pub enabled: bool,
    pub allow_write: Vec<String>,
    pub allow_read: Vec<String>,
    pub deny_read: Vec<String>,
    pub network: Network,
    /// Patterns of commands that run outside.
    pub excluded: Vec<String>,
    /// Behave as on a kernel with no newer Landlock than this.
    pub max_landlock_abi: Option<u8>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            allow_write: Vec::new(),
            allow_read: Vec::new(),
            deny_read: Vec::new(),
            network: Network::On,
            excluded: Vec::new(),
            max_landlock_abi: None,
        }
    }
}

/// In a project's `.shx.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectSettings {
    pub allow_write: Vec<String>,
    pub allow_read: Vec<String>,
    pub deny_read: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    On,
    Off,
}
