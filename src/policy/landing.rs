//! Landing: the one way in which an agent changes a main checkout that is not its own.

use super::{Advice, Denial, Judge, Rule, Source, Subject};
use crate::model::{Change, Integration, Name, Oid, Op, Paths, Target, Worktree};

/// How far the acts of one call have come with a landing.
#[derive(Default)]
pub(super) struct Progress {
    /// The call names the branch that it lands on.
    pub named: bool,
    /// It has merged, and may conclude that.
    pub permitted: bool,
    /// Its merge leaves the result uncommitted.
    pub unfinished: bool,
}

impl Judge<'_> {
    /// Whether `op` is part of a landing. One that is, but would harm someone's work, is refused for that.
    pub(super) fn lands(&mut self, main: &Worktree, op: &Op) -> Result<bool, Box<Denial>> {
        let (facts, ledger) = (self.scene.facts, self.scene.ledger);
        if let Source::Git { landing } = self.source {
            return Ok(match op {
                Op::Reset { to: Some(to) } => self.lands_on_branch(main, facts.revision(main, to)),
                // `ORIG_HEAD` cannot tell a landing from anything else. The branch's own update follows.
                Op::Integrate(Integration::Merge { .. }) => true,
                _ => landing,
            });
        }
        let lander =
            ledger.site(main).and_then(|site| site.lander).is_some_and(|lander| ledger.acts_for(self.agent, lander));
        let is_resuming = lander && facts.operation(main).is_some();
        let is_landing = is_resuming || self.landing.permitted;
        match op {
            Op::Switch(Target::Branch(branch)) if facts.branch(main).as_ref() == Some(branch) => {
                self.landing.named = true;
                return Ok(true);
            }
            Op::Integrate(Integration::Merge { commits }) => {
                self.check_target(main)?;
                if !commits {
                    self.spare_others(main, is_resuming, &|change| change.staged)?;
                    self.landing.unfinished = true;
                }
            }
            Op::Integrate(Integration::PullRebase { .. }) => {
                self.check_target(main)?;
                if let Some(site) = ledger.site(main) {
                    let unpushed = || Some((facts.revision(main, "HEAD")?, Some(facts.revision(main, "@{upstream}")?)));
                    self.keep_commits(site, unpushed).map_err(|denial| Denial {
                        rule: Rule::MainCheckout,
                        advice: Advice::Land,
                        ..*denial
                    })?;
                }
            }
            _ if !is_landing => return Ok(false),
            // A merge that was under way before this call is somebody else's.
            Op::Conclude { .. } if is_resuming || facts.operation(main).is_none() => {}
            Op::Commit { paths, staged, amend: false } => self.spare_others(main, is_resuming, &|change| {
                (*staged && change.staged) || (!change.untracked && paths.contains(&change.path))
            })?,
            Op::Stage { paths, untracked } => {
                self.spare_others(main, is_resuming, &|change| {
                    paths.contains(&change.path) && (*untracked || !change.untracked)
                })?;
            }
            Op::Discard(discard) => self.spare_others(main, is_resuming, &|change| discard.hits(change))?,
            Op::Write { paths, .. } | Op::Delete { paths } | Op::Unstage { paths }
                if is_resuming || self.landing.unfinished =>
            {
                self.spare_others(main, is_resuming, &|change| paths.contains(&change.path))?;
            }
            _ => return Ok(false),
        }
        self.landing.permitted = true;
        Ok(true)
    }

    /// In git's hook: whether moving the main checkout's branch to `to` is a landing.
    pub(super) fn lands_on_branch(&self, main: &Worktree, to: Option<Oid>) -> bool {
        let facts = self.scene.facts;
        let is_own_fast_forward = || {
            let (to, from) = (to?, facts.tip(&facts.branch(main)?)?);
            let leases = self.scene.ledger.principals(self.agent).flat_map(|agent| self.scene.ledger.leases(agent.id));
            let mut own = leases.flat_map(|site| &site.branches).filter_map(|branch| facts.tip(&branch.name));
            Some(facts.range(from, Some(to)).is_empty() && own.any(|tip| facts.range(to, Some(tip)).is_empty()))
        };
        matches!(self.source, Source::Git { landing } if landing || is_own_fast_forward() == Some(true))
    }

    /// The main checkout may have been switched since the agent last looked.
    fn check_target(&self, main: &Worktree) -> Result<(), Box<Denial>> {
        let branch = self.scene.facts.branch(main);
        let is_expected = |branch: &Name| {
            self.landing.named
                || self.agent.landing_branch.as_ref() == Some(branch)
                || self.scene.facts.default_branch().as_ref() == Some(branch)
        };
        if branch.as_ref().is_some_and(is_expected) {
            return Ok(());
        }
        Denial::new(
            Rule::MainCheckout,
            Subject::Landing(branch.clone()),
            branch.map_or(Advice::AskUser, Advice::NameTheBranch),
        )
        .into()
    }

    /// Refuse to handle uncommitted work that is neither the agent's nor the merge's own.
    fn spare_others(
        &self,
        main: &Worktree,
        is_merging: bool,
        is_hit: &dyn Fn(&Change) -> bool,
    ) -> Result<(), Box<Denial>> {
        let site = self.scene.ledger.site(main);
        let is_mine = |change: &Change| {
            (is_merging && change.staged)
                || site.is_some_and(|site| site.editors(&change.path).any(|editor| editor == self.agent.id))
        };
        let changes = self.scene.facts.changes(main, &Paths::all()).into_iter();
        let theirs: Vec<Name> =
            changes.filter(|change| is_hit(change) && !is_mine(change)).map(|change| change.path).collect();
        if theirs.is_empty() {
            Ok(())
        } else {
            Denial::new(Rule::MainCheckout, Subject::Sweep(theirs), Advice::AskUser).into()
        }
    }
}
