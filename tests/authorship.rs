//! Whose work a file or a commit is, whichever way it came about and whenever a snapshot looks.

use crate::support::*;

#[test]
fn work_stays_its_agents_when_head_or_its_folder_moves() {
    let moves = ["git commit -qam x && git reset -q --soft HEAD~", "git mv lib moved", "mv lib moved"];
    each(&moves, |step| {
        let stage = guarded();
        let agent = stage.session("");
        agent.puts("lib/util.txt", "mine\n");
        for command in step.split(" && ").chain(["git reset -q --hard && git clean -fdq"]) {
            stage.settle();
            agent.ok(command);
        }
        stage.settle();
        assert_eq!(agent.ok("true").text + &agent.user_heard(), "");
    });
}

#[test]
fn edits_that_come_back_from_a_stash_or_a_commit_are_guarded_again() {
    each(&[["git stash -q", "git stash pop -q"], ["git commit -qam x", "git reset -q HEAD~"]], |steps| {
        let stage = guarded();
        let (author, neighbour) = (stage.session(""), stage.session(""));
        author.puts("app.txt", "mine\n");
        for command in steps {
            author.ok(command);
            stage.settle();
        }
        neighbour.refused("git restore app.txt", "foreign-edit");
    });
}

#[test]
fn a_replayed_commit_is_still_its_authors() {
    let stage = guarded();
    let (author, neighbour) = (stage.session("x"), stage.session("x"));
    author.ok("echo x > x.txt && git add x.txt && git commit -qm mine");
    stage.person("git commit -q --allow-empty -m ahead");
    neighbour.ok("git rebase -q main");
    neighbour.refused("git commit -q --amend -m other", "foreign-commit");
    author.ok("git commit -q --amend -m again");
}

#[test]
fn a_name_with_brackets_stands_for_itself() {
    let stage = guarded();
    let (author, neighbour) = (stage.session(""), stage.session(""));
    neighbour.puts("app/i/page.tsx", "theirs");
    author.puts("app/[id]/page.tsx", "mine");
    let denial = author.refused("git add -A", "foreign-edit").text;
    author.ok(denial.rsplit('`').nth(1).unwrap());
    author.ok("rm 'app/[id]/page.tsx'");
}

/// Shell code in the middle of which a background snapshot is taken.
fn with_a_snapshot_inside(stage: &Stage, before: &str, after: &str) -> String {
    let common = stage.main.join(".git");
    let prompt = "printf '{\"hook_event_name\":\"UserPromptSubmit\",\"session_id\":\"other\",\"cwd\":\"%s\"}' $PWD";
    let worker = format!("git-lease hook worker {}", common.display());
    format!(
        "{before}; echo more > later.txt; {prompt} | git-lease hook claude > /dev/null; {worker}; sleep 0.2; {after}"
    )
}

#[test]
fn what_a_commit_hook_sets_aside_and_puts_back_is_not_lost() {
    let stage = guarded();
    let (author, neighbour) = (stage.session(""), stage.session(""));
    neighbour.puts("app.txt", "theirs\n");
    author.puts("mine.txt", "mine\n");
    stage.settle();
    let hook = with_a_snapshot_inside(&stage, "git diff > $TMPDIR/p; git checkout -q -- .", "git apply $TMPDIR/p");
    std::fs::write(stage.main.join(".git/hooks/pre-commit"), format!("#!/bin/sh\n{hook}\n")).unwrap();
    stage.person("chmod +x .git/hooks/pre-commit");
    let said = author.ok("git add mine.txt && git commit -qm mine").text;
    stage.settle();
    assert!(!(said + &author.ok("ls").text + &neighbour.ok("ls").text).contains("git lease restore"));
}

#[test]
fn one_agents_test_run_may_clear_away_anothers_litter() {
    let stage = guarded();
    let (first, second) = (stage.session(""), stage.session(""));
    first.ok(&stage.script("sleep 0.02; echo 1 > test.db"));
    stage.settle();
    second.ok(&stage.script("rm test.db"));
    stage.settle();
    assert!(!(first.ok("touch x").text + &second.ok("ls").text).contains("git lease restore"));
}
