//! The guard's own program.

use std::path::PathBuf;

use anyhow::Result;

use crate::os::files;

/// This program, by the path on `PATH` if there is one, since a package manager keeps that across upgrades.
pub fn executable() -> Result<PathBuf> {
    let own = files::canonical(&std::env::current_exe()?);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&path).filter(|dir| dir.is_absolute()).map(|dir| dir.join("git-lease"));
    Ok(candidates.find(|candidate| candidate.canonicalize().is_ok_and(|real| real == own)).unwrap_or(own))
}
