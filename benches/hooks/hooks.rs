//! The tool hooks and the commands that only read.

use std::time::Instant;

use git_lease::command::{Dialect, Start, read};
use git_lease::guard::Machine;
use git_lease::rehearsal::{Actor, Stage};
use serde_json::{Value, json};

use crate::clock::{Job, limit, medians, percentile, row, time};
use crate::worlds::*;

const TRUE: &str = "`/bin/true`";
const COMMIT: &str = "git add -A && git commit -m 'Fix the parser'";

fn calls(agent: &Actor, other: &Actor) -> [(&'static str, Value); 4] {
    let edit = json!({ "tool_name": "Edit", "tool_use_id": "timed", "tool_input": { "file_path": agent.cwd.join("app.txt"), "old_string": "a", "new_string": "b" } });
    let denial = bash(&format!("git -C {} commit --amend -m mine", other.cwd.display()));
    [
        ("a read", bash("git status --short && grep -rn parse src | head")),
        ("a commit", bash(COMMIT)),
        ("an edit", edit),
        ("a denial", denial),
    ]
}

/// PreToolUse, the claim at the start of the shell, and PostToolUse, each started with no worker running.
fn whole_call(agent: &Actor, command: &str) -> [f64; 3] {
    let before = fire(agent, "PreToolUse", &bash(command));
    let mut claim = agent.stage.command(GUARD, &agent.cwd);
    claim
        .args(["hook", "claim"])
        .arg(agent.stage.main.join(".git"))
        .args([std::process::id().to_string(), format!("eval '{}'", command.replace('\'', r#"'"'"'"#))]);
    let claim = time(claim.env("CLAUDE_PID", agent.client.pid.to_string()), "");
    let after = fire(agent, "PostToolUse", &bash(command));
    settle(agent.stage);
    // The first process after a pause finds the processor asleep, whichever it is.
    (0..3).for_each(|_| _ = floor(agent.stage));
    [before, claim, after]
}

pub fn small() {
    let stage = guarded(200, 0, "");
    let agents = agents(&stage, 2);
    let discipline = |event: &str, input: &str| {
        let args = ["hook", "run", "--agent", "claude-code", "--event", event];
        program(&stage, "discipline", &agents[1].cwd).map_or(f64::NAN, |mut peer| time(peer.args(args), input))
    };
    discipline("session-start", &agents[1].payload("SessionStart", json!({ "source": "startup" })).to_string());
    for (name, call) in calls(&agents[1], &agents[0]) {
        let input = agents[1].payload("PreToolUse", call.clone()).to_string();
        let [own, floor, peer] = medians(
            300,
            [
                Box::new(|| fire(&agents[1], "PreToolUse", &call)),
                Box::new(|| floor(&stage)),
                Box::new(|| discipline("pre-tool", &input)),
            ],
        );
        row(&format!("PreToolUse, {name}"), own, TRUE, floor, Some(4.0));
        row(&format!("PreToolUse, {name}"), own, "discipline", peer, Some(1.0 / 3.0));
    }
    let part = |at: std::ops::Range<usize>| -> Job {
        Box::new({
            let agent = &agents[1];
            move || whole_call(agent, COMMIT)[at.clone()].iter().sum()
        })
    };
    let [all, after, floor] = medians(60, [part(0..3), part(2..3), Box::new(|| floor(&stage))]);
    row("PostToolUse of a commit", after, TRUE, floor, Some(4.0));
    row("All hooks of one Bash call", all, TRUE, floor, Some(10.0));
    peak_memory(&agents[1], &bash(COMMIT))
        .into_iter()
        .for_each(|peak| limit("Peak memory of a tool hook", peak, "MB", 8.0));
}

pub fn clients() {
    let stage = guarded(200, 0, "");
    let agents = agents(&stage, 2);
    for (client, event, tool) in [
        ("codex", "PreToolUse", "Bash"),
        ("gemini", "BeforeTool", "run_shell_command"),
        ("copilot", "PreToolUse", "Bash"),
        ("opencode", "PreToolUse", "bash"),
    ] {
        let input = json!({ "hook_event_name": event, "session_id": client, "cwd": agents[1].cwd, "tool_name": tool, "tool_input": { "command": COMMIT } }).to_string();
        let own = || time(stage.command(GUARD, &agents[1].cwd).args(["hook", client]), &input);
        let [own, floor] = medians(200, [Box::new(own), Box::new(|| floor(&stage))]);
        row(&format!("Before a commit in {client}"), own, TRUE, floor, Some(4.0));
    }
    if git_lease::repo::git_version().unwrap() >= (2, 45) {
        let stage = guarded(200, 0, "--ref-format=reftable");
        let agents = crate::worlds::agents(&stage, 2);
        let pre = || fire(&agents[1], "PreToolUse", &bash(COMMIT));
        let [still, floor] = medians(200, [Box::new(pre), Box::new(|| floor(&stage))]);
        let [moved] =
            medians(50, [Box::new(|| stage.must(&stage.main, "git tag t$RANDOM$RANDOM").map(|_| pre()).unwrap())]);
        row("PreToolUse on reftable", still, TRUE, floor, Some(4.0));
        row("The same after any ref has changed", moved, TRUE, floor, None);
    }
}

fn command(stage: &Stage, args: &[&str]) -> f64 {
    time(stage.command(GUARD, &stage.main).args(args), "")
}

pub fn large() {
    let (small, large) = (guarded(200, 0, ""), guarded(200_000, 50_000, ""));
    fill_journal(&large, 100_000);
    let (few, many) = (agents(&small, 2), agents(&large, 64));
    for ((name, own), (_, other)) in calls(&many[0], &many[1]).into_iter().zip(calls(&few[0], &few[1])) {
        let [own, other] = medians(
            200,
            [Box::new(|| fire(&many[0], "PreToolUse", &own)), Box::new(|| fire(&few[0], "PreToolUse", &other))],
        );
        row(&format!("Large case: PreToolUse, {name}"), own, "the small case", other, Some(1.5));
    }
    for (name, text) in [("a commit", COMMIT), ("a test run", "npm test")] {
        let [own, other] = medians(
            12,
            [Box::new(|| whole_call(&many[0], text).iter().sum()), Box::new(|| whole_call(&few[0], text).iter().sum())],
        );
        row(&format!("Large case: all hooks of {name}"), own, "the small case", other, Some(1.5));
    }
    let refreshed = |agent: &Actor| {
        agent
            .stage
            .must(&agent.cwd, "git update-index --force-write-index")
            .map(|_| fire(agent, "PreToolUse", &bash("ls")))
            .unwrap()
    };
    let [own, other, floor] =
        medians(12, [Box::new(|| refreshed(&many[0])), Box::new(|| refreshed(&few[0])), Box::new(|| floor(&small))]);
    row("PreToolUse after a person rewrote the index", other, TRUE, floor, None);
    row("The same in the large case", own, "the small case", other, None);
    peak_memory(&many[0], &bash(COMMIT))
        .into_iter()
        .for_each(|peak| limit("Large case: peak memory of a tool hook", peak, "MB", 8.0));

    let newest = |stage: &Stage| stage.must(&stage.main, "git lease log draft.txt -n1 | cut -c1-10").unwrap();
    let ids = (newest(&large), newest(&small));
    for (own, other) in
        [(vec!["status"], vec!["status"]), (vec!["log"], vec!["log"]), (vec!["show", &ids.0], vec!["show", &ids.1])]
    {
        let [time, base] = medians(50, [Box::new(|| command(&large, &own)), Box::new(|| command(&small, &other))]);
        row(&format!("Large case: `{}`", own[0]), time, "the small case", base, Some(1.5));
    }
}

pub fn crowd() {
    let stage = guarded(200, 0, "");
    let agents = agents(&stage, 30);
    let id = stage.must(&stage.main, "git lease log draft.txt -n1 | cut -c1-10").unwrap();
    let commands: [&[&str]; 7] = [
        &["status"],
        &["log"],
        &["show", &id],
        &["explain", COMMIT],
        &["init"],
        &["release", "--force", "w29"],
        &["run", "true"],
    ];
    let slowest = commands
        .map(|args| medians(15, [Box::new(|| (command(&stage, args), settle(&stage)).0)])[0])
        .into_iter()
        .fold(0.0, f64::max);
    limit("The slowest of seven commands, with 30 worktrees", slowest, "ms", 20.0);

    let at_once = |job: &(dyn Fn(&Actor) -> f64 + Sync)| {
        let samples = std::thread::scope(|threads| {
            let running: Vec<_> = agents[1..17]
                .iter()
                .map(|agent| threads.spawn(move || (0..100).map(|_| job(agent)).collect::<Vec<_>>()))
                .collect();
            running.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        percentile(samples, 99)
    };
    row(
        "PreToolUse, 99th percentile of 16 agents at once",
        at_once(&|agent| fire(agent, "PreToolUse", &bash(COMMIT))),
        TRUE,
        at_once(&|_| floor(&stage)),
        None,
    );
}

pub fn reader() {
    let stage = guarded(200, 0, "");
    let start = Start { dir: stage.main.clone(), named: false };
    let reading = |text: &str| {
        let begun = Instant::now();
        std::hint::black_box(read(text, Dialect::Bash, &start, &Machine::default()).unwrap());
        begun.elapsed().as_secs_f64() * 1e3
    };
    let everyday = include_str!("../../tests/fixtures/everyday-commands.txt")
        .lines()
        .map(|line| reading(&line.replace('⏎', "\n")));
    limit("Reading one of 200 everyday commands, median", percentile(everyday.collect(), 50), "ms", 0.3);
}
