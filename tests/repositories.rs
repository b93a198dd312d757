//! Every kind of repository is guarded and can be restored.

use crate::faults::assert_guards;
use crate::support::*;

#[track_caller]
fn assert_restores(pair: &Pair) {
    pair.stage.settle();
    let before = pair.of_b();
    pair.stage.person(&pair.fill("GIT worktree remove -ff @B && GIT branch -qD b && git lease restore"));
    assert_eq!(pair.of_b(), before);
}

#[test]
fn index_formats_and_worktree_settings() {
    let settings = [
        "core.splitIndex true",
        "index.skipHash true",
        "index.version 4",
        "feature.manyFiles true",
        "worktree.useRelativePaths true",
        "core.autocrlf true",
        "i18n.logOutputEncoding UTF-16",
    ];
    each(&settings, |setting| {
        let stage = guarded();
        stage.person(&format!("git config {setting}"));
        let pair = Pair::new(&stage);
        assert_guards(&pair);
        assert_restores(&pair);
    });
}

#[test]
fn a_sparse_checkout_stays_sparse() {
    each(&["--sparse-index", "--no-sparse-index"], |flag| {
        let stage = guarded();
        let pair = Pair::new(&stage);
        pair.b.ok(&format!("git sparse-checkout set {flag} docs && test ! -e lib"));
        pair.b.puts("lib/outside.txt", "new\n");
        assert_restores(&pair);
        assert_eq!(
            stage.person_in(&pair.b.cwd, "git sparse-checkout list && git status --short 2> /dev/null"),
            "docs\n M app.txt\nA  staged.txt\n?? lib/outside.txt\n?? notes.txt"
        );
    });
}

#[test]
fn odd_histories_come_back_after_a_prune() {
    let odd = [
        "git commit -q --allow-empty --only -m 1 && git commit -q --allow-empty --only -m 2 && git replace --graft HEAD main",
        "git update-ref HEAD $(git cat-file commit HEAD | sed 's/^author.*/author nobody/' | git hash-object --literally -w -t commit --stdin)",
    ];
    each(&odd, |history| {
        let stage = guarded();
        let pair = Pair::new(&stage);
        pair.b.ok(history);
        stage.settle();
        let before = pair.of_b();
        stage.person(
            &pair.fill("GIT worktree remove -ff @B && GIT branch -qD b && for id in $(git replace -l); do git replace -d $id; done"),
        );
        stage.person("GIT reflog expire --expire=now --all && GIT gc -q --prune=now && git lease restore");
        assert_eq!(pair.of_b(), before);
    });
}

#[test]
fn a_variable_for_pathspecs_hides_no_file() {
    let mut stage = guarded();
    stage.env.push(("GIT_LITERAL_PATHSPECS".into(), "1".into()));
    assert_restores(&Pair::new(&stage));
}

#[test]
fn files_that_git_overlooks_come_back_overlooked() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.b.ok(
        "git update-index --skip-worktree app.txt && git update-index --assume-unchanged b.txt && echo local > b.txt",
    );
    assert_restores(&pair);
    assert_eq!(stage.person_in(&pair.b.cwd, "git ls-files -v app.txt b.txt"), "S app.txt\nh b.txt");
}

#[test]
fn shallow_and_partial_clones_with_no_remote_in_reach() {
    each(&["--depth 1", "--filter=blob:none"], |flag| {
        let stage = unguarded();
        stage.person(&format!("cd .. && git -C origin.git config uploadpack.allowFilter true && mv repo old && git clone -q {flag} file://$PWD/origin.git repo && cd repo && git lease init"));
        let pair = Pair::new(&stage);
        stage.person("git remote set-url origin /nowhere");
        assert_restores(&pair);
    });
}

#[test]
fn a_bare_repository_has_its_main_checkout_on_the_default_branch() {
    let stage = unguarded();
    stage.person("cd ../origin.git && git worktree add -q ../trunk main && git worktree add -q ../x && git lease init");
    let agent = Actor::start(&stage, &stage.root.join("x"), "x").unwrap();
    agent.refused("echo x > ../trunk/app.txt", "main-checkout");
    agent.refused(&stage.script("git -C ../trunk commit --allow-empty -m x"), "main-checkout");
    agent.ok("git commit -q --allow-empty -m x && git -C ../trunk merge -q x");
}

#[test]
fn a_git_directory_may_be_kept_apart() {
    let stage = unguarded();
    stage.person("mv .git ../apart.git && echo gitdir: ../apart.git > .git && git lease init");
    let agent = stage.session("");
    agent.puts("notes.txt", "mine");
    stage.settle();
    assert_eq!(stage.person("rm notes.txt && git lease restore > /dev/null && cat notes.txt"), "mine");
}

#[test]
fn a_submodule_belongs_to_the_worktree_around_it() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.person("git init -q ../dependency --object-format=$(git rev-parse --show-object-format) && cd ../dependency && echo d > d.txt && git add . && git commit -qm dependency");
    pair.b.ok(&pair.fill("git -c protocol.file.allow=always submodule -q add @M/../dependency sub"));
    pair.b.ok("cd sub && git commit -q --allow-empty -m inside && echo edited > d.txt");
    pair.a.refused(&pair.fill("git -C @B/sub reset --hard"), "foreign-worktree");
    assert_restores(&pair);
    assert_eq!(stage.person_in(&pair.b.cwd, "git -C sub log --format=%s"), "inside\ndependency");
}

#[test]
fn a_repository_that_moves_and_leaves_a_symlink_keeps_its_leases() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    stage.person("cd .. && mv repo moved && ln -s moved repo");
    assert_guards(&pair);
    pair.assert_no_alarm();
}

#[test]
fn a_repository_behind_a_symlink_or_moved() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.person("ln -s repo ../link");
    pair.a.at(&stage.root.join("link/.claude/worktrees/a")).ok("git commit -q --allow-empty -m 'through the link'");
    pair.a.refused(&pair.fill("git -C @M/../link/.claude/worktrees/b reset --hard"), "foreign-worktree");
    stage.settle();
    let log: Value = serde_json::from_str(&stage.person("git lease log --json notes.txt")).unwrap();
    let moved = stage.root.join("moved");
    std::fs::rename(&stage.main, &moved).unwrap();
    let status = stage.person_in(
        &moved,
        "git worktree repair .claude/worktrees/* 2> /dev/null; git commit -q --allow-empty -m on && git lease status",
    );
    assert!(!status.contains("Incident"), "{status}");
    let restore = format!(
        "cd .claude/worktrees/b && rm notes.txt && git lease restore {} > /dev/null && cat notes.txt",
        log[0]["id"].as_str().unwrap()
    );
    assert_eq!(stage.person_in(&moved, &restore), "untracked");
}

/// Needs root, to hand files to another user.
#[test]
#[ignore]
fn privileged_a_repository_that_git_distrusts_is_not_written_to() {
    let stage = guarded();
    stage.person("git worktree add -q .claude/worktrees/x && chown -R 12345 .");
    assert!(stage.session("x").write("x.txt", "x").unwrap().is_ok());
    assert!(stage.run(&stage.main, "git-lease status").unwrap().text.contains("safe.directory"));
    assert!(!stage.main.join(".git/lease").exists());
}

#[test]
#[ignore]
fn with_tools_git_lfs_files_come_back() {
    let stage = guarded();
    stage.person("git lfs install --local && git lfs track '*.bin' && echo committed > old.bin && git add . && git commit -qm lfs");
    let pair = Pair::new(&stage);
    pair.b.ok("echo staged > staged.bin && git add staged.bin && echo changed > new.bin");
    assert_restores(&pair);
}
