//! What happens on each event and each ref transaction: the one place that joins the reader, the policy,
//! the ledger and the snapshots. `docs/architecture.md` follows an event through it.

mod after;
mod arming;
mod before;
mod blame;
mod claim;
mod events;
mod facts;
mod glance;
mod harm;
mod identity;
mod inspect;
mod leases;
mod lifetimes;
mod machine;
mod moves;
mod report;
mod requests;
mod restore;
mod roster;
mod survey;
mod touches;
mod transaction;
mod txn;
mod undo;
mod worker;

use std::path::Path;

use anyhow::Result;
pub use arming::{REFUSED, Wiring, executable};
pub use claim::{Claim, claim};
pub use events::{handle, handle_malformed, home_of};
pub use machine::Machine;
pub use requests::{Explanation, Holding};
pub use restore::{Choice, Restored};
pub use transaction::transaction;

use crate::model::Worktree;
use crate::os::files::canonical;
use crate::repo::{Repo, locate};
use crate::snapshot::Store;
use crate::store::State;

/// The guard of one repository.
pub struct Guard {
    pub repo: Repo,
    pub state: State,
}

impl Guard {
    pub fn open(common_dir: &Path) -> Result<Self> {
        Ok(Self { repo: Repo::open(common_dir)?, state: State::of(common_dir) })
    }

    /// Whether the repository is guarded. With `everywhere`, it is unless it has opted out.
    pub fn is_on(&self, everywhere: bool) -> bool {
        self.repo.settings.enabled.unwrap_or_else(|| everywhere || self.state.has_ledger()) && self.repo.is_trusted()
    }

    pub fn store(&self) -> Result<Store> {
        Store::open(&self.state, self.repo.hash)
    }
}

/// The worktree that a path belongs to. A submodule belongs to the worktree around it.
pub fn worktree_around(path: &Path) -> Option<Worktree> {
    locate::worktree(&canonical(path)).map(outermost)
}

fn outermost(worktree: Worktree) -> Worktree {
    locate::superproject(&worktree).map_or(worktree, outermost)
}
