use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::output::{self, BOLD, ID, PLAIN, cell, say};
use super::{Here, Said, diff};
use crate::guard::Choice;
use crate::model::{Time, listed, shown};
use crate::snapshot::{Item, Only, Restoration, Selection, Snapshot, Step, Value};

const MOST_STEPS_SHOWN: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    /// An incident, snapshot or restore from `git lease log` [default: the open damage]
    id: Option<String>,
    /// Show what would be done, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Also overwrite work done since. It is saved first
    #[arg(short, long)]
    force: bool,
    /// Put back only this part
    #[arg(long, value_name = "PART", value_parser = PossibleValuesParser::new(["refs", "index", "files"]).map(part))]
    only: Option<Only>,
    /// Put back only these files
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

fn part(name: String) -> Only {
    match name.as_str() {
        "refs" => Only::Refs,
        "index" => Only::Index,
        _ => Only::Files,
    }
}

pub fn run(args: &Args) -> Result<()> {
    let here = Here::guarded()?;
    let selection =
        Selection { only: args.only, paths: here.paths(&args.paths)?, force: args.force, spared: Vec::new() };
    let ids = match &args.id {
        Some(typed) => {
            let (id, entry) = here.entry(typed)?;
            anyhow::ensure!(
                entry.is_none_or(|entry| entry.what.has_snapshot()),
                "{id} has no snapshot. Restore an incident, a snapshot or a restore"
            );
            vec![id]
        }
        None => match here.guard.choose(Some(&here.worktree))? {
            Choice::These(incidents) => incidents.iter().map(|incident| incident.id).collect(),
            Choice::Several(incidents) => {
                say!("Several worktrees are damaged, so nothing was changed. Choose:");
                for incident in incidents {
                    say!(
                        "\n{}, {}: {}\n  {}",
                        shown(&incident.worktree.top),
                        incident.at.ago(Time::now()),
                        incident.summary,
                        output::restore_line(incident.id)
                    );
                }
                return Err(Said.into());
            }
        },
    };
    if ids.is_empty() {
        say!("No damage is open, so nothing was changed. `git lease log` lists the snapshots.");
    }
    let (mut undos, mut is_whole) = (Vec::new(), true);
    for id in ids {
        // The plan's lines are information. A closed pipe must not stop a restore.
        let mut show = |before: &Snapshot, restoration: &Restoration<'_>| _ = plan(before, restoration, args.dry_run);
        let restored = here.guard.restore(id, &selection, args.dry_run, &mut show, &mut progress())?;
        undos.extend(restored.undo);
        if !restored.left.is_empty() {
            is_whole = false;
            say!("Left as it is, because it has changed since or something is in its way:");
            list(&restored.left)?;
            if args.force {
                say!("No snapshot has what is there now, or it is another's. Move it away, and run this again.");
            } else {
                say!("To overwrite that too, add --force to: {}", output::restore_line(id));
            }
        }
    }
    if !undos.is_empty() {
        let lines: Vec<String> = undos.iter().rev().copied().map(output::restore_line).collect();
        say!("Restored{}. To undo that: {}", if is_whole { "" } else { " the rest" }, lines.join(" && "));
    }
    if is_whole || args.dry_run { Ok(()) } else { Err(Said.into()) }
}

fn list(items: &[Item]) -> Result<()> {
    items.iter().take(MOST_STEPS_SHOWN).try_for_each(|item| output::line(format_args!("  {item}")))?;
    if items.len() > MOST_STEPS_SHOWN {
        say!("  and {} more", items.len() - MOST_STEPS_SHOWN);
    }
    Ok(())
}

fn plan(before: &Snapshot, restoration: &Restoration<'_>, dry_run: bool) -> Result<()> {
    let (steps, objects) = (&restoration.plan.steps, &restoration.objects);
    let verb = if dry_run { "Would restore" } else { "Restoring" };
    say!(
        "{BOLD}{verb} {}{BOLD:#} from {ID}{}{ID:#} ({})",
        shown(&before.worktree.top),
        before.id,
        before.taken.ago(Time::now())
    );
    // In a worktree that is made again, the uncommitted files are what the user is waiting for.
    let is_rebuilt = steps.iter().any(|step| step.item == Item::Worktree);
    let is_notable = |step: &&Step| {
        !is_rebuilt
            || step.item.path().is_none_or(|path| matches!(step.item, Item::File(_)) && before.files.contains_key(path))
    };
    let row = |Step { item, from, to }: &Step| {
        let change = match (item, from, to) {
            (Item::Branch(_) | Item::Head | Item::Config(_), ..) => {
                format!("{} -> {}", diff::words(from, objects), diff::words(to, objects))
            }
            (_, _, Value::Absent) => "remove".to_owned(),
            (_, Value::Absent, _) => "bring back".to_owned(),
            _ => "put back".to_owned(),
        };
        vec![cell(PLAIN, format!("  {item}")), cell(PLAIN, change)]
    };
    let rows: Vec<_> = steps.iter().filter(is_notable).take(MOST_STEPS_SHOWN).map(row).collect();
    output::table(&rows)?;
    match steps.len() - rows.len() {
        0 if steps.is_empty() && restoration.plan.left.is_empty() => say!("  All is as it was already."),
        0 => {}
        more => say!("  and {more} more"),
    }
    let displaced = restoration.displaced();
    if !displaced.is_empty() && !dry_run {
        say!(
            "The commit that this takes off the branch is kept. Its author can have it with: git cherry-pick {}",
            listed(displaced.iter().map(|commit| commit.short()))
        );
    }
    diff::omissions(before)
}

/// Counts files on a terminal, once the work has taken long enough to be noticed.
fn progress() -> impl FnMut(usize, usize) {
    let (mut next, is_terminal, mut is_shown) =
        (Instant::now() + Duration::from_millis(500), std::io::stderr().is_terminal(), false);
    move |done, all| {
        if is_terminal && (Instant::now() >= next || (is_shown && done == all)) {
            (next, is_shown) = (Instant::now() + Duration::from_millis(100), true);
            let _ = write!(std::io::stderr(), "\rWriting files: {done}/{all}{}", if done == all { "\n" } else { "" });
        }
    }
}
