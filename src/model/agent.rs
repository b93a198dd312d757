use serde::{Deserialize, Serialize};

use super::{AgentId, Id, Name, Process, Time, Worktree};

/// A client's main conversation, or one subagent or teammate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub id: AgentId,
    /// What its client calls it now.
    pub key: String,
    pub client: String,
    pub name: String,
    pub role: Role,
    pub parent: Option<AgentId>,
    /// It shares its parent's home, and so acts for its parent.
    pub deputy: bool,
    /// Its client has said who started it and how. Until then `role`, `parent` and `home` are a guess.
    pub settled: bool,
    pub process: Option<Process>,
    /// Where its bare commands are expected to run. Absent if isolation failed, or it works from outside.
    pub home: Option<Worktree>,
    /// The home that `ExitWorktree` returns it to.
    pub earlier_home: Option<Worktree>,
    pub went: Went,
    /// The main checkout's branch when it was bound, onto which it may land work.
    pub landing_branch: Option<Name>,
    pub seen: Time,
    pub stopped: bool,
    /// Its conversation was cleared, and the same process is about to start the next.
    pub cleared: bool,
    pub ended: bool,
    /// Its shells claim their calls, so a call that none has claimed has not started.
    pub claims: bool,
    /// How many of its calls in a row reached git without its identity.
    pub unrecognized: u8,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Session,
    Subagent,
    /// A subagent for which a worktree of its own was asked.
    Isolated,
    Teammate,
}

/// Where an agent's own `cd` has left its shell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Went {
    #[default]
    Nowhere,
    To(Worktree),
    /// The command computed the place. The agent's next call shows it.
    Somewhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Working,
    Idle,
    Ended,
}

/// Something that an agent or the user has yet to hear.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub text: String,
    /// The incident that it is about. It lapses when that is restored.
    pub incident: Option<Id>,
    /// The agent must not build on its worktree before it has heard this.
    pub urgent: bool,
}

impl Notice {
    pub fn plain(text: String) -> Self {
        Self { text, incident: None, urgent: false }
    }

    /// Add to `notices`, which stay few: each costs a model its attention.
    pub fn post(self, notices: &mut Vec<Notice>) {
        const MOST: usize = 8;
        if notices.contains(&self) {
            return;
        }
        if notices.len() >= MOST {
            notices.remove(notices.iter().position(|notice| notice.incident.is_none()).unwrap_or(0));
        }
        notices.push(self);
    }
}

impl Agent {
    pub fn new(id: AgentId, client: &str, key: &str, name: String, role: Role, now: Time) -> Self {
        Self {
            id,
            key: key.to_owned(),
            client: client.to_owned(),
            name,
            role,
            parent: None,
            deputy: false,
            settled: role == Role::Session,
            process: None,
            home: None,
            earlier_home: None,
            went: Went::Nowhere,
            landing_branch: None,
            seen: now,
            stopped: false,
            cleared: false,
            ended: false,
            claims: false,
            unrecognized: 0,
            notices: Vec::new(),
        }
    }

    pub fn lives_in(&self, worktree: &Worktree) -> bool {
        self.home.as_ref() == Some(worktree)
    }

    pub fn went_to(&self, worktree: &Worktree) -> bool {
        matches!(&self.went, Went::To(place) if place == worktree)
    }

    pub fn pid(&self) -> Option<u32> {
        self.process.map(|process| process.pid)
    }
}
