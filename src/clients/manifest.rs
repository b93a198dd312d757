//! The hook entries that the files in `hooks/` describe.

use gix::bstr::ByteSlice;
use serde_json::Value;

use crate::model::script_word;

pub enum Entries {
    /// Hooks to put among the user's own settings.
    Among(Value),
    /// A file that is the guard's alone.
    Whole(String),
}

/// A manifest from `hooks/`, with `command` wherever it names the guard.
pub(super) fn manifest(text: &str, command: &str) -> Value {
    serde_json::from_str(&text.replace(r#""git-lease""#, &Value::from(command).to_string()))
        .expect("the manifests are JSON")
}

/// For clients that run hooks through a shell. Some block every tool when a hook's program is missing.
pub(super) fn shell_command(executable: &str, client: &str) -> String {
    let program = script_word(executable).to_str_lossy().into_owned();
    format!("test -x {program} && exec {program} hook {client}; true")
}
