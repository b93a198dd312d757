//! The first promise: an agent cannot change another's worktree or branch by accident.

use crate::support::*;

const AMEND: &str = "git commit -q --amend -m 'amended by a'";

#[test]
fn commands_that_would_harm_another_agent_are_refused() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let before = (pair.of_b(), stage.picture(&stage.main, &["main"]));
    for (command, rule) in [
        ("git -C @B commit --amend -m x", "foreign-worktree"),
        ("cd ../b/lib; git checkout -- ..", "foreign-worktree"),
        ("for d in ../*; do (cd $d && git clean -fd); done", "foreign-worktree"),
        ("sh -c 'echo x >> @B/app.txt'", "foreign-worktree"),
        ("rm -rf @M/.claude", "foreign-worktree"),
        ("rm @M/.git/worktrees/b/index", "foreign-worktree"),
        ("find @M/.claude -name 'notes.*' -delete", "foreign-worktree"),
        ("git worktree remove -ff b", "foreign-worktree"),
        ("git update-ref --no-deref worktrees/b/HEAD HEAD", "foreign-worktree"),
        ("git branch -D spare", "foreign-ref"),
        ("git switch spare", "foreign-ref"),
        ("git worktree add ../again spare", "foreign-ref"),
        ("git push -f origin HEAD:b", "foreign-ref"),
        ("git push --mirror origin", "foreign-ref"),
        ("echo x > @M/app.txt", "main-checkout"),
        ("git update-ref refs/heads/main HEAD", "main-checkout"),
        ("git -C @M merge a && git -C @M commit --amend -m x", "main-checkout"),
        ("git config lease.enabled false", "person-only"),
        ("rm -rf @M/.git/lease", "person-only"),
        ("git lease gc --all", "person-only"),
    ] {
        let denial = pair.a.refused(&pair.fill(command), rule);
        assert!(denial.refused && denial.text.lines().count() <= 6, "{denial:?}");
    }
    assert_eq!((pair.of_b(), stage.picture(&stage.main, &["main"])), before);
}

#[test]
fn gits_hook_stops_a_script_from_doing_what_a_command_may_not() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let before = pair.of_b();
    for (script, rule) in [
        ("git -C @B commit -q --amend -m x", "foreign-worktree"),
        ("git -C @B stash -u", "foreign-worktree"),
        ("git update-ref refs/heads/b HEAD", "foreign-ref"),
        ("git pack-refs --all; git branch -D spare", "foreign-ref"),
        ("git push . +a:spare", "foreign-ref"),
        ("git -C @M commit --allow-empty -m x", "main-checkout"),
        ("git lease release --force @B", "person-only"),
        ("git lease uninstall", "person-only"),
    ] {
        pair.a.refused(&stage.script(&pair.fill(script)), rule);
    }
    assert_eq!(pair.of_b(), before);
    pair.a.ok(&stage
        .script("git gc -q && git fetch -q && git commit -q --amend -m mine && git branch mine && git branch -D mine"));
    pair.assert_no_alarm();
}

#[test]
fn a_drifted_agent_is_sent_home_and_can_still_read() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let drifted = pair.a.at(&pair.b.cwd);
    assert!(drifted.refused(AMEND, "drift").text.contains(&pair.fill("cd @A &&")));
    drifted.refused("make", "drift");
    drifted.ok("git status && cat app.txt");
    drifted.ok(&pair.fill(&format!("cd @A && {AMEND}")));

    stage.person("git clone -q . ../other");
    pair.a.at(&stage.root.join("other")).refused(AMEND, "drift");
}

#[test]
fn the_directory_is_checked_again_when_the_shell_starts() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let before = pair.of_b();
    let act = || Ok((finish(&mut pair.a.shell("git reset -q --hard", &pair.b.cwd), b"")?, json!({})));
    let ending = pair.a.call("Bash", json!({ "command": "git reset -q --hard" }), act).unwrap();
    assert!(ending.text.contains("rule: drift"), "{ending:?}");
    assert_eq!(pair.of_b(), before);
}

#[test]
fn editors_are_followed_through_dots_and_symlinks() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    std::os::unix::fs::symlink(&pair.b.cwd, pair.a.cwd.join("link")).unwrap();
    for path in ["../b/app.txt", "link/app.txt", "link/new/deep.txt"] {
        assert!(pair.a.write(path, "x").unwrap().text.contains("rule: foreign-worktree"), "{path}");
    }
    pair.a.puts("../b/build/report.txt", "ignored output is nobody's work");
}

