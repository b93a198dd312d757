//! Commits and trees.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::path::Path;

use anyhow::{Context, Result};
use gix::objs::commit::ref_iter::Token;
use gix::objs::tree::EntryKind;
use gix::objs::{CommitRefIter, Find, Kind, TreeRef};
use gix::odb::store::init::{Options, Slots};
use serde::{Deserialize, Serialize};

use super::{Git, Repo};
use crate::model::{Name, Oid, Time};

/// What a tree or the index has at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    pub mode: u32,
    pub id: Oid,
}

impl Blob {
    pub const FILE: u32 = 0o100_644;
    pub const EXECUTABLE: u32 = 0o100_755;
    pub const SYMLINK: u32 = 0o120_000;
    pub const SUBMODULE: u32 = 0o160_000;
    pub const TREE: u32 = 0o040_000;

    pub fn is_tree(&self) -> bool {
        self.mode == Self::TREE
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == Self::SUBMODULE
    }

    pub fn kind(&self) -> EntryKind {
        match self.mode {
            Self::EXECUTABLE => EntryKind::BlobExecutable,
            Self::SYMLINK => EntryKind::Link,
            Self::SUBMODULE => EntryKind::Commit,
            Self::TREE => EntryKind::Tree,
            _ => EntryKind::Blob,
        }
    }
}

pub struct Commit {
    pub tree: Oid,
    pub parents: Vec<Oid>,
    /// The author's address and time, which a rebase keeps.
    pub authored: (Name, Time),
    pub committed: Time,
    pub message: Name,
}

/// Object databases, asked in turn.
#[derive(Clone)]
pub struct Objects(Vec<gix::odb::Handle>);

/// Called with a path and what two trees have there.
type Difference<'a> = dyn FnMut(&Name, Option<Blob>, Option<Blob>) -> Result<()> + 'a;

impl Objects {
    fn at(dir: &Path, hash: gix::hash::Kind) -> Result<Self> {
        // The number of packs that it can hold is fixed now, and others go on writing.
        let slots = Slots::AsNeededByDiskState { multiplier: 1.2, minimum: 256 };
        Ok(Self(vec![gix::odb::at_opts(dir, hash, [], Options { slots, ..Options::default() })?]))
    }

    /// The same, opened once for each `cell`. Opening lists and maps every pack.
    pub fn once(cell: &OnceCell<Self>, dir: &Path, hash: gix::hash::Kind) -> Result<Self> {
        match cell.get() {
            Some(known) => Ok(known.clone()),
            None => Self::at(dir, hash).map(|opened| cell.get_or_init(|| opened).clone()),
        }
    }

    /// Stop looking for new packs after each miss.
    pub fn frozen(mut self) -> Self {
        for database in &mut self.0 {
            database.refresh_never();
        }
        self
    }

    pub fn and(&self, other: &Objects) -> Self {
        Self(self.0.iter().chain(&other.0).cloned().collect())
    }

    pub fn contains(&self, id: Oid) -> bool {
        self.0.iter().any(|database| gix::objs::Exists::exists(database, &id.0))
    }

    pub fn size(&self, id: Oid) -> Option<u64> {
        self.0.iter().find_map(|database| Some(gix::objs::FindHeader::try_header(database, &id.0).ok()??.size))
    }

    pub fn find(&self, id: Oid) -> Option<(Kind, Vec<u8>)> {
        let mut buffer = Vec::new();
        self.0.iter().find_map(|database| {
            let found = database.try_find(&id.0, &mut buffer).ok()??;
            Some((found.kind, found.data.to_vec()))
        })
    }

    pub fn read(&self, id: Oid) -> Result<Vec<u8>> {
        if id.0.is_empty_blob() || id.0.is_empty_tree() {
            return Ok(Vec::new());
        }
        self.find(id).map(|(_, data)| data).with_context(|| format!("the object {id} is missing"))
    }

    /// Old histories have malformed authors, which git bears and gix does not. What follows one is left empty.
    pub fn commit(&self, id: Oid) -> Result<Commit> {
        let data = self.read(id)?;
        let mut tokens = CommitRefIter::from_bytes(&data, id.0.kind());
        let (parents, authored, committed, message) = Default::default();
        let mut commit = Commit { tree: Oid(tokens.tree_id()?), parents, authored, committed, message };
        for token in tokens.map_while(Result::ok) {
            match token {
                Token::Parent { id } => commit.parents.push(Oid(id)),
                Token::Author { signature } => {
                    commit.authored = (signature.email.into(), Time::from_seconds(signature.seconds()))
                }
                Token::Committer { signature } => commit.committed = Time::from_seconds(signature.seconds()),
                Token::Message(text) => commit.message = text.into(),
                _ => {}
            }
        }
        Ok(commit)
    }

