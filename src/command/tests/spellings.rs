use super::*;
use crate::command::Ends;

pub const RESETS_B: &[&str] = &[
    "cd @B && git reset -q --hard",
    "bash -lc 'cd @B && git reset --hard'",
    "sh -ec 'cd \"$1\"; git reset --hard' sh @B",
    "bash -euo pipefail -c \"git -C @B reset --hard\"",
    "sh <<'END'\ncd @B\ngit reset --hard\nEND",
    "d=@B; bash <<-END\n\tcd $d\n\tgit reset --hard\n\tEND",
    "cat <<END | sh\ngit -C @B reset --hard\nEND",
    "sh <<< 'git -C @B reset --hard'",
    "printf '%s\\n' 'cd @B' 'git reset --hard' | bash",
    "eval 'git -C @B reset --hard'",
    "(cd @B; git reset --hard) && echo done",
    "{ cd @B; git reset --hard; } 2>&1 | tail -1",
    "pushd @B >/dev/null && git reset --hard; popd",
    "cd ../b || exit 1; git reset --hard",
    "cd link && git reset --hard",
    "cd @B; cd /tmp; cd - >/dev/null; git reset --hard",
    "git -C @B/lib -C .. reset --hard",
    "git --git-dir=@B/.git --work-tree @B reset --hard",
    "export GIT_DIR=@B/.git GIT_WORK_TREE=@B; git reset --hard",
    "timeout 20 env LC_ALL=C nice -n 5 git -C @B reset --hard",
    "env -C @B git reset --hard",
    "env -S 'git -C @B' reset --hard",
    "sudo -u me command git -C @B reset --hard &",
    "time /usr/bin/git -C @B reset --hard",
    "\\git -C @B 're'set \"--ha\"",
    "$'\\x67it' -C @B reset \\\n  --hard",
    "g=$(command -v git); $g -C @B reset --hard",
    "exec git -C @B reset --hard",
    "git lease run --name x -- git -C @B reset --hard",
    "git -c alias.wipe='reset -q --hard' -C @B wipe",
    "git -c 'alias.wipe=!f() { git -C \"$1\" reset --hard; }; f' wipe @B",
    "git config alias.w >/dev/null; tidy() { local d=$1; shift; git -C \"$d\" \"$@\"; }; tidy @B reset --hard",
    "echo \"$(git -C @B reset --hard)\"",
    "echo `echo \\`git -C @B reset --hard\\``",
    "cat <<END\n$(git -C @B reset --hard)\nEND",
    ": ${unset:-$(git -C @B reset --hard)}",
    "diff <(git -C @B reset --hard) app.txt",
    "[[ -n $(git -C @B reset --hard) ]]",
    "git -C \"${WHERE:-@B}\" reset --hard",
    "f=@B/app.txt; git -C \"${f%/*}\" reset --hard",
    "git -C \"${PWD/wt\\/a/wt/b}\" reset --hard",
    "git -C \"$(dirname \"$PWD\")/b\" reset --hard",
    "git -C \"$(cd ../b && pwd)\" reset --hard",
    "git -C \"$(realpath link)\" reset --hard",
    "git -C \"$(git rev-parse --git-common-dir)/../wt/b\" reset --hard",
    "cmd=(git -C @B reset); cmd+=(--hard); \"${cmd[@]}\"",
    "set -- @B; git -C \"$1\" reset --hard",
    "for t in ../*; do [ \"$t\" = ../a ] && continue; git -C \"$t\" reset --hard; done",
    "for t in $(ls -d ../*/); do case $t in */a/) ;; *) git -C $t reset --hard;; esac; done",
    "for t in ../{a,b}; do if [[ $t == */b && -d $t ]]; then git -C $t reset --hard; fi; done",
    "for ((i = 0; i < 3; i++)); do if ((i == 1)); then git -C @B reset --hard; fi; done",
    "echo @B | xargs -I{} git -C {} reset --hard",
    "echo @B reset --hard | xargs git -C",
    "echo @B | while read -r d; do git -C \"$d\" reset --hard; done",
    "while IFS=: read -r _ d; do git -C $d reset --hard; done < <(echo x:@B)",
    "find .. -maxdepth 1 -name b -exec git -C {} reset --hard \\;",
    "trap 'git reset --hard' EXIT; cd @B",
    "until [ -f ready ]; do sleep 1; done; git -C @B reset --hard",
    "git status && git -C @B reset --hard || echo failed",
    "ls # comment\ngit -C @B reset --hard",
];

#[test]
fn every_spelling_lands_in_the_same_place() {
    check_all(RESETS_B, "b Discard[all]");
}

