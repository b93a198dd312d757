//! Verbs that make, move and remove worktrees and repositories.

use std::rc::Rc;

use super::context::{Git, revision};
use super::index::write_somewhere;
use crate::command::Dialect;
use crate::command::machine::{Change, Site, Spot};
use crate::command::options::Args;
use crate::command::programs::for_each;
use crate::command::shell::Head;
use crate::command::text::{Text, basename, is_known, known};
use crate::model::{Name, Op, Paths, Place, RefChange, Target, Worktree};

pub fn worktree(git: &mut Git, args: &Args) {
    match (args.operand(0), args.operands.get(1)) {
        (Some("add"), Some(path)) => add(git, args, path),
        (Some("prune"), _) => git.emit(Op::Prune),
        (Some("lock" | "unlock"), Some(path)) => administer(git, path, false),
        (Some("remove"), Some(path)) => administer(git, path, true),
        (Some("move"), Some(path)) => {
            administer(git, path, true);
            let to = args.operands.get(2).map(|to| if git.is_file(to) { to.child(basename(path)) } else { to.clone() });
            note_newcomer(git, to.and_then(|to| git.shell.resolve(&to)), git.repository.clone());
        }
        _ => {}
    }
}

fn note_newcomer(git: &mut Git, top: Option<Spot>, origin: Option<Worktree>) {
    match top {
        Some(top) => git.shell.machine.note_newcomer(top.path, origin),
        None => git.shell.machine.disturbed = true,
    }
}

fn add(git: &mut Git, args: &Args, path: &Text) {
    git.emit(Op::Unowned);
    let start = args.operand(2);
    let mut make = |name: &str, change| {
        let branch = known(name).map(Name::from);
        git.change_branch(branch.clone(), change);
        branch.map_or(Target::Computed, Target::Branch)
    };
    let current = match (args.value("b"), args.value("B")) {
        (Some(name), _) => make(name, RefChange::Create),
        (_, Some(name)) => make(name, RefChange::Set(revision(start.unwrap_or("HEAD")))),
        _ if args.has("detach") => Target::Detached,
        _ => existing_or_implied(git, start, basename(path)),
    };
    let top = git.shell.resolve(path);
    if let Some(top) = &top {
        Rc::make_mut(&mut git.shell.state.heads)
            .insert(top.path.clone(), Head { current, previous: Some(Target::Computed) });
    }
    note_newcomer(git, top, git.repository.clone());
}

/// Without a start, git takes the branch that is called like the folder, and makes it if need be.
fn existing_or_implied(git: &mut Git, start: Option<&str>, folder: &str) -> Target {
    let name = start.unwrap_or(folder);
    match git.target(name) {
        Some(Target::Branch(branch)) => {
            git.claim(&branch);
            Target::Branch(branch)
        }
        Some(target) if start.is_some() || target == Target::Computed => target,
        _ if start.is_none() || git.is_guessed(name) => {
            git.change_branch(Some(name.into()), RefChange::Create);
            Target::Branch(name.into())
        }
        _ => Target::Computed,
    }
}

fn administer(git: &mut Git, path: &Text, removes: bool) {
    let machine = &git.shell.machine;
    let worktrees = git.repository.iter().flat_map(|of| machine.world.worktrees(of)).collect::<Vec<_>>();
    let mut by_suffix = worktrees.iter().filter(|worktree| is_known(path) && git.ends_with(&worktree.top, path));
    let by_suffix = by_suffix.next().filter(|_| by_suffix.next().is_none() && !path.starts_with('/'));
    let spot = git.shell.resolve(path);
    let (site, top) = match (by_suffix, spot) {
        (Some(worktree), _) => (Site::named(Place::In(worktree.clone())), Some(worktree.top.clone())),
        (None, None) => (Site::COMPUTED, None),
        (None, Some(spot)) => {
            let worktree =
                machine.world.worktree(&spot.path).into_iter().chain(worktrees).find(|it| it.top == spot.path);
            let place = worktree.map_or_else(|| Place::Outside(spot.path.clone()), Place::In);
            (machine.site_of(place, spot.derived), Some(spot.path))
        }
    };
    git.shell.act(site, Op::Administer { removes });
    if let Some(top) = top.filter(|_| removes) {
        git.shell.machine.note(top, Change::Removed);
    }
}

