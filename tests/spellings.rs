//! Where the file system takes two spellings for one name, so does the guard. Where it does not, they are two names.

use crate::support::*;

const COMPOSED: &str = "r\u{e9}sum\u{e9}";
const DECOMPOSED: &str = "re\u{301}sume\u{301}";

fn paths_fold(stage: &Stage) -> bool {
    stage.root.join("REPO").exists()
}

fn branches_fold(stage: &Stage) -> bool {
    paths_fold(stage) && !stage.main.join(".git/reftable").exists()
}

/// On a Mac, `git init` sets `core.precomposeUnicode` by itself.
fn guarded_as_on_a_mac() -> Stage {
    let stage = guarded();
    if paths_fold(&stage) {
        stage.person("git config core.precomposeUnicode true");
    }
    stage
}

/// A command is refused by `rule` if it spells the name of something that is another's, and else by no rule.
#[track_caller]
fn assert_refused_if(folds: bool, agent: &Actor, command: &str, rule: &str) {
    if folds {
        agent.refused(command, rule);
    } else {
        let ending = agent.bash(command).unwrap();
        assert!(!ending.refused && !ending.text.contains("rule:"), "`{command}`: {ending:?}");
    }
}

/// B is on `fix/PROJ-7`, and owns `spare` and `été` too.
fn pair_with_branches(stage: &Stage) -> Pair<'_> {
    let pair = Pair::new(stage);
    pair.b.ok("git switch -qc fix/PROJ-7 && git commit -q --allow-empty --only -m more && git branch \u{e9}t\u{e9}");
    pair
}

fn branches_of_b(pair: &Pair) -> Picture {
    pair.stage.picture(&pair.b.cwd, &["fix/PROJ-7", "spare", "\u{e9}t\u{e9}"])
}

#[test]
fn a_strangers_branch_is_guarded_in_any_spelling() {
    let stage = guarded_as_on_a_mac();
    let pair = pair_with_branches(&stage);
    let before = branches_of_b(&pair);
    for command in [
        "git branch -f fix/proj-7 main",
        "git branch -D SPARE",
        "git branch -m Spare taken",
        "git branch -C a FIX/PROJ-7",
        "git checkout -q fix/proj-7 && git commit -q --amend --allow-empty -m 'by a'",
        "git switch -q SPARE",
        "git worktree add -q ../again sPare",
        "git push -q . +a:spAre",
        "git fetch -q . +a:spaRe",
        "git update-ref refs/heads/\u{c9}T\u{c9} HEAD",
        "git update-ref refs/heads/e\u{301}te\u{301} HEAD",
        "git update-ref refs/Heads/spare HEAD",
    ] {
        assert_refused_if(branches_fold(&stage), &pair.a, command, "foreign-ref");
    }
    assert_refused_if(branches_fold(&stage), &pair.a, "git update-ref refs/heads/MAIN HEAD", "main-checkout");
    assert_eq!(branches_of_b(&pair), before);
}

#[test]
fn gits_hook_guards_a_branch_in_any_spelling() {
    let stage = guarded_as_on_a_mac();
    let pair = pair_with_branches(&stage);
    let before = branches_of_b(&pair);
    for script in [
        "git update-ref refs/heads/Fix/Proj-7 HEAD",
        "git update-ref refs/Heads/spare HEAD",
        "git lease take Spare",
        "git branch -D SPARE",
        "git branch -f E\u{301}TE\u{301} a",
    ] {
        assert_refused_if(branches_fold(&stage), &pair.a, &stage.script(script), "foreign-ref");
    }
    assert_eq!(branches_of_b(&pair), before);
}

/// Git's own check that no other worktree has the branch goes by the spelling.
#[test]
fn a_script_that_gets_onto_a_strangers_branch_cannot_commit_there() {
    let stage = guarded_as_on_a_mac();
    let pair = pair_with_branches(&stage);
    let before = branches_of_b(&pair);
    let commit = "git commit -q --allow-empty -m 'by a'";
    let script = stage.script(&format!("git checkout -q fix/proj-7 || git checkout -qb fix/proj-7; {commit}"));
    assert_refused_if(branches_fold(&stage), &pair.a, &script, "foreign-ref");
    stage.settle();
    pair.a.event("UserPromptSubmit");
    assert_refused_if(branches_fold(&stage), &pair.a, commit, "foreign-ref");
    assert_eq!(branches_of_b(&pair), before);
    pair.b.ok("git commit -qm 'b goes on'");
}