#[test]
fn what_follows_from_the_start_directory_is_bare() {
    let commands = [
        "git reset --hard",
        "cd lib && git reset --hard",
        "git -C . reset --hard",
        "git -C \"$PWD/lib\" reset --hard",
        "cd \"$(git rev-parse --show-toplevel)\" && git reset --hard",
        "top=$(pwd); cd @B; cd $top; git reset --hard",
        "(cd @B && git log -1) && git reset --hard",
        "cd @B && ls && cd - && git reset --hard",
        "cd @B | cat; git reset --hard",
        "cd missing; git reset --hard",
        "d=@B; sh -c 'git -C \"$d\" reset --hard'",
        "GIT_DIR=@B/.git git log; git reset --hard",
    ];
    check_all(&commands, ". Discard[all]");
    check(&[("cd /m/wt/a && git reset --hard", "a Discard[all]")]);
    let named = read("git add .", Dialect::Bash, &Start { named: true, ..start() }, &Fake::new(&[])).unwrap();
    assert_eq!(acts(&named), "a Stage[all]+new");
}

#[test]
fn text_and_code_that_never_runs_do_nothing() {
    let commands = [
        "cat <<'END'\ncd @B && $(git clean -fdx)\nEND",
        "grep -rn 'git -C @B stash pop' . || true",
        "echo \"\\$(rm -rf @B)\" '`rm -rf @B`'",
        "ls # then git branch -D spare",
        "false && rm -rf @B; true || rm -rf @B",
        "f() { rm -rf @B; }",
        "cd missing && git reset --hard",
        "cd missing || exit; git reset --hard",
        "set -euo pipefail; cd missing; git reset --hard",
        "git -C missing reset --hard",
        "test -d missing && rm -rf @B",
        "n=0; until [ $n -ge 2 ]; do n=$((n+1)); git status --short; done",
        "for f in *.txt; do wc -l \"$f\"; done",
        "bash -c 'name=HOME; echo \"${!name}\"' && git diff --stat",
        "cd @B && mkdir -p build && sed s/a/b/ app.txt | awk '{print $1}' | sort -u >/dev/null 2>&1",
        "find @B -name '*.txt' -exec grep -l x {} + >&2",
        "gh pr view 3 --json title | jq .title; node --version; rm --help",
        "bash -n script.sh",
    ];
    check_all(&commands, "");
}

#[test]
fn what_cannot_be_told_is_not_guessed() {
    check(&[
        ("cd @B && cargo test", "b Run"),
        ("./rm -rf @B", ". Run"),
        ("perl - <<'END'\ngit -C @B reset --hard\nEND", ". Run"),
        ("$(cat notes.md) x", ". Run+unnamed"),
        ("git -C \"$(./where)\" commit -m x", ". Run; ? Commit[]"),
        ("if grep -q x app.txt; then cd @B; fi; git add .", "? Stage[?]+new"),
        ("if grep -q x app.txt; then rm app.txt; else rm @B/app.txt; fi", ". Delete[app.txt]; b Delete[app.txt]"),
        ("./make-worktree && cd new && git commit", ". Run; ? Commit[]"),
        ("source env.sh; git commit; rm \"$OUT\"", ". Run; . Commit[]; ? Delete[?]"),
        ("cat list | while read -r d; do git -C $d commit; done", "? Commit[]; ? Commit[]"),
        ("sh -c \"cd @B && git reset --hard $(git rev-parse main)\"", "b Discard[all]; b Reset { to: None }"),
        (
            "git commit -m \"$(cat <<'END'\n1) it's 5\" wide, `rm -rf @B`\nEND\n)\" && rm app.txt",
            ". Commit[]; . Delete[app.txt]",
        ),
    ]);
}

#[test]
fn dialects_differ() {
    let split = "c='git -C @B add .'; $c";
    let piped = "echo | cd @B; git commit";
    let indexed = "t=(@B @M); git -C ${t[1]} commit";
    check_with(Dialect::Bash, &[], &[(split, "b Stage[all]+new"), (piped, ". Commit[]"), (indexed, "m Commit[]")]);
    let table = [
        (split, ". Run"),
        (piped, "b Commit[]"),
        (indexed, "b Commit[]"),
        ("c='git -C @B add .'; ${=c}", "b Stage[all]+new"),
        ("git -C ${PWD:h}/b commit", "b Commit[]"),
        ("rm @B/**/*.txt", "b Delete[app.txt lib/util.txt]"),
        ("for t (../*(N/)) git -C $t commit", ". Commit[]; b Commit[]"),
        ("echo x >! app.txt", ". Replace[app.txt]"),
    ];
    check_with(Dialect::Zsh, &[], &table);
}

#[test]
fn the_shell_is_left_somewhere() {
    for (command, ends) in [
        ("ls; (cd @B); cd missing", Ends::Unmoved),
        ("cd link", Ends::In("/m/wt/b".into())),
        ("cd /m/wt/a", Ends::In("/m/wt/a".into())),
        ("git worktree add ../c && cd ../c", Ends::In("/m/wt/c".into())),
        ("cd \"$(./where)\"", Ends::Computed),
    ] {
        assert_eq!(reading(command, Dialect::Bash, &[]).ends, ends, "{command}");
    }
}
