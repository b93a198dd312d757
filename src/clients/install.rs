//! Installing a client's hook entries. It can be repeated, can be undone, and touches only the guard's own.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::manifest::Entries;
use super::{Client, settings};
use crate::guard::executable;
use crate::model::{Name, shown};
use crate::os::files;
use crate::repo::{Config, Repo};

/// The clients that `git lease init` was run for, in git's config.
pub const CLIENTS_KEY: &str = "lease.client";
/// The settings files that `git lease init` made, which `uninstall` removes if nothing else has been put in them.
pub const CREATED_KEY: &str = "lease.created";

/// The clients that one config file lists.
pub fn listed_clients(file: &Path) -> Vec<&'static dyn Client> {
    Config::of_file(file)
        .map(|config| config.values(CLIENTS_KEY))
        .unwrap_or_default()
        .iter()
        .filter_map(|name| super::named(name))
        .collect()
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
    pub fn of(client: &'static dyn Client, repo: Option<&Repo>) -> Result<Self> {
        let local = repo.zip(client.project_file()).and_then(|(repo, file)| {
            let main = repo.primary();
            let is_usable = !main.is_bare() && !repo.index(&main).is_ok_and(|index| index.tracks(&file.into()));
            is_usable.then(|| main.top.join(file))
        });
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
                    let new = settings::with_entries(old.as_deref().unwrap_or("{}\n"), installed.then_some(&hooks))?;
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
        let is_draft = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(files::DRAFT.as_bytes()))
        };
        files::list(dir).into_iter().filter(is_draft).try_for_each(|draft| files::remove(&draft))?;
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
                if self.is_local {
                    let _ = std::fs::remove_dir(dir);
                }
            }
        }
        Ok(true)
    }
}
