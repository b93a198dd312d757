//! The third and fourth promises: what cannot be stopped is noticed, and nothing is lost.

use crate::support::*;

const WIPE: &str = "GIT reflog expire --expire=now --all && GIT gc -q --prune=now";

#[test]
fn an_unseen_amend_is_reported_to_all_three_and_restore_can_be_undone() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let before = pair.of_b();
    let line = pair.a.ok(&stage.script(&pair.fill("GIT -C @B commit -q --amend -m stray"))).restore_line().unwrap();
    assert!(pair.a.user_heard().contains(&line));
    assert!(pair.b.refused("git commit -qam next", "stale-view").text.contains(&line));
    let damaged = pair.of_b();
    stage.person("git lease restore --dry-run");
    assert_eq!(pair.of_b(), damaged);
    let restored = pair.b.ok(&line);
    assert!(restored.text.contains("git cherry-pick"));
    assert_eq!(pair.of_b(), before);
    stage.person(&restored.restore_line().unwrap());
    assert_eq!(pair.of_b(), damaged);
}

#[test]
fn a_removed_worktree_comes_back_whole_after_a_prune() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.b.ok("git commit -q --only --allow-empty -m unpushed && echo x > intent && git add -N intent && echo s > secret && chmod 600 secret");
    stage.settle();
    let details = || {
        stage.person_in(&pair.b.cwd, "git status --short; git config branch.b.merge; git log -g --format=%gs b | tail -n 2; ls -l secret | cut -c1-10")
    };
    let before = (pair.of_b(), details());
    pair.b.client.kill();
    stage.person(&pair.fill(&format!("GIT worktree remove -ff @B && GIT branch -qD b spare && {WIPE}")));
    stage.person("git lease restore && git fsck --strict");
    assert_eq!((pair.of_b(), details()), before);
}

#[test]
fn losses_that_move_no_ref_are_noticed_too() {
    let cases = [
        ("echo only > lib/util.txt && git add lib && echo base > lib/util.txt", "GIT -C @B reset -q -- lib"),
        ("rm -r lib && mkdir real && ln -s real lib && cp app.txt real/util.txt", "GIT -C @B reset -q --hard"),
        (":", "rm @M/.git/worktrees/b/index"),
        (":", "echo clobbered > @B/app.txt"),
    ];
    each(&cases, |(work, damage)| {
        let stage = guarded();
        let pair = Pair::new(&stage);
        pair.b.ok(work);
        stage.settle();
        let before = pair.of_b();
        pair.a.ok(&stage.script(&pair.fill(&format!("sleep 0.02; {damage}"))));
        pair.b.ok(&pair.b.ok("ls").restore_line().unwrap());
        assert_eq!(pair.of_b(), before);
    });
}

#[test]
fn a_persons_worktree_is_saved_before_an_agent_removes_it() {
    let stage = guarded();
    let (agent, tree) = (stage.session(""), stage.add_worktree("mine").unwrap());
    stage.person_in(&tree, "echo day > app.txt");
    let before = stage.picture(&tree, &["mine"]);
    agent.ok(&agent.ok("git worktree remove -f mine").restore_line().unwrap());
    assert_eq!(stage.picture(&tree, &["mine"]), before);
}

#[test]
fn a_worktree_that_was_removed_with_its_pushed_branch_comes_back_on_it() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let before = pair.of_b();
    pair.b.event("SessionEnd");
    pair.a.ok(&pair.fill("git worktree remove -f @B && git branch -D b"));
    stage.settle();
    stage.person("git lease restore");
    assert_eq!(pair.of_b(), before);
}

#[test]
fn a_loop_that_removes_worktrees_saves_them_first() {
    let stage = guarded();
    let (agent, tree) = (stage.session(""), stage.add_worktree("mine").unwrap());
    stage.person_in(&tree, "echo day > app.txt");
    let before = stage.picture(&tree, &["mine"]);
    let removal = "git worktree list | awk 'NR > 1 { print $1 }' | xargs -n1 git worktree remove -f";
    agent.ok(&agent.ok(removal).restore_line().unwrap());
    assert_eq!(stage.picture(&tree, &["mine"]), before);
}

#[test]
fn a_new_branch_that_is_rewound_to_its_start_is_noticed() {
    let stage = guarded();
    let agent = stage.session("x");
    stage.settle();
    agent.ok("git switch -qc new && git commit -q --allow-empty -m work");
    stage.person_in(&agent.cwd, "GIT reset -q --hard HEAD~");
    agent.refused("git commit --allow-empty -m next", "stale-view");
}