#[test]
fn an_effect_is_judged_where_it_lands_wherever_the_agent_stands() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.person("git clone -q . ../other && cd ../other && git lease init");
    for dir in ["tmp", "other"] {
        let outsider = Actor::start(&stage, &stage.root.join(dir), dir).unwrap();
        outsider.refused(&pair.fill("git -C @B reset --hard"), "foreign-worktree");
        assert_eq!(outsider.ok("echo x > scratch.txt").text, "");
        if dir == "other" {
            outsider.refused(&stage.script(&pair.fill("git -C @B commit -m x")), "foreign-worktree");
        }
    }
}

#[test]
fn a_person_is_never_refused() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    stage.person_in(&pair.b.cwd, AMEND);
    let told = pair.b.ok("git commit -q --allow-empty -m next").text;
    assert!(told.contains("A person did it") && !told.contains("git lease restore"), "{told}");
    assert!(pair.b.user_heard().contains("git lease restore"));
    assert_eq!(stage.status()["incidents"], json!([]));
}

#[test]
fn a_server_that_outlives_its_call_is_a_person() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.a.ok(&stage.script("(until [ -e go ]; do sleep 0.05; done; git branch -D spare; echo $? > done.tmp; mv done.tmp done) > /dev/null 2>&1 &"));
    assert_eq!(stage.person_in(&pair.a.cwd, "touch go; until [ -e done ]; do sleep 0.05; done; cat done"), "0");
}

#[test]
fn a_stash_entry_is_its_makers() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.a.ok("echo more >> a.txt && git stash -q");
    pair.b.ok("git stash -qu");
    assert!(pair.a.refused("git stash pop", "foreign-stash").text.contains("stash@{1}"));
    pair.a.refused("git stash; git stash pop", "foreign-stash");
    pair.a.refused(&stage.script("git stash clear"), "foreign-stash");
    pair.a.ok("git stash pop -q 'stash@{1}' && git stash -q && git stash pop -q");
    pair.b.client.kill();
    pair.a.refused("git stash drop", "foreign-stash");
    pair.a.ok("git stash drop -q 'stash@{0}'");
}

#[test]
fn landing_passes_and_a_conflict_can_be_resolved() {
    let stage = guarded();
    let (holder, pair) = (stage.session(""), Pair::new(&stage));
    holder.ok("echo main > a.txt && git add a.txt && git commit -qm clash && echo draft > draft.txt");
    assert_eq!(pair.a.bash(&pair.fill("git -C @M merge a")).unwrap().code, 1);
    pair.b.refused(&pair.fill("git -C @M merge --abort"), "main-checkout");
    pair.a.puts(stage.main.join("a.txt"), "both\n");
    pair.a.refused(&pair.fill("git -C @M add -A"), "main-checkout");
    pair.a.ok(&pair.fill("git -C @M add a.txt && git -C @M commit -q --no-edit"));
    pair.a.refused(&pair.fill("git -C @M commit --allow-empty -m more"), "main-checkout");
    pair.assert_no_alarm();
    assert!(!holder.ok("git commit -q --allow-empty -m on").text.contains("restore"));
}

#[test]
fn strict_confines_and_named_tools_are_checked() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let tool = || {
        pair.a.call("mcp__fs__put", json!({ "target": pair.b.cwd.join("app.txt") }), || Ok(Default::default())).unwrap()
    };
    assert!(tool().is_ok());
    stage.person("git config lease.mutatingTool 'mcp__fs__*' && git config lease.strict true");
    assert!(tool().refused);
    pair.a.refused("echo x > $TMPDIR/../outside.txt", "confined");
    pair.a.refused("git -C \"$(./where)\" commit -m x", "confined");
    pair.a.ok("git commit -q --allow-empty -m mine 2> /dev/null");
}

#[test]
fn a_path_is_guarded_whatever_its_name() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    for name in ["app/[id]/page.tsx", "what?.md", "*.txt"] {
        assert!(pair.a.write(pair.b.cwd.join(name), "x").unwrap().refused, "{name}");
    }
    let odd = if names_may_be_any_bytes() { r"$'caf\351'" } else { r"$'caf\303\251'" };
    stage.person(&pair.fill(&format!("ln -s @B ../{odd} && ln -s @B ../é")));
    for link in [odd, r"$'\xc3\xa9'", "caf*"] {
        pair.a.refused(&pair.fill(&format!("git -C @M/../{link} restore .")), "foreign-worktree");
    }
    pair.a.ok(&pair.fill("find @B -name '*.orig' -exec sed -i.bak s/a/b/ {} +"));
}
