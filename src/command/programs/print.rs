//! Programs whose output is worth knowing, since commands use it as a path. `None` means that it is not known.

use crate::command::Dialect;
use crate::command::machine::{Change, Presence, Spot};
use crate::command::options::Args;
use crate::command::shell::Shell;
use crate::command::text::{self, Text, is_known, unescape};

/// The most numbers that `seq` is followed for.
const MAX_SEQUENCE: i64 = 1024;

fn each_line(operands: &[Text], line: impl FnMut(&Text) -> Option<Text>) -> Option<Text> {
    Some(Text::lines_of(&operands.iter().map(line).collect::<Option<Vec<_>>>()?))
}

pub fn echo(shell: &mut Shell, words: &[Text]) -> Option<Text> {
    let is_option =
        |word: &&Text| word.len() > 1 && word.starts_with('-') && word[1..].chars().all(|c| "neE".contains(c));
    let (options, words) = words.split_at(words.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.contains(letter));
    let mut text = Text::join(words, " ");
    if (has('e') || shell.dialect == Dialect::Zsh) && !has('E') {
        text.chars = unescape(&text);
    }
    Some(if has('n') { text } else { text.line() })
}

pub fn printf(shell: &mut Shell, words: &[Text]) -> Option<Text> {
    let (format, values) = words[usize::from(words.first()?.as_str() == "--")..].split_first()?;
    let format = unescape(format);
    let mut values = values.iter();
    let mut text = Text::default();
    loop {
        shell.budget.bytes(format.len()).then_some(())?;
        let (left, mut rest) = (values.len(), format.as_str());
        while let Some((before, after)) = rest.split_once('%') {
            text.chars.push_str(before);
            match after.as_bytes().first()? {
                b'%' => text.chars.push('%'),
                b's' | b'd' => {
                    if let Some(value) = values.next() {
                        text.push(value);
                    }
                }
                _ => return None,
            }
            rest = &after[1..];
        }
        text.chars.push_str(rest);
        if values.len() == 0 || values.len() == left {
            return Some(text);
        }
    }
}

pub fn cat(shell: &mut Shell, words: &[Text]) -> Option<Text> {
    (shell.is_heard() && words.iter().all(|word| word.as_str() == "-")).then(|| shell.take_input())
}

pub fn pwd(shell: &mut Shell, words: &[Text]) -> Option<Text> {
    let cwd = shell.state.cwd.as_ref()?;
    Some(if Args::parse("P", words).has("P") { shell.machine.canonical(cwd).text() } else { cwd.text() }.line())
}

pub fn dirname(_: &mut Shell, words: &[Text]) -> Option<Text> {
    each_line(&Args::parse("", words).operands, |path| is_known(path).then(|| path.with(text::dirname(path))))
}

pub fn basename(_: &mut Shell, words: &[Text]) -> Option<Text> {
    let args = Args::parse("", words);
    let name = text::basename(args.operand(0).filter(|path| is_known(path) && !args.unlisted)?);
    Some(Text::from(name.strip_suffix(args.operand(1).unwrap_or_default()).unwrap_or(name)).line())
}

pub fn realpath(shell: &mut Shell, words: &[Text]) -> Option<Text> {
    let args = Args::parse("e m f q P", words);
    (shell.is_heard() && !args.unlisted).then(|| each_line(&args.operands, |path| Some(shell.resolve(path)?.text())))?
}

pub fn readlink(shell: &mut Shell, words: &[Text]) -> Option<Text> {
    Args::parse("e m f", words).any("e m f").then(|| realpath(shell, words))?
}

/// The name stands for the path: running either has the same effect. Of other programs, it is not known if they exist.
pub fn which(_: &mut Shell, words: &[Text]) -> Option<Text> {
    each_line(words, |name| text::is_among(name, "git sh bash env rm mv cp sed find").then(|| name.clone()))
}

pub fn ls(shell: &mut Shell, words: &[Text]) -> Option<Text> {
    let args = Args::parse("d 1 A", words);
    if !shell.is_heard() || args.unlisted {
        return None;
    }
    let all_are = |wanted: &[_]| args.operands.iter().all(|path| wanted.contains(&shell.presence(path)));
    if !args.operands.is_empty()
        && all_are(if args.has("d") { &[Presence::File, Presence::Directory] } else { &[Presence::File] })
    {
        return Some(Text::lines_of(&args.operands));
    }
    (args.operands.len() < 2 && !args.has("d") && all_are(&[Presence::Directory])).then_some(())?;
    let dir = shell.resolve(args.operands.first().unwrap_or(&".".into()))?;
    let mut names = shell.list(&dir.path)?;
    names.retain(|name| args.has("A") || !name.starts_with('.'));
    Some(Text::lines_of(&names))
}

pub fn seq(_: &mut Shell, words: &[Text]) -> Option<Text> {
    let (first, last): (i64, i64) = match words {
        [last] => (1, last.parse().ok()?),
        [first, last] => (first.parse().ok()?, last.parse().ok()?),
        _ => return None,
    };
    (last.checked_sub(first)? < MAX_SEQUENCE)
        .then(|| (first..=last).map(|n| format!("{n}\n")).collect::<String>().into())
}

/// Of `grep -l`, it is known where the files are that it names.
pub fn grep(shell: &mut Shell, words: &[Text]) -> Option<Text> {
    shell.is_heard().then_some(())?;
    let spec = "l|files-with-matches e|regexp= f|file= g|glob= t|type= T|type-not= m= include= exclude= exclude-dir=";
    let args = Args::parse(spec, words);
    match args.after(usize::from(!args.any("regexp file"))) {
        _ if !args.has("files-with-matches") => None,
        [] => Some(Text::somewhere_below(&".".into()).line()),
        dirs => each_line(dirs, |dir| (shell.presence(dir) == Presence::Directory).then(|| Text::somewhere_below(dir))),
    }
}

pub fn mktemp(shell: &mut Shell, words: &[Text]) -> Option<Text> {
    let args = Args::parse("d|directory p= tmpdir? t suffix= u|dry-run", words);
    let template = args.operands.first();
    let given = args.value("p").or(args.value("tmpdir")).cloned();
    let beside = template.filter(|_| !args.any("t tmpdir")).map(|path| path.with(text::dirname(path)));
    let chosen = given.or(beside);
    let default = || shell.environment("TMPDIR").filter(|dir| dir.starts_with('/')).unwrap_or_else(|| "/tmp".into());
    let dir = shell.resolve(&chosen.clone().unwrap_or_else(default))?;
    let path = dir.path.join(shell.machine.fresh_name());
    if chosen.is_none() {
        shell.machine.note_newcomer(path.clone(), None);
    }
    shell.machine.note(path.clone(), if args.has("directory") { Change::Directory } else { Change::Written });
    Some(Spot { path, ..dir }.text().line())
}
