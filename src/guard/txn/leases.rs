//! Giving and taking back leases.

use super::Txn;
use crate::model::{AgentId, Head, Id, IndexRecord, Name, Oid, Site, Touch, Went, What, Worktree};
use crate::os::files;
use crate::repo::locate;

/// A script may make any number of branches. The newest are kept.
const MOST_BRANCHES: usize = 256;

impl Txn<'_> {
    /// The position of a worktree's site, which is made if there is none and brought up to date if it was unwatched.
    pub fn watch(&mut self, worktree: &Worktree) -> usize {
        let known = self.ledger.site_index(worktree);
        if let Some(at) =
            known.filter(|at| self.is_watched(&self.ledger.sites[*at]) && self.ledger.sites[*at].worktree == *worktree)
        {
            return at;
        }
        let at = known.unwrap_or(self.ledger.sites.len());
        if known.is_none() {
            self.ledger.sites.push(Site::new(worktree.clone(), self.now));
        }
        self.ledger.sites[at].worktree.clone_from(worktree);
        let was = self.ledger.sites[at].position();
        self.accept(at);
        self.tell_absent_holders(at, was);
        at
    }

    /// Ended holders may resume, and then hear that their worktree is not where it `was`.
    pub fn tell_absent_holders(&mut self, at: usize, was: Option<(Head, Oid)>) {
        let site = &self.ledger.sites[at];
        if let Some((head, tip)) = site.position().filter(|now| !self.ledger.is_held(site) && was.as_ref() != Some(now))
        {
            let news = format!("git-lease: while you were away, your worktree moved to {head} at {}.", tip.short());
            self.ledger.tell_holders(at, None, news);
        }
    }

    /// Whether changes in a worktree are followed as they happen: it is held, in use, or the main checkout of a live agent.
    pub fn is_watched(&self, site: &Site) -> bool {
        self.ledger.is_held(site)
            || site.touches.iter().any(|touch| touch.until.is_none())
            || (self.ledger.armed.is_some() && self.guard.repo.main() == Some(&site.worktree))
    }

    /// Take a worktree as it is. Whatever happened while nobody watched it was a person's business.
    fn accept(&mut self, at: usize) {
        let (site, now) = (&mut self.ledger.sites[at], self.now);
        if site.snapshot.is_some() {
            site.touches.push(Touch::accepting(now));
        }
        site.index = IndexRecord { stamp: files::stamp(&site.worktree.git_dir.join("index")), hash: None };
        (site.present, site.held, site.due) = (locate::is_present(&site.worktree), now, Some(now));
        site.moves.clear();
        site.visits.clear();
        let Ok(tips) = self.guard.repo.tips(&site.worktree, &site.branch_names()) else { return };
        for branch in &mut site.branches {
            branch.tip = tips.branches.get(&branch.name).copied();
        }
        if let Some(commit) = tips.commit() {
            site.credit(commit, None);
        }
        self.record_head(at, &tips);
    }

    /// A worktree that a call was to make may have got another git directory, or may not be there at all.
    pub fn confirm(&mut self, at: usize) {
        let site = &mut self.ledger.sites[at];
        if site.head.is_none() && site.snapshot.is_none() {
            match locate::rooted_at(&site.worktree.top).filter(|found| self.guard.repo.contains(found)) {
                Some(found) => site.worktree = found,
                None => site.holders.clear(),
            }
        }
    }

    /// Give the agent a lease on a worktree. The caller has checked that it may have one.
    pub fn take(&mut self, id: AgentId, worktree: &Worktree) {
        if let Some(main) = self.guard.repo.main().filter(|main| *main != worktree) {
            self.watch(main);
        }
        let at = self.watch(worktree);
        if self.ledger.sites[at].holders.contains(&id) {
            return;
        }
        let live: Vec<AgentId> =
            self.ledger.holders(&self.ledger.sites[at]).map(|holder| holder.id).chain([id]).collect();
        self.ledger.sites[at].holders = live;
        let branch = self.ledger.sites[at].branch.clone();
        if let Some(branch) = &branch {
            self.withdraw(branch, at);
        }
        self.journal(Id::random(), &[id], Some(worktree), branch.as_ref(), What::Bind);
    }

    pub fn release(&mut self, id: AgentId, worktree: &Worktree) {
        let now = self.now;
        let Some(site) = self.ledger.site_mut(worktree).filter(|site| site.holders.contains(&id)) else { return };
        site.holders.retain(|holder| *holder != id);
        site.held = now;
        self.journal(Id::random(), &[id], Some(worktree), None, What::Release);
    }

    /// End the lease on the agent's home, and give it one on its new home.
    pub fn move_home(&mut self, id: AgentId, to: Option<&Worktree>) {
        let agent = self.agent_mut(id);
        let left = std::mem::replace(&mut agent.home, to.cloned());
        agent.went = Went::Nowhere;
        if let Some(worktree) = to {
            self.take(id, worktree);
        }
        if let Some(left) = left.as_ref().filter(|left| Some(*left) != to) {
            self.release(id, left);
        }
        if self.agent(id).landing_branch.is_none() {
            self.agent_mut(id).landing_branch = self.guard.repo.main().and_then(|main| self.guard.repo.branch(main));
        }
    }

    /// A resumed agent gets back what nobody has taken, and hears what has changed there.
    pub fn revive(&mut self, id: AgentId) {
        let kept: Vec<Worktree> = self.ledger.leases(id).map(|site| site.worktree.clone()).collect();
        for worktree in &kept {
            self.watch(worktree);
        }
        self.agent_mut(id).ended = false;
        if let Some(home) =
            self.agent(id).home.clone().filter(|home| locate::is_present(home) && !self.is_stranger(id, home))
        {
            self.take(id, &home);
        }
    }

    /// Record that an agent made or committed to a branch. `near` is where it did so.
    pub fn claim_branch(&mut self, id: AgentId, name: &Name, near: Option<usize>) -> Option<usize> {
        let is_own = |at: &usize| self.ledger.sites[*at].holders.contains(&id);
        let home = self.ledger.agent(id)?.home.as_ref().and_then(|home| self.ledger.site_index(home));
        let at =
            near.into_iter().chain(home).find(is_own).filter(|_| self.guard.repo.default_branch() != Some(name))?;
        self.withdraw(name, at);
        let site = &mut self.ledger.sites[at];
        if site.branches.len() >= MOST_BRANCHES {
            let oldest = site.branches.iter().position(|branch| !site.is_on(&branch.name))?;
            site.branches.remove(oldest);
        }
        site.watch(name, None).owner = Some(id);
        Some(at)
    }

    /// A branch belongs to one lease. A worktree that has it checked out still follows it.
    pub fn withdraw(&mut self, name: &Name, keeper: usize) {
        for (_, site) in self.ledger.sites.iter_mut().enumerate().filter(|(at, _)| *at != keeper) {
            if site.head.as_ref().and_then(|head| head.branch()) != Some(name) {
                site.branches.retain(|branch| branch.name != *name);
                site.branch.take_if(|branch| branch == name);
            }
        }
    }
}
