//! `git lease run`: an agent that fires no hooks.

use std::ffi::OsString;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::guard::txn::{Arrival, CALL_VARIABLE, token};
use crate::guard::{Guard, executable};
use crate::model::{Call, Caller, Event, Happening, Id, Process, Ticket, Worktree};
use crate::os::process::{self, detached};

impl Guard {
    /// Make this process an agent with one call that lasts as long as it does. Returns the variable to export.
    pub fn become_agent(&self, name: &str, at: &Worktree) -> Result<(&'static str, OsString)> {
        let own = process::identify(std::process::id()).context("this process cannot see itself")?;
        let caller = Caller {
            client: "run".to_owned(),
            session: Id::random().to_string(),
            label: Some(name.to_owned()),
            pid: Some(own.pid),
            ..Caller::default()
        };
        let event = Event::unheard(caller, at.top.clone(), Happening::Start { continued: false, cleared: false });
        let mut txn = self.begin()?;
        txn.require_writable()?;
        txn.sweep_thoroughly();
        let agent = txn.admit(&Arrival { event: &event, standing: Some(at), project: None, is_guest: false });
        let call = Call::own(agent, Ticket { shell: Some(own), ..Ticket::default() }, txn.now);
        let variable = (CALL_VARIABLE, token(&[call.id], &self.repo.common_dir));
        // It may change anything in its worktree. But it runs all the time, so it is no suspect for damage elsewhere.
        txn.touch_own_worktrees(&call);
        txn.ledger.calls.push(call);
        txn.commit()?;
        Ok(variable)
    }

    /// Start the process that takes snapshots for this one until it ends. A shell starts it, so that it is no child.
    pub fn hire_companion(&self) -> Result<()> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#""$0" hook accompany "$@" &"#]).arg(executable()?).arg(&self.repo.common_dir);
        detached(shell.arg(std::process::id().to_string())).status()?;
        Ok(())
    }

    /// Stand in for the hooks that a program under `git lease run` does not fire, until it ends.
    pub fn accompany(&self, program: Option<Process>) -> Result<()> {
        const POLL: Duration = Duration::from_millis(100);
        let mut next = Instant::now();
        loop {
            let has_ended = program.is_none_or(process::is_dead);
            if !self.state.has_ledger() {
                return Ok(());
            } else if has_ended || Instant::now() >= next {
                let (started, guard) = (Instant::now(), Guard::open(&self.repo.common_dir)?);
                let mut txn = guard.begin()?;
                txn.sweep_thoroughly();
                let agents: Vec<_> =
                    txn.ledger.live_agents().filter(|agent| agent.process == program).map(|agent| agent.id).collect();
                for id in agents {
                    txn.ask_for_snapshots(id);
                }
                txn.commit()?;
                guard.work()?;
                next = Instant::now() + (started.elapsed() * 10).max(Duration::from_secs(2));
            }
            if has_ended {
                return Ok(());
            }
            std::thread::sleep(POLL);
        }
    }
}
