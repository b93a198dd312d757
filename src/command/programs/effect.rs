//! From a path that a program changes to an act.

use crate::command::machine::{Change, Site, normalize};
use crate::command::shell::Shell;
use crate::command::text::{BELOW, HOLE, Text};
use crate::model::{Op, Paths};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Write through a final symlink.
    Write {
        replaces: bool,
    },
    /// Put a new file in the place of whatever has the name, a symlink too.
    Rename {
        replaces: bool,
    },
    Delete,
}

impl Effect {
    pub const REPLACE: Self = Self::Write { replaces: true };
    pub const CHANGE: Self = Self::Write { replaces: false };
}

pub fn touch_all(shell: &mut Shell, paths: &[Text], effect: Effect) {
    for path in paths {
        touch(shell, path, effect);
    }
}

pub fn touch(shell: &mut Shell, path: &Text, effect: Effect) {
    if path.is_empty() {
        return;
    }
    let Some(spot) = shell.spot(path) else { return touch_vaguely(shell, path, effect) };
    let spelled = normalize(&spot.path);
    if (spelled.starts_with("/dev") && !spelled.starts_with("/dev/shm")) || spelled.starts_with("/proc/self/fd") {
        return;
    }
    let machine = &mut shell.machine;
    let spot = if matches!(effect, Effect::Write { .. }) { machine.canonical(&spot) } else { machine.entry(&spot) };
    let (site, mut paths) = machine.locate(&spot);
    if effect == Effect::Delete && machine.is_unmatched(&spot.path) {
        if !machine.disturbed {
            return;
        }
        paths = Paths::computed();
    }
    machine.note(spot.path, if effect == Effect::Delete { Change::Removed } else { Change::Written });
    record(shell, site, paths, effect);
}

fn touch_vaguely(shell: &mut Shell, path: &Text, effect: Effect) {
    shell.machine.disturbed = true;
    // What a search finds by tests that cannot be followed is no reason to think that a worktree is deleted.
    let is_searched = path.contains(BELOW) && path.contains(HOLE);
    let effect = if is_searched && effect == Effect::Delete { Effect::REPLACE } else { effect };
    let located = match shell.budget.entries(16) {
        true => shell.machine.locate_vaguely(path, shell.state.cwd.as_ref()),
        false => vec![(Site::COMPUTED, Paths::computed())],
    };
    for (site, paths) in located {
        record(shell, site, paths, effect);
    }
}

/// Add an act, or more paths to the last one if that is of the same kind.
fn record(shell: &mut Shell, site: Site, paths: Paths, effect: Effect) {
    let last = shell.acts().last_mut().filter(|last| last.place == site.place && last.bare == site.bare);
    let (replaces, deletes) = match effect {
        Effect::Write { replaces } | Effect::Rename { replaces } => (replaces, false),
        Effect::Delete => (false, true),
    };
    let earlier = match last.map(|last| &mut last.op) {
        Some(Op::Delete { paths: earlier }) if deletes && earlier.syntax == paths.syntax => earlier,
        Some(Op::Write { paths: earlier, replaces: same })
            if !deletes && *same == replaces && earlier.syntax == paths.syntax =>
        {
            earlier
        }
        _ => return shell.act(site, if deletes { Op::Delete { paths } } else { Op::Write { paths, replaces } }),
    };
    earlier.include.extend(paths.include);
    earlier.computed |= paths.computed;
}
