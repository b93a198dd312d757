//! `fetch`, `pull` and `push`.

use super::config::is_true;
use super::context::{Git, is_head, revision};
use super::history::merging;
use crate::command::options::{Args, Spec};
use crate::command::text::{Text, glob_matches, is_known};
use crate::model::{Integration, Name, Op, RefChange, Worktree};

pub const FETCH: Spec = "dry-run all multiple r|rebase? ff ff-only squash commit depth= deepen= shallow-since= \
    shallow-exclude= j|jobs= refmap= filter= upload-pack= negotiation-tip= o|server-option= s|strategy= \
    X|strategy-option= S|gpg-sign? negotiation-restrict= negotiation-include= cleanup=";

/// `[+]source[:destination]`.
struct Refspec<'a> {
    forced: bool,
    source: &'a str,
    destination: Option<&'a str>,
}

impl<'a> Refspec<'a> {
    fn parse(text: &'a str) -> Self {
        let rest = text.trim_start_matches('+');
        let (source, destination) = rest.rsplit_once(':').map_or((rest, None), |(from, to)| (from, Some(to)));
        Self { forced: text.starts_with('+'), source, destination }
    }
}

/// The branch, or pattern of branches, that a refspec's destination stands for.
fn branch_part(destination: &str) -> Option<&str> {
    match destination.strip_prefix("refs/heads/").or(destination.strip_prefix("heads/")) {
        Some(branch) => Some(branch),
        None if destination == "refs/*" => Some("*"),
        None if ["refs/", "tags/", "remotes/"].iter().any(|prefix| destination.starts_with(prefix)) => None,
        None => Some(destination).filter(|branch| !branch.is_empty()),
    }
}

impl Git<'_, '_> {
    /// Whether a remote is a path into this same repository.
    fn is_this_repository(&self, remote: &Text) -> bool {
        let is_same =
            |there: Worktree| self.repository.as_ref().is_some_and(|here| here.common_dir() == there.common_dir());
        let path = remote.with(remote.trim_start_matches("file://"));
        let world = self.shell.machine.world;
        let dir = path.starts_with(['.', '/']).then(|| self.shell.resolve(&path)).flatten();
        let there = dir.and_then(|dir| {
            world.worktree(&dir.path).filter(|it| it.top == dir.path).or_else(|| world.worktree_of_git_dir(&dir.path))
        });
        remote.as_str() == "." || there.is_some_and(is_same)
    }

    /// Change each local branch that a name or pattern stands for.
    fn change_matching(&mut self, pattern: &str, change: RefChange) {
        if !pattern.contains('*') {
            return self.change_branch(is_known(pattern).then(|| pattern.into()), change);
        }
        for branch in self.branches().into_iter().filter(|branch| glob_matches(pattern, &**branch)) {
            self.change_branch(Some(branch), RefChange::Set(None));
        }
    }

    fn branch_setting(&self, name: &str) -> Option<Text> {
        self.config(&format!("branch.{}.{name}", self.current_branch()?)).pop()
    }
}

pub fn fetch(git: &mut Git, args: &Args) {
    git.shell.machine.disturbed = true;
    // Configured refspecs that update local branches are a mirror's, and its `fetch` must keep working.
    let Some((remote, refspecs)) = args.operands.split_first().filter(|_| !args.any("all multiple")) else { return };
    if args.values("refmap").any(|map| Refspec::parse(map).destination.and_then(branch_part).is_some()) {
        git.unknown();
    }
    for refspec in refspecs.iter().map(|text| Refspec::parse(text)) {
        if let Some(branch) = refspec.destination.and_then(branch_part) {
            let to = git.is_this_repository(remote).then(|| revision(refspec.source)).flatten();
            git.change_matching(branch, RefChange::Set(to));
        }
    }
}

pub fn pull(git: &mut Git, args: &Args) {
    fetch(git, args);
    let configured =
        || git.branch_setting("rebase").or_else(|| git.config("pull.rebase").pop()).is_some_and(|it| is_true(&it));
    let rebases = match args.switch("rebase") {
        _ if args.has("ff-only") => false,
        Some(on) => on && args.value("rebase").is_none_or(|value| is_true(value)),
        None => configured(),
    };
    let update_refs = rebases && git.flag("rebase.updateRefs") == Some(true);
    git.emit(Op::Integrate(if rebases { Integration::PullRebase { update_refs } } else { merging(args) }));
}

pub fn push(git: &mut Git, args: &Args) {
    let configured = || {
        let default = || git.config("remote.pushDefault").pop();
        git.branch_setting("pushRemote").or_else(default).or_else(|| git.branch_setting("remote"))
    };
    let remote =
        args.operands.first().or(args.value("repo")).cloned().or_else(configured).unwrap_or_else(|| "origin".into());
    let setting = |name| git.config(&format!("remote.{}.{name}", remote.as_str()));
    let mut refspecs = args.after(1).to_vec();
    if args.has("mirror") || (refspecs.is_empty() && setting("mirror").pop().is_some_and(|value| is_true(&value))) {
        refspecs = vec!["+refs/*:refs/*".into()];
    } else if args.has("all") {
        refspecs = vec!["refs/heads/*:refs/heads/*".into()];
    } else if refspecs.is_empty() && !args.has("tags") {
        refspecs = setting("push");
        if refspecs.is_empty() {
            refspecs.push("HEAD".into());
        }
    }

    let is_local = git.is_this_repository(&remote);
    let before = git.shell.acts().len();
    for refspec in refspecs.iter().map(|text| Refspec::parse(text)).filter(|refspec| !refspec.source.starts_with('^')) {
        let deletes = args.has("delete") || (refspec.source.is_empty() && refspec.destination != Some(""));
        let prunes = args.has("prune") && refspec.source.contains('*');
        if !(is_local || deletes || prunes || refspec.forced || args.any("force force-with-lease")) {
            continue;
        }
        let destination = destination(git, &refspec, args);
        match branch_part(&destination) {
            None => {}
            Some(branch) if is_local => {
                git.change_matching(
                    branch,
                    if deletes { RefChange::Delete } else { RefChange::Set(revision(refspec.source)) },
                );
            }
            Some(branch) if is_known(branch) => git.emit(Op::Overwrite { branch: branch.into() }),
            Some(_) => git.unknown(),
        }
    }
    if git.shell.acts().len() == before {
        git.emit(Op::Unowned);
    }
}

/// The ref that a push goes to.
fn destination(git: &Git, refspec: &Refspec, args: &Args) -> Text {
    let source = match (refspec.source, refspec.destination) {
        ("", Some("")) => return "*".into(),
        (_, Some(destination)) => return destination.into(),
        (source, None) if args.has("delete") => return source.into(),
        (source, None) => source,
    };
    let branch = if is_head(source) { git.current_branch().as_ref().map(Name::to_string) } else { Some(source.into()) };
    let Some(branch) = branch else { return Text::unknown() };
    let is_implied = args.operands.len() < 2;
    match git.config("push.default").pop().as_deref() {
        Some("matching") if is_implied => "*".into(),
        Some("upstream" | "tracking") if is_implied || !is_head(source) => {
            git.config(&format!("branch.{branch}.merge")).pop().unwrap_or_else(|| branch.into())
        }
        _ if !is_head(source) && git.resolve_ref(&format!("refs/tags/{branch}")).is_some() => {
            format!("refs/tags/{branch}").into()
        }
        _ => branch.into(),
    }
}
