//! `git lease explain`: a verdict on a command that is not run.

use std::path::Path;

use anyhow::{Context, Result};

use crate::command::Step;
use crate::guard::survey::Survey;
use crate::guard::{Guard, Machine};
use crate::model::{Agent, AgentId, Name, Role, Tool, ToolCall};
use crate::os::shells;
use crate::policy::{Rule, Source};

pub struct Explanation {
    pub agent: String,
    pub steps: Vec<Step>,
    /// The refused step, the rule, and the denial.
    pub refusal: Option<(usize, Rule, String)>,
}

impl Guard {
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
        let dialect = shells::in_variable("SHELL").unwrap_or(shells::USUAL);
        let survey = Survey::of(
            &machine,
            &ToolCall { key: 0, tool: Tool::Shell { command: command.to_owned(), dialect }, dir: None },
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
}
