//! The guard's own program: the path to write down for it, and the words by which a shell finds it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::os::files::canonical;

/// This program, by a path that outlasts an upgrade.
///
/// A package manager keeps a link in `bin` and removes the versioned folder that it leads to. That link is the one on
/// `PATH` or, for a client with a shorter `PATH`, the one by which its hook entry has started this process.
pub fn executable() -> Result<PathBuf> {
    let started_as = std::env::args_os().next().map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
    let own = match started_as {
        Some(path) => path,
        None => std::env::current_exe()?,
    };
    let real = canonical(&own);
    Ok(on_path().find(|found| canonical(found) == real).unwrap_or(own))
}

/// Each `git-lease` on `PATH`.
fn on_path() -> impl Iterator<Item = PathBuf> {
    let dirs: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    dirs.into_iter().filter(|dir| dir.is_absolute()).map(|dir| dir.join("git-lease")).filter(|path| Path::is_file(path))
}
