//! The plan of a restore: for each item, its value before the damage, after it, and now.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::history::is_ancestor;
use super::{Damage, Item, Value, View};
use crate::model::{Name, Paths};
use crate::os::files::Stat;
use crate::repo::Repo;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Only {
    Refs,
    Index,
    Files,
}

/// What the user asked to have restored.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub only: Option<Only>,
    pub paths: Option<Paths>,
    /// Overwrite work done since.
    pub force: bool,
    /// Branches that are someone else's by now, and stay as they are.
    pub spared: Vec<Name>,
}

#[derive(Debug)]
pub struct Step {
    pub item: Item,
    pub from: Value,
    pub to: Value,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// What has changed again since the damage, and is left as it is.
    pub left: Vec<Item>,
    /// The selection leaves some of the damage out.
    pub partial: bool,
}

impl Selection {
    /// The same selection, for the inside of a submodule.
    pub(super) fn within(&self, module: &Name) -> Self {
        let inner = |path: &Name| path.strip_prefix(&**module).and_then(|rest| rest.strip_prefix(b"/")).map(Name::new);
        let paths = self.paths.as_ref().filter(|paths| !paths.contains(module));
        Self {
            paths: paths
                .map(|paths| Paths { include: paths.include.iter().filter_map(inner).collect(), ..paths.clone() }),
            spared: Vec::new(),
            ..self.clone()
        }
    }

    fn has(&self, item: &Item) -> bool {
        let part = match item {
            Item::Index(_) => Some(Only::Index),
            Item::File(_) => Some(Only::Files),
            Item::Worktree | Item::Module(_) => None,
            _ => Some(Only::Refs),
        };
        let is_named = |paths: &Paths| match item {
            Item::Module(module) => paths.contains(module) || paths.include.iter().any(|path| path.is_within(module)),
            _ => item.path().is_some_and(|path| paths.contains(path)),
        };
        self.only.zip(part).is_none_or(|(only, part)| only == part) && self.paths.as_ref().is_none_or(is_named)
    }
}

impl Plan {
    pub(super) fn new(
        repo: &Repo,
        before: &View<'_>,
        damage: Option<&Damage>,
        now: &View<'_>,
        selection: &Selection,
    ) -> Result<Self> {
        let after = damage.map(|damage| View::new(&damage.after, before.objects)).transpose()?;
        let is_rebuilt = before.snapshot.present && !now.snapshot.present;
        let items = match (damage.and_then(|damage| damage.only.clone()), &after) {
            _ if is_rebuilt => {
                &before.differences(now)? | &damage.and_then(|damage| damage.only.clone()).unwrap_or_default()
            }
            (Some(only), _) => only,
            (None, Some(after)) => before.differences(after)?,
            (None, None) => before.differences(now)?,
        };
        let mut has_switched = !is_rebuilt
            && damage.is_some()
            && now
                .snapshot
                .branch()
                .is_some_and(|branch| before.snapshot.sides().all(|side| side.branch() != Some(branch)));
        let respellings = repo.respellings(&now.snapshot.worktree, items.iter().filter_map(Item::path))?;
        let is_unknown = |path: &Name| is_unknown(now, respellings.get(path).unwrap_or(path));
        let is_spared = |name: &Name| selection.spared.iter().any(|spared| repo.is_same_branch(spared, name));
        let mut plan = Plan::default();
        let mut head_moves = false;
        for item in items {
            let (to, from) = (before.get(&item)?, now.get(&item)?);
            if to.is_like(&from) {
                continue;
            }
            // No file can come back without its worktree, on its branch.
            let is_frame = is_rebuilt
                && selection.only != Some(Only::Refs)
                && (matches!(item, Item::Worktree | Item::Head)
                    || (from == Value::Absent
                        && matches!(&item, Item::Branch(name) if before.snapshot.branch() == Some(name))));
            if !is_frame && (!selection.has(&item) || (item == Item::Worktree && selection.only.is_some())) {
                plan.partial = true;
                continue;
            }
            if matches!(&item, Item::Branch(name) if is_spared(name)) {
                plan.left.push(item);
                continue;
            }
            // What was only the branch's content has no place on the one that has been checked out since.
            if has_switched && item.path().is_some_and(|path| before.snapshot.is_committed(path)) {
                continue;
            }
            let is_safe = match (&item, &after) {
                // A submodule has a plan of its own.
                (Item::Module(_), _) => true,
                (Item::File(path), _) if is_unknown(path) => false,
                (Item::File(path), _)
                    if damage.is_some_and(|damage| damage.contested.contains(path)) && from != Value::Absent =>
                {
                    false
                }
                // A repository that was made a moment ago is on whatever branch git chose.
                (Item::Head, Some(after)) if after.snapshot.head.is_none() && now.snapshot.base.is_none() => true,
                (_, Some(after)) => from.is_like(&after.get(&item)?) || (is_rebuilt && from == Value::Absent),
                (_, None) => {
                    match rewind(repo, before, now, &item, head_moves || is_rebuilt || selection.paths.is_some())? {
                        Some(is_safe) => is_safe,
                        None if selection.force => true,
                        None => continue,
                    }
                }
            };
            if is_safe || (selection.force && !matches!(&item, Item::File(path) if is_unknown(path))) {
                head_moves |=
                    item == Item::Head || matches!(&item, Item::Branch(name) if before.snapshot.branch() == Some(name));
                has_switched &= item != Item::Head;
                plan.steps.push(Step { item, from, to });
            } else {
                plan.left.push(item);
            }
        }
        plan.mind_other_spellings(now, &respellings, selection.force)?;
        Ok(plan)
    }

