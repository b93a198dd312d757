//! The one place that spawns git: for reftable, and for the rare writes whose every detail git must get right.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use gix::bstr::ByteSlice;

use crate::model::{Name, Worktree};
use crate::os::files::exists;

/// Set for the guard's own git, which its hook must not judge.
pub const OWN_GIT: &str = "GIT_LEASE_OWN";

/// What a calling git or shell may have set to point at some other repository, to read paths otherwise, or to
/// trace an agent's call.
const INHERITED: [&str; 14] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_TRACE_SETUP",
];

pub struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    /// Git as a person would start it in `dir`, hooks and all.
    pub fn plain(dir: &Path) -> Self {
        let mut command = Command::new("git");
        // Some of its messages are read.
        command.current_dir(dir).env("LC_ALL", "C");
        for name in INHERITED {
            command.env_remove(name);
        }
        Self { command, input: Vec::new() }
    }

    /// Git in `dir`, without hook files or the guard's own hook.
    pub fn at(dir: &Path) -> Self {
        Self::plain(dir).env(OWN_GIT, "1").args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "hook.git-lease.enabled=false",
        ])
    }

    /// Git on a repository, or on one worktree's refs.
    pub fn in_git_dir(git_dir: &Path) -> Self {
        Self::at(git_dir).env("GIT_DIR", git_dir)
    }

    /// Git on a worktree's files and index, whatever the config says of where they are.
    pub fn in_worktree(worktree: &Worktree) -> Self {
        Self::at(&worktree.top).env("GIT_DIR", &worktree.git_dir).env("GIT_WORK_TREE", &worktree.top)
    }

    /// Git on the refs as `at` sees them, or on the shared ones if it is gone.
    pub fn on_refs(at: &Worktree) -> Self {
        Self::in_git_dir(if exists(&at.git_dir) { &at.git_dir } else { at.common_dir() })
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Its output without the final newline, or an error with what it printed.
    pub fn run(mut self) -> Result<Vec<u8>> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn().context("cannot start git")?;
        let mut stdin = child.stdin.take().expect("stdin is piped");
        let mut output = std::thread::scope(|scope| {
            if self.input.is_empty() {
                drop(stdin);
            } else {
                // If git stops reading, its exit status says why.
                scope.spawn(move || stdin.write_all(&self.input));
            }
            child.wait_with_output()
        })?;
        if !output.status.success() {
            let said: Vec<String> = output.stderr.lines().map(|line| Name::new(line).to_string()).collect();
            bail!("git failed: {}", if said.is_empty() { output.status.to_string() } else { said.join(" ") });
        }
        output.stdout.pop_if(|byte| *byte == b'\n');
        Ok(output.stdout)
    }
}

/// The major and minor version of the git on `PATH`.
pub fn git_version() -> Result<(u32, u32)> {
    let said = Git::plain(Path::new("/")).arg("version").run()?;
    let said = said.to_str_lossy();
    let mut numbers = said.split([' ', '.']).filter_map(|word| word.parse().ok());
    numbers.next().zip(numbers.next()).context("git does not tell its version")
}
