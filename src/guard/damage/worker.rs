//! The background worker: one short-lived process that takes the snapshots which are due, and then exits.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::guard::Guard;
use crate::model::{Id, Paths, Time, Worktree};
use crate::snapshot::Sweep;

/// Calls come in bursts, and one snapshot serves a whole burst.
const GATHER: Duration = Duration::from_millis(40);
/// A worktree that never comes to rest must not keep the worker for ever. It gives up this many rounds after the last
/// event of any agent, and the next one starts another.
const MOST_ROUNDS: usize = 100;

impl Guard {
    pub fn work(&self) -> Result<()> {
        // A hook holds the lock for a moment to see whether it is free.
        let Some(only_one) = self.state.worker_lock(Duration::from_millis(5)) else { return Ok(()) };
        let (mut rest, mut rounds, mut last_event) = (GATHER, 0, None);
        loop {
            std::thread::sleep(rest);
            if !self.state.has_ledger() {
                return Ok(());
            }
            let (started, guard) = (Instant::now(), Guard::open(&self.repo.common_dir)?);
            let mut txn = guard.begin()?;
            let event = txn.ledger.agents.iter().map(|agent| agent.seen).max();
            rounds = if std::mem::replace(&mut last_event, event) == event { rounds + 1 } else { 0 };
            if !txn.has_work() || !txn.is_writable() || rounds > MOST_ROUNDS {
                // Given up under the state lock, so that a hook which adds work finds it free.
                drop(only_one);
                txn.commit()?;
                return guard.tidy();
            }
            if std::mem::take(&mut txn.ledger.round_due) {
                txn = guard.compare_all(txn)?;
            }
            let due: Vec<Worktree> = txn.due().cloned().collect();
            txn.commit()?;
            for worktree in &due {
                guard.inspect_at_leisure(worktree);
            }
            // Snapshots come first. A fault that lasts shows in the next sweep.
            let _ = guard.store().and_then(|store| store.compact());
            // In a large repository the worker leaves half of the time to others.
            rest = started.elapsed().clamp(GATHER, Duration::from_millis(500));
        }
    }

    fn tidy(&self) -> Result<()> {
        let ledger = self.peek()?.ledger;
        self.state.clear_traces(|call| ledger.call(call).is_some());
        if self.store()?.is_sweep_due(&self.repo.settings, Time::now()) {
            self.gc(false, &Paths::default())?;
        }
        Ok(())
    }

    /// Apply retention to the snapshots and the journal. Returns how many snapshots went.
    pub fn gc(&self, all: bool, purge: &Paths) -> Result<usize> {
        let (settings, txn) = (&self.repo.settings, self.begin()?);
        let newest = txn.ledger.sites.iter().filter_map(|site| site.snapshot).map(|(id, _)| id);
        let protected: BTreeSet<Id> = txn.ledger.incidents.iter().map(|incident| incident.id).chain(newest).collect();
        let now = txn.now;
        txn.commit()?;
        let mut store = self.store()?;
        let removed = store.sweep(&Sweep { settings, now, protected: &protected, all, purge })?;

        let mut txn = self.begin()?;
        let kept = store.list()?;
        let lost: Vec<Id> =
            txn.ledger.incidents.iter().map(|incident| incident.id).filter(|id| !kept.contains_key(id)).collect();
        for id in lost {
            txn.ledger.close(id);
        }
        for site in &mut txn.ledger.sites {
            site.snapshot.take_if(|(id, _)| !kept.contains_key(id));
        }
        if txn.is_writable() {
            self.state.rewrite_journal(|entry| {
                if entry.what.has_snapshot() {
                    kept.contains_key(&entry.id)
                } else {
                    now.since(entry.at) <= settings.max_age
                }
            })?;
        }
        txn.commit().map(|()| removed)
    }
}
