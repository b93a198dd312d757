//! Changes to the repository's own files: its config, and the git directory of a worktree.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Config, Git, Repo};
use crate::model::{Head, Name, Worktree};
use crate::os::files;

/// `git config` on one file, away from any repository, whose broken config would stop git.
fn git_config(file: &Path) -> Git {
    Git::at(Path::new("/")).args(["config", "--file"]).arg(file)
}

/// Give a key of one config file exactly these values.
pub fn set_config(file: &Path, key: &str, values: &[Name]) -> Result<()> {
    let git = || git_config(file);
    match values.split_first() {
        Some((first, rest)) => {
            git().args(["--replace-all", "--", key]).arg(first).run()?;
            rest.iter().try_for_each(|value| git().args(["--add", "--", key]).arg(value).run().map(drop))
        }
        None if git().args(["--get-all", "--", key]).run().is_ok() => {
            git().args(["--unset-all", "--", key]).run().map(drop)
        }
        None => Ok(()),
    }
}

/// Take one value of a key out of a config file that has it, and leave the key's other values where they are.
pub fn unset_config(file: &Path, key: &str, value: &Name) -> Result<()> {
    git_config(file).args(["--fixed-value", "--unset-all", "--", key]).arg(value).run().map(drop)
}

/// Include a file at the very end of a config file.
pub fn append_include(file: &Path, included: &Name) -> Result<()> {
    // Git adds a key to a section that is already there, and starts only a new one at the end.
    git_config(file).args(["--", "lease.draft.path"]).arg(included).run()?;
    git_config(file).args(["--rename-section", "lease.draft", "include"]).run().map(drop)
}

/// The values of `core.hooksPath` in a repository, or in one file, in git's order and as git expands them.
///
/// Only git knows where its system config is, and gix does not follow every conditional include. A wrong answer would
/// switch the user's hooks off.
pub fn hooks_paths(common_dir: &Path, file: Option<&Path>) -> Result<Vec<Name>> {
    let git = Git::in_git_dir(common_dir).args(["config", "-z", "--show-scope", "--type=path"]);
    let git = match file {
        Some(file) => git.arg("--includes").arg("--file").arg(file),
        None => git,
    };
    let listed = git.args(["--get-all", "core.hooksPath"]).run()?;
    let fields: Vec<&[u8]> = listed.split(|byte| *byte == 0).collect();
    // A named file has the scope of the command line, and the primary worktree's own config is not the repository's.
    let is_wanted = |scope: &[u8]| file.is_some() || !matches!(scope, b"command" | b"worktree");
    Ok(fields.chunks_exact(2).filter(|entry| is_wanted(entry[0])).map(|entry| Name::new(entry[1])).collect())
}

impl Repo {
    pub fn config_path(&self) -> PathBuf {
        self.common_dir.join("config")
    }

    pub fn set_config(&self, key: &str, values: &[Name]) -> Result<()> {
        set_config(&self.config_path(), key, values)
    }

    /// The values of a key in one worktree, which may have a config of its own.
    pub fn worktree_values(&self, at: &Worktree, key: &str) -> Vec<String> {
        let own = self.worktree_config_path(at).and_then(|path| Config::of_file(&path));
        [self.config.values(key), own.map(|own| own.values(key)).unwrap_or_default()].concat()
    }

    pub fn worktree_config_path(&self, at: &Worktree) -> Option<PathBuf> {
        (self.config.flag("extensions.worktreeConfig") == Some(true)).then(|| at.git_dir.join("config.worktree"))
    }

    pub fn is_partial(&self) -> bool {
        self.config.local("extensions.partialClone").is_some()
            || !self.config.local_keys("remote", |_, name| name == "promisor").is_empty()
    }

    /// Make a directory with the permissions that `core.sharedRepository` has given the others.
    pub(super) fn make_dir(&self, dir: &Path) -> Result<()> {
        std::fs::create_dir_all(dir)?;
        Ok(std::fs::set_permissions(dir, std::fs::metadata(&self.common_dir)?.permissions())?)
    }

    /// Make a linked worktree's git directory in one step, under its old name, which `git worktree add` cannot do.
    ///
    /// It is drafted in `scratch`, which lies directly in the common directory so that `commondir` holds there too.
    pub fn make_git_dir(&self, at: &Worktree, head: &Head, scratch: &Path) -> Result<()> {
        let draft = tempfile::tempdir_in(scratch)?;
        let write = |name: &str, line: &[u8]| std::fs::write(draft.path().join(name), [line, b"\n"].concat());
        write("commondir", b"../..")?;
        write("gitdir", &Name::from_path(&at.top.join(".git")))?;
        if self.reftable {
            write("HEAD", b"ref: refs/heads/.invalid")?;
            std::fs::create_dir(draft.path().join("reftable"))?;
            self.set_head(
                &Worktree { top: at.top.clone(), git_dir: draft.path().to_owned() },
                head,
                "git lease restore",
            )?;
        } else {
            match head {
                Head::Branch(name) => write("HEAD", &[b"ref: ", &*name.branch_ref()].concat())?,
                Head::Detached(commit) => write("HEAD", commit.to_string().as_bytes())?,
            }
        }
        let admin = at.git_dir.parent().context("a linked worktree's git directory lies in worktrees/")?;
        if !files::exists(admin) {
            self.make_dir(admin)?;
        }
        self.make_dir(draft.path())?;
        Ok(std::fs::rename(draft.keep(), &at.git_dir)?)
    }
}
