use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Name, Oid};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Head {
    Branch(Name),
    Detached(Oid),
}

impl Head {
    pub fn branch(&self) -> Option<&Name> {
        match self {
            Self::Branch(name) => Some(name),
            Self::Detached(_) => None,
        }
    }
}

impl std::fmt::Display for Head {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Branch(name) => write!(f, "branch {name}"),
            Self::Detached(commit) => write!(f, "commit {}", commit.short()),
        }
    }
}

/// A worktree's HEAD and some branches, at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tips {
    /// Absent if the worktree's git directory is.
    pub head: Option<Head>,
    /// Those that exist.
    pub branches: BTreeMap<Name, Oid>,
}

impl Tips {
    pub fn commit(&self) -> Option<Oid> {
        match self.head.as_ref()? {
            Head::Branch(name) => self.branches.get(name).copied(),
            Head::Detached(commit) => Some(*commit),
        }
    }
}
