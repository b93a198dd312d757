//! Git's hook is in place while any agent lives, and at no other time.

use std::path::PathBuf;

use anyhow::Result;

use super::Txn;
use crate::guard::wiring::Wiring;
use crate::model::{Armed, Stamp};
use crate::repo::git_version;

impl Txn<'_> {
    /// Arm the hook while any agent lives, mend it if its files have changed, and disarm it after the last.
    pub fn keep_armed(&mut self) -> Result<()> {
        let (repo, wiring) = (&self.guard.repo, Wiring::of(&self.guard.repo.common_dir));
        if self.ledger.live_agents().next().is_none() {
            if self.ledger.armed.is_some() {
                wiring.disarm()?;
                (self.ledger.armed, self.ledger.config) = (None, None);
            }
            return Ok(());
        }
        self.ledger.config.get_or_insert_with(|| repo.config.shared_keys());
        let sites = self.ledger.sites.iter().filter(|site| site.present && repo.contains(&site.worktree));
        let worktree_configs: Vec<PathBuf> =
            sites.map_while(|site| repo.worktree_config_path(&site.worktree)).collect();
        if self.ledger.armed.is_some_and(|armed| armed.stamp == wiring.stamp(repo, &worktree_configs)) {
            return Ok(());
        }
        let by_config = self
            .ledger
            .armed
            .map_or_else(|| git_version().is_ok_and(|version| version >= (2, 54)), |armed| armed.by_config);
        self.ledger.armed = Some(Armed { stamp: Stamp::default(), by_config });
        // Git does not wait for a config file that another git is writing. The next hook tries again.
        match wiring.arm(repo, by_config, &worktree_configs) {
            Ok(()) => self.ledger.armed = Some(Armed { stamp: wiring.stamp(repo, &worktree_configs), by_config }),
            Err(error)
                if format!("{error}").contains("could not lock config file")
                    && format!("{error}").contains("File exists") => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
