//! What is uncommitted in a worktree, and what is ignored.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::index::entry::Mode;

use super::{Blob, Repo};
use crate::model::{Change, Name, Oid, Paths, Worktree};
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
        Ok(changes.into_values().collect())
    }

    /// Whether any file that is not ignored passes `test`.
    pub fn has_file(&self, at: &Worktree, test: &dyn Fn(&Name) -> bool) -> bool {
        self.index(at).is_ok_and(|index| {
            index.file.entries().iter().any(|entry| test(&entry.path(&index.file).into()))
                || self.walk(at, &index, &[], None).is_ok_and(|scan| scan.untracked.iter().any(test))
        })
    }

    /// The shortest leading part of `path` that is ignored: a directory above it, or itself.
    pub fn ignored_part(&self, at: &Worktree, path: &Name, is_dir: bool) -> Result<Option<Name>> {
        let repository = self.gix(at)?;
        let no_index = gix::index::State::new(self.hash);
        let mut excludes = repository.excludes(&no_index, None, Default::default())?;
        for end in path.find_iter("/").chain([path.len()]) {
            let part = Name::new(&path[..end]);
            let mode = if end < path.len() || is_dir { Mode::DIR } else { Mode::FILE };
            if excludes.at_entry(part.as_bstr(), Some(mode))?.is_excluded() {
                return Ok((!self.index(at)?.tracks(path)).then_some(part));
            }
        }
        Ok(None)
    }
}
