//! Gives each path and branch of a call the guard's own spelling, where the file system takes several for one name.
//!
//! All that judges or records an act can then compare names byte for byte. In a repository that cannot be read they
//! stay as typed, and the verdict reports the fault.

use crate::command::Step;
use crate::guard::Machine;
use crate::model::{Act, Name, Op, Place, RefChange, Target, Worktree};
use crate::repo::{BranchSpeller, PathSpeller, Repo, folds_paths};

pub fn paths(machine: &Machine, steps: &mut [Step]) {
    for (at, ops) in by_worktree(steps, |op| op.paths_mut().is_some()) {
        if !folds_paths(&at) {
            continue;
        }
        let Ok(guard) = machine.guard(&at) else { continue };
        // A torn index leaves the directories to go by.
        let index = guard.repo.index(&at).ok();
        let mut speller = PathSpeller::new(&guard.repo, &at, index.as_ref());
        for op in ops {
            respell_paths(&guard.repo, &mut speller, op);
        }
    }
}

fn respell_paths(repo: &Repo, speller: &mut PathSpeller<'_>, op: &mut Op) {
    let deletes = matches!(op, Op::Delete { .. });
    let Some(paths) = op.paths_mut() else { return };
    for path in &mut paths.include {
        *path = speller.spell(path);
    }
    // Git leaves out only what is spelled as it spells it.
    for path in &mut paths.exclude {
        *path = repo.precomposed(path);
    }
    if deletes {
        paths.include.iter().for_each(|path| speller.forget(path));
    }
}

pub fn branches(machine: &Machine, steps: &mut [Step]) {
    for (at, ops) in by_worktree(steps, |op| branch_mut(op).is_some()) {
        let Ok(guard) = machine.guard(&at) else { continue };
        if !guard.repo.folds_refs() {
            continue;
        }
        let Ok(ledger) = guard.ledger() else { continue };
        let speller = BranchSpeller::new(&guard.repo, &ledger);
        for op in ops {
            respell_branch(&guard.repo, &speller, op);
        }
    }
}

fn respell_branch(repo: &Repo, speller: &BranchSpeller<'_>, op: &mut Op) {
    let Some(branch) = branch_mut(op) else { return };
    let typed = repo.precomposed(branch);
    *branch = speller.spell(branch);
    // Git does not find a packed branch by another spelling, so it makes a loose one, which hides that.
    if let Op::Ref { branch, change: change @ RefChange::Create } = op
        && repo.tip(branch).is_some()
        && repo.tip(&typed).is_none()
    {
        *change = RefChange::Set(None);
    }
}

fn branch_mut(op: &mut Op) -> Option<&mut Name> {
    match op {
        Op::Ref { branch, .. } | Op::Overwrite { branch } | Op::Switch(Target::Branch(branch)) => Some(branch),
        _ => None,
    }
}

/// The wanted ops of each worktree, in order.
fn by_worktree(steps: &mut [Step], is_wanted: impl Fn(&mut Op) -> bool) -> Vec<(Worktree, Vec<&mut Op>)> {
    let mut groups: Vec<(Worktree, Vec<&mut Op>)> = Vec::new();
    for Act { place, op, .. } in steps.iter_mut().flat_map(|step| &mut step.acts) {
        if let Place::In(at) = place
            && is_wanted(op)
        {
            match groups.iter_mut().find(|(known, _)| known == at) {
                Some((_, ops)) => ops.push(op),
                None => groups.push((at.clone(), vec![op])),
            }
        }
    }
    groups
}
