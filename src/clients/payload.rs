//! A JSON object whose fields are parsed only when they are asked for.
//!
//! Most of an event is file content and tool output. Leaving that unread saves time, and such text may hold
//! half of a surrogate pair, which is no valid string.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use gix::bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::model::{Caller, Happening, Outcome, Reply, Tool, ToolCall, digest};
use crate::os::process;

/// Events beyond this are refused unread. The largest real ones are a few megabytes.
pub const MOST_EVENT_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Payload<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Payload<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        ensure!(text.len() <= MOST_EVENT_BYTES, "the event is larger than {} MiB", MOST_EVENT_BYTES >> 20);
        Ok(Self(serde_json::from_str(text.trim_start_matches('\u{feff}')).context("the event is no JSON object")?))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|raw| raw.get() != "null")
    }

    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.0.get(key).map_or(Ok(None), |raw| {
            serde_json::from_str(raw.get()).with_context(|| format!("the field {key} is malformed"))
        })
    }

    pub fn text(&self, key: &str) -> Result<String> {
        self.optional(key)?.with_context(|| format!("the field {key} is missing"))
    }

    pub fn is(&self, key: &str, value: &str) -> bool {
        self.text(key).is_ok_and(|text| text == value)
    }

    pub fn flag(&self, key: &str) -> bool {
        self.optional(key).is_ok_and(|flag| flag == Some(true))
    }

    pub fn path(&self, key: &str) -> Result<PathBuf> {
        let text = self.text(key)?;
        ensure!(!text.is_empty() && !text.contains('\0'), "the field {key} is no path");
        Ok(text.into())
    }

    pub fn cwd(&self) -> Result<PathBuf> {
        self.path("cwd").ok().filter(|cwd| cwd.is_absolute()).context("the field cwd is no absolute path")
    }

    /// Whether a field, however it is nested, has these words near its start or end, where a client puts its own.
    pub fn mentions(&self, key: &str, words: &str) -> bool {
        const NEAR: usize = 2048;
        let raw = self.0.get(key).map_or(&[][..], |raw| raw.get().as_bytes());
        [&raw[..raw.len().min(NEAR)], &raw[raw.len().saturating_sub(NEAR)..]]
            .iter()
            .any(|part| part.contains_str(words))
    }

    /// An object inside this one. Anything else counts as an empty one.
    pub fn object(&self, key: &str) -> Payload<'a> {
        self.0.get(key).and_then(|raw| Self::parse(raw.get()).ok()).unwrap_or_default()
    }

    /// Ids end up in file names and messages.
    pub fn id(&self, key: &str) -> Result<String> {
        let id = self.text(key)?;
        ensure!(
            !id.is_empty() && id.len() <= 256 && !id.contains(|c: char| c.is_control() || c == '/'),
            "the field {key} is no valid id"
        );
        Ok(id)
    }

    /// The caller, by the fields that most clients share.
    pub fn caller(&self, client: &str, pid: Option<u32>) -> Result<Caller> {
        let child = self.has("agent_id").then(|| self.id("agent_id")).transpose()?;
        Ok(Caller {
            client: client.to_owned(),
            session: self.id("session_id")?,
            child,
            pid: pid.or_else(process::hook_runner),
            ..Caller::default()
        })
    }

    /// The call, before or with its outcome. Where a client gives calls no id, what a call does stands for one.
    pub fn call(&self, tool: Tool, dir: Option<PathBuf>, outcome: Option<Outcome>) -> Happening {
        let key = digest(self.text("tool_use_id").unwrap_or_else(|_| format!("{tool:?}")).as_bytes());
        let call = ToolCall { key, tool, dir };
        match outcome {
            Some(outcome) => Happening::After(call, outcome),
            None => Happening::Before(call),
        }
    }

    /// A tool that no adapter knows.
    pub fn other_tool(&self, name: String) -> Tool {
        Tool::Other { name, input: self.optional("tool_input").ok().flatten().unwrap_or_default() }
    }

    /// The events that most clients name alike.
    pub fn lifecycle(&self, event: &str) -> Option<Happening> {
        Some(match event {
            "SessionStart" => {
                let cleared = self.is("source", "clear");
                Happening::Start { continued: cleared || self.is("source", "compact"), cleared }
            }
            "SubagentStart" if self.has("agent_id") => Happening::Start { continued: false, cleared: false },
            "UserPromptSubmit" => Happening::Prompt,
            "SubagentStop" if !self.has("agent_id") => return None,
            "Stop" | "StopFailure" | "Interrupt" | "SubagentStop" => Happening::Stop,
            "SessionEnd" => Happening::End { cleared: self.is("reason", "clear") },
            _ => return None,
        })
    }
}

/// A reply in Claude Code's dialect, which Codex and Copilot read too. Codex drops one that has any other key.
///
/// It never says "allow", which would override the user's own permission rules.
pub fn nested_reply(event: &str, reply: &Reply) -> Map<String, Value> {
    let (mut top, mut specific) = (Map::new(), Map::new());
    let context = reply.for_model.join("\n");
    match &reply.refusal {
        Some(reason) if event == "PreToolUse" => {
            specific.insert("permissionDecision".into(), json!("deny"));
            specific.insert("permissionDecisionReason".into(), json!(reason));
        }
        Some(reason) => top.extend([("decision".into(), json!("block")), ("reason".into(), json!(reason))]),
        None => {}
    }
    if !context.is_empty() {
        specific.insert("additionalContext".into(), json!(context));
    }
    if !specific.is_empty() {
        specific.insert("hookEventName".into(), json!(event));
        top.insert("hookSpecificOutput".into(), Value::Object(specific));
    }
    if !reply.for_user.is_empty() {
        top.insert("systemMessage".into(), json!(reply.for_user.join("\n")));
    }
    top
}
