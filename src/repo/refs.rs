//! Reading and moving refs, in either storage format.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::{Rc, Weak};

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use gix::refs::{Target, file};
use serde::{Deserialize, Serialize};

use super::{Git, Held, Repo, locate, reftable};
use crate::model::{Head, Name, Oid, Operation, Stamp, Time, Tips, Worktree};
use crate::os::files::{self, exists};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stash {
    pub commit: Oid,
    pub message: Name,
}

/// A compare-and-swap of one branch.
pub struct RefUpdate {
    pub branch: Name,
    pub old: Option<Oid>,
    pub new: Option<Oid>,
}

impl Repo {
    pub(super) fn ref_files(&self, at: &Worktree) -> file::Store {
        if at.is_linked() {
            file::Store::for_linked_worktree(at.git_dir.clone(), self.common_dir.clone(), self.hash)
        } else {
            file::Store::at(self.common_dir.clone(), self.hash)
        }
    }

    /// HEAD, the branch that it names, and `branches`.
    pub fn tips(&self, at: &Worktree, branches: &[Name]) -> Result<Tips> {
        self.tips_given(at, branches, None)
    }

    /// The same, for a caller that knows HEAD from [`Self::tables`].
    pub fn tips_given(&self, at: &Worktree, branches: &[Name], known: Option<&Head>) -> Result<Tips> {
        if self.reftable {
            return reftable::tips(self.held.borrow().upgrade().as_deref(), at, branches, known);
        }
        let store = self.ref_files(at);
        let head = store.try_find_loose("HEAD").context("cannot read HEAD")?.map(|head| match head.target {
            Target::Object(commit) => Head::Detached(Oid(commit)),
            Target::Symbolic(name) => Head::Branch(Name::from(name.shorten())),
        });
        let mut tips = BTreeMap::new();
        for name in branches.iter().chain(head.as_ref().and_then(Head::branch).filter(|name| !branches.contains(name)))
        {
            if let Some((_, commit)) = resolve(&store, &name.branch_ref())? {
                tips.insert(name.clone(), commit);
            }
        }
        Ok(Tips { head, branches: tips })
    }

    /// Under reftable, where reading refs spawns git: stamps that change with the shared refs, and with the HEAD of `at`.
    pub fn tables(&self, at: &Worktree) -> Option<[Stamp; 2]> {
        let stamp = |dir: &Path| files::stamp(&dir.join("reftable/tables.list"));
        self.reftable.then(|| {
            let shared = self.held.borrow().upgrade().map_or_else(|| stamp(&self.common_dir), |held| held.stamp);
            [shared, if at.is_linked() { stamp(&at.git_dir) } else { shared }]
        })
    }

