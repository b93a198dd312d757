//! A restore touches nothing but its own worktree, and nobody else's work.

use serde_json::json;

use crate::support::*;

fn newest_snapshot(stage: &Stage, path: &str) -> String {
    stage.settle();
    stage.person(&format!("git lease log {path} -n1 | cut -c1-10"))
}

#[test]
fn a_symlink_in_the_worktrees_place_is_not_followed() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    stage.person(&pair.fill("rm -rf @B && mkdir ~/docs && echo private > ~/docs/app.txt && ln -s ~/docs @B"));
    let ending = stage.run(&stage.main, "git lease restore --force").unwrap();
    assert!(ending.code == 1 && ending.text.contains("symlink"), "{ending:?}");
    assert_eq!(stage.person("ls -A ~/docs; cat ~/docs/app.txt"), "app.txt\nprivate");
}

#[test]
fn a_copy_of_the_repository_leaves_the_original_alone() {
    let stage = guarded();
    stage.person("git worktree add -q ../beside");
    let agent = Actor::start(&stage, &stage.root.join("beside"), "s").unwrap();
    agent.ok("git branch spare && echo first > notes.txt");
    let id = newest_snapshot(&stage, "notes.txt");
    agent.puts("notes.txt", "second");
    stage.settle();
    stage.person("cp -a . ../copy");
    assert_eq!(stage.run(&stage.root.join("copy"), &format!("git lease restore --force {id}")).unwrap().code, 1);
    assert_eq!(stage.person("cat ../beside/notes.txt"), "second");
    stage.session("").ok("git -C ../copy branch -qD spare");
}

#[test]
fn a_branch_that_another_has_since_checked_out_is_spared() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let id = newest_snapshot(&stage, "notes.txt");
    pair.b.ok("git lease release spare");
    pair.a.ok("git switch -q spare && git commit -q --allow-empty -m 'now of a'");
    assert!(pair.b.bash(&format!("git lease restore --force {id}")).unwrap().text.contains("branch spare"));
    assert_eq!(stage.person("git log -1 --format=%s spare"), "now of a");
}

#[test]
fn housekeeping_does_not_pass_for_a_checkout() {
    let stage = guarded();
    stage.person("git branch worktree-old $(git commit-tree -p HEAD -m precious 'HEAD^{tree}')");
    let enter = || {
        stage.person("git worktree add -q -B worktree-old .claude/worktrees/old main");
        Ok((Ending::default(), json!({ "worktreePath": stage.main.join(".claude/worktrees/old") })))
    };
    let agent = stage.session("");
    agent.call("EnterWorktree", json!({ "name": "old" }), enter).unwrap();
    stage.person("git reflog expire --expire=now --all && git gc -q --prune=now && git lease restore");
    assert_eq!(stage.person("git log -1 --format=%s worktree-old"), "precious");
}

#[test]
fn the_files_of_a_restored_branch_stay_off_the_one_checked_out_since() {
    let stage = guarded();
    let agent = stage.session("x");
    agent.ok("echo f > f.txt && git add f.txt && git commit -qm f");
    stage.settle();
    stage.person_in(&agent.cwd, "GIT reset -q --hard HEAD~");
    let line = agent.ok("ls").restore_line().unwrap();
    agent.ok("git switch -qc other");
    agent.ok(&line);
    assert_eq!(stage.person_in(&agent.cwd, "git status --short; git log -1 --format=%s x"), "f");
}
