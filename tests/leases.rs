//! Agents that share a checkout, delegate, pause and die.

use crate::support::*;

const FIRST: &str = "a0000000000000001";
const SECOND: &str = "a0000000000000002";

#[test]
fn neighbours_keep_their_commits_edits_and_branch() {
    let stage = guarded();
    let parent = stage.session("");
    let [first, second] = [FIRST, SECOND].map(|id| parent.spawn(id, false, &stage.main).unwrap());
    second.ok("echo 2 > second.txt && git add second.txt && git commit -qm second && echo edited > app.txt");
    first.puts("my file.txt", "mine\n");
    first.refused("git commit --amend -m mine", "foreign-commit");
    first.refused(&stage.script("git reset --soft HEAD~"), "foreign-commit");
    first.refused("git stash", "foreign-edit");
    first.refused("rm app.txt", "foreign-edit");
    first.refused("git switch -c mine", "shared-head");
    parent.refused("git checkout .", "foreign-edit");
    let follow = |refused: &str| first.ok(first.refused(refused, "foreign-edit").text.rsplit('`').nth(1).unwrap());
    follow("git stash -u");
    first.ok("git stash pop -q && echo more >> 'my file.txt'");
    follow("git add -A");
    first.ok(
        "git commit -qm mine && git commit -q --amend -m better && echo own > second.txt && git restore second.txt",
    );
    assert_eq!(stage.person("git status --short"), " M app.txt");

    first.event("SubagentStop");
    second.event("SubagentStop");
    parent.ok("git commit -qam all && git reset -q --soft HEAD~3 && git commit -qm squashed && git switch -qc next");
}

#[test]
fn a_rebase_may_replay_a_neighbours_commit() {
    let stage = guarded();
    stage.person("git switch -qc base && echo x > x.txt && git add . && git commit -qm x && git switch -q main");
    let (one, other) = (stage.session(""), stage.session(""));
    other.ok("echo o > other.txt && git add other.txt && git commit -qm other");
    one.refused("git rebase --onto base HEAD", "foreign-commit");
    one.ok("git rebase -q base");
    assert_eq!(stage.person("git log -2 --format=%s"), "other\nx");
}

#[test]
fn rights_flow_down_and_never_up_or_sideways() {
    let stage = guarded();
    let parent = stage.session("");
    let [first, second] = [FIRST, SECOND].map(|id| parent.spawn(id, true, &stage.add_worktree(id).unwrap()).unwrap());
    let amend = format!("git -C {} commit -q --amend --allow-empty -m other", first.cwd.display());
    first.ok("git commit -q --allow-empty -m first");
    parent.refused(&amend, "foreign-worktree");
    second.refused(&stage.script(&amend), "foreign-worktree");
    assert!(parent.ok("true").text.contains("your agent"), "the parent did not hear of the refusal");

    first.event("SubagentStop");
    second.refused(&amend, "foreign-worktree");
    parent.spawn("a0000000000000003", false, &stage.main).unwrap().ok(&amend);
    assert!(first.event("SubagentStart").text.contains("has changed the branch"));
    parent.refused(&amend, "foreign-worktree");

    parent.call("TaskStop", json!({ "task_id": FIRST }), || Ok(Default::default())).unwrap();
    parent.ok(&format!(
        "git merge -q --squash {FIRST} && git worktree remove {} && git branch -qD {FIRST}",
        first.cwd.display()
    ));
    assert_eq!(parent.user_heard(), "");
}

#[test]
fn failed_isolation_gets_no_lease_and_a_way_on() {
    let stage = guarded();
    let child = stage.session("").spawn(FIRST, true, &stage.main).unwrap();
    assert!(child.refused("git commit --allow-empty -m x", "drift").text.contains("isolation failed"));
    child.ok(&format!("git -C {0} worktree add -q -b own {0}/../own", stage.main.display()));
    child.ok(&format!("git -C {}/../own commit -q --allow-empty -m x", stage.main.display()));
}

#[test]
fn a_teammate_is_not_rebound_by_the_shared_directory() {
    let stage = guarded();
    let lead = stage.session("");
    let [(a, tree_a), (b, tree_b)] = ["a", "b"].map(|name| {
        (
            lead.spawn(&format!("a{name}-0123456789abcdef"), false, &stage.main).unwrap(),
            stage.add_worktree(name).unwrap(),
        )
    });
    let enter = |agent: &Actor, tree| {
        agent
            .call("EnterWorktree", json!({ "path": tree }), || Ok((Ending::default(), json!({ "worktreePath": tree }))))
            .unwrap()
    };
    assert!(enter(&a, &tree_a).is_ok() && enter(&b, &tree_b).is_ok());
    assert!(a.at(&tree_b).refused("git commit --amend -m x", "drift").text.contains("EnterWorktree"));
    b.event("SubagentStop");
    assert!(enter(&a, &tree_b).refused);
    a.at(&tree_a).ok("git commit -q --allow-empty -m mine");
}

#[test]
fn leases_survive_clear_compaction_and_resume() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.b.fire("SessionEnd", json!({ "reason": "clear" })).unwrap();
    *pair.b.client.session.lock().unwrap() = "after-clear".to_owned();
    for source in ["clear", "compact"] {
        pair.b.fire("SessionStart", json!({ "source": source })).unwrap();
        pair.b.event("UserPromptSubmit");
        pair.a.refused("git branch -D spare", "foreign-ref");
    }
    pair.b.event("SessionEnd");
    assert_eq!(stage.status()["agents"].as_array().unwrap().len(), 1);
    let _resumed = Actor::start(&stage, &pair.b.cwd, "after-clear").unwrap();
    pair.a.refused("git branch -D spare", "foreign-ref");
}