fn make_repository(git: &mut Git, path: &Text) {
    let top = git.shell.resolve(path);
    let is_top = |top: &Spot| git.shell.machine.world.worktree(&top.path).is_some_and(|it| it.top == top.path);
    // Initialising a repository again changes nothing.
    if !top.as_ref().is_some_and(is_top) {
        let site = top.as_ref().map_or(Site::COMPUTED, |top| Site::named(Place::Outside(top.path.clone())));
        git.shell.act(site, Op::Unowned);
        note_newcomer(git, top, None);
    }
}

pub fn init(git: &mut Git, args: &Args) {
    if args.has("separate-git-dir") && args.operands.is_empty() && git.repository.is_some() && git.dir == git.root {
        return git.emit(Op::Administer { removes: true });
    }
    let path = args.operands.first().cloned().or_else(|| git.shell.environment("GIT_DIR"));
    make_repository(git, &path.unwrap_or_else(|| ".".into()));
}

pub fn clone(git: &mut Git, args: &Args) {
    match args.operands.as_slice() {
        [] => {}
        [url] => {
            let name =
                basename(url.trim_end_matches('/').trim_end_matches(".git")).rsplit(':').next().unwrap_or_default();
            make_repository(git, &format!("{name}{}", if args.any("bare mirror") { ".git" } else { "" }).into());
        }
        [.., path] => make_repository(git, path),
    }
}

pub fn submodule(git: &mut Git, args: &Args) {
    let spec =
        if args.operand(0) == Some("foreach") { "+" } else { "f|force n|dry-run j|jobs= depth= reference= filter=" };
    let inner = Args::parse(spec, args.after(1));
    match args.operand(0) {
        None | Some("status" | "summary") => {}
        _ if inner.help => {}
        Some("init" | "sync") => git.emit(Op::Config { key: "submodule".into() }),
        Some("foreach") => foreach(git, &inner.operands),
        Some("update" | "deinit") if inner.has("force") && !inner.operands.is_empty() => {
            git.discard_files(git.paths(&inner.operands));
        }
        Some("update" | "deinit") if inner.has("force") => git.discard_files(Paths::computed()),
        Some(_) => write_somewhere(git),
    }
}

/// Run a command in each submodule. Those are found among the folders near the top level.
fn foreach(git: &mut Git, command: &[Text]) {
    let (mut level, mut submodules) = (Vec::from_iter(git.root.clone()), Vec::new());
    for _ in 0..3 {
        let mut below = Vec::new();
        for dir in level {
            for name in git.shell.list(&dir.path).unwrap_or_default().iter().filter(|name| !name.starts_with('.')) {
                let child = Spot { path: dir.path.join(name.as_str()), ..dir };
                let inner = git.shell.machine.world.kind(&child.path.join(".git"));
                let is_inside = || {
                    git.shell.machine.site(&child).worktree().is_some_and(|it| !it.is_linked() || it.top != child.path)
                };
                match inner {
                    Some(_) if is_inside() => submodules.push(Some(child)),
                    None if git.shell.machine.is_real_directory(&child) => below.push(child),
                    _ => {}
                }
            }
        }
        level = below;
    }
    if submodules.is_empty() {
        submodules.push(None);
    }
    for_each(git.shell, submodules, |shell, dir| {
        shell.state.cwd = dir;
        for name in ["name", "path", "sm_path", "displaypath", "sha1", "toplevel"] {
            shell.state.export(name, Text::unknown());
        }
        match command {
            [script] => shell.new_shell(script, Dialect::Bash, &[], false),
            words => shell.spawn(words),
        };
    });
}
