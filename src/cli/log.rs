use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;

use super::Here;
use super::output::{self, BAD, DIM, ID, PLAIN, cell, say, short_path};
use crate::model::{Entry, Name, Oid, Time, What, listed};
use crate::os::files::canonical;

#[derive(clap::Args)]
pub struct Args {
    /// Only the entries of this agent, branch, worktree or file
    #[arg(value_name = "AGENT|BRANCH|PATH")]
    filter: Option<OsString>,
    /// How many entries to list at most
    #[arg(short = 'n', long, default_value_t = 50, value_name = "N")]
    max_count: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let here = Here::guarded()?;
    here.guard.tidy_up()?;
    let filter = args.filter.as_ref().map(|typed| {
        let top = Name::from_path(&canonical(&here.dir.join(typed)));
        (Name::new(typed.as_bytes()), top, here.path(Path::new(typed)).filter(|path| !path.is_empty()))
    });
    let matches = |entry: &Entry| {
        filter.as_ref().is_none_or(|(name, top, path)| {
            entry.agents.iter().any(|agent| agent.as_bytes() == &**name)
                || entry.branch.as_ref() == Some(name)
                || entry.worktree.as_ref() == Some(top)
                || path.as_ref().is_some_and(|path| here.guard.mentions(entry, path))
        })
    };
    let entries: Vec<Entry> = here.guard.state.entries("").filter(matches).take(args.max_count).collect();
    if args.json {
        return output::json(&entries);
    } else if entries.is_empty() {
        say!("Nothing is on record{}.", filter.map(|(name, ..)| format!(" for {name}")).unwrap_or_default());
    }
    let (main, now) = (here.guard.repo.primary().top, Time::now());
    let row = |entry: &Entry| {
        let (kind, what) = describe(entry);
        let place = entry.worktree.as_ref().map(|top| short_path(top.as_path(), &main)).unwrap_or_default();
        let style = if matches!(entry.what, What::Incident { .. } | What::Denial { .. }) { BAD } else { PLAIN };
        vec![
            cell(ID, entry.id),
            cell(DIM, entry.at.ago(now)),
            cell(style, kind),
            cell(PLAIN, entry.agents.first().map_or("", String::as_str)),
            cell(PLAIN, place),
            cell(PLAIN, what),
        ]
    };
    Ok(output::table(&entries.iter().map(row).collect::<Vec<_>>())?)
}

/// An entry's kind, and the rest of it in a line.
pub fn describe(entry: &Entry) -> (&'static str, String) {
    let branch = entry.branch.clone().unwrap_or_default();
    let short = |commit: &Option<Oid>| commit.map_or("nothing".to_owned(), |commit| commit.short().to_string());
    match &entry.what {
        What::Bind => ("bind", branch.to_string()),
        What::Release => ("release", String::new()),
        What::Ref { old, new } => ("ref", format!("{branch}: {} -> {}", short(old), short(new))),
        What::Denial { rule, refused } => ("denial", format!("{rule}: {refused}")),
        What::Snapshot { changed, .. } if changed.is_empty() => {
            ("snapshot", format!("on {}", if branch.is_empty() { "no branch".into() } else { branch }))
        }
        What::Snapshot { changed, more } => {
            ("snapshot", listed(changed.iter().cloned().chain(std::iter::repeat_n(Name::default(), *more))))
        }
        What::Incident { summary, .. } => ("incident", summary.clone()),
        What::Restore { of } => ("restore", format!("of {of}")),
    }
}
