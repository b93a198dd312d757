//! Adding the guard's hook entries to a settings file, and taking them out, with all else left as it was typed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstRootNode};
use serde_json::Value;

const BOM: &str = "\u{feff}";

/// `text` with exactly the guard's entries that `wanted` has, which is `{"hooks": {event: [group]}}`.
pub fn with_entries(text: &str, wanted: Option<&Value>) -> Result<String> {
    let (bom, body) = text.strip_prefix(BOM).map_or(("", text), |body| (BOM, body));
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(body, &options)?;
    let events = wanted.and_then(|wanted| wanted["hooks"].as_object());
    let settings = root.object_value_or_create().context("it does not hold a JSON object")?;
    if events.is_none() && settings.object_value("hooks").is_none() {
        return Ok(text.to_owned());
    }
    let hooks = settings.object_value_or_create("hooks").context(r#"its "hooks" is not an object"#)?;
    for object in [&settings, &hooks].into_iter().filter(|_| events.is_some()) {
        let names: Vec<String> = object.properties().iter().filter_map(|property| property.decoded_name()).collect();
        let is_ours = |name: &&String| *name == "hooks" || events.is_some_and(|events| events.contains_key(*name));
        if let Some(name) =
            names.iter().filter(is_ours).find(|name| names.iter().filter(|other| other == name).count() > 1)
        {
            bail!("it has the key {name:?} twice, and the client would read only one. Join the two");
        }
    }
    let mut has_removed = false;
    for property in hooks.properties() {
        let (Some(event), Some(groups)) = (property.decoded_name(), property.array_value()) else { continue };
        let keep = events.and_then(|events| events.get(&event)).map(|groups| &groups[0]);
        if remove_others(&groups, keep) && keep.is_none() && groups.elements().is_empty() {
            property.remove();
            has_removed = true;
        }
    }
    for (event, wanted) in events.into_iter().flatten() {
        let groups =
            hooks.array_value_or_create(event).with_context(|| format!("its hooks for {event} are not a list"))?;
        if !groups.elements().iter().any(|group| group.to_serde_value().as_ref() == Some(&wanted[0])) {
            groups.append(input(&wanted[0]));
        }
    }
    if has_removed
        && hooks.properties().is_empty()
        && let Some(property) = settings.get("hooks")
    {
        property.remove();
    }
    Ok(format!("{bom}{root}"))
}

/// Remove the guard's hooks, but for one group that equals `keep`. Returns whether any was removed.
fn remove_others(groups: &CstArray, mut keep: Option<&Value>) -> bool {
    let mut has_removed = false;
    for group in groups.elements() {
        if keep.take_if(|keep| group.to_serde_value().as_ref() == Some(*keep)).is_some() {
            continue;
        }
        let hooks = group
            .as_object()
            .and_then(|group| group.array_value("hooks"))
            .map(|hooks| hooks.elements())
            .unwrap_or_default();
        let (own, others): (Vec<CstNode>, Vec<CstNode>) =
            hooks.into_iter().partition(|hook| hook.to_serde_value().is_some_and(|hook| is_guards(&hook)));
        has_removed |= !own.is_empty();
        if others.is_empty() && !own.is_empty() { group.remove() } else { own.into_iter().for_each(CstNode::remove) }
    }
    has_removed
}

fn is_guards(hook: &Value) -> bool {
    let command = hook["command"].as_str().unwrap_or_default();
    command.contains("git-lease") && (hook["args"][0] == "hook" || command.contains(" hook "))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

/// A flag of a client's settings.
pub struct Switch {
    /// A JSON pointer to it.
    pub key: &'static str,
    pub off: bool,
    /// The project's files that can set it, each of which overrides those after it. The user's comes last.
    pub files: &'static [&'static str],
    pub user_file: Option<PathBuf>,
}

impl Switch {
    /// The file that has it off for a project, if any.
    pub fn off_in(&self, project: &Path) -> Option<PathBuf> {
        let value = |file: PathBuf| {
            let text = std::fs::read_to_string(&file).ok()?;
            let root = CstRootNode::parse(text.trim_start_matches(BOM), &ParseOptions::default()).ok()?;
            Some((root.to_serde_value()?.pointer(self.key)?.as_bool()?, file))
        };
        let mut files = self.files.iter().map(|file| project.join(file)).chain(self.user_file.clone());
        files.find_map(value).filter(|(value, _)| *value == self.off).map(|(_, file)| file)
    }
}
