//! An inspection: take a snapshot without the lock, then compare it with the last one under the lock.

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::findings::{Assessed, Occasion};
use super::report::MOST_PATHS_JOURNALED;
use crate::guard::Guard;
use crate::guard::txn::{Depth, Difference, Txn};
use crate::model::{AgentId, Id, IndexRecord, Name, Notice, Oid, Site, Touch, What, Worktree, shown};
use crate::os::files::{self, Stat};
use crate::repo::{Repo, locate};
use crate::snapshot::{Capture, File, Reason, Request, Snapshot, Store, capture, credit};

/// How long a snapshot may hold up a call, and how long one in the background may take.
const BLOCKING: Duration = Duration::from_secs(3);
const BACKGROUND: Duration = Duration::from_secs(30);
const SENTINELS: usize = 12;

impl Guard {
    /// Glance at each worktree, and inspect those with a difference that nothing explains.
    pub(in crate::guard) fn compare<'a>(&'a self, mut txn: Txn<'a>, worktrees: &[Worktree]) -> Result<Txn<'a>> {
        let is_odd = |worktree: &&Worktree| {
            let at = txn.ledger.site_index(worktree);
            at.is_some_and(|at| txn.glance(at, Depth::Full).is_ok_and(|found| !found.is_empty()))
        };
        let odd: Vec<Worktree> = worktrees.iter().filter(is_odd).cloned().collect();
        self.inspect_each(txn, &odd)
    }

    /// Compare every watched worktree, and every vacated one that has vanished.
    pub(in crate::guard) fn compare_all<'a>(&'a self, txn: Txn<'a>) -> Result<Txn<'a>> {
        let is_due = |site: &&Site| txn.is_watched(site) || (site.present && !locate::is_present(&site.worktree));
        let worktrees: Vec<Worktree> =
            txn.ledger.sites.iter().filter(is_due).map(|site| site.worktree.clone()).collect();
        self.compare(txn, &worktrees)
    }

    /// Gives up the lock meanwhile, and returns a new transaction.
    pub(in crate::guard) fn inspect_each<'a>(&'a self, txn: Txn<'a>, worktrees: &[Worktree]) -> Result<Txn<'a>> {
        if worktrees.is_empty() || !txn.is_writable() {
            return Ok(txn);
        }
        txn.commit()?;
        for worktree in worktrees {
            self.inspect_or_tell(worktree, Occasion::Suspicion, &[]);
        }
        self.begin()
    }

    pub(in crate::guard) fn save_first(&self, worktree: &Worktree, branches: &[Name]) {
        self.inspect_or_tell(worktree, Occasion::Risk, branches);
    }

    pub(in crate::guard) fn inspect_at_leisure(&self, worktree: &Worktree) {
        self.inspect_or_tell(worktree, Occasion::Background, &[]);
    }

    /// A snapshot that fails holds nobody up.
    fn inspect_or_tell(&self, worktree: &Worktree, occasion: Occasion, branches: &[Name]) {
        let attempt = |is_last| self.inspect(worktree, occasion, branches, is_last);
        let mut result = attempt(false);
        // The worktree changed under the snapshot. Git's own operations are over in a moment.
        for (pause, is_last) in [(20, false), (150, true)] {
            if !matches!(result, Ok(true)) {
                std::thread::sleep(Duration::from_millis(pause));
                result = attempt(is_last);
            }
        }
        let Err(error) = result else { return };
        // On a machine that is this busy, the snapshot stays due.
        if error
            .chain()
            .filter_map(|cause| cause.downcast_ref::<io::Error>())
            .any(|cause| cause.kind() == io::ErrorKind::TimedOut)
        {
            return;
        }
        if let Ok(mut txn) = self.begin() {
            let text = format!(
                "git-lease cannot take a snapshot of {}: {}",
                shown(&worktree.top),
                Name::new(format!("{error:#}"))
            );
            txn.ledger.tell_user_once(&format!("snapshot of {}", worktree.top.display()), text);
            if let Some(site) = txn.ledger.site_mut(worktree) {
                site.due = None;
            }
            let _ = txn.commit();
        }
    }

