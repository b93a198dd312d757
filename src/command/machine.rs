//! The machine as the earlier steps of a command have left it, and the places of paths on it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use super::text::{BELOW, HOLE, Text, glob_matches, has_wildcard, is_known, to_path};
use super::{FileKind, Start, World};
use crate::model::{Act, Name, Op, Paths, Place, Syntax, Worktree};

/// An absolute path, and whether it follows from the start directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spot {
    pub path: PathBuf,
    pub derived: bool,
}

impl Spot {
    /// Where `path` leads from `dir`, unresolved. `None` if that is computed.
    pub fn of(path: &Text, dir: Option<&Spot>) -> Option<Spot> {
        match dir {
            _ if !is_known(path) => None,
            _ if path.starts_with('/') => Some(Spot { path: to_path(path), derived: path.derived }),
            dir => dir.map(|dir| Spot { path: dir.path.join(to_path(path)), derived: dir.derived }),
        }
    }

    pub fn text(&self) -> Text {
        Text::from_path(&self.path, self.derived)
    }
}

/// `path` without `.` and `..`, by its spelling alone.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// An act without its op.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub place: Place,
    pub bare: bool,
}

impl Site {
    pub const COMPUTED: Self = Self { place: Place::Computed, bare: false };

    pub fn named(place: Place) -> Self {
        Self { place, bare: false }
    }

    pub fn act(self, op: Op) -> Act {
        Act { place: self.place, bare: self.bare, op }
    }

    pub fn worktree(&self) -> Option<&Worktree> {
        if let Place::In(worktree) = &self.place { Some(worktree) } else { None }
    }

    /// The directory that the paths of an op here are relative to.
    pub fn top(&self) -> Option<&Path> {
        match &self.place {
            Place::In(worktree) => Some(&worktree.top),
            Place::Outside(path) => Some(path),
            Place::Computed => None,
        }
    }

    /// A canonical path, relative to this place.
    pub fn relative(&self, path: &Path) -> Name {
        self.worktree().and_then(|worktree| worktree.relative(path)).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Directory,
    File,
    Missing,
    Unknown,
}

/// What an earlier step did, or may have done, at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Directory,
    Written,
    Removed,
    /// A symlink to this canonical path.
    Link(PathBuf),
}

/// A repository or worktree that an earlier step made, which the [`World`] cannot know.
pub struct Newcomer {
    /// For a linked worktree, the one that it was added from.
    pub origin: Option<Worktree>,
    /// Its folder was there before, so the files in it are still those of the worktree around it.
    existed: bool,
}

pub struct Machine<'a> {
    pub world: &'a dyn World,
    start: &'a Start,
    start_place: OnceCell<Place>,
    changes: BTreeMap<PathBuf, Change>,
    newcomers: BTreeMap<PathBuf, Newcomer>,
    /// Something has run that could have made any file.
    pub disturbed: bool,
}

impl<'a> Machine<'a> {
    pub fn new(start: &'a Start, world: &'a dyn World) -> Self {
        let (changes, newcomers) = Default::default();
        Self { world, start, start_place: OnceCell::new(), changes, newcomers, disturbed: false }
    }

    pub fn start_dir(&self) -> Spot {
        Spot { path: self.start.dir.clone(), derived: !self.start.named }
    }

    pub fn note(&mut self, path: PathBuf, change: Change) {
        if change == Change::Directory {
            for parent in path.ancestors().skip(1).take_while(|dir| self.world.kind(dir).is_none()) {
                self.changes.insert(parent.into(), Change::Directory);
            }
        }
        self.changes.insert(path, change);
    }

    pub fn note_newcomer(&mut self, top: PathBuf, origin: Option<Worktree>) {
        let existed = origin.is_none() && self.world.kind(&top).is_some();
        self.note(top.clone(), Change::Directory);
        self.newcomers.insert(top, Newcomer { origin, existed });
    }

    pub fn added_worktrees(&self) -> Vec<(PathBuf, Worktree)> {
        self.newcomers.iter().filter_map(|(top, newcomer)| Some((top.clone(), newcomer.origin.clone()?))).collect()
    }

    /// The innermost newcomer around a canonical path, and its top level.
    pub fn newcomer(&self, path: &Path) -> Option<(&Path, &Newcomer)> {
        let (top, newcomer) = path.ancestors().find_map(|dir| self.newcomers.get_key_value(dir))?;
        let is_inside = |worktree: Worktree| worktree.top.starts_with(top) && worktree.top != *top;
        (!self.world.worktree(path).is_some_and(is_inside)).then_some((top, newcomer))
    }

    pub fn canonical(&self, spot: &Spot) -> Spot {
        let path = self.world.canonical(&spot.path);
        let through_link = path.ancestors().find_map(|link| match self.changes.get(link)? {
            Change::Link(target) => Some(self.world.canonical(&target.join(path.strip_prefix(link).ok()?))),
            _ => None,
        });
        Spot { path: through_link.unwrap_or(path), derived: spot.derived }
    }

    /// The canonical form of a directory entry: a final symlink stays, unless the path ends in `/` or `/.`.
    pub fn entry(&self, spot: &Spot) -> Spot {
        let bytes = spot.path.as_os_str().as_encoded_bytes();
        match (spot.path.parent(), spot.path.file_name()) {
            (Some(parent), Some(name)) if !bytes.ends_with(b"/") && !bytes.ends_with(b"/.") => {
                let parent = self.canonical(&Spot { path: parent.into(), derived: spot.derived });
                let entry = Spot { path: parent.path.join(name), ..parent };
                // It may be or hold a worktree, which goes by the spelling that the file system has.
                if self.world.kind(&entry.path) == Some(FileKind::Directory) {
                    Spot { path: self.world.canonical(&entry.path), ..entry }
                } else {
                    entry
                }
            }
            _ => self.canonical(spot),
        }
    }

