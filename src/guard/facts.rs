//! The policy's questions, answered from the repository. What cannot be read counts as nothing to protect.

use gix::bstr::ByteSlice;

use crate::model::{Change, Name, Oid, Operation, Paths, Worktree};
use crate::os::files::{self, Stat};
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

    fn is_replayed(&self, commit: Oid, among: &[Oid]) -> bool {
        let Ok(objects) = self.objects() else { return false };
        let authorship = |id: Oid| Some((objects.commit(id).ok()?.author, objects.subject(id)));
        let original = authorship(commit);
        among.iter().any(|candidate| authorship(*candidate) == original)
    }

    fn changes(&self, at: &Worktree, scope: &Paths) -> Vec<Change> {
        self.changes(at, scope).unwrap_or_default()
    }

    fn is_disposable(&self, at: &Worktree, paths: &Paths) -> bool {
        !paths.include.is_empty() && paths.include.iter().all(|path| is_disposable(self, at, path, paths))
    }

    fn stashes(&self) -> Vec<Oid> {
        self.stashes().into_iter().map(|stash| stash.commit).collect()
    }
}

fn is_disposable(repo: &Repo, at: &Worktree, path: &Name, all: &Paths) -> bool {
    let stat = Stat::of(&at.absolute(path)).ok();
    if path.is_empty() || path.is_within(b".git") {
        return false;
    } else if stat.is_none() && path.is_glob() {
        return !repo.has_file(at, &|file| all.contains(file));
    }
    let is_dir = stat.is_some_and(|stat| stat.is_dir());
    let part = |is_dir| repo.ignored_part(at, path, is_dir).ok().flatten();
    match stat {
        // What is not there yet may become a directory.
        None => part(false).or_else(|| part(true)).is_some(),
        // No snapshot has a file such as `.env`, nor what lies beside the worktrees in `.claude/`.
        Some(_) => part(is_dir).filter(|part| is_dir || part != path).is_some_and(|part| {
            let dir = at.absolute(&part);
            !locate::linked(&repo.common_dir)
                .any(|worktree| worktree.top.starts_with(&dir) && files::exists(&worktree.top))
        }),
    }
}