    /// Returns false if it has to be done again. The `is_last` attempt makes do with what it finds.
    fn inspect(&self, worktree: &Worktree, occasion: Occasion, further: &[Name], is_last: bool) -> Result<bool> {
        // The config is compared too, and this process may have read it long ago.
        let guard = Guard { repo: Repo::open(&self.repo.common_dir)?, state: self.state.clone() };
        let peeked = guard.peek()?;
        if !peeked.is_in_reach(worktree) {
            return Ok(true);
        }
        let ledger = peeked.into_ledger();
        let Some(site) = ledger.site(worktree) else { return Ok(true) };
        let mut store = guard.store()?;
        let previous = site.snapshot.and_then(|(id, _)| guard.load_or_mend(&mut store, id));
        let is_main = guard.repo.main() == Some(worktree);
        let has_stash = |commit: Oid| {
            ledger
                .stashes
                .iter()
                .find(|record| record.commit == commit)
                .map_or(is_main, |record| site.holders.contains(&record.by))
        };
        let request = Request {
            worktree,
            branches: &[&site.branch_names(), further].concat(),
            stashes: &has_stash,
            shared_config: is_main,
            written: &site.edited().include,
            previous: previous.as_ref(),
            hashed: site.index.hash.map(|_| site.index.stamp),
            deadline: Instant::now() + if occasion == Occasion::Background { BACKGROUND } else { BLOCKING },
        };
        let mut pack = store.writer()?;
        let mut taken = capture(&guard.repo, &mut pack, &request)?;
        // Read again, because a call may have begun to write while the files were read.
        let touches = guard.peek()?.ledger.site(worktree).map(|site| site.touches.clone()).unwrap_or_default();
        let restored: Vec<Snapshot> = touches.iter().filter_map(|touch| store.load(touch.source?).ok()).collect();
        let earlier: Vec<&Snapshot> = previous.iter().chain(&restored).collect();
        credit(&mut taken.snapshot, &Name::default(), &earlier, &touches, &taken.stats);
        taken.snapshot.reason = if occasion == Occasion::Risk { Reason::Guarding } else { Reason::Routine };
        let unchanged = previous.as_ref().filter(|previous| previous.is_like(&taken.snapshot));
        match unchanged {
            Some(previous) => taken.snapshot.id = previous.id,
            None => store.save(&taken.snapshot, &mut pack)?,
        }

        let mut txn = guard.begin()?;
        txn.require_writable()?;
        let Some(at) = txn.ledger.site_index(worktree) else { return Ok(true) };
        if occasion == Occasion::Background && txn.is_in_flux(&txn.ledger.sites[at]) {
            return Ok(true);
        }
        let newest = txn.ledger.sites[at].snapshot;
        let is_overtaken = newest.is_some_and(|(_, began)| began > taken.snapshot.taken && began <= txn.now);
        let mut is_done = is_overtaken;
        if !is_overtaken && newest.map(|(id, _)| id) == site.snapshot.map(|(id, _)| id) {
            txn.take_index_hash(at, &taken);
            let differences = txn.glance(at, Depth::Full)?;
            let is_settled =
                is_last || (has_all(&taken, &differences) && !files::exists(&worktree.git_dir.join("index.lock")));
            let assessed =
                txn.assess(at, &store, (previous.as_ref(), &taken.snapshot), &differences, is_settled, occasion)?;
            match assessed {
                Assessed::Done => txn.rest_on(at, &taken, differences.contains(&Difference::Index)),
                Assessed::Postponed => txn.ledger.sites[at].due = None,
                Assessed::Unsettled => {}
            }
            is_done = assessed != Assessed::Unsettled;
        }
        if unchanged.is_none() && (is_done || is_last) && taken.snapshot.present {
            txn.journal_snapshot(at, previous.as_ref(), &taken.snapshot);
        }
        txn.commit().map(|()| is_done)
    }

    /// A snapshot that cannot be read means that the store is damaged, and later ones must not build on that.
    fn load_or_mend(&self, store: &mut Store, id: Id) -> Option<Snapshot> {
        let loaded = store.load(id).ok();
        if loaded.is_none() && store.set_damage_aside().is_ok_and(|count| count > 0) {
            let mut txn = self.begin().ok()?;
            let text = format!(
                "git-lease found damaged snapshots and moved them aside in {}. New ones are taken as usual.",
                shown(store.dir())
            );
            Notice::plain(text).post(&mut txn.ledger.for_user);
            txn.commit().ok()?;
        }
        loaded
    }
}

