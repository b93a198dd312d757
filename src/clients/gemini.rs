//! Google's Gemini CLI. Its subagents look exactly like their parent, so a session is one agent.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::manifest::{Entries, manifest, shell_command};
use super::payload::{Payload, nested_reply};
use super::settings::Switch;
use super::{Client, bare_event, user_dir};
use crate::model::{Dialect, Event, Happening, Outcome, Reply, Tool};

pub struct Gemini;

impl Client for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn before_event(&self) -> &'static str {
        "BeforeTool"
    }

    fn happening(&self, event: &str, payload: &Payload<'_>) -> Result<Option<Happening>> {
        match event {
            "BeforeTool" | "AfterTool" => {}
            "BeforeAgent" => return Ok(Some(Happening::Prompt)),
            "AfterAgent" => return Ok(Some(Happening::Stop)),
            _ => return Ok(payload.lifecycle(event)),
        }
        let (name, input) = (payload.text("tool_name")?, payload.object("tool_input"));
        let (tool, dir) = match name.as_str() {
            // Whatever the user's shell is.
            "run_shell_command" => {
                (Tool::Shell { command: input.text("command")?, dialect: Dialect::Bash }, input.path("dir_path").ok())
            }
            "write_file" | "replace" => {
                (Tool::Edit { path: input.path("file_path")?, replaces: name == "write_file" }, None)
            }
            _ => (payload.other_tool(name), None),
        };
        let background =
            input.flag("is_background") || payload.mentions("tool_response", "Command moved to background");
        Ok(Some(payload.call(tool, dir, (event == "AfterTool").then(|| Outcome { background, ..Outcome::default() }))))
    }

    fn event(&self, event: &str, payload: &Payload<'_>, happening: Happening) -> Result<Event> {
        let base = bare_event(payload.caller(self.name(), None)?, happening);
        Ok(Event { cwd: payload.cwd()?, reaches_model: base.reaches_model && event != "BeforeTool", ..base })
    }

    fn encode(&self, event: &str, reply: &Reply) -> Vec<Value> {
        let mut answer = nested_reply(event, reply);
        answer.entry("decision").and_modify(|decision| *decision = json!("deny"));
        vec![answer.into()]
    }

    fn user_file(&self) -> Option<PathBuf> {
        Some(user_dir("GEMINI_CLI_HOME", "")?.join(".gemini/settings.json"))
    }

    fn off_switch(&self) -> Option<Switch> {
        Some(Switch {
            key: "/hooksConfig/enabled",
            off: false,
            files: &[".gemini/settings.json"],
            user_file: self.user_file(),
        })
    }

    fn entries(&self, executable: &str, _: &[String]) -> Entries {
        Entries::Among(manifest(include_str!("../../hooks/gemini.json"), &shell_command(executable, self.name())))
    }

    fn approval(&self) -> Option<&'static str> {
        Some(
            "Gemini asks you to trust each worktree, and switches git's hook files off: stopping its scripts takes git 2.54",
        )
    }
}
