//! Seeded property tests: laws that hold for random states, damage and histories.

use fastrand::Rng;

use crate::support::*;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Any change that an agent might make to its own worktree. Some fail, which leaves other states.
fn own_work(rng: &mut Rng) -> String {
    let odd = if names_may_be_any_bytes() { r"$'\xff\n'" } else { r"$'\xc3\xbf\n'" };
    let path = pick(rng, &["app.txt", "lib/util.txt", "new.txt", "'with space'", "deep/er/file", "./-dash", odd]);
    let work = pick(
        rng,
        &[
            "mkdir -p deep/er; rm -f @; echo N > @",
            "mkdir -p deep/er; rm -f @; printf 'N\\0\\r\\n' > @; chmod +x @",
            "mkdir -p deep/er; ln -sf N @",
            "rm -f @",
            "git add -A -- @",
            "git rm -q --cached -- @",
            "git commit -q --allow-empty -m N",
            "git add -A && git commit -q --allow-empty -m N",
        ],
    );
    work.replace('N', &rng.u32(..).to_string()).replace('@', path) + " || :"
}

#[test]
fn restore_is_exact_and_so_is_its_undo_and_a_bystander_is_untouched() {
    let damage = [
        "GIT -C @B reset -q --hard HEAD~",
        "GIT -C @B reset -q --hard && GIT -C @B clean -fdq",
        "GIT -C @B commit -q --amend --allow-empty -am stray",
        "GIT -C @B checkout -qf --detach main",
        "GIT update-ref refs/heads/b a",
        "GIT worktree remove -ff @B && GIT branch -qD b spare",
        "rm -rf @B",
    ];
    each(&(0..amount("SEEDS", 14)).collect::<Vec<_>>(), |seed| {
        let (mut rng, stage) = (Rng::with_seed(*seed), guarded());
        let pair = Pair::new(&stage);
        for agent in [&pair.a, &pair.b, &pair.b] {
            agent.ok(&(0..5).map(|_| own_work(&mut rng)).collect::<Vec<_>>().join("\n"));
        }
        pair.b.puts("last.txt", "never committed\n");
        stage.settle();
        let of_a = || stage.picture(&pair.a.cwd, &["a"]);
        let before = (pair.of_b(), of_a());
        stage.person(&pair.fill(damage[*seed as usize % damage.len()]));
        if rng.bool() {
            stage.person("GIT reflog expire --expire=now --all && GIT gc -q --prune=now");
        }
        let damaged = (pair.of_b(), of_a());
        let restored = stage.run(&stage.main, "git lease restore").unwrap();
        assert_eq!((pair.of_b(), of_a()), before, "{}", restored.text);
        let undone = stage.run(&stage.main, &restored.restore_line().unwrap()).unwrap();
        assert_eq!((pair.of_b(), of_a()), damaged, "{}", undone.text);
        stage.person("git fsck --strict");
    });
}

/// Events come in any order, repeated or not at all.
#[test]
fn leases_are_right_over_random_histories() {
    each(&(0..amount("SEEDS", 6)).collect::<Vec<_>>(), |seed| {
        let (mut rng, stage) = (Rng::with_seed(*seed), guarded());
        let unarmed = stage.person("cat .git/config; ls .git/hooks");
        let names = ["a", "b", "c"];
        let mut agents = names.map(|name| stage.session(name));
        for _ in 0..40 {
            let (own, other) = (rng.usize(..3), rng.usize(1..3));
            let (agent, victim, branch) = (&agents[own], &agents[(own + other) % 3], names[(own + other) % 3]);
            match rng.u8(..8) {
                0 => {
                    _ = agent.event(pick(
                        &mut rng,
                        &["Stop", "UserPromptSubmit", "SessionStart", "SessionEnd", "SubagentStop"],
                    ))
                }
                1 => {
                    let call = json!({ "tool_name": "Bash", "tool_use_id": rng.u8(..2).to_string(), "tool_input": { "command": "git commit -m never" } });
                    agent.fire(pick(&mut rng, &["PreToolUse", "PostToolUse"]), call).unwrap();
                }
                2 => {
                    agent.client.kill();
                    agents[own] = Actor::start(
                        &stage,
                        &agent.cwd,
                        &if rng.bool() { agent.client.session() } else { rng.u64(..).to_string() },
                    )
                    .unwrap();
                }
                // A person is never refused.
                3 => {
                    _ = stage.person_in(
                        &agent.cwd,
                        "git commit -q --allow-empty -m person && git commit -q --allow-empty --amend -m again",
                    )
                }
                // Nor is an agent that changes its own worktree and branch.
                4 | 5 => _ = agent.ok(&format!("{}\ngit commit -q --allow-empty -m own", own_work(&mut rng))),
                // No stranger changes a working agent's branch, and the step that its denial advises is allowed.
                _ => {
                    victim.ok("true");
                    let attempt = pick(
                        &mut rng,
                        &[
                            "git update-ref refs/heads/@ main~",
                            "git -C ../@ commit --allow-empty -m stray",
                            "git fetch -u . +main:@",
                        ],
                    )
                    .replace('@', branch);
                    victim.ok("git commit -q --allow-empty -m ahead");
                    let tip = stage.person(&format!("git rev-parse {branch}"));
                    let denial = agent.bash(&if rng.bool() { stage.script(&attempt) } else { attempt }).unwrap();
                    assert_eq!(stage.person(&format!("git rev-parse {branch}")), tip, "{denial:?}");
                    let step = denial.text.split('`').nth(1).unwrap_or_else(|| panic!("{denial:?}"));
                    agent.ok(&step
                        .replace("<new name>", &format!("n{}", rng.u64(..)))
                        .replace("&&", "&& git commit -q --allow-empty -m advised"));
                }
            }
        }
        // When all have gone, nothing is held and git's hook is disarmed.
        agents.iter().for_each(|agent| _ = agent.event("SessionEnd"));
        assert_eq!(stage.person("cat .git/config; ls .git/hooks"), unarmed);
        assert_eq!(stage.status()["agents"], json!([]));
    });
}
