//! Who an event comes from, and where that agent lives.

use super::Txn;
use crate::model::{
    Agent, AgentId, Caller, Event, Happening, Name, Notice, Purpose, Role, Went, Worktree, digest, listed, shown,
};
use crate::os::process;
use crate::policy::Access;
use crate::repo::locate;

/// An event as one repository's guard sees it.
pub struct Arrival<'a> {
    pub event: &'a Event,
    /// The worktree around the event's cwd, in any repository.
    pub standing: Option<&'a Worktree>,
    /// The worktree around the session's project.
    pub project: Option<&'a Worktree>,
    /// The agent lives elsewhere, and only an effect of its call lands here.
    pub is_guest: bool,
}

impl Txn<'_> {
    pub fn find_key(&self, client: &str, key: &str) -> Option<AgentId> {
        self.ledger.agents.iter().find(|agent| agent.key == key && agent.client == client).map(|agent| agent.id)
    }

    pub fn find(&self, caller: &Caller) -> Option<AgentId> {
        self.find_key(&caller.client, caller.child.as_ref().unwrap_or(&caller.session))
    }

    /// The agent behind an event that shows it at work, made and bound if it is new.
    pub fn admit(&mut self, arrival: &Arrival<'_>) -> AgentId {
        let (caller, now) = (&arrival.event.caller, self.now);
        let starts = matches!(arrival.event.happening, Happening::Start { continued: false, .. });
        let known = self.find(caller).or_else(|| self.continue_cleared(arrival));
        let id = known.unwrap_or_else(|| {
            if caller.child.is_some() { self.enrol_child(caller) } else { self.enrol_session(caller) }
        });
        self.ledger.fired.insert(caller.client.clone(), now);

        let agent = self.agent_mut(id);
        if starts || agent.ended || agent.pid() != caller.pid {
            agent.process = caller.pid.and_then(process::identify);
        }
        (agent.seen, agent.stopped, agent.cleared) = (now, false, false);
        if agent.ended {
            self.revive(id);
        }
        let standing = arrival.standing.filter(|at| self.guard.repo.contains(at) && !at.is_bare() && !arrival.is_guest);
        let agent = self.agent(id);
        if agent.role == Role::Session {
            if starts || agent.home.is_none() {
                self.house_session(id, arrival, standing, starts);
            }
        } else if !agent.settled && (known.is_none() || caller.origin.is_some()) {
            self.house_child(id, caller, standing, arrival.is_guest);
        } else if agent.home.is_none()
            && agent.role != Role::Isolated
            && let Some(at) = standing
        {
            self.settle_if_free(id, at);
        }
        self.follow_cd(id, arrival.standing);
        id
    }

    /// `/clear` gives a conversation a new id in the same process, and no event links the two.
    fn continue_cleared(&mut self, arrival: &Arrival<'_>) -> Option<AgentId> {
        let caller = &arrival.event.caller;
        if caller.child.is_some() {
            return None;
        }
        let says_so = matches!(arrival.event.happening, Happening::Start { cleared: true, .. });
        let mut earlier: Vec<&Agent> =
            self.sessions_in_process(caller).filter(|agent| says_so || agent.cleared).collect();
        if caller.shares_process {
            // Only its place tells which terminal it was. Of two that wait there, taking the wrong one is worse than neither.
            earlier.retain(|agent| agent.stopped && arrival.standing.is_some_and(|at| agent.lives_in(at)));
            if earlier.len() > 1 {
                return None;
            }
        }
        let id = earlier.last()?.id;
        self.agent_mut(id).key.clone_from(&caller.session);
        Some(id)
    }

    /// The live sessions of the caller's client process.
    fn sessions_in_process(&self, caller: &Caller) -> impl Iterator<Item = &Agent> {
        self.ledger.live_agents().filter(|agent| {
            agent.role == Role::Session
                && agent.client == caller.client
                && agent.pid().is_some_and(|pid| caller.pid == Some(pid))
        })
    }

    fn enrol(&mut self, caller: &Caller, key: &str, name: String, role: Role) -> AgentId {
        let id = AgentId(digest(format!("{} {key} {}", caller.client, self.now.0).as_bytes()));
        let is_free = |name: &String| self.ledger.agents.iter().all(|agent| agent.name != *name || agent.ended);
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let name =
            [name.clone()].into_iter().chain(numbered).find(is_free).expect("there are more numbers than agents");
        let process = caller.pid.and_then(process::identify);
        self.ledger.agents.push(Agent {
            process,
            stopped: true,
            ..Agent::new(id, &caller.client, key, name, role, self.now)
        });
        id
    }

    fn enrol_session(&mut self, caller: &Caller) -> AgentId {
        let label = caller.label.as_ref().filter(|_| caller.child.is_none());
        let name = label.map_or_else(|| format!("{}-{}", caller.client, tag(&caller.session)), |label| plain(label));
        // A session that is started from an agent's call is that agent's child. One that joins a running process has
        // that process's ancestors and environment, which say nothing of who started it.
        let has_joined = self.sessions_in_process(caller).next().is_some();
        let parent = if has_joined { None } else { self.callers().pop().map(|call| call.agent) };
        let id = self.enrol(caller, &caller.session, name, Role::Session);
        self.agent_mut(id).parent = parent;
        id
    }

    /// No event names a child's parent or says that it is isolated. Until its client does, an open call to start one tells.
    fn enrol_child(&mut self, caller: &Caller) -> AgentId {
        let session = self.find_key(&caller.client, &caller.session).unwrap_or_else(|| self.enrol_session(caller));
        let is_nearby = |id: AgentId| self.ledger.lineage(self.agent(id)).any(|agent| agent.id == session);
        let spawns: Vec<(usize, AgentId, bool)> = (self.ledger.calls.iter().enumerate())
            .filter_map(|(at, call)| {
                if let Purpose::Spawn { isolated } = call.purpose { Some((at, call.agent, isolated)) } else { None }
            })
            .filter(|(_, parent, _)| is_nearby(*parent))
            .collect();
        let parent = spawns
            .first()
            .map(|spawn| spawn.1)
            .filter(|first| spawns.iter().all(|spawn| spawn.1 == *first))
            .unwrap_or(session);
        let role = match caller.teammate {
            true => Role::Teammate,
            false if !spawns.is_empty() && spawns.iter().all(|spawn| spawn.2) => Role::Isolated,
            false => Role::Subagent,
        };
        if let [(only, ..)] = spawns[..] {
            self.ledger.calls[only].purpose = Purpose::Other;
        }
        let key = caller.child.as_deref().unwrap_or_default();
        let name = format!("{}/{}", self.ledger.name(session), caller.label.as_deref().map_or_else(|| tag(key), plain));
        let id = self.enrol(caller, key, name, role);
        self.agent_mut(id).parent = Some(parent);
        id
    }

    fn house_session(&mut self, id: AgentId, arrival: &Arrival<'_>, standing: Option<&Worktree>, starts: bool) {
        let parent = self.agent(id).parent.and_then(|parent| self.ledger.agent(parent));
        if let Some((parent, at)) = parent.zip(standing) {
            self.agent_mut(id).deputy = parent.lives_in(at) || parent.went_to(at) || parent.home.is_none();
            return self.settle_if_free(id, at);
        }
        if let Some(at) = standing.filter(|_| !starts) {
            self.settle_if_free(id, at);
        }
        // A person chose the place where a session starts, so it may live there with anyone.
        let project = arrival.project.filter(|at| self.guard.repo.contains(at) && !at.is_bare() && !arrival.is_guest);
        if let Some(at) = if starts { standing } else { project.filter(|_| self.agent(id).home.is_none()) } {
            self.move_home(id, Some(at));
        }
    }

    fn house_child(&mut self, id: AgentId, caller: &Caller, standing: Option<&Worktree>, is_guest: bool) {
        if let Some(origin) = &caller.origin {
            let parent = self.find_key(&caller.client, origin.parent.as_ref().unwrap_or(&caller.session));
            let agent = self.agent_mut(id);
            (agent.parent, agent.settled) = (parent.filter(|parent| *parent != id).or(agent.parent), true);
            if agent.role != Role::Teammate {
                agent.role = if origin.isolated { Role::Isolated } else { Role::Subagent };
            }
        }
        let agent = self.agent(id);
        let parent = agent.parent.and_then(|parent| self.ledger.agent(parent));
        let parents_place =
            parent.and_then(|parent| standing.filter(|at| parent.went_to(at)).or(parent.home.as_ref())).cloned();
        let is_vacant = |at: &&Worktree| {
            let mut holders = self.ledger.site(at).into_iter().flat_map(|site| self.ledger.holders(site));
            self.guard.repo.main() != Some(at)
                && Some(*at) != parents_place.as_ref()
                && holders.all(|holder| holder.id == id)
        };
        let own = standing
            .filter(is_vacant)
            .filter(|_| agent.role == Role::Isolated || (agent.role == Role::Subagent && !agent.settled));
        let shares = own.is_none() && agent.role != Role::Isolated;
        let (parent, is_deputy) = (agent.parent, shares && agent.role == Role::Subagent);
        self.agent_mut(id).deputy = is_deputy;
        match parents_place.filter(|at| shares && !is_guest && locate::is_present(at)).zip(parent) {
            Some((at, parent)) if !self.is_stranger(parent, &at) => {
                self.take(parent, &at);
                self.move_home(id, Some(&at));
            }
            _ if shares => {
                if let Some(at) = standing {
                    self.settle_if_free(id, at);
                }
            }
            _ => self.move_home(id, own),
        }
    }

    pub fn settle_if_free(&mut self, id: AgentId, at: &Worktree) {
        if !matches!(self.scene().access(self.agent(id), at), Access::Refused(_)) {
            self.move_home(id, Some(at));
        }
    }

    /// Keep up with where the agent's own `cd` has left it. A session whose home is gone lives where it went.
    fn follow_cd(&mut self, id: AgentId, standing: Option<&Worktree>) {
        let is_between_calls = !self
            .ledger
            .calls
            .iter()
            .any(|call| call.agent == id && call.ticket().is_some_and(|ticket| !ticket.background));
        let agent = self.agent_mut(id);
        match (&agent.went, standing) {
            (Went::Nowhere, _) => {}
            (Went::To(place), Some(at)) if place.top == at.top => {
                // The git directory of a worktree that was yet to be made may have been foreseen wrongly.
                agent.went = Went::To(at.clone());
                self.rehouse(id, at);
            }
            (Went::Somewhere, Some(at)) => agent.went = Went::To(at.clone()),
            _ if is_between_calls => agent.went = Went::Nowhere,
            _ => {}
        }
    }

    /// Make `at` the home of a session whose own is gone, if it may use it.
    pub fn rehouse(&mut self, id: AgentId, at: &Worktree) {
        let agent = self.agent(id);
        if agent.role == Role::Session
            && agent.home.as_ref().is_some_and(|home| !locate::is_present(home))
            && self.guard.repo.contains(at)
        {
            if self.guard.repo.main() == Some(at) { self.move_home(id, Some(at)) } else { self.settle_if_free(id, at) }
        }
    }

    /// A line or two for an agent that starts, unless it is alone. Those who get a new neighbour hear of it too.
    pub fn greet(&mut self, id: AgentId) {
        let (agent, ledger) = (self.agent(id), &self.ledger);
        let others: Vec<&Agent> = ledger
            .live_agents()
            .filter(|other| other.id != id && other.home.is_some() && !ledger.acts_for(agent, other.id))
            .collect();
        let Some(home) = agent.home.as_ref().filter(|_| !others.is_empty()) else { return };
        let branch = ledger
            .site(home)
            .and_then(|site| site.branch.as_ref())
            .map(|branch| format!(" and the branch {branch}"))
            .unwrap_or_default();
        let mut text =
            format!("git-lease: you are {}. Yours are the worktree {}{branch}.", agent.name, shown(&home.top));
        let (beside, elsewhere): (Vec<&Agent>, Vec<&Agent>) =
            others.into_iter().partition(|other| other.lives_in(home));
        if !beside.is_empty() {
            text += &format!(
                " You share them with {}: commit only your own files, and do not switch branch.",
                listed(beside.iter().map(|other| &other.name))
            );
        }
        if !elsewhere.is_empty() {
            let placed = elsewhere.iter().filter_map(|other| {
                Some(format!("{} in {}", other.name, Name::from_path(other.home.as_ref()?.top.file_name()?.as_ref())))
            });
            text += &format!(
                "\nAlso here: {}. You may read their worktrees and branches, but not change them.",
                listed(placed)
            );
        }
        let news = format!(
            "git-lease: the agent {} has started in your worktree. Commit only your own files, and do not switch branch.",
            agent.name
        );
        let sessions: Vec<AgentId> = beside
            .iter()
            .filter(|other| other.role == Role::Session && agent.role == Role::Session && agent.parent.is_none())
            .map(|other| other.id)
            .collect();
        for other in sessions {
            self.ledger.tell(other, Notice::plain(news.clone()));
        }
        self.ledger.tell(id, Notice::plain(text));
    }
}

/// Four characters that tell ids apart. Some clients' ids start with the time, so these are the last.
fn tag(key: &str) -> String {
    let plain: Vec<char> = key.chars().filter(char::is_ascii_alphanumeric).collect();
    plain[plain.len().saturating_sub(4)..].iter().collect()
}

/// A name goes into messages and commands, so it keeps only what is harmless there.
fn plain(label: &str) -> String {
    label.chars().take(32).map(|c| if c.is_alphanumeric() || "._-".contains(c) { c } else { '_' }).collect()
}
