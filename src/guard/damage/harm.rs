//! Which differences between two snapshots are damage.

use std::collections::BTreeSet;

use anyhow::Result;

use super::findings::{Assessed, Harm, Level, Occasion};
use crate::guard::txn::{Cause, Difference, Txn};
use crate::model::{AgentId, Head, Name, Oid, Site, Tips, Touch, listed};
use crate::os::files;
use crate::snapshot::{Fate, Item, Loss, Snapshot, Store, losses};

/// What one inspection has found.
#[derive(Default)]
struct Findings {
    /// What nobody was permitted to do.
    damage: Harm,
    /// What an agent was permitted to throw away, but was not its own.
    discards: Vec<(AgentId, Harm)>,
    /// Harmless changes that the holders should know of.
    news: Vec<String>,
}

impl Findings {
    fn discard(&mut self, by: AgentId) -> &mut Harm {
        let known = self.discards.iter().position(|(agent, _)| *agent == by).unwrap_or(self.discards.len());
        if known == self.discards.len() {
            self.discards.push((by, Harm::default()));
        }
        &mut self.discards[known].1
    }
}

impl Txn<'_> {
    /// Report what is damage, and record the rest. Unless things are `settled`, finding any is left to a second look.
    pub(super) fn assess(
        &mut self,
        at: usize,
        store: &Store,
        (previous, after): (Option<&Snapshot>, &Snapshot),
        differences: &[Difference],
        settled: bool,
        occasion: Occasion,
    ) -> Result<Assessed> {
        self.note_visitors(at);
        let site = &self.ledger.sites[at];
        let mut found = Findings::default();
        let renamed = renamed_by_person(site, after, differences);
        found.news.extend(
            renamed.zip(after.branch()).map(|(old, new)| format!("a person has renamed your branch {old} to {new}")),
        );
        let is_rename = |difference: &&Difference| {
            matches!(difference, Difference::Head { .. })
                || matches!(difference, Difference::Branch { name, .. } if Some(name) == renamed)
        };
        for difference in differences.iter().filter(|difference| renamed.is_none() || !is_rename(difference)) {
            self.weigh(site, after, difference, &mut found);
        }
        if let Some(previous) = previous.filter(|previous| previous.id != after.id) {
            // Without the objects of both, nothing can be said, and nothing could be restored.
            let lost = losses(&self.guard.repo, &store.objects()?, previous, after).unwrap_or_default();
            self.weigh_losses(site, after, lost, &mut found);
            self.weigh_stash(site, previous, after, &mut found);
        }
        if !settled
            && (!differences.iter().all(|difference| *difference == Difference::Files)
                || found.damage.level > Level::None)
        {
            return Ok(Assessed::Unsettled);
        }
        // A commit hook puts back what it has set aside, and a discard in several steps is one incident.
        let may_wait = |touch: &Touch| {
            found.discards.iter().any(|(by, _)| touch.by == Some(*by))
                && self.is_active(touch)
                && (occasion == Occasion::Background || (occasion == Occasion::Risk && !touch.discards))
        };
        if found.damage.level == Level::None && site.touches.iter().any(may_wait) {
            return Ok(Assessed::Postponed);
        }
        let before = self.as_recorded(site, previous, after, store)?;
        if found.damage.level > Level::None {
            let culprit = self.blame(site, differences, &found.damage);
            let (only, contested) = self.extent(site, store, &before, after, &found.damage, culprit.is_stranger())?;
            let undo = self.save_incident(store, &before, after, only, contested)?;
            self.report_damage(at, &undo, &found.damage, culprit);
        } else if !found.news.is_empty() {
            self.ledger.tell_holders(at, None, format!("git-lease: {}.", found.news.join(", and ")));
        }
        for (by, harm) in found.discards {
            let site = &self.ledger.sites[at];
            let is_reset = harm.items.iter().any(|item| matches!(item, Item::Branch(name) if site.is_on(name)));
            let only = match after.present {
                true if is_reset => Some(&harm.items | &self.all_differences(store, &before, after)?),
                true => Some(harm.items.iter().cloned().chain(harm.paths().cloned().map(Item::Index)).collect()),
                false => None,
            };
            let undo = self.save_incident(store, &before, after, only, BTreeSet::new())?;
            self.report_discard(at, &undo, &harm, by);
        }
        let was = self.ledger.sites[at].position();
        for difference in differences {
            self.record(at, after, difference);
        }
        self.tell_absent_holders(at, was);
        Ok(Assessed::Done)
    }

    fn weigh(&self, site: &Site, after: &Snapshot, difference: &Difference, found: &mut Findings) {
        let repo = &self.guard.repo;
        let level = self.level(site);
        match difference {
            Difference::Gone => found.news.push("your worktree has been removed".to_owned()),
            Difference::Branch { name, old, cause: Cause::Discard { by, owner }, .. } => {
                let harm = found.discard(*by);
                harm.add(
                    Level::Loud,
                    Item::Branch(name.clone()),
                    format!("the branch {name} lost the commit {}", old.short()),
                );
                harm.owners.insert(*owner);
            }
            Difference::Branch { name, old, new, .. } => {
                let is_checked_out = site.is_on(name) && after.present;
                let (item, moved) =
                    (Item::Branch(name.clone()), new.map(|new| format!("from {} to {}", old.short(), new.short())));
                match moved {
                    Some(moved) if !repo.loses(*old, new.as_slice()) => {
                        let what = format!("the branch {name} got new commits ({moved})");
                        if self.stranger_since(site, repo.branch_changed_at(name)).is_some() {
                            found.damage.add(Level::Loud, item, what)
                        } else {
                            found.news.push(what)
                        }
                    }
                    _ if !is_checked_out && repo.lives_on(*old) => {}
                    Some(moved) => found.damage.add(level, item, format!("the branch {name} was rewritten ({moved})")),
                    None => found.damage.add(
                        level,
                        item,
                        format!("the branch {name} was deleted (it was at {})", old.short()),
                    ),
                }
            }
            Difference::Head { new, .. } => match (&site.head, new) {
                (Some(Head::Detached(old)), Some(Head::Detached(new))) if !repo.loses(*old, &[*new]) => {}
                (Some(Head::Detached(old)), None) if !repo.lives_on(*old) => {
                    found.damage.add(level, Item::Head, format!("the commit {} was lost", old.short()))
                }
                (Some(old), Some(new)) => {
                    found.damage.add(level, Item::Head, format!("HEAD was moved from {old} to {new}"))
                }
                _ => {}
            },
            Difference::Index
                if self.stranger_since(site, files::changed_at(&site.worktree.git_dir.join("index"))).is_some() =>
            {
                found.damage.note(Level::Loud, "the index was changed".to_owned());
            }
            Difference::Index if !files::exists(&site.worktree.git_dir.join("index")) => {
                found.damage.note(level, "the index was deleted".to_owned())
            }
            Difference::Config(key) => {
                // People and their tools set the other keys every day.
                let breaks = key == "core.worktree" || (key == "core.bare" && repo.config.flag(key) == Some(true));
                let is_leak = key.starts_with("user.")
                    && self.opaque_calls_at(files::changed_at(&repo.config_path())).any(|span| span.may_have_run_git);
                if key != "core.bare" || breaks {
                    let level = if breaks || is_leak { Level::Loud } else { Level::Quiet };
                    found.damage.add(
                        level,
                        Item::Config(key.clone()),
                        format!("{} was changed in the config that all worktrees share", Name::from(key.as_str())),
                    );
                }
            }
            Difference::Index | Difference::Files => {}
        }
    }

    /// With nobody there, a loss is most likely a person's own doing.
    fn level(&self, site: &Site) -> Level {
        if self.ledger.is_held(site) || site.visits.iter().any(|visit| visit.by.is_some()) {
            Level::Loud
        } else {
            Level::Quiet
        }
    }

    fn weigh_losses(&self, site: &Site, after: &Snapshot, lost: Vec<Loss>, found: &mut Findings) {
        let (mut damaged, mut level) = (Vec::new(), Level::None);
        for loss in lost {
            let changed = files::changed_at(&site.worktree.absolute(&loss.path));
            let is_strangers = self.stranger_since(site, changed).is_some();
            let covers = |touch: &&Touch| {
                let is_loose = touch.may_change(&loss.path) && !is_strangers && (after.present || touch.restores);
                (touch.until.is_some() || self.is_active(touch)) && (touch.files.contains(&loss.path) || is_loose)
            };
            let covering: Vec<&Touch> = site.touches.iter().filter(covers).collect();
            if !covering.is_empty() {
                self.weigh_discard(site, &covering, loss, found);
                continue;
            }
            let is_agents = loss.by.iter().any(Option::is_some);

            let had_stranger = || {
                site.worktree.is_linked()
                    && self.opaque_calls_at(changed).any(|span| self.is_stranger(span.agent, &site.worktree))
            };
            let weight = match loss.fate {
                Fate::Gone if is_strangers => Level::Loud,
                Fate::Gone if is_agents || (site.worktree.is_linked() && (!after.present || loss.by.is_empty())) => {
                    self.level(site)
                }
                Fate::Gone => Level::Quiet,
                Fate::Replaced if is_agents && had_stranger() => self.level(site),
                Fate::Replaced | Fate::Edited if had_stranger() => Level::Quiet,
                Fate::Replaced | Fate::Edited => continue,
            };
            level = level.max(weight);
            damaged.push(loss.path);
        }
        if !damaged.is_empty() {
            found.damage.note(level, format!("uncommitted work in {} was lost", listed(&damaged)));
            found.damage.items.extend(damaged.into_iter().map(Item::File));
        }
        for (_, harm) in found.discards.iter_mut().filter(|(_, harm)| harm.paths().next().is_some()) {
            harm.note(Level::Quiet, format!("uncommitted work in {} was discarded", listed(harm.paths())));
        }
    }

    /// A loss that the `covering` calls were permitted. It is reported if the work was someone else's.
    fn weigh_discard(&self, site: &Site, covering: &[&Touch], loss: Loss, found: &mut Findings) {
        let Some(touch) = covering.iter().rfind(|touch| touch.discards).or(covering.last()) else { return };
        let is_own = |owner: &Option<AgentId>| covering.iter().any(|touch| touch.by == *owner);
        // A log that an agent's server writes is as much the agent's as when it made the file.
        let is_routine = covering.iter().any(|touch| touch.restores)
            || loss.fate != Fate::Gone
            || (loss.untracked && loss.by.iter().any(is_own));
        // A person who deletes a file of their own while an agent runs tests has lost nothing.
        let is_meant = touch.discards || touch.files.contains(&loss.path);
        let owners: Vec<_> =
            loss.by.iter().copied().filter(|owner| !is_own(owner) && (is_meant || owner.is_some())).collect();
        if let Some(actor) = touch.by.filter(|_| !is_routine && !owners.is_empty()) {
            let is_there = |owner: &Option<AgentId>| {
                owner.is_none_or(|owner| self.ledger.agent(owner).is_some_and(|owner| !owner.ended))
            };
            // One agent's test run clears away what another's has left.
            let is_litter = !is_meant && loss.untracked && site.editors(&loss.path).next().is_none();
            let harm = found.discard(actor);
            harm.level =
                harm.level.max(if !is_litter && owners.iter().any(is_there) { Level::Loud } else { Level::Quiet });
            harm.items.insert(Item::File(loss.path));
            harm.owners.extend(owners.into_iter().filter(is_there));
        }
    }

    fn weigh_stash(&self, site: &Site, previous: &Snapshot, after: &Snapshot, found: &mut Findings) {
        let missing: Vec<Oid> =
            previous.stashes.iter().filter(|stash| !after.stashes.contains(stash)).map(|stash| stash.commit).collect();
        let present = if missing.is_empty() { Vec::new() } else { self.guard.repo.stashes() };
        let was_popped =
            after.uncommitted().any(|(path, file)| previous.files.get(path).is_none_or(|old| old.blob != file.blob))
                || !after.deleted.is_subset(&previous.deleted);
        for commit in missing.into_iter().filter(|commit| present.iter().all(|stash| stash.commit != *commit)) {
            let owner = self.ledger.stashes.iter().find(|record| record.commit == commit).map(|record| record.by);
            let what = format!("the stash entry {} was dropped", commit.short());
            match site.touches.iter().rfind(|touch| touch.stash || touch.restores || (touch.loose && touch.by == owner))
            {
                Some(Touch { by: Some(by), stash: true, discards: true, .. }) if self.is_anothers(*by, owner) => {
                    let harm = found.discard(*by);
                    harm.add(Level::Loud, Item::Stash(commit), what);
                    harm.owners.insert(owner);
                }
                Some(_) => {}
                None if was_popped => {}
                None => found.damage.add(
                    if owner.is_some() { self.level(site) } else { Level::Quiet },
                    Item::Stash(commit),
                    what,
                ),
            }
        }
    }

    fn record(&mut self, at: usize, after: &Snapshot, difference: &Difference) {
        match difference {
            Difference::Gone => self.ledger.sites[at].present = after.present,
            Difference::Branch { name, .. } => self.record_branch(at, name, after.branches.get(name).copied(), None),
            Difference::Head { .. } => {
                self.record_head(at, &Tips { head: after.head.clone(), branches: after.branches.clone() })
            }
            Difference::Config(_) => self.ledger.config = Some(self.guard.repo.config.shared_keys()),
            Difference::Index | Difference::Files => {}
        }
    }
}

/// The branch that a person has renamed while it was checked out, which loses nothing.
fn renamed_by_person<'a>(site: &Site, after: &Snapshot, differences: &'a [Difference]) -> Option<&'a Name> {
    let is_persons = |difference: &Difference| {
        matches!(
            difference,
            Difference::Branch { cause: Cause::Person, .. } | Difference::Head { cause: Cause::Person, .. }
        )
    };
    differences.iter().find_map(|difference| match difference {
        Difference::Branch { name, old, new: None, .. }
            if site.is_on(name) && after.base == Some(*old) && after.branch().is_some() =>
        {
            Some(name).filter(|_| differences.iter().any(is_persons))
        }
        _ => None,
    })
}
