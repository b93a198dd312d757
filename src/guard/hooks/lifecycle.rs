//! The start and end of a session, a child and a turn.

use anyhow::Result;

use crate::guard::Guard;
use crate::guard::txn::Arrival;
use crate::model::{Happening, Reply, Role};

impl Guard {
    /// Any event but a tool call's.
    pub(super) fn lifecycle(&self, arrival: &Arrival<'_>) -> Result<Reply> {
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
            // Only its process leads from a cleared conversation to the next.
            Happening::End { cleared } if !cleared || txn.agent(id).process.is_none() => txn.end(id),
            Happening::End { .. } => {
                let now = txn.now;
                let agent = txn.agent_mut(id);
                (agent.stopped, agent.cleared, agent.seen) = (true, true, now);
            }
            _ => txn.agent_mut(id).stopped = true,
        }
        let reply = txn.deliver(id, arrival.event);
        txn.finish().map(|()| reply)
    }
}
