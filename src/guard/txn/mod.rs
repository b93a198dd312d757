//! One look at the ledger, and the changes made to it. Nothing here takes a snapshot, so all of it may hold the lock.

mod arming;
mod due;
mod glance;
mod identity;
mod leases;
mod lifetimes;
mod moves;
mod places;
mod roster;
mod touches;

use std::io;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
pub use glance::{Cause, Depth, Difference};
pub use identity::{CALL_VARIABLE, PROBE_VARIABLE, token};
pub use roster::Arrival;

use crate::guard::{Guard, Wiring};
use crate::model::{Agent, AgentId, Entry, Event, Id, Ledger, Name, Notice, Reply, Time, What, Worktree, shown};
use crate::os::files::Lock;
use crate::os::process;
use crate::policy::Scene;
use crate::repo::Held;
use crate::store::{FORMAT, Loaded, Revision};

/// How long a hook waits for a worker that would end with the hook's sandbox.
const SANDBOXED_WORKER: Duration = Duration::from_secs(3);

/// The ledger, up to date with what git's hook has seen. Nothing is written until [`Txn::commit`].
pub struct Txn<'a> {
    pub guard: &'a Guard,
    pub ledger: Ledger,
    pub now: Time,
    /// How many notes it had to take in that the ledger lacked.
    pub backlog: usize,
    entries: Vec<Entry>,
    revision: Revision,
    /// Absent if the state cannot be written. The guard then still judges by what it can read.
    lock: Option<Lock>,
    /// Why the lock could not be had.
    fault: Option<io::Error>,
    /// Keeps a transaction from spawning a git for each worktree while everyone waits for the lock.
    _refs: Option<Rc<Held>>,
}

impl Guard {
    /// The ledger under its lock, with dead agents and expired calls cleared away.
    pub(in crate::guard) fn begin(&self) -> Result<Txn<'_>> {
        let mut txn = self.lock()?;
        txn.sweep();
        Ok(txn)
    }

    /// The ledger under its lock, as it is.
    pub(in crate::guard) fn lock(&self) -> Result<Txn<'_>> {
        match self.state.lock() {
            Ok(lock) => self.load(Some(lock)),
            Err(fault) => Ok(Txn { fault: Some(fault), ..self.load(None)? }),
        }
    }

    /// As [`Self::begin`], unless there is no ledger: what outlives `git lease uninstall` must not bring one back.
    pub(in crate::guard) fn begin_if_in_use(&self) -> Result<Txn<'_>> {
        if self.state.has_ledger() { self.begin() } else { self.peek() }
    }

    /// The ledger without its lock, for those who only read.
    pub(in crate::guard) fn peek(&self) -> Result<Txn<'_>> {
        self.load(None)
    }

    fn load(&self, lock: Option<Lock>) -> Result<Txn<'_>> {
        let (mut ledger, mut revision, now) = (Ledger::default(), Revision::default(), Time::now());
        match self.state.load() {
            Loaded::Ledger(loaded, at) => (ledger, revision) = (*loaded, at),
            Loaded::Newer(format) => bail!(
                "a newer git-lease wrote {} (format {format}, and this one knows {FORMAT}). It is left untouched. Upgrade to be guarded again",
                shown(self.state.dir())
            ),
            Loaded::Damaged if lock.is_some() => {
                let aside = self.state.set_aside(now)?;
                let text = format!(
                    "git-lease found its record of leases damaged and moved it to {}. Agents are bound again as they act.",
                    shown(&aside)
                );
                Notice::plain(text).post(&mut ledger.for_user);
            }
            Loaded::Absent if lock.is_some() && Wiring::of(&self.repo.common_dir).is_armed() => {
                let text = format!(
                    "git-lease found its record of leases gone from {}. Agents are bound again as they act.",
                    shown(self.state.dir())
                );
                Notice::plain(text).post(&mut ledger.for_user);
            }
            Loaded::Damaged | Loaded::Absent => {}
        }
        let _refs = self.repo.hold_refs(ledger.sites.iter().flat_map(|site| &site.branches).map(|branch| &branch.name));
        let mut txn =
            Txn { _refs, guard: self, ledger, now, backlog: 0, entries: Vec::new(), revision, lock, fault: None };
        txn.follow_repository();
        txn.read_moves();
        Ok(txn)
    }
}

