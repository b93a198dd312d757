//! Which uncommitted content one snapshot has and the next has nowhere.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::time::Duration;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Snapshot, Value, View};
use crate::model::{AgentId, Name, Oid};
use crate::os::files::Stat;
use crate::repo::{Blob, Objects, Repo};

/// Commits made between two snapshots are few. Past this many, content is taken not to be in them.
const MOST_NEW_COMMITS: usize = 200;

#[derive(Debug)]
pub struct Loss {
    pub path: Name,
    pub fate: Fate,
    /// Whose work it was. `None` is a person.
    pub by: BTreeSet<Option<AgentId>>,
    /// Git did not know the file.
    pub untracked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Deleted, or reverted to what git has.
    Gone,
    /// Other content took its place that has no line in common with it.
    Replaced,
    /// Someone has worked on it, as a person does in an editor.
    Edited,
}

/// `store` must have the objects of both snapshots.
pub fn losses(repo: &Repo, store: &Objects, before: &Snapshot, after: &Snapshot) -> Result<Vec<Loss>> {
    let is_as_it_was = |path: &Name, blob| after.files.get(path).map_or(after.skips(path), |file| file.blob == blob);
    let changed: Vec<_> = before.uncommitted().filter(|(path, file)| !is_as_it_was(path, file.blob)).collect();
    let unstaged: Vec<&Name> =
        before.index.keys().filter(|path| after.index.get(*path) != before.index.get(*path)).collect();
    let mut losses = module_losses(store, before, after)?;
    if changed.is_empty() && unstaged.is_empty() {
        return Ok(losses);
    }
    let objects = repo.objects()?.frozen().and(store);
    let (old, new) = (View::new(before, &objects)?, View::new(after, &objects)?);
    let arrivals = Arrivals::new(before, after);
    let commits = new_commits(repo, &objects, before, after)?;
    let is_kept = |path: &Name, lost: Blob| -> Result<bool> {
        let base = old.committed(path)?;
        for (tree, is_fresh) in &commits {
            // A fresh commit has the file as a filter or a last edit left it, which no snapshot saw.
            if new
                .lookup(Some(*tree), path)?
                .is_some_and(|blob| blob.id == lost.id || (*is_fresh && Some(blob) != base))
            {
                return Ok(true);
            }
        }
        Ok(new.indexed(path)? == Some(lost) || arrivals.have(path, lost))
    };
    let respellings = repo.respellings(&after.worktree, changed.iter().map(|(path, _)| *path))?;
    for (path, file) in changed {
        let path_now = respellings.get(path).unwrap_or(path);
        let (was, now) = (old.file(path)?, new.file(path_now)?);
        // A file that has become ignored, or lies in a folder that cannot be read, is in no snapshot but still there.
        let is_unseen = after.present
            && match Stat::of(&after.worktree.absolute(path)) {
                Ok(stat) => now == Value::Absent && !stat.is_dir(),
                Err(error) => error.kind() == ErrorKind::PermissionDenied,
            };
        if is_unseen || now.is_like(&was) || was.is_checkout_of(new.committed(path_now)?) || is_kept(path, file.blob)? {
            continue;
        }
        let fate = match now.blob() {
            Some(_) if now.is_checkout_of(new.committed(path_now)?) || now.is_checkout_of(old.indexed(path)?) => {
                Fate::Gone
            }
            Some(blob) if shares_a_line(&objects, file.blob, blob) => Fate::Edited,
            Some(_) => Fate::Replaced,
            None => Fate::Gone,
        };
        losses.push(Loss { path: path.clone(), fate, by: file.by.clone(), untracked: old.indexed(path)?.is_none() });
    }
    // Where the file itself holds no work, what is staged is the only copy.
    for path in unstaged {
        let (was, base) = (old.file(path)?, old.committed(path)?);
        let only_copy = old
            .indexed(path)?
            .filter(|staged| Some(*staged) != base && (was == Value::Absent || was.is_checkout_of(base)));
        if let Some(staged) = only_copy
            && new.file(path)?.blob() != Some(staged)
            && !is_kept(path, staged)?
        {
            let by = before.files.get(path).map(|file| file.by.clone()).unwrap_or_default();
            losses.push(Loss { path: path.clone(), fate: Fate::Gone, by, untracked: false });
        }
    }
    Ok(losses)
}

/// The files that are new in a snapshot. One with the content or the name of a lost file is that file, moved.
struct Arrivals<'a> {
    contents: BTreeSet<Oid>,
    names: BTreeMap<&'a OsStr, &'a Name>,
}

impl<'a> Arrivals<'a> {
    fn new(before: &Snapshot, after: &'a Snapshot) -> Self {
        let new = || after.uncommitted().filter(|(path, _)| !before.files.contains_key(*path));
        let names = new().filter_map(|(path, _)| Some((path.as_path().file_name()?, path))).collect();
        Self { contents: new().map(|(_, file)| file.blob.id).collect(), names }
    }

    fn have(&self, path: &Name, lost: Blob) -> bool {
        self.contents.contains(&lost.id)
            || path.as_path().file_name().and_then(|name| self.names.get(name)).is_some_and(|new| *new != path)
    }
}

fn shares_a_line(objects: &Objects, old: Blob, new: Blob) -> bool {
    let (old, new) = (objects.read(old.id).unwrap_or_default(), objects.read(new.id).unwrap_or_default());
    let lines: HashSet<&[u8]> = old.lines().collect();
    new.lines().any(|line| lines.contains(line))
}

/// The trees of the commits and stash entries that appeared in between, and whether each was made then.
fn new_commits(repo: &Repo, objects: &Objects, before: &Snapshot, after: &Snapshot) -> Result<Vec<(Oid, bool)>> {
    let stashes = repo.stashes().into_iter().take(8).map(|stash| stash.commit);
    let left_behind = before.branch().and_then(|name| repo.tip(name));
    let tips: Vec<Oid> = after.tips().into_iter().chain(stashes).chain(left_behind).collect();
    let commits =
        repo.commits(&tips, &before.tips(), MOST_NEW_COMMITS)?.into_iter().filter_map(|id| objects.commit(id).ok());
    let since = before.taken.minus(Duration::from_secs(1));
    Ok(commits.map(|commit| (commit.tree, commit.committed >= since)).collect())
}

fn module_losses(store: &Objects, before: &Snapshot, after: &Snapshot) -> Result<Vec<Loss>> {
    let mut found = Vec::new();
    for (path, module) in before.modules.iter().filter(|(path, _)| !after.skips(path)) {
        match after.modules.get(path) {
            Some(now) if now.is_like(module) => {}
            Some(now) => {
                let inner = losses(&Repo::open(now.worktree.common_dir())?, store, module, now)?;
                found.extend(inner.into_iter().map(|loss| Loss { path: path.join(&loss.path), ..loss }));
            }
            None => {
                // Its commits went with it only if its git directory did, as when its worktree is removed.
                let had_commits = !module.worktree.git_dir.exists()
                    && module.tips().iter().any(|tip| !module.shared.contains(tip) && store.contains(*tip));
                if had_commits || module.uncommitted().next().is_some() {
                    let by = module.uncommitted().flat_map(|(_, file)| file.by.iter().copied()).collect();
                    found.push(Loss { path: path.clone(), fate: Fate::Gone, by, untracked: false });
                }
            }
        }
    }
    Ok(found)
}
