//! Installing a client's hook entries. It can be repeated, can be undone, and touches only the guard's own.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use serde_json::Value;

use super::claude::{self, Claude};
use super::{Client, settings};
use crate::guard::{Guard, executable};
use crate::model::{Name, script_word, shown};
use crate::os::files;
use crate::repo::Repo;

/// The clients that `git lease init` was run for, in git's config.
pub const CLIENTS_KEY: &str = "lease.client";
const EXCLUDED: &str = "# git-lease keeps its Claude Code hooks in this file\n/.claude/settings.local.json\n";

pub enum Entries {
    /// Hooks to put among the user's own settings.
    Among(Value),
    /// A file that is the guard's alone.
    Whole(String),
}

/// A manifest from `hooks/`, with `command` wherever it names the guard.
pub(super) fn manifest(text: &str, command: &str) -> Value {
    serde_json::from_str(&text.replace(r#""git-lease""#, &Value::from(command).to_string()))
        .expect("the manifests are JSON")
}

/// For clients that run hooks through a shell. Some block every tool when a hook's program is missing.
pub(super) fn shell_command(executable: &str, client: &dyn Client) -> String {
    let program = script_word(executable).to_str_lossy().into_owned();
    format!("test -x {program} && exec {program} hook {}; true", client.name())
}

/// One file with one client's entries.
pub struct Installation {
    pub client: &'static dyn Client,
    pub file: PathBuf,
    /// The file lies in the main checkout, not in the user's home.
    pub is_local: bool,
    tools: Vec<String>,
}

impl Installation {
    /// Where a client's entries go for one repository, or for all.
    ///
    /// Only Claude Code has a project file that is untracked and loads in every worktree.
    pub fn of(client: &'static dyn Client, repo: Option<&Repo>) -> Result<Self> {
        let is_untracked = |repo: &&Repo| {
            let main = repo.primary();
            !main.is_bare() && !repo.index(&main).is_ok_and(|index| index.tracks(&claude::LOCAL_SETTINGS.into()))
        };
        let local = repo
            .filter(|_| client.name() == Claude.name())
            .filter(is_untracked)
            .map(|repo| claude::local_file(&repo.primary()));
        let tools = repo.map_or_else(
            || crate::repo::Config::global().map(|config| config.settings().mutating_tools),
            |repo| Ok(repo.settings.mutating_tools.clone()),
        )?;
        Ok(Self {
            client,
            is_local: local.is_some(),
            file: local.or_else(|| client.user_file()).context("HOME is not set")?,
            tools,
        })
    }

    fn read(&self) -> Result<Option<String>> {
        match std::fs::read_to_string(&self.file) {
            Err(error) if files::is_missing(&error) => Ok(None),
            text => Ok(Some(text?)),
        }
    }

    /// The file's text as it is, and as it should be with or without the entries. `None` is no file.
    fn texts(&self, installed: bool) -> Result<(Option<String>, Option<String>)> {
        let plan = || {
            let (old, program) = (self.read()?, executable()?);
            let new = match self
                .client
                .entries(program.to_str().context("the path of git-lease is not UTF-8")?, &self.tools)
            {
                Entries::Whole(text) => installed.then_some(text),
                Entries::Among(_) if !installed && old.is_none() => None,
                Entries::Among(hooks) => {
                    let new = settings::with_entries(old.as_deref().unwrap_or_default(), installed.then_some(&hooks))?;
                    let is_emptied = new.split_whitespace().collect::<String>() == "{}"
                        && old.as_ref() != Some(&new)
                        && !self.file.is_symlink();
                    (!is_emptied).then_some(new)
                }
            };
            anyhow::Ok((old, new))
        };
        plan().with_context(|| format!("cannot use {}, so it is left untouched", shown(&self.file)))
    }

    /// Whether the file is exactly as `set(installed)` would leave it.
    pub fn is(&self, installed: bool) -> Result<bool> {
        self.texts(installed).map(|(old, new)| old == new)
    }

    /// Add or remove the entries. Returns whether the file changed.
    pub fn set(&self, installed: bool) -> Result<bool> {
        let (old, new) = self.texts(installed)?;
        // A symlink, as dotfile managers make them, stays one.
        let target = files::canonical(&self.file);
        let dir = target.parent().context("a settings file lies in a directory")?;
        match &new {
            _ if new == old => return Ok(false),
            Some(text) => {
                std::fs::create_dir_all(dir)?;
                let mode = std::fs::metadata(&target).map_or(0o644, |metadata| metadata.permissions().mode() & 0o777);
                files::replace(&target, text.as_bytes(), mode)
                    .with_context(|| format!("cannot write {}", shown(&self.file)))?;
            }
            None => {
                files::remove(&target)?;
                let _ = self.is_local.then(|| std::fs::remove_dir(dir));
            }
        }
        Ok(true)
    }
}

/// Keep the local settings file out of `git status` and `git add -A`, or stop doing so.
pub fn set_excluded(repo: &Repo, excluded: bool) -> Result<()> {
    let file = files::canonical(&repo.common_dir.join("info/exclude"));
    let old = std::fs::read(&file).unwrap_or_default();
    let new = if !excluded {
        old.replace(EXCLUDED, "")
    } else if repo.ignored_part(&repo.primary(), &Name::from(claude::LOCAL_SETTINGS), false)?.is_some()
        || old.contains_str(EXCLUDED)
    {
        return Ok(());
    } else {
        // In front, because the last line may lack its newline.
        let (bom, rest) = old.split_at(if old.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
        [bom, EXCLUDED.as_bytes(), rest].concat()
    };
    if new != old {
        std::fs::create_dir_all(repo.common_dir.join("info"))?;
        files::replace(&file, &new, 0o644)?;
    }
    Ok(())
}

/// Put back the local entries that a call has deleted, and tell the user.
pub fn mend(common_dir: &Path) -> Result<()> {
    let guard = Guard::open(common_dir)?;
    let is_wanted = guard
        .repo
        .config
        .local_keys("lease", |_, name| name == "client")
        .values()
        .flatten()
        .any(|name| **name == *Claude.name().as_bytes());
    let installation = Installation::of(&Claude, Some(&guard.repo))?;
    if is_wanted && guard.is_on(false) && installation.is_local && installation.set(true)? {
        guard.tell_user(format!("git-lease: a command deleted {}. The guard's hooks are put back, but any other settings in that file are gone.", shown(&installation.file)))?;
    }
    Ok(())
}
