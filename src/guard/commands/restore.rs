//! `git lease restore`: choosing what to undo, who may, and keeping the ledger in step.

use anyhow::{Context, Result, bail, ensure};

use crate::guard::Guard;
use crate::guard::txn::Txn;
use crate::model::{
    Act, AgentId, Call, Discard, Head, Id, Incident, Name, Op, Paths, Place, RefChange, Ticket, What, Work, Worktree,
    shown,
};
use crate::os::{files, process};
use crate::policy::{self, Access, Source};
use crate::repo::locate;
use crate::snapshot::{Item, Restoration, Selection, Snapshot, relink};

/// What a restore with no id undoes.
pub enum Choice {
    /// The open incidents of one worktree, newest first.
    These(Vec<Incident>),
    /// Several worktrees qualify.
    Several(Vec<Incident>),
}

pub struct Restored {
    /// The id that undoes it, unless nothing was changed.
    pub undo: Option<Id>,
    /// What was left as it is.
    pub left: Vec<Item>,
    /// Some of the damage was not asked for.
    pub partial: bool,
}

impl Guard {
    /// Compare, then choose: the open damage of `here`, or else of the repository.
    pub fn choose(&self, here: Option<&Worktree>) -> Result<Choice> {
        let txn = self.begin_command()?;
        txn.require_writable()?;
        let txn = self.compare_all(txn)?;
        let is_damaged = |txn: &Txn<'_>| {
            txn.ledger.incidents.iter().any(|incident| !incident.quiet && Some(&incident.worktree) == here)
        };
        // Only a snapshot shows every lost file. That takes a while, so it is spared where the answer is clear.
        let watched = txn
            .ledger
            .sites
            .iter()
            .filter(|site| txn.is_watched(site) && site.present)
            .map(|site| site.worktree.clone());
        let (near, far): (Vec<Worktree>, Vec<Worktree>) = watched.partition(|worktree| Some(worktree) == here);
        let mut txn = self.inspect_each(txn, &near)?;
        if !is_damaged(&txn) {
            txn = self.inspect_each(txn, &far)?;
        }
        let open = txn.ledger.incidents.clone();
        txn.commit()?;

