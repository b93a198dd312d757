//! The guard's state on disk: the ledger, the journal, and what git's hook and running calls leave for the tool hooks.
//!
//! `docs/format.md` describes every file.

mod journal;
mod ledger;
mod moves;
mod traces;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use ledger::{Loaded, Revision};
pub use moves::Note;

use crate::os::files::{self, Lock};

/// The version of everything under the state directory.
pub const FORMAT: u32 = 1;

/// The state lock is normally held for well under a millisecond. A holder that writes nothing for this long hangs.
const PATIENCE: Duration = Duration::from_secs(3);
/// How often that wait starts anew while others get their turn. All of them together stay below a hook's timeout.
const TURNS: usize = 8;

/// `<common git dir>/lease`.
#[derive(Clone, Debug)]
pub struct State {
    dir: PathBuf,
}

impl State {
    pub fn of(common_dir: &Path) -> Self {
        Self { dir: common_dir.join("lease") }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn exists(&self) -> bool {
        files::exists(&self.dir)
    }

    /// The lock under which the ledger and the journal are written. Makes the directory if need be.
    pub fn lock(&self) -> io::Result<Lock> {
        let path = self.dir.join("lock");
        let mut result = Lock::exclusive(&path, Duration::ZERO);
        if result.as_ref().is_err_and(files::is_missing) {
            files::make_private_dir(&self.dir)?;
        }
        let mut written = None;
        for _ in 0..TURNS {
            if result.is_ok() || written.replace(files::joint_stamp(self.slots())) == written {
                break;
            }
            result = Lock::exclusive(&path, PATIENCE);
        }
        result
    }

    /// The lock that the one background worker holds, if it is free.
    pub fn worker_lock(&self, patience: Duration) -> Option<Lock> {
        Lock::exclusive(&self.dir.join("worker.lock"), patience).ok()
    }

    /// Remove all that describes live agents, and keep the journal and the snapshots.
    pub fn forget_agents(&self) -> io::Result<()> {
        self.slots().into_iter().chain([self.moves_path(), self.traces_dir()]).try_for_each(|path| files::remove(&path))
    }
}
