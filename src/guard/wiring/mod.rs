//! Putting git's hook in place while an agent runs, without touching anyone else's hooks.
//!
//! - From git 2.54 the hook is declared in config. It runs beside any hook file and survives `core.hooksPath`.
//! - Before that it is a file in the hooks directory, if that is the default one and has no such hook.
//! - Otherwise `core.hooksPath` is overridden by a directory that hands every hook on to the real one.
//!
//! Git obeys `.git/config` and `.git/hooks` outside a client's sandbox, so sandboxes keep those two read-only. All that
//! git runs or includes for the guard therefore lies in one of them.

mod forwarders;
mod include;

use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::executable;
use crate::model::{Name, Stamp, digest, script_word};
use crate::os::files;
use crate::repo::{Config, Repo, hooks_paths, locate, set_config, unset_config};

/// The exit status by which the binary refuses. The hook's script ignores any other.
pub const REFUSED: u8 = 77;

const HOOK: &str = "reference-transaction";
const SCRIPT: &str = include_str!("../../../hooks/git/reference-transaction");

/// The guard's directory, below the common git directory.
const DIR: &str = "hooks/.git-lease";
/// The one to use where `hooks` is no directory. Release 0.1.0 used it everywhere.
const SPARE_DIR: &str = "lease-hooks";

const COMMAND_KEY: &str = "hook.git-lease.command";
const EVENT_KEY: &str = "hook.git-lease.event";
/// Reftable has one lock for all refs, held while any hook runs, and by default git waits only 100 ms for it.
const LOCK_TIMEOUT_KEY: &str = "reftable.lockTimeout";
/// Ten seconds, in a number that no user would set, so that the guard knows the value for its own.
const LOCK_TIMEOUT: &str = "10007";

/// The files by which git finds the hook. Unlike the state they are world-readable: git fails on an include that is not.
pub struct Wiring {
    common_dir: PathBuf,
}

impl Wiring {
    pub fn of(common_dir: &Path) -> Self {
        Self { common_dir: common_dir.to_owned() }
    }

    pub fn owns(&self, path: &Path) -> bool {
        self.dirs().iter().any(|dir| path.starts_with(dir)) || (path == self.hook_file() && self.has_hook_file())
    }

    pub(super) fn is_armed(&self) -> bool {
        self.has_hook_file() || self.own_value(EVENT_KEY).is_some() || !include::find(&self.config_file()).is_empty()
    }

    fn dirs(&self) -> [PathBuf; 2] {
        [DIR, SPARE_DIR].map(|dir| self.common_dir.join(dir))
    }

    fn config_file(&self) -> PathBuf {
        self.common_dir.join("config")
    }

    fn hooks_dir(&self) -> PathBuf {
        self.common_dir.join("hooks")
    }

    fn hook_file(&self) -> PathBuf {
        self.hooks_dir().join(HOOK)
    }

    /// Whether the hook file is the guard's, and no other tool has added to it. An earlier release may have written it,
    /// so the script's second and last lines never change.
    fn has_hook_file(&self) -> bool {
        let lines =
            |text: &[u8]| (text.lines().nth(1).map(<[u8]>::to_vec), text.lines().next_back().map(<[u8]>::to_vec));
        files::read_small(self.hook_file()).is_ok_and(|text| lines(&text) == lines(SCRIPT.as_bytes()))
    }

    pub(super) fn stamp(&self, repo: &Repo, worktree_configs: &[PathBuf]) -> Stamp {
        let own = [self.hook_file(), self.config_file()].into_iter().chain(self.dirs());
        let others = repo.config.files().into_iter().filter(|file| !file.starts_with(&self.common_dir));
        let files = files::joint_stamp(own.chain(others).chain(worktree_configs.iter().cloned()));
        // The paths in the config lapse when the repository moves, though no file has changed.
        Stamp(files.0 ^ digest(&Name::from_path(&self.common_dir)))
    }

    /// Writes only what differs.
    pub(super) fn arm(&self, repo: &Repo, by_config: bool, worktree_configs: &[PathBuf]) -> Result<()> {
        let script = SCRIPT.as_bytes().replace("@GUARD@", script_word(executable()?));
        self.contents().iter().try_for_each(|path| forwarders::hand_over(path))?;
        if by_config {
            self.declare(&self.install(&script)?.join(HOOK))?;
            self.remove_includes()?;
            self.remove_hook_file()?;
        } else {
            self.arm_by_files(&script, worktree_configs)?;
            self.remove_declaration()?;
        }
        if repo.reftable && Config::load(&self.common_dir)?.value(LOCK_TIMEOUT_KEY).is_none() {
            set_config(&self.config_file(), LOCK_TIMEOUT_KEY, &[LOCK_TIMEOUT.into()])?;
        }
        Ok(())
    }

    /// Declare the hook in the repository's config.
    fn declare(&self, script: &Path) -> Result<()> {
        // A declared program that is missing is fatal to git, and at another mount point this one is. The shell that
        // looks for it also runs it, which saves starting a second.
        let script = script_word(script);
        let command = Name::new([b"test -r ", &script[..], b" || exit 0; . ", &script[..]].concat());
        // An event without a command is fatal too, so the command comes first and goes last.
        for (key, value) in [(COMMAND_KEY, command), (EVENT_KEY, HOOK.into())] {
            if self.own_value(key).as_ref() != Some(&value) {
                set_config(&self.config_file(), key, &[value])?;
            }
        }
        Ok(())
    }

