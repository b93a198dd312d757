//! Putting git's hook in place while an agent runs, without touching anyone else's hooks.
//!
//! - From git 2.54 the hook is declared in config. It runs beside any hook file and survives `core.hooksPath`.
//! - Before that it is a file in the hooks directory, if that is the default one and has no such hook.
//! - Otherwise `core.hooksPath` is overridden by a directory that hands every hook on to the real one.
//!
//! Config goes in a file of the guard's own, included only while the repository is at its present path. At
//! another mount point the paths in it would be wrong, and git would skip the user's hooks without a word.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::forwarders;
use crate::model::{Name, Stamp, digest, script_word};
use crate::os::files;
use crate::repo::{Config, Repo, hooks_paths, locate, set_config};

/// The exit status by which the binary refuses. The hook's script ignores any other.
pub const REFUSED: u8 = 77;

const HOOK: &str = "reference-transaction";
const SCRIPT: &str = include_str!("../../hooks/git/reference-transaction");

/// This program, by the path on `PATH` if there is one, since a package manager keeps that across upgrades.
pub fn executable() -> Result<PathBuf> {
    let own = files::canonical(&std::env::current_exe()?);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&path).filter(|dir| dir.is_absolute()).map(|dir| dir.join("git-lease"));
    Ok(candidates.find(|candidate| candidate.canonicalize().is_ok_and(|real| real == own)).unwrap_or(own))
}

/// The files by which git finds the hook. Unlike the state they are world-readable: git fails on an include that is not.
pub struct Wiring {
    common_dir: PathBuf,
    dir: PathBuf,
}

impl Wiring {
    pub fn of(common_dir: &Path) -> Self {
        Self { common_dir: common_dir.to_owned(), dir: common_dir.join("lease-hooks") }
    }

    pub fn owns(&self, path: &Path) -> bool {
        path.starts_with(&self.dir) || (path == self.hook_file() && self.has_hook_file())
    }

    pub(super) fn is_armed(&self) -> bool {
        self.has_hook_file() || includes(&self.common_dir.join("config")).values().flatten().any(is_guards)
    }

    fn hook_file(&self) -> PathBuf {
        self.common_dir.join("hooks").join(HOOK)
    }

    /// Whether the hook file is the guard's, and no other tool has added to it. An earlier release may have written it,
    /// so the script's second and last lines never change.
    fn has_hook_file(&self) -> bool {
        let lines =
            |text: &[u8]| (text.lines().nth(1).map(<[u8]>::to_vec), text.lines().next_back().map(<[u8]>::to_vec));
        files::read_small(self.hook_file()).is_ok_and(|text| lines(&text) == lines(SCRIPT.as_bytes()))
    }

    pub(super) fn stamp(&self, repo: &Repo, worktree_configs: &[PathBuf]) -> Stamp {
        let own = [self.hook_file(), self.dir.clone(), repo.config_path()];
        let others = repo.config.files().into_iter().filter(|file| !file.starts_with(&self.common_dir));
        let files = files::joint_stamp(own.into_iter().chain(others).chain(worktree_configs.iter().cloned()));
        // An include lapses when the repository moves, though no file has changed.
        Stamp(files.0 ^ digest(&Name::from_path(&self.common_dir)))
    }

    /// Writes only what differs.
    pub(super) fn arm(&self, repo: &Repo, by_config: bool, worktree_configs: &[PathBuf]) -> Result<()> {
        let script = SCRIPT.as_bytes().replace("@GUARD@", script_word(executable()?));
        let config = Config::load(&self.common_dir)?;
        let is_others = |path: &Name| !path.as_path().starts_with(&self.dir);
        let paths = if by_config { Vec::new() } else { hooks_paths(&self.common_dir, None)? };
        let mut own_paths: Vec<(&PathBuf, Name)> = Vec::new();
        for file in worktree_configs.iter().filter(|_| !by_config) {
            if Config::of_file(file).is_some_and(|config| config.value("core.hooksPath").is_some()) {
                own_paths.extend(
                    hooks_paths(&self.common_dir, Some(file))?.into_iter().rfind(is_others).map(|path| (file, path)),
                );
            }
        }
        // A hooks directory that is a symlink mostly leads into the worktree, where a file of the guard's would be committed.
        let hooks = self.common_dir.join("hooks");
        let is_taken = hooks.is_symlink() || (files::exists(&self.hook_file()) && !self.has_hook_file());
        let shared_path =
            paths.iter().rfind(|path| is_others(path)).cloned().or(is_taken.then(|| Name::from_path(&hooks)));
        if by_config || shared_path.is_some() || !own_paths.is_empty() {
            files::make_public_dir(&self.dir)?;
            files::replace(&self.dir.join(HOOK), &script, 0o755)?;
        }
        let mut settings = match &shared_path {
            _ if by_config => self.declaration(),
            Some(hooks) => self.forwarders(hooks)?,
            None => Vec::new(),
        };
        let is_hook_file = settings.is_empty();
        // Reftable has one lock for all refs, held while any hook runs, and by default git waits only 100 ms for it.
        if repo.reftable && !config.is_set_outside("reftable.lockTimeout", &self.dir) {
            settings.extend(b"[reftable]\n\tlockTimeout = 10000\n");
        }
        let included = (!settings.is_empty()).then(|| self.write_config(&settings)).transpose()?;
        let file = self.common_dir.join("config");
        // An override only works from below the value that it overrides.
        if paths.last().is_some_and(is_others) {
            self.include(&file, None)?;
        }
        self.include(&file, included.as_deref())?;
        for (file, hooks) in own_paths {
            self.include(file, Some(&self.write_config(&self.forwarders(&hooks)?)?))?;
        }
        if is_hook_file {
            std::fs::create_dir_all(hooks)?;
            files::replace(&self.hook_file(), &script, 0o755)?;
        } else if self.has_hook_file() {
            files::remove(&self.hook_file())?;
        }
        Ok(())
    }

