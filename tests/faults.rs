//! Bad input, damaged state and a hostile machine wedge nobody.

use std::time::Duration;

use git_lease::model::{Ledger, Time};
use git_lease::store::{Loaded, State};

use crate::support::*;

pub fn edit_ledger(stage: &Stage, edit: impl FnOnce(&mut Ledger)) {
    let state = State::of(&stage.main.join(".git"));
    let _lock = state.lock().unwrap();
    let Loaded::Ledger(mut ledger, revision) = state.load() else { panic!("there is no ledger") };
    edit(&mut ledger);
    state.save(&ledger, revision).unwrap();
}

#[track_caller]
pub fn assert_guards(pair: &Pair) {
    pair.b.ok("git commit -q --allow-empty --only -m 'b goes on'");
    pair.a.refused(&pair.fill("git -C @B reset --hard"), "foreign-worktree");
    pair.a.refused(&pair.stage.script("git update-ref refs/heads/b HEAD"), "foreign-ref");
}

#[test]
fn a_malformed_event_is_denied_with_its_cause_unless_it_only_reads() {
    let stage = guarded();
    let agent = stage.session("");
    let event = |fields: Value| agent.payload("PreToolUse", fields).to_string();
    let bash = |id: Value, command: &str| {
        event(json!({ "agent_id": id, "tool_name": "Bash", "tool_input": { "command": command } }))
    };
    for (input, cause) in [
        (r#"{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_in"#.to_owned(), "no JSON object"),
        (String::new(), "no JSON object"),
        (event(json!({ "tool_name": "Write", "tool_input": {} })), "file_path is missing"),
        (bash(json!(7), "git commit"), "agent_id is malformed"),
        (bash(json!("../x"), "git commit"), "no valid id"),
        (bash(Value::Null, &"x".repeat(17 << 20)), "16 MiB"),
        (bash(Value::Null, &"$(".repeat(200)), "nested too deeply"),
        (bash(Value::Null, &"rm x && ".repeat(2000)), "too much shell code"),
    ] {
        let answer = agent.deliver("PreToolUse", input.as_bytes()).unwrap();
        assert!(
            answer.refused && answer.text.contains("rule: unreadable") && answer.text.contains(cause),
            "{cause}: {answer:?}"
        );
    }
    let half_a_pair =
        event(json!({ "tool_name": "Write", "tool_input": { "file_path": stage.main.join("x"), "content": "HALF" } }))
            .replace("HALF", "\\ud83d");
    for input in [bash(json!(7), "git log"), half_a_pair] {
        assert!(!agent.deliver("PreToolUse", input.as_bytes()).unwrap().refused);
    }
}

#[test]
fn damaged_state_is_set_aside_and_the_user_is_told() {
    for damage in ["printf garbage > $f", "rm $f", "dd if=/dev/null of=$f bs=1 seek=70 2> /dev/null"] {
        let stage = guarded();
        let pair = Pair::new(&stage);
        stage.settle();
        stage.person(&format!("chmod -R u+w .git/lease; for f in $(find .git/lease -type f); do {damage}; done; git commit -q --allow-empty -m person"));
        assert_guards(&pair);
        assert!(pair.b.user_heard().contains("bound again"), "{}", pair.b.user_heard());
        stage.settle();
        let before = pair.of_b();
        stage.person(&pair.fill("rm -rf @B && git lease restore"));
        assert_eq!(pair.of_b()["file \"notes.txt\""], before["file \"notes.txt\""], "{damage}");
    }
}

#[test]
fn state_of_a_newer_format_is_left_untouched() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    stage.person("printf '\\143' | dd of=.git/lease/ledger.0 bs=1 seek=8 conv=notrunc 2> /dev/null");
    let state = || stage.person("find .git/lease -type f | sort | xargs cksum");
    let before = state();
    pair.a.event("UserPromptSubmit");
    pair.a.ok("git commit -q --allow-empty -m on");
    assert!(pair.a.user_heard().contains("a newer git-lease"));
    for command in ["gc", "restore", "show 0123456789", "doctor --fix"] {
        assert_eq!(stage.run(&stage.main, &format!("git lease {command}")).unwrap().code, 1);
    }
    assert_eq!(state(), before);
}

#[test]
fn a_lock_holder_that_hangs_stops_neither_work_nor_guarding() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    let _held = State::of(&stage.main.join(".git")).lock().unwrap();
    stage.person("git commit -q --allow-empty -m person");
    pair.a.refused(&stage.script("git update-ref refs/heads/b HEAD"), "foreign-ref");
    pair.a.refused(&pair.fill("git -C @B reset --hard"), "foreign-worktree");
    pair.a.puts("a.txt", "goes on\n");
}

