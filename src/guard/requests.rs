//! What `git lease` commands ask of the guard, other than a restore.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::events::Arrival;
use super::identity::{CALL_VARIABLE, PROBE_VARIABLE, token};
use super::survey::Survey;
use super::txn::Txn;
use super::worker::detached;
use super::{Guard, Machine, Wiring};
use crate::command::Step;
use crate::model::{
    Act, Agent, AgentId, Call, Caller, Entry, Event, Happening, Id, Ledger, Name, Notice, Op, Place, Purpose,
    RefChange, Role, Ticket, Tool, ToolCall, What, Worktree, shown,
};
use crate::os::process;
use crate::policy::{Access, Rule, Source};
use crate::repo::Git;

/// What a lease can be on.
pub enum Holding {
    Worktree(Worktree),
    Branch(Name),
}

pub struct Explanation {
    pub agent: String,
    pub steps: Vec<Step>,
    /// The refused step, the rule, and the denial.
    pub refusal: Option<(usize, Rule, String)>,
}

impl Guard {
    /// A transaction for a command, which has the time to make sure who is alive.
    pub(super) fn begin_command(&self) -> Result<Txn<'_>> {
        let mut txn = if self.is_on(false) { self.begin()? } else { self.begin_if_in_use()? };
        txn.sweep_thoroughly();
        Ok(txn)
    }

    /// The ledger, cleared of the dead and compared with the repository.
    pub fn overview(&self) -> Result<Ledger> {
        let txn = self.compare_all(self.begin_command()?)?;
        let ledger = txn.ledger.clone();
        txn.commit().map(|()| ledger)
    }

    /// Clear the dead away, which disarms git's hook after a crash.
    pub fn tidy_up(&self) -> Result<()> {
        let mut txn = self.begin_if_in_use()?;
        if txn.ledger.live_agents().all(|agent| agent.process.is_some_and(process::is_dead)) {
            txn.sweep_thoroughly();
        }
        txn.commit()
    }

    /// Whether a journal entry is about a file, or something below a directory.
    pub fn mentions(&self, entry: &Entry, path: &Name) -> bool {
        let has = |paths: &[Name]| paths.iter().any(|listed| listed.is_within(path));
        match &entry.what {
            What::Snapshot { changed, more } => {
                has(changed)
                    || (*more > 0
                        && self
                            .store()
                            .and_then(|store| store.load(entry.id))
                            .is_ok_and(|snapshot| snapshot.files.keys().any(|file| file.is_within(path))))
            }
            What::Incident { paths, .. } => has(paths),
            _ => false,
        }
    }

    /// Fails if this process runs in an agent's call.
    pub fn require_person(&self, what: &str) -> Result<()> {
        let is_agent = self.peek().is_ok_and(|mut txn| !txn.callers().is_empty());
        ensure!(!is_agent, "{what} is for a person to do (rule: {}). Tell the user what you wanted", Rule::PersonOnly);
        Ok(())
    }

    /// Take away all that acts on git or describes agents. The journal and the snapshots stay.
    pub fn stand_down(&self) -> Result<()> {
        let _no_worker = self.state.worker_lock(std::time::Duration::from_secs(5));
        let _lock = self.state.exists().then(|| self.state.lock()).transpose()?;
        Wiring::of(&self.repo.common_dir).remove()?;
        Ok(self.state.forget_agents()?)
    }

    pub fn tell_user(&self, text: String) -> Result<()> {
        let mut txn = self.begin()?;
        Notice::plain(text).post(&mut txn.ledger.for_user);
        txn.commit()
    }

    /// Prove that git's hook stops a transaction in a worktree. With `afresh`, what the ledger believes of it is ignored.
    pub fn probe(&self, at: &Worktree, afresh: bool) -> Result<()> {
        // The hook is armed only while an agent lives.
        let (mut txn, nonce) = (self.begin_command()?, Id::random().to_string());
        txn.ledger.armed.take_if(|_| afresh);
        let agent = Agent::new(AgentId::PERSON, "doctor", &nonce, "doctor".to_owned(), Role::Session, txn.now);
        txn.ledger.agents.push(Agent { process: process::identify(std::process::id()), ..agent });
        txn.watch(at);
        txn.commit()?;
        let input = format!("start\nverify refs/heads/git-lease-probe-{nonce}\nprepare\nabort\n");
        let outcome =
            Git::plain(&at.top).env(PROBE_VARIABLE, &nonce).args(["update-ref", "--stdin"]).input(input).run();
        let mut txn = self.begin()?;
        txn.ledger.agents.retain(|agent| agent.id != AgentId::PERSON);
        txn.commit()?;
        match outcome {
            Err(refusal) if refusal.to_string().contains(&nonce) && !refusal.to_string().contains("cannot lock") => {
                Ok(())
            }
            Err(other) => Err(other),
            Ok(_) => bail!(
                "git did not run it in {}. Run `git lease doctor --fix`, and look for `core.hooksPath` in the environment",
                shown(&at.top)
            ),
        }
    }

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
                Some(name) => txn
                    .ledger
                    .site_mut(&worktree)
                    .into_iter()
                    .for_each(|site| site.branches.retain(|record| record.name != *name)),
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

    /// What the guard makes of a command, as `agent`, the calling agent, the one that holds `cwd`, or a new one there.
    pub fn explain(&self, command: &str, cwd: &Path, agent: Option<&str>) -> Result<Explanation> {
        let machine = Machine::default();
        let here = machine.around(cwd);
        let mut txn = self.peek()?;
        txn.sweep_thoroughly();
        let named = agent
            .map(|name| {
                txn.ledger
                    .live_agents()
                    .find(|agent| agent.name == name)
                    .with_context(|| format!("no agent is called {}; `git lease status` lists them", Name::from(name)))
            })
            .transpose()?;
        let dir = named
            .and_then(|agent| agent.home.as_ref())
            .filter(|home| Some(*home) != here.as_ref())
            .map_or(cwd, |home| &home.top)
            .to_owned();
        let id = named.map(|agent| agent.id).or_else(|| txn.callers().pop().map(|call| call.agent));
        let holder = || txn.ledger.holders(txn.ledger.site(here.as_ref()?)?).next().map(|holder| holder.id);
        let id = id.or_else(holder).unwrap_or_else(|| {
            let id = AgentId::PERSON;
            txn.ledger.agents.push(Agent::new(id, "", "", "a new agent".to_owned(), Role::Session, txn.now));
            txn.move_home(id, here.as_ref().filter(|here| !here.is_bare()));
            id
        });
        let survey = Survey::of(
            &machine,
            &ToolCall { key: 0, tool: Tool::Shell(command.to_owned()), dir: None },
            &dir,
            here.as_ref(),
        )?;
        let refusal = txn.judge(id, Source::Tool, &survey.acts()).err().map(|denial| {
            let step = survey
                .steps
                .iter()
                .enumerate()
                .flat_map(|(at, step)| step.acts.iter().map(move |_| at))
                .nth(denial.act);
            (step.unwrap_or_default(), denial.rule, denial.text(txn.scene(), txn.agent(id)))
        });
        Ok(Explanation { agent: txn.agent(id).name.clone(), steps: survey.steps, refusal })
    }

    /// Make this process an agent with one call that lasts as long as it does. Returns the variable to export.
    pub fn become_agent(&self, name: &str, at: &Worktree) -> Result<(&'static str, OsString)> {
        let own = process::identify(std::process::id()).context("this process cannot see itself")?;
        let id = Id::random();
        let caller = Caller {
            client: "run".to_owned(),
            session: id.to_string(),
            label: Some(name.to_owned()),
            pid: Some(own.pid),
            ..Caller::default()
        };
        let happening = Happening::Start { continued: false, cleared: false };
        let event = Event {
            caller,
            cwd: at.top.clone(),
            project: None,
            everywhere: true,
            reaches_model: false,
            reaches_user: false,
            happening,
        };
        let mut txn = self.begin()?;
        txn.require_writable()?;
        txn.sweep_thoroughly();
        let agent = txn.admit(&Arrival { event: &event, standing: Some(at), project: None, is_guest: false });
        let purpose = Purpose::Shell(Ticket { shell: Some(own), ..Ticket::default() });
        let call = Call { id, key: 0, agent, purpose, started: txn.now, opaque: true, landing: false, abroad: false };
        txn.declare(&call, &[]);
        // It runs all the time, so that says nothing about who did some damage.
        txn.ledger.calls.push(Call { opaque: false, ..call });
        txn.commit()?;
        Ok((CALL_VARIABLE, token(&[id], &self.repo.common_dir)))
    }

    /// Start the process that takes snapshots for this one until it ends. A shell starts it, so that it is no child.
    pub fn hire_companion(&self) -> Result<()> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#""$0" hook accompany "$@" &"#]).arg(std::env::current_exe()?).arg(&self.repo.common_dir);
        detached(shell.arg(std::process::id().to_string())).status()?;
        Ok(())
    }
}