    fn remove_declaration(&self) -> Result<()> {
        for key in [EVENT_KEY, COMMAND_KEY] {
            if self.own_value(key).is_some() {
                set_config(&self.config_file(), key, &[])?;
            }
        }
        Ok(())
    }

    /// For a git that knows only one hook of a name, in one directory.
    fn arm_by_files(&self, script: &[u8], worktree_configs: &[PathBuf]) -> Result<()> {
        for file in worktree_configs {
            let has_hooks_path = Config::of_file(file).is_some_and(|config| config.value("core.hooksPath").is_some());
            let paths = if has_hooks_path { hooks_paths(&self.common_dir, Some(file))? } else { Vec::new() };
            self.stand_in(file, &paths, script)?;
        }
        let mut paths = hooks_paths(&self.common_dir, None)?;
        // A hooks directory that is a symlink mostly leads into the worktree, where a hook of the guard's would be committed.
        if self.hooks_dir().is_symlink() || (files::exists(&self.hook_file()) && !self.has_hook_file()) {
            paths.insert(0, Name::from_path(&self.hooks_dir()));
        }
        self.stand_in(&self.config_file(), &paths, script)?;
        if paths.iter().all(is_guards) {
            std::fs::create_dir_all(self.hooks_dir())?;
            files::replace(&self.hook_file(), script, 0o755)?;
            Ok(())
        } else {
            self.remove_hook_file()
        }
    }

    /// Make a config file select a stand-in for the user's hooks directory: the last of `paths` that is not the guard's.
    fn stand_in(&self, config: &Path, paths: &[Name], script: &[u8]) -> Result<()> {
        let Some(real) = paths.iter().rfind(|path| !is_guards(path)) else { return include::set(config, None) };
        // An override only works from below the value that it overrides.
        if paths.last() == Some(real) {
            include::set(config, None)?;
        }
        let dir = self.install(script)?;
        let real = if real.is_empty() { Path::new("/dev/null") } else { real.as_path() };
        let stand_in = forwarders::make(&files::canonical(&dir), real, &self.common_dir)?;
        let quoted = Name::from_path(&stand_in).replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
        let link = include::write(&stand_in, &[b"[core]\n\thooksPath = \"", &quoted[..], b"\"\n"].concat())?;
        let up: PathBuf = config.ancestors().skip(1).take_while(|dir| *dir != self.common_dir).map(|_| "..").collect();
        include::set(config, Some(&Name::from_path(&up.join(dir.strip_prefix(&self.common_dir)?).join(link))))
    }

    /// Make the guard's directory, with the hook's script in it.
    fn install(&self, script: &[u8]) -> Result<PathBuf> {
        let [usual, spare] = self.dirs();
        files::make_public_dir(&self.hooks_dir())?;
        let dir = if self.hooks_dir().is_dir() { usual } else { spare };
        files::make_public_dir(&dir)?;
        // Through a symlink it may lie in a worktree.
        files::replace(&dir.join(".gitignore"), b"*\n", 0o644)?;
        files::replace(&dir.join(HOOK), script, 0o755)?;
        Ok(dir)
    }

    /// The scripts stay, because a git that has read its config already would miss the user's hooks without them.
    pub fn disarm(&self) -> Result<()> {
        let contents = self.contents();
        self.remove_hook_file()?;
        self.remove_declaration()?;
        self.remove_includes()?;
        if self.own_value(LOCK_TIMEOUT_KEY) == Some(LOCK_TIMEOUT.into()) {
            unset_config(&self.config_file(), LOCK_TIMEOUT_KEY, &LOCK_TIMEOUT.into())?;
        }
        for path in contents {
            if path.extension() == Some(include::SETTINGS_EXTENSION.as_ref()) {
                // A copy of the repository that was made meanwhile would include it for good.
                files::remove(&path)?;
            } else {
                forwarders::hand_over(&path)?;
            }
        }
        Ok(())
    }

    pub fn remove(&self) -> Result<()> {
        self.disarm()?;
        Ok(self.dirs().iter().try_for_each(|dir| files::remove(dir))?)
    }

    fn remove_hook_file(&self) -> Result<()> {
        if self.has_hook_file() {
            files::remove(&self.hook_file())?;
        }
        Ok(())
    }

    fn remove_includes(&self) -> Result<()> {
        for worktree in locate::all(&self.common_dir) {
            include::set(&worktree.git_dir.join("config.worktree"), None)?;
        }
        include::set(&self.config_file(), None)
    }

    /// What the guard's directories hold. A sandbox can write in the spare one, so that counts only while git uses it.
    fn contents(&self) -> Vec<PathBuf> {
        let [usual, spare] = self.dirs();
        let mut contents = files::list(&usual);
        if include::find(&self.config_file()).iter().any(|(_, path)| lies_in(path, SPARE_DIR)) {
            contents.extend(files::list(&spare));
        }
        contents
    }

    /// The value that stands in the repository's config file itself.
    fn own_value(&self, key: &str) -> Option<Name> {
        Config::of_file(&self.config_file())?.raw_values(key).pop()
    }
}

/// Whether a path lies in the guard's directory: of this repository, or of the one that it was moved or copied from.
fn is_guards(path: &Name) -> bool {
    lies_in(path, DIR) || lies_in(path, SPARE_DIR)
}

/// By the directory's own name alone, since `hooks` may be a symlink.
fn lies_in(path: &Name, dir: &str) -> bool {
    path.as_path().iter().any(|part| Some(part) == Path::new(dir).file_name())
}
