//! A stand-in for Claude Code in a temporary repository, for `demo`, `doctor`, the tests and the benchmark.
//!
//! It reads the installed settings, fires the events that the real client fires, and really runs the commands.

mod agent;
mod story;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

pub use agent::{Actor, Client};
use anyhow::{Context, Result, ensure};
pub use story::{Beat, foreign_amend};
use tempfile::TempDir;

use crate::model::Id;
use crate::store::State;

/// A repository with one commit, and a home directory of its own. No variable but `PATH` comes from outside.
pub struct Stage {
    pub root: PathBuf,
    pub main: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    /// The shell of the agents' calls.
    pub shell: String,
    _dir: TempDir,
}

/// How a command or a tool call ended. `text` is all that a person or a model would read of it.
#[derive(Clone, Debug, Default)]
pub struct Ending {
    pub refused: bool,
    pub code: i32,
    pub text: String,
}

impl Ending {
    pub fn is_ok(&self) -> bool {
        !self.refused && self.code == 0
    }

    /// The last `git lease restore ID` that it offers.
    pub fn restore_line(&self) -> Option<String> {
        let (_, rest) = self.text.rsplit_once("git lease restore ")?;
        Some(format!("git lease restore {}", rest.get(..Id::DIGITS)?))
    }
}

impl Stage {
    /// `guard` is the binary to put on `PATH`. The repository is made by `git init` with `flags`, and not yet guarded.
    pub fn new(guard: &Path, flags: &str) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("git-lease-").tempdir()?;
        let root = dir.path().canonicalize()?;
        for folder in ["repo", "home", "tmp", "path"] {
            std::fs::create_dir(root.join(folder))?;
        }
        std::os::unix::fs::symlink(guard, root.join("path/git-lease"))?;
        let outer = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([root.join("path")].into_iter().chain(std::env::split_paths(&outer)))?;
        let env = [
            ("PATH", path),
            ("HOME", root.join("home").into()),
            ("TMPDIR", root.join("tmp").into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_EDITOR", "true".into()),
        ];
        std::fs::write(
            root.join("home/.gitconfig"),
            "[user]\n\tname = Test\n\temail = test@example.com\n[maintenance]\n\tauto = false\n[gc]\n\tauto = 0\n",
        )?;
        let stage = Self {
            main: root.join("repo"),
            root,
            env: env.map(|(name, value)| (name.into(), value)).into(),
            shell: "bash".to_owned(),
            _dir: dir,
        };
        stage.must(&stage.main, &format!("git init -q -b main {flags} && echo base > app.txt && echo .claude/ > .gitignore && git add . && git commit -qm base"))?;
        Ok(stage)
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, dir: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(dir).env_clear().envs(self.env.iter().cloned());
        command
    }

    /// A person types a command in a terminal.
    pub fn run(&self, dir: &Path, script: &str) -> Result<Ending> {
        finish(self.command("bash", dir).args(["-c", &format!("exec 2>&1\n{script}")]), b"")
    }

    /// The same, for a command that has to succeed. Returns what it printed.
    pub fn must(&self, dir: &Path, script: &str) -> Result<String> {
        let ending = self.run(dir, script)?;
        ensure!(ending.is_ok(), "`{script}` failed: {}", ending.text);
        Ok(ending.text.trim_end().to_owned())
    }

    /// Make a worktree as the client does, with hooks off.
    pub fn add_worktree(&self, name: &str) -> Result<PathBuf> {
        let path = self.main.join(".claude/worktrees").join(name);
        self.must(&self.main, &format!("{HOOKLESS_GIT} worktree add -q -b {name} .claude/worktrees/{name}"))?;
        Ok(path)
    }
}

impl Drop for Stage {
    /// A background worker would write into the directory while it is being removed.
    fn drop(&mut self) {
        let state = State::of(&self.main.join(".git"));
        let _no_worker = state.worker_lock(Duration::from_secs(5));
        let _ = state.forget_agents();
    }
}

/// Git as a library or a client's own housekeeping runs it: no hook sees it.
pub const HOOKLESS_GIT: &str = "git -c core.hooksPath=/dev/null -c hook.git-lease.enabled=false";

/// Run to the end, with `input` on stdin. Output goes to a file, which a process left in the background may keep open.
pub fn finish(command: &mut Command, input: &[u8]) -> Result<Ending> {
    let output = tempfile::NamedTempFile::new()?;
    let sink = || std::fs::File::options().append(true).open(output.path());
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(sink()?)
        .stderr(sink()?)
        .spawn()
        .with_context(|| format!("cannot start {:?}", command.get_program()))?;
    let _ = child.stdin.take().expect("stdin is piped").write_all(input);
    let code = child.wait()?.code().unwrap_or(-1);
    Ok(Ending { refused: false, code, text: String::from_utf8_lossy(&std::fs::read(output.path())?).into_owned() })
}
