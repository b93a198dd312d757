//! Taking a snapshot. It writes only to the store: no `index.lock`, no filter, no network.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::objs::Kind;

use super::history::keep_history;
use super::{File, Skip, Snapshot};
use crate::model::{Name, Oid, Settings, Stamp, Time, Worktree};
use crate::os::files::{self, CLOCK_TICK, Stat};
use crate::repo::{Blob, Candidate, Index, PackWriter, Repo, locate, read_file};

const MOST_UNTRACKED_FILES: usize = 10_000;
const MOST_NEW_BYTES: u64 = 256 << 20;
/// Of skipped files, of marked files, and of the refs of an operation.
const MOST_NAMED: usize = 1000;

/// What a stopped merge, rebase, cherry-pick, revert or bisect leaves in the git directory, and the worktree's own settings.
const GIT_FILES: [&str; 13] = [
    "MERGE_HEAD",
    "MERGE_MSG",
    "MERGE_MODE",
    "SQUASH_MSG",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
    "BISECT_START",
    "BISECT_LOG",
    "BISECT_TERMS",
    "BISECT_NAMES",
    "config.worktree",
    "info/sparse-checkout",
];
/// More such state, which is a file in one ref format and a ref in the other.
const STATE_REFS: [&str; 4] = ["CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "MERGE_AUTOSTASH"];
/// The refs that an operation keeps for itself, each with a file that shows it to be under way.
const STATE_PREFIXES: [(&str, &str); 2] = [("refs/rewritten/", "rebase-merge"), ("refs/bisect/", "BISECT_START")];

pub(super) fn is_state_ref(name: &Name) -> bool {
    name.starts_with(b"refs/") || STATE_REFS.iter().any(|state| state.as_bytes() == &**name)
}

/// Claude Code's sandbox mounts over files such as `.mcp.json` to protect them. Where there is none, an empty, read-only
/// one stands in the worktree for as long as any of that client's commands runs.
fn is_mount_point(untracked: &Stat) -> bool {
    untracked.size == 0 && untracked.permissions & 0o222 == 0
}

pub struct Request<'a> {
    pub worktree: &'a Worktree,
    /// Besides the one checked out.
    pub branches: &'a [Name],
    /// Which stash entries belong to it.
    pub stashes: &'a dyn Fn(Oid) -> bool,
    pub shared_config: bool,
    /// Files to read even if they have been committed since they were written.
    pub written: &'a [Name],
    pub previous: Option<&'a Snapshot>,
    /// An index file with this stamp need not be hashed.
    pub hashed: Option<Stamp>,
    pub deadline: Instant,
}

pub struct Capture {
    pub snapshot: Snapshot,
    pub index_stamp: Stamp,
    pub index_hash: Option<[u8; 32]>,
    /// Each saved file as it was when it was read.
    pub stats: BTreeMap<Name, Stat>,
}

/// Capture a worktree into `pack`. Tracked edits come first, so that they are in it whatever the deadline cuts off.
pub fn capture(repo: &Repo, pack: &mut PackWriter, request: &Request<'_>) -> Result<Capture> {
    capture_with(repo, &repo.settings, pack, request)
}

