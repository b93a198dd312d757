//! Whose branches an agent may change: `foreign-ref`, and `main-checkout` for the main checkout's branch.

use super::{Access, Advice, Denial, Judge, Rule, Ruling, Subject};
use crate::model::{Agent, Integration, Name, Op, Paths, RefChange, Site, Target, Worktree};

impl<'a> Judge<'a> {
    pub(super) fn branches(&mut self, at: &Worktree, op: &Op) -> Ruling {
        match op {
            Op::Ref { change: RefChange::Create, .. } => Ok(()),
            Op::Ref { branch, change } => self.change_branch(at, branch, change),
            Op::Switch(Target::Branch(branch))
                if !self.scene.ledger.site(at).is_some_and(|site| site.is_on(branch)) =>
            {
                // A parent makes branches for its children to check out.
                let is_handed_down =
                    |owner: &Agent| self.checkout_of(branch).is_none() && self.scene.is_ancestor(owner, self.agent);
                match self.stranger_with(branch).filter(|owner| !is_handed_down(owner) && !self.landing.named) {
                    Some(owner) => {
                        self.refuse(Subject::Checkout(branch.clone()), Advice::BranchFrom(branch.clone()), owner)
                    }
                    None => Ok(()),
                }
            }
            Op::Overwrite { branch } => self.overwrite(branch),
            Op::Rebase { upstream: Some(upstream), update_refs: true, .. } => self.update_refs(at, upstream),
            Op::Integrate(Integration::PullRebase { update_refs: true }) => self.update_refs(at, "@{upstream}"),
            _ => Ok(()),
        }
    }

    fn change_branch(&mut self, at: &Worktree, branch: &Name, change: &RefChange) -> Ruling {
        let (scene, checkout) = (self.scene, self.checkout_of(branch));
        let to = || match change {
            RefChange::Set(Some(spec)) => scene.facts.revision(at, spec),
            _ => None,
        };
        let is_own = checkout.is_some_and(|site| scene.access(self.agent, &site.worktree) == Access::Own);
        if let Some(main) =
            scene.facts.main().filter(|main| !is_own && scene.facts.branch(main).as_ref() == Some(branch))
        {
            if self.lands_on_branch(&main, to()) {
                return Ok(());
            } else if self.scene.is_barred_from(self.agent, &main) {
                return Denial::new(
                    Rule::MainCheckout,
                    Subject::MainBranch(branch.clone()),
                    self.way_out(Advice::Land),
                )
                .into();
            }
        }
        if let Some(owner) = self.stranger_with(branch) {
            return self.refuse(Subject::Branch(branch.clone()), Advice::BranchFrom(branch.clone()), owner);
        }
        let Some(site) = checkout.or_else(|| scene.ledger.sites.iter().find(|site| site.record(branch).is_some()))
        else {
            return Ok(());
        };
        match change {
            RefChange::Delete if site.is_on(branch) => self.keep_head(site),
            // Another branch keeps the commits of one that is deleted after its merge.
            RefChange::Delete => {
                self.keep_commits(site, || Some((scene.facts.tip(branch)?, scene.facts.revision(at, "HEAD"))))
            }
            RefChange::Set(_) => self.keep_commits(site, || Some((scene.facts.tip(branch)?, Some(to()?)))),
            RefChange::Create => Ok(()),
        }
    }

    /// The held worktree in which a branch is checked out.
    fn checkout_of(&self, branch: &Name) -> Option<&'a Site> {
        let ledger = self.scene.ledger;
        ledger.sites.iter().find(|site| site.is_on(branch) && ledger.is_held(site))
    }

    /// The stranger whose lease on a branch binds the agent.
    fn stranger_with(&self, branch: &Name) -> Option<&'a Agent> {
        let (scene, ledger) = (self.scene, self.scene.ledger);
        if let Some(site) = self.checkout_of(branch) {
            return match scene.access(self.agent, &site.worktree) {
                Access::Refused(holder) => Some(holder),
                Access::Own | Access::Free | Access::Takeover => None,
            };
        }
        ledger.sites.iter().find_map(|site| {
            let owner = ledger.agent(site.record(branch)?.owner?)?;
            let is_stranger =
                site.holders.contains(&owner.id) && scene.access(self.agent, &site.worktree) != Access::Own;
            (is_stranger && scene.is_rival(self.agent, owner)).then_some(owner)
        })
    }

    fn owned_branches(&self) -> impl Iterator<Item = &'a Name> + use<'a> {
        self.scene.ledger.sites.iter().flat_map(|site| &site.branches).map(|branch| &branch.name)
    }

    fn overwrite(&self, remote: &Name) -> Ruling {
        let (facts, pattern) = (self.scene.facts, Paths::one(remote.clone()));
        let is_hit = |name: &Name| name == remote || (remote.contains(&b'*') && pattern.contains(name));
        // Many branches have the default branch as their upstream, which makes it none of theirs.
        let pushed_as = |name: &Name| {
            facts
                .upstream_name(name)
                .filter(|upstream| is_hit(upstream) && Some(upstream) != facts.default_branch().as_ref())
        };
        let mut hit = self.owned_branches().filter(|name| is_hit(name) || pushed_as(name).is_some());
        match hit.find_map(|name| Some((name, self.stranger_with(name)?))) {
            Some((name, owner)) => self.refuse(Subject::Remote(name.clone()), Advice::PushOwn, owner),
            None => Ok(()),
        }
    }

    /// A rebase with `--update-refs` moves each branch in its range that is not checked out.
    fn update_refs(&self, at: &Worktree, upstream: &str) -> Ruling {
        let facts = self.scene.facts;
        let idle = self.owned_branches().filter(|name| self.checkout_of(name).is_none());
        let foreign: Vec<(&Name, &Agent)> = idle.filter_map(|name| Some((name, self.stranger_with(name)?))).collect();
        if foreign.is_empty() || self.has_moved(at) {
            return Ok(());
        }
        let Some((head, upstream)) = facts.revision(at, "HEAD").zip(facts.revision(at, upstream)) else {
            return Ok(());
        };
        let replayed = facts.range(head, Some(upstream));
        match foreign.into_iter().find(|(name, _)| facts.tip(name).is_some_and(|tip| replayed.contains(&tip))) {
            Some((name, owner)) if !facts.range(upstream, Some(head)).is_empty() => {
                self.refuse(Subject::Branch(name.clone()), Advice::NoUpdateRefs, owner)
            }
            _ => Ok(()),
        }
    }

    fn refuse(&self, subject: Subject, advice: Advice, owner: &Agent) -> Ruling {
        Denial::new(Rule::ForeignRef, subject, self.way_out(advice)).held_by(owner).into()
    }
}
