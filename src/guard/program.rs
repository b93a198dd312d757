//! The guard's own program: the path to write down for it, and the words by which a shell finds it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::{Id, shell_word};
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

/// `text`, with each `git lease restore ID` in it spelled so that it works with this process's `PATH`.
///
/// Messages are worded by whichever process notices, and only the one that delivers them knows the reader's `PATH`.
pub fn runnable(text: String) -> String {
    const RESTORE: &str = "git lease restore ";
    if !text.contains(RESTORE) || on_path().next().is_some() {
        return text;
    }
    let Ok(program) = executable() else { return text };
    let by_path = format!("{} restore ", shell_word(program));
    let mut parts = text.split(RESTORE);
    let mut spelled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let has_id = part.get(..Id::DIGITS).is_some_and(|id| id.parse::<Id>().is_ok());
        spelled.extend([if has_id { &by_path } else { RESTORE }, part]);
    }
    spelled
}

/// Each `git-lease` on `PATH`.
fn on_path() -> impl Iterator<Item = PathBuf> {
    let dirs: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    dirs.into_iter().filter(|dir| dir.is_absolute()).map(|dir| dir.join("git-lease")).filter(|path| Path::is_file(path))
}
