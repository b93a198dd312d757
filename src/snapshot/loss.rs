//! Which uncommitted content one snapshot has and the next has nowhere.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::{Snapshot, Value, View};
use crate::model::{AgentId, Name, Oid, Time};
use crate::repo::{Objects, Repo};

/// Commits made between two snapshots are few. Past this many, content is taken not to be in them.
const MOST_NEW_COMMITS: usize = 200;

#[derive(Debug)]
pub struct Loss {
    pub path: Name,
    /// Other new content took its place, as when someone edits the file. Otherwise it was deleted or reverted.
    pub overwritten: bool,
    /// Whose work it was. `None` is a person.
    pub by: BTreeSet<Option<AgentId>>,
}

/// `store` must have the objects of both snapshots.
pub fn losses(repo: &Repo, store: &Objects, before: &Snapshot, after: &Snapshot) -> Result<Vec<Loss>> {
    let is_as_it_was = |path: &Name, blob| after.files.get(path).map_or(after.skips(path), |file| file.blob == blob);
    let changed: Vec<_> = before.uncommitted().filter(|(path, file)| !is_as_it_was(path, file.blob)).collect();
    let mut losses = module_losses(store, before, after)?;
    if changed.is_empty() {
        return Ok(losses);
    }
    let objects = store.and(&repo.objects()?);
    let (old, new) = (View::new(before, &objects)?, View::new(after, &objects)?);
    let moved: BTreeSet<Oid> = after
        .files
        .iter()
        .filter(|(path, _)| !before.files.contains_key(*path))
        .map(|(_, file)| file.blob.id)
        .collect();
    let commits = new_commits(repo, &objects, before, after)?;
    'files: for (path, file) in changed {
        let (now, base) = (new.file(path)?, old.committed(path)?);
        if now.is_like(&old.file(path)?) || moved.contains(&file.blob.id) || new.indexed(path)? == Some(file.blob) {
            continue;
        }
        for (tree, is_fresh) in &commits {
            // A fresh commit has the file as a filter or a last edit left it, which no snapshot saw.
            if new
                .lookup(Some(*tree), path)?
                .is_some_and(|blob| blob.id == file.blob.id || (*is_fresh && Some(blob) != base))
            {
                continue 'files;
            }
        }
        let is_reverted =
            now == Value::Absent || now.is_checkout_of(new.committed(path)?) || now.is_checkout_of(old.indexed(path)?);
        losses.push(Loss { path: path.clone(), overwritten: !is_reverted, by: file.by.clone() });
    }
    Ok(losses)
}

/// The trees of the commits and stash entries that appeared in between, and whether each was made then.
fn new_commits(repo: &Repo, objects: &Objects, before: &Snapshot, after: &Snapshot) -> Result<Vec<(Oid, bool)>> {
    let stashes = repo.stashes().into_iter().take(8).map(|stash| stash.commit);
    let left_behind = before.branch().and_then(|name| repo.tip(name));
    let tips: Vec<Oid> = after.tips().into_iter().chain(stashes).chain(left_behind).collect();
    let commits =
        repo.commits(&tips, &before.tips(), MOST_NEW_COMMITS)?.into_iter().filter_map(|id| objects.commit(id).ok());
    let since = before.taken.minus(Duration::from_secs(1));
    let made_here = |commit: &gix::objs::Commit| Time::from_seconds(commit.committer.time.seconds) >= since;
    Ok(commits.map(|commit| (Oid(commit.tree), made_here(&commit))).collect())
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
                    found.push(Loss { path: path.clone(), overwritten: false, by });
                }
            }
        }
    }
    Ok(found)
}
