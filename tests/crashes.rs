//! The guard is killed at random points of all that it does. `GIT_LEASE_TEST_KILLS=1000` makes it the full run.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use fastrand::Rng;

use crate::faults::assert_guards;
use crate::support::*;

/// Returns whether it was still running.
fn kill_after(mut command: Command, input: &str, after: Duration) -> bool {
    let mut child =
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    std::thread::sleep(after);
    let was_running = child.try_wait().unwrap().is_none();
    let _ = child.kill();
    child.wait().unwrap();
    // A git that it had started runs to its end, as it would after a real crash.
    let group = rustix::process::Pid::from_child(&child);
    for _ in 0..100 {
        if !was_running || rustix::process::test_kill_process_group(group).is_err() {
            break;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    was_running
}

#[test]
fn a_kill_at_any_point_loses_nothing() {
    const KILLS_PER_REPOSITORY: u64 = 10;
    each(&(0..amount("KILLS", 20).div_ceil(KILLS_PER_REPOSITORY)).collect::<Vec<_>>(), |seed| {
        let (mut rng, stage) = (Rng::with_seed(*seed), guarded());
        let pair = Pair::new(&stage);
        let guard = |args: &[&str]| {
            let mut command = stage.command(GUARD, &stage.main);
            command.args(args);
            command
        };
        // Each kind's longest wait shrinks until the kill lands while the program runs.
        let mut longest = [8_000, 90_000, 80_000, 60_000, 15_000];
        let mut kills = 0;
        while kills < KILLS_PER_REPOSITORY {
            let kind = (kills % 5) as usize;
            pair.b.puts("notes.txt", &format!("{}\n", rng.u64(..)));
            stage.settle();
            let (before, after) = (pair.of_b(), Duration::from_micros(rng.u64(..=longest[kind])));
            let has_landed = match kind {
                0 => {
                    let event = pick_event(&mut rng);
                    let payload = pair.b.payload(event, json!({ "tool_name": "Bash", "tool_use_id": "x", "tool_input": { "command": "git reset --hard" } }));
                    kill_after(pair.b.hooks(event).remove(0), &payload.to_string(), after)
                }
                1 => {
                    stage.person(&format!("echo {} > app.txt", rng.u64(..)));
                    crate::faults::edit_ledger(&stage, |ledger| {
                        ledger.sites.iter_mut().for_each(|site| site.due = Some(site.held))
                    });
                    kill_after(
                        guard(&["hook", "worker", stage.main.join(".git").to_str().unwrap()]),
                        "",
                        after + Duration::from_millis(40),
                    )
                }
                2 => {
                    stage.person(&pair.fill(
                        [
                            "GIT worktree remove -ff @B && GIT branch -qD b",
                            "GIT -C @B reset -q --hard HEAD~ && GIT -C @B clean -fdq",
                        ][rng.usize(..2)],
                    ));
                    let has_landed = kill_after(guard(&["restore"]), "", after);
                    stage.person("git lease restore");
                    has_landed
                }
                3 => kill_after(guard(&["gc"]), "", after),
                _ => {
                    stage.person("rm .claude/settings.local.json");
                    let has_landed = kill_after(guard(&["init"]), "", after);
                    stage.person("git lease init");
                    has_landed
                }
            };
            if has_landed {
                kills += 1
            } else {
                longest[kind] = longest[kind] * 2 / 3
            }
            assert_eq!(pair.of_b(), before, "kind {kind}");
            pair.b.event("UserPromptSubmit");
            assert_guards(&pair);
        }
        stage.settle();
        let log: Value = serde_json::from_str(&stage.person("git lease log --json -n 1000")).unwrap();
        assert_eq!(stage.person("find . -name '.git-lease-*' ! -path './.git/*'"), "");
        for entry in log.as_array().unwrap().iter().filter(|entry| entry["kind"] == "snapshot") {
            let restore = format!("git lease restore --force {}", entry["id"].as_str().unwrap());
            let again = stage.person(&format!("{restore} > /dev/null && {restore} --dry-run"));
            assert!(again.contains("All is as it was already"), "{again}");
        }
        stage.person("git fsck --strict");
    });
}

fn pick_event(rng: &mut Rng) -> &'static str {
    ["PreToolUse", "PostToolUse", "UserPromptSubmit", "SessionStart"][rng.usize(..4)]
}
