//! Verbs that bring in or rewrite commits.

use super::context::{Git, is_head, revision};
use crate::command::options::{Args, Spec};
use crate::command::text::{Text, known};
use crate::model::{Integration, Name, Op, Paths, RefChange, Target};

pub const PICK: Spec =
    "continue skip abort quit n|no-commit m|mainline= strategy= X|strategy-option= S|gpg-sign? cleanup=";

/// Record that a stopped operation goes on or ends, if the options say so.
fn concludes(git: &mut Git, args: &Args) -> bool {
    let concludes = args.any("continue skip abort quit retry edit-todo");
    if concludes {
        git.emit(Op::Conclude { abort: args.has("abort") });
    }
    concludes
}

pub fn merging(args: &Args) -> Integration {
    Integration::Merge { commits: !args.any("squash no-commit") && args.switch("commit") != Some(false) }
}

pub fn merge(git: &mut Git, args: &Args) {
    if !concludes(git, args) {
        git.emit(Op::Integrate(merging(args)));
    }
}

pub fn revert(git: &mut Git, args: &Args) {
    if !concludes(git, args) {
        git.emit(Op::Integrate(Integration::Other));
    }
}

pub fn rebase(git: &mut Git, args: &Args) {
    if concludes(git, args) {
        return;
    }
    let from_root = args.has("root");
    if let Some(branch) = args.operand(usize::from(!from_root)) {
        git.switch(git.target(branch).unwrap_or_else(|| Target::Branch(branch.into())));
    }
    let upstream = if from_root { None } else { revision(args.operand(0).unwrap_or("@{upstream}")) };
    let update_refs = args.switch("update-refs").or_else(|| git.flag("rebase.updateRefs")).unwrap_or(false);
    git.emit(Op::Rebase { upstream, onto: args.value("onto").and_then(|onto| revision(onto)), update_refs });
    for script in args.values("exec") {
        git.run_script(script, git.root.clone());
    }
}

/// The local branches at the tips of revision ranges.
fn tips(git: &Git, ranges: &[Text]) -> Vec<Name> {
    let tips = ranges.iter().filter_map(|range| known(range.rsplit("..").next()?));
    let branch = |tip: &str| match tip.trim_start_matches("refs/heads/") {
        tip if tip.is_empty() || is_head(tip) => git.current_branch(),
        tip => git.has_branch(tip).then(|| tip.into()),
    };
    tips.filter_map(branch).collect()
}

/// Older versions only print the updates, but nobody runs those except to pipe them into `update-ref`.
pub fn replay(git: &mut Git, args: &Args) {
    if args.value("ref-action").is_some_and(|action| action.as_str() == "print") {
        return;
    }
    let branches = match args.value("ref").or(args.value("advance")).or(args.value("revert")) {
        Some(branch) => tips(git, std::slice::from_ref(branch)),
        None => tips(git, &args.operands),
    };
    if branches.is_empty() || args.has("contained") {
        git.unknown();
    }
    for branch in branches {
        git.change_branch(Some(branch), RefChange::Set(None));
    }
}

pub fn history(git: &mut Git, args: &Args) {
    let Some(commit) = args.operand(1) else { return };
    let update_refs = args.value("update-refs").is_none_or(|which| which.as_str() != "head");
    let parent = revision(commit).map(|commit| format!("{commit}^"));
    if args.operand(0) == Some("fixup") {
        git.emit(Op::Commit { paths: Paths::default(), staged: true, amend: false });
    }
    // The commit itself is rewritten or dropped, and only those after it are replayed.
    git.emit(Op::Rebase { upstream: revision(commit), onto: parent, update_refs });
}

pub fn filter_branch(git: &mut Git, args: &Args) {
    let everything = args.operands.iter().any(|word| matches!(word.as_str(), "--all" | "--branches"));
    let head = [Text::from("HEAD")];
    let branches = if everything {
        git.branches()
    } else {
        tips(git, if args.operands.is_empty() { &head } else { &args.operands })
    };
    let current = git.current_branch();
    for branch in branches {
        match current.as_ref() == Some(&branch) {
            true => git.emit(Op::Reset { to: None }),
            false => git.change_branch(Some(branch), RefChange::Set(None)),
        }
    }
    git.unknown();
}
