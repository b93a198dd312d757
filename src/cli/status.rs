use anyhow::Result;
use serde::Serialize;

use super::Here;
use super::output::{self, BAD, BOLD, DIM, GOOD, PLAIN, cell, say, short_path};
use crate::model::{Activity, Agent, Id, Ledger, Name, Purpose, Role, Time, listed};
use crate::os::process;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Status {
    guarded: bool,
    /// Whether git's hook is in place.
    armed: bool,
    agents: Vec<AgentRow>,
    incidents: Vec<IncidentRow>,
}

#[derive(Serialize)]
struct AgentRow {
    name: String,
    client: String,
    role: Role,
    parent: Option<String>,
    state: Activity,
    last_active: Time,
    doing: String,
    leases: Vec<LeaseRow>,
}

#[derive(Serialize)]
struct LeaseRow {
    worktree: Name,
    home: bool,
    present: bool,
    branch: Option<Name>,
    branches: Vec<Name>,
}

#[derive(Serialize)]
struct IncidentRow {
    id: Id,
    at: Time,
    worktree: Name,
    summary: String,
    quiet: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let Here { guard, .. } = Here::find()?;
    let (ledger, now) = (guard.overview()?, Time::now());
    let row = |agent: &Agent| AgentRow {
        name: agent.name.clone(),
        client: agent.client.clone(),
        role: agent.role,
        parent: agent.parent.map(|parent| ledger.name(parent).to_owned()),
        state: ledger.activity(agent, now, guard.repo.settings.idle_after),
        last_active: agent.seen,
        doing: doing(&ledger, agent),
        leases: leases(&ledger, agent),
    };
    let incidents = ledger.incidents.iter().rev().map(|open| IncidentRow {
        id: open.id,
        at: open.at,
        worktree: Name::from_path(&open.worktree.top),
        summary: open.summary.clone(),
        quiet: open.quiet,
    });
    let mut agents: Vec<AgentRow> = ledger.live_agents().map(row).collect();
    agents.sort_by(|left, right| left.name.cmp(&right.name));
    let status =
        Status { guarded: guard.is_on(false), armed: ledger.armed.is_some(), agents, incidents: incidents.collect() };
    if args.json {
        return output::json(&status);
    }
    let main = guard.repo.primary().top;
    let mut rows = vec![
        ["AGENT", "STATE", "LAST ACTIVE", "WORKTREE", "BRANCHES", "DOING"].map(|title| cell(BOLD, title)).to_vec(),
    ];
    for agent in &status.agents {
        let (style, state) = if agent.state == Activity::Working { (GOOD, "working") } else { (DIM, "idle") };
        let mut who = vec![cell(PLAIN, &agent.name), cell(style, state), cell(PLAIN, agent.last_active.ago(now))];
        let mut doing = Some(cell(PLAIN, &agent.doing));
        for lease in &agent.leases {
            let place = short_path(lease.worktree.as_path(), &main);
            let place = if lease.present { cell(PLAIN, place) } else { cell(BAD, format!("{place} (gone)")) };
            let others = lease.branches.iter().filter(|name| Some(*name) != lease.branch.as_ref());
            let start = std::mem::replace(&mut who, vec![cell(PLAIN, ""); 3]);
            rows.push(
                start
                    .into_iter()
                    .chain([place, cell(PLAIN, listed(lease.branch.iter().chain(others)))])
                    .chain(doing.take())
                    .collect(),
            );
        }
        rows.extend(doing.map(|doing| [who, vec![cell(DIM, "none"), cell(PLAIN, ""), doing]].concat()));
    }
    match (status.guarded, status.agents.is_empty()) {
        (false, _) => say!("This repository is not guarded. Run `git lease init`."),
        (true, true) => say!("No agent is at work in this repository."),
        (true, false) => output::table(&rows)?,
    }
    for incident in status.incidents.iter().filter(|incident| !incident.quiet) {
        say!(
            "\n{BAD}Incident{BAD:#} in {}, {}: {}",
            short_path(incident.worktree.as_path(), &main),
            incident.at.ago(now),
            incident.summary
        );
        say!("  To undo it: {}", output::restore_line(incident.id));
    }
    Ok(())
}

fn leases(ledger: &Ledger, agent: &Agent) -> Vec<LeaseRow> {
    let mut leases: Vec<LeaseRow> = (ledger.leases(agent.id))
        .map(|site| LeaseRow {
            worktree: Name::from_path(&site.worktree.top),
            home: agent.lives_in(&site.worktree),
            present: site.present,
            branch: site.branch.clone(),
            branches: site
                .branches
                .iter()
                .filter(|branch| site.is_on(&branch.name) || branch.owner == Some(agent.id))
                .map(|branch| branch.name.clone())
                .collect(),
        })
        .collect();
    leases.sort_by_key(|lease| !lease.home);
    leases
}

fn doing(ledger: &Ledger, agent: &Agent) -> String {
    let call =
        ledger.calls.iter().rfind(|call| call.agent == agent.id && !call.shell().is_some_and(process::is_absent)).map(
            |call| match &call.purpose {
                Purpose::Shell(ticket) if ticket.background => "running a command in the background",
                Purpose::Shell(_) => "running a command",
                Purpose::Spawn { .. } | Purpose::Other => "in a tool call",
            },
        );
    let mut edits = ledger
        .leases(agent.id)
        .flat_map(|site| &site.edits)
        .filter(|edit| edit.by == agent.id)
        .map(|edit| &edit.path)
        .peekable();
    let edited = edits.peek().is_some().then(|| format!("has edited {}", listed(edits)));
    call.map(str::to_owned).into_iter().chain(edited).collect::<Vec<_>>().join("; ")
}