impl Txn<'_> {
    pub fn scene(&self) -> Scene<'_> {
        Scene { ledger: &self.ledger, settings: &self.guard.repo.settings, facts: &self.guard.repo, now: self.now }
    }

    pub fn is_stranger(&self, id: AgentId, worktree: &Worktree) -> bool {
        self.ledger.agent(id).is_some_and(|agent| self.scene().is_stranger(agent, worktree))
    }

    /// End the transaction, and with it the hold on the refs, without writing.
    pub fn into_ledger(self) -> Ledger {
        self.ledger
    }

    pub fn is_writable(&self) -> bool {
        self.lock.is_some()
    }

    pub fn require_writable(&self) -> Result<()> {
        let Some(fault) = &self.fault else { return Ok(()) };
        Err(io::Error::new(fault.kind(), format!("cannot write in {}: {fault}", shown(self.guard.state.dir()))).into())
    }

    /// An agent that this transaction has admitted or found.
    pub fn agent(&self, id: AgentId) -> &Agent {
        self.ledger.agent(id).expect("agents are only forgotten when a transaction begins")
    }

    pub fn agent_mut(&mut self, id: AgentId) -> &mut Agent {
        self.ledger.agent_mut(id).expect("agents are only forgotten when a transaction begins")
    }

    pub fn entry(
        &self,
        id: Id,
        agents: &[AgentId],
        worktree: Option<&Worktree>,
        branch: Option<&Name>,
        what: What,
    ) -> Entry {
        let agents = agents.iter().filter_map(|id| self.ledger.agent(*id)).map(|agent| agent.name.clone()).collect();
        Entry {
            id,
            at: self.now,
            agents,
            worktree: worktree.map(|worktree| Name::from_path(&worktree.top)),
            branch: branch.cloned(),
            what,
        }
    }

    pub fn journal(
        &mut self,
        id: Id,
        agents: &[AgentId],
        worktree: Option<&Worktree>,
        branch: Option<&Name>,
        what: What,
    ) {
        self.entries.push(self.entry(id, agents, worktree, branch, what));
    }

    /// Arm or disarm git's hook as the ledger now demands, and write.
    pub fn commit(mut self) -> Result<()> {
        if self.is_writable()
            && let Err(error) = self.keep_armed()
        {
            self.ledger.tell_user_once(
                "arming",
                format!(
                    "git-lease cannot set up git's hook, so scripts are not stopped: {error:#}. Run `git lease doctor`."
                ),
            );
        }
        self.write()
    }

    /// Write, and leave git's hook as it is.
    pub fn write(self) -> Result<()> {
        if !self.is_writable() {
            return Ok(());
        }
        // On a full disk the journal cannot grow, while the ledger can mostly still be overwritten.
        let journaled = self.guard.state.append(&self.entries);
        Ok(self.guard.state.save(&self.ledger, self.revision).and(journaled)?)
    }

    /// Commit, and see to it that the snapshots which are due get taken.
    pub fn finish(self) -> Result<()> {
        // A worker would end with the sandbox. The call's post event starts one outside it.
        let (guard, has_work) = (self.guard, self.is_writable() && self.has_work() && !self.is_sandboxed());
        self.commit()?;
        if has_work
            && let Some(worker) = guard.wake_worker()?
            && process::has_own_sandbox()
        {
            process::wait_at_most(worker, SANDBOXED_WORKER)?;
        }
        Ok(())
    }

    /// Hand over what the agent and the user have yet to hear, as far as this event reaches them.
    pub fn deliver(&mut self, id: AgentId, event: &Event) -> Reply {
        // Without the lock a notice would stay, and be heard on every call.
        let mut reply = Reply::default();
        if event.reaches_model && self.is_writable() {
            reply.for_model = self.agent_mut(id).notices.drain(..).map(|notice| notice.text).collect();
        }
        if event.reaches_user && self.is_writable() {
            reply.for_user = self.ledger.for_user.drain(..).map(|notice| notice.text).collect();
        }
        reply
    }
}
