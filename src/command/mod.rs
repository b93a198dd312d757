//! Shell text to effects. Pure: all that it knows of the machine comes through [`World`].
//!
//! `syntax` parses, `shell` runs the tree on values that may be unknown, and `programs` and `git` say what each
//! simple command does. Nothing is guessed: a wrong act would refuse harmless work, while an unknown one is still
//! caught by git's hook or by comparison.

mod git;
mod limit;
mod machine;
mod options;
mod programs;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod world;

use std::path::{Path, PathBuf};

pub use limit::{Limit, MAX_BYTES};
pub use programs::patch_paths;
pub use world::{FileKind, World};

use self::machine::{Machine, Spot};
use self::shell::Shell;
pub use crate::model::Dialect;
use crate::model::{Act, Op, Worktree};

/// Work out what a shell command would do. Whatever cannot be worked out is an [`Op::Run`].
pub fn read(text: &str, dialect: Dialect, start: &Start, world: &dyn World) -> Result<Reading, Limit> {
    if text.len() > MAX_BYTES {
        return Err(Limit::Length);
    }
    Shell::new(Machine::new(start, world), dialect).read(text)
}

/// What an editing tool does when it writes or removes `path`.
pub fn edit(path: &Path, removes: bool, replaces: bool, start: &Start, world: &dyn World) -> Act {
    let machine = Machine::new(start, world);
    let spot = Spot { path: start.dir.join(path), derived: path.is_relative() && !start.named };
    let (site, paths) = machine.locate(&if removes { machine.entry(&spot) } else { machine.canonical(&spot) });
    site.act(if removes { Op::Delete { paths } } else { Op::Write { paths, replaces } })
}

/// Where a call starts.
#[derive(Clone, Debug)]
pub struct Start {
    pub dir: PathBuf,
    /// The call itself names `dir`, so nothing in it is bare.
    pub named: bool,
}

/// What a command would do.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Its simple commands, in the order that they would run.
    pub steps: Vec<Step>,
    pub ends: Ends,
    /// The linked worktrees that it adds, each with one of the same repository. Acts there lie [`Place::Outside`].
    ///
    /// [`Place::Outside`]: crate::model::Place::Outside
    pub added: Vec<(PathBuf, Worktree)>,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// The expanded words, cut short if long. For `explain`, never stored.
    pub text: String,
    pub acts: Vec<Act>,
}

/// Where the command leaves its shell.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ends {
    #[default]
    Unmoved,
    In(PathBuf),
    Computed,
}
