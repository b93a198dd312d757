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
use crate::repo::{Config, Repo};

/// The clients that `git lease init` was run for, in git's config.
pub const CLIENTS_KEY: &str = "lease.client";
/// The settings files that `git lease init` made, which `uninstall` removes if nothing else has been put in them.
pub const CREATED_KEY: &str = "lease.created";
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
    was_created: bool,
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
        let global = Config::global()?;
        let config = repo.map_or(&global, |repo| &repo.config);
        let (is_local, file) = (local.is_some(), local.or_else(|| client.user_file()).context("HOME is not set")?);
        let was_created = config.raw_values(CREATED_KEY).contains(&Name::from_path(&file));
        Ok(Self { client, file, is_local, tools: config.settings().mutating_tools, was_created })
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
                    let is_emptied = new.split_whitespace().collect::<String>() == "{}" && self.was_created;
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
    let local = Installation::of(&Claude, Some(&guard.repo))?;
    if !is_wanted || !guard.is_on(false) || !local.is_local || files::exists(&local.file) {
        return Ok(());
    }
    // `git stash --all` has only put the file away, and its pop would fail if another were in its place.
    let objects = guard.repo.objects()?;
    let untracked = guard.repo.revision(&guard.repo.primary(), "refs/stash^3");
    let is_stashed = objects.entries(objects.tree_of(untracked)?)?.iter().any(|(name, _)| **name == *b".claude/");
    let installation = if is_stashed { Installation::of(&Claude, None)? } else { local };
    if installation.set(true)? {
        let (file, fate) = (shown(&installation.file), if is_stashed { "stashed" } else { "deleted" });
        guard.tell_user(format!("git-lease: a command {fate} {}, with any settings of yours in it. The guard's hooks are put back in {file}.", claude::LOCAL_SETTINGS))?;
    }
    Ok(())
}
