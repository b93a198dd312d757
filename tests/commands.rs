//! The command line's own manners.

use crate::support::*;

#[test]
fn exit_statuses_and_help() {
    let stage = guarded();
    let code = |command: &str| stage.run(&stage.main, command).unwrap().code;
    assert_eq!(
        [code("git lease"), code("git lease -h"), code("git lease help restore"), code("git lease completions zsh")],
        [0; 4]
    );
    assert_eq!(
        [code("git lease frobnicate"), code("git lease restore --only nothing"), code("git lease init --client vi")],
        [2; 3]
    );
    assert_eq!([code("cd .. && git lease status"), code("git lease take main"), code("git lease show 1")], [1; 3]);
    assert!(stage.person("cat $HOME/.local/share/man/man1/git-lease.1").contains("\\-\\-dry\\-run"));
}

#[test]
fn status_is_an_aligned_table_without_colour_in_a_pipe() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.a.event("Stop");
    let table = stage.person("git lease");
    let column = table.find("WORKTREE").unwrap();
    assert!(
        table.lines().skip(1).all(|line| line[column..].starts_with(".claude/worktrees/")) && !table.contains('\x1b'),
        "{table}"
    );
    assert!(table.contains("idle") && table.contains("b, spare") && table.contains("has edited"), "{table}");
    assert!(stage.person("CLICOLOR_FORCE=1 git lease").contains('\x1b'));
}

#[test]
fn explain_shows_the_steps_and_the_verdict_and_runs_nothing() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let (before, status) = (pair.of_b(), stage.status());
    let a =
        status["agents"].as_array().unwrap().iter().find(|agent| agent["leases"][0]["branch"] == "a").unwrap()["name"]
            .as_str()
            .unwrap();
    let ending =
        stage.run(&stage.main, &format!("git lease explain --json --as {a} 'cd ../b && ls && git clean -fd'")).unwrap();
    let explained: Value = serde_json::from_str(&ending.text).unwrap();
    let refused = &explained["steps"][explained["refusal"]["step"].as_u64().unwrap() as usize];
    assert_eq!(
        (ending.code, &explained["refusal"]["rule"], &refused["command"]),
        (1, &json!("foreign-worktree"), &json!("git clean -fd"))
    );
    assert_eq!(refused["effects"][0]["place"], json!(pair.b.cwd));
    assert!(stage.person("git lease explain git commit -m 'a message'").contains("Passes"));
    assert_eq!(pair.of_b(), before);
}

#[test]
fn log_filters_by_agent_and_branch() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.a.refused("git branch -D spare", "foreign-ref");
    let kinds = |filter: &str| {
        stage.person(&format!("git lease log {filter} --json | grep '\"kind\"' | cut -d'\"' -f4 | sort -u | xargs"))
    };
    stage.settle();
    assert_eq!(kinds(""), "bind denial ref snapshot");
    assert_eq!(kinds("spare"), "ref");
    assert_eq!(kinds("nothing-like-it"), "");
}
