//! Verbs that change refs by name.

use super::context::{Git, is_head, revision};
use super::stash;
use crate::command::machine::Site;
use crate::command::options::Args;
use crate::command::text::{Text, is_known, known};
use crate::model::{Name, Op, Place, RefChange, StashOp, Target};

pub fn branch(git: &mut Git, args: &Args) {
    let named = |git: &Git, index| args.operand(index).and_then(|word| git.branch_named(word));
    let forced = args.any("force M C");
    if args.has("show-current") {
        git.printed = git.current_branch().map(|branch| Text::from(branch.to_string()).line());
    } else if args.has("delete-merged") {
        git.unknown();
    } else if args.any("set-upstream-to unset-upstream edit-description") {
        let branch = if args.operands.is_empty() { git.current_branch() } else { named(git, 0) };
        git.emit(branch.map_or(Op::Unowned, |branch| Op::Config { key: format!("branch.{branch}") }));
    } else if args.any("delete D") && args.has("remotes") {
        git.emit(Op::Unowned);
    } else if args.any("delete D") {
        for index in 0..args.operands.len() {
            git.change_branch(named(git, index), RefChange::Delete);
        }
    } else if args.any("move M copy C") && !args.operands.is_empty() {
        let (old, new) = match args.operands.len() {
            1 => (git.current_branch(), named(git, 0)),
            _ => (named(git, 0), named(git, 1)),
        };
        if args.any("move M") { git.rename(old, new, forced) } else { git.copy(old, new, forced) }
    } else if !args.operands.is_empty() && !args.any("remotes all") {
        let start = revision(args.operand(1).unwrap_or("HEAD"));
        git.change_branch(named(git, 0), if forced { RefChange::Set(start) } else { RefChange::Create });
    }
}

impl Git<'_, '_> {
    fn copy(&mut self, old: Option<Name>, new: Option<Name>, forced: bool) {
        if old.is_none() || old != new {
            let change = if forced { RefChange::Set(old.as_ref().map(Name::to_string)) } else { RefChange::Create };
            self.change_branch(new, change);
        }
    }

    fn rename(&mut self, old: Option<Name>, new: Option<Name>, forced: bool) {
        if old.is_some() && old == new {
            return;
        }
        let is_current = old.is_some() && old == self.current_branch();
        self.change_branch(old.clone(), RefChange::Delete);
        self.copy(old, new.clone(), forced);
        if is_current {
            self.switch(new.map_or(Target::Computed, Target::Branch));
        }
    }

    /// The worktree whose HEAD a ref name stands for.
    fn head_named(&self, name: &str) -> Option<Site> {
        if is_head(name) {
            return Some(self.head.clone());
        }
        let owner = name.strip_suffix("/HEAD").filter(|owner| !owner.starts_with("refs/"))?;
        let mut worktrees = self.shell.machine.world.worktrees(self.repository.as_ref()?).into_iter();
        let worktree = match owner {
            "main-worktree" => worktrees.next(),
            _ => worktrees.find(|worktree| owner.starts_with("worktrees/") && self.ends_with(&worktree.git_dir, owner)),
        };
        worktree.map(|worktree| Site::named(Place::In(worktree)))
    }

    /// Change any ref, by its full name.
    fn update(&mut self, name: &str, change: RefChange, follows: bool) {
        if !is_known(name) {
            return self.unknown();
        }
        if let Some(site) = self.head_named(name) {
            let op = match change {
                _ if !follows => Op::Switch(Target::Detached),
                RefChange::Set(to) => Op::Reset { to },
                RefChange::Create | RefChange::Delete => Op::Reset { to: None },
            };
            return self.shell.act(site, op);
        }
        let name = follows.then(|| self.resolve_ref(name)).flatten().unwrap_or_else(|| self.standard_ref(name));
        match name.ref_branch() {
            Some(branch) => self.change_branch(Some(branch), change),
            None if *name == *b"refs/stash" && change == RefChange::Delete => self.emit(Op::Stash(StashOp::Clear)),
            None => self.emit(Op::Unowned),
        }
    }

    fn point(&mut self, name: &str, target: &str) {
        let to = known(target)
            .and_then(|target| self.standard_ref(target).ref_branch())
            .map_or(Target::Computed, Target::Branch);
        match self.head_named(name) {
            Some(site) if site == self.head => self.switch(to),
            Some(site) => self.shell.act(site, Op::Switch(to)),
            None => self.update(name, RefChange::Set(revision(target)), false),
        }
    }
}

