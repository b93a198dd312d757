use gix::bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Name;

/// A set of paths in one worktree, relative to its top level, as pathspecs select them.
///
/// Each pattern stands for a path and all below it, or is a glob whose `*` also matches `/`.
/// The empty pattern is the whole worktree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Paths {
    pub include: Vec<Name>,
    pub exclude: Vec<Name>,
    /// There are further paths, which only running the command would tell.
    pub computed: bool,
    #[serde(skip)]
    pub syntax: Syntax,
}

/// What wildcards in [`Paths`] mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    /// A pattern stands for the path that it spells, and for those that it matches.
    #[default]
    Pathspec,
    Literal,
    /// It stands for whichever files a search finds, and so for no new one.
    Search,
}

impl Paths {
    pub fn all() -> Self {
        Self::one(Name::default())
    }

    pub fn one(path: Name) -> Self {
        Self { include: vec![path], ..Self::default() }
    }

    pub fn literal(include: Vec<Name>) -> Self {
        Self { include, syntax: Syntax::Literal, ..Self::default() }
    }

    pub fn has_glob(&self) -> bool {
        self.syntax != Syntax::Literal && self.include.iter().any(Name::is_glob)
    }

    pub fn computed() -> Self {
        Self { computed: true, ..Self::default() }
    }

    pub fn move_below(&mut self, dir: &Name) {
        for path in self.include.iter_mut().chain(&mut self.exclude) {
            *path = dir.join(path);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.include.is_empty() && !self.computed
    }

    /// Whether `path` is known to be in the set.
    pub fn contains(&self, path: &Name) -> bool {
        self.any_matches(&self.include, path) && !self.excludes(path)
    }

    pub fn excludes(&self, path: &Name) -> bool {
        self.any_matches(&self.exclude, path)
    }

    fn any_matches(&self, patterns: &[Name], path: &Name) -> bool {
        let is_match =
            |pattern: &Name| self.syntax != Syntax::Literal && pattern.is_glob() && glob_matches(&**pattern, &**path);
        patterns.iter().any(|pattern| path.is_within(pattern) || is_match(pattern))
    }

    /// Whether `path` is in the set, or could turn out to be.
    pub fn may_contain(&self, path: &Name) -> bool {
        self.computed || self.contains(path)
    }
}

/// Whether a glob, whose `*` also matches `/`, matches all of `text`.
pub fn glob_matches(glob: impl AsRef<[u8]>, text: impl AsRef<[u8]>) -> bool {
    gix::glob::wildmatch(glob.as_ref().into(), text.as_ref().into(), gix::glob::wildmatch::Mode::empty())
}

/// The patterns for one line of a `.gitignore`. One without an inner slash matches at any depth.
pub fn ignore_patterns(line: &[u8]) -> Vec<Name> {
    let pattern = line.trim_end_with(|c| c == '/');
    let rooted = pattern.strip_prefix(b"/").unwrap_or(pattern);
    let starts: &[&[u8]] = if pattern.contains(&b'/') { &[b""] } else { &[b"", b"*/"] };
    let forms = starts.iter().flat_map(|start| [[start, rooted].concat(), [start, rooted, b"/*"].concat()]);
    forms.filter(|_| !rooted.is_empty()).map(Name::new).collect()
}
