//! The guard's state on disk: the ledger, the journal, and what git's hook and running calls leave for the tool hooks.
//!
//! `docs/format.md` describes every file.

mod journal;
mod ledger;
mod moves;
mod traces;

use std::cell::Cell;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

pub use ledger::{Loaded, Revision};
pub use moves::Note;

use crate::os::files::{self, Lock};

/// The version of everything under the state directory.
pub const FORMAT: u32 = 1;

/// The state lock is normally held for well under a millisecond. A holder that writes nothing for this long hangs.
const PATIENCE: Duration = Duration::from_secs(3);
/// The wait goes on while others get their turn, but must end before a client gives up on its hook and runs the call.
const MOST_WAITED: Duration = Duration::from_secs(20);

/// `<common git dir>/lease`.
#[derive(Clone, Debug)]
pub struct State {
    dir: PathBuf,
    /// For the lock, by this value and its clones.
    waited: Rc<Cell<Duration>>,
}

impl State {
    pub fn of(common_dir: &Path) -> Self {
        Self { dir: common_dir.join("lease"), waited: Rc::default() }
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
        while result.is_err() && written.replace(files::joint_stamp(self.slots())) != written {
            let (start, left) = (Instant::now(), MOST_WAITED.saturating_sub(self.waited.get()));
            result = Lock::exclusive(&path, PATIENCE.min(left));
            self.waited.update(|waited| waited + start.elapsed());
            if left.is_zero() {
                break;
            }
        }
        result
    }

    /// The lock that the one background worker holds, if it is free.
    pub fn worker_lock(&self, patience: Duration) -> Option<Lock> {
        Lock::exclusive(&self.dir.join("worker.lock"), patience).ok()
    }

    /// Remove all that describes live agents, and keep the journal and the snapshots.
    pub fn forget_agents(&self) -> io::Result<()> {
        self.clear_traces(|_| false);
        self.slots().into_iter().chain([self.moves_path()]).try_for_each(|path| files::remove(&path))
    }
}
