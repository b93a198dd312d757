//! After a call: take in what it did, see whether anything else changed, and follow the agent if it moved.

use anyhow::Result;

use crate::guard::txn::{Arrival, Depth, Txn};
use crate::guard::{Guard, worktree_around};
use crate::model::{AgentId, Call, Name, Outcome, Reply, Site, Tool, ToolCall, Worktree, shown};
use crate::os::files::{canonical, exists};
use crate::os::process;
use crate::policy::{Access, Facts};
use crate::repo::locate;

impl Guard {
    /// Sets `went_abroad` if the call also had effects in other guarded repositories.
    pub(super) fn after(
        &self,
        arrival: &Arrival<'_>,
        call: &ToolCall,
        outcome: &Outcome,
        went_abroad: &mut bool,
    ) -> Result<Reply> {
        let mut txn = self.begin()?;
        let caller = &arrival.event.caller;
        let Some(id) = txn.find(caller).filter(|id| !txn.agent(*id).ended) else {
            return txn.finish().map(|()| Reply::default());
        };
        txn.agent_mut(id).seen = txn.now;
        let is_it = |open: &&Call| open.agent == id && open.key == call.key && !open.is_background();
        if let Some(open) = txn.ledger.calls.iter().find(is_it).cloned() {
            *went_abroad = open.abroad;
            // The shell of a background call may start after this event.
            if outcome.background && open.ticket().is_some() && !open.shell().is_some_and(process::is_dead) {
                for ticket in
                    txn.ledger.calls.iter_mut().filter(|known| known.id == open.id).filter_map(Call::ticket_mut)
                {
                    ticket.background = true;
                }
            } else {
                if caller.claims && !arrival.is_guest && matches!(call.tool, Tool::Shell { .. }) {
                    txn.note_recognition(id, open.shell().is_some());
                }
                txn = self.conclude(txn, &open)?;
            }
        }
        let refusal = match &call.tool {
            _ if outcome.failed || arrival.is_guest => None,
            Tool::Enter { .. } => txn.enter(id, arrival, outcome).err(),
            Tool::Exit { .. } => {
                let back =
                    txn.agent_mut(id).earlier_home.take().filter(locate::is_present).or(arrival.standing.cloned());
                txn.move_home(id, back.as_ref().filter(|at| self.repo.contains(at)));
                None
            }
            Tool::StopTask(key) => {
                // A child that is stopped this way fires no event of its own.
                let is_named = |name: &str| name.rsplit_once('/').is_some_and(|(_, label)| label == key);
                let named = txn
                    .ledger
                    .live_agents()
                    .find(|agent| agent.parent == Some(id) && is_named(&agent.name))
                    .map(|agent| agent.id);
                if let Some(child) = txn.find_key(&caller.client, key).or(named) {
                    txn.close_calls(|open| open.agent == child);
                    txn.agent_mut(child).stopped = true;
                }
                None
            }
            _ => None,
        };
        let reply = Reply { refusal, ..txn.deliver(id, arrival.event) };
        txn.finish().map(|()| reply)
    }

