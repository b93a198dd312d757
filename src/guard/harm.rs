//! Which differences between two snapshots are damage, and the snapshot that undoes them.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::glance::{Cause, Difference};
use super::report::{Harm, Level};
use super::txn::Txn;
use crate::model::{AgentId, Head, Name, Notice, Oid, Site, Touch, listed};
use crate::os::files;
use crate::repo::Tips;
use crate::snapshot::{Item, Loss, Reason, Snapshot, Store, View, keep_history, losses};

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
        previous: Option<&Snapshot>,
        after: &Snapshot,
        differences: &[Difference],
        settled: bool,
    ) -> Result<bool> {
        self.note_visitors(at);
        let site = &self.ledger.sites[at];
        let mut found = Findings::default();
        differences.iter().for_each(|difference| self.weigh(site, after, difference, &mut found));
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
            return Ok(false);
        }
        let before = self.as_recorded(site, previous, after, store)?;
        if found.damage.level > Level::None {
            let culprit = self.blame(site, differences, &found.damage);
            let (only, contested) = self.extent(site, store, &before, after, &found.damage, culprit.is_stranger())?;
            let undo = self.save_incident(store, &before, after, only, contested)?;
            self.report_damage(at, &undo, &found.damage, culprit);
        } else if !found.news.is_empty() {
            let news = Notice::plain(format!("git-lease: {}.", found.news.join(", and ")));
            site.holders.clone().into_iter().for_each(|holder| self.ledger.tell(holder, news.clone()));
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
        differences.iter().for_each(|difference| self.record(at, after, difference));
        Ok(true)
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
        for Loss { path, overwritten, by } in lost {
            let changed = files::changed_at(&site.worktree.absolute(&path));
            let is_strangers = self.stranger_since(site, changed).is_some();
            let covers = |touch: &&Touch| {
                let is_loose = touch.may_change(&path) && !is_strangers && (after.present || touch.restores);
                (touch.until.is_some() || self.is_active(touch)) && (touch.files.contains(&path) || is_loose)
            };
            let covering: Vec<&Touch> = site.touches.iter().filter(covers).collect();
            let weight = match covering.iter().rfind(|touch| touch.discards).or(covering.last()) {
                _ if covering.iter().any(|touch| touch.restores) => Level::None,
                Some(_) if overwritten => Level::None,
                Some(Touch { by: Some(actor), discards, .. }) => {
                    let is_own = |owner: &Option<AgentId>| covering.iter().any(|touch| touch.by == *owner);
                    let owners: Vec<_> =
                        by.iter().copied().filter(|owner| !is_own(owner) && self.is_anothers(*actor, *owner)).collect();
                    // A person who deletes a file of their own while an agent runs tests has lost nothing.
                    if owners.iter().any(|owner| *discards || owner.is_some()) {
                        let harm = found.discard(*actor);
                        (harm.level, _) = (Level::Loud, harm.items.insert(Item::File(path.clone())));
                        harm.owners.extend(owners);
                    }
                    Level::None
                }
                Some(_) => Level::None,
                None if is_strangers && !overwritten => Level::Loud,
                None if overwritten => {
                    let is_foreign = |agent: AgentId| {
                        self.ledger.agent(agent).is_some_and(|agent| self.scene().is_stranger(agent, &site.worktree))
                    };
                    if site.worktree.is_linked() && self.opaque_calls_at(changed).any(|span| is_foreign(span.agent)) {
                        Level::Quiet
                    } else {
                        Level::None
                    }
                }
                None if by.iter().any(Option::is_some) || (site.worktree.is_linked() && !after.present) => {
                    self.level(site)
                }
                None => Level::Quiet,
            };
            if weight > Level::None {
                level = level.max(weight);
                found.damage.owners.extend(by);
                damaged.push(path);
            }
        }
        if !damaged.is_empty() {
            found.damage.note(level, format!("uncommitted work in {} was lost", listed(&damaged)));
            found.damage.items.extend(damaged.into_iter().map(Item::File));
        }
        for (_, harm) in found.discards.iter_mut().filter(|(_, harm)| harm.paths().next().is_some()) {
            harm.note(Level::Loud, format!("uncommitted work in {} was discarded", listed(harm.paths())));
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

    /// The worktree as the ledger last knew it. Snapshots lag, so its refs come from the record.
    fn as_recorded(
        &self,
        site: &Site,
        previous: Option<&Snapshot>,
        after: &Snapshot,
        store: &Store,
    ) -> Result<Snapshot> {
        let mut before = previous.unwrap_or(after).clone();
        before.head = site.head.clone().or(before.head);
        before.branches = site.branches.iter().filter_map(|branch| Some((branch.name.clone(), branch.tip?))).collect();
        if self.guard.repo.main() == Some(&site.worktree) {
            before.config.retain(|key, _| key.starts_with("branch."));
            before.config.extend(self.ledger.config.clone().unwrap_or_default());
        }
        // A holder has committed since, and what it committed is no longer staged or changed.
        if !after.present && site.tip().is_some() && site.tip() != before.base {
            let objects = self.guard.repo.objects()?.and(&store.objects()?);
            if let (Ok(old), Ok(new)) = (objects.tree_of(before.base), objects.tree_of(site.tip())) {
                (before.base, before.present) = (site.tip(), before.present || previous.is_none());
                objects.diff(b"", old, new, &mut |path, _, _| {
                    (_, _, _) = (before.files.remove(path), before.index.remove(path), before.deleted.remove(path));
                    Ok(())
                })?;
            }
        }
        Ok(before)
    }

    fn all_differences(&self, store: &Store, before: &Snapshot, after: &Snapshot) -> Result<BTreeSet<Item>> {
        let objects = self.guard.repo.objects()?.and(&store.objects()?);
        let mut items = View::new(before, &objects)?.differences(&View::new(after, &objects)?)?;
        items.retain(|item| !matches!(item, Item::Stash(_) | Item::Branch(_) | Item::Head));
        Ok(items)
    }

    /// All that goes back with the damage, and the files that someone has since written anew.
    ///
    /// A `reset --hard` that loses one file also reverts others. What the holders did meanwhile stays.
    fn extent(
        &self,
        site: &Site,
        store: &Store,
        before: &Snapshot,
        after: &Snapshot,
        harm: &Harm,
        by_stranger: bool,
    ) -> Result<(Option<BTreeSet<Item>>, BTreeSet<Name>)> {
        let (mut items, mut contested) = (harm.items.clone(), BTreeSet::new());
        if before.present && !after.present {
            return Ok((None, contested));
        }
        let is_spent = |touch: &Touch| touch.loose && touch.until.is_some();
        let has_checkout_changed = harm.items.is_empty()
            || harm.items.iter().any(|item| {
                !matches!(item, Item::Stash(_) | Item::Config(_))
                    && !matches!(item, Item::Branch(name) if !site.is_on(name))
            });
        for item in self.all_differences(store, before, after).unwrap_or_default() {
            let is_damage = match &item {
                Item::Config(key) => harm
                    .items
                    .iter()
                    .any(|item| matches!(item, Item::Branch(name) if key.starts_with(&format!("branch.{name}.")))),
                _ if !has_checkout_changed => false,
                Item::File(path) | Item::Module(path)
                    if site.touches.iter().any(|touch| touch.files.contains(path) || is_spent(touch)) =>
                {
                    false
                }
                Item::File(path)
                    if !by_stranger
                        && !harm.items.contains(&item)
                        && after.files.get(path).is_some_and(|file| file.dirty) =>
                {
                    before.files.contains_key(path) && harm.level == Level::Loud && contested.insert(path.clone())
                }
                Item::File(_) | Item::Module(_) => true,
                Item::GitFile(name) if **name == *b"config.worktree" => false,
                _ => !site.touches.iter().any(|touch| touch.index || is_spent(touch)),
            };
            items.extend(is_damage.then_some(item));
        }
        Ok((Some(items), contested))
    }

    fn save_incident(
        &self,
        store: &Store,
        before: &Snapshot,
        after: &Snapshot,
        only: Option<BTreeSet<Item>>,
        contested: BTreeSet<Name>,
    ) -> Result<Snapshot> {
        let (repo, mut pack) = (&self.guard.repo, store.writer()?);
        let mut undo = Snapshot { taken: self.now, ..before.undoing(Reason::Incident, after, only, contested) };
        keep_history(repo, &repo.settings, &mut pack, &mut undo, Some(after), Instant::now() + Duration::from_secs(1))?;
        undo.shared.clone_from(&before.shared);
        store.save(&undo, &mut pack).map(|()| undo)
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
