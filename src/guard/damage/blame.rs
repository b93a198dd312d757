//! Who did the damage, as far as the evidence goes.

use super::findings::{Culprit, Harm};
use crate::guard::txn::{Cause, Difference, Txn};
use crate::model::{AgentId, Name, Site, Span, Time};
use crate::os::files::{self, CLOCK_TICK};
use crate::snapshot::Item;

impl Txn<'_> {
    /// Note the strangers whose open calls have run git in the worktree.
    pub(super) fn note_visitors(&mut self, at: usize) {
        let site = &self.ledger.sites[at];
        let top = Name::from_path(&site.worktree.top);
        let visitors: Vec<(AgentId, Time)> = (self.ledger.calls.iter())
            .filter(|call| call.opaque && !site.touches.iter().any(|touch| touch.call == call.id))
            .filter(|call| self.is_stranger(call.agent, &site.worktree))
            .filter(|call| self.guard.state.trace(call.id).is_some_and(|tops| tops.contains(&top)))
            .map(|call| (call.agent, call.started))
            .collect();
        for (agent, since) in visitors {
            self.ledger.sites[at].visit(Some(agent), since);
        }
    }

    /// The stranger that was running git in the worktree when something there `changed`.
    pub(super) fn stranger_since(&self, site: &Site, changed: Time) -> Option<AgentId> {
        site.visits.iter().rev().find_map(|visit| visit.by.filter(|_| changed >= visit.since.minus(CLOCK_TICK)))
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
