//! OpenAI's Codex CLI.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::manifest::{Entries, manifest, shell_command};
use super::payload::{Payload, nested_reply};
use super::{Client, bare_event, own_dir, user_dir};
use crate::model::{Caller, Event, Happening, Outcome, Reply, Tool};
use crate::os::files::canonical;
use crate::os::shells;

pub struct Codex;

impl Client for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn happening(&self, event: &str, payload: &Payload<'_>) -> Result<Option<Happening>> {
        if !matches!(event, "PreToolUse" | "PostToolUse") {
            return Ok(payload.lifecycle(event));
        }
        if payload.flag("review_only") || payload.flag("tool_target_is_remote") {
            return Ok(None);
        }
        let (name, input) = (payload.text("tool_name")?, payload.object("tool_input"));
        let tool = match name.as_str() {
            "Bash" => {
                Tool::Shell { command: input.text("command")?, dialect: shells::of_login().unwrap_or(shells::USUAL) }
            }
            "apply_patch" => Tool::Patch(input.text("command")?),
            _ => payload.other_tool(name),
        };
        // A call's `workdir` arrives as the event's cwd. The session's own directory is the hook's.
        let dir = Some(payload.cwd()?).filter(|dir| canonical(dir) != own_dir());
        Ok(Some(payload.call(tool, dir, (event == "PostToolUse").then(Outcome::default))))
    }

    fn event(&self, _: &str, payload: &Payload<'_>, happening: Happening) -> Result<Event> {
        let cwd = if matches!(happening, Happening::Start { .. }) { payload.cwd()? } else { own_dir() };
        // Interactive terminals share one background server, which runs all their hooks and shells.
        let caller = Caller { shares_process: true, ..payload.caller(self.name(), None)? };
        Ok(Event { cwd, ..bare_event(caller, happening) })
    }

    fn encode(&self, event: &str, reply: &Reply) -> Vec<Value> {
        vec![nested_reply(event, reply).into()]
    }

    fn user_file(&self) -> Option<PathBuf> {
        Some(user_dir("CODEX_HOME", ".codex")?.join("hooks.json"))
    }

    fn entries(&self, executable: &str, _: &[String]) -> Entries {
        Entries::Among(manifest(include_str!("../../hooks/codex.json"), &shell_command(executable, self.name())))
    }

    fn approval(&self) -> Option<&'static str> {
        Some("Codex skips a hook until you have approved it: start Codex and run /hooks")
    }
}
