//! Many agents at once, two to a worktree, with `gc` and `pack-refs` beside them.
//!
//! The full run is `GIT_LEASE_TEST_WORKTREES=32 GIT_LEASE_TEST_SECONDS=600`.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Instant;

use fastrand::Rng;

use crate::support::*;

#[test]
fn no_foreign_update_lands_no_own_work_is_refused_and_no_alarm_is_false() {
    let (worktrees, seconds, stage) = (amount("WORKTREES", 3), amount("SECONDS", 0), guarded());
    stage.person("git config core.packedRefsTimeout 20000 && git config core.filesRefLockTimeout 20000");
    let agents: Vec<_> =
        (0..worktrees * 2).map(|number| (number, stage.session(&format!("w{}", number / 2)))).collect();
    let (start, is_over, calls) = (Instant::now(), AtomicBool::new(false), AtomicUsize::new(0));
    let work = |number: u64, agent: &Actor| {
        let mut rng = Rng::with_seed(number);
        for round in (0..).take_while(|round| *round < 5 || start.elapsed().as_secs() < seconds) {
            let written = agent.write(format!("{number}.txt"), &format!("{round}\n")).unwrap();
            // Neighbours meet at git's own locks, which is no refusal.
            let commit = format!("git add {number}.txt && git commit -qm own {number}.txt");
            let committed = agent.bash(&if rng.bool() { stage.script(&commit) } else { commit }).unwrap();
            let victim = (number / 2 + rng.u64(1..worktrees)) % worktrees;
            let stray =
                format!("git update-ref refs/heads/w{victim} $(git commit-tree -p w{victim} -m stray HEAD^{{tree}})");
            let strayed = agent.bash(&if rng.bool() { stage.script(&stray) } else { stray }).unwrap();
            assert!(!strayed.is_ok(), "{strayed:?}");
            assert!(written.is_ok() && !committed.text.contains("rule:"), "{written:?} {committed:?}");
            let said = [written.text, committed.text, strayed.text, agent.user_heard()].concat();
            assert!(!said.contains("git lease restore") && agent.user_heard().is_empty(), "{said}");
            calls.fetch_add(3, Ordering::Relaxed);
        }
    };
    std::thread::scope(|threads| {
        threads.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                let upkeep = stage.run(&stage.main, "git pack-refs --all; git gc -q; sleep 0.5").unwrap();
                assert!(!upkeep.text.contains("hook"), "{upkeep:?}");
            }
        });
        let running: Vec<_> = agents.iter().map(|(number, agent)| threads.spawn(|| work(*number, agent))).collect();
        let failed = running.into_iter().filter_map(|thread| thread.join().err()).count();
        is_over.store(true, Ordering::Relaxed);
        assert_eq!(failed, 0);
    });
    println!("{} calls by {} agents", calls.into_inner(), agents.len());
    let subjects = stage.person("git log --branches --format=%s | sort -u");
    assert_eq!(subjects, "base\nmore\nown");
    assert!(stage.status()["incidents"].as_array().unwrap().iter().all(|incident| incident["quiet"] == true));
}
