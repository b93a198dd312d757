//! Programs that only read or print, unless an option has them write: filters, formatters, archivers and downloaders.

use super::effect::{Effect, touch, touch_all};
use super::unheard;
use crate::command::machine::Presence;
use crate::command::options::{Args, Spec};
use crate::command::shell::{Shell, Status};
use crate::command::text::{Text, is_among};

pub const COMPRESS: Spec = "c|to-stdout|stdout l|list t|test k|keep S|suffix= T|threads=";
pub const CURL: Spec = "o|output= output-dir= O|remote-name H|header= d|data= X|request= u|user= w|write-out= A= F= m=";

/// These write a new file and rename it over the old one.
const IN_PLACE: Effect = Effect::Rename { replaces: false };

/// Formatters, by the options that have them rewrite the files that they are given.
const FORMATTERS: &[(&str, Spec)] = &[
    ("prettier biome dprint", "w|write config= ignore-path= plugin= parser="),
    ("gofmt goimports gofumpt shfmt", "w|write r= i="),
    ("clang-format autopep8 yapf swift-format", "i|in-place|write style="),
    ("eslint stylelint ruff markdownlint", "fix|write c|config= ignore-path= ext= select= ignore= exclude="),
];

pub fn is_formatter(name: &str) -> bool {
    FORMATTERS.iter().any(|(names, _)| is_among(name, names))
}

pub fn formatter(shell: &mut Shell, name: &str, words: &[Text]) -> Status {
    let spec = FORMATTERS.iter().find(|(names, _)| is_among(name, names)).map_or("", |(_, spec)| spec);
    let args = Args::parse(spec, words);
    let before = shell.acts().len();
    for path in args.operands.iter().filter(|_| args.has("write") && !args.help) {
        // Subcommands and the values of unlisted options are operands too, but no files.
        match shell.presence(path) {
            Presence::File => touch(shell, path, Effect::CHANGE),
            Presence::Directory => touch(shell, &Text::somewhere_below(path), Effect::CHANGE),
            Presence::Missing | Presence::Unknown => {}
        }
    }
    if shell.acts().len() == before { shell.run_unknown(true) } else { unheard(shell) }
}

pub fn interpreter(shell: &mut Shell, _: &str, words: &[Text]) -> Status {
    let args = Args::parse("+i? E|e= I= M? m? r= F? x? C?", words);
    if !args.has("i") {
        return shell.run_unknown(true);
    }
    touch_all(shell, args.after(usize::from(!args.has("e"))), IN_PLACE);
    unheard(shell)
}

pub fn sed(shell: &mut Shell, args: &Args) {
    if args.has("in-place") {
        // BSD's `-i` and `-I` take their suffix as the next word. No script starts with a dot, but a file may.
        let script_is_operand = !args.any("expression file");
        let is_suffix = |word: &str| {
            word.is_empty() || is_among(word, ".bak .orig .tmp") || (script_is_operand && word.starts_with('.'))
        };
        let skipped = usize::from(args.operand(0).is_some_and(is_suffix)) + usize::from(script_is_operand);
        touch_all(shell, args.after(skipped), if args.has("follow-symlinks") { Effect::CHANGE } else { IN_PLACE });
    }
}

pub fn awk(shell: &mut Shell, args: &Args) {
    if args.values("include").any(|name| name.starts_with("inplace")) {
        let files = args.after(usize::from(!args.has("file")));
        for path in files.iter().filter(|word| !word.contains('=')) {
            touch(shell, path, IN_PLACE);
        }
    } else if args.operand(0).is_some_and(|script| script.contains("system(")) {
        shell.run_unknown(true);
    }
}

pub fn yq(shell: &mut Shell, args: &Args) {
    if let Some(path) = args.operands.last().filter(|_| args.has("inplace")) {
        touch(shell, path, Effect::CHANGE);
    }
}

pub fn sd(shell: &mut Shell, args: &Args) {
    if !args.has("preview") {
        touch_all(shell, args.after(2), Effect::CHANGE);
    }
}

pub fn convert(shell: &mut Shell, args: &Args) {
    if !args.has("info") {
        touch_all(shell, &args.operands, IN_PLACE);
    }
}

pub fn output(shell: &mut Shell, args: &Args) {
    for path in args.values("output") {
        touch(shell, path, Effect::REPLACE);
    }
}

/// Only BSD's can write a file.
pub fn base64(shell: &mut Shell, args: &Args) {
    if let Some(path) = args.value("output").filter(|path| path.as_str() != "-") {
        touch(shell, path, Effect::REPLACE);
    }
}

fn unpack(shell: &mut Shell, dir: Option<&Text>) {
    touch(shell, &Text::somewhere_below(dir.unwrap_or(&".".into())), Effect::REPLACE);
}

pub fn curl(shell: &mut Shell, args: &Args) {
    let dir = args.value("output-dir");
    for path in args.values("output").filter(|path| path.as_str() != "-") {
        touch(shell, &dir.map_or_else(|| path.clone(), |dir| dir.child(path)), Effect::REPLACE);
    }
    if args.has("remote-name") {
        unpack(shell, dir);
    }
}

pub fn wget(shell: &mut Shell, args: &Args) {
    match args.value("output-document") {
        Some(path) if path.as_str() != "-" => touch(shell, path, Effect::REPLACE),
        None if !args.has("spider") => unpack(shell, args.value("directory-prefix")),
        _ => {}
    }
}

pub fn unzip(shell: &mut Shell, args: &Args) {
    if !args.any("l p t v Z c") {
        unpack(shell, args.value("d"));
    }
}

pub fn compress(shell: &mut Shell, args: &Args) {
    if !args.any("stdout list test keep") {
        for path in args.operands.iter().filter(|path| path.as_str() != "-") {
            touch(shell, path, Effect::Delete);
        }
    }
}

pub fn tar(shell: &mut Shell, _: &str, words: &[Text]) -> Status {
    let mut words = words.to_vec();
    if let Some(letters) = words.first_mut().filter(|word| !word.starts_with('-')) {
        // In the old style, `f` may stand anywhere among the letters.
        *letters = format!("-{}{}", letters.replace('f', ""), if letters.contains('f') { "f" } else { "" }).into();
    }
    let spec =
        "x|get|extract c|create r|append u|update f|file= C|directory= O|to-stdout T= X= I= exclude= remove-files";
    let args = Args::parse(spec, &words);
    if args.has("extract") && !args.has("to-stdout") {
        unpack(shell, args.value("directory"));
    } else if args.any("create append update") {
        let archive = args.value("file").filter(|path| path.as_str() != "-");
        if let Some(path) = archive {
            touch(shell, path, Effect::Write { replaces: args.has("create") });
        }
        if args.has("remove-files") && !args.has("directory") {
            touch_all(shell, &args.operands, Effect::Delete);
        }
    }
    unheard(shell)
}
