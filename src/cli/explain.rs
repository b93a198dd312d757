use anyhow::Result;
use serde_json::json;

use super::output::{self, BAD, BOLD, DIM, GOOD, say};
use super::{Here, Said};
use crate::model::{
    Act, Discard, Integration, Name, Op, Paths, Place, RefChange, StashOp, Target, Work, listed, shell_word, shown,
};

#[derive(clap::Args)]
pub struct Args {
    /// Judge it as this agent's [default: the calling agent, or the one that works here]
    #[arg(long = "as", value_name = "AGENT")]
    agent: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// A shell command, as one argument or as its words
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let here = Here::find()?;
    let command = if let [whole] = &args.command[..] {
        whole.clone()
    } else {
        args.command.iter().map(shell_word).collect::<Vec<_>>().join(" ")
    };
    let explained = here.guard.explain(&command, &here.dir, args.agent.as_deref())?;
    if args.json {
        let effect = |act: &Act| json!({ "does": effect(&act.op), "place": place(act), "bare": act.bare });
        let steps: Vec<_> = explained
            .steps
            .iter()
            .map(|step| json!({ "command": step.text, "effects": step.acts.iter().map(effect).collect::<Vec<_>>() }))
            .collect();
        let refusal = explained
            .refusal
            .as_ref()
            .map(|(step, rule, text)| json!({ "step": step, "rule": rule.to_string(), "message": text }));
        output::json(&json!({ "agent": explained.agent, "steps": steps, "refusal": refusal }))?;
    } else {
        for (at, step) in explained.steps.iter().enumerate() {
            say!("{BOLD}{}. {}{BOLD:#}", at + 1, Name::from(step.text.as_str()));
            for act in &step.acts {
                let place = place(act)
                    .map_or("a place that is only computed when it runs".to_owned(), |place| place.to_string());
                say!("   {}, in {place}{}", effect(&act.op), if act.bare { " (where the shell stands)" } else { "" });
            }
            if step.acts.is_empty() {
                say!("   {DIM}changes nothing that a lease covers{DIM:#}");
            }
        }
        match &explained.refusal {
            Some((step, rule, text)) => {
                say!("\n{BAD}Refused{BAD:#} for {} at step {}, by the rule {rule}:\n{text}", explained.agent, step + 1)
            }
            None => say!("\n{GOOD}Passes{GOOD:#} for {}.", explained.agent),
        }
    }
    explained.refusal.map_or(Ok(()), |_| Err(Said.into()))
}

fn place(act: &Act) -> Option<Name> {
    match &act.place {
        Place::In(worktree) => Some(shown(&worktree.top)),
        Place::Outside(path) => Some(shown(path)),
        Place::Computed => None,
    }
}

fn files(paths: &Paths) -> String {
    let named =
        paths.include.iter().map(|path| if path.is_empty() { "everything".to_owned() } else { path.to_string() });
    listed(named.chain(paths.computed.then(|| "files that are computed".to_owned())))
}

fn effect(op: &Op) -> String {
    match op {
        Op::Run { .. } => {
            "runs a program that cannot be judged, which is left to git's hook and the comparison".to_owned()
        }
        Op::Write { paths, .. } => format!("writes {}", files(paths)),
        Op::Delete { paths } => format!("deletes {}", files(paths)),
        Op::Stage { paths, .. } => format!("stages {}", files(paths)),
        Op::Unstage { paths } => format!("unstages {}", files(paths)),
        Op::Discard(Discard { paths, work: Work::All | Work::Edits, .. }) => {
            format!("discards the edits of {}", files(paths))
        }
        Op::Discard(Discard { paths, work: Work::Staged, .. }) => {
            format!("discards the staged edits of {}", files(paths))
        }
        Op::Discard(Discard { paths, .. }) => format!("discards the untracked files in {}", files(paths)),
        Op::Commit { amend, .. } => if *amend { "amends the last commit" } else { "commits" }.to_owned(),
        Op::Reset { to } => {
            format!("moves the checked-out branch to {}", to.as_deref().map_or("a computed commit".into(), Name::from))
        }
        Op::Switch(Target::Branch(branch)) => format!("switches to the branch {branch}"),
        Op::Switch(_) => "moves HEAD".to_owned(),
        Op::Integrate(Integration::PullRebase { .. }) | Op::Rebase { .. } => {
            "rebases the checked-out branch".to_owned()
        }
        Op::Integrate(_) => "brings commits onto the checked-out branch".to_owned(),
        Op::Conclude { abort } => format!("{} a merge or rebase", if *abort { "aborts" } else { "continues" }),
        Op::Ref { branch, change: RefChange::Create } => format!("creates the branch {branch}"),
        Op::Ref { branch, change: RefChange::Set(_) } => format!("sets the branch {branch}"),
        Op::Ref { branch, change: RefChange::Delete } => format!("deletes the branch {branch}"),
        Op::Overwrite { branch } => format!("overwrites or deletes the remote branch {branch}"),
        Op::Stash(StashOp::Push { paths, .. }) => format!("stashes {}", files(paths)),
        Op::Stash(StashOp::Apply(_)) => "applies a stash entry".to_owned(),
        Op::Stash(StashOp::Pop(_)) => "pops a stash entry".to_owned(),
        Op::Stash(StashOp::Drop(_) | StashOp::Clear) => "drops stash entries".to_owned(),
        Op::Administer { removes } => {
            if *removes { "removes or moves the worktree" } else { "locks or unlocks the worktree" }.to_owned()
        }
        Op::Prune => "prunes worktrees".to_owned(),
        Op::Enter => "enters the worktree".to_owned(),
        Op::Config { key } => format!("changes git's config {}", Name::from(key.as_str())),
        Op::Unowned => "changes something that no lease owns".to_owned(),
        Op::Override(what) => format!("amounts to {what}"),
    }
}