#[test]
fn a_stopped_operation_can_be_taken_up_again() {
    let cases = [
        ("git rebase a", "git add app.txt && git rebase --continue && git show b:app.txt", "resolved"),
        (
            "git merge -q --no-ff --no-edit $(git commit-tree -p main -m side main^{tree}) && git rebase -r a",
            "git add app.txt && git rebase --continue && git show b:app.txt",
            "resolved",
        ),
        ("echo aside > b.txt && git merge --autostash a", "git add app.txt && git merge --abort && cat b.txt", "aside"),
        (
            "git bisect start HEAD main; false",
            "git checkout -q . && git bisect reset && git branch --show-current",
            "b",
        ),
    ];
    each(&cases, |(stop, resume, result)| {
        let stage = guarded();
        let pair = Pair::new(&stage);
        pair.a.ok("echo a > app.txt && git commit -qam clash");
        assert_eq!(pair.b.bash(&format!("git commit -qam clash && {stop}")).unwrap().code, 1);
        pair.b.puts("app.txt", "resolved\n");
        stage.settle();
        stage.person(&pair.fill(&format!("GIT worktree remove -ff @B && {WIPE} && git lease restore")));
        assert_eq!(stage.person_in(&pair.b.cwd, resume).lines().last(), Some(*result));
    });
}

#[test]
fn work_done_since_is_kept_unless_forced() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    stage.person_in(&pair.b.cwd, "GIT reset -q --hard && git clean -fdq && echo newer > app.txt");
    let partial = stage.run(&pair.b.cwd, "git lease restore").unwrap();
    assert!(partial.code == 1 && partial.text.contains("file app.txt"), "{partial:?}");
    assert_eq!(stage.person_in(&pair.b.cwd, "cat app.txt notes.txt staged.txt"), "newer\nuntracked\nstaged");
    stage.person_in(&pair.b.cwd, "git lease restore --force");
    assert_eq!(stage.person_in(&pair.b.cwd, "cat app.txt"), "edited");
    assert_eq!(stage.status()["incidents"], json!([]));
}

#[test]
fn only_and_paths_narrow_a_restore() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    stage.person_in(&pair.b.cwd, "GIT reset -q --hard HEAD~ && git clean -fdq");
    let status = |restore: &str| {
        stage.person_in(&pair.b.cwd, &format!("git lease restore {restore} > /dev/null && git status --short"))
    };
    assert_eq!(status("-- notes.txt"), "?? notes.txt");
    assert_eq!(status("--only refs"), "D  b.txt\n?? notes.txt");
    assert_eq!(status(""), " M app.txt\nA  staged.txt\n?? notes.txt");
}

#[test]
fn log_and_show_find_a_file_as_it_was() {
    let stage = guarded();
    let agent = stage.session("");
    for version in ["one", "two", "three"] {
        agent.puts("lib/util.txt", &format!("{version}\n"));
        stage.settle();
    }
    let log: Value = serde_json::from_str(&stage.person("cd lib && git lease log --json util.txt")).unwrap();
    let id = log[1]["id"].as_str().unwrap();
    assert!(stage.person(&format!("git lease show {}", &id[..8])).contains("-base\n+two"));
    assert_eq!(stage.person(&format!("git --git-dir=.git/lease/snapshots show {id}:files/lib/util.txt")), "two");
    assert_eq!(stage.run(&stage.main, &format!("git lease restore {id} -- lib")).unwrap().code, 1);
    assert_eq!(stage.person(&format!("git lease restore {id} --force -- lib > /dev/null && cat lib/util.txt")), "two");
}

#[test]
fn a_persons_work_is_saved_before_an_agent_discards_it() {
    let stage = guarded();
    let agent = stage.session("");
    stage.person(
        "git branch old $(git commit-tree -p HEAD -m precious HEAD^{tree}) && echo stashed > app.txt && git stash -q",
    );
    stage.person("echo day > app.txt && echo new > ideas.md");
    let picture = || (stage.picture(&stage.main, &["old"]), stage.person("git stash list"));
    let before = picture();
    for command in [
        "git reset -q --hard && git clean -fdq",
        "rm ideas.md",
        "git show HEAD:app.txt > app.txt",
        "git branch -qD old",
        "git stash drop -q",
    ] {
        let line = agent.ok(command).restore_line().unwrap_or_else(|| panic!("{command} was not reported"));
        assert!(agent.user_heard().contains(&line));
        stage.person(&line);
        assert_eq!(picture(), before, "{command}");
        stage.person("echo more >> ideas.md && echo new > ideas.md");
        stage.settle();
    }
}

#[test]
fn a_persons_fresh_edit_is_saved_before_a_script_runs() {
    let stage = guarded();
    let agent = stage.session("");
    stage.settle();
    stage.person("sleep 0.6; echo fresh > app.txt");
    stage.person(&agent.ok(&stage.script("git reset -q --hard")).restore_line().unwrap());
    assert_eq!(stage.person("cat app.txt"), "fresh");
}

#[test]
fn damage_to_the_shared_config_is_noticed_and_undone() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let line =
        pair.a.ok(&stage.script("git config core.bare true && git config user.name Fixture")).restore_line().unwrap();
    stage.person(&line);
    assert_eq!(stage.person("git config core.bare; git config user.name"), "false\nTest");
}

#[test]
fn files_come_back_byte_for_byte_and_no_filter_runs() {
    let stage = guarded();
    stage.person("git config filter.upper.clean 'touch $TMPDIR/ran; tr a-z A-Z' && printf '*.up filter=upper\\n*.txt text eol=lf\\n' > .git/info/attributes");
    let agent = stage.session("x");
    agent.ok("printf 'a\\r\\nb\\r\\n' > dos.txt && echo lower > staged.up && git add . 2> /dev/null && echo lower > new.up && rm $TMPDIR/ran");
    stage.settle();
    assert!(!stage.root.join("tmp/ran").exists());
    let before = stage.picture(&agent.cwd, &["x"]);
    stage.person("GIT worktree remove -ff .claude/worktrees/x && git lease restore");
    assert_eq!(stage.picture(&agent.cwd, &["x"]), before);
}

