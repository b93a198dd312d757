use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::name::{Name, as_name};

/// A worktree, by its canonical directories. A bare repository is one whose top level is its git directory.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Worktree {
    /// Where its files are.
    #[serde(with = "as_name")]
    pub top: PathBuf,
    /// Where its index and HEAD are.
    #[serde(with = "as_name")]
    pub git_dir: PathBuf,
}

impl Worktree {
    /// The git directory that all worktrees of the repository share.
    pub fn common_dir(&self) -> &Path {
        let admin = self.git_dir.parent().filter(|parent| parent.ends_with("worktrees") && self.is_linked());
        admin.and_then(Path::parent).unwrap_or(&self.git_dir)
    }

    /// Whether `git worktree add` made it.
    pub fn is_linked(&self) -> bool {
        let in_admin_folder = self.git_dir.parent().is_some_and(|parent| parent.ends_with("worktrees"));
        in_admin_folder && !self.git_dir.ends_with(".git") && !self.is_bare()
    }

    pub fn is_bare(&self) -> bool {
        self.top == self.git_dir
    }

    /// `path` relative to the top level, if it lies there.
    pub fn relative(&self, path: &Path) -> Option<Name> {
        path.strip_prefix(&self.top).ok().map(Name::from_path)
    }

    pub fn absolute(&self, path: &Name) -> PathBuf {
        if path.is_empty() { self.top.clone() } else { self.top.join(path.as_path()) }
    }
}

/// A path that is not as the last commit has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    pub path: Name,
    pub staged: bool,
    pub edited: bool,
    pub untracked: bool,
    /// Nothing in its directory is tracked.
    pub in_new_dir: bool,
}

/// Something that git has begun in a worktree and not finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Merge,
    Rebase,
}
