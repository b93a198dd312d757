//! The real machine, as the command reader and one event see it. It is taken not to change meanwhile.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::Guard;
use crate::command::{FileKind, World};
use crate::model::{Name, Worktree};
use crate::os::files::{self, Stat};
use crate::repo::locate;

/// A command asks about the same few directories again and again.
#[derive(Default)]
struct Memo<T>(RefCell<BTreeMap<OsString, T>>);

impl<T: Clone> Memo<T> {
    fn get(&self, path: &Path, find: impl FnOnce() -> T) -> T {
        let known = self.0.borrow().get(path.as_os_str()).cloned();
        known.unwrap_or_else(|| {
            let found = find();
            self.0.borrow_mut().insert(path.into(), found.clone());
            found
        })
    }
}

#[derive(Default)]
pub struct Machine {
    guards: RefCell<Vec<Rc<Guard>>>,
    canonical: Memo<PathBuf>,
    worktrees: Memo<Option<Worktree>>,
}

impl Machine {
    pub fn guard(&self, of: &Worktree) -> Result<Rc<Guard>> {
        if let Some(known) = self.guards.borrow().iter().find(|guard| guard.repo.contains(of)) {
            return Ok(known.clone());
        }
        let guard = Rc::new(Guard::open(of.common_dir())?);
        self.guards.borrow_mut().push(guard.clone());
        Ok(guard)
    }

    /// The worktree that a path belongs to. A submodule belongs to the worktree around it.
    pub fn around(&self, path: &Path) -> Option<Worktree> {
        self.worktree(&self.canonical(path)).map(super::outermost)
    }
}

impl World for Machine {
    fn var(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        self.canonical.get(path, || files::canonical(path))
    }

    fn kind(&self, path: &Path) -> Option<FileKind> {
        let kind = |stat: Stat| match stat {
            _ if stat.is_dir() => FileKind::Directory,
            _ if stat.is_symlink() => FileKind::Symlink,
            _ => FileKind::File,
        };
        Stat::of(path).ok().map(kind)
    }

    fn list(&self, dir: &Path) -> Vec<OsString> {
        files::list(dir).iter().filter_map(|path| path.file_name()).map(Into::into).collect()
    }

    fn worktree(&self, path: &Path) -> Option<Worktree> {
        path.ancestors().find_map(|dir| self.worktrees.get(dir, || locate::rooted_at(dir)))
    }

    fn worktree_of_git_dir(&self, path: &Path) -> Option<Worktree> {
        locate::worktree_of_git_dir(path)
    }

    fn worktrees(&self, of: &Worktree) -> Vec<Worktree> {
        locate::all(of.common_dir()).collect()
    }

    fn config(&self, at: &Worktree, key: &str) -> Vec<String> {
        self.guard(at).map(|guard| guard.repo.worktree_values(at, key)).unwrap_or_default()
    }

    fn remotes(&self, at: &Worktree) -> Vec<String> {
        self.guard(at).map(|guard| guard.repo.config.subsections("remote")).unwrap_or_default()
    }

    fn branch(&self, at: &Worktree) -> Option<Name> {
        self.guard(at).ok()?.repo.tips(at, &[]).ok()?.head?.branch().cloned()
    }

    fn previous_branch(&self, at: &Worktree) -> Option<Name> {
        self.guard(at).ok()?.repo.previous_branch(at)
    }

    fn branches(&self, at: &Worktree) -> Vec<Name> {
        self.guard(at).and_then(|guard| guard.repo.branches()).unwrap_or_default()
    }

    fn standard_ref(&self, at: &Worktree, name: &Name) -> Name {
        self.guard(at).map_or_else(|_| name.clone(), |guard| guard.repo.standard_ref(name))
    }

    fn resolve_ref(&self, at: &Worktree, name: &Name) -> Option<Name> {
        let repo = &self.guard(at).ok()?.repo;
        repo.follow(at, &if repo.folds_refs() { repo.precomposed(name) } else { name.clone() })
    }

    fn is_revision(&self, at: &Worktree, spec: &str) -> bool {
        self.guard(at).is_ok_and(|guard| guard.repo.revision(at, spec).is_some())
    }
}
