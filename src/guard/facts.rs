//! The policy's questions, answered from the repository. What cannot be read counts as nothing to protect.

use gix::bstr::ByteSlice;

use crate::model::{Change, Name, Oid, Operation, Paths, Worktree};
use crate::policy::Facts;
use crate::repo::{Repo, locate};

/// A range longer than this is no neighbour's recent work.
const MOST_COMMITS: usize = 1000;

impl Facts for Repo {
    fn contains(&self, worktree: &Worktree) -> bool {
        self.contains(worktree)
    }

    fn main(&self) -> Option<Worktree> {
        self.main().cloned()
    }

    fn is_present(&self, worktree: &Worktree) -> bool {
        locate::is_present(worktree)
    }

    fn default_branch(&self) -> Option<Name> {
        self.default_branch().cloned()
    }

    fn branch(&self, at: &Worktree) -> Option<Name> {
        self.branch(at)
    }

    fn upstream_name(&self, branch: &Name) -> Option<Name> {
        self.config.raw_values(&format!("branch.{}.merge", branch.to_str().ok()?)).pop()?.ref_branch()
    }

    fn operation(&self, at: &Worktree) -> Option<Operation> {
        self.operation(at)
    }

    fn revision(&self, at: &Worktree, spec: &str) -> Option<Oid> {
        Oid::from_hex(spec.as_bytes()).filter(|id| id.0.kind() == self.hash).or_else(|| self.revision(at, spec))
    }

    fn tip(&self, branch: &Name) -> Option<Oid> {
        self.tip(branch)
    }

    fn range(&self, tip: Oid, hidden: Option<Oid>) -> Vec<Oid> {
        self.commits(&[tip], hidden.as_slice(), MOST_COMMITS).unwrap_or_default()
    }

    fn replay_of(&self, commit: Oid, among: &[Oid]) -> Option<Oid> {
        let objects = self.objects().ok()?;
        let authorship = |id: Oid| Some((objects.commit(id).ok()?.authored, objects.subject(id)));
        let original = authorship(commit);
        among.iter().copied().find(|candidate| authorship(*candidate) == original)
    }

    fn changes(&self, at: &Worktree, scope: &Paths) -> Vec<Change> {
        self.changes(at, scope).unwrap_or_default()
    }

    fn is_disposable(&self, at: &Worktree, paths: &Paths) -> bool {
        self.is_disposable(at, paths).unwrap_or(false)
    }

    fn stashes(&self) -> Vec<Oid> {
        self.stashes().into_iter().map(|stash| stash.commit).collect()
    }
}
