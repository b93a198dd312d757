//! The reader of shell commands, with git's options, pathspecs and refspecs, and the reader of patches.

#![no_main]

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use git_lease::command::{Dialect, FileKind, Start, World, patch_paths, read};
use git_lease::model::{Name, Worktree};

/// Two worktrees, in which every short path exists.
struct Imagined;

fn worktree(name: &str) -> Worktree {
    Worktree { top: Path::new("/r").join(name), git_dir: Path::new("/r/.git/worktrees").join(name) }
}

impl World for Imagined {
    fn var(&self, name: &str) -> Option<OsString> {
        (name == "HOME").then(|| "/home".into())
    }
    fn canonical(&self, path: &Path) -> PathBuf {
        path.components().fold(PathBuf::new(), |mut done, part| {
            if part == Component::ParentDir {
                _ = done.pop()
            } else {
                done.push(part)
            }
            done
        })
    }
    fn kind(&self, path: &Path) -> Option<FileKind> {
        (path.components().count() < 6).then(|| path.extension().map_or(FileKind::Directory, |_| FileKind::File))
    }
    fn list(&self, _: &Path) -> Vec<OsString> {
        ["a", "b", "c.txt"].map(OsString::from).into()
    }
    fn worktree(&self, path: &Path) -> Option<Worktree> {
        ["a", "b"].map(worktree).into_iter().find(|found| path.starts_with(&found.top))
    }
    fn worktree_of_git_dir(&self, path: &Path) -> Option<Worktree> {
        self.worktree(path)
    }
    fn worktrees(&self, _: &Worktree) -> Vec<Worktree> {
        ["a", "b"].map(worktree).into()
    }
    fn config(&self, _: &Worktree, key: &str) -> Vec<String> {
        (key == "alias.again").then(|| "!git again".to_owned()).into_iter().collect()
    }
    fn remotes(&self, _: &Worktree) -> Vec<String> {
        vec!["origin".into()]
    }
    fn branch(&self, _: &Worktree) -> Option<Name> {
        Some("a".into())
    }
    fn previous_branch(&self, _: &Worktree) -> Option<Name> {
        Some("b".into())
    }
    fn branches(&self, _: &Worktree) -> Vec<Name> {
        vec!["a".into(), "b".into()]
    }
    fn resolve_ref(&self, _: &Worktree, name: &Name) -> Option<Name> {
        name.ref_branch().filter(|branch| branch.len() == 1).map(|_| name.clone())
    }
    fn is_revision(&self, _: &Worktree, spec: &str) -> bool {
        spec.len() < 5
    }
}

// The reader catches a panic of the parser that it builds on, so only one that gets out of it counts.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |text: &str| {
    let dialect = if text.len().is_multiple_of(2) { Dialect::Bash } else { Dialect::Zsh };
    let _ = read(text, dialect, &Start { dir: "/r/a".into(), named: false }, &Imagined);
    patch_paths(text);
});
