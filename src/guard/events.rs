//! From an event to the guards that it concerns, and their reply.

use std::rc::Rc;

use anyhow::Result;

use super::survey::Survey;
use super::txn::Txn;
use super::{Guard, Machine};
use crate::model::{Act, AgentId, Event, Happening, Name, Op, Reply, Role, Tool, ToolCall, Worktree};
use crate::policy::unreadable;
use crate::store::State;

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

/// The guard of the agent's own repository, and a worktree of it. The session's project tells, since the cwd may drift.
pub fn home_of(machine: &Machine, event: &Event) -> Option<(Rc<Guard>, Worktree)> {
    let mut candidates = event.project.iter().chain([&event.cwd]).filter_map(|dir| machine.around(dir));
    candidates.find_map(|at| Some((machine.guard(&at).ok().filter(|guard| guard.is_on(event.everywhere))?, at)))
}

/// The answer to a call whose event is malformed. As far as it could be read, it passes if it only reads.
pub fn handle_malformed(event: &Event, cause: &str) -> Reply {
    let (machine, Happening::Before(call)) = (Machine::default(), &event.happening) else { return Reply::default() };
    let Some((_, home)) = home_of(&machine, event) else { return Reply::default() };
    let is_read = |survey: Survey| survey.acts().iter().all(|act| matches!(act.op, Op::Config { .. }));
    if Survey::of(&machine, call, &event.cwd, Some(&home)).is_ok_and(is_read) {
        Reply::default()
    } else {
        Reply::refusing(unreadable(cause))
    }
}

/// Never fails: a fault of the guard's is told to the user, and work goes on.
pub fn handle(event: &Event) -> Reply {
    let machine = Machine::default();
    let standing = machine.around(&event.cwd);
    let project = event.project.as_ref().and_then(|project| machine.around(project));
    let guarding = |at: &Worktree| machine.guard(at).ok().filter(|guard| guard.is_on(event.everywhere));
    let home = home_of(&machine, event);
    let arrival = Arrival { event, standing: standing.as_ref(), project: project.as_ref(), is_guest: false };
    let guest = Arrival { is_guest: true, ..arrival };
    let survey = |call: &ToolCall| Survey::of(&machine, call, &event.cwd, home.as_ref().map(|(_, at)| at));
    let abroad = |acts: &[Act]| {
        let is_abroad = |at: &&Worktree| !home.as_ref().is_some_and(|(guard, _)| guard.repo.contains(at));
        let mut guards: Vec<Rc<Guard>> =
            acts.iter().filter_map(Act::worktree).filter(is_abroad).filter_map(guarding).collect();
        guards.sort_by(|left, right| left.repo.common_dir.cmp(&right.repo.common_dir));
        guards.dedup_by(|left, right| Rc::ptr_eq(left, right));
        guards
    };
    let mut reply = Reply::default();
    match (&event.happening, &home) {
        (Happening::Before(call), _) => {
            let survey = match survey(call) {
                Ok(survey) => survey,
                Err(too_large) if home.is_some() => return Reply::refusing(unreadable(too_large)),
                Err(_) => return reply,
            };
            let acts = survey.acts();
            if let Some(cause) = acts.iter().find_map(|act| unreadable_place(&machine, act)) {
                return Reply::refusing(unreadable(cause));
            }
            let others = abroad(&acts);
            let guards =
                others.iter().map(|guard| (guard, &guest)).chain(home.iter().map(|(guard, _)| (guard, &arrival)));
            for (guard, arrival) in guards {
                reply.absorb(answer(event, guard.before(arrival, call, &survey, !others.is_empty())));
                if reply.refusal.is_some() {
                    break;
                }
            }
        }
        (Happening::After(call, outcome), _) => {
            let mut went_abroad = home.is_none();
            if let Some((guard, _)) = &home {
                reply = answer(event, guard.after(&arrival, call, outcome, &mut went_abroad));
            }
            for guard in went_abroad
                .then(|| survey(call).ok())
                .flatten()
                .map(|survey| abroad(&survey.acts()))
                .unwrap_or_default()
            {
                reply.absorb(answer(event, guard.after(&guest, call, outcome, &mut false)));
            }
        }
        (_, Some((guard, _))) => reply = answer(event, guard.lifecycle(&arrival)),
        (_, None) => {}
    }
    reply
}

/// A fault that lasts would come up on every call, so the user hears of it once a turn.
fn answer(event: &Event, result: Result<Reply>) -> Reply {
    result.unwrap_or_else(|error| {
        let is_turn = matches!(event.happening, Happening::Start { .. } | Happening::Prompt);
        let text = format!("git-lease is not guarding this session: {}", Name::new(format!("{error:#}")));
        Reply { for_user: is_turn.then_some(text).into_iter().collect(), ..Reply::default() }
    })
}

/// Why the guarded repository that a mutation lands in cannot be read. What could mend it is let through.
fn unreadable_place(machine: &Machine, act: &Act) -> Option<String> {
    let at = act.worktree().filter(|_| !matches!(act.op, Op::Config { .. } | Op::Run { .. }))?;
    let error = machine.guard(at).err().filter(|_| State::of(at.common_dir()).has_ledger())?;
    let is_config = |path: &Name| path.ends_with(b"config");
    (!matches!(&act.op, Op::Write { paths, .. } if paths.include.iter().all(is_config))).then(|| format!("{error:#}"))
}

impl Guard {
    /// Any event but a tool call's.
    fn lifecycle(&self, arrival: &Arrival<'_>) -> Result<Reply> {
        let mut txn = self.begin()?;
        txn.require_writable()?;
        let happening = &arrival.event.happening;
        if !matches!(happening, Happening::Stop) {
            txn.sweep_thoroughly();
        }
        let is_new = txn.find(&arrival.event.caller).is_none_or(|id| txn.agent(id).ended);
        let id = match happening {
            Happening::Start { .. } | Happening::Prompt => txn.admit(arrival),
            // Compaction stops a subagent that never started.
            _ => match txn.find(&arrival.event.caller) {
                Some(id) => id,
                None => return txn.finish().map(|()| Reply::default()),
            },
        };
        if !matches!(happening, Happening::Start { continued: true, cleared: false }) {
            txn.end_turn(id);
        }
        if matches!(happening, Happening::Prompt | Happening::End { .. }) {
            txn = self.compare_all(txn)?;
        }
        match *happening {
            Happening::Start { continued, cleared } => {
                // A session that has only been opened waits for its user.
                txn.agent_mut(id).stopped = txn.agent(id).role == Role::Session && (cleared || !continued);
                // A teammate starts on every turn, while a cleared or compacted conversation has forgotten its greeting.
                if is_new || continued {
                    txn.greet(id);
                }
            }
            Happening::Prompt => txn.ask_for_snapshots(id),
            Happening::End { cleared: false } => txn.end(id),
            _ => {
                let agent = txn.agent_mut(id);
                (agent.stopped, agent.cleared) = (true, matches!(happening, Happening::End { .. }));
            }
        }
        let reply = txn.deliver(id, arrival.event);
        txn.finish().map(|()| reply)
    }
}

impl Txn<'_> {
    /// Hand over what the agent and the user have yet to hear, as far as this event reaches them.
    pub(super) fn deliver(&mut self, id: AgentId, event: &Event) -> Reply {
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

/// Whether the guard follows this call from its start to its end.
pub(super) fn is_followed(call: &ToolCall, acts: &[Act]) -> bool {
    !acts.is_empty() || matches!(call.tool, Tool::Shell(_) | Tool::Spawn { .. })
}