/// Setting a ref to the null id deletes it.
fn set_to(value: &str) -> RefChange {
    let is_null = value.len() >= 40 && value.bytes().all(|byte| byte == b'0');
    if is_null { RefChange::Delete } else { RefChange::Set(revision(value)) }
}

pub fn update_ref(git: &mut Git, args: &Args) {
    let follows = !args.has("no-deref");
    match (args.operand(0), args.operand(1)) {
        _ if args.has("stdin") => update_from_input(git, args.has("z"), follows),
        (Some(name), _) if args.has("d") => git.update(name, RefChange::Delete, follows),
        (Some(name), Some(value)) => git.update(name, set_to(value), follows),
        (Some(words), None) if !is_known(words) => git.unknown(),
        _ => {}
    }
}

pub fn refs(git: &mut Git, args: &Args) {
    let follows = !args.has("no-deref");
    match (args.operand(0), args.operand(1), args.operand(2)) {
        (Some("create"), Some(name), _) => git.update(name, RefChange::Create, follows),
        (Some("update"), Some(name), Some(value)) => git.update(name, set_to(value), follows),
        (Some("delete"), Some(name), _) => git.update(name, RefChange::Delete, follows),
        (Some("rename"), Some(old), Some(new)) => {
            git.update(old, RefChange::Delete, false);
            git.update(new, RefChange::Create, false);
        }
        (Some("migrate"), ..) => git.emit(Op::Unowned),
        _ => {}
    }
}

fn update_from_input(git: &mut Git, null_separated: bool, always_follows: bool) {
    let input = git.shell.take_input();
    let mut records = input.split(if null_separated { '\0' } else { '\n' });
    let mut follows = always_follows;
    while let Some(record) = records.next() {
        let mut words = record.split(' ').map(|word| word.trim_matches('"'));
        let (command, name) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let mut value = || if null_separated { records.next() } else { words.next() }.unwrap_or_default();
        match command {
            _ if !git.shell.budget.words(2) => return git.unknown(),
            "update" => git.update(name, set_to(value()), follows),
            "create" => git.update(name, RefChange::Create, follows),
            "delete" | "symref-delete" => git.update(name, RefChange::Delete, follows && command == "delete"),
            "symref-update" | "symref-create" => git.point(name, value()),
            _ if !is_known(command) => git.unknown(),
            _ => {}
        }
        follows = always_follows && record != "option no-deref";
    }
}

pub fn symbolic_ref(git: &mut Git, args: &Args) {
    match (args.operand(0), args.operand(1)) {
        (Some(name), _) if args.has("delete") => git.update(name, RefChange::Delete, false),
        (Some(name), Some(target)) => git.point(name, target),
        (Some("HEAD"), None) if git.shell.is_heard() => {
            let spelled = |branch: Name| if args.has("short") { branch } else { branch.branch_ref() };
            git.printed = git.current_branch().map(|branch| Text::from(spelled(branch).to_string()).line());
        }
        _ => {}
    }
}

pub fn reflog(git: &mut Git, args: &Args) {
    let Some(subcommand @ ("delete" | "expire" | "drop")) = args.operand(0) else { return };
    // Without a time of its own, expiry is the housekeeping that `gc` does too.
    if subcommand == "expire" && !args.any("expire expire-unreachable") {
        return;
    }
    // It moves no branch, and snapshots keep their reflogs. But the stash is nothing but a reflog.
    if args.has("all") {
        return git.emit(Op::Stash(StashOp::Clear));
    }
    for word in args.after(1) {
        match word.split("@{").next().unwrap_or_default().trim_start_matches("refs/").trim_start_matches("heads/") {
            name if !is_known(name) => git.unknown(),
            "stash" if subcommand == "delete" => git.emit(Op::Stash(StashOp::Drop(stash::entry(Some(word))))),
            "stash" => git.emit(Op::Stash(StashOp::Clear)),
            "" => git.change_branch(git.current_branch(), RefChange::Delete),
            "HEAD" if args.has("updateref") => git.emit(Op::Reset { to: None }),
            name if git.has_branch(name) => git.change_branch(Some(name.into()), RefChange::Delete),
            _ => git.emit(Op::Unowned),
        }
    }
}
