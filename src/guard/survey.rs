//! A tool call as acts. The reader says what a command does; this adds what that means in a repository:
//! a submodule is part of its worktree, a folder may hold worktrees, and files in `.git` are refs or state.

mod respell;

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Machine, Wiring, outermost};
use crate::command::{self, Ends, Limit, Reading, Start, Step, World};
use crate::model::{Act, Discard, Name, Op, Paths, Place, RefChange, Tool, ToolCall, Went, Worktree};
use crate::os::files;
use crate::repo::locate;
use crate::store::State;

pub struct Survey {
    pub steps: Vec<Step>,
    /// Where it leaves a shell that outlives it, if it moves at all.
    pub went: Option<Went>,
    /// The directory in which the call starts.
    pub dir: PathBuf,
}

impl Survey {
    /// `home` is any worktree of the agent's own repository.
    pub fn of(machine: &Machine, call: &ToolCall, cwd: &Path, home: Option<&Worktree>) -> Result<Self, Limit> {
        let start = Start {
            dir: machine.canonical(&call.dir.as_ref().map_or_else(|| cwd.to_owned(), |dir| cwd.join(dir))),
            named: call.dir.is_some(),
        };
        let edit = |path: &Path, removes, replaces| command::edit(path, removes, replaces, &start, machine);
        let here = |op| {
            let place = machine.worktree(&start.dir).map_or_else(|| Place::Outside(start.dir.clone()), Place::In);
            Act { place, bare: !start.named, op }
        };
        let single = |acts| Reading { steps: vec![Step { text: String::new(), acts }], ..Reading::default() };
        let Reading { mut steps, ends, added } = match &call.tool {
            Tool::Shell { command, dialect } => command::read(command, *dialect, &start, machine)?,
            Tool::Opaque => Reading { ends: Ends::Computed, ..single(vec![here(Op::Run { named: true })]) },
            Tool::Edit { path, replaces } => single(vec![edit(path, false, *replaces)]),
            Tool::Patch(text) => {
                single(command::patch_paths(text).iter().map(|(path, removes)| edit(path, *removes, false)).collect())
            }
            Tool::Enter { path, resets } => {
                single(home.and_then(|home| entering(machine, home, path, resets.as_deref())).into_iter().collect())
            }
            Tool::Exit { removes: true } => {
                let branch = machine.worktree(&start.dir).and_then(|at| machine.branch(&at));
                let ops = [Op::Administer { removes: true }]
                    .into_iter()
                    .chain(branch.map(|branch| Op::Ref { branch, change: RefChange::Delete }));
                single(ops.map(here).filter(|act| act.worktree().is_some_and(Worktree::is_linked)).collect())
            }
            Tool::Other { name, input } => {
                let is_named = |act: &Act| {
                    let mut guards = act.worktree().into_iter().chain(home).filter_map(|at| machine.guard(at).ok());
                    guards.any(|guard| guard.repo.settings.is_mutating(name))
                };
                single(
                    path_arguments(input, false)
                        .into_iter()
                        .map(|path| edit(Path::new(path), false, true))
                        .filter(is_named)
                        .collect(),
                )
            }
            Tool::Exit { removes: false } | Tool::Spawn { .. } | Tool::StopTask(_) => Reading::default(),
        };
        let added: Vec<Worktree> =
            added.iter().map(|(top, origin)| locate::foreseen(origin.common_dir(), top)).collect();
        let added_around = |path: &Path| added.iter().rfind(|worktree| path.starts_with(&worktree.top));
        let place = |act: Act| match &act.place {
            Place::Outside(path) => added_around(path).map_or(act.clone(), |at| move_into(at, path, &act)),
            Place::In(_) | Place::Computed => act,
        };
        respell::paths(machine, &mut steps);
        for step in &mut steps {
            step.acts = std::mem::take(&mut step.acts)
                .into_iter()
                .flat_map(|act| interpret(machine, place(act), home))
                .collect();
        }
        respell::branches(machine, &mut steps);
        let went = match ends {
            Ends::Unmoved => None,
            Ends::In(dir) => {
                Some(added_around(&dir).cloned().or_else(|| machine.around(&dir)).map_or(Went::Nowhere, Went::To))
            }
            Ends::Computed => Some(Went::Somewhere),
        };
        Ok(Self { steps, went, dir: start.dir })
    }

