use super::*;

pub const VERBS: &[(&str, &str)] = &[
    ("cd lib && git add . ../app.txt :/notes.md ':!x'", ". Stage[lib app.txt notes.md !lib/x]+new"),
    ("cd lib && git add -u", ". Stage[all]"),
    ("cd lib && git restore ':!x' && git rm ':!x'", ". Discard[all !lib/x]; . Delete[lib !lib/x]; . Stage[lib !lib/x]"),
    ("git add --resolved; git add --no-ignore-removal", ". Stage[?]; . Stage[all]+new"),
    ("git reset --merge", ". Conclude { abort: true }; . Discard[all]+staged"),
    ("git reset --merge v1", ". Discard[all]+staged; . Reset { to: Some(v1) }"),
    ("git clean -f", ". Clean[all]+strays"),
    ("git checkout forked", ". Ref forked Create; . Switch(Branch(forked))"),
    ("git refs update --message x refs/heads/b v1", ". Ref b Set(Some(v1))"),
    ("git refs rename refs/heads/b refs/heads/n", ". Ref b Delete; . Ref n Create"),
    ("git branch --forked main; git branch --delete-merged main", ". Run"),
    ("git -C @B log --output=f; git -C @B diff --output g", "b Replace[f]; b Replace[g]"),
    ("git commit -z; git sparse-checkout clean -n; git restore -U 3 lib", ". Discard[lib]"),
    ("git add -p; git add $(date)", ". Stage[?]; . Stage[?]+new"),
    ("git commit -qam x", ". Commit[all]"),
    ("git commit --ame --no-edit", ". Commit[]+amend"),
    ("git commit -m --amend lib", ". Commit[lib]+only"),
    ("git rm -r lib; git rm --cached app.txt", ". Delete[lib]; . Stage[lib]; . Unstage[app.txt]"),
    ("git mv app.txt lib", ". Delete[app.txt]; . Write[lib/app.txt]; . Stage[app.txt lib/app.txt]"),
    ("cd lib; git clean -fdq", ". Clean[lib]+new"),
    ("git clean -ffdx", ". Clean[all]+new+ignored+nested"),
    ("git reset --hard main", ". Discard[all]; . Reset { to: Some(main) }"),
    ("git reset HEAD~2", ". Unstage[all]; . Reset { to: Some(HEAD~2) }"),
    ("git reset --soft @^", ". Reset { to: Some(@^) }"),
    ("git reset HEAD app.txt; git reset lib", ". Unstage[app.txt]; . Unstage[lib]"),
    ("git restore -S app.txt; git restore -s b lib", ". Unstage[app.txt]; . Discard[lib]"),
    ("git checkout b -- app.txt; git checkout .", ". Discard[app.txt]; . Discard[all]"),
    ("git checkout deleted.txt", ". Discard[deleted.txt]"),
    ("git checkout -f", ". Discard[all]"),
    ("git checkout spare; git checkout -", ". Switch(Branch(spare)); . Switch(Branch(a))"),
    ("git checkout v1; git switch -d b", ". Switch(Detached); . Switch(Detached)"),
    ("git checkout theirs", ". Ref theirs Create; . Switch(Branch(theirs))"),
    ("git checkout -t origin/theirs", ". Ref theirs Create; . Switch(Branch(theirs))"),
    ("git checkout -qB spare main", ". Ref spare Set(Some(main)); . Switch(Branch(spare))"),
    ("git switch -qc n && git push -f", ". Ref n Create; . Switch(Branch(n)); . Overwrite n"),
    ("git branch -m n", ". Ref a Delete; . Ref n Create; . Switch(Branch(n))"),
    ("git branch -M b spare", ". Ref b Delete; . Ref spare Set(Some(b))"),
    ("git branch -C a spare", ". Ref spare Set(Some(a))"),
    ("git branch --del --force b @{-1}", ". Ref b Delete; . Ref spare Delete"),
    ("git branch -D $(date)", ". Run"),
    ("git stash -u; git stash push -m x lib", ". Stash[all]+new; . Stash[lib]"),
    ("git stash pop; git stash drop -q 'stash@{1}'", ". Stash(Pop(Top)); . Stash(Drop(Named(1)))"),
    ("git stash branch n 2", ". Stash(Pop(Named(2))); . Ref n Create; . Switch(Branch(n))"),
    ("git merge --squash b", ". Integrate(Merge { commits: false })"),
    ("git cherry-pick b; git revert --abort", ". Integrate(Merge { commits: true }); . Conclude { abort: true }"),
    ("git pull -r", ". Integrate(PullRebase { update_refs: false })"),
    ("git rebase", ". Rebase { upstream: Some(@{upstream}), onto: None, update_refs: false }"),
    (
        "git rebase --onto v1 main b -x 'rm app.txt'",
        ". Switch(Branch(b)); . Rebase { upstream: Some(main), onto: Some(v1), update_refs: false }; . Delete[app.txt]",
    ),
    ("git bisect run rm app.txt", ". Switch(Detached); . Delete[app.txt]"),
    ("git replay --onto a main..b", ". Ref b Set(None)"),
    ("git filter-branch -f b", ". Ref b Set(None); . Run"),
    ("git push -u origin HEAD; git tag v2; git push -f origin v1", ". Unowned; . Unowned; . Unowned"),
    ("git push origin +a:b :spare a", ". Overwrite b; . Overwrite spare"),
    ("git push origin -d b; git push --mirror", ". Overwrite b; . Overwrite *"),
    ("git push -f origin $(git rev-parse HEAD):refs/heads/b", ". Overwrite b"),
    ("git push --force-with-lease origin \"$(git branch --show-current)\"", ". Overwrite a"),
    ("git push . +a:spare; git push @M :b", ". Ref spare Set(Some(a)); . Ref b Delete"),
    ("git fetch . +a:b; git fetch origin main:main", ". Ref b Set(Some(a)); . Ref main Set(None)"),
    ("git update-ref refs/heads/symbolic HEAD", ". Ref b Set(Some(HEAD))"),
    ("git update-ref main-worktree/HEAD a", "m Reset { to: Some(a) }"),
    ("git update-ref --no-deref \"worktrees/$(basename @B)/HEAD\" HEAD", "b Switch(Detached)"),
    ("git update-ref -d refs/stash", ". Stash(Clear)"),
    ("echo \"update refs/heads/b $(git rev-parse HEAD)\" | git update-ref --stdin", ". Ref b Set(None)"),
    ("git symbolic-ref HEAD refs/heads/b", ". Switch(Branch(b))"),
    ("git reflog delete --updateref 'b@{0}'", ". Ref b Delete"),
    ("git show | git -C @B apply", "b Write[?]"),
    ("git read-tree --reset -u HEAD; git checkout-index -af", ". Discard[all]; . Discard[all]"),
    ("git worktree remove -f b", "b Administer { removes: true }"),
    ("git worktree lock ../b; git worktree prune", "b Administer { removes: false }; . Prune"),
    ("git worktree add -f /tmp/x b", ". Unowned; . Ref b Set(Some(b))"),
    (
        "git worktree add -b n ../c && cd ../c && git commit && git branch -D b",
        ". Unowned; . Ref n Create; /m/wt/c Commit[]; a Ref b Delete",
    ),
    ("git init -q x && git -C x branch -D b", "/m/wt/a/x Unowned; /m/wt/a/x Ref b Delete"),
    ("git clone host:x.git && cd x && git commit", "/m/wt/a/x Unowned; /m/wt/a/x Commit[]"),
    ("git --work-tree=@B checkout -- .", "b Discard[all]; . Unstage[all]"),
    ("GIT_DIR=@B/.git git reset --hard", ". Discard[all]; b Unstage[all]"),
    ("GIT_INDEX_FILE=/tmp/scratch git add -A", ""),
    ("git config Core.Bare false", ". Config { key: core.bare }"),
    ("git config set --global user.name x", "/home/me Config { key: user.name }"),
    ("git config lease.strict false; git config --remove-section hook.git-lease", ". Override; . Override"),
    ("git config lease.strict --unset", ". Override"),
    ("git lease uninstall; git-lease release --force @B; git lease gc --all", ". Override; . Override; . Override"),
    ("git frobnicate", ". Run"),
    ("gh pr checkout b", ". Ref b Set(None); . Switch(Branch(b))"),
    ("gh pr merge b -sd", ". Ref b Delete; . Overwrite b"),
];

