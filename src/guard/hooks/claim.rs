//! A starting shell claims its call. That tells git's hook which agent is acting, and rewrites no command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::handle;
use crate::guard::Guard;
use crate::guard::txn::{CALL_VARIABLE, Txn, token};
use crate::model::{Call, Caller, Dialect, Event, Happening, Id, Ledger, Name, Ticket, Tool, ToolCall, digest};
use crate::os::process;

/// A shell whose command matches no ticket may be a person's `!` command, unless a ticket is this fresh.
const FRESH: std::time::Duration = std::time::Duration::from_secs(5);

pub enum Claim {
    /// The variables to export. With `may_delete`, the call may remove files that no one has named.
    Granted {
        variables: Vec<(&'static str, OsString)>,
        may_delete: bool,
    },
    Refused(String),
}

/// `commands` are the texts that the shell may be about to run, and `dir` is where it really stands.
pub fn claim(
    common_dir: &Path,
    client: u32,
    shell: u32,
    commands: &[String],
    dialect: Dialect,
    dir: PathBuf,
) -> Result<Claim> {
    let guard = Guard::open(common_dir)?;
    // The shell may be in a sandbox, so sweeping and arming are left to the tool hook that has just run outside it.
    let begin = || if guard.state.has_ledger() { guard.lock() } else { guard.peek() };
    let mut txn = begin()?;
    let (digests, here) =
        (commands.iter().map(|text| digest(text.as_bytes())).collect::<Vec<_>>(), digest(&Name::from_path(&dir)));
    let is_same = |ticket: &Ticket| digests.contains(&ticket.command);
    let mut calls = txn.tickets(client, |_, ticket| is_same(ticket) && ticket.dir == here);
    // The directory moved between the check and the start, so the command is judged again where it will run.
    if calls.is_empty()
        && let Some(call) = txn
            .tickets(client, |_, ticket| is_same(ticket) && ticket.shell.is_none())
            .pop()
            .and_then(|id| txn.ledger.call(id))
    {
        let agent = txn.agent(call.agent);
        let text =
            commands.iter().find(|text| call.ticket().is_some_and(|ticket| ticket.command == digest(text.as_bytes())));
        let caller =
            Caller { client: agent.client.clone(), session: agent.key.clone(), pid: Some(client), ..Caller::default() };
        let again = ToolCall {
            key: call.key,
            tool: Tool::Shell { command: text.cloned().unwrap_or_default(), dialect },
            dir: None,
        };
        let project = Some(agent.home.as_ref().map_or(common_dir, |home| &home.git_dir).to_owned());
        drop(txn);
        let event = Event { project, ..Event::unheard(caller, dir, Happening::Before(again)) };
        if let Some(refusal) = handle(&event).refusal {
            return Ok(Claim::Refused(refusal));
        }
        txn = begin()?;
        calls = txn.tickets(client, |_, ticket| is_same(ticket) && ticket.dir == here);
    }
    if calls.is_empty() {
        calls = txn.take_back(client, |ticket| is_same(ticket) && ticket.dir == here);
    }
    if calls.is_empty() {
        // Another hook may have rewritten the command.
        let now = txn.now;
        calls = txn.tickets(client, |call, ticket| {
            ticket.dir == here && ticket.shell.is_none() && now.since(call.started) < FRESH
        });
    }
    let granted = txn.grant(&calls, shell);
    // In a sandbox the state is read-only, and the variables still tell git's hook who is acting.
    let _ = txn.write();
    Ok(granted)
}

impl Txn<'_> {
    /// The calls of a client that pass `test` and that this shell could be, if one of them still lacks a shell.
    fn tickets(&self, client: u32, test: impl Fn(&Call, &Ticket) -> bool) -> Vec<Id> {
        let is_candidate = |call: &&Call| {
            call.ticket().is_some_and(|ticket| (ticket.shell.is_none() || ticket.twin) && test(call, ticket))
                && self.ledger.agent(call.agent).is_some_and(|agent| agent.pid() == Some(client))
        };
        let calls: Vec<&Call> = self.ledger.calls.iter().filter(is_candidate).collect();
        if calls.iter().any(|call| call.shell().is_none()) {
            calls.iter().map(|call| call.id).collect()
        } else {
            Vec::new()
        }
    }

    /// Free the newest foreground call that passes `test` of a shell that has claimed it. That was a guess, made for a
    /// shell of the client's own or of its user's.
    fn take_back(&mut self, client: u32, test: impl Fn(&Ticket) -> bool) -> Vec<Id> {
        let Ledger { agents, calls, .. } = &mut self.ledger;
        let is_clients = |call: &Call| agents.iter().any(|agent| agent.id == call.agent && agent.pid() == Some(client));
        for call in calls.iter_mut().rev().filter(|call| is_clients(call)) {
            if let Some(ticket) = call.ticket_mut().filter(|ticket| !ticket.background && test(ticket)) {
                ticket.shell = None;
                return vec![call.id];
            }
        }
        Vec::new()
    }

    /// Twins cannot be told apart, so each shell takes one of their calls and may act as any.
    fn grant(&mut self, calls: &[Id], shell: u32) -> Claim {
        let own =
            calls.iter().rev().filter_map(|id| self.ledger.call(*id)).find(|call| call.shell().is_none()).cloned();
        let mut variables = vec![(CALL_VARIABLE, token(calls, &self.guard.repo.common_dir))];
        let Some(own) = own else { return Claim::Granted { variables, may_delete: false } };
        for call in self.ledger.calls.iter_mut().filter(|call| calls.contains(&call.id)) {
            let is_own = call.id == own.id;
            let ticket = call.ticket_mut().expect("only shell calls are candidates");
            ticket.twin |= calls.len() > 1;
            ticket.shell = if is_own { process::identify(shell) } else { ticket.shell };
        }
        let agent = self.agent_mut(own.agent);
        agent.claims = true;
        variables.extend(agent.home.as_ref().map(|home| ("GIT_LEASE_HOME", home.git_dir.clone().into())));
        let is_free =
            std::env::var_os("GIT_TRACE_SETUP").is_none_or(|set| Path::new(&set).starts_with(self.guard.state.dir()));
        variables.extend(
            (own.opaque && is_free)
                .then(|| self.guard.state.begin_trace(own.id))
                .flatten()
                .map(|path| ("GIT_TRACE_SETUP", path.into())),
        );
        let mut touches = self.ledger.sites.iter().flat_map(|site| &site.touches).filter(|touch| touch.call == own.id);
        Claim::Granted { variables, may_delete: own.opaque || touches.any(|touch| touch.discards || touch.stash) }
    }
}