#[test]
fn a_new_branch_may_not_hide_a_strangers_packed_one() {
    let stage = guarded_as_on_a_mac();
    let pair = pair_with_branches(&stage);
    let tips = || stage.person("git rev-parse spare fix/PROJ-7");
    let before = tips();
    stage.person("git pack-refs --all");
    for command in ["git branch SPARE", "git branch -c a Spare", &stage.script("git branch Fix/proj-7")] {
        assert_refused_if(branches_fold(&stage), &pair.a, command, "foreign-ref");
    }
    assert_eq!(tips(), before);
}

#[test]
fn a_branch_is_guarded_when_its_directory_has_another_spelling() {
    let stage = guarded_as_on_a_mac();
    let pair = Pair::new(&stage);
    pair.a.ok("git branch Topic/of-a");
    pair.b.ok("git branch topic/of-b");
    pair.a.refused("git branch -D topic/of-b", "foreign-ref");
    assert_refused_if(branches_fold(&stage), &pair.a, "git branch -D Topic/of-b", "foreign-ref");
    pair.a.ok("git branch -qD Topic/of-a");
}

#[test]
fn an_agent_may_respell_its_own_branch() {
    let stage = guarded_as_on_a_mac();
    let pair = Pair::new(&stage);
    let amend = "git commit -q --amend --allow-empty --only -m \"$(git rev-parse HEAD)\"";
    let switch = if branches_fold(&stage) { "git switch -q SPARE" } else { "git switch -qc SPARE" };
    for command in [&format!("{switch} && {amend}"), amend, "git branch -M Spare", &stage.script(amend)] {
        pair.b.ok(command);
        pair.assert_no_alarm();
    }
    pair.a.refused("git update-ref refs/heads/Spare HEAD", "foreign-ref");
    pair.a.refused("git update-ref refs/heads/spare HEAD", "foreign-ref");
    assert_restores(&stage, &pair.b, "GIT worktree remove -ff b && GIT branch -qD Spare");
}

#[test]
fn a_persons_branch_comes_back_under_its_own_name() {
    let stage = guarded_as_on_a_mac();
    let agent = stage.session("");
    stage.person("git branch Old $(git commit-tree -p HEAD -m precious 'HEAD^{tree}')");
    let line = agent.bash("git branch -qD old").unwrap().restore_line();
    assert_eq!(line.is_some(), branches_fold(&stage));
    if let Some(line) = line {
        stage.person(&line);
    }
    assert_eq!(stage.person("git branch --format='%(refname:short) %(subject)'"), "Old precious\nmain more");
}

#[test]
fn a_strangers_worktree_is_guarded_in_any_spelling() {
    let stage = guarded_as_on_a_mac();
    let pair = Pair::new(&stage);
    // Where case counts these land in the main checkout, which is barred to an agent that lives elsewhere.
    let agent = stage.session("");
    let before = pair.of_b();
    for (command, rule) in [
        ("echo clobbered > .claude/worktrees/B/app.txt", "foreign-worktree"),
        ("git -C .claude/worktrees/B reset -q --hard", "foreign-worktree"),
        ("rm -rf .claude/worktrees/B", "foreign-worktree"),
        ("rm -rf .CLAUDE", "foreign-worktree"),
        ("rm -rf ../REPO", "foreign-worktree"),
        ("git worktree remove -ff B", "foreign-worktree"),
        ("git update-ref --no-deref worktrees/B/HEAD HEAD", "foreign-worktree"),
        ("rm -rf .GIT/worktrees/B", "foreign-worktree"),
        ("rm -rf .Git/LEASE", "person-only"),
    ] {
        assert_refused_if(paths_fold(&stage), &agent, command, rule);
    }
    assert_refused_if(branches_fold(&stage), &agent, "rm -f .GIT/refs/heads/SPARE", "foreign-ref");
    assert_eq!(pair.of_b(), before);
}

#[test]
fn a_neighbours_edit_is_guarded_in_any_spelling() {
    let stage = guarded_as_on_a_mac();
    let (author, neighbour) = (stage.session(""), stage.session(""));
    for path in ["Notes.md", "Docs/plan.md", DECOMPOSED] {
        author.puts(path, "only copy\n");
    }
    let before = stage.picture(&stage.main, &[]);
    for command in [
        "rm notes.md",
        "mv NOTES.md moved.md",
        "rm -r docs",
        "rm DOCS/*.md",
        "git add 'docs/*.md'",
        &format!("rm {COMPOSED}"),
        &format!("rm {}", COMPOSED.to_uppercase()),
    ] {
        assert_refused_if(paths_fold(&stage), &neighbour, command, "foreign-edit");
    }
    neighbour.refused(&format!("git clean -f {DECOMPOSED}"), "foreign-edit");
    assert_eq!(stage.picture(&stage.main, &[]), before);
}

