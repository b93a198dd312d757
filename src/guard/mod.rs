//! What happens on each event and each ref transaction: the one place that joins the reader, the policy,
//! the ledger and the snapshots. `docs/architecture.md` follows an event through it.
//!
//! `hooks` and `commands` are the ways in. They build on `damage`, and all three on `txn`.

mod commands;
mod damage;
mod facts;
mod hooks;
mod machine;
mod program;
mod survey;
mod txn;
mod wiring;

use std::path::Path;

use anyhow::Result;
pub use commands::{Choice, Explanation, Holding, Restored};
pub use hooks::{Claim, claim, handle, handle_malformed, home_of, transaction};
pub use machine::Machine;
pub use program::{executable, runnable};
pub use wiring::{REFUSED, Wiring};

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
