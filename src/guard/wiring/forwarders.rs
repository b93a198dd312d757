//! A stand-in for the hooks directory, each of whose hooks hands on to the real one.
//!
//! Git names it as the hooks directory meanwhile, so someone may install a hook in it. That must not be lost.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::HOOK;
use crate::model::{digest, script_word};
use crate::os::files::{self, Stat};
use crate::repo::locate;

const SCRIPT: &str = include_str!("../../../hooks/git/forward");
/// Any other is forwarded only if it exists, since some change what git does merely by being there.
const USUAL: [&str; 24] = [
    "applypatch-msg",
    "commit-msg",
    "p4-changelist",
    "p4-post-changelist",
    "p4-pre-submit",
    "p4-prepare-changelist",
    "post-applypatch",
    "post-checkout",
    "post-commit",
    "post-merge",
    "post-receive",
    "post-rewrite",
    "post-update",
    "pre-applypatch",
    "pre-auto-gc",
    "pre-commit",
    "pre-merge-commit",
    "pre-push",
    "pre-rebase",
    "pre-receive",
    "prepare-commit-msg",
    "sendemail-validate",
    "update",
    "reference-transaction",
];
/// In the stand-in: the script as the guard wrote it, and a link to the real directory.
const ORIGINAL: &str = ".script";
const REAL: &str = ".real";

/// Make one in `parent` for `hooks`, which is relative to each worktree. The ref hook runs the guard's own in `parent` first.
pub fn make(parent: &Path, hooks: &Path, common_dir: &Path) -> Result<PathBuf> {
    let real = locate::primary(common_dir).top.join(hooks);
    let fill = |part: &[u8]| match part {
        b"LEASE_HOOK" => script_word(parent.join(HOOK)),
        b"COMMON_DIR" => script_word(common_dir),
        b"HOOKS" => script_word(hooks),
        b"MAIN_HOOKS" => script_word(&real),
        text => text.to_vec(),
    };
    let script: Vec<u8> = SCRIPT.as_bytes().split_str("@@").flat_map(fill).collect();
    let dir = parent.join(format!("{:016x}", digest(&script)));
    files::make_public_dir(&dir)?;
    if !files::exists(&dir.join(REAL)) {
        files::replace(&dir.join(ORIGINAL), &script, 0o644)?;
        symlink(&real, dir.join(REAL))?;
    }
    let present = files::list(&real);
    let present =
        present.iter().filter(|hook| hook.extension().is_none() && !hook.is_dir()).filter_map(|hook| hook.file_name());
    for hook in USUAL.into_iter().map(|name| dir.join(name)).chain(present.map(|name| dir.join(name))) {
        // One that a crash cut short is written again.
        if !Stat::of(&hook).is_ok_and(|stat| stat.is_executable()) {
            fs::write(&hook, &script)?;
            fs::set_permissions(&hook, PermissionsExt::from_mode(0o755))?;
        }
    }
    Ok(dir)
}

/// Move what was installed in a stand-in to where it was meant to go.
pub fn hand_over(dir: &Path) -> Result<()> {
    let (Ok(script), Ok(real)) = (fs::read(dir.join(ORIGINAL)), fs::read_link(dir.join(REAL))) else { return Ok(()) };
    for hook in files::list(dir).into_iter().filter(|hook| !hook.ends_with(ORIGINAL) && !hook.ends_with(REAL)) {
        let Some(text) = fs::read(&hook).ok().filter(|text| !script.starts_with(text)) else { continue };
        let target = files::canonical(&real.join(hook.file_name().expect("it was listed")));
        let text = match text.strip_prefix(&script[..]) {
            Some(added) => [&fs::read(&target).unwrap_or_else(|_| b"#!/bin/sh\n".to_vec()), added].concat(),
            // A changed copy of the script would hand on to itself.
            None if text.lines().nth(1) == script.lines().nth(1) => continue,
            None => text,
        };
        // The hooks directory may be `/dev/null`.
        if fs::create_dir_all(&real).and_then(|()| files::replace(&target, &text, 0o755)).is_ok() {
            files::remove(&hook)?;
        }
    }
    Ok(())
}
