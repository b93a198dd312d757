//! Records that were made under another path: the repository has been moved or copied, or is mounted twice.

use std::path::{Path, PathBuf};

use super::Txn;
use crate::model::{Went, Worktree};
use crate::os::files::{Stat, canonical, exists};
use crate::os::process;
use crate::store::State;

impl Txn<'_> {
    /// A worktree that was recorded under another mount, or that a sandbox may be hiding, is out of reach, not removed.
    pub fn is_in_reach(&self, worktree: &Worktree) -> bool {
        self.guard.repo.contains(worktree) && (exists(&worktree.top) || self.sees_all_files())
    }

    /// Whether this process is outside any sandbox that was made for a hook or a command.
    pub fn sees_all_files(&self) -> bool {
        !process::has_own_sandbox() && !self.is_sandboxed()
    }

    /// What was recorded under a mount that is out of reach stays as it is, and still binds.
    pub(super) fn follow_repository(&mut self) {
        let here = &self.guard.repo.common_dir;
        let others = self.ledger.sites.iter().map(|site| &site.worktree).filter(|at| !self.guard.repo.contains(at));
        let mut others: Vec<PathBuf> = others.map(|at| at.common_dir().to_owned()).collect();
        others.dedup();
        let identity = |dir: &Path| Stat::of(dir).ok().map(|stat| stat.inode);
        for there in others {
            if canonical(&there) == *here {
                self.respell(&there);
            } else if State::of(&there).has_ledger() && identity(&there) != identity(here) {
                self.disown(&there);
            }
        }
    }

    /// A symlink leads from the old place to this one.
    fn respell(&mut self, old: &Path) {
        let ledger = &mut self.ledger;
        let of_agents = ledger.agents.iter_mut().flat_map(|agent| {
            let went = if let Went::To(at) = &mut agent.went { Some(at) } else { None };
            [agent.home.as_mut(), agent.earlier_home.as_mut(), went].into_iter().flatten()
        });
        let of_sites = ledger.sites.iter_mut().map(|site| &mut site.worktree);
        let of_incidents = ledger.incidents.iter_mut().map(|incident| &mut incident.worktree);
        for at in of_agents.chain(of_sites).chain(of_incidents).filter(|at| at.common_dir() == old) {
            *at = Worktree { top: canonical(&at.top), git_dir: canonical(&at.git_dir) };
        }
    }

    /// This is a copy, and the agents work in the original.
    fn disown(&mut self, original: &Path) {
        let (ledger, is_there) = (&mut self.ledger, |at: &Worktree| at.common_dir() == original);
        ledger.sites.retain(|site| !is_there(&site.worktree));
        ledger.incidents.retain(|incident| !is_there(&incident.worktree));
        ledger.agents.retain(|agent| !agent.home.as_ref().is_some_and(is_there));
        ledger.calls.retain(|call| ledger.agents.iter().any(|agent| agent.id == call.agent));
    }
}