fn capture_with(repo: &Repo, settings: &Settings, pack: &mut PackWriter, request: &Request<'_>) -> Result<Capture> {
    let at = request.worktree;
    let mut snapshot = Snapshot::absent(at.clone(), Time::now());
    let rebased = repo.rebased_branch(at);
    let tips = repo.tips(at, &[request.branches, rebased.as_slice()].concat())?;
    (snapshot.present, snapshot.base) = (locate::is_present(at), tips.commit());
    (snapshot.head, snapshot.branches) = (tips.head, tips.branches);
    snapshot.stashes = repo.stashes().into_iter().filter(|stash| (request.stashes)(stash.commit)).collect();
    let is_watched = |name: &[u8]| request.branches.iter().chain(snapshot.branch()).any(|branch| **branch == *name);
    snapshot.config = repo.config.local_keys("branch", |name, _| name.is_some_and(is_watched));
    snapshot.config.extend(request.shared_config.then(|| repo.config.shared_keys()).into_iter().flatten());

    let (index, objects) = (repo.index(at)?, repo.objects()?);
    let mut taking = Taking {
        repo,
        settings,
        pack,
        request,
        snapshot,
        stats: BTreeMap::new(),
        new_bytes: 0,
        converts: repo.may_convert(at),
    };
    if taking.snapshot.head.is_some() {
        taking.snapshot.index = index.delta(objects.tree_of(taking.snapshot.base)?, &objects)?;
        taking.git_files()?;
        if !taking.snapshot.is_sparse() {
            taking.snapshot.marks = index.marks().take(MOST_NAMED).collect();
        }
    }
    let untracked = if taking.snapshot.present { taking.tracked_files(&index)? } else { Vec::new() };
    for (path, entries) in taking.snapshot.index.clone() {
        for blob in entries.iter().map(|entry| entry.blob).filter(|blob| !blob.is_submodule()) {
            if !settings.exclude.contains(&path)
                && objects.size(blob.id).is_some_and(|size| size <= settings.max_file_size)
            {
                taking.pack.copy(blob.id, &objects)?;
            }
        }
    }
    keep_history(repo, settings, taking.pack, &mut taking.snapshot, request.previous, request.deadline)?;
    taking.reflogs()?;
    taking.untracked_files(&index, untracked)?;
    if taking.snapshot.present {
        for path in index.submodules() {
            taking.module(path);
        }
    }
    let index_hash = (request.hashed != Some(index.stamp())).then(|| index.hash());
    Ok(Capture { snapshot: taking.snapshot, stats: taking.stats, index_stamp: index.stamp(), index_hash })
}

struct Taking<'a> {
    repo: &'a Repo,
    settings: &'a Settings,
    pack: &'a mut PackWriter,
    request: &'a Request<'a>,
    snapshot: Snapshot,
    stats: BTreeMap<Name, Stat>,
    new_bytes: u64,
    converts: bool,
}

