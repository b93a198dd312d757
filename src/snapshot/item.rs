use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{Name, Oid};

/// One thing that can be damaged and restored by itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Item {
    /// That the worktree exists.
    Worktree,
    Branch(Name),
    Head,
    Stash(Oid),
    Config(String),
    GitFile(Name),
    Index(Name),
    File(Name),
    Module(Name),
}

impl Item {
    pub fn path(&self) -> Option<&Name> {
        match self {
            Self::Index(path) | Self::File(path) | Self::Module(path) => Some(path),
            _ => None,
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Worktree => write!(f, "worktree"),
            Self::Branch(name) => write!(f, "branch {name}"),
            Self::Head => write!(f, "HEAD"),
            Self::Stash(commit) => write!(f, "stash entry {}", commit.short()),
            Self::Config(key) => write!(f, "config {}", Name::from(key.as_str())),
            Self::GitFile(name) => write!(f, "git state {name}"),
            Self::Index(path) => write!(f, "index {path}"),
            Self::File(path) => write!(f, "file {path}"),
            Self::Module(path) => write!(f, "submodule {path}"),
        }
    }
}
