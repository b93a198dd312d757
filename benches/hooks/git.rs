//! Git's own commands, with the guard's hook, with an empty hook, and with discipline's.

use std::cell::Cell;
use std::process::Command;

use git_lease::rehearsal::{Stage, finish};

use crate::clock::{medians, row, time};
use crate::worlds::*;

const EMPTY_HOOK: &str = "git with an empty `sh` hook";

pub fn commands() {
    let stages = [guarded(200, 0, ""), repository(200, 0, ""), repository(200, 0, "")];
    let [ours, empty, peers] = &stages;
    for stage in &stages {
        let history = "git switch -qc topic && for n in $(seq 100); do echo $n > n$n.txt; git add .; git commit -qm $n; done; git tag stack";
        let remote = "git clone -q --bare . ../many.git && for n in $(seq 1000); do echo create refs/heads/b$n HEAD; done | git -C ../many.git update-ref --stdin";
        stage
            .must(
                &stage.main,
                &format!("{history}; git tag other $(git commit-tree -p main -m other main^{{tree}}); {remote}"),
            )
            .unwrap();
    }
    let git = |stage: &Stage, args: &str, prepare: &dyn Fn(&mut Command)| {
        let mut git = program(stage, "git", &stage.main).unwrap();
        prepare(git.args(args.split(' ')));
        time(&mut git, "")
    };
    let commit = "commit -q --allow-empty -m timed";
    let [idle, plain] =
        medians(100, [Box::new(|| git(ours, commit, &|_| {})), Box::new(|| git(empty, commit, &|_| {}))]);
    row("`git commit` while no agent runs", idle, "plain git", plain, None);

    empty.must(&empty.main, "printf '#!/bin/sh\\nexit 0\\n' > .git/hooks/reference-transaction && chmod +x .git/hooks/reference-transaction").unwrap();
    let has_peer =
        peers.must(&peers.main, "discipline lease install-guard && discipline lease take --agent bench").is_ok();
    let agent = &agents(ours, 2)[0];
    // The variables that the call's shell would export, for a call that stays open.
    let in_call = |args: &str| {
        let call = bash(&format!("git {args}"));
        fire(agent, "PreToolUse", &call);
        let mut claim = ours.command("sh", &ours.main);
        claim
            .env("CLAUDE_PID", agent.client.pid.to_string())
            .args(["-c", &format!("eval \"$(git-lease hook claim $PWD/.git $PPID \"eval 'git {args}'\")\"; env")]);
        let env = finish(&mut claim, b"").unwrap().text;
        let elapsed = git(ours, args, &|git| {
            _ = git.envs(env.lines().filter(|line| line.starts_with("GIT_")).filter_map(|line| line.split_once('=')))
        });
        fire(agent, "PostToolUse", &call);
        settle(ours);
        elapsed
    };
    let after_pause = |stage: &Stage, args: &str| {
        let elapsed = git(stage, args, &|_| {});
        std::thread::sleep(std::time::Duration::from_millis(90));
        (0..3).for_each(|_| _ = floor(stage));
        elapsed
    };
    let [own, floor, peer] = medians(
        60,
        [
            Box::new(|| in_call(commit)),
            Box::new(|| after_pause(empty, commit)),
            Box::new(|| if has_peer { after_pause(peers, commit) } else { f64::NAN }),
        ],
    );
    row("`git commit` by an agent", own, EMPTY_HOOK, floor, Some(1.25));
    row("`git commit` by an agent", own, "discipline", peer, Some(0.5));

    let rewound = |stage: &Stage| stage.must(&stage.main, "git reset -q --hard stack").unwrap();
    let [own, floor] = medians(
        5,
        [
            Box::new(|| (rewound(ours), in_call("rebase -q other")).1),
            Box::new(|| (rewound(empty), after_pause(empty, "rebase -q other")).1),
        ],
    );
    row("A 100-commit rebase", own, EMPTY_HOOK, floor, Some(1.1));

    let round = Cell::new(0);
    let fetch =
        || format!("fetch -q --no-tags ../many.git refs/heads/*:refs/remotes/r{}/*", round.replace(round.get() + 1));
    let [own, floor] = medians(5, [Box::new(|| in_call(&fetch())), Box::new(|| after_pause(empty, &fetch()))]);
    row("A 1,000-ref fetch", own, EMPTY_HOOK, floor, Some(1.1));
}
