//! What the `git lease` commands ask of the guard.

mod explain;
mod lease;
mod probe;
mod restore;
mod run;

use std::time::Duration;

use anyhow::{Result, ensure};
pub use explain::Explanation;
pub use lease::Holding;
pub use restore::{Choice, Restored};

use super::txn::Txn;
use super::{Guard, Wiring};
use crate::model::{Entry, Ledger, Name, Notice, What};
use crate::os::process;
use crate::policy::Rule;

impl Guard {
    /// A transaction for a command, which has the time to make sure who is alive.
    fn begin_command(&self) -> Result<Txn<'_>> {
        let mut txn = if self.is_on(false) { self.begin()? } else { self.begin_if_in_use()? };
        txn.sweep_thoroughly();
        Ok(txn)
    }

    /// The ledger, cleared of the dead and compared with the repository.
    pub fn overview(&self) -> Result<Ledger> {
        let txn = self.compare_all(self.begin_command()?)?;
        let ledger = txn.ledger.clone();
        txn.commit().map(|()| ledger)
    }

    /// Clear the dead away, which disarms git's hook after a crash. For commands that begin no transaction.
    pub fn tidy_up(&self) -> Result<()> {
        let mut txn = self.begin_if_in_use()?;
        if txn.ledger.live_agents().all(|agent| agent.process.is_some_and(process::is_dead)) {
            txn.sweep_thoroughly();
        }
        txn.commit()
    }

    /// Arm or disarm git's hook as this release does it, whatever an earlier one has left in the config.
    pub fn rewire(&self) -> Result<()> {
        let wiring = Wiring::of(&self.repo.common_dir);
        if !wiring.is_armed() {
            return Ok(());
        }
        let mut txn = self.begin_if_in_use()?;
        txn.sweep_thoroughly();
        if txn.ledger.live_agents().next().is_none() {
            wiring.disarm()?;
        }
        txn.commit()
    }

    /// Whether a journal entry is about a file, or something below a directory.
    pub fn mentions(&self, entry: &Entry, path: &Name) -> bool {
        let has = |paths: &[Name]| paths.iter().any(|listed| listed.is_within(path));
        match &entry.what {
            What::Snapshot { changed, more } => {
                has(changed)
                    || (*more > 0
                        && self
                            .store()
                            .and_then(|store| store.load(entry.id))
                            .is_ok_and(|snapshot| snapshot.files.keys().any(|file| file.is_within(path))))
            }
            What::Incident { paths, .. } => has(paths),
            _ => false,
        }
    }

    /// Fails if this process runs in an agent's call.
    pub fn require_person(&self, what: &str) -> Result<()> {
        let is_agent = self.peek().is_ok_and(|mut txn| !txn.callers().is_empty());
        ensure!(!is_agent, "{what} is for a person to do (rule: {}). Tell the user what you wanted", Rule::PersonOnly);
        Ok(())
    }

    /// Take away all that acts on git or describes agents. The journal and the snapshots stay.
    pub fn stand_down(&self) -> Result<()> {
        let _no_worker = self.state.worker_lock(Duration::from_secs(5));
        let _lock = self.state.exists().then(|| self.state.lock()).transpose()?;
        Wiring::of(&self.repo.common_dir).remove()?;
        Ok(self.state.forget_agents()?)
    }

    pub fn tell_user(&self, text: String) -> Result<()> {
        let mut txn = self.begin()?;
        Notice::plain(text).post(&mut txn.ledger.for_user);
        txn.commit()
    }

    /// The ledger as it was last written.
    pub fn ledger(&self) -> Result<Ledger> {
        Ok(self.peek()?.ledger)
    }

    /// Whether this process is outside any sandbox that was made for a hook or a command.
    pub fn sees_all_files(&self) -> bool {
        self.peek().map_or(true, |txn| txn.sees_all_files())
    }

    /// Fails if the state cannot be written.
    pub fn require_writable(&self) -> Result<()> {
        self.begin()?.require_writable()
    }
}
