use std::time::Duration;

use super::{Paths, glob_matches};

/// The `lease.*` keys of git's config.
#[derive(Clone, Debug)]
pub struct Settings {
    pub enabled: Option<bool>,
    pub strict: bool,
    pub idle_after: Duration,
    pub mutating_tools: Vec<String>,
    pub exclude: Paths,
    pub max_age: Duration,
    pub max_size: u64,
    pub max_file_size: u64,
}

impl Settings {
    /// Whether `lease.mutatingTool` names a tool, in full or by a pattern with `*`.
    pub fn is_mutating(&self, tool: &str) -> bool {
        self.mutating_tools.iter().any(|name| glob_matches(name, tool))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: None,
            strict: false,
            idle_after: Duration::from_mins(10),
            mutating_tools: Vec::new(),
            exclude: Paths::default(),
            max_age: Duration::from_hours(14 * 24),
            max_size: 1 << 30,
            max_file_size: 32 << 20,
        }
    }
}
