//! Life beside other hooks: theirs still run, ours still runs, and no tracked file changes.

use crate::faults::assert_guards;
use crate::support::*;

fn hook(path: &str) -> String {
    format!(
        "mkdir -p $(dirname {path}) && printf '#!/bin/sh\\necho ran $1 $(cat) >> %s/seen\\n' $TMPDIR > {path} && chmod +x {path}"
    )
}

#[track_caller]
fn assert_both_run(pair: &Pair) {
    pair.stage.person("rm -f $TMPDIR/seen");
    assert_guards(pair);
    assert!(pair.stage.person("cat $TMPDIR/seen").contains("ran"));
    assert_eq!(pair.stage.person("git status --short"), "");
}

#[test]
fn any_hooks_directory_keeps_working() {
    let setups = [
        hook(".git/hooks/reference-transaction"),
        hook(".githooks/pre-commit") + " && git add . && git commit -qm hooks && git config core.hooksPath .githooks",
        hook("githooks/pre-commit")
            + " && git add . && git commit -qm hooks && rm -r .git/hooks && ln -s ../githooks .git/hooks",
        hook("$HOME/work/pre-commit")
            + " && git config --global core.hooksPath /dev/null && git config -f ~/work.config core.hooksPath '~/work' \
               && git config --global 'includeIf.hasconfig:remote.*.url:/**.path' ~/work.config",
        hook("$HOME/\"my\"hooks/reference-transaction") + " && git config --global core.hooksPath '~/myhooks'",
    ];
    each(&setups, |setup| {
        let stage = guarded();
        stage.person(setup);
        let wiring = || stage.person("git config --local -l | grep -v ^branch; cat .git/hooks/*");
        let before = wiring();
        let pair = Pair::new(&stage);
        assert_both_run(&pair);
        pair.a.event("SessionEnd");
        pair.b.event("SessionEnd");
        assert_eq!(wiring(), before);
    });
}

#[test]
fn the_hook_heals_when_the_hooks_path_is_rewritten() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.person(&(hook("../one/pre-commit") + " && git config core.hooksPath $PWD/../one"));
    assert_both_run(&pair);
    stage.person(
        &(hook("../two/pre-commit")
            + " && rm -r ../one && printf '[core]\\nhooksPath = %s\\n' $PWD/../two >> .git/config"),
    );
    assert_both_run(&pair);
    stage.person("git config extensions.worktreeConfig true && git -C .claude/worktrees/a config --worktree core.hooksPath /dev/null");
    assert_both_run(&pair);
}

#[test]
fn a_hook_that_is_installed_meanwhile_stays() {
    let stage = guarded();
    stage.person(&(hook("../hooks/pre-commit") + " && git config core.hooksPath $PWD/../hooks"));
    let pair = Pair::new(&stage);
    stage.person(&hook("$(git rev-parse --git-path hooks)/post-commit"));
    stage.person("echo 'echo added >> $TMPDIR/seen' >> $(git rev-parse --git-path hooks)/pre-commit");
    assert_both_run(&pair);
    pair.a.event("SessionEnd");
    pair.b.event("SessionEnd");
    assert_eq!(stage.person("rm $TMPDIR/seen; git commit -q --allow-empty -m x; cat $TMPDIR/seen"), "ran\nadded\nran");
}

#[test]
fn a_new_worktree_runs_the_untracked_hook_of_the_main_checkout() {
    let stage = guarded();
    stage.person(&(hook("build/hooks/post-checkout") + " && git config core.hooksPath build/hooks"));
    let _agent = stage.session("");
    stage.person("git worktree add -q ../new < /dev/null && grep -q 'ran 000' $TMPDIR/seen");
}

#[test]
fn a_refusal_by_the_users_own_hook_stands() {
    let stage = guarded();
    stage.person("printf '#!/bin/sh\\n! grep -q refs/heads/banned\\n' > .git/hooks/reference-transaction && chmod +x .git/hooks/reference-transaction");
    let agent = stage.session("x");
    assert_ne!(agent.bash("git branch banned").unwrap().code, 0);
    agent.ok("git branch allowed");
}

#[test]
fn at_another_mount_point_the_users_hooks_run() {
    let stage = guarded();
    stage.person(&(hook(".githooks/pre-commit") + " && git config core.hooksPath .githooks"));
    let _agent = stage.session("");
    stage.settle();
    std::fs::rename(&stage.main, stage.root.join("mounted")).unwrap();
    stage.person_in(&stage.root.join("mounted"), "git commit -q --allow-empty -m x && grep -q ran $TMPDIR/seen");
}

#[test]
#[ignore]
fn privileged_another_user_gets_a_working_git_with_its_hooks() {
    let stage = guarded();
    stage.person(
        &(hook(".githooks/pre-commit")
            + " && git config core.hooksPath .githooks && git config --global safe.directory '*'"),
    );
    let _agent = stage.session("");
    stage.settle();
    stage.person("find .. -path ../repo/.git/lease -prune -o -path ../repo/.git/lease-hooks -prune -o ! -type l -exec chmod a+rwX {} +");
    stage.person("setpriv --reuid 12345 --regid 12345 --clear-groups git commit -q --allow-empty -m other && grep -q ran $TMPDIR/seen");
}

/// Needs husky, lefthook and pre-commit on `PATH`.
#[test]
#[ignore]
fn with_tools_real_hook_managers_keep_working() {
    let setups = [
        ("mkdir .husky && echo 'echo ran >> $TMPDIR/seen' > .husky/pre-commit", "husky"),
        (
            "printf 'pre-commit:\\n  commands:\\n    x:\\n      run: echo ran >> $TMPDIR/seen\\n' > lefthook.yml",
            "lefthook install",
        ),
        (
            r#"echo 'repos: [{repo: local, hooks: [{id: x, name: x, language: system, always_run: true, entry: "sh -c \"echo ran >> $TMPDIR/seen\""}]}]' > .pre-commit-config.yaml"#,
            "pre-commit install",
        ),
    ];
    each(&setups, |(configure, install)| {
        let stage = guarded();
        stage.person(&format!("{configure} && git add . && git commit -qm hooks"));
        let pair = Pair::new(&stage);
        pair.b.ok(install);
        pair.b.ok("git commit -qm staged && grep -q ran $TMPDIR/seen");
        assert_guards(&pair);
        pair.assert_no_alarm();
        assert_eq!(stage.person("git status --short"), "");
    });
}
