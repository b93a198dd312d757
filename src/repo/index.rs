//! A worktree's index: its hash, and how it differs from a commit.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use gix::index::entry::{Flags, Mode};
use gix::index::{Entry, extension};
use serde::{Deserialize, Serialize};

use super::{Blob, Objects, Repo};
use crate::model::{Name, Oid, Paths, Stamp, Worktree, shown};
use crate::os::files::{Stat, exists};

pub struct Index {
    pub(super) file: gix::index::File,
    /// The file as it was before it was read, so that a write in between shows as a change later.
    stat: Option<Stat>,
}

/// One entry of the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    /// Zero, or the side of a conflict.
    pub stage: u32,
    #[serde(flatten)]
    pub blob: Blob,
    /// Made by `git add --intent-to-add`.
    pub intent: bool,
}

impl Staged {
    pub fn plain(blob: Blob) -> Self {
        Self { stage: 0, blob, intent: false }
    }

    pub(super) fn of(entry: &Entry) -> Self {
        let blob = Blob { mode: entry.mode.bits(), id: Oid(entry.id) };
        Self { stage: entry.stage_raw(), blob, intent: entry.flags.contains(Flags::INTENT_TO_ADD) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    SkipWorktree,
    AssumeUnchanged,
}

/// The paths at which an index differs from a tree, each with its entries. A removed path has none.
type Delta = BTreeMap<Name, Vec<Staged>>;

impl Repo {
    pub fn index(&self, at: &Worktree) -> Result<Index> {
        let path = at.git_dir.join("index");
        let stat = Stat::of(&path).ok();
        // Verifying the checksum would double the time, and `index.skipHash` leaves it zero anyway.
        let file = gix::index::File::at_or_default(&path, self.hash, true, Default::default());
        Ok(Index { file: file.with_context(|| format!("cannot read {}", shown(&path)))?, stat })
    }
}

impl Index {
    pub fn stamp(&self) -> Stamp {
        self.stat.map(|stat| stat.stamp()).unwrap_or_default()
    }

    /// When it was written, in nanoseconds.
    pub(super) fn written(&self) -> i64 {
        self.stat.map_or(0, |stat| stat.modified)
    }

    /// blake3 over each entry's path, mode, stage and object id: all that a refresh by `git status` leaves alone.
    pub fn hash(&self) -> [u8; 32] {
        const CHUNK: usize = 64 << 10;
        let (mut hasher, mut chunk) = (blake3::Hasher::new(), Vec::with_capacity(CHUNK + 4096));
        for entry in self.file.entries() {
            chunk.extend_from_slice(entry.path(&self.file));
            chunk.extend_from_slice(&[0, entry.stage_raw() as u8]);
            chunk.extend_from_slice(&entry.mode.bits().to_le_bytes());
            chunk.extend_from_slice(entry.id.as_slice());
            // blake3 is several times faster on long input.
            if chunk.len() >= CHUNK {
                hasher.update(&chunk[..CHUNK]);
                chunk.drain(..CHUNK);
            }
        }
        hasher.update(&chunk).finalize().into()
    }

    /// Whether a sparse checkout leaves `path` out of the worktree.
    pub fn omits(&self, path: &Name) -> bool {
        let mut ends =
            path.iter().enumerate().filter(|(_, byte)| **byte == b'/').map(|(at, _)| at + 1).chain([path.len()]);
        ends.any(|end| {
            self.file.entry_by_path(path[..end].into()).is_some_and(|entry| entry.flags.contains(Flags::SKIP_WORKTREE))
        })
    }

    /// A sparse index with those of its folded directories opened that are on the disk after all, if any is.
    pub(super) fn unfolded(&self, at: &Worktree, objects: impl FnOnce() -> Result<Objects>) -> Result<Option<Self>> {
        let path = |entry: &Entry| Name::from(entry.path(&self.file));
        let folded =
            self.file.entries().iter().take_while(|_| self.file.is_sparse()).filter(|entry| entry.mode.is_sparse());
        let present: BTreeMap<Name, Oid> =
            folded.map(|entry| (path(entry), Oid(entry.id))).filter(|(dir, _)| exists(&at.absolute(dir))).collect();
        if present.is_empty() {
            return Ok(None);
        }
        let (mut file, objects) = (self.file.clone(), objects()?);
        file.remove_entries(|_, path, _| present.contains_key(&**path));
        for (dir, tree) in present {
            objects.diff(&dir, None, Some(tree), &mut |path, _, blob| {
                if let Some(blob) = blob.filter(|blob| !blob.is_tree()) {
                    let mode = Mode::from_bits_truncate(blob.mode);
                    file.dangerously_push_entry(
                        Default::default(),
                        blob.id.0,
                        Flags::SKIP_WORKTREE,
                        mode,
                        path.as_bstr(),
                    );
                }
                Ok(())
            })?;
        }
        file.sort_entries();
        Ok(Some(Self { file, stat: self.stat }))
    }

    /// The entries that may be in `scope`, in order.
    pub(super) fn within(&self, scope: &Paths) -> Vec<&Entry> {
        let path = |entry: &Entry| Name::from(entry.path(&self.file));
        if scope.has_glob() || scope.include.iter().any(|path| path.is_empty()) {
            return self.file.entries().iter().filter(|entry| scope.contains(&path(entry))).collect();
        }
        let below = |root| {
            let entries = self.file.prefixed_entries(Name::as_bstr(root)).unwrap_or_default();
            entries.iter().filter(move |entry| path(entry).is_within(root) && !scope.excludes(&path(entry)))
        };
        let mut entries: Vec<&Entry> = scope.include.iter().flat_map(below).collect();
        entries.sort_by_key(|entry| entry.path(&self.file));
        entries.dedup_by_key(|entry| entry.path(&self.file));
        entries
    }

    /// The files whose changes git was told to overlook.
    pub fn marks(&self) -> impl Iterator<Item = (Name, Mark)> {
        self.file.entries().iter().filter_map(|entry| {
            let marks = [(Flags::SKIP_WORKTREE, Mark::SkipWorktree), (Flags::ASSUME_VALID, Mark::AssumeUnchanged)];
            let (_, mark) = marks.into_iter().find(|(flag, _)| entry.flags.contains(*flag))?;
            Some((entry.path(&self.file).into(), mark))
        })
    }

    pub fn tracks(&self, path: &Name) -> bool {
        self.file.entry_by_path(path.as_bstr()).is_some() || self.file.path_is_directory(path.as_bstr())
    }

    /// The names of the files and directories that it has directly in `dir`.
    pub(super) fn names_in(&self, dir: &Name) -> Vec<Name> {
        let prefix = if dir.is_empty() { Vec::new() } else { [dir, &b"/"[..]].concat() };
        let name_of = |entry: &Entry| {
            entry.path(&self.file)[prefix.len()..].split_inclusive(|byte| *byte == b'/').next().unwrap_or_default()
        };
        let (mut names, mut entries) = (Vec::new(), self.file.prefixed_entries(prefix[..].into()).unwrap_or_default());
        while let Some(name) = entries.first().map(name_of) {
            names.push(Name::new(name.strip_suffix(b"/").unwrap_or(name)));
            entries = &entries[entries.partition_point(|entry| name_of(entry) == name).max(1)..];
        }
        names
    }

    pub fn submodules(&self) -> impl Iterator<Item = Name> {
        self.file
            .entries()
            .iter()
            .filter(|entry| entry.mode.is_submodule())
            .map(|entry| Name::from(entry.path(&self.file)))
    }

    /// What is staged on top of `tree`.
    pub fn delta(&self, tree: Option<Oid>, objects: &Objects) -> Result<Delta> {
        let mut delta = Delta::new();
        self.compare(b"", tree, self.file.entries(), self.file.tree(), objects, &mut delta)?;
        Ok(delta)
    }

    /// Compare the directory `prefix`. The index's cache of tree ids lets most directories go unread.
    fn compare(
        &self,
        prefix: &[u8],
        tree: Option<Oid>,
        mut entries: &[Entry],
        cached: Option<&extension::Tree>,
        objects: &Objects,
        delta: &mut Delta,
    ) -> Result<()> {
        if cached.is_some_and(|cached| cached.num_entries == Some(entries.len() as u32) && Some(Oid(cached.id)) == tree)
        {
            return Ok(());
        }
        let mut record = |path: &Name, old: Option<Blob>, new: Option<Blob>| {
            if !old.or(new).is_some_and(|blob| blob.is_tree()) {
                delta.insert(path.clone(), new.map(Staged::plain).into_iter().collect());
            }
            Ok(())
        };
        if let [folded] = entries
            && folded.mode.is_sparse()
            && folded.path(&self.file) == prefix
        {
            return objects.diff(prefix, tree, Some(Oid(folded.id)), &mut record);
        }
        if entries.is_empty() {
            return objects.diff(prefix, tree, None, &mut record);
        }
        let mut committed: BTreeMap<Name, Blob> = objects.entries(tree)?.into_iter().collect();
        while let Some(first) = entries.first() {
            let path: &[u8] = first.path(&self.file);
            let name = path[prefix.len()..].split_inclusive(|byte| *byte == b'/').next().unwrap_or_default();
            let (path, old) = (&path[..prefix.len() + name.len()], committed.remove(name));
            let below = name.strip_suffix(b"/");
            let belongs = |entry: &Entry| {
                if below.is_some() { entry.path(&self.file).starts_with(path) } else { entry.path(&self.file) == path }
            };
            let (group, rest) = entries.split_at(entries.partition_point(belongs).max(1));
            if let Some(name) = below {
                let cached = cached.and_then(|cached| cached.children.iter().find(|child| *child.name == *name));
                self.compare(path, old.map(|tree| tree.id), group, cached, objects, delta)?;
            } else if !group.iter().map(Staged::of).eq(old.map(Staged::plain)) {
                delta.insert(Name::new(path), group.iter().map(Staged::of).collect());
            }
            entries = rest;
        }
        for (name, old) in committed {
            let path = [prefix, &name].concat();
            if old.is_tree() {
                self.compare(&path, Some(old.id), &[], None, objects, delta)?;
            } else {
                delta.insert(Name::new(path), Vec::new());
            }
        }
        Ok(())
    }
}