    pub fn acts(&self) -> Vec<Act> {
        self.steps.iter().flat_map(|step| &step.acts).cloned().collect()
    }
}

fn entering(machine: &Machine, home: &Worktree, path: &Path, resets: Option<&str>) -> Option<Act> {
    let main = locate::primary(home.common_dir());
    let path = machine.canonical(&main.top.join(path));
    let (at, op) = match machine.worktree(&path).filter(|found| resets.is_none() || found.top == path) {
        Some(found) => (found, Op::Enter),
        None => (main, Op::Ref { branch: resets?.into(), change: RefChange::Set(None) }),
    };
    Some(Act { place: Place::In(at), bare: false, op })
}

/// The strings of a tool's input that are paths, by their key or because they are absolute.
fn path_arguments(input: &Value, is_path: bool) -> Vec<&str> {
    let names_path = |key: &str| {
        ["path", "file", "dir", "folder", "source", "dest", "target"]
            .iter()
            .any(|word| key.to_lowercase().contains(word))
    };
    match input {
        Value::String(text) if (is_path || text.starts_with('/')) && !text.is_empty() && !text.contains('\n') => {
            vec![text]
        }
        Value::Array(items) => items.iter().flat_map(|item| path_arguments(item, is_path)).collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, value)| path_arguments(value, names_path(key))).collect()
        }
        _ => Vec::new(),
    }
}

fn interpret(machine: &Machine, act: Act, home: Option<&Worktree>) -> Vec<Act> {
    let act = lift_out_of_submodule(act);
    let removal = |worktree| Act { place: Place::In(worktree), bare: false, op: Op::Administer { removes: true } };
    let mut acts = match (&act.op, &act.place) {
        (Op::Prune, Place::In(at)) => {
            let is_prunable =
                |worktree: &Worktree| !locate::is_present(worktree) && !files::exists(&worktree.git_dir.join("locked"));
            return locate::linked(at.common_dir()).filter(is_prunable).map(removal).collect();
        }
        (Op::Write { paths, .. } | Op::Delete { paths }, Place::In(at))
            if !paths.include.is_empty()
                && paths.include.iter().all(|path| at.absolute(path).starts_with(at.common_dir())) =>
        {
            return paths
                .include
                .iter()
                .flat_map(|path| in_git_dir(at, &at.absolute(path), matches!(act.op, Op::Delete { .. })))
                .collect();
        }
        (Op::Delete { paths } | Op::Discard(Discard { paths, nested: true, .. }), place) => {
            worktrees_below(machine, place, paths, home)
        }
        _ => Vec::new(),
    };
    if let (Op::Discard(Discard { ignored: false, .. }), Place::In(at)) = (&act.op, &act.place) {
        let is_ignored =
            |inner: &Worktree| machine.guard(at).ok()?.repo.is_ignored(at, &at.relative(&inner.top)?, true).ok();
        acts.retain(|act| act.worktree().and_then(is_ignored) == Some(false));
    }
    acts.push(act);
    acts
}

/// Whatever is done in a submodule changes the files of the worktree around it.
fn lift_out_of_submodule(act: Act) -> Act {
    let Some((inner, outer)) = act.worktree().and_then(|inner| Some((inner, outermost(locate::superproject(inner)?))))
    else {
        return act;
    };
    let whole = Op::Write { paths: Paths { computed: true, ..Paths::all() }, replaces: false };
    let op = match &act.op {
        Op::Run { .. } | Op::Override(_) | Op::Write { .. } | Op::Delete { .. } | Op::Discard(_) => act.op.clone(),
        Op::Config { .. } | Op::Prune | Op::Unowned | Op::Overwrite { .. } => Op::Unowned,
        _ => whole,
    };
    move_into(&outer, &inner.top, &Act { op, ..act.clone() })
}

