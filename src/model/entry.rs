use serde::{Deserialize, Serialize};

use super::{Id, Name, Oid, Time};

/// One line of the journal. It says what happened, and never holds a command's text or environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: Id,
    pub at: Time,
    /// The agents that it is about, the acting one first.
    pub agents: Vec<String>,
    pub worktree: Option<Name>,
    pub branch: Option<Name>,
    #[serde(flatten)]
    pub what: What,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum What {
    Bind,
    Release,
    Ref {
        old: Option<Oid>,
        new: Option<Oid>,
    },
    Denial {
        rule: String,
        refused: String,
    },
    /// `changed` has the files that differ from the snapshot before, but for `more` of them.
    Snapshot {
        changed: Vec<Name>,
        more: usize,
    },
    Incident {
        summary: String,
        paths: Vec<Name>,
    },
    Restore {
        of: Id,
    },
}

impl What {
    /// Whether the entry's id is also that of a snapshot.
    pub fn has_snapshot(&self) -> bool {
        matches!(self, Self::Snapshot { .. } | Self::Incident { .. } | Self::Restore { .. })
    }
}
