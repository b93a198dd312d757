//! The background worker: one short-lived process that takes the snapshots which are due, and then exits.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Guard;
use super::txn::Txn;
use crate::model::{Id, Paths, Process, Site, Time, Worktree};
use crate::os::process;
use crate::snapshot::Sweep;

/// Calls come in bursts, and one snapshot serves a whole burst.
const GATHER: Duration = Duration::from_millis(40);
/// A worktree that never comes to rest must not keep the worker for ever. The next hook starts another.
const MOST_ROUNDS: usize = 200;

impl Txn<'_> {
    pub(super) fn has_work(&self) -> bool {
        self.ledger.round_due || self.due().next().is_some()
    }

    fn due(&self) -> impl Iterator<Item = &Worktree> {
        // A worktree that is half removed or half restored is no state to go back to.
        let is_in_flux =
            |site: &Site| site.touches.iter().any(|touch| touch.until.is_none() && (touch.removes || touch.restores));
        let is_due =
            move |site: &&Site| site.due.is_some() && self.guard.repo.contains(&site.worktree) && !is_in_flux(site);
        self.ledger.sites.iter().filter(is_due).map(|site| &site.worktree)
    }
}

impl Guard {
    pub(super) fn wake_worker(&self) -> Result<()> {
        if self.state.worker_lock(Duration::ZERO).is_some() {
            detached(Command::new(std::env::current_exe()?).args(["hook", "worker"]).arg(&self.repo.common_dir))
                .spawn()?;
        }
        Ok(())
    }

    pub fn work(&self) -> Result<()> {
        // A hook holds the lock for a moment to see whether it is free.
        let Some(only_one) = self.state.worker_lock(Duration::from_millis(5)) else { return Ok(()) };
        let mut rest = GATHER;
        for _ in 0..MOST_ROUNDS {
            std::thread::sleep(rest);
            if !self.state.has_ledger() {
                return Ok(());
            }
            let (started, guard) = (Instant::now(), Guard::open(&self.repo.common_dir)?);
            let mut txn = guard.begin()?;
            if !txn.has_work() || !txn.is_writable() {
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
            due.iter().for_each(|worktree| guard.inspect_at_leisure(worktree));
            guard.store()?.compact()?;
            // In a large repository the worker leaves half of the time to others.
            rest = started.elapsed().clamp(GATHER, Duration::from_millis(500));
        }
        Ok(())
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
        lost.into_iter().for_each(|id| txn.ledger.close(id));
        txn.ledger.sites.iter_mut().for_each(|site| _ = site.snapshot.take_if(|(id, _)| !kept.contains_key(id)));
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

    /// Stand in for the hooks that a program under `git lease run` does not fire, until it ends.
    pub fn accompany(&self, program: Option<Process>) -> Result<()> {
        const POLL: Duration = Duration::from_millis(100);
        let mut next = Instant::now();
        loop {
            let has_ended = program.is_none_or(process::is_dead);
            if !self.state.has_ledger() {
                return Ok(());
            } else if has_ended || Instant::now() >= next {
                let (started, guard) = (Instant::now(), Guard::open(&self.repo.common_dir)?);
                let mut txn = guard.begin()?;
                txn.sweep_thoroughly();
                let agents: Vec<_> =
                    txn.ledger.live_agents().filter(|agent| agent.process == program).map(|agent| agent.id).collect();
                agents.into_iter().for_each(|id| txn.ask_for_snapshots(id));
                txn.commit()?;
                guard.work()?;
                next = Instant::now() + (started.elapsed() * 10).max(Duration::from_secs(2));
            }
            if has_ended {
                return Ok(());
            }
            std::thread::sleep(POLL);
        }
    }
}

/// A process that holds none of the hook's pipes and does not die with its process group.
pub(super) fn detached(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).current_dir("/")
}
