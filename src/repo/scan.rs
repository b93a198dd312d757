//! Finding the files that may differ from the index.
//!
//! gix's status runs clean filters and trusts `assume-unchanged`, and a snapshot may do neither. This visits each
//! tracked directory once, in parallel, and leaves only the names that the index lacks to gix's directory walk.

use std::collections::HashMap;
use std::fs::File;
use std::ops::ControlFlow;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::Result;
use gix::AttributeStack;
use gix::bstr::{BString, ByteSlice};
use gix::dir::entry::{Kind, Status};
use gix::index::Entry;
use gix::index::entry::{Flags, Mode, stat};
use rustix::fs::{Dir, FileType, OFlags, openat};

use super::{Blob, Index, PathSpeller, Repo, Staged, folds_paths};
use crate::model::{Name, Oid, Paths, Worktree};
use crate::os::files::{Stat, is_missing};

/// A thread pays for itself from about this many files.
const FILES_PER_THREAD: usize = 2000;
/// The walk tries every path against every root, so past this many it is faster without any.
const MOST_ROOTS: usize = 32;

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

/// The index by directory, each with the entries directly in it.
struct Survey<'a> {
    top: File,
    index: &'a Index,
    dirs: HashMap<&'a [u8], Vec<&'a Entry>>,
    trusts_modes: bool,
    wanted: &'a (dyn Fn(&[u8]) -> bool + Sync),
}

#[derive(Default)]
struct Found {
    tracked: Vec<Candidate>,
    /// Names that the index does not have as what they are, and whether each is a directory.
    unknown: Vec<(Name, bool)>,
}

fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.rsplit_once_str("/").unwrap_or((b"", path))
}

impl<'a> Survey<'a> {
    fn add(&mut self, entries: &[&'a Entry]) {
        let dir_of = |entry: &'a Entry| split(entry.path(&self.index.file)).0;
        for run in entries.chunk_by(|left, right| dir_of(left) == dir_of(right)) {
            let mut dir = dir_of(run[0]);
            self.dirs.entry(dir).or_default().extend(run);
            while !dir.is_empty() {
                dir = split(dir).0;
                self.dirs.entry(dir).or_default();
            }
        }
    }

    /// With `lists`, also look for names that the index lacks.
    fn visit(&self, path: &[u8], entries: &[&Entry], lists: bool, found: &mut Found) {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let dir =
            match openat(&self.top, if path.is_empty() { &b"."[..] } else { path }, flags, rustix::fs::Mode::empty())
                .and_then(Dir::new)
            {
                Err(rustix::io::Errno::ACCESS) => return,
                opened => opened.ok(),
            };
        let fd = dir.as_ref().and_then(|dir| dir.fd().ok());
        found.tracked.extend(entries.iter().filter_map(|entry| self.check(fd, entry)));
        for listed in dir.into_iter().filter(|_| lists).flatten().map_while(Result::ok) {
            let (name, is_dir) = (listed.file_name().to_bytes(), listed.file_type() == FileType::Directory);
            let position = entries.binary_search_by(|entry| split(entry.path(&self.index.file)).1.cmp(name));
            if matches!(name, b"." | b".." | b".git")
                || position.is_ok_and(|at| entries[at].mode.is_submodule() == is_dir)
            {
                continue;
            }
            let full = Name::new(path).join(&Name::new(name));
            if !(is_dir && self.dirs.contains_key(&*full)) {
                found.unknown.push((full, is_dir));
            }
        }
    }

    fn check(&self, dir: Option<BorrowedFd<'_>>, entry: &Entry) -> Option<Candidate> {
        let path = entry.path(&self.index.file);
        let stat = match dir
            .filter(|_| !entry.mode.is_submodule())
            .map(|dir| Stat::at(dir, split(path).1.to_path().unwrap_or("".as_ref())))
        {
            Some(Ok(stat)) => Some(stat).filter(|stat| matches!(stat.kind, FileType::RegularFile | FileType::Symlink)),
            Some(Err(error)) if !is_missing(&error) => return None,
            _ => None,
        };
        if entry.mode.is_submodule() || (stat.is_none() && entry.flags.contains(Flags::SKIP_WORKTREE)) {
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
                    && (!self.trusts_modes || stat.is_symlink() || stat.is_executable() == (entry.mode == Mode::FILE_EXECUTABLE))
                    // A file as new as the index may have changed again within the same tick of the clock.
                    && stat.modified < self.index.written()
            });
        (!unchanged || (self.wanted)(path)).then(|| Candidate { path: path.into(), indexed, stat, unchanged })
    }

    fn visit_all(&self, threads: usize, lists: bool) -> Found {
        let (dirs, next): (Vec<_>, _) = (self.dirs.iter().collect(), AtomicUsize::new(0));
        let work = || {
            let mut found = Found::default();
            while let Some((path, entries)) = dirs.get(next.fetch_add(1, Ordering::Relaxed)) {
                self.visit(path, entries, lists, &mut found);
            }
            found
        };
        std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let mut all = work();
            for found in helpers.into_iter().map(|helper| helper.join().expect("a visit does not panic")) {
                all.tracked.extend(found.tracked);
                all.unknown.extend(found.unknown);
            }
            all
        })
    }
}

