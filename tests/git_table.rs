//! The table of git's commands against git itself: a command is refused exactly if it really changes something of B's.

use crate::support::*;

/// Run inside B's worktree.
const INSIDE: &str = "\
add -A|add -n .|add -N notes.txt|add --upd|commit -qm x|commit --dry-run|commit -qam x|commit -q --amen --no-edit|\
reset -q|reset -q --soft HEAD~|reset -q --hard|reset -q --merge|commit -z|log --output=app.txt|\
reset -q -- staged.txt|restore app.txt|restore -S .|checkout -q -- .|\
checkout -qf|checkout -q main -- app.txt|checkout -q --detach|switch -qc new|clean -fdq|clean -nd|rm -q --cached b.txt|\
rm -q b.txt|rm -n b.txt|mv b.txt c.txt|mv -n b.txt c.txt|stash -q|stash push -qu -- notes.txt|stash list|stash create|\
cherry-pick -n a|revert -n HEAD|rebase -q --autostash a|pull -q --autostash --rebase . a|read-tree HEAD|\
checkout-index -fa|update-index --add notes.txt|sparse-checkout list|bisect log|symbolic-ref HEAD|\
symbolic-ref HEAD refs/heads/a|update-ref HEAD a|branch -m other|branch --show-current|branch -avv|branch fresh|tag v1|\
notes add -m x|status|diff HEAD|log -p|show|blame b.txt|grep base|reflog|fetch -q|gc -q|pack-refs --all|write-tree|\
merge-tree --write-tree a b|format-patch --stdout -1|format-patch -q -1|config user.name|worktree list|remote -v|fsck";

/// Run in A's own worktree.
const FROM_OUTSIDE: &str = "\
branch -f spare|branch -D spare|branch -m b n|branch -M a spare|branch -C a spare|branch -c b copy|branch --list spare|\
checkout -qB spare|switch -qC spare|checkout -qb new b|checkout -q b -- b.txt|update-ref refs/heads/b HEAD|\
update-ref -d refs/heads/spare|symbolic-ref refs/heads/spare refs/heads/a|\
rebase -q a spare|rebase -q b|fetch -qu . +a:b|fetch -q . +a:spare|fetch -q origin b:mirror|fetch -q --dry-run . +a:spare|\
push -q . +a:spare|push -q . :spare|push -qf origin a:b|push -q origin :b|push -qd origin b|push -qnf origin a:b|push -q origin a|\
reflog delete --updateref b@{0}|reflog show b|worktree remove -ff ../b|worktree move ../b ../c|worktree add -qB spare ../s|\
worktree add -q --detach ../d b|worktree prune|tag -f t b|replace -l|merge -q --no-edit b|cherry-pick b";

#[test]
fn predicted_effects_are_the_real_ones() {
    let inside = INSIDE.split('|').map(|words| format!("git -C ../b {words}"));
    let commands: Vec<String> = inside.chain(FROM_OUTSIDE.split('|').map(|words| format!("git {words}"))).collect();
    each(&commands, |command| {
        let stage = guarded();
        let pair = Pair::new(&stage);
        let before = pair.of_b();
        let verdict = stage.run(&pair.a.cwd, &format!("git lease explain '{command}'")).unwrap();
        let run = stage.run(&pair.a.cwd, command).unwrap();
        assert_eq!(verdict.code == 1, pair.of_b() != before, "{command}\n{}\n{}", verdict.text, run.text);
    });
}
