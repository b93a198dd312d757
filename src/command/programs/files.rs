//! Programs that make, copy, move and delete files.

use super::effect::{Effect, touch, touch_all};
use crate::command::machine::{Change, Presence};
use crate::command::options::{Args, Spec};
use crate::command::shell::Shell;
use crate::command::text::{BELOW, HOLE, Text, basename, dirname, is_known};

pub const COPY: Spec = "t|target-directory= T|no-target-directory S|suffix= n|no-clobber no-dereference s|symbolic \
    f|force r|R|recursive a|archive parents h";
pub const INSTALL: Spec = "t|target-directory= T|no-target-directory S|suffix= m|mode= o|owner= g|group= \
    d|directory B= f=";
pub const RSYNC: Spec = "n|dry-run list-only del|delete delete-before delete-during delete-delay delete-after \
    delete-excluded remove-source-files exclude= exclude-from= include= include-from= f|filter= files-from= e|rsh= \
    chmod= chown= link-dest= backup-dir= log-file= max-size= min-size= timeout= bwlimit= T|temp-dir= R|relative h";

pub fn rm(shell: &mut Shell, args: &Args) {
    for path in &args.operands {
        let is_directory = || shell.spot(path).is_some_and(|spot| shell.machine.is_real_directory(&spot));
        let is_refused = matches!(basename(path), "." | "..") || (!args.has("recursive") && is_directory());
        if !is_refused {
            touch(shell, path, Effect::Delete);
        }
    }
}

pub fn mkdir(shell: &mut Shell, words: &[Text]) -> Option<Text> {
    let args = Args::parse("m|mode= p|parents", words);
    for path in &args.operands {
        match shell.resolve(path) {
            Some(spot) => shell.machine.note(spot.path, Change::Directory),
            None => shell.machine.disturbed = true,
        }
    }
    (args.has("parents") && !args.unlisted).then(Text::default)
}

/// Each source of `cp`, `mv` or `ln`, and the name that it gets.
fn transfers(shell: &Shell, args: &Args) -> Vec<(Text, Text)> {
    let (target, sources) = match (args.value("target-directory"), args.operands.split_last()) {
        (Some(dir), _) => (dir, &args.operands[..]),
        (None, Some(split)) => split,
        (None, None) => return Vec::new(),
    };
    let into_directory = !args.has("no-target-directory")
        && (args.has("target-directory") || sources.len() > 1 || shell.presence(target) == Presence::Directory);
    let name = |source: &Text| match basename(source) {
        _ if !into_directory || !is_known(target) => target.clone(),
        _ if !is_known(source) => Text::somewhere_below(target),
        _ if args.has("parents") => target.child(source),
        name => target.child(name),
    };
    sources.iter().map(|source| (source.clone(), name(source))).collect()
}

pub fn mv(shell: &mut Shell, args: &Args) {
    let transfers = transfers(shell, args);
    for (source, _) in &transfers {
        touch(shell, source, Effect::Delete);
    }
    for (_, name) in &transfers {
        touch(shell, name, Effect::Rename { replaces: !args.has("no-clobber") });
    }
}

/// BSD's `cp -R dir/ target` copies what is in `dir`, and GNU's the directory itself. Either may be on `PATH`.
pub fn cp(shell: &mut Shell, args: &Args) {
    let may_be_bsd = args.any("recursive archive") && !args.any("target-directory no-target-directory parents");
    if let Some((target, sources)) = args.operands.split_last()
        && may_be_bsd
        && shell.presence(target) == Presence::Directory
    {
        for source in sources.iter().filter(|source| source.ends_with('/') && basename(source) != ".") {
            copy(shell, source, target, Effect::Write { replaces: !args.has("no-clobber") });
        }
    }
    gnu_cp(shell, args);
}

pub fn gnu_cp(shell: &mut Shell, args: &Args) {
    for (source, name) in transfers(shell, args) {
        copy(shell, &source, &name, Effect::Write { replaces: !args.has("no-clobber") });
    }
}

/// The names in a directory, if they are known.
fn entries(shell: &mut Shell, dir: &Text) -> Option<Vec<Text>> {
    let dir = shell.resolve(dir).filter(|dir| shell.machine.world.kind(&dir.path).is_some())?;
    shell.list(&dir.path)
}

