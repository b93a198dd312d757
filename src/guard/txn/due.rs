//! The snapshots that are due, and starting the worker that takes them.

use std::process::{Child, Command};
use std::time::Duration;

use anyhow::Result;

use super::Txn;
use crate::guard::{Guard, executable};
use crate::model::{Agent, AgentId, Site, Worktree};
use crate::os::process::detached;

/// A client that seems to have cleared its conversation may be exiting instead. The worker stays this long to see.
const EXITING: Duration = Duration::from_secs(3);

impl Txn<'_> {
    pub fn has_work(&self) -> bool {
        let may_be_exiting = |agent: &Agent| agent.cleared && self.now.since(agent.seen) < EXITING;
        self.ledger.round_due || self.due().next().is_some() || self.ledger.live_agents().any(may_be_exiting)
    }

    pub fn due(&self) -> impl Iterator<Item = &Worktree> {
        let is_due = |site: &&Site| site.due.is_some() && self.is_in_reach(&site.worktree) && !self.is_in_flux(site);
        self.ledger.sites.iter().filter(is_due).map(|site| &site.worktree)
    }

    /// A worktree that is half removed, half restored or half reset is no state to go back to.
    pub fn is_in_flux(&self, site: &Site) -> bool {
        site.touches.iter().filter(|touch| touch.until.is_none()).any(|touch| {
            touch.removes
                || site.head.is_none()
                || touch.restores
                || (touch.head && touch.discards && !touch.loose && self.is_active(touch))
        })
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
    /// Start the worker, unless it runs already.
    pub(in crate::guard) fn wake_worker(&self) -> Result<Option<Child>> {
        if self.state.worker_lock(Duration::ZERO).is_none() {
            return Ok(None);
        }
        Ok(Some(detached(Command::new(executable()?).args(["hook", "worker"]).arg(&self.repo.common_dir)).spawn()?))
    }
}