    /// Compare while the call's touches still explain what it did, then close it.
    fn conclude<'a>(&'a self, mut txn: Txn<'a>, call: &Call) -> Result<Txn<'a>> {
        let trace = call.opaque.then(|| self.state.trace(call.id)).flatten();
        let ran_git_in = |site: &Site| trace.iter().flatten().any(|top| *top == Name::from_path(&site.worktree.top));
        let may_have_run_git = trace.as_ref().is_none_or(|tops| !tops.is_empty());
        let touched = txn.sites_touched_by(call.id);
        txn.claim_stash(call, &touched);
        let mut suspicious: Vec<Worktree> = Vec::new();
        for at in 0..txn.ledger.sites.len() {
            let site = &mut txn.ledger.sites[at];
            let is_visited = ran_git_in(site);
            let is_odd = if let Some(touch) = site.touches.iter_mut().find(|touch| touch.call == call.id) {
                touch.discards |= is_visited;
                let (discards, drops) = (touch.discards, touch.discards && touch.stash);
                let risks_others = drops || (discards && site.authors.iter().any(|author| *author != Some(call.agent)));
                txn.forget_clean_edits(at, call);
                txn.glance(at, Depth::Quick).is_ok_and(|found| !found.is_empty()) || risks_others
            } else if !call.opaque || !txn.is_watched(&txn.ledger.sites[at]) {
                false
            } else if is_visited || txn.ledger.sites[at].visits.iter().any(|visit| visit.by == Some(call.agent)) {
                true
            } else if may_have_run_git {
                txn.glance(at, Depth::Quick).is_ok_and(|found| !found.is_empty())
            } else {
                // Without git, a ref is out of a program's reach in practice. The background round has a full look.
                let site = &txn.ledger.sites[at];
                site.present && self.repo.contains(&site.worktree) && !exists(&site.worktree.top.join(".git"))
            };
            suspicious.extend(is_odd.then(|| txn.ledger.sites[at].worktree.clone()));
        }
        let mut txn = self.inspect_each(txn, &suspicious)?;
        txn.ledger.round_due |= call.opaque;
        txn.close_call(call.id);
        Ok(txn)
    }
}

impl Txn<'_> {
    /// Where git's hook is off, the entry that a call pushed is known by being on top and new.
    fn claim_stash(&mut self, call: &Call, touched: &[usize]) {
        let pushes = |at: &&usize| {
            self.ledger.sites[**at].touches.iter().any(|touch| touch.call == call.id && touch.stash && touch.index)
        };
        let Some(at) = touched.iter().find(pushes).copied() else { return };
        let Ok(objects) = self.guard.repo.objects() else { return };
        let is_new = |commit: &_| {
            objects.commit(*commit).is_ok_and(|commit| commit.committed.seconds() >= call.started.seconds())
        };
        if let Some(top) = Facts::stashes(&self.guard.repo).first().copied().filter(is_new) {
            self.record_stash(top, call.agent, Some(at));
        }
    }

    /// In a shared worktree, authorship must end with the commit, not with the next snapshot.
    fn forget_clean_edits(&mut self, at: usize, call: &Call) {
        let site = &self.ledger.sites[at];
        let may_clean =
            site.touches.iter().any(|touch| touch.call == call.id && (touch.head || touch.discards || touch.stash));
        if may_clean
            && !site.edits.is_empty()
            && self.ledger.holders(site).nth(1).is_some()
            && let Ok(changes) = self.guard.repo.changes(&site.worktree, &site.edited())
        {
            self.ledger.sites[at].keep_edits(call.started, Some(call.id), |edited| {
                changes.iter().any(|change| change.path.is_within(edited))
            });
        }
    }

    /// Rebind only if the tool, the event and the hook itself agree on where the agent now is.
    fn enter(&mut self, id: AgentId, arrival: &Arrival<'_>, outcome: &Outcome) -> Result<(), String> {
        let Some((reported, hook_dir)) = &outcome.entered else { return Ok(()) };
        let entered = worktree_around(reported).filter(|at| at.top == canonical(reported));
        let stay = |why: &str| {
            let home = self
                .agent(id)
                .home
                .as_ref()
                .map(|home| format!(" Your worktree is still {}.", shown(&home.top)))
                .unwrap_or_default();
            format!("git-lease: you have not entered {}: {why}{home}", shown(reported))
        };
        let Some(at) =
            entered.filter(|at| arrival.standing == Some(at) && worktree_around(hook_dir).as_ref() == Some(at))
        else {
            return Err(stay("the session's directory is somewhere else. Call EnterWorktree with that path again."));
        };
        if let Access::Refused(holder) = self.scene().access(self.agent(id), &at) {
            return Err(stay(&format!("it belongs to the agent {} (rule: foreign-worktree).", holder.name)));
        }
        let agent = self.agent_mut(id);
        if !agent.lives_in(&at) {
            (agent.earlier_home, agent.deputy) = (agent.earlier_home.take().or(agent.home.clone()), false);
        }
        self.move_home(id, Some(&at).filter(|at| self.guard.repo.contains(at)));
        Ok(())
    }
}
