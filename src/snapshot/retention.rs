//! Keeping the store small: merging packs, expiring snapshots, purging paths, and setting damage aside.
//!
//! `git gc` cannot do this: it would follow the store's commits into history that only the repository has.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;

use super::store::{PATIENCE, read};
use super::{Reason, Skip, Snapshot, Store};
use crate::model::{Id, Name, Oid, Paths, Settings, Time};
use crate::os::files::{self, Lock, Stat};
use crate::repo::{Git, Objects};

/// Each snapshot adds a pack, and each reader opens them all.
const MOST_PACKS: usize = 24;
/// Routine snapshots older than this are thinned to one an hour.
const KEPT_WHOLE: Duration = Duration::from_hours(24);

pub struct Sweep<'a> {
    pub settings: &'a Settings,
    pub now: Time,
    /// Open incidents, and the newest snapshot of each worktree that is watched.
    pub protected: &'a BTreeSet<Id>,
    /// Forget every snapshot, protected or not.
    pub all: bool,
    pub purge: &'a Paths,
}

struct Listed {
    id: Id,
    reason: Reason,
    top: Name,
    taken: Time,
}

impl Store {
    fn git(&self) -> Git {
        Git::in_git_dir(&self.dir).args([
            "-c",
            "pack.threads=1",
            "-c",
            "pack.writeReverseIndex=false",
            "-c",
            "repack.writeBitmaps=false",
        ])
    }

    fn pack_files(&self) -> Vec<PathBuf> {
        files::list(&self.dir.join("objects/pack"))
    }

