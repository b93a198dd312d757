//! Plain types that every other module shares. Nothing here touches the disk.

mod act;
mod agent;
mod call;
mod entry;
mod event;
mod folding;
mod head;
mod ids;
mod ledger;
mod name;
mod paths;
mod settings;
mod site;
mod time;
mod worktree;

pub use act::{Act, Discard, Integration, Op, Place, RefChange, StashEntry, StashOp, Target, Work};
pub use agent::{Activity, Agent, Notice, Role, Went};
pub use call::{Call, Move, Moved, Purpose, Span, Ticket, Touch};
pub use entry::{Entry, What};
pub use event::{Caller, Dialect, Event, Happening, Origin, Outcome, Reply, Tool, ToolCall};
pub use folding::Folded;
pub use head::{Head, Tips};
pub use ids::{AgentId, Id, Oid, Process, Stamp, digest};
pub use ledger::{Armed, Incident, Ledger, StashRecord};
pub use name::{Name, listed, script_word, shell_word, shown};
pub use paths::{Paths, Syntax, glob_matches, ignore_patterns};
pub use settings::Settings;
pub use site::{Branch, Edit, IndexRecord, Site, Visit};
pub use time::Time;
pub use worktree::{Change, Operation, Worktree};

/// Push onto a list that keeps only its newest `most` items.
pub fn push_newest<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.drain(..list.len().saturating_sub(most - 1));
    list.push(item);
}
