//! The other clients' dialects, through the commands that `init` installs.

use crate::support::*;

fn hook(stage: &Stage, client: &str, dir: &std::path::Path, payload: &Value) -> Value {
    let file = |name: &str| {
        serde_json::from_slice::<Value>(&std::fs::read(stage.root.join("home").join(name)).unwrap()).unwrap()
    };
    let command = match client {
        "codex" => file(".codex/hooks.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"].clone(),
        "gemini" => file(".gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0]["command"].clone(),
        "copilot" => file(".copilot/hooks/git-lease.json")["hooks"]["PreToolUse"][0]["bash"].clone(),
        _ => json!(format!("git-lease hook {client}")),
    };
    let ending =
        finish(stage.command("sh", dir).args(["-c", command.as_str().unwrap()]), payload.to_string().as_bytes())
            .unwrap();
    assert_eq!(ending.code, 0, "{ending:?}");
    serde_json::from_str(ending.text.lines().last().unwrap_or_default()).unwrap_or_default()
}

#[test]
fn each_client_is_refused_in_its_own_dialect() {
    let stage = guarded();
    stage.person("git lease init --client codex --client gemini --client copilot --client opencode");
    let pair = Pair::new(&stage);
    let (b, nested) = (&pair.b.cwd, "/hookSpecificOutput/permissionDecisionReason");
    let patch = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: ../b/app.txt\n*** End Patch";
    let cases = [
        ("codex", nested, json!({ "tool_name": "Bash", "cwd": b, "tool_input": { "command": "git reset --hard" } })),
        ("codex", nested, json!({ "tool_name": "apply_patch", "tool_input": { "command": patch } })),
        (
            "gemini",
            "/reason",
            json!({ "hook_event_name": "BeforeTool", "tool_name": "run_shell_command", "tool_input": { "command": "git add .", "dir_path": "../b" } }),
        ),
        (
            "gemini",
            "/reason",
            json!({ "hook_event_name": "BeforeTool", "tool_name": "replace", "tool_input": { "file_path": "../b/app.txt" } }),
        ),
        ("copilot", nested, json!({ "tool_name": "Write", "tool_input": { "path": b.join("app.txt") } })),
        ("copilot", nested, json!({ "tool_name": "Edit", "tool_input": patch })),
        (
            "opencode",
            "/refusal",
            json!({ "tool_name": "bash", "tool_input": { "command": "rm app.txt", "workdir": b } }),
        ),
        ("opencode", "/refusal", json!({ "tool_name": "apply_patch", "tool_input": { "patchText": patch } })),
    ];
    let own = stage.add_worktree("own").unwrap();
    for (client, reason, fields) in &cases {
        let mut payload = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "cwd": own });
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let answer = hook(&stage, client, &own, &payload);
        assert!(
            answer.pointer(reason).and_then(Value::as_str).is_some_and(|text| text.contains("rule: foreign-worktree")),
            "{client}: {answer}"
        );
    }
    stage.person("rm ../path/git-lease");
    for client in ["codex", "gemini", "copilot"] {
        assert_eq!(hook(&stage, client, &own, &json!({})), Value::Null);
    }
}