impl Taking<'_> {
    /// Returns the untracked files, which the same scan finds.
    fn tracked_files(&mut self, index: &Index) -> Result<Vec<Name>> {
        // Git takes a staged file as unchanged even if a filter made the index hold other bytes.
        let earlier = self.request.previous.into_iter().flat_map(|previous| previous.files.keys());
        let wanted: HashSet<&[u8]> =
            self.snapshot.index.keys().chain(earlier).chain(self.request.written).map(|path| &**path).collect();
        let wanted = |path: &[u8]| wanted.contains(path);
        let mut scan = self.repo.scan(self.request.worktree, index, None, &wanted, Some(self.request.deadline))?;
        // After a copy or a `chmod -R` every file is a candidate. The real edits are the newest.
        scan.tracked.sort_by_key(|file| std::cmp::Reverse(file.stat.map(|stat| stat.modified)));
        scan.tracked.into_iter().try_for_each(|file| self.file(file))?;
        for path in scan.nested {
            if !locate::worktree(&self.request.worktree.absolute(&path))
                .is_some_and(|nested| self.repo.contains(&nested))
            {
                self.skip(path, Skip::Repository);
            }
        }
        if scan.cut_short {
            self.skip(Name::default(), Skip::OutOfTime);
        }
        Ok(scan.untracked)
    }

    /// Small untracked directories come before large ones, which are mostly generated.
    fn untracked_files(&mut self, index: &Index, paths: Vec<Name>) -> Result<()> {
        let mut groups: BTreeMap<Name, Vec<Name>> = BTreeMap::new();
        for path in paths {
            let mut dirs = path.find_iter("/").map(|end| Name::new(&path[..end]));
            let untracked_dir = dirs.find(|dir| groups.contains_key(dir) || !index.tracks(dir));
            groups.entry(untracked_dir.unwrap_or_else(|| path.clone())).or_default().push(path);
        }
        let mut groups: Vec<(Name, Vec<Name>)> = groups.into_iter().collect();
        groups.sort_by_key(|(_, paths)| paths.len());
        let mut room = MOST_UNTRACKED_FILES;
        for (group, paths) in groups {
            if self.settings.exclude.contains(&group) {
                self.skip(group, Skip::Excluded);
            } else if paths.len() > room {
                self.skip(group, Skip::TooMany);
            } else {
                room -= paths.len();
                for path in paths {
                    if let Ok(stat) = Stat::of(&self.request.worktree.absolute(&path))
                        && !is_mount_point(&stat)
                    {
                        self.file(Candidate { path, indexed: None, stat: Some(stat), unchanged: false })?;
                    }
                }
            }
        }
        Ok(())
    }

    fn file(&mut self, candidate: Candidate) -> Result<()> {
        let path = candidate.path.clone();
        let Some(stat) = candidate.stat else {
            self.snapshot.deleted.insert(path);
            return Ok(());
        };
        let earlier = self.request.previous.and_then(|previous| previous.files.get(&path));
        let mode = candidate.mode(&stat, self.repo.trusts_modes());
        let is_staged = self.snapshot.index.contains_key(&path);
        // Checking out a file that was committed as it is may still give other line endings.
        let is_exact = self.converts && (earlier.is_some() || self.request.written.contains(&path));
        let is_needed = |blob: Blob| is_staged || is_exact || candidate.indexed != Some(blob);
        let (blob, dirty) = match earlier.filter(|file| file.stamp == Some(stat.stamp()) && self.pack.has(file.blob.id))
        {
            _ if self.settings.exclude.contains(&path) => return self.pass_over(&candidate, Skip::Excluded),
            Some(file) if file.dirty || candidate.unchanged || candidate.indexed == Some(file.blob) => {
                (file.blob, !candidate.is_indexed(file.blob, b""))
            }
            _ if stat.size > self.settings.max_file_size => return self.pass_over(&candidate, Skip::TooLarge),
            _ if self.new_bytes > MOST_NEW_BYTES => return self.pass_over(&candidate, Skip::TooMany),
            _ if Instant::now() > self.request.deadline => return self.pass_over(&candidate, Skip::OutOfTime),
            _ => {
                let Ok(bytes) = read_file(&self.request.worktree.absolute(&path), &stat) else {
                    return self.pass_over(&candidate, Skip::Unreadable);
                };
                let blob = Blob { mode, id: self.pack.id_of(Kind::Blob, &bytes)? };
                if is_needed(blob) && !self.pack.has(blob.id) {
                    self.new_bytes += stat.size;
                    self.pack.add_as(blob.id, Kind::Blob, &bytes)?;
                }
                (blob, !candidate.is_indexed(blob, &bytes))
            }
        };
        if is_needed(blob) {
            // A file this fresh may change again without a change of its stamp.
            let stamp = (self.snapshot.taken.since(stat.changed_at()) > CLOCK_TICK).then(|| stat.stamp());
            self.snapshot
                .files
                .insert(path.clone(), File { blob, permissions: stat.permissions, dirty, stamp, by: BTreeSet::new() });
            self.stats.insert(path, stat);
        }
        Ok(())
    }

    /// Leave a file out. If git takes it as unchanged, its index entry stands for it.
    fn pass_over(&mut self, candidate: &Candidate, why: Skip) -> Result<()> {
        if !candidate.unchanged || self.snapshot.index.contains_key(&candidate.path) {
            self.skip(candidate.path.clone(), why);
        }
        Ok(())
    }

    /// Past a number of skips, each further one stands for its whole directory.
    fn skip(&mut self, path: Name, why: Skip) {
        let is_crowded = self.snapshot.skipped.len() >= MOST_NAMED;
        let path = if is_crowded { Name::new(&path[..path.rfind_byte(b'/').unwrap_or(0)]) } else { path };
        self.snapshot.skipped.insert(path, why);
    }

    fn git_files(&mut self) -> Result<()> {
        let at = self.request.worktree;
        let own_config = locate::superproject(at).map(|_| "config");
        GIT_FILES.into_iter().chain(own_config).try_for_each(|name| self.git_file(&at.git_dir.join(name)))?;
        let mut refs = Vec::new();
        if self.repo.operation(at).is_some() {
            refs.extend(
                STATE_REFS
                    .map(Name::from)
                    .into_iter()
                    .filter_map(|name| Some((name.clone(), self.repo.find(at, &name)?))),
            );
        }
        for (prefix, sign) in STATE_PREFIXES {
            if self.snapshot.git_files.keys().any(|name| name.is_within(sign.as_bytes())) {
                refs.extend(self.repo.refs_of(at, prefix, MOST_NAMED)?);
            }
        }
        refs.into_iter().try_for_each(|(name, commit)| self.keep_git_file(name, format!("{commit}\n").as_bytes()))
    }

    fn git_file(&mut self, path: &Path) -> Result<()> {
        match Stat::of(path) {
            Ok(stat) if stat.is_dir() => files::list(path).iter().try_for_each(|path| self.git_file(path)),
            Ok(stat) if stat.size <= self.settings.max_file_size => match std::fs::read(path) {
                Ok(bytes) => {
                    self.keep_git_file(Name::from_path(path.strip_prefix(&self.request.worktree.git_dir)?), &bytes)
                }
                Err(_) => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn keep_git_file(&mut self, name: Name, bytes: &[u8]) -> Result<()> {
        self.snapshot.pinned.extend(bytes.lines().map_while(Oid::from_hex));
        self.snapshot.git_files.insert(name, self.pack.add(Kind::Blob, bytes)?);
        Ok(())
    }

    /// A reflog is read again only when its ref has moved.
    fn reflogs(&mut self) -> Result<()> {
        let (now, previous) = (&self.snapshot, self.request.previous);
        let branches = now
            .branches
            .iter()
            .map(|(name, tip)| (name.branch_ref(), previous.is_some_and(|old| old.branches.get(name) == Some(tip))));
        let head = now
            .head
            .as_ref()
            .map(|_| ("HEAD".into(), previous.is_some_and(|old| (&old.head, old.base) == (&now.head, now.base))));
        for (name, is_unmoved) in branches.chain(head).collect::<Vec<_>>() {
            let id =
                match previous.and_then(|old| old.reflogs.get(&name)).filter(|id| is_unmoved && self.pack.has(**id)) {
                    Some(id) => *id,
                    None => self.pack.add(Kind::Blob, &self.repo.reflog_text(self.request.worktree, &name))?,
                };
            self.snapshot.reflogs.insert(name, id);
        }
        Ok(())
    }

    fn module(&mut self, path: Name) {
        let top = self.request.worktree.absolute(&path);
        let Some(worktree) = locate::rooted_at(&top) else { return };
        let previous = self.request.previous.and_then(|previous| previous.modules.get(&path));
        let taken = Repo::open(worktree.common_dir()).and_then(|repo| {
            anyhow::ensure!(repo.hash == self.repo.hash && Instant::now() < self.request.deadline);
            let branches: Vec<Name> =
                repo.refs_below("refs/heads/", 64)?.iter().filter_map(|(name, _)| name.ref_branch()).collect();
            let request = Request {
                worktree: &worktree,
                branches: &branches,
                stashes: &|_| true,
                shared_config: false,
                written: &[],
                previous,
                hashed: None,
                deadline: self.request.deadline,
            };
            capture_with(&repo, self.settings, self.pack, &request)
        });
        match taken {
            Ok(taken) => {
                self.stats.extend(taken.stats.into_iter().map(|(inner, stat)| (path.join(&inner), stat)));
                self.snapshot.modules.insert(path, taken.snapshot);
            }
            Err(_) => self.skip(path, Skip::Unreadable),
        }
    }
}
