//! The quick comparison of a worktree with its record: HEAD, owned branches, the index, and a few files.
//!
//! What a call or git's hook explains is recorded on the spot. The rest is returned, for an inspection.

use std::time::Duration;

use anyhow::Result;

use super::Txn;
use crate::model::{
    Agent, AgentId, Branch, Call, Head, Id, IndexRecord, Moved, Name, Notice, Oid, Site, Tips, Touch, What,
};
use crate::os::files;
use crate::policy::Facts;
use crate::repo::{Repo, locate};

/// A move that has not happened by now was aborted.
const MOVES_COMPLETE_IN: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// An index that has changed is left for the background to hash.
    Quick,
    Full,
}

/// Who is known to have made a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Unknown,
    Person,
    Stranger(AgentId),
    /// An agent was permitted to throw away the work of another, or of a person.
    Discard {
        by: AgentId,
        owner: Option<AgentId>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Difference {
    Gone,
    Head { new: Option<Head>, cause: Cause },
    Branch { name: Name, old: Oid, new: Option<Oid>, cause: Cause },
    Index,
    Files,
    Config(String),
}

impl Txn<'_> {
    pub fn glance(&mut self, at: usize, depth: Depth) -> Result<Vec<Difference>> {
        let repo = &self.guard.repo;
        let site = &self.ledger.sites[at];
        if !self.is_in_reach(&site.worktree) {
            return Ok(Vec::new());
        }
        let active: Vec<Touch> = site.touches.iter().filter(|touch| self.is_active(touch)).cloned().collect();
        let mut found = Vec::new();
        if !self.follow_folder(at, &active) {
            found.push(Difference::Gone);
        }
        let site = &self.ledger.sites[at];
        let tables = repo.tables(&site.worktree);
        if tables != Some(site.tables) {
            let known = site.head.as_ref().filter(|_| tables.is_some_and(|[_, own]| own == site.tables[1]));
            let tips = repo.tips_given(&site.worktree, &site.branch_names(), known)?;
            let mut refs = self.compare_branches(at, &tips, &active);
            refs.extend(self.compare_head(at, &tips, &active));
            let (site, now) = (&mut self.ledger.sites[at], self.now);
            if refs.is_empty() {
                site.tables = tables.unwrap_or_default();
                let is_now = |moved: &Moved| match moved {
                    Moved::Branch { name, new, .. } => tips.branches.get(name) == new.as_ref(),
                    moved => *moved == tips.head.clone().map_or(Moved::Begun, Moved::Head),
                };
                // A move that has come about takes the earlier ones of its ref with it, or they would explain a rewind.
                let mut settled: Vec<Option<Name>> = Vec::new();
                site.moves.reverse();
                site.moves.retain(|seen| {
                    let name = if let Moved::Branch { name, .. } = &seen.moved { Some(name.clone()) } else { None };
                    let is_over = settled.contains(&name) || is_now(&seen.moved);
                    settled.extend(is_over.then_some(name));
                    !is_over && now.since(seen.at) < MOVES_COMPLETE_IN
                });
                site.moves.reverse();
                site.moves.drain(..site.moves.len().saturating_sub(4));
            }
            found.extend(refs);
        }
        if self.ledger.sites[at].present && !found.contains(&Difference::Gone) {
            found.extend(self.compare_index(at, depth, &active)?);
            let site = &self.ledger.sites[at];
            let is_changed = |(path, stamp): &(Name, _)| {
                files::stamp(&site.worktree.absolute(path)) != *stamp
                    && !site.touches.iter().any(|touch| touch.may_change(path))
            };
            found.extend((depth == Depth::Full && site.sentinels.iter().any(is_changed)).then_some(Difference::Files));
        }
        if repo.main() == Some(&self.ledger.sites[at].worktree) {
            found.extend(self.compare_config(&active));
        }
        Ok(found)
    }

    /// A server that an agent left running would otherwise explain away all damage for hours.
    pub fn is_active(&self, touch: &Touch) -> bool {
        let is_server =
            |call: &Call| call.is_background() && self.now.since(call.started) > self.guard.repo.settings.idle_after;
        touch.until.is_none()
            && self.ledger.call(touch.call).is_none_or(|call| self.has_started(call) && !is_server(call))
    }

    /// Returns false if the worktree is gone and nothing explains that.
    fn follow_folder(&mut self, at: usize, active: &[Touch]) -> bool {
        let site = &self.ledger.sites[at];
        let is_present = locate::is_present(&site.worktree);
        if is_present == site.present {
            return true;
        }
        let old = site.worktree.clone();
        if let Some(moved) = locate::read_linked(&old.git_dir).filter(|moved| !is_present && locate::is_present(moved))
        {
            for agent in self.ledger.agents.iter_mut().filter(|agent| agent.lives_in(&old)) {
                agent.home = Some(moved.clone());
            }
            self.ledger.sites[at].worktree = moved;
        } else if is_present || active.iter().any(|touch| touch.removes || touch.restores) {
            let site = &mut self.ledger.sites[at];
            (site.present, site.due, site.index) = (is_present, Some(self.now), IndexRecord::default());
            if is_present {
                site.touches.push(Touch::accepting(self.now));
            }
        } else {
            return false;
        }
        true
    }

    fn compare_branches(&mut self, at: usize, tips: &Tips, active: &[Touch]) -> Vec<Difference> {
        let site = &self.ledger.sites[at];
        let moved: Vec<Branch> = site
            .branches
            .iter()
            .filter(|branch| branch.tip != tips.branches.get(&branch.name).copied())
            .cloned()
            .collect();
        let mut found = Vec::new();
        for record in moved {
            let (site, name) = (&self.ledger.sites[at], &record.name);
            let new = tips.branches.get(name).copied();
            let is_it = |other: &Name| self.guard.repo.is_same_branch(name, other);
            let is_checked_out = site.is_on(name) || tips.head.as_ref().and_then(Head::branch).is_some_and(is_it);
            let declared = active
                .iter()
                .rfind(|touch| touch.restores || touch.branches.contains(name) || (touch.head && is_checked_out));
            let mover = mover(site, &record, new);
            let by = mover.flatten().or(declared.and_then(|touch| touch.by));
            let cause = match (by, record.tip) {
                _ if declared.is_some_and(|touch| touch.restores) => None,
                (_, None) => None,
                (Some(by), Some(old)) => self.discarded(
                    site,
                    by,
                    &record,
                    old,
                    new,
                    declared.is_some_and(|touch| touch.discards || touch.branches.contains(name)),
                ),
                (None, Some(_)) => Some(if mover.is_some() { Cause::Person } else { Cause::Unknown }),
            };
            if let Some((by, is_recognized)) = by
                .zip(mover.map(|mover| mover.is_some()))
                .filter(|(by, _)| self.ledger.agent(*by).is_some_and(|agent| !agent.claims))
            {
                self.note_recognition(by, is_recognized);
            }
            match cause.zip(record.tip) {
                Some((cause, old)) => found.push(Difference::Branch { name: record.name, old, new, cause }),
                None => self.record_branch(at, name, new, by.filter(|_| !declared.is_some_and(|touch| touch.restores))),
            }
        }
        found
    }

    /// Whether an agent's own move of a branch lost commits that were not its own.
    fn discarded(
        &self,
        site: &Site,
        by: AgentId,
        record: &Branch,
        old: Oid,
        new: Option<Oid>,
        on_purpose: bool,
    ) -> Option<Cause> {
        let owner = if site.is_on(&record.name) { site.author(old).filter(|_| on_purpose)? } else { record.owner };
        let repo = &self.guard.repo;
        (self.is_anothers(by, owner) && repo.loses(old, new.as_slice()) && !repo.lives_on(old))
            .then_some(Cause::Discard { by, owner })
    }

    /// Whether the owner of some work should hear that `by` threw it away. An agent's children work for it.
    pub fn is_anothers(&self, by: AgentId, owner: Option<AgentId>) -> bool {
        let is_other =
            |(by, owner): (&Agent, &Agent)| by.id != owner.id && !owner.ended && !self.ledger.oversees(by, owner);
        owner.is_none_or(|owner| self.ledger.agent(by).zip(self.ledger.agent(owner)).is_some_and(is_other))
    }

    /// Record a branch's new value. If an agent moved it, that agent now owns it, and the one before hears of a rewrite.
    pub fn record_branch(&mut self, at: usize, name: &Name, new: Option<Oid>, by: Option<AgentId>) {
        let site = &mut self.ledger.sites[at];
        let (is_on, is_holder) = (site.is_on(name), by.is_some_and(|by| site.holders.contains(&by)));
        let record = site.watch(name, None);
        let (old, owner) = (std::mem::replace(&mut record.tip, new), record.owner);
        if is_holder {
            record.owner = by;
        }
        if let Some(commit) = new.filter(|_| by.is_some()) {
            site.credit(commit, by);
        }
        if let Some((old, new)) = old.zip(new).filter(|_| site.holders.len() > 1) {
            keep_authors(&self.guard.repo, site, old, new);
        }
        site.due = Some(self.now);
        let (worktree, author) =
            (site.worktree.clone(), if is_on { old.and_then(|old| site.author(old)).flatten() } else { owner });
        if let Some(((by, author), old)) = by.zip(author).zip(old).filter(|((by, author), _)| by != author)
            && (!is_on || self.guard.repo.loses(old, new.as_slice()))
        {
            let text = format!(
                "git-lease: the agent {} has changed the branch {name}, which was at your commit {}.",
                self.ledger.name(by),
                old.short()
            );
            self.ledger.tell(author, Notice::plain(text));
        }
        self.journal(Id::random(), by.as_slice(), Some(&worktree), Some(name), What::Ref { old, new });
    }

    fn compare_head(&mut self, at: usize, tips: &Tips, active: &[Touch]) -> Option<Difference> {
        let site = &self.ledger.sites[at];
        if site.head == tips.head {
            return None;
        }
        let seen = site
            .moves
            .iter()
            .rfind(|seen| matches!(&seen.moved, Moved::Head(head) if Some(head) == tips.head.as_ref()));
        let declared = active.iter().rfind(|touch| touch.head || touch.restores || touch.removes);
        let stays = || {
            tips.head
                .as_ref()
                .and_then(Head::branch)
                .cloned()
                .or_else(|| self.guard.repo.rebased_branch(&site.worktree))
                .zip(site.branch.as_ref())
                .is_some_and(|(new, old)| self.guard.repo.is_same_branch(&new, old))
        };
        let by = match (seen.map(|seen| (seen.by, seen.foreign)), declared) {
            (Some((Some((by, _)), true)), _) => {
                return Some(Difference::Head { new: tips.head.clone(), cause: Cause::Stranger(by) });
            }
            (Some((Some((by, _)), false)), _) => Some(by),
            (_, Some(touch)) => touch.by,
            _ if !site.present || site.head.is_none() || stays() => None,
            (Some((None, _)), _) => return Some(Difference::Head { new: tips.head.clone(), cause: Cause::Person }),
            // Before 2.46 git tells no hook of a switch, so a holder's own script is the likely cause.
            (None, None) => {
                match active.iter().rfind(|touch| touch.loose && tips.head.is_some() && site.visits.is_empty()) {
                    Some(touch) => touch.by,
                    None => return Some(Difference::Head { new: tips.head.clone(), cause: Cause::Unknown }),
                }
            }
        };
        let left = site.branch.clone();
        self.record_head(at, tips);
        let site = &self.ledger.sites[at];
        if let Some((by, branch)) = by.zip(site.branch.as_ref()).filter(|_| site.branch != left) {
            let name = self.ledger.name(by);
            let news = format!("git-lease: the agent {name} has switched your worktree to the branch {branch}.");
            self.ledger.tell_holders(at, Some(by), news);
        }
        None
    }

    /// Record HEAD, and the branch that the holders own by it.
    pub fn record_head(&mut self, at: usize, tips: &Tips) {
        if let Some(Head::Branch(name)) = &tips.head {
            self.adopt_spelling(at, name);
        }
        let (repo, site) = (&self.guard.repo, &mut self.ledger.sites[at]);
        site.branch = match &tips.head {
            Some(Head::Branch(name)) => Some(name.clone()),
            Some(Head::Detached(_)) => repo
                .rebased_branch(&site.worktree)
                .or_else(|| site.branch.take().filter(|name| Some(name) != repo.default_branch())),
            None => None,
        };
        (site.head, site.due) = (tips.head.clone(), Some(self.now));
        if let Some(name) = site.branch.clone() {
            site.watch(&name, tips.branches.get(&name).copied().or_else(|| repo.tip(&name)));
            if self.ledger.is_held(&self.ledger.sites[at]) {
                self.withdraw(&name, at);
            }
        }
    }

    /// Rename the records of a branch to what the HEAD of a worktree calls it, so that no branch is on record twice.
    fn adopt_spelling(&mut self, at: usize, name: &Name) {
        let repo = &self.guard.repo;
        if !repo.folds_refs() {
            return;
        }
        for (index, site) in self.ledger.sites.iter_mut().enumerate() {
            let is_it = |other: &Name| repo.is_same_branch(name, other);
            // Another worktree that is on the branch goes by its own HEAD.
            if index != at && site.head.as_ref().and_then(Head::branch).is_some_and(is_it) {
                continue;
            }
            for old in site.branch_names_mut().filter(|old| is_it(old)) {
                old.clone_from(name);
            }
        }
    }

    /// A branch that is neither checked out nor a holder's is followed only while a call may change it.
    pub fn drop_unowned_branches(&mut self, at: usize) {
        let Site { branches, branch, holders, touches, moves, .. } = &mut self.ledger.sites[at];
        branches.retain(|record| {
            let name = &record.name;
            let is_moving =
                || moves.iter().any(|seen| matches!(&seen.moved, Moved::Branch { name: moved, .. } if moved == name));
            branch.as_ref() == Some(name)
                || touches.iter().any(|touch| touch.until.is_none() && touch.branches.contains(name))
                || (record.owner.is_some_and(|owner| holders.contains(&owner))
                    && (record.tip.is_some() || is_moving())
                    && self.guard.repo.default_branch() != Some(name))
        });
    }

    fn compare_index(&mut self, at: usize, depth: Depth, active: &[Touch]) -> Result<Option<Difference>> {
        let site = &mut self.ledger.sites[at];
        let stamp = files::stamp(&site.worktree.git_dir.join("index"));
        if stamp == site.index.stamp {
            return Ok(None);
        }
        if site.index.hash.is_none() || active.iter().any(Touch::may_change_index) {
            (site.index, site.due) = (IndexRecord { stamp, hash: None }, Some(self.now));
        } else if depth == Depth::Quick {
            site.due = Some(self.now);
        } else {
            let index = self.guard.repo.index(&site.worktree)?;
            if site.index.hash != Some(index.hash()) {
                return Ok(Some(Difference::Index));
            }
            site.index.stamp = index.stamp();
        }
        Ok(None)
    }

    fn compare_config(&mut self, active: &[Touch]) -> Vec<Difference> {
        let new = self.guard.repo.config.shared_keys();
        match &self.ledger.config {
            Some(old) if *old == new => Vec::new(),
            Some(old) if !active.iter().any(|touch| touch.config || touch.restores) => {
                let keys: std::collections::BTreeSet<&String> = old.keys().chain(new.keys()).collect();
                keys.into_iter().filter(|key| old.get(*key) != new.get(*key)).cloned().map(Difference::Config).collect()
            }
            _ => {
                self.ledger.config = Some(new);
                Vec::new()
            }
        }
    }
}

