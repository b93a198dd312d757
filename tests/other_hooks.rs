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
        assert_eq!(stage.person("git config --local --includes -l | grep -i ^includeif || :"), "");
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
fn a_copy_of_the_repository_runs_its_own_hooks() {
    let stage = guarded();
    stage.person("printf '#!/bin/sh\\ncat > /dev/null\\n' > .git/hooks/reference-transaction && chmod +x .git/hooks/*");
    let agent = stage.session("");
    stage.settle();
    stage.person("cp -Rp . ../copy");
    let copy = stage.root.join("copy");
    stage.person_in(
        &copy,
        &(hook(".git/hooks/pre-commit") + " && git commit -q --allow-empty -m x && grep -q ran $TMPDIR/seen"),
    );
    agent.event("SessionEnd");
    assert_eq!(stage.person_in(&copy, "git rev-parse --git-path hooks"), ".git/hooks");
}

#[test]
fn the_users_own_includes_keep_their_place() {
    let stage = guarded();
    stage.person(&(hook("../hooks/pre-commit") + " && git config -f ../first.config demo.key included"));
    stage.person("git config include.path ../../first.config && git config demo.key own");
    stage.person("printf '[core]\\n\\thooksPath = %s\\n' $PWD/../hooks >> .git/config");
    let pair = Pair::new(&stage);
    assert_both_run(&pair);
    assert_eq!(stage.person("git config demo.key"), "own");
    pair.a.event("SessionEnd");
    pair.b.event("SessionEnd");
    assert_eq!(stage.person("git config --get-all include.path"), "../../first.config");
}

#[test]
fn the_conditional_includes_of_the_first_release_are_taken_out() {
    let leave = r#"mkdir -p .git/lease-hooks && : > .git/lease-hooks/0.config && for end in '' /; do
        git config "includeIf.gitdir:$PWD/.git$end.path" "$PWD/.git/lease-hooks/0.config"; done"#;
    let stage = guarded();
    let conditions = || stage.person("git config --local --name-only --get-regexp ^includeif");
    stage.person("git config includeIf.onbranch:mine.path mine.config");
    stage.person(&format!("{leave} && git lease init"));
    assert_eq!(conditions(), "includeif.onbranch:mine.path");
    let pair = Pair::new(&stage);
    stage.person(leave);
    assert_guards(&pair);
    assert_eq!(conditions(), "includeif.onbranch:mine.path");
}

#[test]
fn git_and_the_guard_go_on_when_the_hooks_directory_is_deleted() {
    let stage = guarded();
    stage.person(&(hook("../hooks/pre-commit") + " && git config core.hooksPath $PWD/../hooks"));
    let pair = Pair::new(&stage);
    stage.settle();
    stage.person("rm -r .git/hooks && git commit -q --allow-empty -m x && grep -q ran $TMPDIR/seen");
    assert_both_run(&pair);
}

#[test]
fn a_config_that_is_locked_at_the_last_agents_end_is_disarmed_later() {
    let stage = guarded();
    stage.person("git config core.hooksPath .husky");
    let before = stage.person("cat .git/config");
    let agent = stage.session("");
    stage.settle();
    stage.person(": > .git/config.lock");
    agent.event("SessionEnd");
    assert_eq!(stage.person("rm .git/config.lock && git lease > /dev/null && cat .git/config"), before);
    assert_eq!(stage.session("").user_heard(), "");
}

const AS_ANOTHER_USER: &str = "setpriv --reuid 12345 --regid 12345 --clear-groups";
const OPEN_TO_ALL: &str =
    "find .. -path ../repo/.git/lease -prune -o -name .git-lease -prune -o ! -type l -exec chmod a+rwX {} +";

#[test]
#[ignore]
fn privileged_another_user_gets_a_working_git_with_its_hooks() {
    let stage = guarded();
    stage.person(&hook("../theirs/pre-commit"));
    stage.person("git config --global safe.directory '*' && cp ~/.gitconfig ../their.config");
    stage.person(
        "git config -f ../their.config core.hooksPath $PWD/../theirs && git config --global core.hooksPath ~/mine",
    );
    let _agent = stage.session("");
    stage.settle();
    stage.person(OPEN_TO_ALL);
    stage.person(&format!(
        "GIT_CONFIG_GLOBAL=$PWD/../their.config {AS_ANOTHER_USER} git commit -q --allow-empty -m other && grep -q ran $TMPDIR/seen"
    ));
}

/// As in a container, whose user may not search the directory that has the repository on the host.
#[test]
#[ignore]
fn privileged_another_user_at_another_mount_point_gets_a_working_git_with_its_hooks() {
    let stage = guarded();
    stage.person(
        "mkdir .githooks && printf '#!/bin/sh\\necho own hook ran\\n' > .githooks/pre-commit && chmod +x .githooks/*",
    );
    stage.person("git config core.hooksPath .githooks");
    let _agent = stage.session("");
    stage.settle();
    stage.person(&format!("{OPEN_TO_ALL} && chmod 700 .. && git config --global safe.directory '*'"));
    let mount = "mount -t tmpfs none /mnt && mkdir /mnt/repo && mount --bind . /mnt/repo && cp ~/.gitconfig /mnt && cd /mnt/repo";
    let commit = format!("HOME=/mnt GIT_ATTR_NOSYSTEM=1 {AS_ANOTHER_USER} git commit -q --allow-empty -m other");
    assert_eq!(stage.person(&format!("unshare -m sh -ec '{mount} && {commit}'")), "own hook ran");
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
