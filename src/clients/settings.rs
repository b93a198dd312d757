//! Adding the guard's hook entries to a settings file, and taking them out, with all else left as it was typed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jsonc_parser::ast;
use serde_json::{Map, Value, json};

use super::jsonc::{Container, Document, range};

const BOM: &str = "\u{feff}";

/// The guard's group of hooks for each event, as a list of one.
type Events = Map<String, Value>;

/// `text` with exactly the guard's entries that `wanted` has, which is `{"hooks": {event: [group]}}`.
///
/// A list or object that the guard's entries leave empty goes with them. So one that the user had empty is marked,
/// and so are the braces that a file without any has got.
pub fn with_entries(text: &str, wanted: Option<&Value>) -> Result<String> {
    let (bom, body) = text.strip_prefix(BOM).map_or(("", text), |body| (BOM, body));
    let (mut text, none) = (body.to_owned(), Events::new());
    let events = wanted.and_then(|wanted| wanted["hooks"].as_object()).unwrap_or(&none);
    while let Some(next) = remove_one(&Document::parse(&text)?, events) {
        text = next;
    }
    for (event, groups) in events {
        text = add(&Document::parse(&text)?, event, &groups[0])?.unwrap_or(text);
    }
    Ok(format!("{bom}{text}"))
}

/// `None` if it has the group already.
fn add(document: &Document<'_>, event: &str, group: &Value) -> Result<Option<String>> {
    let hooks = json!({ event: [group] });
    let Some(root) = &document.root else {
        let braces = ["{}", document.newline(), document.text].concat();
        let document = Document::parse(&braces)?;
        let root = document.root.as_ref().and_then(ast::Value::as_object).context("it has more than comments")?;
        return Ok(Some(document.add(&root.into(), Some("hooks"), &hooks, true)));
    };
    let root = root.as_object().context("it does not hold a JSON object")?;
    let Some(events) = only(root, "hooks")? else {
        return Ok(Some(document.add(&root.into(), Some("hooks"), &hooks, false)));
    };
    let events = events.as_object().context(r#"its "hooks" is not an object"#)?;
    let Some(groups) = only(events, event)? else {
        return Ok(Some(document.add(&events.into(), Some(event), &json!([group]), true)));
    };
    let groups = groups.as_array().with_context(|| format!("its hooks for {event} are not a list"))?;
    let is_there = groups.elements.iter().any(|known| Value::from(known.clone()) == *group);
    Ok((!is_there).then(|| document.add(&groups.into(), None, group, true)))
}

fn only<'a>(object: &'a ast::Object<'a>, key: &str) -> Result<Option<&'a ast::Value<'a>>> {
    let mut found = object.properties.iter().filter(|property| property.name.as_str() == key);
    let first = found.next();
    ensure!(found.next().is_none(), "it has the key {key:?} twice, and the client would read only one. Join the two");
    Ok(first.map(|property| &property.value))
}

/// The text without one of the guard's hooks that `events` does not have, and without what only that has filled.
fn remove_one(document: &Document<'_>, events: &Events) -> Option<String> {
    let root = document.root.as_ref()?.as_object()?;
    let hooks_at = root.properties.iter().position(|property| property.name.as_str() == "hooks")?;
    let hooks = root.properties[hooks_at].value.as_object()?;
    // From the last, so that a mark stays until its container is empty.
    for (event_at, event) in hooks.properties.iter().enumerate().rev() {
        let Some(groups) = event.value.as_array() else { continue };
        let mut keep = events.get(event.name.as_str()).map(|groups| &groups[0]);
        for (group_at, group) in groups.elements.iter().enumerate() {
            if keep.take_if(|keep| Value::from(group.clone()) == **keep).is_some() {
                continue;
            }
            let Some(list) = group.as_object().and_then(|group| group.get_array("hooks")) else { continue };
            let Some(at) = list.elements.iter().position(|hook| is_guards(&hook.clone().into())) else { continue };
            let outwards = [(list.into(), at), (groups.into(), group_at), (hooks.into(), event_at)];
            let stays = |(container, _): &(Container, usize)| !container.is_single() || document.is_marked(container);
            return Some(match outwards.into_iter().find(stays) {
                Some((container, at)) => document.remove(&container, at),
                None if root.properties.len() == 1 && document.is_marked(&root.into()) => {
                    let (head, tail) = (&document.text[..range(root).start], &document.text[range(root).end..]);
                    [head, tail.strip_prefix(document.newline()).unwrap_or(tail)].concat()
                }
                None => document.remove(&root.into(), hooks_at),
            });
        }
    }
    None
}

fn is_guards(hook: &Value) -> bool {
    let command = hook["command"].as_str().unwrap_or_default();
    command.contains("git-lease") && (hook["args"][0] == "hook" || command.contains(" hook "))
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
            let root = Document::parse(text.trim_start_matches(BOM)).ok()?.root?;
            Some((Value::from(root).pointer(self.key)?.as_bool()?, file))
        };
        let mut files = self.files.iter().map(|file| project.join(file)).chain(self.user_file.clone());
        files.find_map(value).filter(|(value, _)| *value == self.off).map(|(_, file)| file)
    }
}