/// An act whose files are relative to `root`, as one in the worktree around that.
fn move_into(worktree: &Worktree, root: &Path, act: &Act) -> Act {
    let (prefix, mut op) = (worktree.relative(root).unwrap_or_default(), act.op.clone());
    if let Some(paths) = op.files_mut() {
        paths.move_below(&prefix);
    }
    Act { place: Place::In(worktree.clone()), bare: act.bare, op }
}

/// What deleting `paths` does to the worktrees that lie below them.
fn worktrees_below(machine: &Machine, place: &Place, paths: &Paths, home: Option<&Worktree>) -> Vec<Act> {
    let (root, at) = match place {
        Place::In(at) => (&at.top, Some(at)),
        Place::Outside(root) => (root, None),
        Place::Computed => return Vec::new(),
    };
    let dirs: Vec<PathBuf> =
        paths.include.iter().map(|path| root.join(path.as_path())).filter(|path| path.is_dir()).collect();
    if dirs.is_empty() && !paths.has_glob() {
        return Vec::new();
    }
    // Repositories are found around the agent, around the target, and directly in a folder that is in none.
    let inside = dirs.iter().filter(|_| at.is_none()).flat_map(|dir| files::list(dir).into_iter().take(256));
    let mut repositories: Vec<Worktree> =
        inside.filter(|dir| files::exists(&dir.join(".git"))).filter_map(|dir| locate::worktree(&dir)).collect();
    repositories.extend(at.into_iter().chain(home).cloned());
    repositories.sort_by(|left, right| left.common_dir().cmp(right.common_dir()));
    repositories.dedup_by(|left, right| left.common_dir() == right.common_dir());

    let relative = |path: &Path| path.strip_prefix(root).ok().map(Name::from_path);
    let mut acts = Vec::new();
    for worktree in repositories.iter().flat_map(|any| machine.worktrees(any)).filter(|worktree| !worktree.is_bare()) {
        let is_whole = |dir: &Path| relative(dir).is_some_and(|dir| paths.contains(&dir));
        let op = if is_whole(&worktree.top) || is_whole(&worktree.git_dir) {
            Op::Administer { removes: true }
        } else if let Some(prefix) = relative(&worktree.top).filter(|_| Some(&worktree) != at && paths.has_glob())
            && machine
                .guard(&worktree)
                .is_ok_and(|guard| guard.repo.has_file(&worktree, &|file| paths.contains(&prefix.join(file))))
        {
            Op::Delete { paths: Paths::computed() }
        } else {
            continue;
        };
        acts.push(Act { place: Place::In(worktree), bare: false, op });
    }
    acts
}

/// What writing or deleting a file in the common git directory amounts to.
fn in_git_dir(at: &Worktree, path: &Path, deletes: bool) -> Vec<Act> {
    let common = at.common_dir();
    let act = |worktree: &Worktree, op| Act { place: Place::In(worktree.clone()), bare: false, op };
    let is_hit = |dir: &Path| deletes && dir.starts_with(path);
    let name = Name::from_path(path.strip_prefix(common).unwrap_or(path));
    if path.starts_with(State::of(common).dir()) || Wiring::of(common).owns(path) {
        return vec![act(at, Op::Override("writing into the guard's own state"))];
    } else if let Some(branch) = name.ref_branch().filter(|branch| !branch.ends_with(b".lock")) {
        return vec![act(
            at,
            Op::Ref { branch, change: if deletes { RefChange::Delete } else { RefChange::Set(None) } },
        )];
    } else if *name == *b"config" {
        return vec![act(at, Op::Config { key: String::new() })];
    }
    let own_state = Op::Write { paths: Paths { computed: true, ..Paths::one(".git".into()) }, replaces: false };
    let linked = locate::linked(common).filter_map(|worktree| match &worktree.git_dir {
        dir if is_hit(dir) => Some(act(&worktree, Op::Administer { removes: true })),
        dir => path.starts_with(dir).then(|| act(&worktree, own_state.clone())),
    });
    let is_primarys = ["index", "index.lock", "HEAD", "MERGE_HEAD", "rebase-merge", "rebase-apply"]
        .iter()
        .any(|own| name.is_within(own.as_bytes()));
    linked.chain((is_primarys || is_hit(common)).then(|| act(&locate::primary(common), own_state.clone()))).collect()
}
