//! Commands in a client's sandbox. Those tests that build one need Linux and root.

use std::time::Duration;

use git_lease::model::Time;

use crate::faults::{assert_guards, edit_ledger};
use crate::support::*;

/// `command`, in a mount namespace that `mounts` has set up.
fn confined(mounts: &str, command: &str) -> String {
    format!("unshare -m sh -ec '{mounts}; {command}'")
}

/// As under Seatbelt, where the clients' processes exist but may not be inspected.
fn blind(pair: &Pair, command: &str) -> String {
    let hide = [&pair.a, &pair.b].map(|agent| format!("mount -t tmpfs none /proc/{}", agent.client.pid));
    pair.stage.script(&confined(&hide.join("; "), command))
}

/// As in Claude Code's sandbox on Linux: a pid namespace of the shell's own, with the `/proc` of an outer one.
fn sandboxed_shell(agent: &Actor, command: &str) -> std::process::Command {
    let shell = agent.shell(command, &agent.cwd);
    let mut sandbox = agent.stage.command("unshare", &agent.cwd);
    sandbox.envs(shell.get_envs().filter_map(|(name, value)| Some((name, value?))));
    sandbox.args(["--pid", "--fork", "--kill-child"]).arg(shell.get_program()).args(shell.get_args());
    sandbox
}

fn in_sandbox(agent: &Actor, command: &str) -> Ending {
    let run = || Ok((finish(&mut sandboxed_shell(agent, command), b"")?, json!({})));
    agent.call("Bash", json!({ "command": command }), run).unwrap()
}

#[test]
#[ignore]
fn privileged_a_process_that_cannot_be_inspected_is_not_dead() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.a.refused(&blind(&pair, "git update-ref refs/heads/b HEAD"), "foreign-ref");
    pair.a.ok(&blind(&pair, "git lease status"));
    stage.person(&blind(&pair, "git lease status"));
    assert_guards(&pair);
}

#[test]
#[ignore]
fn privileged_a_command_in_a_pid_namespace_is_its_agents_and_ends_no_idle_lease() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.b.event("Stop");
    stage.settle();
    edit_ledger(&stage, |ledger| ledger.agents[1].seen = Time::now().minus(Duration::from_hours(2)));
    for command in ["git update-ref refs/heads/b HEAD", "env -i PATH=\"$PATH\" git update-ref refs/heads/b HEAD"] {
        let ending = in_sandbox(&pair.a, &stage.script(&format!("git lease status; {command}")));
        assert!(ending.text.contains("rule: foreign-ref"), "{ending:?}");
    }
    let doctor = in_sandbox(&pair.a, "git lease doctor");
    assert!(doctor.is_ok(), "{doctor:?}");
}

#[test]
#[ignore]
fn privileged_a_background_command_in_a_pid_namespace_lives_as_long_as_its_shell() {
    let stage = guarded();
    let agent = stage.session("");
    let command = stage.script("touch $TMPDIR/started; until test -e $TMPDIR/gate; do sleep 0.02; done");
    let mut shell = None;
    let start = || {
        shell = Some(sandboxed_shell(&agent, &command).spawn()?);
        stage.person("until test -e $TMPDIR/started; do sleep 0.02; done");
        Ok((Ending::default(), json!({})))
    };
    agent.call("Bash", json!({ "command": command, "run_in_background": true }), start).unwrap();
    agent.event("Stop");
    assert!(stage.person("git lease status").contains("in the background"));
    stage.person("touch $TMPDIR/gate");
    shell.unwrap().wait().unwrap();
    assert!(!stage.person("git lease status").contains("in the background"));
}

#[test]
fn a_shell_of_the_clients_own_leaves_a_call_to_its_real_shell() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let stray = stage.script("git update-ref refs/heads/b HEAD");
    let rewritten = format!("command {stray}");
    for (own, real) in [("echo unknown", &stray), ("echo '--- claude-code-env-keys ---'", &rewritten)] {
        let run = || {
            finish(&mut pair.a.shell(own, &pair.a.cwd), b"")?;
            Ok((finish(&mut pair.a.shell(real, &pair.a.cwd), b"")?, json!({})))
        };
        let ending = pair.a.call("Bash", json!({ "command": stray }), run).unwrap();
        assert!(ending.text.contains("rule: foreign-ref"), "{own}: {ending:?}");
    }
}

