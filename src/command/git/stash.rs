//! `git stash`.

use super::context::Git;
use crate::command::options::Args;
use crate::command::text::is_known;
use crate::model::{Op, Paths, RefChange, StashEntry, StashOp, Target};

/// The entry that `stash@{2}` or `2` stands for.
pub fn entry(word: Option<&str>) -> StashEntry {
    let Some(word) = word.map(|word| word.trim_start_matches("refs/")) else { return StashEntry::Top };
    let number = word.strip_prefix("stash@{").and_then(|rest| rest.strip_suffix('}'));
    match word {
        "stash" => StashEntry::Top,
        // A long run of digits is an abbreviated object id.
        _ => number
            .or((word.len() < 7).then_some(word))
            .and_then(|n| n.parse().ok())
            .map_or(StashEntry::Other, StashEntry::Named),
    }
}

pub fn stash(git: &mut Git, args: &Args) {
    let subcommand = args.operand(0).filter(|_| args.dashes != Some(0));
    let op = match subcommand {
        Some("list" | "show" | "create" | "export") => return,
        Some("store" | "import") => return git.emit(Op::Unowned),
        Some("apply") => StashOp::Apply(entry(args.operand(1))),
        Some("pop") => StashOp::Pop(entry(args.operand(1))),
        Some("drop") => StashOp::Drop(entry(args.operand(1))),
        Some("clear") => StashOp::Clear,
        Some("branch") => {
            let branch = args.operand(1).and_then(|name| git.branch_named(name));
            git.emit(Op::Stash(StashOp::Pop(entry(args.operand(2)))));
            git.change_branch(branch.clone(), RefChange::Create);
            return git.switch(branch.map_or(Target::Computed, Target::Branch));
        }
        Some(word) if !is_known(word) => return git.unknown(),
        _ => {
            let specs =
                if subcommand == Some("save") { &[] } else { args.after(usize::from(subcommand == Some("push"))) };
            let paths = match git.chosen(args, specs) {
                _ if args.has("staged") => Paths::computed(),
                chosen if specs.is_empty() && !chosen.computed => Paths::all(),
                chosen => chosen,
            };
            StashOp::Push { paths, untracked: args.any("include-untracked all") }
        }
    };
    git.emit(Op::Stash(op));
}
