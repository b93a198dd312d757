//! GitHub's `gh`, as far as it changes the local repository.

use super::context::Git;
use crate::command::options::Args;
use crate::command::programs::unheard;
use crate::command::shell::{Shell, Status};
use crate::command::text::{Text, is_among, is_known};
use crate::model::{Name, Op, Paths, RefChange, Target};

const OPTIONS: &str = "R|repo= b|body|branch= F|body-file= t|subject= A|author-email= match-head-commit= f|force \
    detach d|delete-branch auto";

/// Commands that work on GitHub alone, but for the subcommands in [`LOCAL`].
const REMOTE: &str = "pr issue api run workflow release repo search status auth browse label gist project secret \
    variable cache ruleset org config help version";
const LOCAL: &str = "clone fork sync download develop set-default rename";

pub fn gh(shell: &mut Shell, _: &str, words: &[Text]) -> Status {
    let args = Args::parse(OPTIONS, words);
    match (args.operand(0), args.operand(1)) {
        _ if args.help => {}
        (Some("pr"), Some("checkout" | "co")) => checkout(&mut Git::new(shell), &args, args.operand(2)),
        (Some("co"), request) => checkout(&mut Git::new(shell), &args, request),
        (Some("pr"), Some("merge" | "close")) if args.has("delete-branch") && !args.has("auto") => {
            delete_branch(&mut Git::new(shell), &args);
        }
        (Some(command), subcommand)
            if !is_among(command, REMOTE) || subcommand.is_some_and(|it| is_among(it, LOCAL)) =>
        {
            return shell.run_unknown(true);
        }
        _ => {}
    }
    unheard(shell)
}

/// The branch of a pull request, if that is what names it.
fn branch_of(request: &str) -> Option<Name> {
    let is_number = request.trim_start_matches('#').bytes().all(|byte| byte.is_ascii_digit());
    (is_known(request) && !is_number && !request.contains(':')).then(|| request.into())
}

fn checkout(git: &mut Git, args: &Args, request: Option<&str>) {
    let branch = args.value("branch").map(Text::as_str).or(request).and_then(branch_of);
    if args.has("force") {
        git.discard(Paths::all());
    }
    if args.has("detach") {
        return git.switch(Target::Detached);
    }
    git.change_branch(branch.clone(), RefChange::Set(None));
    git.switch(branch.map_or(Target::Computed, Target::Branch));
}

/// `gh` leaves the branch for the base branch if it is checked out, then deletes it here and on the remote.
fn delete_branch(git: &mut Git, args: &Args) {
    let current = git.current_branch();
    let Some(branch) = args.operand(2).map_or(current.clone(), branch_of) else { return git.unknown() };
    if !args.has("repo") {
        if current.as_ref() == Some(&branch) {
            git.switch(Target::Computed);
        }
        git.change_branch(Some(branch.clone()), RefChange::Delete);
    }
    git.emit(Op::Overwrite { branch });
}
