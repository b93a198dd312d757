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
        // A sandbox keeps git's config and hooks read-only, and shows some files otherwise than they are.
        if self.is_sandboxed() {
            return Ok(());
        }
        let outcome = if self.ledger.live_agents().next().is_some() { self.arm() } else { self.disarm() };
        match outcome {
            // The next hook tries again.
            Err(error) if is_config_locked(&error) => Ok(()),
            outcome => outcome,
        }
    }

    fn arm(&mut self) -> Result<()> {
        let (repo, wiring) = (&self.guard.repo, Wiring::of(&self.guard.repo.common_dir));
        self.ledger.config.get_or_insert_with(|| repo.config.shared_keys());
        let sites = self.ledger.sites.iter().filter(|site| site.present && repo.contains(&site.worktree));
        let worktree_configs: Vec<PathBuf> =
            sites.map_while(|site| repo.worktree_config_path(&site.worktree)).collect();
        // Taken first, so that the next hook looks again at whatever has changed meanwhile, by this arming or another hand.
        let stamp = wiring.stamp(repo, &worktree_configs);
        if self.ledger.armed.is_some_and(|armed| armed.stamp == stamp) {
            return Ok(());
        }
        let by_config = self
            .ledger
            .armed
            .map_or_else(|| git_version().is_ok_and(|version| version >= (2, 54)), |armed| armed.by_config);
        self.ledger.armed = Some(Armed { stamp: Stamp::default(), by_config });
        wiring.arm(repo, by_config, &worktree_configs)?;
        self.ledger.armed = Some(Armed { stamp, by_config });
        Ok(())
    }

    fn disarm(&mut self) -> Result<()> {
        if self.ledger.armed.is_some() {
            Wiring::of(&self.guard.repo.common_dir).disarm()?;
            (self.ledger.armed, self.ledger.config) = (None, None);
        }
        Ok(())
    }
}

/// Git does not wait for a config file that another git is writing. Claude Code's sandbox also puts a `config.lock`
/// there, for as long as any of its commands runs.
fn is_config_locked(error: &anyhow::Error) -> bool {
    let said = error.to_string();
    said.contains("could not lock config file") && said.contains("File exists")
}
