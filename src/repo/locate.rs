//! Finding worktrees with a few `stat` calls. gix's discovery reads config and validates, at several times the cost.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

use super::Config;
use crate::model::{Name, Worktree};
use crate::os::files::{self, canonical, exists};

/// The innermost worktree around a canonical path, which need not exist.
pub fn worktree(path: &Path) -> Option<Worktree> {
    path.ancestors().find_map(rooted_at)
}

/// The worktree whose top level, or the repository whose git directory, is exactly this canonical path.
pub fn rooted_at(dir: &Path) -> Option<Worktree> {
    let Some(git_dir) = git_dir(&dir.join(".git")) else {
        return (!dir.ends_with(".git") && is_repository(dir)).then(|| primary(dir));
    };
    let found = Worktree { top: dir.to_owned(), git_dir };
    Some(if !found.is_linked() && is_bare(&found.git_dir) { bare(&found.git_dir) } else { found })
}

/// The worktree whose index and HEAD are in `path`, a git directory or a `.git` file.
pub fn worktree_of_git_dir(path: &Path) -> Option<Worktree> {
    let git_dir = canonical(&git_dir(path)?);
    Some(read_linked(&git_dir).unwrap_or_else(|| primary(&git_dir)))
}

pub fn primary(common_dir: &Path) -> Worktree {
    let top = match common_dir.parent() {
        _ if is_bare(common_dir) => None,
        Some(parent) if common_dir.ends_with(".git") => Some(parent.to_owned()),
        _ => Config::of_file(&common_dir.join("config"))
            .and_then(|config| config.value("core.worktree"))
            .map(|top| canonical(&common_dir.join(top))),
    };
    top.map_or_else(|| bare(common_dir), |top| Worktree { top, git_dir: common_dir.to_owned() })
}

/// The linked worktrees that git knows, also those whose folder is missing.
pub fn linked(common_dir: &Path) -> impl Iterator<Item = Worktree> {
    files::list(&common_dir.join("worktrees")).into_iter().filter_map(|git_dir| read_linked(&git_dir))
}

/// Every worktree, the primary one first.
pub fn all(common_dir: &Path) -> impl Iterator<Item = Worktree> {
    [primary(common_dir)].into_iter().chain(linked(common_dir))
}

/// Where the linked worktree with this git directory is now.
pub fn read_linked(git_dir: &Path) -> Option<Worktree> {
    let dot_git = files::read_small(git_dir.join("gitdir")).ok()?;
    let dot_git = git_dir.join(Name::new(dot_git.trim_end_with(|c| c == '\n')).as_path());
    Some(Worktree { top: canonical(dot_git.parent()?), git_dir: git_dir.to_owned() })
}

/// The worktree that is at `top`, or that `git worktree add` would make there.
pub fn foreseen(common_dir: &Path, top: &Path) -> Worktree {
    let known = linked(common_dir).find(|worktree| worktree.top == top);
    known.unwrap_or_else(|| Worktree {
        top: top.to_owned(),
        git_dir: free_git_dir(common_dir, top.file_name().unwrap_or_default()),
    })
}

/// The git directory for a new linked worktree, numbered as git numbers it.
pub fn free_git_dir(common_dir: &Path, name: &OsStr) -> PathBuf {
    let suffixes = [String::new()].into_iter().chain((1_u32..).map(|number| number.to_string()));
    let mut dirs =
        suffixes.map(|suffix| common_dir.join("worktrees").join([name, suffix.as_ref()].join(OsStr::new(""))));
    dirs.find(|dir| !exists(dir)).expect("there are more numbers than worktrees")
}

/// Whether both its folder and its git directory are there.
pub fn is_present(worktree: &Worktree) -> bool {
    exists(&worktree.top.join(".git")) && (!worktree.is_linked() || exists(&worktree.git_dir))
}

/// The worktree that has `worktree` as a submodule.
pub fn superproject(worktree: &Worktree) -> Option<Worktree> {
    let is_module = worktree.git_dir.components().any(|part| part.as_os_str() == "modules");
    let outer = self::worktree(worktree.top.parent().filter(|_| is_module)?)?;
    worktree.git_dir.starts_with(outer.git_dir.join("modules")).then_some(outer)
}

/// The repository apart from any worktree.
pub(super) fn bare(git_dir: &Path) -> Worktree {
    Worktree { top: git_dir.to_owned(), git_dir: git_dir.to_owned() }
}

/// A repository with an index has a worktree, whatever a leaked `git config core.bare true` has made of its config.
fn is_bare(git_dir: &Path) -> bool {
    !exists(&git_dir.join("index"))
        && Config::of_file(&git_dir.join("config")).is_some_and(|config| config.flag("core.bare") == Some(true))
}

fn is_repository(dir: &Path) -> bool {
    exists(&dir.join("HEAD")) && exists(&dir.join("objects")) && exists(&dir.join("refs"))
}

/// The git directory that `dot_git` is, or points to.
fn git_dir(dot_git: &Path) -> Option<PathBuf> {
    let stat = files::Stat::of(dot_git).ok()?;
    let dir = if stat.is_dir() {
        dot_git.to_owned()
    } else if stat.is_symlink() && dot_git.is_dir() {
        canonical(dot_git)
    } else {
        let text = files::read_small(dot_git).ok()?;
        let target = text.strip_prefix(b"gitdir: ")?.trim_end_with(|c| matches!(c, '\n' | '\r'));
        canonical(&dot_git.parent()?.join(Name::new(target).as_path()))
    };
    exists(&dir.join("HEAD")).then_some(dir)
}