    /// What is at a canonical path now.
    pub fn presence(&self, path: &Path) -> Presence {
        let around = |change| path.ancestors().any(|dir| self.changes.get(dir) == Some(&change));
        if self.changes.get(path) == Some(&Change::Directory) {
            return Presence::Directory;
        }
        match self.world.kind(path) {
            _ if around(Change::Removed) => Presence::Unknown,
            Some(FileKind::Directory) => Presence::Directory,
            Some(_) => Presence::File,
            None if self.disturbed || around(Change::Written) || self.newcomer(path).is_some() => Presence::Unknown,
            None => Presence::Missing,
        }
    }

    /// Whether a directory is at `spot`, and not just a symlink to one.
    pub fn is_real_directory(&self, spot: &Spot) -> bool {
        self.presence(&self.entry(spot).path) == Presence::Directory
    }

    /// A file name that nothing has yet.
    pub fn fresh_name(&self) -> String {
        format!("tmp.{:X>10}", self.changes.len())
    }

    fn place(&self, path: &Path) -> Place {
        self.world.worktree(path).map_or_else(|| Place::Outside(path.into()), Place::In)
    }

    fn start_place(&self) -> &Place {
        self.start_place.get_or_init(|| self.place(&self.world.canonical(&self.start.dir)))
    }

    pub fn start_worktree(&self) -> Option<&Worktree> {
        if let Place::In(worktree) = self.start_place() { Some(worktree) } else { None }
    }

    pub fn site_of(&self, place: Place, derived: bool) -> Site {
        let is_start =
            |start: &Place| matches!((start, &place), (Place::Outside(_), Place::Outside(_))) || *start == place;
        Site { bare: derived && is_start(self.start_place()), place }
    }

    /// The site of a canonical path.
    pub fn site(&self, spot: &Spot) -> Site {
        if self.newcomer(&spot.path).is_some_and(|(_, newcomer)| !newcomer.existed) {
            return Site::named(Place::Outside(spot.path.clone()));
        }
        let place = if spot.path == self.start.dir { self.start_place().clone() } else { self.place(&spot.path) };
        self.site_of(place, spot.derived)
    }

    /// The site of a canonical path, and the path as seen from there.
    pub fn locate(&self, spot: &Spot) -> (Site, Paths) {
        let site = self.site(spot);
        let paths = Paths::literal(vec![site.relative(&spot.path)]);
        (site, paths)
    }

    /// The worktrees strictly below a canonical directory, of its own repository or else of the start directory's.
    fn nested(&self, dir: &Path, site: &Site) -> Vec<Worktree> {
        let repository = site.worktree().or_else(|| self.start_worktree());
        let mut worktrees = repository.map(|of| self.world.worktrees(of)).unwrap_or_default();
        worktrees.retain(|worktree| worktree.top.starts_with(dir) && worktree.top != dir);
        worktrees
    }

    /// Where a path with unknown parts can lead from `cwd`.
    pub fn locate_vaguely(&self, path: &Text, cwd: Option<&Spot>) -> Vec<(Site, Paths)> {
        let (prefix, rest) = path.split_at(path.find([HOLE, BELOW]).unwrap_or(0));
        let (dir, stem) = prefix.split_at(prefix.rfind('/').map_or(0, |slash| slash + 1));
        let anywhere = || vec![(Site::COMPUTED, Paths::computed())];
        let Some(dir) = Spot::of(&path.with(dir), cwd).filter(|_| !path.starts_with(HOLE) && !rest.contains("/.."))
        else {
            return anywhere();
        };
        let dir = self.canonical(&dir);
        let site = self.site(&dir);
        match rest.strip_prefix(BELOW) {
            Some(glob) if is_known(glob) => self.locate_matches(&dir.path, site, glob),
            Some(_) => vec![(site, Paths::computed())],
            None => {
                let could_be = |worktree: &Worktree| {
                    worktree.top.strip_prefix(&dir.path).is_ok_and(|below| below.to_string_lossy().starts_with(stem))
                };
                if self.nested(&dir.path, &site).iter().any(could_be) {
                    anywhere()
                } else {
                    vec![(site, Paths::computed())]
                }
            }
        }
    }

    /// Whatever is called `glob` at any depth below `dir`, in each worktree there.
    fn locate_matches(&self, dir: &Path, site: Site, glob: &str) -> Vec<(Site, Paths)> {
        let patterns = |below: Name| {
            let forms: &[_] = match glob.starts_with('*') {
                true => &[("", "")],
                false => &[("", ""), ("*/", ""), ("", "/*"), ("*/", "/*")],
            };
            let pattern =
                |(before, after): &_| Name::from_path(&below.as_path().join(format!("{before}{glob}{after}")));
            Paths { include: forms.iter().map(pattern).collect(), syntax: Syntax::Search, ..Paths::default() }
        };
        let nested = self.nested(dir, &site).into_iter().map(|worktree| {
            let mut names = worktree.top.strip_prefix(dir).unwrap_or(&worktree.top).iter();
            let whole = names.any(|name| glob_matches(glob, name.as_encoded_bytes()));
            (Site::named(Place::In(worktree)), if whole { Paths::all() } else { patterns(Name::default()) })
        });
        let paths = patterns(site.relative(dir));
        [(site, paths)].into_iter().chain(nested).collect()
    }

    /// Whether a canonical path is a wildcard that matched no file, and so must not be read as a pattern.
    pub fn is_unmatched(&self, path: &Path) -> bool {
        has_wildcard(&path.to_string_lossy()) && self.world.kind(path).is_none()
    }
}
