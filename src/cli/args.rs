//! The commands and their help, from which the man page and the completions are made too.

use clap::{Parser, Subcommand};

use super::{doctor, explain, gc, init, lease, log, manual, restore, run, show, status, uninstall};

/// Keeps several coding agents in one repository out of each other's work
///
/// Each agent is leased its worktree and branches. A change to another agent's is refused, what slips through is
/// noticed, and `git lease restore` brings it back. A person is never refused.
#[derive(Parser)]
#[command(
    name = "git-lease",
    bin_name = "git lease",
    version,
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  git lease init       guard this repository
  git lease            see who is where, and whether anything is wrong
  git lease restore    undo the damage that the guard has noticed"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub status: status::Args,
}

#[derive(Subcommand)]
pub enum Command {
    /// Install the guard. Repeatable, and touches no tracked file
    #[command(after_help = "Examples:\n  git lease init\n  git lease init --global --client claude --client codex")]
    Init(init::Args),
    /// Remove what init and the hooks added
    #[command(after_help = "Examples:\n  git lease uninstall\n  git lease uninstall --global --purge")]
    Uninstall(uninstall::Args),
    /// Show who holds what, and the open incidents (the default)
    #[command(after_help = "Examples:\n  git lease\n  git lease status --json")]
    Status(status::Args),
    /// List binds, ref updates, denials, incidents and snapshots, newest first
    #[command(
        after_help = "Examples:\n  git lease log src/main.rs    every saved version of a file\n  git lease log my-branch"
    )]
    Log(log::Args),
    /// Show what an entry changed, as a diff
    #[command(after_help = "Examples:\n  git lease show 3f9c01b2d4\n  git lease show 3f9c -- src/main.rs")]
    Show(show::Args),
    /// Undo the open damage, or go back to a snapshot
    #[command(
        after_help = "Examples:\n  git lease restore --dry-run\n  git lease restore\n  git lease restore 3f9c01b2d4 --force -- src/main.rs"
    )]
    Restore(restore::Args),
    /// Take a lease on a free worktree or branch, as an agent
    #[command(after_help = "Examples:\n  git lease take ../review\n  git lease take release-notes")]
    Take(lease::TakeArgs),
    /// End a lease: your own, your child's or, with --force, anyone's
    #[command(after_help = "Examples:\n  git lease release\n  git lease release --force .claude/worktrees/stuck")]
    Release(lease::ReleaseArgs),
    /// Show what the guard makes of a command, and its verdict, without running it
    #[command(
        after_help = "Examples:\n  git lease explain 'cd ../b && git reset --hard'\n  git lease explain --as claude-3f9c 'git stash pop'"
    )]
    Explain(explain::Args),
    /// Give any program an agent's identity, and a lease where it starts
    #[command(after_help = "Example:\n  git lease run --name docs -- aider")]
    Run(run::Args),
    /// Prove each layer of the guard with a real probe
    #[command(after_help = "Examples:\n  git lease doctor\n  git lease doctor --fix")]
    Doctor(doctor::Args),
    /// Apply retention now, forget every snapshot, or purge paths from all of them
    #[command(after_help = "Examples:\n  git lease gc\n  git lease gc -- secrets.env")]
    Gc(gc::Args),
    /// Replay a foreign amend in a temporary repository
    Demo,
    /// Print shell completions
    #[command(after_help = "Example:\n  git lease completions zsh > ~/.zfunc/_git-lease")]
    Completions(manual::Args),
}
