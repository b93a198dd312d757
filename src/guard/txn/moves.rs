//! Taking in the ref updates that git's hook has seen.

use super::Txn;
use crate::model::{AgentId, Move, Moved, Name, Oid, StashRecord, push_newest};
use crate::store::Note;

const MOST_STASHES: usize = 64;
/// A rebase or a script moves refs many times between two looks. The newest moves matter.
const MOST_MOVES: usize = 256;

impl Txn<'_> {
    pub fn read_moves(&mut self) {
        for note in self.guard.state.new_notes(&mut self.ledger.moves_read) {
            self.backlog += 1;
            match note {
                Note::Moves(moves) => {
                    for seen in moves {
                        self.take_in(seen);
                    }
                }
                Note::Call(call) if self.ledger.agent(call.agent).is_some_and(|agent| !agent.ended) => {
                    // What it was permitted to touch is not on record, so it is taken for a program that may do anything.
                    self.touch_own_worktrees(&call);
                    self.ledger.calls.push(call);
                }
                Note::Call(_) => {}
            }
        }
    }

    fn take_in(&mut self, seen: Move) {
        let here = self.ledger.sites.iter().position(|site| Name::from_path(&site.worktree.git_dir) == seen.git_dir);
        let permitted = seen.by.filter(|_| !seen.foreign);
        let mut concerned: Vec<usize> = here.into_iter().collect();
        match &seen.moved {
            Moved::Branch { name, old, new } => {
                let has_record = |txn: &Self| {
                    (0..txn.ledger.sites.len())
                        .filter(|at| txn.ledger.sites[*at].record(name).is_some())
                        .collect::<Vec<_>>()
                };
                let is_owned = has_record(self).into_iter().any(|at| self.is_watched(&self.ledger.sites[at]));
                if let Some(at) = permitted
                    .filter(|_| !is_owned && new.is_some())
                    .and_then(|(agent, _)| self.claim_branch(agent, name, here))
                {
                    let record = self.ledger.sites[at].watch(name, *old);
                    record.tip = record.tip.or(*old);
                }
                concerned = has_record(self);
                for at in concerned.iter().filter(|_| !seen.foreign) {
                    if let Some(commit) = new {
                        self.ledger.sites[*at].credit(*commit, seen.by.map(|(agent, _)| agent));
                    }
                }
            }
            Moved::Stash(Some(commit)) => {
                if let Some((agent, _)) = permitted {
                    self.record_stash(*commit, agent, here);
                }
            }
            Moved::Head(_) | Moved::Stash(None) | Moved::Begun => {}
        }
        if let Some(at) = here {
            self.note_presence(at, &seen);
        }
        if let Some((agent, _)) = seen.by.filter(|_| seen.foreign && !matches!(seen.moved, Moved::Head(_))) {
            self.ledger.tell_parent(agent, "ran a program that git's hook stopped from changing another agent's work");
        }
        for at in concerned.into_iter().filter(|_| matches!(seen.moved, Moved::Branch { .. } | Moved::Head(_))) {
            push_newest(&mut self.ledger.sites[at].moves, seen.clone(), MOST_MOVES);
        }
    }

    /// Git changes files before it moves a ref, so whoever moves a worktree's refs accounts for its files too.
    fn note_presence(&mut self, at: usize, seen: &Move) {
        let site = &self.ledger.sites[at];
        let is_on = |name: &Name| site.is_on(name);
        let call = seen.by.and_then(|(_, call)| self.ledger.call(call)).map(|call| (call.id, call.started));
        let since = call.map_or(site.snapshot.map_or(seen.at, |(_, taken)| taken), |(_, started)| started);
        let is_checkout = match &seen.moved {
            Moved::Branch { name, .. } => is_on(name) && seen.by.is_some(),
            // `git worktree add` reports the new worktree's HEAD as that of the one in which it runs.
            Moved::Head(_) => false,
            Moved::Stash(_) | Moved::Begun => true,
        };

        match seen.by {
            _ if !is_checkout => {}
            // Whether a merge in the main checkout is a landing shows only when its branch moves.
            Some((agent, _))
                if !seen.foreign && seen.moved == Moved::Begun && self.is_stranger(agent, &site.worktree) => {}
            Some((agent, call_id)) if !seen.foreign => {
                let (site, now) = (&mut self.ledger.sites[at], self.now);
                let is_declared = site.touches.iter().any(|touch| touch.call == call_id);
                let touch = site.touch(Some(agent), call_id, since);
                if !is_declared {
                    (touch.loose, touch.until) = (true, call.is_none().then_some(now));
                }
            }
            by => self.ledger.sites[at].visit(by.map(|(agent, _)| agent), since),
        }
    }

    pub fn record_stash(&mut self, commit: Oid, by: AgentId, site: Option<usize>) {
        if self.ledger.stashes.iter().all(|record| record.commit != commit) {
            let (name, branch) =
                (self.ledger.name(by).to_owned(), site.and_then(|at| self.ledger.sites[at].branch.clone()));
            push_newest(&mut self.ledger.stashes, StashRecord { commit, by, name, branch }, MOST_STASHES);
        }
    }
}
