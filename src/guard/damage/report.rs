//! Incidents: who hears of one, and in what words.

use super::findings::{Culprit, Harm, Level};
use crate::guard::txn::Txn;
use crate::model::{AgentId, Incident, Notice, What, listed, shown};
use crate::snapshot::{Item, Snapshot};

const MOST_OPEN: usize = 64;
pub const MOST_PATHS_JOURNALED: usize = 40;

impl Txn<'_> {
    pub(super) fn report_damage(&mut self, at: usize, undo: &Snapshot, harm: &Harm, culprit: Culprit) {
        let site = &self.ledger.sites[at];
        let (id, summary, place) = (undo.id, harm.summary(undo), shown(&site.worktree.top));
        let is_shared = harm.items.iter().any(|item| matches!(item, Item::Config(_)));
        let holders: Vec<AgentId> = if is_shared {
            self.ledger.live_agents().map(|agent| agent.id).collect()
        } else {
            self.ledger.holders(site).map(|holder| holder.id).collect()
        };
        let (what, undo_line) = (format!("git-lease: in {place}, {summary}."), format!("git lease restore {id}"));
        let to_agent = |text: String, urgent| Notice { text, incident: Some(id), urgent };
        let (suspect, by) = match culprit {
            Culprit::Stranger(agent) => {
                (Some(agent), format!("A program run by the agent {} did it.", self.ledger.name(agent)))
            }
            Culprit::Person => (None, "A person did it.".to_owned()),
            Culprit::OwnTool(_) => (None, "It happened during your own call, and may be your tool's doing.".to_owned()),
            Culprit::Unknown(suspect) => (suspect, "It is not known who did it.".to_owned()),
        };
        let parties = [&site.holders[..], if is_shared { &holders } else { &[] }, suspect.as_slice()].concat();
        self.open(undo, &parties, harm, format!("{summary}. {by}"), culprit != Culprit::Person);
        match culprit {
            _ if harm.level == Level::Quiet => {}
            Culprit::Person => {
                for holder in &holders {
                    self.ledger.tell(*holder, to_agent(format!("{what} {by} Work on from there."), false));
                }
                to_agent(format!("git-lease: your git command changed an agent's work in {place}: {summary}. If you did not mean that: {undo_line}"), false).post(&mut self.ledger.for_user);
            }
            Culprit::OwnTool(holder) => self.ledger.tell(
                holder,
                to_agent(format!("{what} {by}\nIf you did not mean it, undo it with: {undo_line}"), true),
            ),
            Culprit::Stranger(_) | Culprit::Unknown(_) => {
                let doubt = if culprit.is_stranger() { "" } else { " If in doubt, ask the user." };
                for holder in &holders {
                    self.ledger
                        .tell(*holder, to_agent(format!("{what} {by}{doubt}\nTo undo it: {undo_line}"), !is_shared));
                }
                let whose = if culprit.is_stranger() {
                    "That is not yours, and a program that you ran did it. Undo it"
                } else {
                    "It happened during your call. If your command did it, undo it"
                };
                if let Some(suspect) = suspect.filter(|suspect| !holders.contains(suspect)) {
                    self.ledger.tell(suspect, to_agent(format!("{what} {whose} with: {undo_line}"), false));
                }
                to_agent(format!("{what} {by} To undo it: {undo_line}"), false).post(&mut self.ledger.for_user);
            }
        }
    }

    pub(super) fn report_discard(&mut self, at: usize, undo: &Snapshot, harm: &Harm, by: AgentId) {
        let (id, summary, place) = (undo.id, harm.summary(undo), shown(&self.ledger.sites[at].worktree.top));
        let (what, undo_line) = (
            format!("git-lease: in {place}, {summary}."),
            format!("It was saved first. To bring it back: git lease restore {id}"),
        );
        let did = format!("The agent {} did it.", self.ledger.name(by));
        let parties: Vec<AgentId> = [by].into_iter().chain(harm.owners.iter().flatten().copied()).collect();
        self.open(undo, &parties, harm, format!("{summary}. {did}"), true);
        if harm.level == Level::Quiet {
            return;
        }
        let notice = |text: String, urgent| Notice { text, incident: Some(id), urgent };
        let owners = harm
            .owners
            .iter()
            .map(|owner| owner.map_or("the user".to_owned(), |owner| format!("the agent {}", self.ledger.name(owner))));
        self.ledger.tell(by, notice(format!("{what} That was the work of {}.\n{undo_line}", listed(owners)), false));
        for owner in &harm.owners {
            match owner {
                Some(owner) => {
                    let is_delegated = self
                        .ledger
                        .agent(by)
                        .is_some_and(|by| self.ledger.lineage(by).any(|ancestor| ancestor.id == *owner));
                    self.ledger
                        .tell(*owner, notice(format!("{what} That work was yours. {did}\n{undo_line}"), !is_delegated));
                }
                None => notice(format!("{what} That work was yours. {did} {undo_line}"), false)
                    .post(&mut self.ledger.for_user),
            }
        }
    }

    /// Journal an incident. What a person is known to have done is never open.
    fn open(&mut self, undo: &Snapshot, parties: &[AgentId], harm: &Harm, summary: String, stays_open: bool) {
        let what = What::Incident {
            summary: summary.clone(),
            paths: harm.paths().take(MOST_PATHS_JOURNALED).cloned().collect(),
        };
        let damaged = harm.items.iter().find_map(|item| if let Item::Branch(name) = item { Some(name) } else { None });
        self.journal(undo.id, parties, Some(&undo.worktree), damaged.or(undo.branch()), what);
        if stays_open {
            let incidents = &mut self.ledger.incidents;
            if incidents.len() >= MOST_OPEN {
                incidents.remove(incidents.iter().position(|incident| incident.quiet).unwrap_or(0));
            }
            let quiet = harm.level == Level::Quiet;
            incidents.push(Incident {
                id: undo.id,
                at: self.now,
                worktree: undo.worktree.clone(),
                summary,
                parties: parties.to_vec(),
                quiet,
            });
        }
    }
}