#[test]
fn a_clock_that_jumps_locks_nobody_out() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let year = Duration::from_hours(365 * 24);
    for seen in [Time(Time::now().0 + year.as_micros() as u64), Time::now().minus(year)] {
        stage.settle();
        edit_ledger(&stage, |ledger| {
            ledger.agents.iter_mut().for_each(|agent| agent.seen = seen);
            ledger
                .sites
                .iter_mut()
                .for_each(|site| (site.held, site.snapshot) = (seen, site.snapshot.map(|(id, _)| (id, seen))));
        });
        pair.a.refused(&pair.fill("git -C @B reset --hard"), "foreign-worktree");
        assert_guards(&pair);
    }
    pair.assert_no_alarm();
}

#[test]
fn a_broken_config_can_be_mended() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    let config = std::fs::read_to_string(stage.main.join(".git/config")).unwrap();
    stage.person("echo '[broken' >> .git/config");
    pair.a.refused("git commit -m x", "unreadable");
    pair.a.ok("ls");
    pair.a.puts(stage.main.join(".git/config"), &config);
    assert_guards(&pair);
}

#[test]
fn git_and_agents_work_on_when_the_binary_is_gone_or_crashes() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    stage.person("rm ../path/git-lease && git commit -q --allow-empty -m person");
    pair.a.ok("git commit -q --allow-empty -m agent");
    stage.person("printf '#!/bin/sh\\nkill -SEGV $$\\n' > ../path/git-lease && chmod +x ../path/git-lease && git commit -q --allow-empty -m person");
}

#[test]
fn odd_names_stay_text() {
    let stage = guarded();
    let odd = if names_may_be_any_bytes() { r"\351" } else { r"\303\251" };
    stage.person(r#"git worktree add -q -b 'x/$(touch${IFS}pwned);`id`' $'../it\'s \e[31m\n"odd"'"#);
    stage.person(&format!("git branch $'caf{odd}'"));
    let tree = stage.root.join("it's \x1b[31m\n\"odd\"");
    let (owner, other) = (Actor::start(&stage, &tree, "owner").unwrap(), stage.session("y"));
    owner.ok(&format!(r"git lease take $'caf{odd}' && echo x > $'\e[2J{odd}'"));
    let denial = owner.at(&other.cwd).refused("git commit -m x", "drift").text;
    let advised = denial.split_once("with `").unwrap().1.split_once(" &&`").unwrap().0;
    owner.at(&other.cwd).ok(&format!("{advised} && git commit -q --allow-empty -m home"));
    let refusal = other.refused(&stage.script(&format!("git branch -D \"$(printf 'caf{odd}')\"")), "foreign-ref").text;
    stage.settle();
    let printed = [denial, refusal, stage.person("git lease status; git lease log; git lease status --json")].concat();
    assert!(!printed.contains('\x1b') && stage.person("find .. -name pwned").is_empty(), "{printed}");
    let before = stage.picture(&tree, &[]);
    std::fs::remove_dir_all(&tree).unwrap();
    stage.person("git lease restore");
    assert_eq!(stage.picture(&tree, &[]), before);
}

/// Needs root, to mount.
#[test]
#[ignore]
fn privileged_a_full_or_read_only_disk_leaves_the_guard_guarding() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    struct Mounted<'a>(&'a Stage);
    impl Drop for Mounted<'_> {
        fn drop(&mut self) {
            let _ = self.0.run(&self.0.main, "umount -l .git/lease");
        }
    }
    stage.person("cp -a .git/lease ../state && mount -t tmpfs -o size=2m,mode=700 none .git/lease");
    let _mounted = Mounted(&stage);
    stage.person("cp -a ../state/. .git/lease");
    for (fault, repair) in [
        ("cat /dev/zero > .git/lease/filler 2> /dev/null; :", "rm .git/lease/filler"),
        ("mount -o remount,ro .git/lease", "mount -o remount,rw .git/lease"),
    ] {
        stage.person(fault);
        pair.a.ok("echo more >> a.txt && git commit -qam on && git reset -q --hard");
        pair.a.refused(&pair.fill("git -C @B reset --hard"), "foreign-worktree");
        if fault.contains("filler") {
            pair.a.refused(&stage.script("git update-ref refs/heads/b HEAD"), "foreign-ref");
        }
        pair.a.event("UserPromptSubmit");
        stage.person(&format!("git commit -q --allow-empty -m person; until {repair}; do sleep 0.1; done"));
        assert_guards(&pair);
        stage.settle();
    }
    assert!(pair.a.user_heard().contains("cannot"), "{}", pair.a.user_heard());
}
