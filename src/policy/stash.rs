//! `foreign-stash`. All worktrees share one stash, and git asks no hook before it pops.

use super::{Advice, Denial, Judge, Rule, Ruling, Subject};
use crate::model::{Activity, Oid, Op, Paths, StashEntry, StashOp, StashRecord, Work, Worktree};

impl<'a> Judge<'a> {
    pub(super) fn stash(&mut self, at: &Worktree, op: &Op) -> Ruling {
        let Op::Stash(op) = op else { return Ok(()) };
        if self.scene.ledger.stashes.iter().all(|record| self.is_own_entry(record)) {
            return Ok(());
        }
        let mut entries =
            self.stash.take().unwrap_or_else(|| self.scene.facts.stashes().into_iter().map(Some).collect());
        let (position, named, removes) = match op {
            StashOp::Push { paths, untracked } => {
                if self.will_save(at, paths, *untracked) {
                    entries.insert(0, None);
                }
                (None, true, false)
            }
            StashOp::Apply(StashEntry::Top) => (Some(0), false, false),
            StashOp::Pop(StashEntry::Top) | StashOp::Drop(StashEntry::Top) => (Some(0), false, true),
            StashOp::Pop(StashEntry::Named(position)) | StashOp::Drop(StashEntry::Named(position)) => {
                (Some(*position), true, true)
            }
            StashOp::Apply(_) | StashOp::Pop(StashEntry::Other) | StashOp::Drop(StashEntry::Other) => {
                (None, true, false)
            }
            StashOp::Clear => {
                (0..entries.len()).try_for_each(|position| self.take_entry(at, &entries, position, false))?;
                entries.clear();
                (None, true, false)
            }
        };
        if let Some(position) = position.filter(|position| *position < entries.len()) {
            self.take_entry(at, &entries, position, named)?;
            if removes {
                entries.remove(position);
            }
        }
        self.stash = Some(entries);
        Ok(())
    }

    /// A push that finds nothing to save makes no entry, and the pop after it takes someone else's.
    fn will_save(&self, at: &Worktree, paths: &Paths, untracked: bool) -> bool {
        let dirties = |op: &Op| {
            matches!(
                op,
                Op::Write { .. }
                    | Op::Delete { .. }
                    | Op::Run { .. }
                    | Op::Reset { .. }
                    | Op::Stash(StashOp::Apply(_) | StashOp::Pop(_))
            )
        };
        let cleans = |op: &Op| match op {
            Op::Stash(StashOp::Push { paths, .. }) | Op::Commit { paths, .. } => *paths == Paths::all(),
            Op::Discard(discard) => discard.work == Work::Edits && discard.paths == Paths::all(),
            _ => false,
        };
        match self.before(at).filter(|op| dirties(op) || cleans(op)).last() {
            Some(op) if dirties(op) || paths.computed => true,
            last => {
                let changes = self.scene.facts.changes(at, paths);
                paths.computed || changes.iter().any(|change| if change.untracked { untracked } else { last.is_none() })
            }
        }
    }

    fn take_entry(&self, at: &Worktree, entries: &[Option<Oid>], position: usize, named: bool) -> Ruling {
        let Some(record) = self.record(entries[position]).filter(|record| !self.is_own_entry(record)) else {
            return Ok(());
        };
        let owner = self.scene.ledger.agent(record.by).filter(|owner| !owner.ended);
        if owner.is_none() && (named || record.branch == self.scene.facts.branch(at)) {
            return Ok(());
        }
        // The advice counts entries as they are now, without those that this call would have pushed.
        let present = self.scene.facts.stashes();
        let own =
            present.iter().position(|entry| self.record(Some(*entry)).is_some_and(|record| record.by == self.agent.id));
        let subject = Subject::Stash(
            present.iter().position(|entry| *entry == record.commit).unwrap_or(position),
            record.name.clone(),
        );
        let denial = Denial::new(Rule::ForeignStash, subject, own.map_or(Advice::NoStash, Advice::NameTheEntry));
        Denial { holder: owner.map(|owner| owner.id), ..denial }.into()
    }

    /// An entry with no record is a person's.
    fn record(&self, entry: Option<Oid>) -> Option<&'a StashRecord> {
        self.scene.ledger.stashes.iter().find(|record| Some(record.commit) == entry)
    }

    fn is_own_entry(&self, record: &StashRecord) -> bool {
        let ledger = self.scene.ledger;
        let is_idle_child =
            |owner| self.scene.activity(owner) != Activity::Working && ledger.oversees(self.agent, owner);
        ledger.acts_for(self.agent, record.by) || ledger.agent(record.by).is_some_and(is_idle_child)
    }
}