        let tiers = [(false, true), (false, false), (true, true), (true, false)].map(|(quiet, is_here)| {
            let fits = |incident: &&Incident| incident.quiet == quiet && (!is_here || Some(&incident.worktree) == here);
            open.iter().rev().filter(fits).cloned().collect::<Vec<_>>()
        });
        let mut chosen = tiers.into_iter().find(|tier| !tier.is_empty()).unwrap_or_default();
        if chosen.iter().any(|incident| incident.worktree != chosen[0].worktree) {
            return Ok(Choice::Several(chosen));
        }
        // The older quiet ones are most likely what a person meant to do.
        chosen.truncate(if chosen.first().is_some_and(|newest| newest.quiet) { 1 } else { usize::MAX });
        Ok(Choice::These(chosen))
    }

    /// Plan, `show`, and unless it is a dry run, apply.
    pub fn restore(
        &self,
        id: Id,
        selection: &Selection,
        dry_run: bool,
        show: &mut dyn FnMut(&Snapshot, &Restoration<'_>),
        progress: &mut dyn FnMut(usize, usize),
    ) -> Result<Restored> {
        let store = self.store()?;
        let mut before = store.load(id)?;
        let at = self.place_of(&before)?;
        let real = files::canonical(&at.top);
        ensure!(
            real == at.top,
            "{} now leads to {} through a symlink. Remove the link first",
            shown(&at.top),
            shown(&real)
        );
        let is_others = locate::rooted_at(&at.top).is_some_and(|found| !self.repo.contains(&found));
        ensure!(!is_others, "{} belongs to another repository now", shown(&at.top));
        let mut txn = self.begin_command()?;
        let caller = txn.callers().pop().map(|call| call.agent);
        let mut selection = selection.clone();
        if let Some(agent) = caller.filter(|_| !dry_run) {
            selection.spared = txn.check_right(agent, &at, &before, &selection)?;
        }
        if caller.is_some() || !selection.force {
            self.spare_checkouts(&at, &mut before, &mut selection);
        }
        // What happened since the last look must not pass for the restore's doing.
        let watched = txn.ledger.site(&at).filter(|site| txn.is_watched(site)).map(|site| site.worktree.clone());
        self.compare(txn, watched.as_slice())?.commit()?;
        // With its files still there, a folder that only lost its `.git` is compared like any other.
        if !dry_run && before.present && !locate::is_present(&at) && !files::list(&at.top).is_empty() {
            relink(&self.repo, &at, &before)?;
        }
        let mut restoration = Restoration::plan(&self.repo, &store, &at, &before, &selection)
            .with_context(|| format!("cannot restore {id}; nothing was changed"))?;
        show(&before, &restoration);
        let mut restored =
            Restored { undo: None, left: restoration.plan.left.clone(), partial: restoration.plan.partial };
        if dry_run {
            return Ok(restored);
        }
        let mut applied = Ok(Vec::new());
        let call = if restoration.plan.steps.is_empty() {
            None
        } else {
            restoration.require_writable().with_context(|| format!("cannot restore {id}; nothing was changed"))?;
            let undo = restoration.save_undo()?;
            restored.undo = Some(undo.id);
            let call = self.open_restore(caller, &at, &before, &undo)?;
            applied = restoration.apply(progress);
            Some(call)
        };
        drop(restoration);
        let is_whole =
            applied.as_ref().is_ok_and(|blocked| blocked.is_empty()) && restored.left.is_empty() && !restored.partial;
        Guard::open(&self.repo.common_dir)?.close_restore(caller, call, &at, is_whole.then_some(id))?;
        restored.left.extend(
            applied.with_context(|| format!("the restore stopped halfway. Run `git lease restore {id}` again"))?,
        );
        Ok(restored)
    }

    /// A branch that has since been checked out elsewhere is part of the work there. HEAD comes back detached from it.
    fn spare_checkouts(&self, at: &Worktree, before: &mut Snapshot, selection: &mut Selection) {
        let has_switched = |other: &Worktree| {
            other != at && locate::is_present(other) && self.repo.has_switched_since(other, before.taken)
        };
        let taken =
            locate::all(&self.repo.common_dir).filter(has_switched).filter_map(|other| self.repo.branch(&other));
        let taken: Vec<Name> = taken.filter(|branch| self.repo.branch(at).as_ref() != Some(branch)).collect();
        if before.branch().is_some_and(|branch| taken.contains(branch)) {
            before.head = before.base.map(Head::Detached).or(before.head.take());
        }
        selection.spared.extend(taken);
    }

    /// Where a snapshot's worktree is now, or is to be made again. The repository or the worktree may have moved.
    fn place_of(&self, before: &Snapshot) -> Result<Worktree> {
        let (old, primary) = (&before.worktree, self.repo.primary());
        if !old.is_linked() {
            // Nothing in a git directory that is kept apart from its worktree says where that is.
            return Ok(if primary.is_bare() { old.clone() } else { primary });
        }
        let old_root = old.common_dir().parent().unwrap_or(old.common_dir());
        let moved = old
            .top
            .strip_prefix(old_root)
            .ok()
            .zip(self.repo.common_dir.parent())
            .map(|(inner, root)| root.join(inner));
        let top = moved.unwrap_or_else(|| old.top.clone());
        if let Some(there) = locate::rooted_at(&top).filter(|found| self.repo.contains(found)) {
            return Ok(there);
        }
        let admin = self.repo.common_dir.join("worktrees");
        let name = old.git_dir.file_name().unwrap_or_default();
        let was_removed = before.damage.as_ref().is_some_and(|damage| !damage.after.present);
        match locate::read_linked(&admin.join(name)) {
            Some(known) if known.top == top || (locate::is_present(&known) && !was_removed) => Ok(known),
            Some(known) if !was_removed && !self.repo.contains(old) => {
                bail!("{} is out of reach from here. Run `git worktree repair` if it has moved", shown(&known.top))
            }
            _ => Ok(Worktree { top, git_dir: locate::free_git_dir(&self.repo.common_dir, name) }),
        }
    }

    /// Journal the undo, and open a call that explains all that the restore changes, even if it is killed.
    fn open_restore(&self, caller: Option<AgentId>, at: &Worktree, before: &Snapshot, undo: &Snapshot) -> Result<Id> {
        let mut txn = self.begin()?;
        txn.require_writable()?;
        let (now, site) = (txn.now, txn.watch(at));
        let holder = txn.ledger.holders(&txn.ledger.sites[site]).next().map(|holder| holder.id);
        let ticket = Ticket { shell: process::identify(std::process::id()), background: true, ..Ticket::default() };
        let call = Call::own(caller.unwrap_or(AgentId::PERSON), ticket, now);
        let id = call.id;
        txn.ledger.calls.push(call);
        for (index, other) in txn.ledger.sites.iter_mut().enumerate() {
            if index == site || before.branches.keys().any(|name| other.record(name).is_some()) {
                let touch = other.touch(None, id, now);
                (touch.restores, touch.loose, touch.source) = (true, true, Some(before.id));
            }
        }
        // A branch that comes back is its holder's again.
        for name in before.branches.keys().filter(|name| !undo.branches.contains_key(*name)) {
            txn.ledger.sites[site].touch(None, id, now).branches.push(name.clone());
            holder.and_then(|holder| txn.claim_branch(holder, name, Some(site)));
        }
        txn.journal(undo.id, caller.as_slice(), Some(at), before.branch(), What::Restore { of: before.id });
        txn.commit().map(|()| id)
    }

    fn close_restore(&self, caller: Option<AgentId>, call: Option<Id>, at: &Worktree, whole: Option<Id>) -> Result<()> {
        let mut txn = self.begin()?;
        if let Some(id) = whole {
            txn.ledger.close(id);
        }
        if let Some(call) = call {
            txn.close_call(call);
            let who = caller.map_or("a person".to_owned(), |agent| format!("the agent {}", txn.ledger.name(agent)));
            let place = shown(&at.top);
            let news = format!(
                "git-lease: {who} has restored {place} from a snapshot. Look at `git status` before you go on."
            );
            if let Some(site) = txn.ledger.site_index(at) {
                txn.ledger.tell_holders(site, caller, news);
            }
        }
        txn.finish()
    }
}

