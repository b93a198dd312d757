//! `patch`, and Codex's `apply_patch`.

use std::path::PathBuf;

use super::effect::{Effect, touch};
use crate::command::options::{Args, Spec};
use crate::command::shell::Shell;
use crate::command::text::{Text, is_known};

pub const PATCH: Spec =
    "d|directory= i|input= o|output= p|strip= r|reject-file= F|fuzz= B|prefix= z|suffix= C|check|dry-run";

/// The paths in an `apply_patch` envelope, and whether each is removed. A file that moves gives both of its names.
pub fn patch_paths(patch: &str) -> Vec<(PathBuf, bool)> {
    let mut paths: Vec<(PathBuf, bool)> = Vec::new();
    let mut is_updating = false;
    for line in patch.lines() {
        // Headers may be indented, except where a leading space marks a line of context.
        let line = if is_updating { line } else { line.trim_start() };
        let Some((header, path)) = line.strip_prefix("*** ").and_then(|line| line.split_once(": ")) else { continue };
        match (header, paths.last_mut()) {
            ("Add File" | "Update File" | "Delete File", _) => is_updating = header == "Update File",
            ("Move to", Some((_, removed))) if is_updating => *removed = true,
            _ => continue,
        }
        paths.push((path.trim().into(), header == "Delete File"));
    }
    paths
}

pub fn apply_patch(shell: &mut Shell, args: &Args) {
    let patch = args.operands.first().cloned().unwrap_or_else(|| shell.take_input());
    let paths = patch_paths(&patch);
    if paths.is_empty() && !is_known(&patch) {
        touch(shell, &Text::somewhere_below(&".".into()), Effect::CHANGE);
    }
    for (path, removed) in paths {
        touch(shell, &Text::from_path(&path, false), if removed { Effect::Delete } else { Effect::CHANGE });
    }
}

pub fn patch(shell: &mut Shell, args: &Args) {
    let dir = args.value("directory").cloned().unwrap_or_else(|| ".".into());
    let path = match args.value("output").or(args.operands.first()) {
        _ if args.has("dry-run") => return,
        Some(path) if path.as_str() == "-" => return,
        Some(path) if path.starts_with('/') || !is_known(path) => path.clone(),
        Some(path) => dir.child(path),
        None => Text::somewhere_below(&dir),
    };
    touch(shell, &path, Effect::CHANGE);
}
