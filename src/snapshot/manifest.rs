//! What a snapshot holds. This is `snapshot.json`, a stored format: see `docs/format.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Item;
use crate::model::{AgentId, Head, Id, Name, Oid, Stamp, Time, Worktree};
use crate::repo::{Blob, Mark, Staged, Stash};
use crate::store::FORMAT;

/// A worktree at one moment. Its index is given as a difference from a commit, its files as one from the index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub format: u32,
    pub id: Id,
    pub taken: Time,
    pub reason: Reason,
    pub worktree: Worktree,
    /// Whether it had its folder.
    pub present: bool,
    /// Absent if it had no git directory.
    pub head: Option<Head>,
    pub branches: BTreeMap<Name, Oid>,
    /// The commit from which `index` differs.
    pub base: Option<Oid>,
    /// A path with no entries was removed.
    pub index: BTreeMap<Name, Vec<Staged>>,
    /// The files that are staged, changed or untracked, or that a filter makes differ from their index entry.
    pub files: BTreeMap<Name, File>,
    pub deleted: BTreeSet<Name>,
    /// Without those that sparse patterns account for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub marks: BTreeMap<Name, Mark>,
    pub stashes: Vec<Stash>,
    /// Files and refs of the git directory: merge, rebase or bisect state,
    /// the worktree's own config, and sparse patterns.
    pub git_files: BTreeMap<Name, Oid>,
    /// The commits that `git_files` name.
    pub pinned: Vec<Oid>,
    /// By full ref name.
    pub reflogs: BTreeMap<Name, Oid>,
    pub config: BTreeMap<String, Vec<Name>>,
    pub modules: BTreeMap<Name, Snapshot>,
    /// Files and directories that it says nothing about.
    pub skipped: BTreeMap<Name, Skip>,
    /// It lacks some of the commits that it should hold.
    pub history_cut: bool,
    /// Commits whose history is not copied, because a remote has it.
    pub shared: Vec<Oid>,
    pub damage: Option<Damage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    /// After a call or a prompt. Old ones are thinned out.
    Routine,
    /// Before a call that may destroy work.
    Guarding,
    /// The state before an incident.
    Incident,
    /// The state before a restore.
    Undo,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct File {
    /// Its bytes as they were on the disk.
    #[serde(flatten)]
    pub blob: Blob,
    pub permissions: u32,
    /// It differs from the index.
    pub dirty: bool,
    /// While this holds, the next snapshot need not read the file.
    pub stamp: Option<Stamp>,
    /// Whose uncommitted work is in it. `None` is a person.
    pub by: BTreeSet<Option<AgentId>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Skip {
    TooLarge,
    TooMany,
    OutOfTime,
    Unreadable,
    Excluded,
    Repository,
    Purged,
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLarge => "larger than lease.maxFileSize",
            Self::TooMany => "too many or too large untracked files",
            Self::OutOfTime => "not reached in time",
            Self::Unreadable => "could not be read",
            Self::Excluded => "matches lease.exclude",
            Self::Repository => "a repository of its own",
            Self::Purged => "purged by git lease gc",
        })
    }
}

/// What came after a snapshot, which makes restoring it a three-way merge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Damage {
    pub after: Box<Snapshot>,
    /// The differences that are damage, or `None` for all of them.
    pub only: Option<BTreeSet<Item>>,
    /// Files that someone had already written anew by the time of `after`.
    pub contested: BTreeSet<Name>,
}

impl Snapshot {
    /// A worktree that is not there.
    pub fn absent(worktree: Worktree, taken: Time) -> Self {
        Self {
            format: FORMAT,
            id: Id::random(),
            taken,
            reason: Reason::Routine,
            worktree,
            present: false,
            head: None,
            branches: BTreeMap::new(),
            base: None,
            index: BTreeMap::new(),
            files: BTreeMap::new(),
            deleted: BTreeSet::new(),
            marks: BTreeMap::new(),
            stashes: Vec::new(),
            git_files: BTreeMap::new(),
            pinned: Vec::new(),
            reflogs: BTreeMap::new(),
            config: BTreeMap::new(),
            modules: BTreeMap::new(),
            skipped: BTreeMap::new(),
            history_cut: false,
            shared: Vec::new(),
            damage: None,
        }
    }

    /// A new snapshot of the same state, which when restored undoes the way from it to `after`.
    pub fn undoing(
        &self,
        reason: Reason,
        after: &Snapshot,
        only: Option<BTreeSet<Item>>,
        contested: BTreeSet<Name>,
    ) -> Self {
        let after = Box::new(Snapshot { damage: None, ..after.clone() });
        Self { id: Id::random(), reason, damage: Some(Damage { after, only, contested }), ..self.clone() }
    }

    pub fn is_sparse(&self) -> bool {
        self.git_files.contains_key(&b"info/sparse-checkout"[..])
    }

    pub fn branch(&self) -> Option<&Name> {
        self.head.as_ref()?.branch()
    }

    /// The commits that it needs, with their history.
    pub fn tips(&self) -> Vec<Oid> {
        let stashes = self.stashes.iter().map(|stash| &stash.commit);
        let tips: BTreeSet<&Oid> =
            self.branches.values().chain(&self.base).chain(&self.pinned).chain(stashes).collect();
        tips.into_iter().copied().collect()
    }

    /// The files with content that no commit has.
    pub fn uncommitted(&self) -> impl Iterator<Item = (&Name, &File)> {
        self.files.iter().filter(|(path, file)| file.dirty || self.index.contains_key(*path))
    }

    /// Whether a path was, in the index and on the disk, as the last commit had it.
    pub fn is_committed(&self, path: &Name) -> bool {
        !(self.files.get(path).is_some_and(|file| file.dirty)
            || self.index.contains_key(path)
            || self.deleted.contains(path)
            || self.modules.contains_key(path))
    }

    pub fn skips(&self, path: &Name) -> bool {
        let dirs = path.iter().enumerate().filter(|(_, byte)| **byte == b'/').map(|(end, _)| &path[..end]);
        !self.skipped.is_empty() && dirs.chain([&path[..], b""]).any(|prefix| self.skipped.contains_key(prefix))
    }

    /// Whether both hold the same work, whenever and why ever they were taken.
    pub fn is_like(&self, other: &Snapshot) -> bool {
        let content = |(path, file): (&Name, &File)| (path.clone(), file.blob, file.dirty);
        (self.present, &self.head, &self.branches, self.base)
            == (other.present, &other.head, &other.branches, other.base)
            && (&self.index, &self.deleted, &self.stashes) == (&other.index, &other.deleted, &other.stashes)
            && (&self.git_files, &self.config, &self.skipped) == (&other.git_files, &other.config, &other.skipped)
            && (self.history_cut, &self.marks) == (other.history_cut, &other.marks)
            && self.files.iter().map(content).eq(other.files.iter().map(content))
            && self.modules.keys().eq(other.modules.keys())
            && self.modules.values().zip(other.modules.values()).all(|(left, right)| left.is_like(right))
    }

    /// This snapshot and those of its submodules, each with the prefix of its paths.
    pub fn parts(&self) -> Vec<(Name, &Snapshot)> {
        let modules = self
            .modules
            .iter()
            .flat_map(|(path, module)| module.parts().into_iter().map(|(prefix, part)| (path.join(&prefix), part)));
        [(Name::default(), self)].into_iter().chain(modules).collect()
    }

    /// This snapshot and the one after its damage.
    pub fn sides(&self) -> impl Iterator<Item = &Snapshot> {
        [self].into_iter().chain(self.damage.iter().map(|damage| &*damage.after))
    }
}
