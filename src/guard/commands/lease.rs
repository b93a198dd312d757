//! `git lease take` and `git lease release`.

use anyhow::{Context, Result, bail};

use crate::guard::Guard;
use crate::model::{Act, Agent, AgentId, Name, Notice, Op, Place, RefChange, Worktree, shown};
use crate::policy::{Access, Rule, Source};

/// What a lease can be on.
pub enum Holding {
    Worktree(Worktree),
    Branch(Name),
}

impl Guard {
    /// Give the calling agent a lease on something free. Returns the agent's name.
    pub fn take(&self, holding: &Holding) -> Result<String> {
        let mut txn = self.begin_command()?;
        let id = txn
            .callers()
            .pop()
            .context("only an agent holds leases. To give a program one, use `git lease run -- PROGRAM`")?
            .agent;
        match holding {
            Holding::Worktree(at) => {
                if let Access::Refused(holder) = txn.scene().access(txn.agent(id), at) {
                    bail!("{} belongs to the agent {} (rule: {})", shown(&at.top), holder.name, Rule::ForeignWorktree);
                }
                if txn.agent(id).home.is_none() { txn.move_home(id, Some(at)) } else { txn.take(id, at) }
            }
            Holding::Branch(branch) => {
                let op = Op::Ref { branch: branch.clone(), change: RefChange::Set(None) };
                if let Err(denial) =
                    txn.judge(id, Source::Tool, &[Act { place: Place::In(self.repo.primary()), bare: false, op }])
                {
                    bail!("{}", denial.text(txn.scene(), txn.agent(id)));
                }
                let at = txn.claim_branch(id, branch, None).context("the default branch is owned only by checking it out, and any other only by an agent with a worktree")?;
                txn.ledger.sites[at].watch(branch, None).tip = self.repo.tip(branch);
                txn.ledger.sites[at].due = Some(txn.now);
            }
        }
        let name = txn.agent(id).name.clone();
        txn.finish().map(|()| name)
    }

    /// End leases, and name their holders. An agent ends its own or its descendants'; a person, with `force`, anyone's.
    pub fn release(&self, holding: &Holding, force: bool) -> Result<Vec<String>> {
        if force {
            self.require_person("forcing a lease away")?;
        }
        let mut txn = self.begin_command()?;
        let caller = txn.callers().pop().map(|call| call.agent);
        let (site, branch) = match holding {
            Holding::Worktree(at) => (txn.ledger.site(at), None),
            Holding::Branch(name) => {
                let site = txn.ledger.sites.iter().find(|site| site.record(name).is_some() && txn.ledger.is_held(site));
                (site, Some(name).filter(|name| !site.is_some_and(|site| site.is_on(name))))
            }
        };
        let Some(site) = site else { return Ok(Vec::new()) };
        let is_concerned = |holder: &&Agent| {
            branch.is_none_or(|name| site.record(name).is_some_and(|record| record.owner == Some(holder.id)))
        };
        let may = |holder: &Agent| {
            force || caller.is_some_and(|caller| txn.ledger.lineage(holder).any(|ancestor| ancestor.id == caller))
        };
        let (freed, kept): (Vec<&Agent>, Vec<&Agent>) =
            txn.ledger.holders(site).filter(is_concerned).partition(|holder| may(holder));
        match (kept.first().filter(|_| freed.is_empty()), caller) {
            (Some(holder), Some(_)) => bail!(
                "that lease is the agent {}'s, and only a person can take it away (rule: {})",
                holder.name,
                Rule::PersonOnly
            ),
            (Some(holder), None) => {
                bail!("the agent {} still holds that. To end its lease all the same, add --force", holder.name)
            }
            (None, _) => {}
        }
        let (worktree, freed): (Worktree, Vec<(AgentId, String)>) =
            (site.worktree.clone(), freed.iter().map(|agent| (agent.id, agent.name.clone())).collect());
        for (id, _) in &freed {
            match branch {
                Some(name) => {
                    if let Some(site) = txn.ledger.site_mut(&worktree) {
                        site.branches.retain(|record| record.name != *name);
                    }
                }
                None => txn.release(*id, &worktree),
            }
            if caller != Some(*id) {
                let what = branch.map_or_else(|| shown(&worktree.top), Name::clone);
                txn.ledger.tell(
                    *id,
                    Notice::plain(format!(
                        "git-lease: your lease on {what} was released, so others may now change it."
                    )),
                );
            }
        }
        txn.commit().map(|()| freed.into_iter().map(|(_, name)| name).collect())
    }
}