/// Whether the snapshot was taken after all of `differences` came about.
fn has_all(taken: &Capture, differences: &[Difference]) -> bool {
    let snapshot = &taken.snapshot;
    taken.index_stamp == files::stamp(&snapshot.worktree.git_dir.join("index"))
        && snapshot.present == locate::is_present(&snapshot.worktree)
        && differences.iter().all(|difference| match difference {
            Difference::Head { new, .. } => snapshot.head == *new,
            Difference::Branch { name, new, .. } => snapshot.branches.get(name) == new.as_ref(),
            _ => true,
        })
}

impl Txn<'_> {
    /// Spare the glance from hashing, under the lock, an index that the capture has hashed.
    fn take_index_hash(&mut self, at: usize, taken: &Capture) {
        let record = &mut self.ledger.sites[at].index;
        if taken.index_hash.is_some()
            && (record.hash == taken.index_hash || (record.hash.is_none() && record.stamp == taken.index_stamp))
        {
            *record = IndexRecord { stamp: taken.index_stamp, hash: taken.index_hash };
        }
    }

    /// Make a snapshot the one that the next is compared with.
    fn rest_on(&mut self, at: usize, taken: &Capture, has_new_index: bool) {
        let (snapshot, began) = (&taken.snapshot, taken.snapshot.taken);
        self.take_index_hash(at, taken);
        let (calls, site) = (&self.ledger.calls, &mut self.ledger.sites[at]);
        if has_new_index {
            site.index = IndexRecord { stamp: taken.index_stamp, hash: taken.index_hash };
        }
        site.snapshot = Some((snapshot.id, began));
        site.visits.retain(|visit| visit.since > began);
        // What a pop, a merge or a reset leaves uncommitted is its agent's edit, as if it had written it.
        let unpacked = site.touches.iter().filter(|touch| (touch.stash || touch.head) && !touch.loose);
        for by in unpacked.filter_map(|touch| touch.by).collect::<BTreeSet<_>>() {
            site.note_edits(
                by,
                snapshot.uncommitted().filter(|(_, file)| file.by.contains(&Some(by))).map(|(path, _)| path),
            );
        }
        let is_open = |touch: &Touch| calls.iter().any(|call| call.id == touch.call);
        site.touches
            .retain(|touch| touch.until.map_or_else(|| is_open(touch), |until| until > began && until <= self.now));
        let is_behind =
            (&site.head, site.tip()) != (&snapshot.head, snapshot.base) || (site.present && site.index.hash.is_none());
        site.due = (is_behind || site.touches.iter().any(|touch| touch.until.is_some())).then_some(self.now);

        let parts = snapshot.parts();
        let uncommitted = || {
            parts
                .iter()
                .flat_map(|(prefix, part)| part.uncommitted().map(move |(path, file)| (prefix.join(path), file)))
        };
        let changed = snapshot.deleted.iter().chain(snapshot.index.keys()).chain(snapshot.skipped.keys()).cloned();
        let dirty: BTreeSet<Name> = uncommitted().map(|(path, _)| path).chain(changed).collect();
        site.keep_edits(began, None, |edited| {
            dirty.range(edited.clone()..).take_while(|path| path.starts_with(edited)).any(|path| path.is_within(edited))
                || snapshot.skips(edited)
        });
        site.authors =
            uncommitted().flat_map(|(_, file)| file.by.iter().copied()).collect::<BTreeSet<_>>().into_iter().collect();
        let mut newest: Vec<(Name, Stat)> =
            uncommitted().filter_map(|(path, _)| Some((path.clone(), *taken.stats.get(&path)?))).collect();
        newest.sort_by_key(|(_, stat)| std::cmp::Reverse(stat.modified));
        site.sentinels = newest.into_iter().take(SENTINELS).map(|(path, stat)| (path, stat.stamp())).collect();
        self.drop_unowned_branches(at);
    }

    fn journal_snapshot(&mut self, at: usize, previous: Option<&Snapshot>, snapshot: &Snapshot) {
        let is_new = |(path, file): &(&Name, &File)| {
            previous.and_then(|old| old.files.get(*path)).is_none_or(|old| old.blob != file.blob)
        };
        let mut paths = snapshot.uncommitted().filter(is_new).map(|(path, _)| path.clone());
        let what = What::Snapshot { changed: paths.by_ref().take(MOST_PATHS_JOURNALED).collect(), more: paths.count() };
        let holders: Vec<AgentId> = self.ledger.holders(&self.ledger.sites[at]).map(|holder| holder.id).collect();
        self.journal(snapshot.id, &holders, Some(&snapshot.worktree), snapshot.branch(), what);
    }
}
