//! The command line: a file per command, and the only place that prints.

mod args;
mod demo;
mod diff;
mod doctor;
mod explain;
mod gc;
mod hook;
mod init;
mod lease;
mod log;
mod manual;
mod output;
mod restore;
mod run;
mod show;
mod status;
mod uninstall;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail, ensure};
use args::{Cli, Command};
use clap::{CommandFactory, Parser};

use crate::guard::{Guard, worktree_around};
use crate::model::{Entry, Id, Name, Paths, Syntax, Worktree, shown};
use crate::os::files::canonical;

pub fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    // Hooks run on every tool call, and have no time to spare for building a parser.
    if args.get(1).is_some_and(|first| first == "hook") {
        return hook::run(&args[2..]);
    } else if args.len() == 1 && crate::clients::claude::is_another_client() {
        // Such a client runs Claude Code's hook entries without their `args`.
        return ExitCode::SUCCESS;
    }
    let cli = Cli::parse_from(args);
    let result = match cli.command.unwrap_or(Command::Status(cli.status)) {
        Command::Init(args) => init::run(&args).map(|()| manual::install_page(Cli::command())),
        Command::Uninstall(args) => uninstall::run(&args),
        Command::Status(args) => status::run(&args),
        Command::Log(args) => log::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Restore(args) => restore::run(&args),
        Command::Take(args) => lease::take(&args),
        Command::Release(args) => lease::release(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Gc(args) => gc::run(&args),
        Command::Demo => demo::run(),
        Command::Completions(args) => manual::completions(&args, Cli::command()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<Said>() => ExitCode::FAILURE,
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::error(&error);
            ExitCode::FAILURE
        }
    }
}

/// A failure that the command's output has explained already.
#[derive(Debug)]
struct Said;

impl std::fmt::Display for Said {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("see above")
    }
}

impl std::error::Error for Said {}

/// Where a command was typed.
struct Here {
    dir: PathBuf,
    worktree: Worktree,
    guard: Guard,
}

impl Here {
    fn find() -> Result<Self> {
        // The directory may be a worktree that was removed under the shell.
        let dir = std::env::current_dir().or_else(|error| std::env::var_os("PWD").map(PathBuf::from).ok_or(error))?;
        let worktree = worktree_around(&dir).context("this is not in a git repository")?;
        let guard = Guard::open(worktree.common_dir())?;
        ensure!(
            guard.repo.is_trusted(),
            "{} belongs to another user, and git's safe.directory does not list it",
            shown(&guard.repo.common_dir)
        );
        Ok(Self { dir, worktree, guard })
    }

    /// For a command that has nothing to work on before `init`.
    fn guarded() -> Result<Self> {
        let here = Self::find()?;
        ensure!(
            here.guard.state.exists() || here.guard.is_on(false),
            "this repository is not guarded. Run `git lease init`"
        );
        Ok(here)
    }

    /// A path as it was typed, relative to the top of its worktree. It need not exist.
    fn path(&self, typed: &Path) -> Option<Name> {
        let full = self.dir.join(typed);
        // The last part may be the very symlink that is meant.
        let full = full
            .parent()
            .zip(full.file_name())
            .map_or_else(|| canonical(&full), |(dir, name)| canonical(dir).join(name));
        self.worktree
            .relative(&full)
            .filter(|_| typed.is_relative())
            .or_else(|| worktree_around(&full)?.relative(&full))
            .map(|path| self.guard.repo.precomposed(&path))
    }

    fn paths(&self, typed: &[PathBuf]) -> Result<Option<Paths>> {
        let resolve =
            |path: &PathBuf| self.path(path).with_context(|| format!("{} is outside the repository", shown(path)));
        let include = typed.iter().map(resolve).collect::<Result<Vec<Name>>>()?;
        // Brackets are far more often part of a name than a pattern.
        let syntax = if include.iter().any(|path| path.contains(&b'*')) { Syntax::Pathspec } else { Syntax::Literal };
        Ok((!include.is_empty()).then_some(Paths { include, syntax, ..Paths::default() }))
    }

    /// The id that `typed` is, or is the start of, with its journal entry if there is one.
    fn entry(&self, typed: &str) -> Result<(Id, Option<Entry>)> {
        let typed = typed.to_lowercase();
        let is_id =
            typed.len() <= Id::DIGITS && typed.bytes().all(|byte| byte.is_ascii_hexdigit()) && !typed.is_empty();
        ensure!(is_id, "{} is no id. `git lease log` lists them", Name::new(typed));
        let needle = format!(r#"{{"id":"{typed}"#);
        let mut entries = self.guard.state.entries(&needle);
        if typed.len() == Id::DIGITS {
            let (id, entry) = (typed.parse()?, entries.next());
            ensure!(
                entry.is_some() || self.guard.store()?.has(id),
                "nothing has the id {typed}. `git lease log` lists them"
            );
            return Ok((id, entry));
        }
        match (entries.next(), entries.next()) {
            (Some(only), None) => Ok((only.id, Some(only))),
            (Some(first), Some(second)) => {
                bail!("{typed} is ambiguous: it could be {}, {} or more", first.id, second.id)
            }
            (None, _) => bail!("nothing has the id {typed}. `git lease log` lists them"),
        }
    }
}
