//! The foreign amend: stopped twice, then slipped past the hooks, noticed and restored.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Actor, Ending, HOOKLESS_GIT, Stage};

/// One thing that happens in the story. Paths in it are relative to the temporary directory.
pub enum Beat<'a> {
    Scene(&'a str),
    Command {
        who: &'a str,
        command: &'a str,
        said: &'a str,
    },
    /// One of the guard's layers has shown that it works.
    Proved(&'a str),
}

/// Play it with the binary at `guard`. Fails as soon as the guard does not do what it should.
pub fn foreign_amend(guard: &Path, tell: &mut dyn FnMut(Beat<'_>)) -> Result<()> {
    let stage = Stage::new(guard, "")?;
    stage.must(&stage.main, "git lease init")?;
    let (tree_a, tree_b) = (stage.add_worktree("a")?, stage.add_worktree("b")?);
    let (a, b) = (Actor::start(&stage, &tree_a, "000a")?, Actor::start(&stage, &tree_b, "000b")?);
    a.bash("true")?;
    let play = |tell: &mut dyn FnMut(Beat<'_>), who: &str, actor: &Actor<'_>, command: &str| -> Result<Ending> {
        let ending = actor.bash(command)?;
        tell(Beat::Command { who, command, said: &ending.text.replace(&format!("{}/", stage.root.display()), "") });
        Ok(ending)
    };
    let subject = || stage.must(&tree_b, "git log -1 --format=%s");
    let amend = "commit -q --amend -m 'amended by A'";

    tell(Beat::Scene("Two agents, a worktree each. B commits its work."));
    play(tell, "B", &b, "echo done > b.txt && git add b.txt && git commit -qm 'work of B'")?;

    tell(Beat::Scene("A's shell has drifted into B's worktree, and A amends what it takes for its own commit."));
    let ending = play(tell, "A", &a.at(&tree_b), &format!("git {amend}"))?;
    ensure!(ending.refused && subject()? == "work of B", "the tool hook let the amend through");
    tell(Beat::Proved("tool hooks"));

    tell(Beat::Scene("A runs a script that does the same. No tool hook can see into it, but git's hook can."));
    std::fs::write(tree_a.join("tidy.sh"), format!("git -C ../b {amend} 2>&1 | grep -v '^fatal'\n"))?;
    let ending = play(tell, "A", &a, "sh tidy.sh")?;
    ensure!(ending.text.contains("rule:") && subject()? == "work of B", "git's hook let the amend through");
    tell(Beat::Proved("git's hook"));

    tell(Beat::Scene("Now the script switches git's hooks off. The amend lands, and is noticed."));
    std::fs::write(tree_a.join("tidy.sh"), format!("{HOOKLESS_GIT} -C ../b {amend}\n"))?;
    play(tell, "A", &a, "sh tidy.sh")?;
    ensure!(subject()? == "amended by A", "the script did not amend");

    tell(Beat::Scene("B hears of it before it builds on the damage, and undoes it."));
    let line =
        play(tell, "B", &b, "git commit --allow-empty -qm next")?.restore_line().context("the amend went unnoticed")?;
    tell(Beat::Proved("comparison"));
    play(tell, "B", &b, &line)?;
    ensure!(
        play(tell, "B", &b, "git log -1 --format=%s")?.text.trim() == "work of B",
        "the restore did not undo the amend"
    );
    tell(Beat::Proved("restore"));
    stage.must(&stage.main, "git lease uninstall").map(drop)
}
