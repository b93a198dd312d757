//! Verbs that move HEAD or put files back.

use super::context::{Git, is_head, revision};
use crate::command::options::Args;
use crate::command::text::{BELOW, Text, has_wildcard, is_among, is_known, known};
use crate::model::{Discard, Name, Op, Paths, RefChange, Target, Work};

/// The branch that `-b`, `-B`, `--orphan` or `--track` makes, which may be computed.
fn new_branch(args: &Args) -> Option<(Option<Name>, RefChange)> {
    let named = |name: &str| known(name).map(Name::from);
    if let Some(name) = args.value("force-create") {
        return Some((named(name), RefChange::Set(revision(args.operand(0).unwrap_or("HEAD")))));
    }
    let tracked = || {
        let upstream = args.operand(0).filter(|_| args.switch("track").is_some())?;
        Some(upstream.trim_start_matches("refs/").trim_start_matches("remotes/").split_once('/')?.1)
    };
    let name = args.value("create").or(args.value("orphan")).map(Text::as_str).or_else(tracked)?;
    Some((named(name), RefChange::Create))
}

impl Git<'_, '_> {
    /// Whether checking out `name` would make it from the remote branch of that name.
    pub fn is_guessed(&self, name: &str) -> bool {
        let mut remotes = self.repository.iter().flat_map(|at| self.shell.machine.world.remotes(at));
        remotes.any(|remote| self.resolve_ref(&format!("refs/remotes/{remote}/{name}")).is_some())
    }

    /// What checking out `word` points HEAD at. `None` if it is no revision.
    pub fn target(&self, word: &str) -> Option<Target> {
        Some(match word {
            "-" | "@{-1}" => self.previous(),
            _ if !is_known(word) || word.starts_with("@{-") => Target::Computed,
            _ if self.has_branch(word) => Target::Branch(word.into()),
            _ if self.is_revision(word) => Target::Detached,
            _ => return None,
        })
    }

    /// Switch as the options and the first operand say.
    fn leave(&mut self, args: &Args, target: Option<Target>) {
        if args.any("force discard-changes") {
            self.discard(Paths::all());
        }
        let target = match (new_branch(args), target, args.operand(0)) {
            (Some((branch, change)), ..) => {
                self.change_branch(branch.clone(), change);
                branch.map_or(Target::Computed, Target::Branch)
            }
            _ if args.has("detach") => Target::Detached,
            (.., None) => return,
            (.., Some(word)) if is_head(word) => return,
            (_, Some(target), _) => target,
            (_, None, Some(name)) => {
                if self.is_guessed(name) {
                    self.change_branch(Some(name.into()), RefChange::Create);
                }
                Target::Branch(name.into())
            }
        };
        self.switch(target);
    }
}

pub fn switch(git: &mut Git, args: &Args) {
    git.leave(args, args.operand(0).and_then(|word| git.target(word)));
}

pub fn checkout(git: &mut Git, args: &Args) {
    if args.any("create force-create orphan detach track") {
        return git.leave(args, None);
    }
    let first = args.operands.first().filter(|first| args.dashes != Some(0) && !first.contains(BELOW));
    let target = first.and_then(|first| git.target(first));
    let specs = args.after(args.dashes.unwrap_or(usize::from(target.is_some())));
    let chosen = git.chosen(args, specs);
    match first {
        _ if specs.is_empty() && !chosen.computed => git.leave(args, target),
        Some(only) if target.is_none() && args.operands.len() == 1 && !git.is_file(only) && !has_wildcard(only) => {
            if git.is_guessed(only) {
                return git.leave(args, None);
            }
            // It is a file that was deleted, or else a branch that an earlier step fetched.
            let may_be_new = git.shell.machine.disturbed;
            git.discard(chosen);
            if may_be_new {
                git.unknown();
                git.note_head(Target::Computed);
            }
        }
        _ => git.discard(chosen),
    }
}

pub fn restore(git: &mut Git, args: &Args) {
    let paths = git.chosen(args, &args.operands);
    match (args.has("staged"), args.has("worktree")) {
        (true, false) => git.emit(Op::Unstage { paths }),
        (true, true) => git.discard(paths),
        (false, _) => git.discard_files(paths),
    }
}

pub fn reset(git: &mut Git, args: &Args) {
    let has_mode = args.any("soft hard merge keep");
    let is_commit =
        |first: &Text| has_mode || git.is_revision(first) || (!git.is_file(first) && first.contains(['~', '^', '@']));
    let revisions = args.dashes.unwrap_or_else(|| usize::from(args.operands.first().is_some_and(is_commit)));
    let specs = args.after(revisions);
    if !specs.is_empty() || args.any("patch pathspec-from-file") {
        git.emit(Op::Unstage { paths: git.chosen(args, specs) });
        if args.dashes.is_none() && revisions == 0 && matches!(specs, [only] if !is_known(only)) {
            git.unknown();
        }
        return;
    }
    let to = args.operand(0).filter(|to| !is_head(to));
    if args.has("hard") {
        git.discard(Paths::all());
    } else if args.has("merge") {
        if to.is_none() {
            git.emit(Op::Conclude { abort: true });
        }
        git.emit(Op::Discard(Discard::of(Work::Staged, Paths::all())));
    } else if !args.has("soft") {
        git.emit(Op::Unstage { paths: Paths::all() });
    }
    if let Some(to) = to {
        git.emit(Op::Reset { to: revision(to) });
    }
}

pub fn bisect(git: &mut Git, args: &Args) {
    match args.operand(0) {
        None => {}
        Some(subcommand) if is_among(subcommand, "log terms view visualize help") => {}
        Some("start") if args.operands.iter().any(|word| word.as_str() == "--no-checkout") => git.emit(Op::Unowned),
        Some("reset") => git.switch(Target::Computed),
        Some(subcommand) => {
            git.switch(Target::Detached);
            if subcommand == "run" {
                git.shell.spawn(args.after(1));
            }
        }
    }
}