#[test]
fn an_idle_agent_keeps_its_worktree_and_hears_of_its_other_branches() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.b.ok("git branch -f spare $(git commit-tree -p HEAD -m precious HEAD^{tree})");
    pair.b.event("Stop");
    pair.a.refused(&pair.fill("git worktree remove -f @B"), "foreign-worktree");
    let line = pair.a.ok("git branch -qD spare").restore_line().unwrap();
    assert!(pair.b.event("UserPromptSubmit").text.contains(&line));
    pair.a.ok(&line);
    assert_eq!(stage.person("git log -1 --format=%s spare"), "precious");
}

#[test]
fn a_dead_client_frees_its_leases_and_git_is_disarmed() {
    let stage = guarded();
    let wiring = || stage.person("cat .git/config; ls .git/hooks");
    let before = wiring();
    let pair = Pair::new(&stage);
    assert_ne!(wiring(), before);
    pair.b.client.kill();
    pair.a.ok(&pair.fill("git worktree remove -f @B && git branch -qD b"));
    pair.a.client.kill();
    assert_eq!(stage.status()["agents"], json!([]));
    assert_eq!(wiring(), before);
}

#[test]
fn a_reused_pid_is_not_the_holder() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    crate::faults::edit_ledger(&stage, |ledger| ledger.agents[1].process.as_mut().unwrap().started -= 1);
    pair.a.ok("git branch -qD spare");
}

#[test]
fn a_background_command_keeps_its_agent_working_and_its_identity() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let command = stage.script("touch started; until [ -e go ]; do sleep 0.05; done; git update-ref refs/heads/b HEAD");
    pair.a.call("Bash", json!({ "command": command, "run_in_background": true }), || Ok(Default::default())).unwrap();
    std::thread::scope(|threads| {
        let shell = threads.spawn(|| finish(&mut pair.a.shell(&command, &pair.a.cwd), b"").unwrap());
        stage.person_in(&pair.a.cwd, "until [ -e started ]; do sleep 0.05; done");
        pair.a.event("Stop");
        assert!(stage.status()["agents"].as_array().unwrap().iter().all(|agent| agent["state"] == "working"));
        stage.person_in(&pair.a.cwd, "touch go");
        assert!(shell.join().unwrap().text.contains("rule: foreign-ref"));
    });
}

#[test]
fn take_and_release() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.person("git branch free");
    pair.a.refused("git lease take spare", "foreign-ref");
    pair.a.refused(&pair.fill("git lease release @B"), "person-only");
    pair.a.ok("git lease take free");
    pair.b.refused("git branch -D free", "foreign-ref");
    pair.a.ok("git lease release free");
    pair.b.ok("git branch -qD free");
    assert_eq!(stage.run(&stage.main, "git lease release b").unwrap().code, 1);
    stage.person("git lease release --force b");
    pair.a.ok(&pair.fill("git lease take @B && git lease status"));
    pair.b.refused("git commit -m x", "foreign-worktree");
}

#[test]
fn an_agent_is_greeted_only_in_company() {
    let stage = guarded();
    let start = |agent: &Actor| agent.fire("SessionStart", json!({ "source": "compact" })).unwrap().text;
    let alone = stage.session("");
    assert_eq!(start(&alone), "");
    let _other = stage.session("x");
    assert!(start(&alone).contains("Also here"));
}

#[test]
fn run_gives_any_program_a_lease_and_passes_its_end_through() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let tree = stage.add_worktree("c").unwrap();
    let run = |script: &str| {
        stage.run(&tree, &format!("git-lease run --name tool -- sh -c '{script}'; echo $?")).unwrap().text
    };
    assert!(
        run("git commit -q --allow-empty -m own && git update-ref refs/heads/b HEAD").contains("rule: foreign-ref")
    );
    assert!(run("git lease status").contains("tool"));
    assert_eq!(run("exit 7"), "7\n");
    assert!(run("kill -TERM $$").ends_with("143\n"));
    pair.a.ok(&format!("git worktree remove {}", tree.display()));
}

#[test]
fn a_turn_that_fails_is_over() {
    let stage = guarded();
    let (first, second) = (stage.session(""), stage.session(""));
    second.refused("git switch -qc topic", "shared-head");
    first.event("StopFailure");
    second.ok("git switch -qc topic");
}

#[test]
fn a_worktree_that_is_made_and_used_in_one_call_is_leased() {
    let stage = guarded();
    let (agent, stranger) = (stage.session(""), stage.session("other"));
    let tree = stage.main.join(".claude/worktrees/one");
    agent.ok("git worktree add -q .claude/worktrees/one && cd .claude/worktrees/one && echo w > wip");
    agent.at(&tree).ok("git add wip");
    stranger.refused("git worktree remove -f one", "foreign-worktree");
    stranger.refused("git worktree add -d ../one; cd ../one; git reset --hard", "foreign-worktree");
    stage.settle();
    assert_eq!(
        stage.person("GIT worktree remove -f one && git lease restore > /dev/null && cat .claude/worktrees/one/wip"),
        "w"
    );

    agent.ok("git worktree add -q ../brief && echo x > ../brief/x && git worktree remove -f ../brief");
    assert!(!stage.person("git lease status").contains("../brief"));
}
