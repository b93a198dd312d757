//! Which files differ from the index.
//!
//! gix's status runs clean filters and trusts `assume-unchanged`. This one compares raw bytes and does neither.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::dir::entry::{Kind, Status};
use gix::index::entry::{Flags, Mode, stat};
use rustix::fs::FileType;

use super::{Blob, Index, Repo, Staged};
use crate::model::{Change, Name, Oid, Paths, Worktree};
use crate::os::files::{Stat, exists, is_missing};

/// The files of a worktree that only their content can show to be unchanged.
#[derive(Default)]
pub struct Scan {
    pub tracked: Vec<Candidate>,
    pub untracked: Vec<Name>,
    /// Repositories and worktrees inside it that are no submodules.
    pub nested: Vec<Name>,
    /// The search for untracked files ran out of time.
    pub cut_short: bool,
}

pub struct Candidate {
    pub path: Name,
    /// Absent for an untracked file and in a conflict.
    pub indexed: Option<Blob>,
    /// Absent if the file is.
    pub stat: Option<Stat>,
    /// Git takes it to be unchanged. Its bytes may still differ from the index's, through a filter.
    pub unchanged: bool,
}

/// A file's bytes, or a symlink's target.
pub fn read_file(path: &Path, stat: &Stat) -> io::Result<Vec<u8>> {
    if stat.is_symlink() { Ok(std::fs::read_link(path)?.into_os_string().into_vec()) } else { std::fs::read(path) }
}

impl Candidate {
    /// The mode that git would give the file.
    pub fn mode(&self, stat: &Stat, trusts_modes: bool) -> u32 {
        match self.indexed {
            _ if stat.is_symlink() => Blob::SYMLINK,
            Some(indexed) if !trusts_modes && indexed.mode != Blob::SYMLINK => indexed.mode,
            _ if stat.is_executable() => Blob::EXECUTABLE,
            _ => Blob::FILE,
        }
    }

    /// Whether the index has this content, give or take the line endings that git may convert.
    pub fn is_indexed(&self, blob: Blob, bytes: &[u8]) -> bool {
        let converted = || {
            gix::objs::compute_hash(blob.id.0.kind(), gix::objs::Kind::Blob, &bytes.replace("\r\n", "\n")).ok().map(Oid)
        };
        self.unchanged
            || self.indexed.is_some_and(|indexed| {
                indexed == blob
                    || (indexed.mode == blob.mode && bytes.contains_str("\r\n") && converted() == Some(indexed.id))
            })
    }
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

    /// Look through `scope`, or the whole worktree. The `wanted` files are listed even if git takes them as unchanged.
    pub fn scan(
        &self,
        at: &Worktree,
        index: &Index,
        scope: Option<&Paths>,
        wanted: &(dyn Fn(&[u8]) -> bool + Sync),
        deadline: Option<Instant>,
    ) -> Result<Scan> {
        const BATCH: usize = 512;
        let (top, next, trusts_modes) = (File::open(&at.top)?, AtomicUsize::new(0), self.trusts_modes());
        let check_batches = || {
            let mut found = Vec::new();
            while let Some(batch) = index.file.entries().chunks(BATCH).nth(next.fetch_add(1, Ordering::Relaxed)) {
                let in_scope = |entry: &&gix::index::Entry| {
                    scope.is_none_or(|scope| scope.contains(&entry.path(&index.file).into()))
                };
                found.extend(
                    batch.iter().filter(in_scope).filter_map(|entry| check(&top, index, entry, trusts_modes, wanted)),
                );
            }
            found
        };
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let helpers = match index.file.entries().len() / (4 * BATCH) {
            0 => 0,
            worthwhile => worthwhile.min(cores() - 1).min(8),
        };
        std::thread::scope(|threads| {
            let helpers: Vec<_> = (0..helpers).map(|_| threads.spawn(check_batches)).collect();
            let mut scan = self.walk(at, index, scope, deadline)?;
            scan.tracked = check_batches();
            scan.tracked.extend(helpers.into_iter().flat_map(|helper| helper.join().expect("a stat does not panic")));
            // `lstat` sees through a symlink that has taken a directory's place. To git, the files in it are deleted.
            for dir in scan.untracked.iter().filter(|path| index.file.path_is_directory(path.as_bstr())) {
                let below = index.file.prefixed_entries([dir, &b"/"[..]].concat().as_bstr()).unwrap_or_default();
                let deleted = |entry: &gix::index::Entry| Candidate {
                    path: entry.path(&index.file).into(),
                    indexed: Some(Staged::of(entry).blob),
                    stat: None,
                    unchanged: false,
                };
                scan.tracked.splice(..0, below.iter().map(deleted));
            }
            scan.tracked.sort_by(|left, right| left.path.cmp(&right.path));
            scan.tracked.dedup_by(|left, right| left.path == right.path);
            Ok(scan)
        })
    }