#[test]
#[ignore]
fn privileged_a_restore_crosses_mounts_and_passes_over_a_protected_file() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.b.ok("ln -s app.txt link && echo more >> lib/util.txt && echo exit > tool && chmod +x tool");
    stage.settle();
    let before = pair.of_b();
    stage.person_in(&pair.b.cwd, "GIT reset -q --hard && git clean -fq");
    let mounts = pair.fill("mount --bind @M/.git @M/.git; mount --bind lib lib");
    let protected = confined(&format!("{mounts}; mount --bind -o ro app.txt app.txt"), "git lease restore");
    let ending = stage.run(&pair.b.cwd, &protected).unwrap();
    assert!(
        ending.text.contains("in its way:\n  file app.txt") && ending.text.contains("Restored the rest"),
        "{ending:?}"
    );
    stage.person_in(&pair.b.cwd, &confined(&mounts, "git lease restore"));
    assert_eq!(pair.of_b(), before);
}

#[test]
#[ignore]
fn privileged_doctor_names_a_sandbox_that_hides_the_hook_entries() {
    let stage = guarded();
    let agent = stage.session("x");
    let hidden = confined(
        &format!("mount --bind /dev/null {}/.claude/settings.local.json", stage.main.display()),
        "git lease doctor",
    );
    let ending = in_sandbox(&agent, &stage.script(&hidden));
    assert!(ending.code == 1 && ending.text.contains("from this sandbox"), "{ending:?}");
}

#[test]
fn a_sandboxs_empty_mount_point_is_no_work() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    pair.b.ok(&stage.script(": > .mcp.json && chmod 444 .mcp.json"));
    stage.settle();
    stage.person_in(&pair.b.cwd, "rm -f .mcp.json");
    pair.b.event("UserPromptSubmit");
    pair.assert_no_alarm();
    assert!(!stage.person("git lease log").contains(".mcp.json"));
}

#[test]
#[ignore]
fn privileged_a_command_that_cannot_write_changes_nothing_and_names_the_way_out() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    stage.settle();
    let intact = pair.of_b();
    stage.person(&pair.fill("GIT -C @B reset -q --hard HEAD~1"));
    let (line, damaged) = (pair.b.ok("git status").restore_line().unwrap(), pair.of_b());
    stage.settle();
    for (place, command) in
        [("@M/.git", &*line), ("@B", &line), ("@M/.git", "git lease restore"), ("@M/.git", "git lease doctor")]
    {
        let mount = pair.fill(&format!("mount --bind -o ro {place} {place}"));
        let ending = pair.b.bash(&stage.script(&confined(&mount, command))).unwrap();
        assert!(ending.code == 1 && ending.text.contains("ask the user to run it"), "{place}, {command}: {ending:?}");
        assert_eq!(pair.of_b(), damaged);
    }
    stage.person(&line);
    assert_eq!(pair.of_b(), intact);
}

#[test]
#[ignore]
fn privileged_a_script_in_geminis_sandbox_is_its_agents() {
    let stage = guarded();
    let (_pair, own) = (Pair::new(&stage), stage.add_worktree("own").unwrap());
    let call = json!({ "hook_event_name": "BeforeTool", "session_id": "s", "cwd": own, "tool_name": "run_shell_command", "tool_input": { "command": "./tool" } });
    finish(stage.command(GUARD, &own).args(["hook", "gemini"]), call.to_string().as_bytes()).unwrap();
    let stray = "unshare --pid --fork --mount-proc git update-ref refs/heads/b HEAD";
    assert!(stage.run(&own, &format!("GEMINI_CLI_IN_SHELL=1 {stray}")).unwrap().text.contains("rule: foreign-ref"));
    stage.person_in(&own, stray);
}

/// As Copilot runs them. Needs bubblewrap.
#[test]
#[ignore]
fn privileged_hooks_in_a_sandbox_each_keep_their_agent_and_its_work() {
    let stage = guarded();
    let (pair, own) = (Pair::new(&stage), stage.root.join("own"));
    stage.person("git worktree add -q ../own");
    let fire = |event: &str| {
        let payload = json!({ "hook_event_name": event, "session_id": "s", "cwd": own, "tool_name": "Write", "tool_input": { "path": "new.txt" } });
        let sandbox =
            pair.fill("bwrap --dev-bind / / --unshare-pid --proc /proc --die-with-parent --tmpfs @M/.claude/worktrees");
        stage.person_in(&own, &format!("echo '{payload}' | {sandbox} sh -c 'git-lease hook copilot'"));
    };
    stage.settle();
    for event in ["SessionStart", "UserPromptSubmit", "PreToolUse"] {
        fire(event);
    }
    stage.person_in(&own, "echo only copy > new.txt");
    fire("PostToolUse");
    stage.person_in(&own, "rm new.txt && git lease restore && test -e new.txt");
    fire("UserPromptSubmit");
    assert!(!stage.person("git lease log").contains("release"));
    pair.a.refused(&format!("rm {}/new.txt", own.display()), "foreign-worktree");
    assert!(!pair.b.ok("true").text.contains("git lease restore") && stage.status()["incidents"] == json!([]));
}
