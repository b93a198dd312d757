use std::path::PathBuf;

use anyhow::Result;

use super::Here;
use super::output::{self, say};
use crate::model::listed;

#[derive(clap::Args)]
pub struct Args {
    /// Forget every snapshot. For a person only
    #[arg(long, conflicts_with = "paths")]
    all: bool,
    /// Purge these files from every snapshot
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let here = Here::guarded()?;
    here.guard.tidy_up()?;
    let purge = here.paths(&args.paths)?.unwrap_or_default();
    if args.all || !purge.is_empty() {
        here.guard.require_person("destroying snapshots")?;
    }
    let removed = here.guard.gc(args.all, &purge)?;
    let store = here.guard.store()?;
    say!("Removed {removed} snapshots. {} are left, in {}.", store.list()?.len(), output::size(store.size()));
    if !purge.is_empty() {
        say!(
            "Purged {}. The next snapshot saves such a file again, unless it is deleted, ignored, or named in lease.exclude.",
            listed(&purge.include)
        );
    }
    Ok(())
}
