//! Which call this process runs in. Outside any live call, it is a person's.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

use super::Txn;
use crate::guard::Guard;
use crate::model::{Agent, AgentId, Call, Id, Name, Process};
use crate::os::process;

/// Exported by a call's shell: the calls that it may be, a colon, and the common git directory that knows them.
pub const CALL_VARIABLE: &str = "GIT_LEASE_CALL";
/// Set by `git lease doctor`, for a transaction that git's hook is to refuse.
pub const PROBE_VARIABLE: &str = "GIT_LEASE_PROBE";

/// A variable that a client, or the guard's plugin for it, sets in its shells. Most name the agent that runs the shell.
struct AgentVariable {
    name: &'static str,
    client: &'static str,
    /// It has the hooks' own id for every agent, so a shell with any other value is a person's.
    is_exact: bool,
}

const AGENT_VARIABLES: [AgentVariable; 4] = [
    AgentVariable { name: "CODEX_THREAD_ID", client: "codex", is_exact: true },
    AgentVariable { name: "COPILOT_AGENT_SESSION_ID", client: "copilot", is_exact: false },
    AgentVariable { name: "GEMINI_CLI_IN_SHELL", client: "gemini", is_exact: false },
    AgentVariable { name: "GIT_LEASE_AGENT", client: "opencode", is_exact: true },
];

/// So many calls in a row are no accident.
const UNRECOGNIZED_CALLS: u8 = 3;

pub fn token(calls: &[Id], common_dir: &Path) -> OsString {
    let mut token = OsString::from(calls.iter().map(Id::to_string).collect::<Vec<_>>().join(",") + ":");
    token.push(common_dir);
    token
}

/// The [`token`] in this process's environment.
fn own_token() -> Option<(Vec<Id>, PathBuf)> {
    let token = std::env::var_os(CALL_VARIABLE)?;
    let (ids, dir) = token.as_bytes().split_once_str(":")?;
    let ids = ids.split_str(",").filter_map(|id| id.to_str().ok()?.parse().ok()).collect();
    Some((ids, Name::new(dir).as_path().to_owned()))
}

/// The variable of this client, if this process has it.
fn own_variable(client: &str) -> Option<&'static AgentVariable> {
    AGENT_VARIABLES.iter().find(|variable| variable.client == client && std::env::var_os(variable.name).is_some())
}

impl Txn<'_> {
    /// The calls that this process may belong to, the likeliest last. A person has none.
    ///
    /// An agent that lives in another repository is entered in this transaction's ledger, as a guest.
    pub fn callers(&mut self) -> Vec<Call> {
        let mut calls = match own_token() {
            Some((ids, dir)) if dir == self.guard.repo.common_dir => self.claimed(&ids),
            Some((ids, dir)) => self.guests(&ids, &dir),
            None if self.ledger.calls.iter().any(|call| call.shell().is_some()) => self.of_shells_above(),
            None => Vec::new(),
        };
        calls.extend(self.unclaimed());
        calls
    }

    /// Whether this process runs in an agent's shell and can see no client from there, not even that agent's.
    pub fn is_sandboxed(&self) -> bool {
        let mut variables = AGENT_VARIABLES.iter().map(|variable| variable.name).chain([CALL_VARIABLE]);
        let agents = self.ledger.live_agents().filter(|agent| agent.id != AgentId::PERSON);
        let mut clients = agents.filter_map(|agent| agent.process).peekable();
        variables.any(|name| std::env::var_os(name).is_some())
            && clients.peek().is_some()
            && clients.all(process::is_hidden)
    }

    /// `env -i` clears the variable, but the call's shell still leads the session. In a sandbox it is only an ancestor.
    fn of_shells_above(&self) -> Vec<Call> {
        let above: Vec<Process> = match process::session_leader() {
            Some(leader) => vec![leader],
            None => process::ancestors().collect(),
        };
        self.ledger
            .calls
            .iter()
            .filter(|call| call.shell().is_some_and(|shell| above.contains(&shell)))
            .cloned()
            .collect()
    }

    fn claimed(&self, ids: &[Id]) -> Vec<Call> {
        let calls = ids.iter().filter_map(|id| self.ledger.call(*id));
        calls
            .filter(|call| {
                call.ticket().is_some_and(|ticket| ticket.twin || !ticket.shell.is_some_and(process::is_dead))
            })
            .cloned()
            .collect()
    }

    fn guests(&mut self, ids: &[Id], home: &Path) -> Vec<Call> {
        let Ok(guard) = Guard::open(home) else { return Vec::new() };
        let Ok(there) = guard.peek() else { return Vec::new() };
        let as_guest = |call: Call| {
            let agent = there.ledger.agent(call.agent)?;
            let id = self.find_key(&agent.client, &agent.key).unwrap_or_else(|| {
                let guest = Agent::new(agent.id, &agent.client, &agent.key, agent.name.clone(), agent.role, self.now);
                self.ledger.agents.push(Agent { process: agent.process, ..guest });
                agent.id
            });
            let here = self.ledger.calls.iter().find(|here| here.agent == id && here.key == call.key);
            Some(here.cloned().unwrap_or(Call { agent: id, landing: false, ..call }))
        };
        there.claimed(ids).into_iter().filter_map(as_guest).collect()
    }

    /// For clients whose shells claim nothing: the agent that a variable names, or else any in a client above this process.
    fn unclaimed(&self) -> Vec<Call> {
        let is_unclaimed = |call: &&Call| call.ticket().is_some() && call.shell().is_none() && self.has_started(call);
        let open: Vec<(&Call, &Agent)> = self
            .ledger
            .calls
            .iter()
            .filter(is_unclaimed)
            .filter_map(|call| Some((call, self.ledger.agent(call.agent)?)))
            .collect();
        let keys: Vec<String> =
            AGENT_VARIABLES.iter().filter_map(|variable| std::env::var(variable.name).ok()).collect();
        let mut found: Vec<&(&Call, &Agent)> = open.iter().filter(|(_, agent)| keys.contains(&agent.key)).collect();
        let is_named = self.ledger.agents.iter().any(|agent| keys.contains(&agent.key));
        if !open.is_empty() && !is_named {
            let client = process::ancestors()
                .find(|ancestor| self.ledger.live_agents().any(|agent| agent.process == Some(*ancestor)));
            let may_be_it = |agent: &Agent| match own_variable(&agent.client) {
                // A server that terminals share is also the ancestor of what their users type.
                Some(variable) if variable.is_exact => false,
                // From a sandbox no ancestor can be seen.
                Some(_) if agent.process.is_none_or(process::is_hidden) => true,
                _ => client.is_some() && agent.process == client,
            };
            found = open.iter().filter(|(_, agent)| may_be_it(agent)).collect();
        }
        found.into_iter().map(|(call, _)| (*call).clone()).collect()
    }

    /// A client that changes how it starts shells would silently turn every agent into a person for git's hook.
    pub fn note_recognition(&mut self, id: AgentId, is_recognized: bool) {
        let Some(agent) = self.ledger.agent_mut(id) else { return };
        agent.unrecognized = if is_recognized { 0 } else { agent.unrecognized.saturating_add(1) };
        agent.claims &= is_recognized;
        if agent.unrecognized >= UNRECOGNIZED_CALLS {
            let client = agent.client.clone();
            let text = format!(
                "git-lease: the commands of {client} no longer tell git's hook which agent runs them, so scripts are guarded less. \
                 Start a new session, and run `git lease doctor` if that does not help."
            );
            self.ledger.tell_user_once(&format!("identity of {client}"), text);
        }
    }
}
