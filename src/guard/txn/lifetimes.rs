//! How calls, agents and their records end, mostly without an event to say so.

use std::time::Duration;

use super::Txn;
use super::glance::Depth;
use crate::model::{Act, Agent, AgentId, Call, Id, Ledger, Role, Span, Time, What, push_newest};
use crate::os::process;
use crate::policy::{self, Denial, Permit, Source};

/// After this, a stopped subagent has ended, and so has a silent agent whose process cannot be seen.
const SILENCE: Duration = Duration::from_hours(1);
const INCIDENTS_STAY_OPEN: Duration = Duration::from_hours(24);
/// How long, and how many, ended agents and vacated worktrees are remembered for a resume or a restore.
const REMEMBERED: Duration = Duration::from_hours(7 * 24);
const MOST_REMEMBERED: usize = 48;
const MOST_SPANS: usize = 16;

impl Txn<'_> {
    /// The sweep of every hook. It costs one system call for each client process.
    pub fn sweep(&mut self) {
        // From a sandbox every client looks out of sight. The tool hooks run outside it, and know better.
        if self.is_sandboxed() {
            return;
        }
        let (now, idle_after) = (self.now, self.guard.repo.settings.idle_after);
        // After the clock was set back, nobody stays working until it has caught up.
        for agent in &mut self.ledger.agents {
            agent.seen = agent.seen.min(now);
        }
        for call in &mut self.ledger.calls {
            call.started = call.started.min(now);
        }
        self.find_sandboxed_shells(|call| call.is_background() || now.since(call.started) > idle_after);
        self.close_calls(|call| {
            let is_overdue = now.since(call.started) > idle_after;
            match call.ticket().and_then(|ticket| Some((ticket.shell?, ticket.background))) {
                Some((shell, background)) if process::is_visible(shell) => {
                    (background && process::is_absent(shell)) || (is_overdue && process::is_dead(shell))
                }
                _ => is_overdue,
            }
        });
        let is_silent = |agent: &Agent| {
            now.since(agent.seen) > SILENCE.max(idle_after)
                && !self.ledger.calls.iter().any(|call| call.agent == agent.id)
                && ((agent.stopped && matches!(agent.role, Role::Subagent | Role::Isolated))
                    || !agent.process.is_some_and(process::is_visible))
        };
        let mut last = None;
        let mut is_absent = |process| {
            let known = last.filter(|(checked, _)| *checked == process);
            last.insert(known.unwrap_or_else(|| (process, process::is_absent(process)))).1
        };
        let gone =
            self.ledger.live_agents().filter(|agent| agent.process.is_some_and(&mut is_absent) || is_silent(agent));
        for id in gone.map(|agent| agent.id).collect::<Vec<_>>() {
            self.end(id);
        }
        self.ledger.incidents.retain(|incident| now.since(incident.at) < INCIDENTS_STAY_OPEN);
    }

    /// Also finds zombies and reused pids, and forgets what is long past. For rarer moments than a tool call.
    pub fn sweep_thoroughly(&mut self) {
        let mut processes: Vec<_> = self.ledger.live_agents().filter_map(|agent| agent.process).collect();
        processes.sort_by_key(|process| process.pid);
        processes.dedup();
        processes.retain(|process| process::is_dead(*process));
        let dead =
            self.ledger.live_agents().filter(|agent| agent.process.is_some_and(|process| processes.contains(&process)));
        for id in dead.map(|agent| agent.id).collect::<Vec<_>>() {
            self.end(id);
        }

        let now = self.now;
        let cutoff = |mut times: Vec<Time>| {
            times.sort();
            times.iter().rev().nth(MOST_REMEMBERED).copied().unwrap_or_default().max(now.minus(REMEMBERED))
        };
        let oldest = cutoff(self.ledger.agents.iter().filter(|agent| agent.ended).map(|agent| agent.seen).collect());
        self.ledger.agents.retain(|agent| !agent.ended || agent.seen > oldest);
        let is_watched: Vec<bool> = self.ledger.sites.iter().map(|site| self.is_watched(site)).collect();
        let oldest = cutoff(
            self.ledger
                .sites
                .iter()
                .zip(&is_watched)
                .filter(|(_, watched)| !**watched)
                .map(|(site, _)| site.held)
                .collect(),
        );
        let mut is_watched = is_watched.into_iter();
        self.ledger.sites.retain(|site| {
            is_watched.next() == Some(true) || (site.held > oldest && (site.present || site.due.is_some()))
        });
        if self.is_writable() && self.ledger.calls.is_empty() {
            self.guard.state.clear_moves(&mut self.ledger.moves_read);
        }
    }

    /// Judge, making sure that nobody is refused for the sake of an agent that has died.
    pub fn judge(&mut self, id: AgentId, source: Source, acts: &[Act]) -> Result<Permit, Box<Denial>> {
        loop {
            let verdict = policy::judge(self.scene(), self.agent(id), source, acts);
            let holder = verdict.as_ref().err().and_then(|denial| self.ledger.agent(denial.holder?));
            match holder.filter(|holder| !holder.ended && holder.process.is_some_and(process::is_dead)) {
                Some(dead) => self.end(dead.id),
                None => return verdict,
            }
        }
    }

    /// End an agent, and the children that live in its process. Their leases bind nobody from now on.
    pub fn end(&mut self, id: AgentId) {
        let is_part = |agent: &&Agent| {
            self.ledger
                .lineage(agent)
                .take_while(|agent| agent.role != Role::Session)
                .any(|agent| agent.parent == Some(id))
        };
        let is_session = self.agent(id).role == Role::Session;
        let children = self.ledger.live_agents().filter(|_| is_session).filter(is_part).map(|agent| agent.id);
        let live = Some(id).filter(|id| !self.agent(*id).ended);
        for id in children.chain(live).collect::<Vec<_>>() {
            self.close_calls(|call| call.agent == id);
            self.agent_mut(id).ended = true;
            for worktree in self.ledger.leases(id).map(|site| site.worktree.clone()).collect::<Vec<_>>() {
                self.ledger.site_mut(&worktree).expect("it was just listed").held = self.now;
                self.journal(Id::random(), &[id], Some(&worktree), None, What::Release);
            }
        }
    }

    /// Close the agent's calls that will get no post event: it was interrupted, or its user said no.
    pub fn end_turn(&mut self, id: AgentId) {
        self.find_sandboxed_shells(|call| call.agent == id);
        self.close_calls(|call| call.agent == id && call.shell().is_none_or(process::is_dead));
    }

    /// A shell in a pid namespace claims its call with a pid that means nothing outside. Find the one that does, for the
    /// calls whose end no post event will tell.
    fn find_sandboxed_shells(&mut self, is_wanted: impl Fn(&Call) -> bool) {
        let Ledger { agents, calls, .. } = &mut self.ledger;
        for call in calls.iter_mut().filter(|call| is_wanted(call)) {
            let client = agents.iter().find(|agent| agent.id == call.agent).and_then(|agent| agent.process);
            if let Some(ticket) = call.ticket_mut()
                && let Some((shell, client)) = ticket.shell.zip(client)
            {
                ticket.shell = Some(process::made_visible(shell, client));
            }
        }
    }

    pub fn close_calls(&mut self, is_over: impl Fn(&Call) -> bool) {
        let over: Vec<Id> = self.ledger.calls.iter().filter(|call| is_over(call)).map(|call| call.id).collect();
        for call in over {
            self.close_call(call);
        }
    }

    /// Take in what the call changed. Its touches stay until a snapshot has seen the files that it left.
    pub fn close_call(&mut self, id: Id) {
        let now = self.now;
        for at in self.sites_touched_by(id) {
            self.confirm(at);
            let has_run = self.ledger.call(id).is_none_or(|call| self.has_started(call));
            let _ = self.glance(at, Depth::Quick);
            let site = &mut self.ledger.sites[at];
            site.touches.retain(|touch| touch.call != id || has_run);
            for touch in site.touches.iter_mut().filter(|touch| touch.call == id) {
                touch.until.get_or_insert(now);
            }
            site.due = Some(now);
            site.lander.take_if(|_| self.guard.repo.operation(&site.worktree).is_none());
            self.drop_unowned_branches(at);
        }
        let Some(at) = self.ledger.calls.iter().position(|call| call.id == id) else { return };
        let call = self.ledger.calls.remove(at);
        if call.opaque && self.is_writable() {
            let span = self.span_of(&call);
            self.guard.state.end_trace(id);
            push_newest(&mut self.ledger.spans, span, MOST_SPANS);
        }
    }

    pub fn sites_touched_by(&self, call: Id) -> Vec<usize> {
        (0..self.ledger.sites.len())
            .filter(|at| self.ledger.sites[*at].touches.iter().any(|touch| touch.call == call))
            .collect()
    }

    /// A call that its user has yet to approve, or has refused, explains nothing.
    pub fn has_started(&self, call: &Call) -> bool {
        call.ticket().is_none_or(|ticket| ticket.shell.is_some() || ticket.command == 0)
            || !self.ledger.agent(call.agent).is_some_and(|agent| agent.claims)
    }

    pub fn span_of(&self, call: &Call) -> Span {
        let may_have_run_git = self.guard.state.trace(call.id).is_none_or(|tops| !tops.is_empty());
        Span { agent: call.agent, from: call.started, to: self.now, may_have_run_git }
    }
}