    /// Under reftable, read these branches at most once, and in one go, for as long as the result is kept.
    pub fn hold_refs<'a>(&self, branches: impl Iterator<Item = &'a Name>) -> Option<Rc<Held>> {
        *self.held.borrow_mut() = Weak::new();
        let [stamp, _] = self.tables(&locate::bare(&self.common_dir))?;
        let usual = ["HEAD", "refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master"].map(Name::from);
        let held = Rc::new(Held::new(branches.map(Name::branch_ref).chain(usual).collect(), stamp));
        *self.held.borrow_mut() = Rc::downgrade(&held);
        Some(held)
    }

    /// The checked-out branch, also in mid-rebase.
    pub fn branch(&self, at: &Worktree) -> Option<Name> {
        match self.tips(at, &[]).ok()?.head? {
            Head::Branch(name) => Some(name),
            Head::Detached(_) => self.rebased_branch(at),
        }
    }

    pub fn rebased_branch(&self, at: &Worktree) -> Option<Name> {
        let read = |dir: &str| files::read_small(at.git_dir.join(dir).join("head-name")).ok();
        Name::new(read("rebase-merge").or_else(|| read("rebase-apply"))?.trim_end()).ref_branch()
    }

    pub fn operation(&self, at: &Worktree) -> Option<Operation> {
        let any = |names: &[&str]| names.iter().any(|name| exists(&at.git_dir.join(name)));
        if any(&["rebase-merge", "rebase-apply"]) {
            // `git am` keeps its state in the same place.
            Some(if any(&["rebase-apply/applying"]) { Operation::Merge } else { Operation::Rebase })
        } else {
            // A stopped cherry-pick leaves MERGE_MSG, while its CHERRY_PICK_HEAD is a file only in the files format.
            any(&["MERGE_HEAD", "MERGE_MSG", "SQUASH_MSG"]).then_some(Operation::Merge)
        }
    }

    fn lookup(&self, at: &Worktree, name: &Name) -> Option<(Name, Oid)> {
        if self.reftable {
            reftable::lookup(self.held.borrow().upgrade().as_deref(), at, name)
        } else {
            resolve(&self.ref_files(at), name).ok()?
        }
    }

    /// The value of a full ref name.
    pub fn find(&self, at: &Worktree, name: &Name) -> Option<Oid> {
        self.lookup(at, name).map(|(_, commit)| commit)
    }

    /// The value of a branch.
    pub fn tip(&self, branch: &Name) -> Option<Oid> {
        self.find(&locate::bare(&self.common_dir), &branch.branch_ref())
    }

    /// The ref that a full ref name leads to, after symbolic refs.
    pub fn follow(&self, at: &Worktree, name: &Name) -> Option<Name> {
        self.lookup(at, name).map(|(name, _)| name)
    }

    /// The local branches.
    pub fn branches(&self) -> Result<Vec<Name>> {
        const MOST: usize = 100_000;
        Ok(self.refs_below("refs/heads/", MOST)?.iter().filter_map(|(name, _)| name.ref_branch()).collect())
    }

    /// Up to `most` refs below `prefix`, which ends in a slash.
    pub fn refs_below(&self, prefix: &str, most: usize) -> Result<Vec<(Name, Oid)>> {
        self.refs_of(&self.primary(), prefix, most)
    }

    /// The same, for refs that each worktree has for itself.
    pub fn refs_of(&self, at: &Worktree, prefix: &str, most: usize) -> Result<Vec<(Name, Oid)>> {
        if self.reftable {
            return reftable::refs_below(at, prefix, most);
        }
        let store = self.ref_files(at);
        let platform = store.iter()?;
        let found = platform.prefixed(prefix.try_into()?)?.flatten();
        Ok(found
            .filter_map(|found| Some((Name::from(found.name.as_bstr()), Oid(found.target.try_id()?.to_owned()))))
            .take(most)
            .collect())
    }

    /// The commit that a revision such as `HEAD~2` names.
    pub fn revision(&self, at: &Worktree, spec: &str) -> Option<Oid> {
        if self.reftable {
            return reftable::revision(at, spec);
        }
        let repository = self.gix(at).ok()?;
        Some(Oid(repository.rev_parse_single(spec).ok()?.object().ok()?.peel_to_commit().ok()?.id))
    }

    /// The stash entries, newest first.
    pub fn stashes(&self) -> Vec<Stash> {
        let log = self.reflog(&self.primary(), &"refs/stash".into(), usize::MAX);
        log.into_iter()
            .rev()
            .map(|line| Stash { commit: Oid(line.new_oid), message: Name::new(line.message) })
            .collect()
    }

    /// When a branch last changed, as near as the files tell.
    pub fn branch_changed_at(&self, branch: &Name) -> Time {
        let file = if self.reftable { "reftable/tables.list".into() } else { branch.branch_ref() };
        files::changed_at(&self.common_dir.join(file.as_path()))
    }

    /// Move branches in one transaction, which fails whole if any is not at its old value.
    pub fn update_branches(&self, updates: &[RefUpdate], why: &str) -> Result<()> {
        let hex = |commit: Option<Oid>| commit.map_or(self.hash.null(), |commit| commit.0).to_string();
        let mut input = Vec::new();
        for RefUpdate { branch, old, new } in updates {
            input.extend(
                [b"update ", &*branch.branch_ref(), format!("\0{}\0{}\0", hex(*new), hex(*old)).as_bytes()].concat(),
            );
        }
        Git::in_git_dir(&self.common_dir).args(["update-ref", "-m", why, "-z", "--stdin"]).input(input).run().map(drop)
    }

    pub fn set_head(&self, at: &Worktree, head: &Head, why: &str) -> Result<()> {
        let git = Git::in_git_dir(&at.git_dir);
        let git = match head {
            Head::Branch(name) => git.args(["symbolic-ref", "-m", why, "HEAD"]).arg(name.branch_ref()),
            Head::Detached(commit) => git.args(["update-ref", "--no-deref", "-m", why, "HEAD", &commit.to_string()]),
        };
        git.run().map(drop)
    }
}

fn resolve(store: &file::Store, name: &Name) -> Result<Option<(Name, Oid)>> {
    const MOST_LINKS: usize = 5;
    let Ok(mut name) = gix::refs::FullName::try_from(name.as_bstr()) else { return Ok(None) };
    for _ in 0..MOST_LINKS {
        // A loose ref spares mapping `packed-refs`, which may be megabytes.
        let loose = store
            .try_find_loose(name.as_ref().as_partial_name())?
            .filter(|found| found.name == name)
            .map(|found| found.target);
        let packed = || {
            anyhow::Ok(
                store
                    .try_find(name.as_ref().as_partial_name())?
                    .filter(|found| found.name == name)
                    .map(|found| found.target),
            )
        };
        match loose.map_or_else(packed, |target| Ok(Some(target)))? {
            Some(Target::Object(commit)) => return Ok(Some((Name::from(name.as_bstr()), Oid(commit)))),
            Some(Target::Symbolic(next)) => name = next,
            None => break,
        }
    }
    Ok(None)
}
