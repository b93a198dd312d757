//! Calls in progress, and the evidence of what they changed.

use serde::{Deserialize, Serialize};

use super::{AgentId, Head, Id, Name, Oid, Paths, Process, Time};

/// One tool call, from the hook that let it through until its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: Id,
    /// A digest of what the client calls it.
    pub key: u64,
    pub agent: AgentId,
    pub purpose: Purpose,
    pub started: Time,
    /// Not all of its effects are known.
    pub opaque: bool,
    /// It was permitted to land work in the main checkout.
    pub landing: bool,
    /// It has effects in other repositories, which must hear of its end.
    pub abroad: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    Shell(Ticket),
    /// It starts a subagent, which has not shown up yet.
    Spawn {
        isolated: bool,
    },
    Other,
}

/// What a starting shell needs to find its call. It holds digests, never a command's text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    /// Zero for a shell that makes no claim, such as PowerShell.
    pub command: u64,
    pub dir: u64,
    pub shell: Option<Process>,
    /// Another agent ran the same command in the same place, so `shell` may be the other's.
    pub twin: bool,
    /// Its post event has come, but its shell runs on.
    pub background: bool,
}

impl Call {
    /// One that the guard opens for itself, so that no client has a name for it.
    pub fn own(agent: AgentId, ticket: Ticket, started: Time) -> Self {
        let purpose = Purpose::Shell(ticket);
        Self { id: Id::random(), key: 0, agent, purpose, started, opaque: false, landing: false, abroad: false }
    }

    /// Its post event has come, but its shell runs on.
    pub fn is_background(&self) -> bool {
        self.ticket().is_some_and(|ticket| ticket.background)
    }

    pub fn ticket(&self) -> Option<&Ticket> {
        match &self.purpose {
            Purpose::Shell(ticket) => Some(ticket),
            Purpose::Spawn { .. } | Purpose::Other => None,
        }
    }

    pub fn ticket_mut(&mut self) -> Option<&mut Ticket> {
        match &mut self.purpose {
            Purpose::Shell(ticket) => Some(ticket),
            Purpose::Spawn { .. } | Purpose::Other => None,
        }
    }

    pub fn shell(&self) -> Option<Process> {
        self.ticket()?.shell
    }
}

/// What a call may change in one worktree. Differences inside it are the caller's doing, not damage.
///
/// It outlives the call until a snapshot has seen the files that the call left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Touch {
    /// Absent for a restore, and where the guard merely accepts what it finds.
    pub by: Option<AgentId>,
    pub call: Id,
    pub since: Time,
    pub until: Option<Time>,
    pub head: bool,
    pub branches: Vec<Name>,
    pub index: bool,
    pub files: Paths,
    pub stash: bool,
    pub config: bool,
    pub removes: bool,
    /// A program that cannot be judged runs here. It explains any change to files and index, but no lost commit.
    pub loose: bool,
    /// It throws work away on purpose, and what was not the caller's own is to be reported.
    pub discards: bool,
    /// A restore: whatever it replaces is accounted for already.
    pub restores: bool,
    /// The snapshot that it restores, which says whose work the files are.
    pub source: Option<Id>,
}

impl Touch {
    pub fn new(by: Option<AgentId>, call: Id, since: Time) -> Self {
        Self {
            by,
            call,
            since,
            until: None,
            head: false,
            branches: Vec::new(),
            index: false,
            files: Paths::default(),
            stash: false,
            config: false,
            removes: false,
            loose: false,
            discards: false,
            restores: false,
            source: None,
        }
    }

    /// One that explains whatever has happened up to `now`.
    pub fn accepting(now: Time) -> Self {
        Self { until: Some(now), loose: true, restores: true, ..Self::new(None, Id::random(), now) }
    }

    pub fn may_change_index(&self) -> bool {
        self.index || self.loose
    }

    pub fn may_change(&self, path: &Name) -> bool {
        self.loose || self.files.may_contain(path)
    }
}

/// When a call ran whose effects were not all known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub agent: AgentId,
    pub from: Time,
    pub to: Time,
    /// It did, or was not traced.
    pub may_have_run_git: bool,
}

/// A ref update that git's hook saw. The transaction may still have failed afterwards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub at: Time,
    /// The agent and its call, or nothing for a person.
    pub by: Option<(AgentId, Id)>,
    /// The git directory in which git ran.
    pub git_dir: Name,
    pub moved: Moved,
    /// The policy does not allow it, whether or not git's hook could refuse it.
    pub foreign: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Moved {
    /// Git leaves `old` out for a new branch, and often for an existing one.
    Branch {
        name: Name,
        old: Option<Oid>,
        new: Option<Oid>,
    },
    Head(Head),
    Stash(Option<Oid>),
    /// `ORIG_HEAD`: a reset, merge or rebase begins.
    Begun,
}
