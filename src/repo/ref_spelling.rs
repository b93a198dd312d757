//! One spelling for each branch, where the file system takes several.
//!
//! A loose ref is a file, so any spelling reads, moves and deletes it, and git passes each on as it was typed.
//! Packing does not set them apart either: a loose ref hides the packed ones of every spelling.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use super::Repo;
use crate::model::{Folded, Ledger, Name};
use crate::os::files;

/// Spells branches as the ledger has them, and else as the repository does.
///
/// The ledger comes first because the two can differ: a new `fix/b` is stored as `Fix/b` if there is a `Fix/a`.
pub struct BranchSpeller<'a> {
    repo: &'a Repo,
    ledger: &'a Ledger,
    stored: OnceCell<HashMap<Folded, Name>>,
}

impl Repo {
    /// Whether two spellings of a ref's name are one ref.
    pub fn folds_refs(&self) -> bool {
        !self.reftable && *self.folds_refs.get_or_init(|| files::ignores_case(&self.common_dir, "HEAD"))
    }

    pub fn is_same_branch(&self, left: &Name, right: &Name) -> bool {
        left == right || (Folded::of(left) == Folded::of(right) && self.folds_refs())
    }

    /// A full ref name in which the part that is git's own, such as `refs/heads/`, is spelled as git spells it.
    pub fn standard_ref(&self, name: &Name) -> Name {
        let respell = |standard: &str| {
            let (start, rest) = name.split_at_checked(standard.len())?;
            let is_whole = rest.is_empty() || standard.ends_with('/');
            let is_respelled = start != standard.as_bytes() && start.eq_ignore_ascii_case(standard.as_bytes());
            (is_whole && is_respelled).then(|| Name::new([standard.as_bytes(), rest].concat()))
        };
        match ["refs/heads/", "refs/stash"].into_iter().find_map(respell) {
            Some(standard) if self.folds_refs() => standard,
            _ => name.clone(),
        }
    }
}

impl<'a> BranchSpeller<'a> {
    pub fn new(repo: &'a Repo, ledger: &'a Ledger) -> Self {
        Self { repo, ledger, stored: OnceCell::new() }
    }

    pub fn spell(&self, branch: &Name) -> Name {
        if !self.repo.folds_refs() {
            return branch.clone();
        }
        let (sites, folded) = (&self.ledger.sites, Folded::of(branch));
        let is_meant = |name: &Name| Folded::of(name) == folded;
        let checked_out = sites.iter().filter(|site| self.ledger.is_held(site)).filter_map(|site| site.branch.as_ref());
        let checked_out: BTreeSet<&Name> = checked_out.filter(|name| is_meant(name)).collect();
        // Git lets a second worktree onto a branch by another spelling. The branch stays the first one's.
        if checked_out.len() > 1 {
            return self.stored().get(&folded).filter(|name| checked_out.contains(name)).unwrap_or(branch).clone();
        }
        let mut recorded = sites.iter().flat_map(|site| &site.branches).map(|record| &record.name);
        (checked_out.first().copied().or_else(|| recorded.find(|name| is_meant(name))).cloned())
            .or_else(|| self.repo.branch(self.repo.main()?).filter(is_meant))
            .or_else(|| self.stored().get(&folded).cloned())
            .unwrap_or_else(|| self.repo.precomposed(branch))
    }

    /// Branches that cannot be listed cannot be changed by git either, so their spelling does not matter.
    fn stored(&self) -> &HashMap<Folded, Name> {
        self.stored.get_or_init(|| {
            let branches = self.repo.branches().unwrap_or_default().into_iter();
            branches.map(|name| (Folded::of(&name), self.repo.precomposed(&name))).collect()
        })
    }
}
