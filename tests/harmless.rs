//! The second promise: what agents really run in their own worktree is not refused.

use crate::support::*;

#[test]
fn everyday_commands_are_not_refused() {
    let stage = guarded();
    let (_in_main, pair) = (stage.session(""), Pair::new(&stage));
    let commands: Vec<&str> = include_str!("fixtures/everyday-commands.txt").lines().collect();
    assert!(commands.len() >= 200);
    let refused = commands.iter().filter_map(|command| {
        let input = json!({ "command": pair.fill(&command.replace('⏎', "\n")) });
        let ending = pair.a.call("Bash", input, || Ok(Default::default())).unwrap();
        ending.refused.then(|| format!("{command}\n{}", ending.text))
    });
    assert_eq!(refused.collect::<Vec<_>>().join("\n"), "");
}

#[test]
fn ordinary_work_raises_no_alarm() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    for command in [
        "git switch -qc topic && echo x > x.txt && git add -A && git commit -qm x && git switch -q a && git branch -qD topic",
        "git rebase -q b && git reset -q --hard HEAD~1 && git branch -m renamed",
        "echo y > y.txt && git stash -qu && git stash pop -q && git clean -fdq",
        "git switch -q --detach && git commit -q --allow-empty -m loose && git switch -q renamed",
        "git bisect start -q HEAD main 2> /dev/null; git bisect reset",
        "git worktree add -q -b try ../try && git -C ../try commit -q --allow-empty -m t && git worktree remove ../try && git branch -qD try",
    ] {
        pair.a.ok(command);
        pair.a
            .ok(&stage
                .script(&command.replace("git switch -q a ", "git switch -q - ").replace("-m renamed", "-M renamed")));
        stage.settle();
    }
    pair.a.ok(&stage.script("echo made > generated.txt"));
    stage.settle();
    pair.a.ok("git clean -fdq");
    pair.assert_no_alarm();
}

#[test]
fn a_persons_ordinary_work_beside_an_agent_raises_no_alarm() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    for work in [
        "touch app.txt && git status --short",
        "echo more >> app.txt",
        "git add app.txt",
        "mv notes.txt renamed.txt",
        "git add -A && git commit -qm reviewed",
        "echo mine > own.txt",
        "rm own.txt",
        "git config user.name Other",
        "git branch -m renamed",
        "echo staged.txt >> .gitignore && git rm -q --cached staged.txt",
    ] {
        stage.settle();
        // A stranger's tests are running all the while.
        let act = || {
            stage.person_in(&pair.b.cwd, work);
            Ok((finish(&mut pair.a.shell("./test || :", &pair.a.cwd), b"")?, json!({})))
        };
        pair.a.call("Bash", json!({ "command": "./test || :" }), act).unwrap();
        pair.b.event("UserPromptSubmit");
        pair.assert_no_alarm();
    }
}

#[test]
fn checking_anothers_branch_in_a_transaction_is_a_read() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    // Under reftable git's hook cannot tell it from a deletion.
    let is_told_apart = !stage.main.join(".git/reftable").exists();
    let ending = pair.a.bash("echo verify refs/heads/b $(git rev-parse b) | git update-ref --stdin").unwrap();
    assert_eq!(ending.is_ok(), is_told_apart, "{ending:?}");
}