    /// Writing a file overwrites the one that has its name in another spelling. Unless the plan removes that one
    /// anyway, it is work done since.
    fn mind_other_spellings(&mut self, now: &View<'_>, respellings: &HashMap<Name, Name>, force: bool) -> Result<()> {
        if respellings.is_empty() {
            return Ok(());
        }
        let mut planned: BTreeSet<Item> = self.steps.iter().map(|step| step.item.clone()).collect();
        for step in std::mem::take(&mut self.steps) {
            if let Item::File(path) = &step.item
                && let Some(other) = respellings.get(path)
                && let (item, from) = (Item::File(other.clone()), now.file(other)?)
                && from != Value::Absent
                && !planned.contains(&item)
            {
                if !force {
                    self.left.push(step.item);
                    continue;
                }
                planned.insert(item.clone());
                self.steps.push(Step { item, from, to: Value::Absent });
            }
            self.steps.push(step);
        }
        Ok(())
    }
}

/// Whether a file is there that the snapshot of now does not have, so that overwriting it could not be undone.
fn is_unknown(now: &View<'_>, path: &Name) -> bool {
    let snapshot = now.snapshot;
    snapshot.present
        && !snapshot.files.contains_key(path)
        && (snapshot.skips(path) || now.file(path).is_ok_and(|file| file == Value::Absent))
        && Stat::of(&snapshot.worktree.absolute(path)).is_ok_and(|stat| !stat.is_dir())
}

/// For a snapshot with no damage on record: whether going back to it loses nothing, or `None` if the item
/// is later work that the snapshot has no version of. With `wholly`, any committed file may be replaced.
fn rewind(repo: &Repo, before: &View<'_>, now: &View<'_>, item: &Item, wholly: bool) -> Result<Option<bool>> {
    let (to, from) = (before.get(item)?, now.get(item)?);
    let Some(path) = item.path() else {
        return Ok(match (item, from, to) {
            (_, Value::Absent, _) => Some(true),
            (_, _, Value::Absent) => None,
            (Item::Branch(_), Value::Object(from), Value::Object(to)) => {
                Some(is_ancestor(repo, before.objects, from, to))
            }
            _ => Some(false),
        });
    };
    let (base, committed) = (before.committed(path)?, now.committed(path)?);
    let is_pristine = |value: &Value, entry| {
        if matches!(item, Item::File(_)) { value.is_checkout_of(entry) } else { value.blob() == entry }
    };
    let is_saved = is_pristine(&from, committed) || from == Value::Absent;
    Ok(if is_saved && (wholly || (base == committed && to != Value::Absent)) {
        Some(true)
    } else if is_saved && base == committed {
        Some(true).filter(|_| base.is_some())
    } else if is_pristine(&to, base) && !(wholly && to != Value::Absent) {
        None
    } else {
        Some(false)
    })
}
