//! One spelling for each path, where the file system takes several.
//!
//! That is git's: the index's for what it tracks, and the directory's for the rest. Records, snapshots and acts all
//! use it, and so can be compared byte for byte.

use std::collections::HashMap;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Index, Repo};
use crate::model::{Folded, Name, Worktree};
use crate::os::files;

/// Spells the paths of one worktree. It lists each directory once, so it does not see later changes.
pub struct PathSpeller<'a> {
    repo: &'a Repo,
    at: &'a Worktree,
    index: Option<&'a Index>,
    dirs: HashMap<Name, HashMap<Folded, Name>>,
}

/// Whether two spellings of a path are one file.
///
/// `core.ignoreCase` would not tell: people switch it off to make git see a rename, and it stays on in a repository
/// that is copied to another disk.
pub fn folds_paths(at: &Worktree) -> bool {
    files::ignores_case(&at.top, if at.is_bare() { "HEAD" } else { ".git" })
}

impl Repo {
    /// A name as git takes it from a command line or a directory.
    pub fn precomposed(&self, name: &[u8]) -> Name {
        let name = Name::new(name);
        if name.is_ascii() || self.config.flag("core.precomposeUnicode") != Some(true) {
            return name;
        }
        Name::from_path(&gix::utils::str::precompose_path(name.as_path().into()))
    }

    /// For each of `paths` that git spells otherwise, that spelling.
    pub fn respellings<'a>(&self, at: &Worktree, paths: impl Iterator<Item = &'a Name>) -> Result<HashMap<Name, Name>> {
        if !folds_paths(at) {
            return Ok(HashMap::new());
        }
        let index = self.index(at)?;
        let mut speller = PathSpeller::new(self, at, Some(&index));
        Ok(paths.map(|path| (path.clone(), speller.spell(path))).filter(|(given, gits)| given != gits).collect())
    }
}

impl<'a> PathSpeller<'a> {
    /// Without an index, paths are spelled as the directories have them.
    pub fn new(repo: &'a Repo, at: &'a Worktree, index: Option<&'a Index>) -> Self {
        Self { repo, at, index, dirs: HashMap::new() }
    }

    /// A name that nothing has yet keeps the spelling in which it is first asked for, as a new file would.
    pub fn spell(&mut self, path: &Name) -> Name {
        if path.is_empty() || self.index.is_some_and(|index| index.tracks(path)) {
            return path.clone();
        }
        let repo = self.repo;
        path.split_str("/").fold(Name::default(), |dir, name| {
            dir.join(self.names_in(&dir).entry(Folded::of(name)).or_insert_with(|| repo.precomposed(name)))
        })
    }

    /// Take a path that [`Self::spell`] gave to be deleted, so that the next file there may be spelled otherwise.
    pub fn forget(&mut self, path: &Name) {
        let (dir, name) = path.rsplit_once_str("/").unwrap_or((b"", path));
        self.names_in(&Name::new(dir)).remove(&Folded::of(name));
    }

    fn names_in(&mut self, dir: &Name) -> &mut HashMap<Folded, Name> {
        self.dirs.entry(dir.clone()).or_insert_with(|| {
            let listed = files::list(&self.at.absolute(dir));
            let present = listed.iter().filter_map(|path| path.file_name());
            let present = present.map(|name| self.repo.precomposed(name.as_encoded_bytes()));
            let tracked = self.index.into_iter().flat_map(|index| index.names_in(dir));
            present.chain(tracked).map(|name| (Folded::of(&name), name)).collect()
        })
    }
}
