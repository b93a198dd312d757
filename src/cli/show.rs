use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::output::{self, ID, say};
use super::{Here, diff, log};
use crate::model::{Entry, Name, Paths, Time, What, listed};
use crate::repo::Objects;
use crate::snapshot::{Item, Snapshot, View};

#[derive(clap::Args)]
pub struct Args {
    /// An id from `git lease log`, or the start of one
    id: String,
    /// Print the entry, and what it changed, as JSON
    #[arg(long)]
    json: bool,
    /// Only these files
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let here = Here::guarded()?;
    here.guard.tidy_up()?;
    let (id, entry) = here.entry(&args.id)?;
    let (store, paths) = (here.guard.store()?, here.paths(&args.paths)?);
    let objects = store.objects()?.and(&here.guard.repo.objects()?);
    let snapshot = entry.as_ref().is_none_or(|entry| entry.what.has_snapshot()).then(|| store.load(id)).transpose()?;
    let sides = sides(&here, entry.as_ref(), snapshot.as_ref());
    let views = sides
        .as_ref()
        .map(|(old, new)| anyhow::Ok((View::new(old, &objects)?, View::new(new, &objects)?)))
        .transpose()?;
    let only = snapshot.as_ref().and_then(|snapshot| snapshot.damage.as_ref()?.only.clone());
    let mut items =
        only.map_or_else(|| views.as_ref().map_or(Ok(Default::default()), |(old, new)| old.differences(new)), Ok)?;
    items
        .retain(|item| paths.as_ref().is_none_or(|paths: &Paths| item.path().is_some_and(|path| paths.contains(path))));
    if args.json {
        return output::json(
            &json!({ "id": id, "entry": entry, "changes": items, "skipped": snapshot.map(|snapshot| snapshot.skipped) }),
        );
    }
    if let Some(entry) = &entry {
        let (kind, what) = log::describe(entry);
        say!("{ID}{kind} {id}{ID:#}, {}: {what}", entry.at.ago(Time::now()));
        entry.worktree.iter().try_for_each(|top| output::line(format_args!("Worktree: {top}")))?;
        if !entry.agents.is_empty() {
            say!("Agents:   {}", listed(&entry.agents));
        }
    }
    if let Some(snapshot) = &snapshot {
        diff::omissions(snapshot)?;
        say!("Ignored files are in no snapshot. To go back to this one: {}", output::restore_line(id));
    }
    if let Some((old, new)) = views.filter(|_| !items.is_empty()) {
        say!("");
        changes(&old, &new, &items, &objects)?;
    }
    Ok(())
}

/// What to compare: before and after for damage and ref updates, the last commit and the snapshot otherwise.
fn sides(here: &Here, entry: Option<&Entry>, snapshot: Option<&Snapshot>) -> Option<(Snapshot, Snapshot)> {
    let at_commit = |base| Snapshot { present: true, base, ..Snapshot::absent(here.worktree.clone(), Time::now()) };
    match (snapshot, entry.map(|entry| &entry.what)) {
        (Some(snapshot), _) => Some(match &snapshot.damage {
            Some(damage) => (snapshot.clone(), (*damage.after).clone()),
            None => (
                Snapshot { head: snapshot.head.clone(), config: snapshot.config.clone(), ..at_commit(snapshot.base) },
                snapshot.clone(),
            ),
        }),
        (None, Some(What::Ref { old: Some(old), new: Some(new) })) => {
            Some((at_commit(Some(*old)), at_commit(Some(*new))))
        }
        _ => None,
    }
}

fn changes(old: &View<'_>, new: &View<'_>, items: &std::collections::BTreeSet<Item>, objects: &Objects) -> Result<()> {
    let is_whole = items.contains(&Item::Worktree);
    // Of a whole worktree that came or went, only what no commit has is worth reading.
    let is_notable =
        |path: &Name| !is_whole || old.snapshot.files.contains_key(path) || new.snapshot.files.contains_key(path);
    for item in items {
        let (from, to) = (old.get(item)?, new.get(item)?);
        match item {
            Item::File(path) if is_notable(path) => diff::file(path, from.blob(), to.blob(), objects)?,
            Item::Index(path)
                if is_whole
                    || (items.contains(&Item::File(path.clone()))
                        && new.file(path)?.blob() == to.blob()
                        && old.snapshot.base != new.snapshot.base) => {}
            Item::File(_) => {}
            _ => say!("{item}: {} -> {}", diff::words(&from, objects), diff::words(&to, objects)),
        }
    }
    Ok(())
}
