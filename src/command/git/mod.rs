//! Git's command line: global options, aliases, and the verb that they lead to.

mod branch;
mod checkout;
mod config;
mod context;
mod gh;
mod history;
mod index;
mod pathspec;
mod query;
mod remote;
mod stash;
mod table;
mod worktree;

pub use gh::gh;

use self::context::Git;
use super::options::{Args, Spec};
use super::programs::{self, says, split_words, unheard, with_arguments};
use super::shell::{Shell, Status};
use super::text::{Text, is_known};
use crate::model::Op;

const GLOBAL: Spec = "+C= c= git-dir= work-tree= namespace= config-env= attr-source= super-prefix= \
    shallow-file= bare icase-pathspecs literal-pathspecs v|version";

/// How many aliases may lead to one another.
const MAX_ALIASES: usize = 8;

/// Run `git`, or `git-lease` for `git lease`.
pub fn run(shell: &mut Shell, program: &str, words: &[Text]) -> Status {
    match program {
        "git-lease" => shell.process(|shell| lease(shell, words)),
        _ => shell.process(|shell| invoke(shell, words, MAX_ALIASES)),
    }
}

fn invoke(shell: &mut Shell, words: &[Text], aliases_left: usize) -> Status {
    let global = Args::parse(GLOBAL, words);
    let Some((name, words)) = global.operands.split_first().filter(|_| !global.help && !global.has("version")) else {
        return unheard(shell);
    };
    if apply_global(shell, &global).is_none() {
        return Status::Failure;
    }
    if name.as_str() == "lease" {
        return lease(shell, words);
    }
    let Some(verb) = table::find(name) else { return alias(shell, name, words, aliases_left) };
    let args = Args::parse(verb.options, words);
    if args.help || args.any(verb.only_reads) || (verb.is_query && !shell.is_heard() && !args.has("output")) {
        return unheard(shell);
    }
    let mut git = Git::new(shell);
    (verb.run)(&mut git, &args);
    let printed = git.printed.unwrap_or_else(Text::unknown);
    says(shell, &printed)
}

/// Put the global options into the directory and environment, as git does for the programs that it starts.
fn apply_global(shell: &mut Shell, global: &Args) -> Option<()> {
    for dir in global.values("C").filter(|dir| !dir.is_empty()) {
        shell.state.cwd = shell.enter(dir, shell.state.cwd.as_ref())?;
    }
    if global.has("bare") && shell.environment("GIT_DIR").is_none() {
        shell.state.export("GIT_DIR", ".".into());
    }
    for (option, variable) in
        [("icase-pathspecs", "GIT_ICASE_PATHSPECS"), ("literal-pathspecs", "GIT_LITERAL_PATHSPECS")]
    {
        if global.has(option) {
            shell.state.export(variable, "1".into());
        }
    }
    for (option, variable) in [("git-dir", "GIT_DIR"), ("work-tree", "GIT_WORK_TREE")] {
        if let Some(path) = global.value(option) {
            shell.state.export(variable, path.clone());
        }
    }
    for setting in global.values("c") {
        let (key, value) = setting.split_once('=').unwrap_or((setting, "true"));
        config::pass_down(shell, key, value.into());
    }
    for (key, variable) in global.values("config-env").filter_map(|setting| setting.rsplit_once('=')) {
        config::pass_down(shell, key, shell.environment(variable).unwrap_or_default());
    }
    Some(())
}

fn alias(shell: &mut Shell, name: &str, words: &[Text], aliases_left: usize) -> Status {
    let is_followed = is_known(name) && aliases_left > 0;
    let git = Git::new(shell);
    let look_up = |form: &str| git.config(&format!("alias.{name}{form}")).pop();
    let Some(expansion) = is_followed.then(|| look_up(".command").or_else(|| look_up(""))).flatten() else {
        let site = git.head.clone();
        shell.act(site, Op::Run { named: is_known(name) });
        shell.machine.disturbed = true;
        return unheard(shell);
    };
    let top = git.root.clone();
    match expansion.strip_prefix('!') {
        Some(script) => shell.repeating(|shell| {
            shell.state.cwd = top;
            with_arguments(shell, script, words)
        }),
        None => {
            let expanded: Vec<_> = split_words(&expansion).into_iter().map(Text::from).chain(words.to_vec()).collect();
            invoke(shell, &expanded, aliases_left - 1)
        }
    }
}

fn lease(shell: &mut Shell, words: &[Text]) -> Status {
    let Some((command, words)) = words.split_first() else { return unheard(shell) };
    let args = Args::parse(if command.as_str() == "run" { "+name=" } else { "f|force all" }, words);
    let reserved = match command.as_str() {
        _ if args.help => None,
        "run" => return shell.process(|shell| programs::run(shell, &args.operands)),
        "uninstall" => Some(config::SWITCHING_OFF),
        "release" if args.has("force") => Some("forcing a lease away"),
        "gc" if args.has("all") => Some("forgetting every snapshot"),
        _ => None,
    };
    if let Some(what) = reserved {
        Git::new(shell).emit(Op::Override(what));
    }
    unheard(shell)
}