impl Txn<'_> {
    /// An agent may restore its own lease, or undo its own damage or its own restore. Returns the branches that it must spare.
    fn check_right(&self, id: AgentId, at: &Worktree, before: &Snapshot, selection: &Selection) -> Result<Vec<Name>> {
        let (agent, scene) = (self.agent(id), self.scene());
        let is_party =
            self.ledger.incidents.iter().any(|open| {
                open.id == before.id && open.parties.iter().any(|party| self.ledger.acts_for(agent, *party))
            });
        let did_it = || {
            self.guard.state.entries(&before.id.to_string()).any(|entry| {
                entry.id == before.id
                    && entry.what.has_snapshot()
                    && before.damage.is_some()
                    && entry.agents.contains(&agent.name)
            })
        };
        if is_party || did_it() {
            return Ok(Vec::new());
        } else if let Access::Refused(holder) = scene.access(agent, at) {
            bail!(
                "{} belongs to the agent {} (rule: foreign-worktree). Tell the user, who may restore anything",
                shown(&at.top),
                holder.name
            );
        }
        ensure!(
            !scene.is_stranger(agent, at),
            "the main checkout is not yours to restore (rule: main-checkout). Tell the user, who may restore anything"
        );
        // In a shared worktree the work that `--force` overwrites may be a neighbour's.
        let paths = selection.paths.clone().unwrap_or_else(Paths::all);
        let discard = Op::Discard(Discard::of(Work::All, paths));
        let reset =
            before.base.filter(|_| selection.paths.is_none()).map(|commit| Op::Reset { to: Some(commit.to_string()) });
        let judge = |ops: Vec<Op>| {
            let acts: Vec<Act> =
                ops.into_iter().map(|op| Act { place: Place::In(at.clone()), bare: false, op }).collect();
            policy::judge(scene, agent, Source::Tool, &acts)
        };
        if let Some(denial) = judge([discard].into_iter().chain(reset).collect()).err().filter(|_| selection.force) {
            bail!("{}", denial.text(scene, agent));
        }
        let is_refused =
            |branch: &Name| judge(vec![Op::Ref { branch: branch.clone(), change: RefChange::Set(None) }]).is_err();
        Ok(before.branches.keys().filter(|branch| is_refused(branch)).cloned().collect())
    }
}
