//! What an inspection has found, and who is to blame for it.

use std::collections::BTreeSet;

use crate::model::{AgentId, Name, listed};
use crate::snapshot::{Item, Snapshot};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    #[default]
    None,
    /// It may well be a person's ordinary work: it can be restored, and nobody is told.
    Quiet,
    Loud,
}

#[derive(Default)]
pub struct Harm {
    pub level: Level,
    pub items: BTreeSet<Item>,
    /// Whose work it was, where that is known. `None` is a person.
    pub owners: BTreeSet<Option<AgentId>>,
    clauses: Vec<String>,
}

impl Harm {
    pub fn add(&mut self, level: Level, item: Item, clause: String) {
        self.items.insert(item);
        self.note(level, clause);
    }

    pub fn note(&mut self, level: Level, clause: String) {
        self.level = self.level.max(level);
        self.clauses.push(clause);
    }

    pub fn paths(&self) -> impl Iterator<Item = &Name> {
        self.items.iter().filter_map(Item::path)
    }

    pub fn summary(&self, undo: &Snapshot) -> String {
        let is_removed = undo.present && undo.damage.as_ref().is_some_and(|damage| !damage.after.present);
        let removal = is_removed.then_some("the worktree was removed");
        listed(removal.into_iter().chain(self.clauses.iter().map(String::as_str)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culprit {
    Stranger(AgentId),
    Person,
    /// It happened during a call of the holder's, whose own tool may have done it.
    OwnTool(AgentId),
    /// Perhaps the one agent whose call was running and could have.
    Unknown(Option<AgentId>),
}

impl Culprit {
    pub fn is_stranger(self) -> bool {
        matches!(self, Self::Stranger(_))
    }
}

/// Why a snapshot is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// A glance has found something odd, and a hook or a command waits to hear what.
    Suspicion,
    /// A call waits to destroy something.
    Risk,
    Background,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Assessed {
    Done,
    /// The worktree changed under the snapshot.
    Unsettled,
    /// What was found is the doing of a call that still runs, and is judged at its end.
    Postponed,
}
