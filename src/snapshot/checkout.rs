//! Writing index entries and files for a restore, never outside the worktree.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Item, Snapshot, Step, Value};
use crate::model::{Name, Worktree};
use crate::os::files::{self, Stat};
use crate::repo::{Blob, Git, Mark, Objects, Repo, Staged};

/// One line of `git update-index --index-info`.
fn index_line(entry: &Staged, path: &Name) -> Vec<u8> {
    [format!("{:o} {} {}\t", entry.blob.mode, entry.blob.id, entry.stage).as_bytes(), path, b"\0"].concat()
}

/// Through git, which keeps a split, sparse or version 4 index what it is.
pub fn write_index(at: &Worktree, before: &Snapshot, steps: &[&Step]) -> Result<()> {
    let (mut removals, mut additions) = (Vec::new(), Vec::new());
    for Step { item, from, to } in steps {
        let Some(path) = item.path() else { continue };
        if let Some(blob) = from.blob() {
            removals.extend(index_line(&Staged::plain(Blob { mode: 0, ..blob }), path));
        }
        if let Value::Index(entries) = to {
            additions.extend(entries.iter().filter(|entry| !entry.intent).flat_map(|entry| index_line(entry, path)));
        }
    }
    if steps.is_empty() {
        return Ok(());
    }
    Git::in_worktree(at).args(["update-index", "-z", "--index-info"]).input([removals, additions].concat()).run()?;
    if before.is_sparse() {
        // It fails where the patterns are only left over from a sparse checkout that was switched off.
        let _ = Git::in_worktree(at).args(["sparse-checkout", "reapply"]).run();
    }
    Ok(())
}

/// Let git see which files are unchanged, which were meant to be added, and which it was to overlook.
/// None of that is worth failing for.
pub fn refresh(at: &Worktree, before: &Snapshot, steps: &[Step]) {
    let run_on = |args: &[&str], paths: &mut dyn Iterator<Item = &Name>| {
        let paths: Vec<u8> = paths.flat_map(|path| [path, &b"\0"[..]].concat()).collect();
        if !paths.is_empty() {
            let _ = Git::in_worktree(at).args(args).input(paths).run();
        }
    };
    let intended = before.index.iter().filter(|(_, entries)| entries.iter().any(|entry| entry.intent));
    let add = ["--literal-pathspecs", "add", "-N", "-f", "--pathspec-from-file=-", "--pathspec-file-nul"];
    run_on(&add, &mut intended.map(|(path, _)| path));
    let _ = Git::in_worktree(at).args(["update-index", "-q", "--unmerged", "--refresh"]).run();
    for (mark, flag) in [(Mark::SkipWorktree, "--skip-worktree"), (Mark::AssumeUnchanged, "--assume-unchanged")] {
        let written =
            steps.iter().filter(|step| matches!(step.to, Value::Index(_))).filter_map(|step| step.item.path());
        run_on(
            &["update-index", flag, "-z", "--stdin"],
            &mut written.filter(|path| before.marks.get(*path) == Some(&mark)),
        );
    }
}