#[test]
fn restore_never_writes_through_a_symlink() {
    let stage = guarded();
    let agent = stage.session("x");
    agent.puts("docs/notes.txt", "mine\n");
    stage.settle();
    stage.person_in(&agent.cwd, "rm -r docs && git lease status > /dev/null; mkdir $TMPDIR/outside");
    let line = agent.ok("git status").restore_line().unwrap();
    stage.person_in(&agent.cwd, "ln -s $TMPDIR/outside docs");
    assert_eq!(stage.run(&agent.cwd, &line).unwrap().code, 1);
    stage.person_in(
        &agent.cwd,
        &format!("{line} --force && test ! -e $TMPDIR/outside/notes.txt && test ! -L docs && test -f docs/notes.txt"),
    );
}

#[test]
fn an_agent_restores_only_its_own_and_several_victims_are_listed() {
    let stage = guarded();
    let (pair, third) = (Pair::new(&stage), stage.session("c"));
    stage.settle();
    stage.person(&pair.fill("GIT -C @A reset -q --hard HEAD~ && GIT -C @B reset -q --hard"));
    let listing = stage.run(&stage.main, "git lease restore").unwrap();
    assert!(listing.code == 1 && listing.text.matches("git lease restore").count() == 2, "{listing:?}");
    third.refused(&listing.restore_line().unwrap(), "foreign-worktree");
}

#[test]
fn bad_ids_and_missing_objects_change_nothing() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    stage.person_in(&pair.b.cwd, "GIT reset -q --hard && git clean -fdq");
    let line = pair.b.ok("git status").restore_line().unwrap();
    stage.settle();
    // All but the pack that has the incident's own manifest.
    stage.person("cd .git/lease/snapshots/objects/pack && for index in *.idx; do git verify-pack -v $index | grep -q $(echo untracked | git hash-object --stdin) && rm -f ${index%idx}*; done; :");
    let damaged = pair.of_b();
    for (command, message) in [
        ("git lease restore zzz", "is no id"),
        ("git lease restore 0123456789", "nothing has the id"),
        (&line, "is missing"),
    ] {
        let ending = stage.run(&pair.b.cwd, command).unwrap();
        assert!(ending.code == 1 && ending.text.contains(message), "{ending:?}");
    }
    assert_eq!(pair.of_b(), damaged);
}

#[test]
fn what_is_skipped_is_said() {
    let stage = guarded();
    stage.person("git config lease.maxFileSize 1k && git config lease.exclude '*.key'");
    let agent = stage.session("x");
    agent.ok("git init -q nested && head -c 5000 /dev/zero > big.bin && echo k > lib/id.key && echo s > small.txt");
    stage.settle();
    let log: Value = serde_json::from_str(&stage.person("git lease log --json small.txt")).unwrap();
    let shown = stage.person(&format!("git lease show {}", log[0]["id"].as_str().unwrap()));
    for said in [
        "big.bin (larger than lease.maxFileSize)",
        "lib/id.key (matches lease.exclude)",
        "nested (a repository of its own)",
    ] {
        assert!(shown.contains(said), "{shown}");
    }
}

#[test]
fn snapshots_are_private_and_gc_purges_a_secret() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.a.ok("echo TOKEN=hunter2 > secret.env && PASSWORD=hunter2 git commit -q --amend -m reworded");
    stage.settle();
    let stored = || {
        stage.person(
            "git --git-dir=.git/lease/snapshots cat-file --batch-all-objects --batch | grep -ac TOKEN=hunter2 || :",
        )
    };
    assert_eq!(stored(), "1");
    assert_eq!(stage.person("git cat-file --batch-all-objects --batch | grep -ac hunter2; grep -rlE 'hunter2|reworded' .git/lease --exclude-dir=snapshots; for bit in 040 020 010 004 002 001; do find .git/lease -perm -$bit; done; :"), "0");
    stage.person_in(&pair.a.cwd, "git config lease.exclude secret.env && git lease gc -- secret.env");
    assert_eq!(stored(), "0");
    let before = pair.of_b();
    stage.person(&pair.fill("rm -rf @B && git lease restore"));
    assert_eq!(pair.of_b(), before);
    stage.settle();
    assert!(stage.person("git lease gc --all").contains(" 0 are left"));
}

#[test]
fn retention_spares_open_incidents_and_the_newest_snapshot() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    let before = pair.of_b();
    stage.person_in(&pair.b.cwd, "GIT reset -q --hard && git clean -fdq && git lease status");
    assert!(
        !stage.person("git config lease.maxAge 0 && git config lease.maxSize 1 && git lease gc").contains("Removed 0 ")
    );
    stage.person(&format!("{WIPE} && git lease restore"));
    assert_eq!(pair.of_b(), before);
}
