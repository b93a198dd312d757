//! Who did the damage, as far as the evidence goes.

use super::glance::{Cause, Difference};
use super::report::Harm;
use super::txn::Txn;
use crate::model::{AgentId, Call, Name, Site, Span, Time};
use crate::os::files;
use crate::snapshot::Item;

/// File times come from a clock that ticks every few milliseconds, and so may lag the hook's.
const CLOCK_TICK: std::time::Duration = std::time::Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culprit {
    Stranger(AgentId),
    Person,
    /// It happened during a call of the holder's, whose own tool may have done it.
    OwnTool(AgentId),
    /// Perhaps the one agent whose call was running and could have.
    Unknown(Option<AgentId>),
}

impl Culprit {
    pub fn is_stranger(self) -> bool {
        matches!(self, Self::Stranger(_))
    }
}

impl Txn<'_> {
    /// Note the strangers whose open calls have run git in the worktree.
    pub(super) fn note_visitors(&mut self, at: usize) {
        let site = &self.ledger.sites[at];
        let top = Name::from_path(&site.worktree.top);
        let visitors: Vec<(AgentId, Time)> = (self.ledger.calls.iter())
            .filter(|call| call.opaque && !site.touches.iter().any(|touch| touch.call == call.id))
            .filter(|call| {
                self.ledger.agent(call.agent).is_some_and(|agent| self.scene().is_stranger(agent, &site.worktree))
            })
            .filter(|call| self.guard.state.trace(call.id).is_some_and(|tops| tops.contains(&top)))
            .map(|call| (call.agent, call.started))
            .collect();
        visitors.into_iter().for_each(|(agent, since)| self.ledger.sites[at].visit(Some(agent), since));
    }

    /// The stranger that was running git in the worktree when something there `changed`.
    pub(super) fn stranger_since(&self, site: &Site, changed: Time) -> Option<AgentId> {
        site.visits.iter().rev().find_map(|visit| visit.by.filter(|_| changed >= visit.since.minus(CLOCK_TICK)))
    }

    pub(super) fn span_of(&self, call: &Call) -> Span {
        let may_have_run_git = self.guard.state.trace(call.id).is_none_or(|tops| !tops.is_empty());
        Span { agent: call.agent, from: call.started, to: self.now, may_have_run_git }
    }

    /// The calls that were running a program which cannot be judged.
    pub(super) fn opaque_calls_at(&self, time: Time) -> impl Iterator<Item = Span> {
        let open = self
            .ledger
            .calls
            .iter()
            .filter(|call| call.opaque && self.has_started(call))
            .map(|call| self.span_of(call));
        self.ledger.spans.iter().copied().chain(open).filter(move |span| (span.from..=span.to).contains(&time))
    }

    pub(super) fn blame(&self, site: &Site, differences: &[Difference], harm: &Harm) -> Culprit {
        let repo = &self.guard.repo;
        let causes: Vec<Cause> = (differences.iter())
            .filter_map(|difference| match difference {
                Difference::Head { cause, .. } if harm.items.contains(&Item::Head) => Some(*cause),
                Difference::Branch { name, cause, .. } if harm.items.contains(&Item::Branch(name.clone())) => {
                    Some(*cause)
                }
                _ => None,
            })
            .collect();
        let changed_at = |item: &Item| match item {
            Item::Branch(name) => repo.branch_changed_at(name),
            Item::Stash(_) => files::changed_at(&repo.common_dir.join("refs/stash")),
            Item::Config(_) => files::changed_at(&repo.config_path()),
            Item::File(path) => files::changed_at(&site.worktree.absolute(path)),
            _ => files::changed_at(&site.worktree.git_dir),
        };
        let changed = harm.items.iter().take(16).map(changed_at).max().unwrap_or_else(|| changed_at(&Item::Head));
        let seen = causes.iter().find_map(|cause| if let Cause::Stranger(agent) = cause { Some(*agent) } else { None });
        let is_persons = if causes.is_empty() {
            site.visits.iter().any(|visit| visit.by.is_none()) && !differences.contains(&Difference::Gone)
        } else {
            causes.iter().all(|cause| *cause == Cause::Person)
        };
        let has_switched =
            differences.iter().any(|difference| matches!(difference, Difference::Head { cause: Cause::Person, .. }));
        let own = site
            .touches
            .iter()
            .rfind(|touch| touch.loose && self.is_active(touch) && changed >= touch.since.minus(CLOCK_TICK))
            .and_then(|touch| touch.by);
        let is_config = harm.items.iter().all(|item| matches!(item, Item::Config(_))) && !harm.items.is_empty();
        match (seen.or_else(|| self.stranger_since(site, changed)), own) {
            _ if !causes.is_empty() && is_persons => Culprit::Person,
            (Some(agent), _) => Culprit::Stranger(agent),
            _ if (is_persons || has_switched) && !is_config => Culprit::Person,
            (None, Some(holder)) if !is_config => Culprit::OwnTool(holder),
            _ => {
                let needs_git = harm.items.iter().any(|item| !matches!(item, Item::File(_)))
                    && !differences.contains(&Difference::Gone);
                let able = self.opaque_calls_at(changed).filter(|span| span.may_have_run_git || !needs_git);
                let mut suspects: Vec<AgentId> = able.map(|span| span.agent).collect();
                suspects.dedup();
                Culprit::Unknown(if let [only] = suspects[..] { Some(only) } else { None })
            }
        }
    }
}