#[test]
fn verbs() {
    check(VERBS);
}

#[test]
fn reading_listing_and_trying_do_nothing() {
    let commands = [
        "git status; git --no-pager log -1; git diff b; git --version; git reset --help; git commit -h",
        "git branch; git branch -avv; git branch --list 'b*'; git branch --contains b; git branch --no-merged main",
        "git tag; git tag -l 'v*'; git stash list; git stash show -p; git reflog; git reflog show b; git notes list",
        "git clean -nd; git clean -d; git add -n .; git push -n -f origin a:b; git commit --dry-run; git apply \
            --check x",
        "git fetch --prune --tags origin; git gc; git pack-refs --all; git maintenance run --task=gc",
        "git worktree list; git worktree repair; git worktree prune -n; git submodule status; git remote -v",
        "git config user.name; git config --get-regexp lease x; git config get lease.strict; git config -l",
        "git symbolic-ref --short HEAD; git bisect log; git update-index --refresh; git reset --soft HEAD",
        "git lease status; git lease release; git lease restore 1 --force; git lease uninstall --help",
    ];
    check_all(&commands, "");
}

#[test]
fn config_changes_what_a_verb_does() {
    let config = [
        "alias.wipe=!git clean -fd && git checkout -- .",
        "alias.status=reset --hard",
        "alias.again=again",
        "rebase.updateRefs=true",
        "pull.rebase=merges",
        "push.default=upstream",
        "branch.a.merge=refs/heads/b",
        "remote.backup.push=+refs/heads/*:refs/heads/*",
    ];
    let table = [
        ("git -C @B/lib wipe", "b Clean[all]+new; b Discard[all]"),
        ("git status", ""),
        ("git again", ". Run"),
        ("git pull", ". Integrate(PullRebase { update_refs: true })"),
        ("git -c pull.rebase=false pull", ". Integrate(Merge { commits: true })"),
        ("git rebase --no-update-refs b", ". Rebase { upstream: Some(b), onto: None, update_refs: false }"),
        ("git push -f", ". Overwrite b"),
        ("git push backup", ". Overwrite *"),
        ("git config alias.x 'add .' && git x", ". Config { key: alias.x }; . Stage[all]+new"),
    ];
    check_with(Dialect::Bash, &config, &table);
}
