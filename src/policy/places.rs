//! Where an agent may act: `confined`, `drift`, `main-checkout` and `foreign-worktree`.

use super::{Access, Advice, Denial, Judge, Rule, Ruling, Source, Subject};
use crate::model::{Act, Op, Operation, Place, Role, Worktree};

impl Judge<'_> {
    pub(super) fn confinement(&self, act: &Act) -> Ruling {
        if !self.scene.settings.strict {
            return Ok(());
        }
        let subject = match (&act.op, &act.place) {
            (Op::Run { named: true } | Op::Enter, _) => return Ok(()),
            (Op::Run { named: false }, _) | (_, Place::Computed) => Subject::Computed,
            (_, Place::Outside(path)) => Subject::Outside(path.clone()),
            (_, Place::In(at)) if self.agent.lives_in(at) || self.scene.access(self.agent, at) == Access::Own => {
                return Ok(());
            }
            (_, Place::In(at)) => Subject::Outside(at.top.clone()),
        };
        Denial::new(Rule::Confined, subject, Advice::StayHome).into()
    }

    /// A bare act lands wherever the shell happens to stand, so that must be where the agent believes it is.
    pub(super) fn drift(&self, act: &Act) -> Ruling {
        let Some(at) = act.worktree().filter(|_| act.bare && !matches!(act.op, Op::Config { .. })) else {
            return Ok(());
        };
        let (agent, ledger) = (self.agent, self.scene.ledger);
        let deny = |subject, advice| Denial::new(Rule::Drift, subject, advice).into();
        match &agent.home {
            Some(home) if home == at => {
                // A child's `cd` ends with its call, so one that works elsewhere too may well mean the other place.
                let mut further =
                    ledger.leases(agent.id).map(|site| &site.worktree).filter(|worktree| *worktree != home);
                match further.find(|worktree| {
                    agent.role != Role::Session && act.op.is_git() && self.scene.facts.is_present(worktree)
                }) {
                    Some(further) => deny(Subject::Ambiguous(further.clone()), Advice::NameThePlace(further.clone())),
                    None => Ok(()),
                }
            }
            _ if agent.went_to(at) || ledger.site(at).is_some_and(|site| site.holders.contains(&agent.id)) => Ok(()),
            Some(home) if self.scene.facts.is_present(home) => {
                let advice =
                    if agent.role == Role::Teammate && home.is_linked() { Advice::EnterHome } else { Advice::GoHome };
                deny(Subject::Drifted(at.clone()), advice)
            }
            Some(_) if agent.role == Role::Session => deny(Subject::Homeless(at.clone()), Advice::Settle(at.clone())),
            Some(_) => deny(Subject::Homeless(at.clone()), Advice::NewWorktree),
            None if agent.role == Role::Isolated => deny(Subject::Unisolated(at.clone()), Advice::NewWorktree),
            None => Ok(()),
        }
    }

    /// An act on a worktree's files, index or HEAD, or on the worktree as a whole.
    pub(super) fn worktree(&mut self, at: &Worktree, op: &Op) -> Ruling {
        let access = self.scene.access(self.agent, at);
        let subject = || match op {
            Op::Administer { removes: true } => Subject::Removal(at.clone()),
            Op::Enter => Subject::Entry(at.clone()),
            _ => Subject::Change(at.clone()),
        };
        if access != Access::Own && self.scene.facts.main().as_ref() == Some(at) {
            let is_barred = self.scene.is_barred_from(self.agent, at);
            if *op == Op::Enter || ((is_barred || matches!(access, Access::Refused(_))) && self.lands(at, op)?) {
                return Ok(());
            } else if is_barred {
                return Denial::new(Rule::MainCheckout, Subject::Main(at.clone()), self.way_out(Advice::Land)).into();
            }
        }
        match access {
            Access::Refused(holder) => {
                Denial::new(Rule::ForeignWorktree, subject(), self.way_out(Advice::GoHome)).held_by(holder).into()
            }
            Access::Own | Access::Free | Access::Takeover => self.neighbours(at, op),
        }
    }

    /// `advice`, which takes for granted that the agent has a home to work in and is not stuck in it.
    pub(super) fn way_out(&self, advice: Advice) -> Advice {
        let Some(home) = self.agent.home.as_ref().filter(|home| {
            self.scene.facts.is_present(home) && !matches!(self.scene.access(self.agent, home), Access::Refused(_))
        }) else {
            return Advice::NewWorktree;
        };
        let is_stuck = self.source != Source::Tool && self.scene.facts.operation(home) == Some(Operation::Rebase);
        if is_stuck { Advice::AbortRebase } else { advice }
    }
}