    fn walk(&self, at: &Worktree, index: &Index, scope: Option<&Paths>, deadline: Option<Instant>) -> Result<Scan> {
        struct Collect(Scan, Option<Instant>);
        impl gix::dir::walk::Delegate for Collect {
            fn emit(&mut self, entry: gix::dir::EntryRef<'_>, _: Option<Status>) -> ControlFlow<()> {
                match (entry.status, entry.disk_kind) {
                    (Status::Untracked, Some(Kind::File | Kind::Symlink)) => {
                        self.0.untracked.push(Name::from(&*entry.rela_path))
                    }
                    (Status::Untracked, Some(Kind::Repository)) => self.0.nested.push(Name::from(&*entry.rela_path)),
                    _ => {}
                }
                self.0.cut_short = self.1.is_some_and(|deadline| Instant::now() > deadline);
                if self.0.cut_short { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            }
        }
        let repository = self.gix(at)?;
        let options = repository.dirwalk_options()?.emit_untracked(gix::dir::walk::EmissionMode::Matching);
        let included = scope.map_or(&[][..], |scope| &scope.include);
        let literal = !included.iter().any(|path| path.is_empty() || path.find_byteset(b"*?[").is_some());
        let patterns = included
            .iter()
            .filter(|_| literal)
            .map(|path| gix::bstr::BString::from([b":(top,literal)", &path[..]].concat()));
        let mut collect = Collect(Scan::default(), deadline);
        repository.dirwalk(&index.file, patterns, &AtomicBool::new(false), options, &mut collect)?;
        collect.0.untracked.retain(|path| scope.is_none_or(|scope| scope.contains(path)));
        Ok(collect.0)
    }

    /// What `git status` would list within `scope`.
    pub fn changes(&self, at: &Worktree, scope: &Paths) -> Result<Vec<Change>> {
        let (index, objects) = (self.index(at)?, self.objects()?);
        let mut changes: BTreeMap<Name, Change> = BTreeMap::new();
        let mut note = |path: Name, mark: fn(&mut Change)| {
            mark(changes.entry(path.clone()).or_insert(Change { path, ..Change::default() }))
        };
        let staged = index.delta(objects.tree_of(self.tips(at, &[])?.commit())?, &objects)?;
        staged
            .into_keys()
            .filter(|path| scope.contains(path))
            .for_each(|path| note(path, |change| change.staged = true));
        let scan = self.scan(at, &index, Some(scope), &|_| false, None)?;
        scan.untracked.into_iter().for_each(|path| note(path, |change| change.untracked = true));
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
                || self.walk(at, &index, None, None).is_ok_and(|scan| scan.untracked.iter().any(test))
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

fn check(
    top: &File,
    index: &Index,
    entry: &gix::index::Entry,
    trusts_modes: bool,
    wanted: &dyn Fn(&[u8]) -> bool,
) -> Option<Candidate> {
    if entry.mode.is_submodule() || entry.mode.is_sparse() {
        return None;
    }
    let path = entry.path(&index.file);
    let stat = match Stat::at(top, path.to_path().ok()?) {
        Ok(stat) => Some(stat).filter(|stat| matches!(stat.kind, FileType::RegularFile | FileType::Symlink)),
        Err(error) if is_missing(&error) => None,
        Err(_) => return None,
    };
    if stat.is_none() && entry.flags.contains(Flags::SKIP_WORKTREE) {
        return None;
    }
    let staged = Staged::of(entry);
    let indexed = Some(staged.blob).filter(|_| staged.stage == 0 && !staged.intent);
    // Some programs that write an index leave the nanoseconds out.
    let same_time = |known: stat::Time, nanos: i64| {
        known.secs == (nanos / 1_000_000_000) as u32
            && (known.nsecs == 0 || i64::from(known.nsecs) == nanos % 1_000_000_000)
    };
    let unchanged = indexed.is_some()
        && stat.is_some_and(|stat| {
            same_time(entry.stat.mtime, stat.modified)
                && same_time(entry.stat.ctime, stat.changed)
                && entry.stat.size == stat.size as u32
                && (!trusts_modes || stat.is_symlink() || stat.is_executable() == (entry.mode == Mode::FILE_EXECUTABLE))
                // A file as new as the index may have changed again within the same tick of the clock.
                && stat.modified < index.written()
        });
    (!unchanged || wanted(path)).then(|| Candidate { path: path.into(), indexed, stat, unchanged })
}
