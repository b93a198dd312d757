//! Git repositories, read through gix. Only `git.rs` spawns git.

mod admin;
mod config;
mod git;
mod history;
mod index;
pub mod locate;
mod pack;
mod path_spelling;
mod ref_spelling;
mod reflog;
mod refs;
mod reftable;
mod scan;
mod status;
mod transaction;

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

pub use admin::{append_include, hooks_paths, set_config, unset_config};
use anyhow::{Context, Result, bail};
pub use config::{Config, global_config};
pub use git::{Git, OWN_GIT, git_version};
pub use history::{Blob, Objects};
pub use index::{Index, Mark, Staged};
pub use pack::PackWriter;
pub use path_spelling::{PathSpeller, folds_paths};
pub use ref_spelling::BranchSpeller;
pub use refs::{RefUpdate, Stash};
pub use reftable::Held;
pub use scan::{Candidate, Scan};
pub use status::read_file;
pub use transaction::RefLine;

use crate::model::{Name, Settings, Worktree, shown};
use crate::os::files::{self, Stat};

/// A repository with all of its worktrees. Opening one reads its config and nothing else.
pub struct Repo {
    pub common_dir: PathBuf,
    pub config: Config,
    pub settings: Settings,
    pub hash: gix::hash::Kind,
    /// gix reads such a repository as if it had no refs, and writes refs that git ignores.
    pub reftable: bool,
    folds_refs: OnceCell<bool>,
    main: OnceCell<Option<Worktree>>,
    default_branch: OnceCell<Option<Name>>,
    objects: OnceCell<Objects>,
    held: RefCell<Weak<Held>>,
    opened: RefCell<Vec<(PathBuf, Rc<gix::Repository>)>>,
}

impl Repo {
    pub fn open(common_dir: &Path) -> Result<Self> {
        let config = Config::load(common_dir)?;
        let hash = match config.local("extensions.objectFormat").as_deref() {
            None | Some("sha1") => gix::hash::Kind::Sha1,
            Some("sha256") => gix::hash::Kind::Sha256,
            Some(other) => bail!("the object format {} is unknown", Name::from(other)),
        };
        let reftable = match config.local("extensions.refStorage").as_deref() {
            None | Some("files") => false,
            Some("reftable") => true,
            Some(other) => bail!("the ref storage {} is not supported", Name::from(other)),
        };
        Ok(Self {
            common_dir: common_dir.to_owned(),
            settings: config.settings(),
            config,
            hash,
            reftable,
            folds_refs: OnceCell::new(),
            main: OnceCell::new(),
            default_branch: OnceCell::new(),
            objects: OnceCell::new(),
            held: RefCell::default(),
            opened: RefCell::default(),
        })
    }

    /// Whether git would work in this repository: it is the user's own, or `safe.directory` lists it.
    pub fn is_trusted(&self) -> bool {
        Stat::of(&self.common_dir).is_ok_and(|stat| stat.owner == rustix::process::geteuid().as_raw())
            || Git::at(self.primary().top.as_path()).args(["rev-parse", "--git-dir"]).run().is_ok()
    }

    pub fn contains(&self, worktree: &Worktree) -> bool {
        worktree.common_dir().as_os_str() == self.common_dir.as_os_str()
    }

    /// The worktree that came with the repository, which is a bare one if there is none.
    pub fn primary(&self) -> Worktree {
        locate::primary(&self.common_dir)
    }

    /// The primary worktree or, in a bare repository, the one on the default branch.
    pub fn main(&self) -> Option<&Worktree> {
        let find = || {
            let primary = self.primary();
            if !primary.is_bare() {
                return Some(primary);
            }
            let default = self.default_branch()?;
            locate::linked(&self.common_dir).find(|worktree| self.branch(worktree).as_ref() == Some(default))
        };
        self.main.get_or_init(find).as_ref()
    }

    pub fn default_branch(&self) -> Option<&Name> {
        let find = || {
            let at = self.primary();
            let remote = self.follow(&at, &"refs/remotes/origin/HEAD".into());
            let named = remote.and_then(|name| name.strip_prefix(b"refs/remotes/origin/").map(Name::new));
            named.or_else(|| {
                let usual = self.config.value("init.defaultBranch").into_iter().chain(["main".into(), "master".into()]);
                usual.map(Name::new).find(|name| self.tip(name).is_some())
            })
        };
        self.default_branch.get_or_init(find).as_ref()
    }

    /// The repository as gix sees it from `at`. This costs about as much as a whole hook, so hot paths avoid it.
    pub fn gix(&self, at: &Worktree) -> Result<Rc<gix::Repository>> {
        let git_dir = if files::exists(&at.git_dir) { &at.git_dir } else { &self.common_dir };
        if let Some((_, opened)) = self.opened.borrow().iter().find(|(dir, _)| dir == git_dir) {
            return Ok(opened.clone());
        }
        // Variables such as GIT_INDEX_FILE describe the git that runs the hook, not the worktree asked about.
        let mut permissions = gix::open::Permissions::secure();
        permissions.env.objects = gix::sec::Permission::Deny;
        permissions.config.env = false;
        let options = gix::open::Options::default().permissions(permissions).open_path_as_is(true);
        let mut repository = gix::open_opts(git_dir, options.with_trust(gix::sec::Trust::Full))
            .with_context(|| format!("cannot read the repository at {}", shown(git_dir)))?;
        // A snapshot must hold the history that a commit really has.
        repository.objects.ignore_replacements = true;
        // A stray `core.bare` or `core.worktree` is damage to notice, not something to follow.
        if repository.workdir() != Some(&at.top) && locate::is_present(at) {
            repository.set_workdir(at.top.clone())?;
        }
        let repository = Rc::new(repository);
        self.opened.borrow_mut().push((git_dir.clone(), repository.clone()));
        Ok(repository)
    }

    /// Forget what gix has opened, after a worktree was made or removed.
    pub fn reopen(&self) {
        self.opened.borrow_mut().clear();
    }
}
