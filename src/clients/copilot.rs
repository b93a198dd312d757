//! GitHub's Copilot CLI, in the dialect that PascalCase event names select.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::manifest::{Entries, manifest, shell_command};
use super::payload::{Payload, nested_reply};
use super::{Client, bare_event, user_dir};
use crate::model::{Event, Happening, Origin, Outcome, Reply, Tool};

pub struct Copilot;

impl Client for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn happening(&self, event: &str, payload: &Payload<'_>) -> Result<Option<Happening>> {
        if !matches!(event, "PreToolUse" | "PostToolUse" | "PostToolUseFailure") {
            return Ok(payload.lifecycle(event));
        }
        let (name, input) = (payload.text("tool_name")?, payload.object("tool_input"));
        let tool = match name.as_str() {
            "Bash" | "bash" => Tool::Shell(input.text("command")?),
            "powershell" => Tool::Opaque,
            "Write" | "Edit" if input.has("path") => {
                Tool::Edit { path: input.path("path")?, replaces: name == "Write" }
            }
            // A patch is reported as an edit too, with its text as the whole input or as one field.
            "Edit" | "apply_patch" => Tool::Patch(
                payload.text("tool_input").or_else(|_| input.text("input")).or_else(|_| input.text("patch"))?,
            ),
            _ => payload.other_tool(name),
        };
        Ok(Some(payload.call(tool, None, (event != "PreToolUse").then(Outcome::default))))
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
        Ok(Event { cwd: payload.cwd()?, reaches_model, reaches_user: false, ..base })
    }

    fn encode(&self, event: &str, reply: &Reply) -> Value {
        // It reads the nested form before a call only.
        if event == "PreToolUse" {
            nested_reply(event, reply).into()
        } else {
            json!({ "additionalContext": reply.for_model.join("\n") })
        }
    }

    fn user_file(&self) -> Option<PathBuf> {
        Some(user_dir("COPILOT_HOME", ".copilot")?.join("hooks/git-lease.json"))
    }

    fn entries(&self, executable: &str, _: &[String]) -> Entries {
        Entries::Whole(format!(
            "{:#}\n",
            manifest(include_str!("../../hooks/copilot.json"), &shell_command(executable, self.name()))
        ))
    }
}
