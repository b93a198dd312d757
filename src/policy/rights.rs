//! Whose lease binds whom. Rights flow down, and never up or sideways.

use super::Scene;
use crate::model::{Activity, Agent, Role, Site, Worktree};

/// How an agent stands to a worktree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access<'a> {
    /// It has a lease there, or one that it acts for has.
    Own,
    /// Nobody holds it, or only an ancestor that lives elsewhere and so made it for others.
    Free,
    /// It steps in for idle children, whose lease stands.
    Takeover,
    Refused(&'a Agent),
}

impl<'a> Scene<'a> {
    pub fn activity(&self, agent: &Agent) -> Activity {
        self.ledger.activity(agent, self.now, self.settings.idle_after)
    }

    pub fn access(&self, agent: &Agent, worktree: &Worktree) -> Access<'a> {
        let Some(site) = self.ledger.site(worktree) else { return Access::Free };
        let ledger = self.ledger;
        if ledger.holders(site).any(|holder| ledger.acts_for(agent, holder.id)) {
            return Access::Own;
        }
        let binding =
            || ledger.holders(site).filter(|holder| holder.lives_in(worktree) || !self.is_ancestor(holder, agent));
        let yields = |holder: &Agent| self.activity(holder) == Activity::Idle && ledger.oversees(agent, holder);
        match binding().filter(|holder| !yields(holder)).max_by_key(|holder| holder.seen) {
            Some(holder) => Access::Refused(holder),
            None if binding().next().is_some() => Access::Takeover,
            None => Access::Free,
        }
    }

    /// Whether the agent was given a worktree of its own in order to stay out of the main checkout.
    pub fn is_barred_from(&self, agent: &Agent, main: &Worktree) -> bool {
        let is_linked = |home: &Worktree| home.is_linked() && self.facts.contains(home);
        agent.home.as_ref().map_or(agent.role == Role::Isolated, is_linked)
            && !self.ledger.principals(agent).any(|principal| principal.lives_in(main))
    }

    /// Whether the agent has no right to change the worktree, a landing aside.
    pub fn is_stranger(&self, agent: &Agent, worktree: &Worktree) -> bool {
        match self.access(agent, worktree) {
            Access::Own => false,
            Access::Refused(_) => true,
            Access::Free | Access::Takeover => {
                self.facts.main().as_ref() == Some(worktree) && self.is_barred_from(agent, worktree)
            }
        }
    }

    pub(super) fn is_ancestor(&self, other: &Agent, agent: &Agent) -> bool {
        self.ledger.lineage(agent).any(|ancestor| ancestor.id == other.id)
    }

    /// Whether `other` is at work, and is not the agent or one that it acts for.
    pub(super) fn is_rival(&self, agent: &Agent, other: &Agent) -> bool {
        self.activity(other) == Activity::Working && !self.ledger.acts_for(agent, other.id)
    }

    /// The working agents with which `agent` shares a worktree.
    pub(super) fn rivals(&self, agent: &Agent, site: &'a Site) -> Vec<&'a Agent> {
        self.ledger.holders(site).filter(|holder| self.is_rival(agent, holder)).collect()
    }
}
