//! Shell text to effects. Pure: all that it knows of the machine comes through [`World`].

mod world;

use std::path::PathBuf;

pub use world::{FileKind, World};

use crate::model::Act;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    Zsh,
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
