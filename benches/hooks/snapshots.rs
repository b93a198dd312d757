//! Snapshots, the size of their store, and restore.

use git_lease::rehearsal::{HOOKLESS_GIT, Stage};

use crate::clock::{limit, medians, row, time};
use crate::worlds::*;

fn jj(stage: &Stage, args: &[&str]) -> f64 {
    program(stage, "jj", &stage.main).map_or(f64::NAN, |mut jj| time(jj.args(args), ""))
}

/// Give ten tracked files new content.
fn edit(stage: &Stage) {
    stage
        .must(&stage.main, "for n in $(seq 0 9); do echo $RANDOM$RANDOM > src/m0/d$n/f$((n * 100)).txt; done")
        .unwrap();
}

pub fn blocking() {
    for (files, rounds) in [(20_000, 20), (200_000, 7)] {
        let (stage, peers) = (guarded(files, 0, ""), (files == 20_000).then(|| repository(files, 0, "")));
        peers.iter().for_each(|peers| _ = jj(peers, &["git", "init"]));
        let (agent, call) = (&agents(&stage, 1)[0], bash("git reset --hard"));
        let own = || (edit(&stage), fire(agent, "PreToolUse", &call)).1;
        let status = || {
            time(
                program(&stage, "git", &stage.main).unwrap().args([
                    "--no-optional-locks",
                    "status",
                    "--porcelain",
                    "-uall",
                ]),
                "",
            )
        };
        let peer = || peers.as_ref().map_or(f64::NAN, |peers| (edit(peers), jj(peers, &["util", "snapshot"])).1);
        let [own, status, peer] = medians(rounds, [Box::new(own), Box::new(status), Box::new(peer)]);
        row(
            &format!("The blocking snapshot, {} thousand files", files / 1000),
            own,
            "`git status`",
            status,
            Some(1.25),
        );
        row("The blocking snapshot, 20 thousand files", own, "jj", peer, Some(0.5));
        if let Some(peak) = peak_memory(agent, &call).filter(|_| files == 20_000) {
            limit("Its peak memory", peak, "MB", 100.0);
        }
    }
}

pub fn store_and_restore() {
    let (stage, peers) = (guarded(200, 0, ""), repository(200, 0, ""));
    let agent = &agents(&stage, 1)[0];
    jj(&peers, &["git", "init"]);
    let restore = || {
        stage
            .must(&stage.main, &format!("{HOOKLESS_GIT} commit -q --amend -m stray$RANDOM && git lease status"))
            .unwrap();
        settle(&stage);
        (time(stage.command(GUARD, &stage.main).arg("restore"), ""), settle(&stage)).0
    };
    let round = std::cell::Cell::new(0);
    let undo =
        || (jj(&peers, &["describe", "-m", &round.replace(round.get() + 1).to_string()]), jj(&peers, &["undo"])).1;
    let [own, peer, floor] = medians(20, [Box::new(restore), Box::new(undo), Box::new(|| floor(&stage))]);
    row("`restore` of one amend", own, "`/bin/true`", floor, None);
    row("`restore` of one amend", own, "`jj undo`", peer, Some(0.5));

    for number in 0..1000 {
        agent.write(format!("src/m0/d0/f{}.txt", number % 100), &format!("version {number}\n").repeat(40)).unwrap();
        settle(&stage);
    }
    let kilobytes: f64 = stage.must(&stage.main, "du -sk .git/lease | cut -f1").unwrap().parse().unwrap();
    limit("The state after 1,000 small edits, each with its snapshot", kilobytes / 1024.0, "MB", 10.0);
}