    pub fn tree_of(&self, commit: Option<Oid>) -> Result<Option<Oid>> {
        commit.map(|commit| Ok(self.commit(commit)?.tree)).transpose()
    }

    /// The first line of a commit's message.
    pub fn subject(&self, commit: Oid) -> Option<Name> {
        self.commit(commit).ok()?.message.split(|byte| *byte == b'\n').next().map(Name::new)
    }

    /// A tree's entries in git's order, in which a subtree's name ends in a slash.
    pub fn entries(&self, tree: Option<Oid>) -> Result<Vec<(Name, Blob)>> {
        let Some(tree) = tree else { return Ok(Vec::new()) };
        let data = self.read(tree)?;
        let entries = TreeRef::from_bytes(&data, tree.0.kind())?.entries.into_iter().map(|entry| {
            let blob = Blob { mode: entry.mode.kind() as u32, id: Oid(entry.oid.to_owned()) };
            (Name::new([&**entry.filename, if blob.is_tree() { &b"/"[..] } else { b"" }].concat()), blob)
        });
        Ok(entries.collect())
    }

    /// Report each entry in which two trees differ, subtrees before their content.
    pub fn diff(&self, prefix: &[u8], old: Option<Oid>, new: Option<Oid>, report: &mut Difference<'_>) -> Result<()> {
        if old == new {
            return Ok(());
        }
        let (mut old, mut new) = (self.entries(old)?.into_iter().peekable(), self.entries(new)?.into_iter().peekable());
        loop {
            let order = match (old.peek(), new.peek()) {
                (None, None) => return Ok(()),
                (Some((left, _)), Some((right, _))) => left.cmp(right),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            let (left, right) = (old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge()));
            let name = &left.as_ref().or(right.as_ref()).expect("one side has an entry").0;
            let path = Name::new([prefix, name].concat());
            let (left, right) = (left.map(|(_, blob)| blob), right.map(|(_, blob)| blob));
            if left != right {
                report(&path, left, right)?;
                if path.ends_with(b"/") {
                    self.diff(&path, left.map(|tree| tree.id), right.map(|tree| tree.id), report)?;
                }
            }
        }
    }
}

impl Repo {
    pub fn objects(&self) -> Result<Objects> {
        Objects::once(&self.objects, &self.common_dir.join("objects"), self.hash)
    }

    /// Up to `most` commits that `tips` reach and `hidden` do not, the tips first. Missing commits are passed over.
    pub fn commits(&self, tips: &[Oid], hidden: &[Oid], most: usize) -> Result<Vec<Oid>> {
        if tips.iter().all(|tip| hidden.contains(tip)) {
            return Ok(Vec::new());
        }
        let repository = self.gix(&self.primary())?;
        let commits = |ids: &[Oid]| -> Vec<gix::ObjectId> {
            ids.iter()
                .map(|id| id.0)
                .filter(|id| repository.find_header(*id).is_ok_and(|header| header.kind() == Kind::Commit))
                .collect()
        };
        let (tips, hidden) = (commits(tips), commits(hidden));
        let by_gix = || -> Result<Vec<Oid>> {
            let walk = repository.rev_walk(tips.clone()).with_hidden(hidden.clone()).all()?;
            walk.take(most).map(|info| Ok(Oid(info?.id))).collect()
        };
        // Its walk fails at a malformed author.
        by_gix().or_else(|_| {
            let lines = tips.iter().map(|id| format!("{id}\n")).chain(hidden.iter().map(|id| format!("^{id}\n")));
            let git = Git::in_git_dir(&self.common_dir).args(["--no-replace-objects", "rev-list", "--stdin"]);
            let listed =
                git.arg(format!("-n{most}")).env("GIT_NO_LAZY_FETCH", "1").input(lines.collect::<String>()).run()?;
            Ok(listed.split(|byte| *byte == b'\n').filter_map(Oid::from_hex).collect())
        })
    }

    /// Whether `old` is gone, or has commits that none of `kept` reaches.
    pub fn loses(&self, old: Oid, kept: &[Oid]) -> bool {
        let is_there = || self.gix(&self.primary()).is_ok_and(|repository| repository.has_object(old.0));
        !kept.contains(&old) && (!is_there() || self.commits(&[old], kept, 1).is_ok_and(|lost| !lost.is_empty()))
    }

    /// Whether some branch, local or remote, still has the commit.
    pub fn lives_on(&self, commit: Oid) -> bool {
        const MOST_REFS: usize = 2000;
        let default = self.default_branch().and_then(|name| self.tip(name));
        !self.loses(commit, default.as_slice())
            || ["refs/heads/", "refs/remotes/", "refs/tags/"].iter().any(|prefix| {
                let tips: Vec<Oid> =
                    self.refs_below(prefix, MOST_REFS).into_iter().flatten().map(|(_, tip)| tip).collect();
                !tips.is_empty() && !self.loses(commit, &tips)
            })
    }
}
