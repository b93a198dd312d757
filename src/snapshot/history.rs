//! Copying commits between the repository and the store.
//!
//! The store has its own copy of every commit that no remote has, because `gc --prune=now` may take the
//! repository's. With each commit goes what its tree adds to its first parent's.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::Result;

use super::Snapshot;
use crate::model::{Name, Oid, Settings};
use crate::repo::{Objects, PackWriter, Repo};

const MOST_COMMITS: usize = 5000;
const MOST_REMOTE_REFS: usize = 1000;

/// Copy the commits that `snapshot` needs, and note in it where the copy ends.
pub fn keep_history(
    repo: &Repo,
    settings: &Settings,
    pack: &mut PackWriter,
    snapshot: &mut Snapshot,
    previous: Option<&Snapshot>,
    deadline: Instant,
) -> Result<()> {
    let (tips, objects) = (snapshot.tips(), repo.objects()?);
    snapshot.shared = match previous {
        Some(previous) => previous.shared.clone(),
        None => shared_history(repo, &objects, &tips)?,
    };
    let wanted: Vec<Oid> = tips.into_iter().filter(|tip| !pack.has(*tip) && !snapshot.shared.contains(tip)).collect();
    if wanted.is_empty() {
        return Ok(());
    }
    let kept = previous
        .filter(|previous| !previous.history_cut)
        .map(Snapshot::tips)
        .into_iter()
        .flatten()
        .filter(|tip| pack.has(*tip));
    let hidden: Vec<Oid> = kept.chain(snapshot.shared.iter().copied()).chain(default_upstream(repo)).collect();
    let commits = repo.commits(&wanted, &hidden, MOST_COMMITS)?;
    snapshot.history_cut = commits.len() == MOST_COMMITS;
    // The tips come last, so that one in the store vouches for the commits before it.
    for commit in commits.into_iter().rev() {
        if Instant::now() > deadline {
            snapshot.history_cut = true;
            break;
        }
        snapshot.history_cut |= !copy_commit(commit, &objects, pack, settings)?;
    }
    Ok(())
}

/// Returns whether all was copied that the source has. What a partial or shallow clone lacks is no error.
fn copy_commit(id: Oid, source: &Objects, pack: &mut PackWriter, settings: &Settings) -> Result<bool> {
    if pack.has(id) {
        return Ok(true);
    }
    let commit = source.commit(id)?;
    let parent = source.tree_of(commit.parents.first().copied()).unwrap_or_default();
    let (mut new, mut is_whole) = (vec![commit.tree], true);
    let _ = source.diff(b"", parent, Some(commit.tree), &mut |path, _, blob| {
        match blob.filter(|blob| !blob.is_submodule()) {
            Some(blob) if blob.is_tree() => new.push(blob.id),
            Some(blob) if settings.exclude.contains(path) || source.size(blob.id) > Some(settings.max_file_size) => {
                is_whole = false
            }
            Some(blob) => new.push(blob.id),
            None => {}
        }
        Ok(())
    });
    new.into_iter().chain([id]).try_for_each(|object| pack.copy(object, source))?;
    Ok(is_whole)
}

fn default_upstream(repo: &Repo) -> Option<Oid> {
    let default = repo.default_branch()?;
    let remote = repo.config.value(&format!("branch.{default}.remote")).unwrap_or_else(|| "origin".to_owned());
    repo.find(&repo.primary(), &Name::new(format!("refs/remotes/{remote}")).join(default))
}

/// The newest commits behind `tips` that a remote has or, with no remote, that the default branch has.
fn shared_history(repo: &Repo, objects: &Objects, tips: &[Oid]) -> Result<Vec<Oid>> {
    let mut hidden: Vec<Oid> = default_upstream(repo).into_iter().collect();
    if !tips.iter().all(|tip| hidden.contains(tip)) {
        hidden.extend(repo.refs_below("refs/remotes/", MOST_REMOTE_REFS)?.into_iter().map(|(_, tip)| tip));
    }
    if hidden.is_empty() {
        let primary = repo.primary();
        let default = repo.default_branch().and_then(|name| repo.tip(name));
        return Ok(default.or(repo.tips(&primary, &[])?.commit()).into_iter().collect());
    }
    let own: BTreeSet<Oid> = repo.commits(tips, &hidden, MOST_COMMITS)?.into_iter().collect();
    let parents = own.iter().filter_map(|commit| objects.commit(*commit).ok()).flat_map(|commit| commit.parents);
    let boundary: BTreeSet<Oid> = parents.chain(tips.iter().copied()).filter(|commit| !own.contains(commit)).collect();
    Ok(boundary.into_iter().collect())
}

/// The objects that the repository lacks of `tips` and their history, or an error naming one that the store lacks too.
pub(super) fn missing_history(tips: &[Oid], repository: &Objects, both: &Objects) -> Result<Vec<Oid>> {
    let (mut missing, mut seen) = (Vec::new(), BTreeSet::new());
    let mut commits = tips.to_vec();
    while let Some(id) = commits.pop() {
        if repository.contains(id) || !seen.insert(id) {
            continue;
        }
        let commit = both.commit(id)?;
        let parent = both.tree_of(commit.parents.first().copied())?;
        missing.extend([id, commit.tree]);
        both.diff(b"", parent, Some(commit.tree), &mut |_, _, blob| {
            missing.extend(blob.filter(|blob| !blob.is_submodule()).map(|blob| blob.id));
            Ok(())
        })?;
        commits.extend(commit.parents);
    }
    missing.retain(|id| !repository.contains(*id));
    Ok(missing)
}

/// Whether `new` has `old`. The repository may have pruned `new` and some of its history, which then only the store has.
pub(super) fn is_ancestor(repo: &Repo, both: &Objects, old: Oid, new: Oid) -> bool {
    let Ok(repository) = repo.objects() else { return false };
    let (mut pending, mut known) = (vec![new], Vec::new());
    let mut seen = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if repository.contains(id) {
            known.push(id);
        } else if seen.insert(id) {
            pending.extend(both.commit(id).into_iter().flat_map(|commit| commit.parents));
        }
    }
    !repo.loses(old, &known)
}
