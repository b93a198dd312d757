//! The snapshots that are due, and starting the worker that takes them.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::Txn;
use crate::guard::Guard;
use crate::model::{AgentId, Site, Worktree};
use crate::os::process::detached;

impl Txn<'_> {
    pub fn has_work(&self) -> bool {
        self.ledger.round_due || self.due().next().is_some()
    }

    pub fn due(&self) -> impl Iterator<Item = &Worktree> {
        // A worktree that is half removed or half restored is no state to go back to.
        let is_in_flux =
            |site: &Site| site.touches.iter().any(|touch| touch.until.is_none() && (touch.removes || touch.restores));
        let is_due =
            move |site: &&Site| site.due.is_some() && self.guard.repo.contains(&site.worktree) && !is_in_flux(site);
        self.ledger.sites.iter().filter(is_due).map(|site| &site.worktree)
    }

    pub fn ask_for_snapshots(&mut self, id: AgentId) {
        for worktree in self.own_worktrees(id).iter().chain(self.guard.repo.main()) {
            let now = self.now;
            if let Some(site) = self.ledger.site_mut(worktree) {
                site.due = Some(now);
            }
        }
    }
}

impl Guard {
    pub(in crate::guard) fn wake_worker(&self) -> Result<()> {
        if self.state.worker_lock(Duration::ZERO).is_some() {
            detached(Command::new(std::env::current_exe()?).args(["hook", "worker"]).arg(&self.repo.common_dir))
                .spawn()?;
        }
        Ok(())
    }
}
