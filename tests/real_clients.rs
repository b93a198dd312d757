//! The real Claude Code and Codex, driven by a scripted model. This is the alarm for a client that changes how an
//! agent's identity reaches git.
//!
//! `.ci/run` puts the clients on `PATH` and runs these in a network namespace that has only loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use crate::support::*;

/// Serve `answer` as server-sent events. Returns the address, and the requests as they come.
fn model(answer: impl Fn(&Value) -> Vec<Value> + Send + 'static) -> (String, Arc<Mutex<Vec<Value>>>) {
    let interfaces = std::fs::read_to_string("/proc/net/dev").unwrap();
    assert!(
        interfaces.lines().skip(2).all(|line| line.trim_start().starts_with("lo:")),
        "a real client must have no network"
    );
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (address, seen) = (format!("http://{}", listener.local_addr().unwrap()), requests.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let headers: Vec<String> =
                reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let length =
                headers.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
            let request: Value = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
            let body: String = answer(&request)
                .iter()
                .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
                .collect();
            seen.lock().unwrap().push(request);
            let _ = write!(
                stream,
                "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    (address, requests)
}

/// Own work, a command that the tool hook must refuse, and a script that git's hook must refuse.
fn commands(pair: &Pair) -> [String; 3] {
    [
        "git commit -q --allow-empty -m 'by the real client'".to_owned(),
        "git branch -f spare main".to_owned(),
        pair.stage.script("git update-ref refs/heads/b HEAD"),
    ]
}

/// Returns the agent that git's hook took for the one acting.
fn assert_guarded(pair: &Pair, before: &Picture, requests: &Mutex<Vec<Value>>, ending: &Ending) -> String {
    let told =
        requests.lock().unwrap().iter().map(|request| request.to_string().matches("rule: foreign-ref").count()).max();
    assert_eq!(told, Some(2), "{ending:?}");
    assert_eq!(pair.of_b(), *before);
    assert!(pair.stage.person("git log --all --format=%s").contains("by the real client"));
    let log: Value = serde_json::from_str(&pair.stage.person("git lease log --json")).unwrap();
    let denials: Vec<&Value> = log
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["kind"] == "denial")
        .map(|entry| &entry["agents"][0])
        .collect();
    assert_eq!(denials[0], denials[1]);
    denials[0].as_str().unwrap().to_owned()
}

type ToolCall = (&'static str, Value);

fn bash(command: &str) -> ToolCall {
    ("Bash", json!({ "command": command }))
}

fn isolated_subagent() -> ToolCall {
    let input = json!({ "description": "work", "prompt": "[[child]]", "subagent_type": "general-purpose", "isolation": "worktree", "run_in_background": false });
    ("Agent", input)
}

/// Run Claude Code with a model that makes the calls of `main`, and in a subagent those of `child`.
fn claude_code(
    stage: &Stage,
    flags: &[&str],
    main: Vec<ToolCall>,
    child: Vec<ToolCall>,
) -> (Ending, Arc<Mutex<Vec<Value>>>) {
    let (address, requests) = model(move |request| {
        let conversation = request["messages"].to_string();
        let done = conversation.matches(r#""type":"tool_result""#).count();
        let (who, calls) = if conversation.contains("[[main]]") { ("main", &main) } else { ("child", &child) };
        let call = calls.get(done);
        let (block, delta, reason) =
            match call.filter(|_| request["tools"].as_array().is_some_and(|tools| !tools.is_empty())) {
                Some((tool, input)) => (
                    json!({ "type": "tool_use", "id": format!("toolu_{who}{done}"), "name": tool, "input": {} }),
                    json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
                    "tool_use",
                ),
                None => {
                    (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": "done" }), "end_turn")
                }
            };
        let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
        vec![
            json!({ "type": "message_start", "message": { "id": format!("msg_{}", conversation.len()), "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage } }),
            json!({ "type": "content_block_start", "index": 0, "content_block": block }),
            json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
            json!({ "type": "message_stop" }),
        ]
    });
    let mut claude = stage.command("timeout", &stage.main);
    claude.args(["120", "claude", "-p", "--permission-mode", "acceptEdits", "--allowedTools", "Bash,EnterWorktree"]);
    claude.args(flags).envs([
        ("ANTHROPIC_BASE_URL", address.as_str()),
        ("ANTHROPIC_API_KEY", "dummy"),
        ("SHELL", "/bin/bash"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("ENABLE_TOOL_SEARCH", "false"),
    ]);
    (finish(&mut claude, b"[[main]]").unwrap(), requests)
}

/// The set-ups that lead to each way of arming git's hook before git 2.54. From then on all lead to the declared hook.
const SETUPS: [&str; 4] = [
    "true",
    "git config core.hooksPath .husky/_",
    "printf '#!/bin/sh\\ncat > /dev/null\\n' > .git/hooks/reference-transaction && chmod +x .git/hooks/*",
    "git config extensions.worktreeConfig true && git config --worktree core.hooksPath .husky/_",
];

#[test]
#[ignore]
fn claude_code_makes_worktrees_and_names_its_subagent_however_gits_hook_is_armed() {
    each(&SETUPS, |setup| {
        let stage = guarded();
        stage.person(setup);
        let pair = Pair::new(&stage);
        let claimed = stage.script("test -n \"${GIT_LEASE_CALL%%:*}\" && touch \"$TMPDIR/claimed\"");
        let (before, child) =
            (pair.of_b(), commands(&pair).iter().chain([&claimed]).map(|command| bash(command)).collect());
        let main = vec![isolated_subagent(), ("EnterWorktree", json!({ "name": "entered" }))];
        let (ending, requests) = claude_code(&stage, &[], main, child);
        assert!(
            assert_guarded(&pair, &before, &requests, &ending).contains('/'),
            "the parent was taken for its subagent"
        );
        assert!(stage.root.join("tmp/claimed").exists(), "the shell did not claim its call");
        let (ending, _) = claude_code(&stage, &["--worktree", "started"], Vec::new(), Vec::new());
        let made = stage.person("git worktree list");
        assert!(
            ["agent-", "entered", "started"].iter().all(|name| made.contains(&format!("worktrees/{name}"))),
            "{made}\n{ending:?}"
        );
    });
}

/// Needs bubblewrap and socat.
#[test]
#[ignore]
fn claude_codes_sandbox_is_guarded_and_cannot_write_what_git_runs() {
    let stage = guarded();
    stage.person(SETUPS[2]);
    stage.person(r#"mkdir -p ~/.claude && echo '{"sandbox": {"enabled": true, "failIfUnavailable": true}}' > ~/.claude/settings.json"#);
    let pair = Pair::new(&stage);
    let [own, typed, script] = commands(&pair);
    let writable = stage.script(
        "find .git/hooks/.git-lease .git/config -writable ! -type l > found.txt && git lease doctor >> found.txt",
    );
    // The script comes first, since the client starts a shell of its own before a session's first command.
    let (before, main) = (pair.of_b(), [script, typed, own, writable].iter().map(|command| bash(command)).collect());
    let (ending, requests) = claude_code(&stage, &[], main, Vec::new());
    assert_guarded(&pair, &before, &requests, &ending);
    let found = stage.person("cat found.txt");
    assert!(found.contains("rehearsal") && found.lines().all(|line| line.starts_with("ok")), "{found}");
    assert_eq!(stage.person("find .git -name '*quarantine*'"), "", "the sandbox distrusts a file of the guard's");
    pair.assert_no_alarm();
}

#[test]
#[ignore]
fn codex_names_its_thread_to_gits_hook() {
    let stage = guarded();
    let pair = Pair::new(&stage);
    let named = stage.script("echo $CODEX_THREAD_ID > \"$TMPDIR/thread\"");
    let (before, calls) = (pair.of_b(), [&commands(&pair)[..], &[named]].concat());
    let (address, requests) = model(move |request| {
        let done = request["input"].to_string().matches(r#""type":"function_call_output""#).count();
        let item = match calls.get(done) {
            Some(command) => {
                json!({ "type": "function_call", "call_id": format!("call_{done}"), "name": "exec_command", "arguments": json!({ "cmd": command, "login": false }).to_string() })
            }
            None => {
                json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "done" }] })
            }
        };
        let response = json!({ "id": format!("response_{done}") });
        vec![
            json!({ "type": "response.created", "response": response }),
            json!({ "type": "response.output_item.done", "item": item }),
            json!({ "type": "response.completed", "response": response }),
        ]
    });
    stage.person("git lease init --client codex");
    let provider = format!("name = 'mock'\nbase_url = '{address}/v1'\nwire_api = 'responses'\nenv_key = 'MOCK_KEY'\n");
    std::fs::write(
        stage.root.join("home/.codex/config.toml"),
        format!("model = 'gpt-5.5'\nmodel_provider = 'mock'\n[model_providers.mock]\n{provider}"),
    )
    .unwrap();
    let mut codex = stage.command("timeout", &stage.add_worktree("own").unwrap());
    codex.args([
        "120",
        "codex",
        "exec",
        "--dangerously-bypass-approvals-and-sandbox",
        "--dangerously-bypass-hook-trust",
        "go",
    ]);
    let ending = finish(codex.env("MOCK_KEY", "dummy"), b"").unwrap();
    let thread = stage.person("cat $TMPDIR/thread");
    assert_eq!(assert_guarded(&pair, &before, &requests, &ending), format!("codex-{}", &thread[thread.len() - 4..]));
}
