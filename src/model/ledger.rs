use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Activity, Agent, AgentId, Call, Id, Name, Notice, Oid, Site, Span, Stamp, Time, Worktree};

/// Who is at work in one repository, and what they hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub agents: Vec<Agent>,
    pub sites: Vec<Site>,
    pub calls: Vec<Call>,
    /// The last few calls whose effects were not all known.
    pub spans: Vec<Span>,
    pub stashes: Vec<StashRecord>,
    /// The open ones, oldest first.
    pub incidents: Vec<Incident>,
    pub for_user: Vec<Notice>,
    /// Faults that the user is told of only once.
    pub told: Vec<String>,
    /// The keys of the shared config that can break every worktree.
    pub config: Option<BTreeMap<String, Vec<Name>>>,
    /// Absent while git's hook is disarmed.
    pub armed: Option<Armed>,
    /// How much of the log of git's hook has been read.
    pub moves_read: u64,
    /// When each client's hooks last fired.
    pub fired: BTreeMap<String, Time>,
    /// Every worktree is due to be compared, in the background.
    pub round_due: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Armed {
    /// The config and hook files, as the last arming found them.
    pub stamp: Stamp,
    /// Git is new enough for a hook that is declared in its config.
    pub by_config: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StashRecord {
    pub commit: Oid,
    pub by: AgentId,
    pub name: String,
    pub branch: Option<Name>,
}

/// Damage that has not been restored. Its id is that of the snapshot that undoes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    pub id: Id,
    pub at: Time,
    pub worktree: Worktree,
    pub summary: String,
    /// The agents that may restore it: its victims, and whoever did it or may have.
    pub parties: Vec<AgentId>,
    /// It may well be a person's ordinary work, so nobody was told. `git lease restore` still finds it.
    pub quiet: bool,
}

impl Ledger {
    pub fn agent(&self, id: AgentId) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.id == id)
    }

    pub fn agent_mut(&mut self, id: AgentId) -> Option<&mut Agent> {
        self.agents.iter_mut().find(|agent| agent.id == id)
    }

    pub fn name(&self, id: AgentId) -> &str {
        self.agent(id).map_or("an ended agent", |agent| &agent.name)
    }

    pub fn live_agents(&self) -> impl Iterator<Item = &Agent> {
        self.agents.iter().filter(|agent| !agent.ended)
    }

    pub fn site_index(&self, worktree: &Worktree) -> Option<usize> {
        // As bytes: both sides are canonical, and comparing paths by component is several times slower.
        self.sites.iter().position(|site| site.worktree.top.as_os_str() == worktree.top.as_os_str())
    }

    pub fn site(&self, worktree: &Worktree) -> Option<&Site> {
        self.site_index(worktree).map(|at| &self.sites[at])
    }

    pub fn site_mut(&mut self, worktree: &Worktree) -> Option<&mut Site> {
        self.site_index(worktree).map(|at| &mut self.sites[at])
    }

    pub fn call(&self, id: Id) -> Option<&Call> {
        self.calls.iter().find(|call| call.id == id)
    }

    /// The holders that have not ended.
    pub fn holders<'a>(&'a self, site: &'a Site) -> impl Iterator<Item = &'a Agent> {
        site.holders.iter().filter_map(|id| self.agent(*id)).filter(|agent| !agent.ended)
    }

    pub fn is_held(&self, site: &Site) -> bool {
        self.holders(site).next().is_some()
    }

    pub fn leases(&self, id: AgentId) -> impl Iterator<Item = &Site> {
        self.sites.iter().filter(move |site| site.holders.contains(&id))
    }

    pub fn activity(&self, agent: &Agent, now: Time, idle_after: Duration) -> Activity {
        let is_running = |call: &Call| call.agent == agent.id && call.shell().is_some();
        if agent.ended {
            Activity::Ended
        } else if (!agent.stopped && now.since(agent.seen) < idle_after) || self.calls.iter().any(is_running) {
            Activity::Working
        } else {
            Activity::Idle
        }
    }

    /// The agent, its parent, and so on up.
    pub fn lineage<'a>(&'a self, agent: &'a Agent) -> impl Iterator<Item = &'a Agent> {
        std::iter::successors(Some(agent), |agent| self.agent(agent.parent?)).take(self.agents.len() + 1)
    }

    /// The agent and those that it acts for.
    pub fn principals<'a>(&'a self, agent: &'a Agent) -> impl Iterator<Item = &'a Agent> {
        let next = |agent: &&Agent| self.agent(agent.parent.filter(|_| agent.deputy)?);
        std::iter::successors(Some(agent), next).take(self.agents.len() + 1)
    }

    pub fn acts_for(&self, agent: &Agent, other: AgentId) -> bool {
        self.principals(agent).any(|principal| principal.id == other)
    }

    /// Whether `other` was started, however indirectly, by the agent or by one that it acts for.
    pub fn oversees(&self, agent: &Agent, other: &Agent) -> bool {
        self.lineage(other).skip(1).any(|ancestor| self.acts_for(agent, ancestor.id))
    }

    pub fn tell(&mut self, id: AgentId, notice: Notice) {
        if let Some(agent) = self.agent_mut(id) {
            notice.post(&mut agent.notices);
        }
    }

    /// Tell the holders of a worktree, those that may yet resume too, what `by` has done there.
    pub fn tell_holders(&mut self, at: usize, by: Option<AgentId>, text: String) {
        let (holders, news) = (&self.sites[at].holders, Notice::plain(text));
        for agent in self.agents.iter_mut().filter(|agent| holders.contains(&agent.id) && Some(agent.id) != by) {
            news.clone().post(&mut agent.notices);
        }
    }

    /// Tell the user of a fault, unless they have heard of `kind` before.
    pub fn tell_user_once(&mut self, kind: &str, text: String) {
        if !self.told.iter().any(|told| told == kind) {
            self.told.push(kind.to_owned());
            Notice::plain(text).post(&mut self.for_user);
        }
    }

    /// Forget an incident, and what has not been said of it yet.
    pub fn close(&mut self, incident: Id) {
        self.incidents.retain(|open| open.id != incident);
        for notices in self.agents.iter_mut().map(|agent| &mut agent.notices).chain([&mut self.for_user]) {
            notices.retain(|notice| notice.incident != Some(incident));
        }
    }

    pub fn tell_parent(&mut self, id: AgentId, news: &str) {
        if let Some((child, parent)) = self.agent(id).and_then(|child| Some((child, child.parent?))) {
            self.tell(parent, Notice::plain(format!("git-lease: your agent {} {news}.", child.name)));
        }
    }
}
