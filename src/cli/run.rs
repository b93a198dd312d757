use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Here;
use crate::model::shown;

#[derive(clap::Args)]
pub struct Args {
    /// The agent's name [default: the program's]
    #[arg(long)]
    name: Option<String>,
    #[arg(required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

/// This process becomes the program, so that signals, the terminal and the exit status are the program's own.
pub fn run(args: &Args) -> Result<()> {
    let here = Here::find()?;
    ensure!(here.guard.is_on(true), "this repository has opted out of the guard. Run `git lease init`");
    ensure!(!here.worktree.is_bare(), "a lease is on a worktree, and this is a bare repository");
    let program = Path::new(&args.program[0]);
    let name =
        args.name.clone().unwrap_or_else(|| program.file_name().unwrap_or_default().to_string_lossy().into_owned());
    let (variable, token) = here.guard.become_agent(&name, &here.worktree)?;
    here.guard.hire_companion()?;
    Err(Command::new(program).args(&args.program[1..]).env(variable, token).exec())
        .with_context(|| format!("cannot run {}", shown(program)))
}
