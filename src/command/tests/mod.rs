//! Tables of commands and their acts. Each command starts in the worktree `a`; `@B` and `@M` are the other two.
//!
//! An act is written as its place and its op. The place is `.` if bare, a worktree's name, a path outside, or `?`.

mod awkward;
mod files;
mod git;
mod spellings;
mod world;

use self::world::Fake;
use super::{Dialect, Reading, Start, read};
use crate::model::{Act, Name, Op, Paths, Place, StashOp, Work};

fn start() -> Start {
    Start { dir: "/m/wt/a".into(), named: false }
}

fn reading(command: &str, dialect: Dialect, config: &[&str]) -> Reading {
    read(&command.replace("@B", "/m/wt/b").replace("@M", "/m"), dialect, &start(), &Fake::new(config)).unwrap()
}

fn paths(paths: &Paths) -> String {
    let shown = |path: &Name| if path.is_empty() { "all".into() } else { path.to_string() };
    let excluded = paths.exclude.iter().map(|path| format!("!{path}"));
    let words = paths.include.iter().map(shown).chain(excluded).chain(paths.computed.then(|| "?".into()));
    format!("[{}]", words.collect::<Vec<_>>().join(" "))
}

fn describe(act: &Act) -> String {
    let flag = |on: bool, name: &str| if on { format!("+{name}") } else { String::new() };
    let place = match &act.place {
        _ if act.bare => ".".into(),
        Place::In(worktree) => worktree.top.file_name().unwrap().display().to_string(),
        Place::Outside(path) => path.display().to_string(),
        Place::Computed => "?".into(),
    };
    let op = match &act.op {
        Op::Run { named } => format!("Run{}", flag(!named, "unnamed")),
        Op::Write { paths: it, replaces } => format!("{}{}", if *replaces { "Replace" } else { "Write" }, paths(it)),
        Op::Delete { paths: it } => format!("Delete{}", paths(it)),
        Op::Stage { paths: it, untracked } => format!("Stage{}{}", paths(it), flag(*untracked, "new")),
        Op::Unstage { paths: it } => format!("Unstage{}", paths(it)),
        Op::Discard(it) => {
            let (verb, kind) = match it.work {
                Work::All | Work::Edits => ("Discard", ""),
                Work::Staged => ("Discard", "+staged"),
                Work::Untracked => ("Clean", "+new"),
                Work::Strays => ("Clean", "+strays"),
                Work::None => ("Clean", ""),
            };
            format!("{verb}{}{kind}{}{}", paths(&it.paths), flag(it.ignored, "ignored"), flag(it.nested, "nested"))
        }
        Op::Commit { paths: it, staged, amend } => {
            format!("Commit{}{}{}", paths(it), flag(!staged, "only"), flag(*amend, "amend"))
        }
        Op::Stash(StashOp::Push { paths: it, untracked }) => format!("Stash{}{}", paths(it), flag(*untracked, "new")),
        Op::Ref { branch, change } => format!("Ref {branch} {change:?}"),
        Op::Overwrite { branch } => format!("Overwrite {branch}"),
        Op::Override(_) => "Override".into(),
        other => format!("{other:?}"),
    };
    format!("{place} {}", op.replace('"', ""))
}

fn acts(reading: &Reading) -> String {
    reading.steps.iter().flat_map(|step| &step.acts).map(describe).collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn check_with(dialect: Dialect, config: &[&str], table: &[(&str, &str)]) {
    let wrong = table.iter().filter_map(|(command, expected)| {
        let found = acts(&reading(command, dialect, config));
        (found != *expected).then(|| format!("\n{command}\n  expected: {expected}\n  found:    {found}"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "in {dialect:?}:{wrong}");
}

/// Check a table in both dialects.
#[track_caller]
fn check(table: &[(&str, &str)]) {
    check_with(Dialect::Bash, &[], table);
    check_with(Dialect::Zsh, &[], table);
}

/// Check that all of `commands` have the same acts.
#[track_caller]
fn check_all(commands: &[&str], expected: &str) {
    check(&commands.iter().map(|command| (*command, expected)).collect::<Vec<_>>());
}
