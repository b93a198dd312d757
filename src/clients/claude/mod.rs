//! Claude Code.

mod local;
pub mod shell;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use local::{mend, set_excluded};
use serde_json::{Value, json};

use super::manifest::{Entries, manifest};
use super::payload::{Payload, nested_reply};
use super::settings::Switch;
use super::{Client, bare_event, own_dir, user_dir};
use crate::guard::worktree_around;
use crate::model::{Caller, Dialect, Event, Happening, Origin, Outcome, Reply, Tool, ToolCall};
use crate::os::{files, shells};

/// The one project file that loads in every worktree and subdirectory, and that projects do not track.
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

pub struct Claude;

fn client_pid() -> Option<u32> {
    std::env::var("CLAUDE_PID").ok()?.parse().ok()
}

/// The client runs the user's shell if that is bash or zsh, and otherwise prefers zsh.
fn dialect() -> Dialect {
    let named = shells::in_variable("CLAUDE_CODE_SHELL").or_else(|| shells::in_variable("SHELL"));
    named.unwrap_or_else(|| if shells::is_zsh_installed() { Dialect::Zsh } else { Dialect::Bash })
}

/// Copilot and Cursor also run Claude Code's hooks, with other fields and other ideas of a reply.
pub fn is_another_client() -> bool {
    ["COPILOT_CLI", "CURSOR_VERSION"].iter().any(|name| std::env::var_os(name).is_some())
        && std::env::var_os("CLAUDE_PROJECT_DIR").is_some()
}

impl Client for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn happening(&self, event: &str, payload: &Payload<'_>) -> Result<Option<Happening>> {
        // Either client may itself have been started by Claude Code, or have started it, so the payload decides.
        if payload.has("cursor_version")
            || (is_another_client() && (payload.has("timestamp") || client_pid().is_none()))
        {
            return Ok(None);
        }
        let (input, response) = (payload.object("tool_input"), payload.object("tool_response"));
        let outcome = match event {
            "PreToolUse" => None,
            "PostToolUse" | "PostToolUseFailure" => Some(Outcome {
                failed: event != "PostToolUse",
                background: event == "PostToolUse"
                    && (response.has("backgroundTaskId")
                        || input.flag("run_in_background")
                        || payload.is("tool_name", "Monitor")),
                entered: response.path("worktreePath").ok().map(|path| (path, own_dir())),
            }),
            _ => return Ok(payload.lifecycle(event)),
        };
        let name = payload.text("tool_name")?;
        let tool = match name.as_str() {
            "Monitor" if !input.has("command") && input.has("ws") => return Ok(None),
            "Bash" | "Monitor" => Tool::Shell { command: input.text("command")?, dialect: dialect() },
            "PowerShell" => Tool::Opaque,
            "Write" | "Edit" | "MultiEdit" => Tool::Edit { path: input.path("file_path")?, replaces: name == "Write" },
            "NotebookEdit" => Tool::Edit { path: input.path("notebook_path")?, replaces: false },
            "EnterWorktree" if input.has("path") => {
                Tool::Enter { path: payload.cwd()?.join(input.path("path")?), resets: None }
            }
            "EnterWorktree" => {
                let name = input.optional::<String>("name")?.unwrap_or_default().replace('/', "+");
                Tool::Enter {
                    path: Path::new(".claude/worktrees").join(&name),
                    resets: Some(format!("worktree-{name}")),
                }
            }
            "ExitWorktree" => Tool::Exit { removes: input.is("action", "remove") },
            "Agent" | "Task" => Tool::Spawn { isolated: input.is("isolation", "worktree") },
            "TaskStop" => Tool::StopTask(input.text("task_id").unwrap_or_default()),
            _ => payload.other_tool(name),
        };
        Ok(Some(payload.call(tool, None, outcome)))
    }

    fn event(&self, event: &str, payload: &Payload<'_>, happening: Happening) -> Result<Event> {
        let mut caller = Caller { claims: true, ..payload.caller(self.name(), client_pid())? };
        if let Some(child) = &caller.child {
            // A subagent's id is `a` and sixteen digits. A teammate's has its name in between.
            caller.label = child
                .strip_prefix('a')
                .and_then(|rest| rest.rsplit_once('-'))
                .filter(|(_, digits)| digits.len() == 16)
                .map(|(name, _)| name.to_owned());
            caller.teammate = caller.label.is_some();
            caller.origin = payload.path("transcript_path").ok().and_then(|transcript| origin(&transcript, child));
        }
        let base = bare_event(caller, happening);
        // The client ignores what a hook answers to this one.
        let reaches_user = base.reaches_user && event != "StopFailure";
        Ok(Event { cwd: payload.cwd()?, reaches_user, ..base })
    }

    fn encode(&self, event: &str, reply: &Reply) -> Vec<Value> {
        vec![nested_reply(event, reply).into()]
    }

    fn follow_up(&self, event: &Event) {
        match &event.happening {
            // Without the line, git's hook knows the session but not the agent, and the user is told.
            Happening::Start { .. } => _ = shell::add_claim_line(event),
            Happening::After(ToolCall { tool: Tool::Edit { path, .. }, .. }, _) if path.ends_with(LOCAL_SETTINGS) => {
                if let Some(at) = worktree_around(path) {
                    let _ = mend(at.common_dir(), None);
                }
            }
            _ => {}
        }
    }

    fn project_file(&self) -> Option<&'static str> {
        Some(LOCAL_SETTINGS)
    }

    fn user_file(&self) -> Option<PathBuf> {
        Some(user_dir("CLAUDE_CONFIG_DIR", ".claude")?.join("settings.json"))
    }

    fn off_switch(&self) -> Option<Switch> {
        Some(Switch {
            key: "/disableAllHooks",
            off: true,
            files: &[LOCAL_SETTINGS, ".claude/settings.json"],
            user_file: self.user_file(),
        })
    }

    fn entries(&self, executable: &str, tools: &[String]) -> Entries {
        let mut hooks = manifest(include_str!("../../../hooks/claude/hooks/hooks.json"), executable);
        let patterns = tools
            .iter()
            .filter(|tool| !tool.starts_with("mcp__"))
            .map(|tool| tool.replace(|c: char| !c.is_alphanumeric() && !"_-*".contains(c), ".").replace('*', ".*"));
        let further: String = patterns.flat_map(|pattern| ["|".to_owned(), pattern]).collect();
        for group in hooks["hooks"]
            .as_object_mut()
            .into_iter()
            .flat_map(|events| events.values_mut())
            .map(|groups| &mut groups[0])
        {
            // Copilot runs this instead of `command`. It blocks every tool if a hook's program is missing.
            group["hooks"][0]["bash"] = json!("true");
            if let Some(Value::String(matcher)) = group.get_mut("matcher") {
                matcher.push_str(&further);
            }
        }
        Entries::Among(hooks)
    }
}

/// No event names a child's parent. This file of the client's does, from the child's first call on.
fn origin(transcript: &Path, child: &str) -> Option<Origin> {
    let text = String::from_utf8(
        files::read_small(transcript.with_extension("").join(format!("subagents/agent-{child}.meta.json"))).ok()?,
    )
    .ok()?;
    let meta = Payload::parse(&text).ok()?;
    let has_own_worktree = meta.path("worktreePath").is_ok_and(|path| path.ends_with(format!("agent-{child}")));
    Some(Origin {
        parent: meta.text("parentAgentId").ok(),
        isolated: meta.flag("spawnedWithWorktree") || has_own_worktree,
    })
}
