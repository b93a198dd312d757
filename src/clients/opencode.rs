//! OpenCode. It has plugins instead of hook commands, so the events come from `hooks/opencode.ts`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::manifest::Entries;
use super::payload::Payload;
use super::{Client, bare_event, user_dir};
use crate::model::{Event, Happening, Origin, Outcome, Reply, Tool};
use crate::os::shells;

pub struct OpenCode;

impl Client for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn happening(&self, event: &str, payload: &Payload<'_>) -> Result<Option<Happening>> {
        if !matches!(event, "PreToolUse" | "PostToolUse" | "PostToolUseFailure") {
            return Ok(payload.lifecycle(event));
        }
        let (name, input) = (payload.text("tool_name")?, payload.object("tool_input"));
        let (tool, dir) = match name.as_str() {
            "bash" => {
                let dialect = shells::in_variable("SHELL").unwrap_or(shells::USUAL);
                (Tool::Shell { command: input.text("command")?, dialect }, input.path("workdir").ok())
            }
            "write" | "edit" | "multiedit" => {
                (Tool::Edit { path: input.path("filePath")?, replaces: name == "write" }, None)
            }
            "apply_patch" | "patch" => (Tool::Patch(input.text("patchText")?), None),
            _ => (payload.other_tool(name), None),
        };
        Ok(Some(payload.call(tool, dir, (event != "PreToolUse").then(Outcome::default))))
    }

    fn event(&self, event: &str, payload: &Payload<'_>, happening: Happening) -> Result<Event> {
        let mut caller = payload.caller(self.name(), payload.optional("pid")?)?;
        caller.origin = payload.id("parent_id").ok().map(|parent| Origin { parent: Some(parent), isolated: false });
        caller.shares_process = true;
        let cwd = payload.cwd()?;
        Ok(Event {
            project: Some(cwd.clone()),
            cwd,
            reaches_model: event == "PostToolUse",
            ..bare_event(caller, happening)
        })
    }

    fn encode(&self, _: &str, reply: &Reply) -> Vec<Value> {
        vec![json!({ "refusal": reply.refusal, "context": reply.for_model.join("\n"), "toasts": reply.for_user })]
    }

    fn user_file(&self) -> Option<PathBuf> {
        Some(user_dir("XDG_CONFIG_HOME", ".config")?.join("opencode/plugins/git-lease.ts"))
    }

    fn entries(&self, executable: &str, _: &[String]) -> Entries {
        Entries::Whole(
            include_str!("../../hooks/opencode.ts").replace(r#""git-lease""#, &json!(executable).to_string()),
        )
    }
}