#[test]
fn a_command_that_runs_on_in_the_background_is_still_its_agents() {
    let stage = guarded();
    stage.person("git lease init --client copilot");
    let (_pair, own) = (Pair::new(&stage), stage.add_worktree("own").unwrap());
    let stray = || stage.run(&own, "COPILOT_AGENT_SESSION_ID=s git update-ref refs/heads/b HEAD").unwrap();
    let fire = |event: &str, tool: &str, input: Value| {
        let result = json!({ "text_result_for_llm": "<command with shellId: 1 is still running after 30 seconds>" });
        let payload = json!({ "hook_event_name": event, "session_id": "s", "cwd": own, "tool_name": tool, "tool_input": input, "tool_result": result });
        finish(stage.command(GUARD, &own).args(["hook", "copilot"]), payload.to_string().as_bytes()).unwrap().text
    };
    for event in ["PreToolUse", "PostToolUse"] {
        fire(event, "Bash", json!({ "command": "./slow" }));
    }
    assert!(stray().text.contains("rule: foreign-ref"));
    assert_eq!(fire("PreToolUse", "Edit", json!({ "command": "view", "path": "../b/app.txt" })), "");
    fire("Stop", "", json!({}));
    assert!(stray().is_ok());
    let told = fire("UserPromptSubmit", "", json!({}));
    assert!(told.starts_with(r#"{"type":"progress""#) && told.contains("git lease restore"), "{told}");
}

#[test]
fn user_level_hooks_do_nothing_in_other_repositories() {
    let stage = unguarded();
    stage.person("git clone -q . ../other && git lease init --client codex");
    let other = stage.root.join("other");
    hook(&stage, "codex", &other, &json!({ "hook_event_name": "SessionStart", "session_id": "s", "cwd": other }));
    assert!(!other.join(".git/lease").exists());
}

#[test]
fn copilot_and_cursor_pass_through_claudes_hooks_unseen() {
    let stage = guarded();
    let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "cwd": stage.main, "tool_name": "Write", "tool_input": { "path": "x" } });
    for (variable, args) in
        [("COPILOT_CLI", &["hook", "claude"][..]), ("CURSOR_VERSION", &["hook", "claude"]), ("COPILOT_CLI", &[])]
    {
        let mut command = stage.command(GUARD, &stage.main);
        let ending = finish(
            command.args(args).env(variable, "1").env("CLAUDE_PROJECT_DIR", &stage.main),
            event.to_string().as_bytes(),
        )
        .unwrap();
        assert_eq!((ending.code, ending.text.as_str()), (0, ""));
    }
    assert_eq!(stage.status()["agents"], json!([]));
}

#[test]
fn copilots_leases_survive_its_clear_and_end_with_its_exit() {
    let stage = guarded();
    let own = stage.add_worktree("own").unwrap();
    let fire = |event: &str, session: &str| {
        let payload = json!({ "hook_event_name": event, "session_id": session, "cwd": own, "source": "new", "reason": "user_exit" });
        format!("echo '{payload}' | git-lease hook copilot")
    };
    let cleared = [fire("SessionStart", "old"), fire("SessionEnd", "old"), fire("SessionStart", "new")].join("; ");
    let script = format!("{cleared}; git lease status; {}", fire("SessionEnd", "new"));
    std::fs::write(stage.root.join("client.sh"), script).unwrap();
    // Any program that is no shell stands for the client's process.
    let status = stage.person(r#"perl -e 'system "sh", "../client.sh"'"#);
    assert!(status.contains("copilot-old") && !status.contains("copilot-new"), "{status}");
    stage.settle();
    assert!(!stage.person("ls .git/hooks; cat .git/config").contains("reference-transaction"));
}

#[test]
fn a_command_is_read_as_its_clients_shell_reads_it() {
    let stage = guarded();
    let (_pair, own) = (Pair::new(&stage), stage.add_worktree("own").unwrap());
    // Only bash splits the value into two paths.
    let input = json!({ "command": "FILES='a.txt ../b/notes.txt'; rm $FILES" });
    for (client, event, tool, variables, splits) in [
        ("gemini", "BeforeTool", "run_shell_command", "SHELL=/bin/zsh", true),
        ("copilot", "PreToolUse", "Bash", "SHELL=/bin/zsh", true),
        ("opencode", "PreToolUse", "bash", "SHELL=/bin/zsh", false),
        ("opencode", "PreToolUse", "bash", "SHELL=/bin/bash", true),
        ("claude", "PreToolUse", "Bash", "SHELL=/bin/zsh", false),
        ("claude", "PreToolUse", "Bash", "SHELL=/bin/zsh CLAUDE_CODE_SHELL=/bin/bash", true),
    ] {
        let payload =
            json!({ "hook_event_name": event, "session_id": "s", "cwd": own, "tool_name": tool, "tool_input": input });
        let mut hook = stage.command("env", &own);
        let answer =
            finish(hook.args(variables.split(' ')).args([GUARD, "hook", client]), payload.to_string().as_bytes());
        assert_eq!(answer.unwrap().text.contains("rule: foreign-worktree"), splits, "{client}, {variables}");
    }
}