    fn packs(&self) -> impl Iterator<Item = PathBuf> {
        self.pack_files().into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "idx"))
    }

    pub fn size(&self) -> u64 {
        self.pack_files().iter().filter_map(|path| Stat::of(path).ok()).map(|stat| stat.size).sum()
    }

    /// Whether it is over its size, or a day has passed since the last sweep.
    pub fn is_sweep_due(&self, settings: &Settings, now: Time) -> bool {
        let last = Stat::of(&self.dir.join("swept"))
            .or_else(|_| Stat::of(&self.dir.join("HEAD")))
            .map_or(now, |stat| stat.changed_at());
        let since = now.since(last);
        since > KEPT_WHOLE.min(settings.max_age) || (since > Duration::from_secs(10) && self.size() > settings.max_size)
    }

    /// Merge the small packs, if there are many. No object is lost, so writers need not wait.
    pub fn compact(&self) -> Result<()> {
        if self.packs().count() > MOST_PACKS
            && let Ok(_only_one) = Lock::exclusive(&self.dir.join("upkeep.lock"), Duration::ZERO)
        {
            self.git().args(["repack", "-q", "-d", "-n", "--geometric=2"]).run()?;
            self.edit_refs(&["pack-refs", "--all"], String::new())?;
        }
        Ok(())
    }

    /// Only one process at a time does upkeep, so a lock file of git's can only be a crashed one's.
    fn edit_refs(&self, command: &[&str], input: String) -> Result<()> {
        let tags = files::list(&self.dir.join("refs/tags")).into_iter();
        let locks = tags.filter(|path| path.extension().is_some_and(|extension| extension == "lock"));
        locks
            .chain(["packed-refs.lock", "packed-refs.new"].map(|name| self.dir.join(name)))
            .try_for_each(|path| files::remove(&path))?;
        self.git().args(command).input(input).run().map(drop)
    }

    fn forget(&self, ids: impl IntoIterator<Item = Id>) -> Result<()> {
        self.edit_refs(
            &["update-ref", "--stdin"],
            ids.into_iter().map(|id| format!("delete refs/tags/{id}\n")).collect(),
        )
    }

    /// Expire, purge and evict. Returns how many snapshots went.
    pub fn sweep(&mut self, sweep: &Sweep<'_>) -> Result<usize> {
        let _only_one =
            Lock::exclusive(&self.dir.join("upkeep.lock"), Duration::from_secs(60)).context("another gc is running")?;
        files::remove(&self.dir.join("swept"))?;
        files::private().open(self.dir.join("swept"))?;
        let (objects, listed) = (self.objects()?, self.list()?);
        let describe = |(id, commit): (&Id, &Oid)| {
            let (reason, top, taken) = serde_json::from_slice(&objects.commit(*commit).ok()?.message).ok()?;
            Some(Listed { id: *id, reason, top, taken })
        };
        let mut kept: Vec<Listed> = listed.iter().filter_map(describe).collect();
        kept.sort_by_key(|snapshot| std::cmp::Reverse(snapshot.taken));
        let mut hours = BTreeSet::new();
        kept.retain(|Listed { id, reason, top, taken }| {
            let age = sweep.now.since(*taken);
            let is_thinned =
                *reason == Reason::Routine && !hours.insert((top.clone(), taken.seconds() / 3600)) && age > KEPT_WHOLE;
            !sweep.all && (sweep.protected.contains(id) || (age <= sweep.settings.max_age && !is_thinned))
        });
        if !sweep.purge.is_empty() {
            kept.iter().try_for_each(|snapshot| self.purge(snapshot.id, sweep.purge))?;
        }
        loop {
            let ids: BTreeSet<Id> = kept.iter().map(|snapshot| snapshot.id).collect();
            self.forget(listed.keys().filter(|id| !ids.contains(id)).copied())?;
            self.repack(sweep.purge)?;
            let evictable: Vec<Id> =
                kept.iter().map(|snapshot| snapshot.id).filter(|id| !sweep.protected.contains(id)).collect();
            if self.size() <= sweep.settings.max_size || evictable.is_empty() {
                return Ok(listed.len() - kept.len());
            }
            let older_half: BTreeSet<&Id> = evictable[evictable.len() / 2..].iter().collect();
            kept.retain(|snapshot| !older_half.contains(&snapshot.id));
        }
    }

    fn purge(&self, id: Id, paths: &Paths) -> Result<()> {
        fn strip(snapshot: &mut Snapshot, prefix: &Name, paths: &Paths) -> bool {
            let is_purged = |path: &&Name| paths.contains(&prefix.join(path));
            let purged: Vec<Name> =
                snapshot.files.keys().chain(snapshot.index.keys()).filter(is_purged).cloned().collect();
            let mut changed = !purged.is_empty();
            for path in purged {
                snapshot.files.remove(&path);
                snapshot.index.remove(&path);
                snapshot.skipped.insert(path, Skip::Purged);
            }
            for (path, module) in &mut snapshot.modules {
                changed |= strip(module, &prefix.join(path), paths);
            }
            snapshot.damage.as_mut().is_some_and(|damage| strip(&mut damage.after, prefix, paths)) || changed
        }
        let mut snapshot = self.load(id)?;
        if strip(&mut snapshot, &Name::default(), paths) { self.save(&snapshot, &mut self.writer()?) } else { Ok(()) }
    }

    /// Copy what the snapshots need into new packs and delete the rest.
    ///
    /// Most of the copying is done while writers go on. They wait only for what they have added meanwhile.
    fn repack(&mut self, purged: &Paths) -> Result<()> {
        let mut marks = Marks { purged, seen: HashSet::new(), list: Vec::new() };
        let first = self.pack_marked(&mut marks)?;
        self.lock = None;
        self.lock = Some(Lock::exclusive(&self.dir.join("lock"), PATIENCE * 6).context("snapshots are being taken")?);
        let fresh = [first, self.pack_marked(&mut marks)?].concat();
        let mut stale = self.pack_files();
        stale.retain(|path| !path.file_stem().is_some_and(|stem| fresh.iter().any(|name| stem == name.as_str())));
        // Readers find a pack by its index, so that goes first.
        stale.sort_by_key(|path| path.extension().is_none_or(|extension| extension != "idx"));
        stale.iter().try_for_each(|path| files::remove(path))?;
        self.objects.take();
        self.lock = None;
        self.lock = Some(Lock::shared(&self.dir.join("lock"), PATIENCE)?);
        Ok(())
    }

    /// Pack the needed objects that are not marked yet, and name the new packs.
    fn pack_marked(&mut self, marks: &mut Marks<'_>) -> Result<Vec<String>> {
        let listed = self.list()?;
        self.objects.take();
        let objects = self.objects()?.frozen();
        for commit in listed.into_values().filter(|commit| !marks.seen.contains(commit)).collect::<Vec<_>>() {
            marks.history(&objects, commit, None)?;
            // One that cannot be read, such as a newer release's, must stop the sweep before anything is deleted.
            for (prefix, part) in read(&objects, commit)?.sides().flat_map(Snapshot::parts) {
                part.tips().into_iter().try_for_each(|tip| marks.history(&objects, tip, Some(&prefix)))?;
            }
        }
        if marks.list.is_empty() {
            return Ok(Vec::new());
        }
        let names = self
            .git()
            .args(["pack-objects", "-q", "--delta-base-offset", "objects/pack/pack"])
            .input(std::mem::take(&mut marks.list))
            .run()?;
        Ok(names.lines().map(|name| format!("pack-{}", name.as_bstr())).collect())
    }

    /// Move packs that fail git's check out of the store, and forget the snapshots that went with them.
    pub fn set_damage_aside(&mut self) -> Result<usize> {
        let _only_one = Lock::exclusive(&self.dir.join("upkeep.lock"), PATIENCE)?;
        let aside = self.dir.join("damaged");
        let mut damaged: Vec<PathBuf> =
            self.packs().filter(|index| self.git().arg("verify-pack").arg(index).run().is_err()).collect();
        damaged.extend(damaged.clone().iter().map(|index| index.with_extension("pack")));
        let is_bad_tag =
            |path: &PathBuf| files::read_small(path).is_ok_and(|text| Oid::from_hex(text.trim()).is_none());
        damaged.extend(files::list(&self.dir.join("refs/tags")).into_iter().filter(is_bad_tag));
        damaged.extend(self.list().is_err().then(|| self.dir.join("packed-refs")));
        for path in damaged.iter().filter(|path| files::exists(path)) {
            files::make_private_dir(&aside)?;
            std::fs::rename(path, aside.join(path.file_name().expect("it is a file")))?;
        }
        self.objects.take();
        let objects = self.objects()?;
        let has_manifest = |commit: Oid| objects.tree_of(Some(commit)).and_then(|tree| objects.entries(tree)).is_ok();
        let lost: Vec<Id> =
            self.list()?.into_iter().filter(|(_, commit)| !has_manifest(*commit)).map(|(id, _)| id).collect();
        self.forget(lost.iter().copied())?;
        Ok(damaged.len() + lost.len())
    }
}

