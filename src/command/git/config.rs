//! Reading git's config as one run of git sees it, and the verbs that write it.

use super::context::Git;
use crate::command::machine::Site;
use crate::command::options::Args;
use crate::command::programs::{Effect, touch};
use crate::command::shell::Shell;
use crate::command::text::{Text, is_among, is_known};
use crate::model::{Op, Place};

pub const SWITCHING_OFF: &str = "switching the guard off";

/// The most settings that are read from the environment, or remembered from earlier steps.
const MAX_SETTINGS: usize = 64;

pub fn is_true(value: &str) -> bool {
    !value.is_empty() && !is_among(&value.to_ascii_lowercase(), "false no off 0")
}

/// A key in lower case, but for its subsection.
fn normal_key(key: &str) -> String {
    let (rest, name) = key.rsplit_once('.').unwrap_or((key, ""));
    format!("{}.{}", normal_section(rest), name.to_ascii_lowercase())
}

fn normal_section(section: &str) -> String {
    let (name, subsection) = section.split_at(section.find('.').unwrap_or(section.len()));
    name.to_ascii_lowercase() + subsection
}

fn count(shell: &Shell) -> usize {
    shell.environment("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0).min(MAX_SETTINGS)
}

/// Add a `-c` setting to the environment, where nested runs of git find it too.
pub fn pass_down(shell: &mut Shell, key: &str, value: Text) {
    let index = count(shell);
    shell.state.export(&format!("GIT_CONFIG_KEY_{index}"), key.into());
    shell.state.export(&format!("GIT_CONFIG_VALUE_{index}"), value);
    shell.state.export("GIT_CONFIG_COUNT", (index + 1).to_string().into());
}

impl Git<'_, '_> {
    /// The values of a key. The last one counts.
    pub fn config(&self, key: &str) -> Vec<Text> {
        let (shell, normal) = (&*self.shell, normal_key(key));
        let stored = self.repository.iter().flat_map(|at| shell.machine.world.config(at, key)).map(Text::from);
        let common_dir = self.repository.as_ref().map(|at| at.common_dir());
        let written = shell
            .config
            .iter()
            .filter(|(dir, key, _)| *key == normal && (dir.is_none() || dir.as_deref() == common_dir));
        let passed = (0..count(shell)).filter_map(|index| {
            shell.environment(&format!("GIT_CONFIG_KEY_{index}")).filter(|key| normal_key(key) == normal)?;
            shell.environment(&format!("GIT_CONFIG_VALUE_{index}"))
        });
        stored.chain(written.map(|(.., value)| value.clone())).chain(passed).collect()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.config(key).pop().filter(|value| is_known(value)).map(|value| is_true(&value))
    }
}

fn is_the_guards(key: &str) -> bool {
    let is_in = |section| key.strip_prefix(section).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    is_in("lease") || is_in("hook.git-lease") || key == "hook.reference-transaction.enabled"
}

pub fn config(git: &mut Git, args: &Args) {
    let subcommand = args.operand(0).filter(|word| !word.contains('.') && !args.any("rename-section remove-section"));
    let inner = subcommand.map(|_| Args::parse(args.spec, args.after(1)));
    let has = |option| args.has(option) || inner.as_ref().is_some_and(|inner| inner.has(option));
    let does = |action| subcommand == Some(action) || args.has(action);
    let operands = &inner.as_ref().unwrap_or(args).operands;
    let keys: Vec<_> = match operands.as_slice() {
        _ if does("edit") => return git.unknown(),
        _ if does("get") || does("list") => return,
        sections if does("rename-section") || does("remove-section") => {
            sections.iter().map(|it| normal_section(it)).collect()
        }
        [key, rest @ ..] if !rest.is_empty() || does("unset") || does("unset-all") => vec![normal_key(key)],
        _ => return,
    };
    let file = args.value("file").or(inner.as_ref().and_then(|inner| inner.value("file")));
    let is_global = has("global") || has("system");
    for key in keys {
        if is_the_guards(&key) {
            git.emit(Op::Override("changing the guard's settings"));
        } else if let Some(file) = file {
            touch(git.shell, file, Effect::CHANGE);
        } else if !is_known(&key) {
            git.unknown();
        } else {
            if let Some(value) = operands.get(1).filter(|_| git.shell.config.len() < MAX_SETTINGS && !does("unset")) {
                let dir = git.repository.as_ref().map_or(std::path::Path::new(""), |at| at.common_dir());
                git.shell.config.push(((!is_global).then(|| dir.into()), key.clone(), value.clone()));
            }
            let home = || git.shell.environment("HOME").and_then(|home| git.shell.resolve(&home));
            let outside = || home().map_or(Site::COMPUTED, |home| Site::named(Place::Outside(home.path)));
            let site = if is_global { outside() } else { git.shared() };
            git.shell.act(site, Op::Config { key });
        }
    }
}

pub fn remote(git: &mut Git, args: &Args) {
    if let (Some("add" | "remove" | "rm" | "rename" | "set-url" | "set-branches"), Some(name)) =
        (args.operand(0), args.operand(1))
    {
        git.emit(if is_known(name) { Op::Config { key: format!("remote.{name}") } } else { Op::Unowned });
    }
}
