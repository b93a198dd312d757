use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::model::{Name, Worktree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
}

/// All that the reader may ask about the machine, as it is before the command runs.
///
/// Paths are absolute. Questions about config and refs cost most, so they are asked only when the answer matters.
pub trait World {
    /// A variable of the environment that the shell will start with.
    fn var(&self, name: &str) -> Option<OsString>;
    /// `path` with `.`, `..` and every symlink resolved, a dangling one too. It need not exist.
    fn canonical(&self, path: &Path) -> PathBuf;
    /// What is at `path`, without following a final symlink.
    fn kind(&self, path: &Path) -> Option<FileKind>;
    /// The names in a directory, sorted.
    fn list(&self, dir: &Path) -> Vec<OsString>;
    /// The innermost worktree around a canonical path, which need not exist.
    fn worktree(&self, path: &Path) -> Option<Worktree>;
    /// The worktree whose index and HEAD `--git-dir=<path>` selects. `path` may be a `.git` file.
    fn worktree_of_git_dir(&self, path: &Path) -> Option<Worktree>;
    /// Every worktree of the repository, the primary one first, also those whose folder is missing.
    fn worktrees(&self, of: &Worktree) -> Vec<Worktree>;
    /// The values of a config key, in the order that git reads them.
    fn config(&self, at: &Worktree, key: &str) -> Vec<String>;
    fn remotes(&self, at: &Worktree) -> Vec<String>;

    /// The checked-out branch.
    fn branch(&self, at: &Worktree) -> Option<Name>;
    /// The branch that `@{-1}` stands for.
    fn previous_branch(&self, at: &Worktree) -> Option<Name>;
    /// Every local branch.
    fn branches(&self, at: &Worktree) -> Vec<Name>;
    /// A full ref name with `refs/heads/` and the like in lower case, where the file system takes any case for them.
    fn standard_ref(&self, _at: &Worktree, name: &Name) -> Name {
        name.clone()
    }
    /// The ref that a full ref name leads to after symbolic refs (itself, mostly), or `None` if it does not exist.
    fn resolve_ref(&self, at: &Worktree, name: &Name) -> Option<Name>;
    /// Whether `spec` names a commit.
    fn is_revision(&self, at: &Worktree, spec: &str) -> bool;
}
