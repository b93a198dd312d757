//! Before a call: compare, judge, save what it may destroy, and open it.

use std::time::Duration;

use anyhow::Result;

use crate::guard::Guard;
use crate::guard::survey::Survey;
use crate::guard::txn::{Arrival, Txn};
use crate::model::{
    Act, AgentId, Call, Entry, Id, Name, Notice, Op, Place, Purpose, Reply, Role, Ticket, Tool, ToolCall, Went, What,
    digest,
};
use crate::os::process;
use crate::policy::{Permit, Rule, Source, stale_view};
use crate::store::Note;

impl Guard {
    /// With `abroad`, the call also has effects in other guarded repositories.
    pub(super) fn before(
        &self,
        arrival: &Arrival<'_>,
        call: &ToolCall,
        survey: &Survey,
        abroad: bool,
    ) -> Result<Reply> {
        let mut acts = survey.acts();
        // A guest's own repository judges where it stands.
        for act in &mut acts {
            act.bare &= !arrival.is_guest;
        }
        let mut txn = self.begin()?;
        let id = txn.admit(arrival);
        // A call of the same key is this one, announced twice. One whose shell has died was interrupted.
        let is_interrupted = |open: &Call| {
            open.ticket().is_some_and(|ticket| !ticket.twin && ticket.shell.is_some_and(process::is_absent))
        };
        txn.close_calls(|open| {
            open.agent == id && ((open.key == call.key && open.shell().is_none()) || is_interrupted(open))
        });
        // Only a main conversation's `cd` outlives its call.
        let went = survey.went.clone().filter(|_| txn.agent(id).role == Role::Session);
        if let Some(Went::To(at)) = &went {
            txn.rehouse(id, at);
        }
        let (own, arrived) = (txn.own_worktrees(id), txn.now);
        txn = self.compare(txn, &own)?;

        let (mut verdict, call_id) = (txn.verdict(id, &acts), Id::random());
        if verdict.is_ok() {
            let at_risk = txn.at_risk(id, &acts);
            if !at_risk.is_empty() {
                // The comparison may have taken a snapshot a moment ago.
                let is_fresh = |worktree| {
                    txn.ledger
                        .site(worktree)
                        .and_then(|site| site.snapshot)
                        .is_some_and(|(_, began)| (arrived..=txn.now).contains(&began))
                };
                let unsaved: Vec<_> =
                    at_risk.iter().filter(|(worktree, branches)| !branches.is_empty() || !is_fresh(worktree)).collect();
                txn.commit()?;
                for (worktree, branches) in &unsaved {
                    self.save_first(worktree, branches);
                }
                txn = self.begin()?;
                txn.admit(arrival);
                verdict = txn.verdict(id, &acts);
                // Even one that nobody holds is watched from that snapshot on.
                let now = txn.now;
                for (worktree, _) in at_risk.iter().filter(|_| verdict.is_ok()) {
                    if let Some(site) = txn.ledger.site_mut(worktree) {
                        site.touch(Some(id), call_id, now);
                    }
                }
            }
        }
        let refusal = match verdict {
            Ok(permit) => {
                if is_followed(call, &acts) {
                    let opaque =
                        acts.iter().any(|act| matches!(act.op, Op::Run { .. }) || act.place == Place::Computed);
                    let (purpose, landing) = (purpose(call, survey), permit.landing);
                    let call = Call {
                        id: call_id,
                        key: call.key,
                        agent: id,
                        purpose,
                        started: txn.now,
                        opaque,
                        landing,
                        abroad,
                    };
                    txn.declare(&call, &acts);
                    // Git's hook takes whatever runs outside a known call for a person.
                    if !txn.is_writable() {
                        let _ = self.state.note(&Note::Call(call.clone()));
                    }
                    txn.ledger.calls.push(call);
                }
                if let Some(went) = went {
                    txn.agent_mut(id).went = went;
                }
                None
            }
            Err(text) => Some(text),
        };
        let reply = Reply { refusal, ..txn.deliver(id, arrival.event) };
        // A full disk must not turn a refusal into a pass.
        txn.commit().or_else(|error| if reply.refusal.is_some() { Ok(()) } else { Err(error) })?;
        Ok(reply)
    }
}

impl Txn<'_> {
    /// The permit, or the text of the refusal.
    fn verdict(&mut self, id: AgentId, acts: &[Act]) -> Result<Permit, String> {
        let is_mutation = |act: &Act| {
            !matches!(act.op, Op::Run { .. } | Op::Config { .. })
                && act.worktree().is_some_and(|at| self.guard.repo.contains(at))
        };
        if self.is_writable() && acts.iter().any(is_mutation) {
            let news: Vec<Notice> = self.agent_mut(id).notices.extract_if(.., |notice| notice.urgent).collect();
            if let Some((newest, older)) = news.split_last() {
                for notice in older {
                    self.ledger.tell(id, Notice { urgent: false, ..notice.clone() });
                }
                let what =
                    What::Denial { rule: Rule::StaleView.to_string(), refused: "a change on top of damage".to_owned() };
                self.journal(Id::random(), &[id], self.agent(id).home.clone().as_ref(), None, what);
                return Err(stale_view(&newest.text));
            }
        }
        self.judge(id, Source::Tool, acts).map_err(|denial| {
            let what = denial.entry();
            // Hooks that are installed twice over judge each call twice.
            let is_repeat = |last: Entry| {
                last.what == what
                    && last.agents.first() == Some(&self.agent(id).name)
                    && self.now.since(last.at) < Duration::from_secs(1)
            };
            if !self.guard.state.entries("").next().is_some_and(is_repeat) {
                self.journal(
                    Id::random(),
                    &[&[id], denial.holder.as_slice()].concat(),
                    acts[denial.act].worktree(),
                    None,
                    what,
                );
            }
            self.ledger.tell_parent(id, &format!("was refused {} (rule: {})", denial.subject, denial.rule));
            denial.text(self.scene(), self.agent(id))
        })
    }
}

fn purpose(call: &ToolCall, survey: &Survey) -> Purpose {
    match &call.tool {
        Tool::Shell { command, .. } => Purpose::Shell(Ticket {
            command: digest(command.as_bytes()),
            dir: digest(&Name::from_path(&survey.dir)),
            ..Ticket::default()
        }),
        Tool::Opaque => Purpose::Shell(Ticket::default()),
        Tool::Spawn { isolated } => Purpose::Spawn { isolated: *isolated },
        _ => Purpose::Other,
    }
}

/// Whether the guard follows this call from its start to its end.
fn is_followed(call: &ToolCall, acts: &[Act]) -> bool {
    !acts.is_empty() || matches!(call.tool, Tool::Shell { .. } | Tool::Spawn { .. })
}