/// A commit that a rebase has replayed is still its author's.
fn keep_authors(repo: &Repo, site: &mut Site, old: Oid, new: Oid) {
    let rewritten: Vec<(Oid, Option<AgentId>)> =
        repo.range(old, Some(new)).into_iter().filter_map(|commit| Some((commit, site.author(commit)?))).collect();
    if rewritten.is_empty() {
        return;
    }
    let added = repo.range(new, Some(old));
    for (commit, author) in rewritten.into_iter().rev() {
        if let Some(copy) = repo.replay_of(commit, &added) {
            site.commits.retain(|(known, _)| *known != copy);
            site.credit(copy, author);
        }
    }
}

/// Who git's hook saw move a branch from its recorded value to `new`, step by step. `Some(None)` is a person.
fn mover(site: &Site, record: &Branch, new: Option<Oid>) -> Option<Option<AgentId>> {
    let (mut reached, mut last) = (vec![record.tip], None);
    for seen in site.moves.iter().filter(|seen| !seen.foreign) {
        if let Moved::Branch { name, old, new: to } = &seen.moved
            && *name == record.name
            && (old.is_none() || reached.contains(old))
        {
            reached.push(*to);
            if *to == new && old != to {
                last = Some(seen.by.map(|(agent, _)| agent));
            }
        }
    }
    last
}