impl Repo {
    /// Look through `scope`, or the whole worktree. The `wanted` files are listed even if git takes them as unchanged.
    pub fn scan(
        &self,
        at: &Worktree,
        index: &Index,
        scope: Option<&Paths>,
        wanted: &(dyn Fn(&[u8]) -> bool + Sync),
        deadline: Option<Instant>,
    ) -> Result<Scan> {
        let unfolded = index.unfolded(at, || self.objects())?;
        let index = unfolded.as_ref().unwrap_or(index);
        let mut entries = scope.map_or_else(|| index.file.entries().iter().collect(), |scope| index.within(scope));
        entries.retain(|entry| !entry.mode.is_sparse());
        let mut survey = Survey {
            top: File::open(&at.top)?,
            index,
            dirs: [(&b""[..], Vec::new())].into(),
            trusts_modes: self.trusts_modes(),
            wanted,
        };
        survey.add(&entries);
        let threads = match entries.len() / FILES_PER_THREAD {
            0 | 1 => 1,
            worthwhile => worthwhile.min(std::thread::available_parallelism().map_or(1, usize::from)).min(8),
        };
        let Found { mut tracked, unknown } = survey.visit_all(threads, scope.is_none());
        let roots = match scope {
            Some(scope) if scope.has_glob() => {
                vec![Name::default()]
            }
            Some(scope) => scope.include.clone(),
            None => self.not_ignored(at, unknown)?,
        };
        let mut scan = if roots.is_empty() { Scan::default() } else { self.walk(at, index, &roots, deadline)? };
        scan.untracked.retain(|path| scope.is_none_or(|scope| scope.contains(path)));
        // The system sees through a symlink that has taken a directory's place. To git, the files in it are deleted.
        for dir in scan.untracked.iter().filter(|path| survey.dirs.contains_key(&path[..])) {
            let below = index.file.prefixed_entries([dir, &b"/"[..]].concat().as_bstr()).unwrap_or_default();
            tracked.splice(..0, below.iter().filter_map(|entry| survey.check(None, entry)));
        }
        tracked.sort_by(|left, right| left.path.cmp(&right.path));
        tracked.dedup_by(|left, right| left.path == right.path);
        Ok(Scan { tracked, ..scan })
    }

    fn not_ignored(&self, at: &Worktree, mut names: Vec<(Name, bool)>) -> Result<Vec<Name>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        // That is how gix lists them, and how ignore files have them.
        for (name, _) in &mut names {
            *name = self.precomposed(name);
        }
        names.sort();
        let repository = self.gix(at)?;
        let mut excludes = excludes(&repository)?;
        names.retain(|(name, is_dir)| !is_excluded(&mut excludes, name, *is_dir));
        Ok(names.into_iter().map(|(name, _)| name).collect())
    }

    /// The untracked files at and below `roots`, or with none in the whole worktree.
    pub(super) fn walk(&self, at: &Worktree, index: &Index, roots: &[Name], deadline: Option<Instant>) -> Result<Scan> {
        if !folds_paths(at) {
            return self.walk_as_listed(at, index, roots, deadline);
        }
        // After a rename that changes only case, the directories spell a path in one way and the index in another.
        let (mut as_listed, mut as_git) = (PathSpeller::new(self, at, None), PathSpeller::new(self, at, Some(index)));
        let roots: Vec<Name> = roots.iter().map(|root| as_listed.spell(root)).collect();
        let mut scan = self.walk_as_listed(at, index, &roots, deadline)?;
        for paths in [&mut scan.untracked, &mut scan.nested] {
            paths.retain_mut(|path| {
                let listed = std::mem::replace(path, as_git.spell(path));
                *path == listed || index.file.entry_by_path(path.as_bstr()).is_none()
            });
        }
        Ok(scan)
    }

    fn walk_as_listed(&self, at: &Worktree, index: &Index, roots: &[Name], deadline: Option<Instant>) -> Result<Scan> {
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
        // Under `GIT_LITERAL_PATHSPECS` the magic would be taken for part of the name.
        let has_magic = !repository.pathspec_defaults()?.literal;
        let is_narrow = has_magic && roots.len() <= MOST_ROOTS && !roots.iter().any(|root| root.is_empty());
        let patterns =
            roots.iter().filter(|_| is_narrow).map(|root| BString::from([b":(top,literal)", &root[..]].concat()));
        let mut collect = Collect(Scan::default(), deadline);
        repository.dirwalk(&index.file, patterns, &AtomicBool::new(false), options, &mut collect)?;
        Ok(collect.0)
    }
}

/// The ignore rules, as the files on the disk have them.
pub(super) fn excludes(repository: &gix::Repository) -> Result<AttributeStack<'_>> {
    Ok(repository.excludes(&gix::index::State::new(repository.object_hash()), None, Default::default())?)
}

pub(super) fn is_excluded(excludes: &mut AttributeStack<'_>, path: &[u8], is_dir: bool) -> bool {
    excludes
        .at_entry(path.as_bstr(), Some(if is_dir { Mode::DIR } else { Mode::FILE }))
        .is_ok_and(|found| found.is_excluded())
}