#[test]
fn an_edit_is_its_authors_whichever_spelling_made_it() {
    let cases = [
        ("echo mine > APP.txt", "git checkout app.txt"),
        ("rm -f App.txt && echo mine > APP.TXT", "git checkout app.txt"),
        ("mv lib tmp && mv tmp Lib && echo mine > Lib/util.txt", "git checkout lib"),
        ("echo mine > new.txt && mv new.txt tmp && mv tmp New.txt", "rm new.txt"),
    ];
    each(&cases, |(edit, discard)| {
        let stage = guarded_as_on_a_mac();
        let (author, neighbour) = (stage.session(""), stage.session(""));
        author.ok(edit);
        if !paths_fold(&stage) {
            // What the author deleted on the way is its work too.
            stage.person("git checkout -q .");
        }
        assert_refused_if(paths_fold(&stage), &neighbour, discard, "foreign-edit");
    });
}

#[track_caller]
fn assert_restores(stage: &Stage, agent: &Actor, damage: &str) {
    stage.settle();
    let before = stage.picture(&agent.cwd, &[]);
    stage.person(damage);
    let damaged = stage.picture(&agent.cwd, &[]);
    let restored = stage.run(&stage.main, "git lease restore").unwrap();
    assert_eq!(stage.picture(&agent.cwd, &[]), before, "{}", restored.text);
    stage.person(&restored.restore_line().unwrap());
    assert_eq!(stage.picture(&agent.cwd, &[]), damaged);
}

#[test]
fn a_file_with_a_decomposed_name_comes_back() {
    let stage = guarded_as_on_a_mac();
    let agent = stage.session("b");
    let paths = [DECOMPOSED.to_owned(), format!("lib/{DECOMPOSED}/{DECOMPOSED}")];
    for path in &paths {
        agent.puts(path, "only copy\n");
    }
    stage.settle();
    stage.person("GIT worktree remove -ff b && git lease restore");
    for path in &paths {
        assert_eq!(std::fs::read_to_string(agent.cwd.join(path)).unwrap(), "only copy\n");
    }
    assert_eq!(agent.cwd.join(COMPOSED).exists(), paths_fold(&stage));
}

#[test]
fn a_staged_rename_that_changes_only_case_comes_back() {
    let renames = [
        "git mv app.txt tmp && git mv tmp App.txt && echo more >> App.txt",
        "git mv lib tmp && git mv tmp Lib && echo more >> Lib/util.txt",
    ];
    each(&renames, |rename| {
        let stage = guarded_as_on_a_mac();
        let agent = stage.session("b");
        agent.ok(rename);
        assert_restores(&stage, &agent, "GIT -C .claude/worktrees/b reset -q --hard");
    });
}

#[test]
fn work_in_a_directory_that_was_renamed_only_in_case_comes_back() {
    each(&[true, false], |ignores_case| {
        let stage = guarded_as_on_a_mac();
        stage.person(&format!("git config core.ignoreCase {}", *ignores_case && paths_fold(&stage)));
        let agent = stage.session("b");
        agent.ok("mv lib tmp && mv tmp Lib && echo new > Lib/new.txt && echo more >> Lib/util.txt");
        stage.settle();
        stage.person("GIT worktree remove -ff b && git lease restore");
        assert_eq!(stage.person_in(&agent.cwd, "cat Lib/util.txt Lib/new.txt"), "base\nmore\nnew");
        assert_eq!(agent.cwd.join("lib").exists(), paths_fold(&stage));
    });
}

#[test]
fn a_restore_keeps_later_work_that_has_the_name_in_another_spelling() {
    let stage = guarded_as_on_a_mac();
    let agent = stage.session("b");
    agent.puts("Notes.md", "lost\n");
    stage.settle();
    stage.person_in(&agent.cwd, "rm Notes.md && git lease status && echo later > notes.md");
    let contents = || stage.person_in(&agent.cwd, "cat [Nn]otes.md");
    let restored = stage.run(&agent.cwd, "git lease restore").unwrap();
    if !paths_fold(&stage) {
        return assert_eq!(contents(), "lost\nlater");
    }
    assert_eq!((restored.code, contents().as_str()), (1, "later"), "{restored:?}");
    let forced = stage.run(&agent.cwd, "git lease restore --force").unwrap();
    assert_eq!(contents(), "lost", "{forced:?}");
    stage.person(&forced.restore_line().unwrap());
    assert_eq!(contents(), "later");
}
