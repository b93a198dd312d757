//! What a tool call or a ref transaction does, in the terms that the policy judges.

use std::path::PathBuf;

use super::{Change, Name, Paths, Worktree};

/// One effect and where it lands. A read has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Act {
    pub place: Place,
    /// The place follows from the directory that the call started in: nothing in the call names it.
    pub bare: bool,
    pub op: Op,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    In(Worktree),
    /// A canonical path in no repository. The paths of the act's [`Op`] are relative to it.
    Outside(PathBuf),
    /// Only running the command would tell.
    Computed,
}

impl Act {
    pub fn worktree(&self) -> Option<&Worktree> {
        match &self.place {
            Place::In(worktree) => Some(worktree),
            Place::Outside(_) | Place::Computed => None,
        }
    }
}

/// Branches go by their short names, without `refs/heads/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Op {
    /// A program whose effects cannot be read from the command, run in the act's place.
    /// If even the program's name is computed, `named` is false.
    Run {
        named: bool,
    },
    /// Create or change files. With `replaces`, their old content goes, as with `>` or `cp`.
    Write {
        paths: Paths,
        replaces: bool,
    },
    /// Delete files or move them away, with any worktree that lies below them.
    Delete {
        paths: Paths,
    },
    /// Copy files into the index. Without `untracked`, only those that it already has.
    Stage {
        paths: Paths,
        untracked: bool,
    },
    /// Change index entries and leave the files.
    Unstage {
        paths: Paths,
    },
    Discard(Discard),
    /// Commit `paths` as they are in the worktree (tracked ones only) and, with `staged`, what the index holds.
    Commit {
        paths: Paths,
        staged: bool,
        amend: bool,
    },
    /// Move the checked-out branch, or a detached HEAD, to a revision. `None` if that is computed.
    Reset {
        to: Option<String>,
    },
    /// Point HEAD elsewhere. A forced switch also has a [`Discard`], one that makes its branch an [`Op::Ref`].
    Switch(Target),
    /// Bring other commits onto the checked-out branch.
    Integrate(Integration),
    /// Replay `upstream..HEAD` onto `onto`, which is `upstream` if absent. A computed `upstream` is `None`.
    /// With `update_refs` the branches in that range move too.
    Rebase {
        upstream: Option<String>,
        onto: Option<String>,
        update_refs: bool,
    },
    /// Continue, skip, quit or abort a merge, rebase, cherry-pick, revert or `am` that stopped.
    Conclude {
        abort: bool,
    },
    /// Change a local branch by name.
    Ref {
        branch: Name,
        change: RefChange,
    },
    /// Force-push over or delete a branch of a remote. `branch` may hold one `*`, as in a refspec.
    Overwrite {
        branch: Name,
    },
    Stash(StashOp),
    /// Remove, move, lock or unlock the worktree that is the act's place. Only the first two set `removes`.
    Administer {
        removes: bool,
    },
    /// Forget the worktrees whose folders are missing.
    Prune,
    /// Make the act's place the agent's home.
    Enter,
    /// Set or unset a key or section of git's config, in lower case but for a subsection.
    Config {
        key: String,
    },
    /// A git mutation of something that no lease owns: a tag, a note, a plain push, a new worktree.
    Unowned,
    /// Something reserved for a person, such as "forcing a lease away".
    Override(&'static str),
}

impl Op {
    /// Whether it changes the worktree that is its place, as opposed to what all worktrees share.
    pub fn changes_worktree(&self) -> bool {
        !matches!(
            self,
            Self::Run { .. }
                | Self::Ref { .. }
                | Self::Overwrite { .. }
                | Self::Stash(StashOp::Drop(_) | StashOp::Clear)
                | Self::Prune
                | Self::Config { .. }
                | Self::Unowned
                | Self::Override(_)
        )
    }

    /// The files that it writes, deletes or discards.
    pub fn files_mut(&mut self) -> Option<&mut Paths> {
        match self {
            Self::Write { paths, .. } | Self::Delete { paths } | Self::Discard(Discard { paths, .. }) => Some(paths),
            _ => None,
        }
    }

    /// All that it names, also for the index or the stash.
    pub fn paths_mut(&mut self) -> Option<&mut Paths> {
        match self {
            Self::Stage { paths, .. }
            | Self::Unstage { paths }
            | Self::Commit { paths, .. }
            | Self::Stash(StashOp::Push { paths, .. }) => Some(paths),
            _ => self.files_mut(),
        }
    }

    pub fn moves_head(&self) -> bool {
        matches!(
            self,
            Self::Commit { .. }
                | Self::Reset { .. }
                | Self::Switch(_)
                | Self::Integrate(_)
                | Self::Rebase { .. }
                | Self::Conclude { .. }
        )
    }

    /// Whether it is git's doing, on the checked-out branch or the files that go with it.
    pub fn is_git(&self) -> bool {
        self.changes_worktree()
            && !matches!(self, Self::Write { .. } | Self::Delete { .. } | Self::Administer { .. } | Self::Enter)
    }
}

/// Throw uncommitted work away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Discard {
    pub paths: Paths,
    pub work: Work,
    /// Ignored files too.
    pub ignored: bool,
    /// Repositories and worktrees below `paths`, as `git clean -ff` does.
    pub nested: bool,
}

/// A kind of uncommitted work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    All,
    /// Any change of a tracked file.
    Edits,
    Staged,
    Untracked,
    /// The untracked files that lie beside tracked ones.
    Strays,
    None,
}

impl Discard {
    pub fn of(work: Work, paths: Paths) -> Self {
        Self { paths, work, ignored: false, nested: false }
    }

    pub fn hits(&self, change: &Change) -> bool {
        let is_hit = match self.work {
            Work::All => true,
            Work::Edits => !change.untracked,
            Work::Staged => change.staged,
            Work::Untracked => change.untracked,
            Work::Strays => change.untracked && !change.in_new_dir,
            Work::None => false,
        };
        is_hit && self.paths.contains(&change.path)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Branch(Name),
    Detached,
    Computed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integration {
    /// `merge`, `cherry-pick`, or a `pull` that does not rebase. With `commits` false (`--squash`, `--no-commit`)
    /// the result stays in the index.
    Merge { commits: bool },
    /// A `pull` that rebases.
    PullRebase { update_refs: bool },
    /// `revert`, `am`, and whatever else adds commits but is no way to land a branch.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RefChange {
    /// Make it. Git fails if it exists.
    Create,
    /// Make it or move it, to a revision. `None` if that is computed.
    Set(Option<String>),
    /// Delete it, rename it away, or delete entries of its reflog.
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StashOp {
    Push { paths: Paths, untracked: bool },
    Apply(StashEntry),
    Pop(StashEntry),
    Drop(StashEntry),
    Clear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StashEntry {
    /// None is named, so git takes the newest.
    Top,
    /// `stash@{n}`.
    Named(usize),
    /// Given by object id, or computed.
    Other,
}
