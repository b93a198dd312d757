//! What is uncommitted in a worktree, and what is ignored.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use anyhow::Result;
use gix::AttributeStack;
use gix::bstr::ByteSlice;

use super::scan::{excludes, is_excluded};
use super::{Blob, Repo, locate};
use crate::model::{Change, Name, Oid, Paths, Syntax, Worktree};
use crate::os::files::{Stat, exists};

/// A file's bytes, or a symlink's target.
pub fn read_file(path: &Path, stat: &Stat) -> io::Result<Vec<u8>> {
    if stat.is_symlink() { Ok(std::fs::read_link(path)?.into_os_string().into_vec()) } else { std::fs::read(path) }
}

impl Repo {
    pub fn trusts_modes(&self) -> bool {
        self.config.flag("core.fileMode").unwrap_or(true)
    }

    /// Whether a checkout may differ from what is stored, through line endings or a filter.
    pub fn may_convert(&self, at: &Worktree) -> bool {
        self.config.flag("core.autocrlf") == Some(true)
            || exists(&at.top.join(".gitattributes"))
            || exists(&self.common_dir.join("info/attributes"))
    }

    /// What `git status` would list within `scope`.
    pub fn changes(&self, at: &Worktree, scope: &Paths) -> Result<Vec<Change>> {
        let (index, objects) = (self.index(at)?, self.objects()?);
        let mut changes: BTreeMap<Name, Change> = BTreeMap::new();
        let mut note = |path: Name, mark: fn(&mut Change)| {
            mark(changes.entry(path.clone()).or_insert(Change { path, ..Change::default() }))
        };
        let staged = index.delta(objects.tree_of(self.tips(at, &[])?.commit())?, &objects)?;
        for path in staged.into_keys().filter(|path| scope.contains(path)) {
            note(path, |change| change.staged = true);
        }
        let scan = self.scan(at, &index, Some(scope), &|_| false, None)?;
        for path in scan.untracked {
            note(path, |change| change.untracked = true);
        }
        for file in scan.tracked {
            let is_indexed = |stat: &Stat| {
                let bytes = read_file(&at.absolute(&file.path), stat).ok()?;
                let id = Oid(gix::objs::compute_hash(self.hash, gix::objs::Kind::Blob, &bytes).ok()?);
                Some(file.is_indexed(Blob { mode: file.mode(stat, self.trusts_modes()), id }, &bytes))
            };
            if file.stat.filter(|stat| stat.size <= self.settings.max_file_size).and_then(|stat| is_indexed(&stat))
                != Some(true)
            {
                note(file.path, |change| change.edited = true);
            }
        }
        for change in changes.values_mut().filter(|change| change.untracked) {
            change.in_new_dir = change.path.rsplit_once_str("/").is_some_and(|(dir, _)| !index.tracks(&Name::new(dir)));
        }
        Ok(changes.into_values().collect())
    }

    /// Whether any file that is not ignored passes `test`.
    pub fn has_file(&self, at: &Worktree, test: &dyn Fn(&Name) -> bool) -> bool {
        self.index(at).is_ok_and(|index| {
            index.file.entries().iter().any(|entry| test(&entry.path(&index.file).into()))
                || self.walk(at, &index, &[], None).is_ok_and(|scan| scan.untracked.iter().any(test))
        })
    }

    pub fn is_ignored(&self, at: &Worktree, path: &Name, is_dir: bool) -> Result<bool> {
        let repository = self.gix(at)?;
        let part = ignored_part(&mut excludes(&repository)?, path, is_dir);
        Ok(part.is_some() && !self.index(at)?.tracks(path))
    }

    /// Whether all of `paths` is ignored build output, or a new ignored file.
    pub fn is_disposable(&self, at: &Worktree, paths: &Paths) -> Result<bool> {
        if paths.include.is_empty() || paths.include.iter().any(|path| path.is_empty() || path.is_within(b".git")) {
            return Ok(false);
        }
        let repository = self.gix(at)?;
        let (mut excludes, mut dirs, mut is_open) = (excludes(&repository)?, BTreeSet::new(), false);
        for path in &paths.include {
            let mut part = |is_dir| ignored_part(&mut excludes, path, is_dir);
            match Stat::of(&at.absolute(path)) {
                Err(_) if paths.syntax == Syntax::Search => is_open = true,
                // What is not there yet may become a directory.
                Err(_) if part(false).or_else(|| part(true)).is_some() => {}
                Err(_) => return Ok(false),
                // No snapshot has a file that is ignored by its own name, such as `.env`.
                Ok(stat) => match part(stat.is_dir()).filter(|part| stat.is_dir() || part != path) {
                    Some(dir) => _ = dirs.insert(at.absolute(&dir)),
                    None => return Ok(false),
                },
            }
        }
        // Nor has one what lies beside the worktrees in `.claude/`.
        let holds =
            |worktree: Worktree| worktree.top.ancestors().any(|dir| dirs.contains(dir)) && exists(&worktree.top);
        if !dirs.is_empty() && locate::linked(&self.common_dir).any(holds) {
            return Ok(false);
        } else if is_open {
            return Ok(!self.has_file(at, &|file| paths.contains(file)));
        }
        let index = self.index(at)?;
        Ok(!paths.include.iter().any(|path| index.tracks(path)))
    }
}

/// The shortest leading part of `path` that is ignored: a directory above it, or itself.
fn ignored_part(excludes: &mut AttributeStack<'_>, path: &Name, is_dir: bool) -> Option<Name> {
    let mut ends = path.find_iter("/").chain([path.len()]);
    let end = ends.find(|end| is_excluded(excludes, &path[..*end], *end < path.len() || is_dir))?;
    Some(Name::new(&path[..end]))
}
