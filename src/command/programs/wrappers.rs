//! Programs that run other programs.

use super::{run, unheard};
use crate::command::Dialect;
use crate::command::options::{Args, Spec};
use crate::command::shell::{Input, Shell, Status};
use crate::command::syntax::is_identifier;
use crate::command::text::{Text, is_among, unescape};

/// Names, their options, and how many operands come before the command.
const WRAPPERS: &[(&str, Spec, usize)] = &[
    ("timeout gtimeout", "+s|signal= k|kill-after=", 1),
    ("nice ionice", "+n|adjustment= c|class=", 0),
    ("nohup setsid unbuffer chronic busybox command", "+", 0),
    ("xcrun", "+sdk= toolchain=", 0),
    ("stdbuf", "+i|input= o|output= e|error=", 0),
    ("time", "+f|format= o|output=", 0),
    ("caffeinate", "+t= w=", 0),
    ("chrt taskset", "+", 1),
    ("strace ltrace", "+e= o= s= p=", 0),
    ("flock", "+w|wait|timeout= E|conflict-exit-code=", 1),
    ("watch", "+n|interval= d|differences?", 0),
];

/// Package managers, and the subcommand with which they run a program.
const LAUNCHERS: &[(&str, &str)] =
    &[("npx bunx uvx", ""), ("pnpm npm yarn bundle", "exec"), ("uv poetry pipenv pdm", "run")];

pub fn is_wrapper(name: &str) -> bool {
    WRAPPERS.iter().any(|(names, ..)| is_among(name, names)) || LAUNCHERS.iter().any(|(names, _)| is_among(name, names))
}

/// Run a command whose failure or success the wrapper may not pass on.
fn wrapped(shell: &mut Shell, words: &[Text]) -> Status {
    if !shell.budget.bytes(words.iter().map(|word| word.len() + 64).sum()) {
        return shell.run_unknown(true);
    }
    shell.process(|shell| run(shell, words));
    Status::Either
}

pub fn wrapper(shell: &mut Shell, name: &str, words: &[Text]) -> Status {
    let Some((_, spec, skipped)) = WRAPPERS.iter().find(|(names, ..)| is_among(name, names)) else {
        return launcher(shell, name, words);
    };
    let args = Args::parse(spec, words);
    match (name, args.after(*skipped)) {
        _ if args.help => unheard(shell),
        ("flock", [option, script]) if is_among(option, "-c --command") => {
            shell.new_shell(script, Dialect::Bash, &[], false)
        }
        ("watch", words) => shell.new_shell(&Text::join(words, " "), Dialect::Bash, &[], false),
        (_, words) => wrapped(shell, words),
    }
}

fn launcher(shell: &mut Shell, name: &str, words: &[Text]) -> Status {
    shell.run_unknown(true);
    let words = match (LAUNCHERS.iter().find(|(names, _)| is_among(name, names)), words) {
        (Some((_, "")), words) => words,
        (Some((_, subcommand)), [first, words @ ..]) if first.as_str() == *subcommand => words,
        _ => return Status::Either,
    };
    // Any other option may take a value or change the directory.
    let args = Args::parse("+y|yes no-install q|quiet", words);
    if !args.unlisted {
        wrapped(shell, &args.operands);
        shell.acts().dedup();
    }
    Status::Either
}

pub fn env(shell: &mut Shell, name: &str, words: &[Text]) -> Status {
    let spec = match name {
        "env" => "+i|ignore-environment u|unset= C|chdir= S|split-string= a|argv0= P=",
        _ => "+u|user= g|group= D|chdir= p|prompt= C= h= r= t= U= l|list",
    };
    let args = Args::parse(spec, words);
    let has_dash = args.operand(0) == Some("-");
    let words = args.after(usize::from(has_dash));
    let (assignments, words) = words.split_at(words.iter().take_while(|word| word.contains('=')).count());
    if args.help || args.has("list") || (words.is_empty() && !args.has("split-string")) {
        return unheard(shell);
    }
    shell.process(|shell| {
        if has_dash || args.has("ignore-environment") {
            (shell.state.inherits, shell.state.variables) = (false, Default::default());
        }
        for name in args.values("unset") {
            shell.unset(name);
        }
        for (name, value) in assignments.iter().filter_map(|word| word.split_once('=')) {
            if is_identifier(name) {
                shell.state.export(name, value.into());
            }
        }
        if let Some(dir) = args.value("chdir") {
            let Some(dir) = shell.enter(dir, shell.state.cwd.as_ref()) else { return Status::Failure };
            shell.state.cwd = dir;
        }
        match args.value("split-string") {
            Some(first) => with_arguments(shell, first, words),
            None => wrapped(shell, words),
        }
    })
}

/// On macOS it runs a program as `env` does, for some processor. With no program, like GNU's, it only prints.
pub fn arch(shell: &mut Shell, _: &str, mut words: &[Text]) -> Status {
    let (mut options, mut assignments) = (Vec::new(), Vec::new());
    while let Some(option) = words.first().filter(|first| first.starts_with('-')) {
        words = match (option.as_str(), &words[1..]) {
            ("-h" | "--help" | "--version", _) => return unheard(shell),
            ("-arch", [_, rest @ ..]) => rest,
            ("-c", rest) => {
                options.push("-i".into());
                rest
            }
            ("-d", [name, rest @ ..]) => {
                options.extend(["-u".into(), name.clone()]);
                rest
            }
            ("-e", [assignment, rest @ ..]) => {
                assignments.push(assignment.clone());
                rest
            }
            (_, rest) => rest,
        };
    }
    env(shell, "env", &[&options, &assignments, words].concat())
}

