//! GitHub's Copilot CLI, in the dialect that PascalCase event names select.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::manifest::{Entries, manifest, shell_command};
use super::payload::{Payload, nested_reply};
use super::settings::Switch;
use super::{Client, bare_event, user_dir};
use crate::model::{Dialect, Event, Happening, Origin, Outcome, Reply, Tool};

pub struct Copilot;

impl Client for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn happening(&self, event: &str, payload: &Payload<'_>) -> Result<Option<Happening>> {
        // `/clear` ends a session just as `/exit` does. Whether the process lives on tells the two apart.
        if event == "SessionEnd" && payload.is("reason", "user_exit") {
            return Ok(Some(Happening::End { cleared: true }));
        }
        if !matches!(event, "PreToolUse" | "PostToolUse" | "PostToolUseFailure") {
            return Ok(payload.lifecycle(event));
        }
        let (name, input) = (payload.text("tool_name")?, payload.object("tool_input"));
        let tool = match name.as_str() {
            // Whatever the user's shell is.
            "Bash" => Tool::Shell { command: input.text("command")?, dialect: Dialect::Bash },
            // Its `str_replace_editor` is reported as an edit, whatever it does.
            "Edit" if input.is("command", "view") => return Ok(None),
            "Write" | "Edit" if input.has("path") => {
                Tool::Edit { path: input.path("path")?, replaces: name == "Write" || input.is("command", "create") }
            }
            // A patch is reported as an edit too, with its text as the whole input or as one field.
            "Edit" | "apply_patch" => Tool::Patch(
                payload.text("tool_input").or_else(|_| input.text("input")).or_else(|_| input.text("patch"))?,
            ),
            _ => payload.other_tool(name),
        };
        // Any command that outlasts its `initial_wait` runs on.
        let background = input.is("mode", "async") || payload.mentions("tool_result", "is still running after");
        Ok(Some(payload.call(
            tool,
            None,
            (event != "PreToolUse").then(|| Outcome { background, ..Outcome::default() }),
        )))
    }

    fn event(&self, _: &str, payload: &Payload<'_>, happening: Happening) -> Result<Event> {
        let mut caller = payload.caller(self.name(), None)?;
        // A subagent gives its own id as that of the session.
        if let Ok(parent) = payload.id("parent_agent_id") {
            (caller.session, caller.origin) = (parent, Some(Origin::default()));
        }
        caller.child.take_if(|child| *child == caller.session);
        let base = bare_event(caller, happening);
        let reaches_model = base.reaches_model && !matches!(base.happening, Happening::Prompt);
        Ok(Event { cwd: payload.cwd()?, reaches_model, ..base })
    }

    fn encode(&self, event: &str, reply: &Reply) -> Vec<Value> {
        let progress = reply.for_user.iter().map(|text| json!({ "type": "progress", "message": text }));
        // It reads the nested form before a call only.
        let answer = if event == "PreToolUse" {
            nested_reply(event, &Reply { for_user: Vec::new(), ..reply.clone() }).into()
        } else {
            json!({ "additionalContext": reply.for_model.join("\n") })
        };
        progress.chain([answer]).collect()
    }

    fn user_file(&self) -> Option<PathBuf> {
        Some(user_dir("COPILOT_HOME", ".copilot")?.join("hooks/git-lease.json"))
    }

    fn off_switch(&self) -> Option<Switch> {
        Some(Switch {
            key: "/disableAllHooks",
            off: true,
            files: &[".github/copilot/settings.local.json", ".github/copilot/settings.json"],
            user_file: user_dir("COPILOT_HOME", ".copilot").map(|dir| dir.join("settings.json")),
        })
    }

    fn entries(&self, executable: &str, _: &[String]) -> Entries {
        Entries::Whole(format!(
            "{:#}\n",
            manifest(include_str!("../../hooks/copilot.json"), &shell_command(executable, self.name()))
        ))
    }
}
