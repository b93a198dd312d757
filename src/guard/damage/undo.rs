//! The snapshot that undoes an incident, and nothing but the incident.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::findings::{Harm, Level};
use crate::guard::txn::Txn;
use crate::model::{Name, Site, Touch};
use crate::snapshot::{Item, Reason, Snapshot, Store, View, keep_history};

impl Txn<'_> {
    /// The worktree as the ledger last knew it. Snapshots lag, so its refs come from the record.
    pub(super) fn as_recorded(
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
                    before.files.remove(path);
                    before.index.remove(path);
                    before.deleted.remove(path);
                    Ok(())
                })?;
            }
        }
        // Its branch may have been deleted with it, and rightly, if the commits live on. It cannot come back without.
        if let Some((branch, base)) = before.branch().cloned().zip(before.base).filter(|_| !after.present) {
            before.branches.entry(branch).or_insert(base);
        }
        Ok(before)
    }

    pub(super) fn all_differences(&self, store: &Store, before: &Snapshot, after: &Snapshot) -> Result<BTreeSet<Item>> {
        let objects = self.guard.repo.objects()?.and(&store.objects()?);
        let mut items = View::new(before, &objects)?.differences(&View::new(after, &objects)?)?;
        items.retain(|item| !matches!(item, Item::Stash(_) | Item::Branch(_) | Item::Head));
        Ok(items)
    }

    /// All that goes back with the damage, and the files that someone has since written anew.
    ///
    /// A `reset --hard` that loses one file also reverts others. What the holders did meanwhile stays.
    pub(super) fn extent(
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

    pub(super) fn save_incident(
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
}