/// Run `script "$@"` in a new shell, as git does with an alias.
pub fn with_arguments(shell: &mut Shell, script: &str, words: &[Text]) -> Status {
    let script = if words.is_empty() { script.into() } else { format!("{script} \"$@\"") };
    shell.new_shell(&script, Dialect::Bash, &[&["sh".into()], words].concat(), false)
}

pub fn shell(shell: &mut Shell, name: &str, words: &[Text]) -> Status {
    let args = Args::parse("+c s n e o= O= rcfile= init-file=", words);
    let dialect = if name == "zsh" { Dialect::Zsh } else { Dialect::Bash };
    let exit_on_error = args.has("e") || args.values("o").any(|option| option.as_str() == "errexit");
    let has_path = args.operand(0).is_some_and(|first| is_among(first, "- /dev/stdin"));
    match args.operands.split_first() {
        _ if args.help || args.has("n") => unheard(shell),
        Some((script, arguments)) if args.has("c") => shell.new_shell(script, dialect, arguments, exit_on_error),
        Some(_) if !args.has("s") && !has_path => shell.run_unknown(true),
        _ => match shell.take_input() {
            script if script == Text::unknown() => shell.run_unknown(true),
            script => {
                let arguments = [&[name.into()], args.after(usize::from(has_path))].concat();
                shell.new_shell(&script, dialect, &arguments, exit_on_error)
            }
        },
    }
}

/// Split at blanks outside quotes, as `xargs` does with its input and git with an alias.
pub fn split_words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('\\', None | Some('"')) => word.get_or_insert_default().extend(chars.next()),
            ('\'' | '"', None) => (quote, word) = (Some(c), word.or(Some(String::new()))),
            _ if quote == Some(c) => quote = None,
            (' ' | '\t' | '\n', None) => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

/// Run `command` for one item, which takes the place of each `placeholder`.
pub fn substitute(shell: &mut Shell, command: &[Text], placeholder: &str, item: &Text) {
    let size: usize = command.iter().map(|word| word.len() + word.matches(placeholder).count() * item.len()).sum();
    if shell.budget.bytes(size) && shell.budget.words(command.len()) {
        let fill =
            |word: &Text| if word.starts_with(placeholder) { item } else { word }.with(word.replace(placeholder, item));
        shell.spawn(&command.iter().map(fill).collect::<Vec<_>>());
    } else {
        shell.run_unknown(true);
    }
}

/// Call `body` for each item, for as long as the budget allows.
pub fn for_each<T>(shell: &mut Shell, items: impl IntoIterator<Item = T>, mut body: impl FnMut(&mut Shell, T)) {
    shell.repeating(|shell| {
        for item in items {
            if !shell.budget.can_repeat() || !shell.budget.bytes(1024) {
                shell.run_unknown(true);
                break;
            }
            body(shell, item);
        }
    });
}

pub fn xargs(shell: &mut Shell, _: &str, words: &[Text]) -> Status {
    let spec = "+0|null d|delimiter= I= i|replace? J= n|max-args= L|max-lines= P|max-procs= s|max-chars= E= \
        R= S= a|arg-file= r|no-run-if-empty";
    let args = Args::parse(spec, words);
    if args.help || args.operands.is_empty() {
        return unheard(shell);
    }
    let input = if args.has("arg-file") { Text::unknown() } else { shell.take_input() };
    shell.state.input = Input::new(Text::default());
    let default = Text::from("{}");
    let placeholder = args.value("I").or(args.value("replace")).or(args.has("replace").then_some(&default));
    let delimiter = args.value("delimiter").map(|text| unescape(text));
    let items = match delimiter.as_deref().or(args.has("null").then_some("\0")) {
        _ if !shell.budget.words(input.split(['\0', '\n', ' ']).count()) => vec![Text::unknown().chars],
        Some(delimiter) => input.split_terminator(delimiter).map(|item| item.trim_end_matches('\n').into()).collect(),
        None if placeholder.is_some() => input.lines().map(|line| split_words(line).join(" ")).collect(),
        None => split_words(&input),
    };
    let items: Vec<_> = items.into_iter().filter(|item| !item.is_empty()).map(|item| input.with(item)).collect();
    let batch = args.value("max-args").or(args.value("max-lines")).and_then(|count| count.parse().ok());
    // BSD's `-J` names the one word in whose place the items go, where they would else come last.
    let marked =
        args.after(1).iter().position(|word| args.value("J").is_some_and(|mark| mark.as_str() == word.as_str()));
    let (before, after) =
        marked.map_or((&args.operands[..], &[][..]), |at| (&args.operands[..=at], args.after(at + 2)));
    match placeholder {
        Some(placeholder) => {
            for_each(shell, &items, |shell, item| substitute(shell, &args.operands, placeholder, item))
        }
        None => for_each(shell, items.chunks(batch.unwrap_or(usize::MAX).max(1)), |shell, items| {
            let words = [before, items, after].concat();
            if shell.budget.words(args.operands.len()) {
                shell.spawn(&words)
            } else {
                shell.run_unknown(true)
            };
        }),
    }
    Status::Either
}