/// Each file is made elsewhere and moved into place, so none is ever half written. Returns those that were blocked.
pub fn write_files(
    repo: &Repo,
    at: &Worktree,
    before: &Snapshot,
    objects: &Objects,
    steps: &[&Step],
    force: bool,
    progress: &mut dyn FnMut(usize, usize),
) -> Result<Vec<Item>> {
    if steps.is_empty() {
        return Ok(Vec::new());
    }
    let index = repo.index(at)?;
    let mut wanted: Vec<(&Name, Blob)> = Vec::new();
    for (path, to) in steps.iter().filter_map(|step| Some((step.item.path()?, &step.to))) {
        match to.blob() {
            Some(blob) if before.files.contains_key(path) || !index.omits(path) => wanted.push((path, blob)),
            Some(_) => {}
            None => remove(&at.top, path)?,
        }
    }
    let stage = at.git_dir.join("lease-restore");
    files::remove(&stage)?;
    files::make_private_dir(&stage)?;

    // A saved file has its exact bytes. Any other is checked out, which runs the user's filters.
    let plain = wanted.iter().filter(|(path, _)| !before.files.contains_key(*path));
    let plain: Vec<u8> = plain.flat_map(|(path, blob)| index_line(&Staged::plain(*blob), path)).collect();
    if !plain.is_empty() {
        let git = || {
            Git::in_worktree(at).env("GIT_INDEX_FILE", stage.join("index")).args([
                "-c",
                "core.splitIndex=false",
                "-c",
                "core.sparseCheckout=false",
            ])
        };
        git().args(["update-index", "-z", "--index-info"]).input(plain).run()?;
        git().args(["checkout-index", "-a", "--prefix"]).arg(stage.join("files/")).run()?;
    }
    let mut blocked = Vec::new();
    for (done, (path, blob)) in wanted.iter().enumerate() {
        let mut made = stage.join("files").join(path.as_path());
        if let Some(file) = before.files.get(*path) {
            made = stage.join(done.to_string());
            let bytes = Name::new(objects.read(blob.id)?);
            if blob.mode == Blob::SYMLINK {
                std::os::unix::fs::symlink(bytes.as_path(), &made)?;
            } else {
                fs::write(&made, &*bytes)?;
                fs::set_permissions(&made, fs::Permissions::from_mode(file.permissions))?;
            }
        }
        match make_way(&at.top, path, force)?.map(|target| move_into_place(&made, &target)) {
            Some(Err(error)) if error.kind() != io::ErrorKind::ResourceBusy => return Err(error.into()),
            Some(Ok(())) => {}
            // A sandbox mounts over the files that it protects.
            Some(Err(_)) | None => blocked.push(Item::File((*path).clone())),
        }
        progress(done + 1, wanted.len());
    }
    files::remove(&stage)?;
    Ok(blocked)
}

/// Two directories may be on different mounts even if they are on one device, so only trying tells.
fn move_into_place(made: &Path, target: &Path) -> io::Result<()> {
    match fs::rename(made, target) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
        outcome => return outcome,
    }
    // Under a fixed name, so that a second run takes away what an interrupted one left in the worktree.
    let copy = target.with_file_name(".git-lease-restore");
    files::remove(&copy)?;
    let copied = match fs::read_link(made) {
        Ok(link) => std::os::unix::fs::symlink(link, &copy),
        Err(_) => fs::copy(made, &copy).map(drop),
    };
    copied.and_then(|()| fs::rename(&copy, target)).or_else(|error| files::remove(&copy).and(Err(error)))?;
    fs::remove_file(made)
}

/// The directories above `path`, outermost first.
fn parents(root: &Path, path: &Name) -> Result<Vec<PathBuf>> {
    let parts: Vec<Component<'_>> = path.as_path().components().collect();
    let dirs = parts.split_last().map_or(&[][..], |(_, dirs)| dirs);
    let is_inside = parts.iter().all(|part| matches!(part, Component::Normal(_)))
        && !dirs.iter().any(|dir| dir.as_os_str().eq_ignore_ascii_case(".git"));
    ensure!(is_inside, "the path {path} leads out of the worktree");
    Ok(dirs.iter().scan(root.to_owned(), |dir, part| Some(std::mem::replace(dir, dir.join(part)).join(part))).collect())
}

/// Make real directories down to `path`, and return where it is. A symlink or a file in the way is replaced
/// with `force`, and a directory with anything in it never.
pub fn make_way(root: &Path, path: &Name, force: bool) -> Result<Option<PathBuf>> {
    for dir in parents(root, path)? {
        match Stat::of(&dir) {
            Ok(stat) if stat.is_dir() => continue,
            Ok(stat) if force && stat.is_symlink() => fs::remove_file(&dir)?,
            Ok(_) => return Ok(None),
            Err(_) => {}
        }
        fs::create_dir(&dir)?;
    }
    let target = root.join(path.as_path());
    let is_blocked = !target.ends_with(".git")
        && Stat::of(&target).is_ok_and(|stat| stat.is_dir())
        && fs::remove_dir(&target).is_err();
    Ok((!is_blocked).then_some(target))
}

/// Remove a file, and the directories that this leaves empty.
pub fn remove(root: &Path, path: &Name) -> Result<()> {
    let dirs = parents(root, path)?;
    if dirs.iter().all(|dir| Stat::of(dir).is_ok_and(|stat| stat.is_dir())) {
        fs::remove_file(root.join(path.as_path()))
            .or_else(|error| if files::is_missing(&error) { io::Result::Ok(()) } else { Err(error) })?;
        let _ = dirs.iter().rev().try_for_each(fs::remove_dir);
    }
    Ok(())
}
