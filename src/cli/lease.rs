//! `take` and `release`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail};

use super::Here;
use super::output::say;
use crate::guard::Holding;
use crate::model::{Name, shown};
use crate::os::files::canonical;
use crate::repo::{BranchSpeller, locate};

#[derive(clap::Args)]
pub struct TakeArgs {
    #[arg(value_name = "WORKTREE|BRANCH")]
    what: OsString,
}

#[derive(clap::Args)]
pub struct ReleaseArgs {
    /// End the lease although its agent lives. For a person only
    #[arg(short, long)]
    force: bool,
    /// [default: this worktree]
    #[arg(value_name = "WORKTREE|BRANCH")]
    what: Option<OsString>,
}

pub fn take(args: &TakeArgs) -> Result<()> {
    let here = Here::guarded()?;
    let holding = holding(&here, &args.what)?;
    say!("{} now holds {}.", here.guard.take(&holding)?, name(&holding));
    Ok(())
}

pub fn release(args: &ReleaseArgs) -> Result<()> {
    let here = Here::guarded()?;
    let holding =
        args.what.as_ref().map_or_else(|| Ok(Holding::Worktree(here.worktree.clone())), |what| holding(&here, what))?;
    match &here.guard.release(&holding, args.force)?[..] {
        [] => say!("Nobody holds {}.", name(&holding)),
        freed => say!("Released {}, which {} held.", name(&holding), freed.join(" and ")),
    }
    Ok(())
}

fn name(holding: &Holding) -> String {
    match holding {
        Holding::Worktree(worktree) => format!("the worktree {}", shown(&worktree.top)),
        Holding::Branch(branch) => format!("the branch {branch}"),
    }
}

/// A worktree's path, else a branch, else the last part of a worktree's path.
fn holding(here: &Here, typed: &OsStr) -> Result<Holding> {
    let (repo, path, branch) = (&here.guard.repo, canonical(&here.dir.join(typed)), Name::new(typed.as_bytes()));
    let ledger = here.guard.ledger()?;
    let branch = BranchSpeller::new(repo, &ledger).spell(&branch);
    let held = ledger.sites.into_iter().map(|site| site.worktree);
    let worktrees: Vec<_> = locate::all(&repo.common_dir).chain(held).filter(|worktree| !worktree.is_bare()).collect();
    if let Some(worktree) = worktrees.iter().find(|worktree| worktree.top == path) {
        Ok(Holding::Worktree(worktree.clone()))
    } else if repo.tip(&branch).is_some() {
        Ok(Holding::Branch(branch))
    } else if let Some(worktree) = worktrees.iter().find(|worktree| worktree.top.ends_with(typed)) {
        Ok(Holding::Worktree(worktree.clone()))
    } else {
        bail!("{branch} is neither a worktree nor a branch of this repository")
    }
}
