//! What clients and git call. This file leads from an event to the guards that it concerns, and their reply.

mod after;
mod before;
mod claim;
mod lifecycle;
mod transaction;

use std::rc::Rc;

use anyhow::Result;
pub use claim::{Claim, claim};
pub use transaction::transaction;

use crate::guard::survey::Survey;
use crate::guard::txn::Arrival;
use crate::guard::{Guard, Machine};
use crate::model::{Act, Event, Happening, Name, Op, Reply, ToolCall, Worktree};
use crate::policy::unreadable;
use crate::store::State;

/// The guard of the agent's own repository, and a worktree of it. The session's project tells, since the cwd may drift.
pub fn home_of(machine: &Machine, event: &Event) -> Option<(Rc<Guard>, Worktree)> {
    let candidates = event.project.iter().chain([&event.cwd]).filter_map(|dir| machine.around(dir));
    first_guarded(machine, event, candidates)
}

fn first_guarded(
    machine: &Machine,
    event: &Event,
    candidates: impl IntoIterator<Item = Worktree>,
) -> Option<(Rc<Guard>, Worktree)> {
    candidates
        .into_iter()
        .find_map(|at| Some((machine.guard(&at).ok().filter(|guard| guard.is_on(event.everywhere))?, at)))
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
    let guarding = |at: &Worktree| first_guarded(&machine, event, [at.clone()]).map(|(guard, _)| guard);
    let home = first_guarded(&machine, event, project.iter().chain(&standing).cloned());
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
                Err(limit) if home.is_some() => return Reply::refusing(unreadable(limit)),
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
