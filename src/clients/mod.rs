//! One file per client: its JSON to an [`Event`], a [`Reply`] to its JSON, and where its hooks are installed.
//!
//! No adapter holds any policy. `docs/clients.md` has what each client was observed to do.

pub mod claude;
mod codex;
mod copilot;
mod gemini;
pub mod install;
mod jsonc;
mod manifest;
mod opencode;
pub mod payload;
pub mod settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;
use payload::Payload;
use serde_json::Value;

use crate::guard;
use crate::model::{Caller, Event, Happening, Reply, Tool, ToolCall};

pub trait Client: Sync {
    fn name(&self) -> &'static str;

    /// The name of the event that comes before a tool call.
    fn before_event(&self) -> &'static str {
        "PreToolUse"
    }

    /// What happened, or `None` if it is of no concern.
    fn happening(&self, event: &str, payload: &Payload<'_>) -> Result<Option<Happening>>;

    /// Who it happened to, and where.
    fn event(&self, event: &str, payload: &Payload<'_>, happening: Happening) -> Result<Event>;

    /// The objects to print, a line each.
    fn encode(&self, event: &str, reply: &Reply) -> Vec<Value>;

    /// Do what the client needs beyond a reply.
    fn follow_up(&self, _event: &Event) {}

    /// A file of the main checkout that can hold its hook entries: one that is untracked and loads in every worktree.
    fn project_file(&self) -> Option<&'static str> {
        None
    }

    /// The user-level file that holds its hook entries.
    fn user_file(&self) -> Option<PathBuf>;

    /// Its hook entries, for a guard at `executable`.
    fn entries(&self, executable: &str, tools: &[String]) -> manifest::Entries;

    /// The setting that switches all of its hooks off.
    fn off_switch(&self) -> Option<settings::Switch> {
        None
    }

    /// What the user must still do in the client.
    fn approval(&self) -> Option<&'static str> {
        None
    }
}

pub const ALL: [&dyn Client; 5] =
    [&claude::Claude, &codex::Codex, &gemini::Gemini, &copilot::Copilot, &opencode::OpenCode];

pub fn named(name: &str) -> Option<&'static dyn Client> {
    ALL.into_iter().find(|client| client.name() == name)
}

/// Answer one event. Returns the JSON to print, which is mostly none.
pub fn answer(client: &dyn Client, input: &[u8]) -> Vec<Value> {
    let text = input.to_str_lossy();
    let payload = Payload::parse(&text);
    let name = payload.as_ref().ok().and_then(|payload| payload.text("hook_event_name").ok());
    // An event that is cut off may still show that it comes after the call, or belongs to no call at all.
    let may_be_before = || text.contains(client.before_event()) || !text.contains("hook_event_name");
    let Some(name) = name.or_else(|| may_be_before().then(|| client.before_event().to_owned())) else {
        return Vec::new();
    };
    let (mut call, cwd) = (None, payload.as_ref().ok().and_then(|payload| payload.path("cwd").ok()));
    let decoded = payload.and_then(|payload| {
        payload.text("hook_event_name")?;
        let happening = client.happening(&name, &payload)?;
        if let Some(Happening::Before(before)) = &happening {
            call = Some(before.clone());
        }
        happening.map(|happening| client.event(&name, &payload, happening)).transpose()
    });
    let reply = match decoded {
        Ok(Some(event)) => {
            let reply = guard::handle(&event);
            client.follow_up(&event);
            reply
        }
        Err(cause) if name == client.before_event() => {
            let call = call.unwrap_or(ToolCall { key: 0, tool: Tool::Opaque, dir: None });
            let event =
                Event { cwd: cwd.unwrap_or_else(own_dir), ..bare_event(Caller::default(), Happening::Before(call)) };
            guard::handle_malformed(&event, &format!("{cause:#}"))
        }
        Ok(None) | Err(_) => Reply::default(),
    };
    if reply == Reply::default() { Vec::new() } else { client.encode(&name, &reply.map(guard::runnable)) }
}

fn own_dir() -> PathBuf {
    std::env::current_dir().unwrap_or_else(|_| "/".into())
}

/// An event in the hook's own directory, with what the environment says of the session.
fn bare_event(caller: Caller, happening: Happening) -> Event {
    let is_claude = matches!(caller.client.as_str(), "claude" | "");
    Event {
        cwd: own_dir(),
        project: std::env::var_os("CLAUDE_PROJECT_DIR")
            .filter(|_| is_claude)
            .map(PathBuf::from)
            .or_else(|| Some(own_dir())),
        everywhere: is_claude && std::env::var_os("CLAUDE_PLUGIN_ROOT").is_some(),
        reaches_model: matches!(
            happening,
            Happening::Start { .. } | Happening::Prompt | Happening::Before(_) | Happening::After(..)
        ),
        reaches_user: !matches!(happening, Happening::End { .. }),
        caller,
        happening,
    }
}

/// A folder that a variable names, or else one in the home directory.
fn user_dir(variable: &str, default: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .filter(|dir| !dir.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(Path::new(default))))
}
