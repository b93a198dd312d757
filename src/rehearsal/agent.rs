use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Ending, Stage, finish};
use crate::model::Id;

/// A client process, which lives until it is killed or dropped.
pub struct Client {
    process: Mutex<Child>,
    pub pid: u32,
    pub session: Mutex<String>,
    pub project: PathBuf,
    /// What the guard has told the user.
    pub user_heard: Mutex<Vec<String>>,
}

impl Client {
    pub fn kill(&self) {
        if let Ok(mut process) = self.process.lock() {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }

    pub fn session(&self) -> String {
        self.session.lock().map(|session| session.clone()).unwrap_or_default()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A main conversation, a subagent or a teammate.
#[derive(Clone)]
pub struct Actor<'a> {
    pub stage: &'a Stage,
    pub client: Arc<Client>,
    pub child: Option<String>,
    /// Where the client believes it to be.
    pub cwd: PathBuf,
}

impl<'a> Actor<'a> {
    /// Start a session in `dir` under this id, and give it its first prompt.
    pub fn start(stage: &'a Stage, dir: &Path, session: &str) -> Result<Self> {
        let process = stage.command("cat", dir).stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
        let client = Client {
            pid: process.id(),
            process: process.into(),
            session: session.to_owned().into(),
            project: dir.to_owned(),
            user_heard: Mutex::default(),
        };
        let actor = Self { stage, client: Arc::new(client), child: None, cwd: dir.to_owned() };
        actor.fire("SessionStart", json!({ "source": "startup" }))?;
        actor.fire("UserPromptSubmit", json!({}))?;
        Ok(actor)
    }

    /// The same agent, with a cwd that has drifted.
    pub fn at(&self, cwd: &Path) -> Self {
        Self { cwd: cwd.to_owned(), ..self.clone() }
    }

    fn own_file(&self, name: &str) -> PathBuf {
        self.stage.root.join(format!("home/{}-{name}", self.client.pid))
    }

    /// A program with the environment that the client gives its hooks and shells.
    fn command(&self, program: &str, dir: &Path) -> Command {
        let mut command = self.stage.command(program, if dir.exists() { dir } else { &self.stage.main });
        command.env("CLAUDECODE", "1").env("CLAUDE_PID", self.client.pid.to_string()).env("SHELL", &self.stage.shell);
        command
    }

    pub fn payload(&self, event: &str, fields: Value) -> Value {
        let mut payload = json!({ "hook_event_name": event, "session_id": self.client.session(), "cwd": self.cwd, "transcript_path": self.own_file("transcript.jsonl") });
        let child = self.child.iter().map(|id| ("agent_id".to_owned(), json!(id)));
        if let Some(all) = payload.as_object_mut() {
            all.extend(child.clone().chain(fields.as_object().cloned().unwrap_or_default()));
        }
        payload
    }

    /// The hooks that the settings have for an event.
    pub fn hooks(&self, event: &str) -> Vec<Command> {
        let files =
            [self.stage.root.join("home/.claude/settings.json"), self.stage.main.join(".claude/settings.local.json")];
        let settings = files.iter().filter_map(|file| {
            serde_json::from_str::<Value>(std::fs::read_to_string(file).ok()?.trim_start_matches('\u{feff}')).ok()
        });
        let groups = settings.flat_map(|settings| settings["hooks"][event].as_array().cloned().unwrap_or_default());
        let command = |hook: Value| {
            let mut command = self.command(hook["command"].as_str()?, &self.cwd);
            command
                .args(hook["args"].as_array()?.iter().filter_map(Value::as_str))
                .env("CLAUDE_PROJECT_DIR", &self.client.project);
            command.envs((event == "SessionStart").then(|| ("CLAUDE_ENV_FILE", self.own_file("env.sh"))));
            Some(command)
        };
        groups.flat_map(|group| group["hooks"].as_array().cloned().unwrap_or_default()).filter_map(command).collect()
    }

    pub fn fire(&self, event: &str, fields: Value) -> Result<Ending> {
        self.deliver(event, self.payload(event, fields).to_string().as_bytes())
    }

    /// Give the hooks of an event any input, and read their answers as the client does.
    pub fn deliver(&self, event: &str, input: &[u8]) -> Result<Ending> {
        let mut heard = Ending::default();
        // A hook whose program is missing blocks nothing.
        for ending in self.hooks(event).iter_mut().filter_map(|hook| finish(hook, input).ok()) {
            anyhow::ensure!(ending.code == 0, "the {event} hook exited with {}: {}", ending.code, ending.text);
            let answer: Value = if ending.text.is_empty() {
                Value::Null
            } else {
                serde_json::from_str(&ending.text).context(ending.text)?
            };
            let specific = &answer["hookSpecificOutput"];
            heard.refused |= specific["permissionDecision"] == "deny" || answer["decision"] == "block";
            let said = [&specific["permissionDecisionReason"], &answer["reason"], &specific["additionalContext"]];
            heard.text.extend(said.iter().filter_map(|text| text.as_str()).map(|text| format!("{text}\n")));
            if let (Some(message), Ok(mut all)) = (answer["systemMessage"].as_str(), self.client.user_heard.lock()) {
                all.push(message.to_owned());
            }
        }
        Ok(heard)
    }

    /// One tool call. `act` does the tool's work, and returns how that ended and the `tool_response`.
    pub fn call(&self, tool: &str, input: Value, act: impl FnOnce() -> Result<(Ending, Value)>) -> Result<Ending> {
        let mut fields = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": Id::random() });
        let before = self.fire("PreToolUse", fields.clone())?;
        if before.refused {
            return Ok(before);
        }
        let (ending, response) = act()?;
        let moved = response["worktreePath"].as_str().map(|path| self.at(Path::new(path)));
        fields["tool_response"] = response;
        let after = moved
            .as_ref()
            .unwrap_or(self)
            .fire(if ending.code == 0 { "PostToolUse" } else { "PostToolUseFailure" }, fields)?;
        Ok(Ending { refused: after.refused, code: ending.code, text: before.text + &ending.text + &after.text })
    }

    /// The shell that the client starts for a command.
    pub fn shell(&self, command: &str, dir: &Path) -> Command {
        let prelude = std::fs::read_to_string(self.own_file("env.sh")).unwrap_or_default();
        let mut shell = self.command(&self.stage.shell, dir);
        shell.args(["-c", &format!("{prelude}\n: && eval '{}' && :", command.replace('\'', r#"'"'"'"#))]);
        shell
    }

    pub fn bash(&self, command: &str) -> Result<Ending> {
        self.call("Bash", json!({ "command": command }), || {
            Ok((finish(&mut self.shell(command, &self.cwd), b"")?, json!({})))
        })
    }

    pub fn write(&self, path: impl AsRef<Path>, content: &str) -> Result<Ending> {
        let path = self.cwd.join(path);
        self.call("Write", json!({ "file_path": path, "content": content }), || {
            std::fs::create_dir_all(path.parent().context("a file lies in a directory")?)?;
            std::fs::write(&path, content)?;
            Ok((Ending::default(), json!({})))
        })
    }

    /// Start a child that the client puts in `cwd`. An id with a dash in it is a teammate's.
    pub fn spawn(&self, id: &str, isolated: bool, cwd: &Path) -> Result<Self> {
        let child = Self { child: Some(id.to_owned()), ..self.at(cwd) };
        self.call("Agent", if isolated { json!({ "isolation": "worktree" }) } else { json!({}) }, || {
            child.fire("SubagentStart", json!({}))?;
            let dir = self.own_file("transcript").join("subagents");
            std::fs::create_dir_all(&dir)?;
            std::fs::write(
                dir.join(format!("agent-{id}.meta.json")),
                json!({ "parentAgentId": self.child, "spawnedWithWorktree": isolated }).to_string(),
            )?;
            Ok((Ending::default(), json!({ "agentId": id })))
        })?;
        Ok(child)
    }
}