/// A directory that is copied onto another leaves the rest of that one alone.
fn copy(shell: &mut Shell, source: &Text, name: &Text, effect: Effect) {
    if shell.presence(name) != Presence::Directory {
        return touch(shell, name, effect);
    }
    match entries(shell, source) {
        Some(entries) => {
            for entry in &entries {
                touch(shell, &name.child(entry), effect);
            }
        }
        None => touch(shell, &Text::somewhere_below(name), effect),
    }
}

pub fn install(shell: &mut Shell, args: &Args) {
    if args.has("directory") {
        mkdir(shell, &args.operands);
    } else {
        gnu_cp(shell, args);
    }
}

pub fn ln(shell: &mut Shell, args: &Args) {
    let is_link = |path: &Text| shell.spot(path).is_some_and(|spot| !shell.machine.is_real_directory(&spot));
    let links = match args.operands.as_slice() {
        [source] if !args.has("target-directory") => vec![(source.clone(), basename(source).into())],
        // For `ln`, `-n` and BSD's `-h` mean that a link to a directory is replaced, not entered.
        [source, name] if args.any("no-clobber no-dereference h") && is_link(name) => {
            vec![(source.clone(), name.clone())]
        }
        _ => transfers(shell, args),
    };
    for (source, name) in links {
        touch(shell, &name, Effect::Rename { replaces: args.has("force") });
        let target = if source.starts_with('/') { source } else { name.with(dirname(&name)).child(&source) };
        if let (true, Some(link), Some(target)) = (args.has("symbolic"), shell.spot(&name), shell.resolve(&target)) {
            let link = shell.machine.entry(&link);
            shell.machine.note(link.path, Change::Link(target.path));
        }
    }
}

pub fn rsync(shell: &mut Shell, args: &Args) {
    let is_remote = |path: &str| path.split('/').next().is_some_and(|first| first.contains(':'));
    let Some((target, sources)) = args.operands.split_last().filter(|_| !args.any("dry-run list-only")) else { return };
    let is_selective = args.any("exclude exclude-from include include-from filter files-from relative");
    let deletes = args.any("delete delete-before delete-during delete-delay delete-after delete-excluded");
    for source in sources {
        if args.has("remove-source-files") && !is_remote(source) {
            touch(shell, source, Effect::Delete);
        }
        if is_remote(target) {
            continue;
        }
        let is_contents = source.ends_with('/') || basename(source) == ".";
        let is_renamed = shell.presence(source) == Presence::File && shell.presence(target) != Presence::Directory;
        let name = if is_contents || is_renamed { target.clone() } else { target.child(basename(source)) };
        if is_selective || is_remote(source) || source.contains([HOLE, BELOW]) {
            touch(shell, &Text::somewhere_below(target), Effect::REPLACE);
            continue;
        }
        copy(shell, source, &name, Effect::REPLACE);
        if deletes
            && sources.len() == 1
            && let Some(kept) = entries(shell, source)
        {
            let mut gone = entries(shell, &name).unwrap_or_default();
            gone.retain(|entry| kept.binary_search_by(|kept| kept.as_str().cmp(entry)).is_err());
            for entry in &gone {
                touch(shell, &name.child(entry), Effect::Delete);
            }
        }
    }
}

pub fn tee(shell: &mut Shell, args: &Args) {
    touch_all(shell, &args.operands, Effect::Write { replaces: !args.has("append") });
}

/// `touch` changes no content, so only the files that it makes count.
pub fn create(shell: &mut Shell, args: &Args) {
    for path in &args.operands {
        if matches!(shell.presence(path), Presence::Missing | Presence::Unknown) {
            touch(shell, path, Effect::CHANGE);
        }
    }
}

pub fn chmod(shell: &mut Shell, args: &Args) {
    // A mode such as `-x` looks like an option.
    for path in args.after(usize::from(!args.has("reference") && !args.unlisted)) {
        match shell.presence(path) {
            Presence::Directory if args.has("recursive") => touch(shell, &Text::somewhere_below(path), Effect::CHANGE),
            Presence::Directory => {}
            _ => touch(shell, path, Effect::CHANGE),
        }
    }
}

pub fn dd(shell: &mut Shell, args: &Args) {
    for path in args.operands.iter().filter_map(|word| word.strip_prefix("of=")) {
        touch(shell, &path.into(), Effect::REPLACE);
    }
}
