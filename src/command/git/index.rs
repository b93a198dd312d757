//! Verbs that change the index and the files, and `commit`.

use super::context::Git;
use super::pathspec::or_here;
use crate::command::machine::Presence;
use crate::command::options::Args;
use crate::command::programs::{Effect, touch};
use crate::command::text::{Text, basename, is_among, known};
use crate::model::{Discard, Op, Paths, Syntax, Work, ignore_patterns};

pub fn write_somewhere(git: &mut Git) {
    git.emit(Op::Write { paths: Paths::computed(), replaces: false });
}

pub fn add(git: &mut Git, args: &Args) {
    if args.has("resolved") {
        return git.emit(Op::Stage { paths: Paths::computed(), untracked: false });
    }
    let chosen = git.chosen(args, &args.operands);
    let paths = if args.operands.is_empty() && !chosen.computed && args.any("all update no-ignore-removal") {
        Paths::all()
    } else {
        chosen
    };
    git.emit(Op::Stage { paths, untracked: !args.any("update renormalize patch edit") });
}

pub fn rm(git: &mut Git, args: &Args) {
    let paths = git.chosen(args, &or_here(&args.operands));
    if args.has("cached") {
        return git.emit(Op::Unstage { paths });
    }
    git.emit(Op::Delete { paths: paths.clone() });
    git.emit(Op::Stage { paths, untracked: false });
}

pub fn mv(git: &mut Git, args: &Args) {
    let Some((target, sources)) = args.operands.split_last() else { return };
    let into_directory = git.shell.presence(target) == Presence::Directory;
    let name = |source: &Text| if into_directory { target.child(basename(source)) } else { target.clone() };
    let names: Vec<_> = sources.iter().map(name).collect();
    git.emit(Op::Delete { paths: git.paths(sources) });
    git.emit(Op::Write { paths: git.paths(&names), replaces: args.has("force") });
    git.emit(Op::Stage { paths: git.paths(&[sources, &names].concat()), untracked: false });
}

pub fn clean(git: &mut Git, args: &Args) {
    if !args.any("force interactive") && git.flag("clean.requireForce") != Some(false) {
        return;
    }
    let mut paths = git.chosen(args, &or_here(&args.operands));
    let enters_dirs = args.has("d") || !args.operands.is_empty();
    let work = match args.has("X") {
        true => Work::None,
        false if enters_dirs || git.here() != Paths::all() => Work::Untracked,
        false => Work::Strays,
    };
    // With `-X` a pattern adds to what is removed.
    for pattern in args.values("exclude").filter(|_| !args.has("X")) {
        let Some(pattern) = known(pattern) else {
            paths = Paths::computed();
            break;
        };
        paths.syntax = Syntax::Pathspec;
        paths.exclude.extend(ignore_patterns(pattern.as_bytes()));
    }
    let nested = args.count("force") > 1 && enters_dirs;
    git.emit(Op::Discard(Discard { paths, work, ignored: args.any("x X"), nested }));
}

pub fn commit(git: &mut Git, args: &Args) {
    let paths = if args.has("all") { Paths::all() } else { git.chosen(args, &args.operands) };
    let rewords = args.value("fixup").is_some_and(|commit| commit.starts_with("reword:"));
    let only = args.any("only pathspec-from-file") || rewords || !args.operands.is_empty();
    git.emit(Op::Commit { paths, staged: !only || args.has("include"), amend: args.has("amend") });
}

pub fn apply(git: &mut Git, args: &Args) {
    if args.any("check stat numstat summary") && !args.has("apply") {
        return;
    }
    if !args.has("cached") {
        write_somewhere(git);
    }
    if args.any("cached index 3way") {
        git.emit(Op::Unstage { paths: Paths::computed() });
    }
}

pub fn update_index(git: &mut Git, args: &Args) {
    if args.any("cacheinfo index-info again stdin") {
        git.emit(Op::Unstage { paths: Paths::computed() });
    } else if args.has("force-remove") || (args.unlisted && !args.has("add")) {
        // Flags such as `--skip-worktree` take nothing from the files.
        git.emit(Op::Unstage { paths: git.paths(&args.operands) });
    } else {
        git.emit(Op::Stage { paths: git.paths(&args.operands), untracked: args.has("add") });
    }
}

pub fn read_tree(git: &mut Git, args: &Args) {
    if args.has("u") && args.has("reset") {
        return git.discard(Paths::all());
    }
    git.emit(Op::Unstage { paths: if args.has("prefix") { Paths::computed() } else { Paths::all() } });
    if args.has("u") {
        write_somewhere(git);
    }
}

pub fn checkout_index(git: &mut Git, args: &Args) {
    let paths = if args.has("all") { git.here() } else { git.chosen(args, &args.operands) };
    match args.value("prefix") {
        Some(prefix) => {
            git.shell.state.cwd = git.root.clone();
            touch(git.shell, &Text::somewhere_below(prefix), Effect::Write { replaces: args.has("force") });
        }
        None if args.has("force") => git.discard_files(paths),
        None => write_somewhere(git),
    }
}

pub fn merge_file(git: &mut Git, args: &Args) {
    if let Some(path) = args.operands.first() {
        touch(git.shell, path, Effect::CHANGE);
    }
}

pub fn sparse_checkout(git: &mut Git, args: &Args) {
    match args.operand(0) {
        None | Some("list" | "check-rules") => {}
        Some("clean") => git.emit(Op::Discard(Discard::of(Work::All, Paths::computed()))),
        Some(_) => write_somewhere(git),
    }
}

pub fn lfs(git: &mut Git, args: &Args) {
    match args.operand(0) {
        Some("pull" | "checkout") => write_somewhere(git),
        Some(subcommand) if !is_among(subcommand, "ls-files status env version locks logs fetch") => git.unknown(),
        _ => {}
    }
}