    /// A config file to include, named by its content so that none changes under a running git.
    fn write_config(&self, settings: &[u8]) -> Result<PathBuf> {
        let path = self.dir.join(format!("{:016x}.config", digest(settings)));
        files::make_public_dir(&self.dir)?;
        files::replace(&path, settings, 0o644)?;
        Ok(path)
    }

    /// The config that declares the hook.
    fn declaration(&self) -> Vec<u8> {
        // Git runs a plain path directly, and anything else through one more shell.
        let script = Name::from_path(&self.dir.join(HOOK));
        let is_plain = script.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte));
        let command = if is_plain { script.to_vec() } else { script_word(&script) };
        [format!("[hook \"git-lease\"]\n\tevent = {HOOK}\n\tcommand = ").as_bytes(), &config_value(&command)].concat()
    }

    /// Make a hooks directory that hands on to `hooks`, and return the config that selects it.
    fn forwarders(&self, hooks: &Name) -> Result<Vec<u8>> {
        let hooks = if hooks.is_empty() { Path::new("/dev/null") } else { hooks.as_path() };
        let dir = forwarders::make(&self.dir, hooks, &locate::primary(&self.common_dir).top, &self.dir.join(HOOK))?;
        Ok([b"[core]\n\thooksPath = ", &config_value(&Name::from_path(&dir))[..]].concat())
    }

    /// Make a config file include exactly this one of the guard's, or none.
    fn include(&self, file: &Path, included: Option<&Path>) -> Result<()> {
        // A pattern is a glob and a key is one line, so an odd byte matches as any byte.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/._- ".contains(&byte);
        let pattern: String = Name::from_path(&self.common_dir)
            .iter()
            .map(|byte| if is_plain(*byte) { char::from(*byte) } else { '?' })
            .collect();
        let keys = ["", "/"].map(|end| format!("includeIf.gitdir:{pattern}{end}.path"));
        let present = includes(file);
        for key in present.keys().chain(&keys).collect::<BTreeSet<_>>() {
            let old = present.get(key).cloned().unwrap_or_default();
            let own = included.filter(|_| keys.contains(key)).map(Name::from_path);
            let new: Vec<Name> = old.iter().filter(|path| !is_guards(path)).cloned().chain(own).collect();
            if new != old {
                set_config(file, key, &new)?;
            }
        }
        Ok(())
    }

    /// The scripts stay, because a git that has read its config already would fail without them.
    pub fn disarm(&self) -> Result<()> {
        if self.has_hook_file() {
            files::remove(&self.hook_file())?;
        }
        let own = locate::linked(&self.common_dir)
            .map(|worktree| worktree.git_dir)
            .chain([self.common_dir.clone()])
            .map(|dir| dir.join("config.worktree"));
        own.chain([self.common_dir.join("config")]).try_for_each(|file| self.include(&file, None))?;
        files::list(&self.dir).iter().try_for_each(|dir| forwarders::hand_over(dir))
    }

    pub fn remove(&self) -> Result<()> {
        self.disarm()?;
        Ok(files::remove(&self.dir)?)
    }
}

fn includes(file: &Path) -> BTreeMap<String, Vec<Name>> {
    Config::of_file(file).map(|config| config.local_keys("includeIf", |_, name| name == "path")).unwrap_or_default()
}

fn is_guards(included: &Name) -> bool {
    included.contains_str("/lease-hooks/")
}

fn config_value(text: &[u8]) -> Vec<u8> {
    [b"\"", &text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n")[..], b"\"\n"].concat()
}