/// The objects that the snapshots need, as `git pack-objects` reads them.
struct Marks<'a> {
    purged: &'a Paths,
    seen: HashSet<Oid>,
    list: Vec<u8>,
}

impl Marks<'_> {
    /// Returns whether the store has the object and it is new to the marks. Its path helps git to find deltas.
    fn mark(&mut self, objects: &Objects, id: Oid, path: &[u8]) -> bool {
        let is_new = objects.contains(id) && self.seen.insert(id);
        if is_new {
            self.list.extend(format!("{id} {}\n", Name::new(path)).as_bytes());
        }
        is_new
    }

    /// `prefix` is where the commit's files lie in the worktree. A snapshot's own commit has none.
    fn history(&mut self, objects: &Objects, tip: Oid, prefix: Option<&Name>) -> Result<()> {
        let mut commits = vec![tip];
        while let Some(id) = commits.pop() {
            if self.mark(objects, id, b"") {
                let commit = objects.commit(id)?;
                self.tree(objects, commit.tree, &prefix.cloned().unwrap_or_default(), prefix.is_some())?;
                commits.extend(commit.parents);
            }
        }
        Ok(())
    }

    fn tree(&mut self, objects: &Objects, id: Oid, path: &Name, purges: bool) -> Result<()> {
        if !self.mark(objects, id, path) {
            return Ok(());
        }
        for (name, blob) in objects.entries(Some(id))? {
            let path = path.join(&Name::new(name.strip_suffix(b"/").unwrap_or(&name)));
            if blob.is_tree() {
                self.tree(objects, blob.id, &path, purges)?;
            } else if !(blob.is_submodule() || (purges && self.purged.contains(&path))) {
                self.mark(objects, blob.id, &path);
            }
        }
        Ok(())
    }
}
