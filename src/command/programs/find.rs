//! `find`.
//!
//! A shallow search is carried out. A deep one would cost too much, so its results are a pattern: see [`BELOW`].

use super::effect::{Effect, touch, touch_all};
use super::wrappers::{for_each, substitute};
use crate::command::machine::Presence;
use crate::command::options::Args;
use crate::command::shell::{Shell, Status};
use crate::command::text::{BELOW, Text, basename, dirname, glob_matches, is_among, is_known};

/// The greatest `-maxdepth` that is searched.
const MAX_SEARCHED: usize = 3;

enum Action<'a> {
    Delete,
    Exec { command: &'a [Text], in_directory: bool },
    PrintTo(&'a Text),
}

#[derive(Default)]
struct Search<'a> {
    /// A file must match one of these, if there are any.
    names: Vec<&'a str>,
    kind: Option<Presence>,
    min_depth: usize,
    max_depth: Option<usize>,
    /// There are further tests, which are not followed.
    selective: bool,
    /// It prints more than names.
    formats: bool,
    print0: bool,
    actions: Vec<Action<'a>>,
}

impl<'a> Search<'a> {
    fn parse(mut words: &'a [Text]) -> Self {
        let mut search = Self::default();
        let (mut depth, mut previous) = (0, "");
        while let Some((word, rest)) = words.split_first() {
            words = rest;
            let mut value = || words.split_off_first().map_or("", Text::as_str);
            match word.as_str() {
                "-name" if search.names.is_empty() || matches!(previous, "-o" | "-or") => search.names.push(value()),
                "-type" => match value() {
                    "d" => search.kind = Some(Presence::Directory),
                    "f" => search.kind = Some(Presence::File),
                    _ => search.selective = true,
                },
                "-maxdepth" => search.max_depth = value().parse().ok(),
                "-mindepth" => search.min_depth = value().parse().unwrap_or(0),
                "(" => depth += 1,
                ")" => depth -= 1,
                // Outside parentheses, `-o` keeps the tests before it from the action after it.
                "-o" | "-or" => {
                    let joins_names = previous == "-name" && words.first().is_some_and(|next| next.as_str() == "-name");
                    search.selective |= depth == 0 || !joins_names;
                }
                "-delete" => search.actions.push(Action::Delete),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let end = words.iter().position(|word| matches!(word.as_str(), ";" | "+")).unwrap_or(words.len());
                    search.actions.push(Action::Exec { command: &words[..end], in_directory: word.ends_with("dir") });
                    // What follows a command runs only if that succeeds.
                    words = words.get(end + 1..).unwrap_or_default();
                    search.selective |= words.iter().take(8).any(|word| word.as_str() == "-delete");
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    search.actions.extend(words.split_off_first().map(Action::PrintTo))
                }
                "-print0" => search.print0 = true,
                "-printf" | "-ls" => (search.formats, search.selective) = (true, true),
                other => search.selective |= !is_among(other, "-print -depth -d -prune -xdev -mount -a -and"),
            }
            previous = word;
        }
        search.selective |= !search.names.iter().all(|name| is_known(name));
        search
    }

    fn results(&self, shell: &mut Shell, root: &Text) -> Vec<Text> {
        let is_shallow = self.max_depth.is_some_and(|depth| depth <= MAX_SEARCHED);
        let is_empty_search = self.names.is_empty() && self.kind.is_none() && self.min_depth == 0;
        let mut found = Vec::new();
        if self.selective || !is_known(root) {
            vec![Text::somewhere_below(root)]
        } else if is_shallow || shell.presence(root) == Presence::File {
            self.walk(shell, root, 0, &mut found).map_or_else(|| vec![Text::somewhere_below(root)], |()| found)
        } else if self.names.is_empty() && self.kind == Some(Presence::Directory) {
            vec![Text::somewhere_below(root)]
        } else if is_empty_search && matches!(self.actions[..], [Action::Delete]) {
            vec![root.clone()]
        } else {
            let names = if self.names.is_empty() { &["*"] } else { &self.names[..] };
            names.iter().map(|name| root.child(&format!("{BELOW}{name}"))).collect()
        }
    }

    fn walk(&self, shell: &mut Shell, path: &Text, depth: usize, found: &mut Vec<Text>) -> Option<()> {
        let spot = shell.spot(path)?;
        let is_directory = shell.machine.is_real_directory(&spot);
        if depth >= self.min_depth
            && self.kind.is_none_or(|kind| is_directory == (kind == Presence::Directory))
            && (self.names.is_empty() || self.names.iter().any(|name| glob_matches(name, basename(path))))
        {
            found.push(path.clone());
        }
        if is_directory && Some(depth) < self.max_depth {
            for name in shell.list(&shell.machine.canonical(&spot).path)? {
                self.walk(shell, &path.child(&name), depth + 1, found)?;
            }
        }
        Some(())
    }
}

/// The roots and the expression, without the options that GNU's or BSD's `find` takes before them.
fn split_roots(mut words: &[Text]) -> (Vec<Text>, &[Text]) {
    let mut roots = Vec::new();
    while let Some(letters) = words.first().and_then(|word| word.strip_prefix('-')) {
        words = match (letters.trim_start_matches(['H', 'L', 'P', 'E', 'X', 'd', 's', 'x']), &words[1..]) {
            ("" | "-" | "O0" | "O1" | "O2" | "O3", rest) | ("D", [_, rest @ ..]) => rest,
            ("f", [root, rest @ ..]) => {
                roots.push(root.clone());
                rest
            }
            _ => break,
        };
    }
    let (named, expression) =
        words.split_at(words.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count());
    roots.extend_from_slice(named);
    (roots, expression)
}

pub fn find(shell: &mut Shell, _: &str, words: &[Text]) -> Status {
    let (roots, expression) = split_roots(words);
    let search = Search::parse(expression);
    if search.actions.is_empty() && (!shell.is_heard() || search.formats) {
        return super::unheard(shell);
    }
    let here = [Text::from(".")];
    let mut found = Vec::new();
    for_each(shell, if roots.is_empty() { &here[..] } else { &roots }, |shell, root| {
        match shell.budget.words(expression.len()) {
            true => found.extend(search.results(shell, root)),
            false => found.push(Text::unknown()),
        }
    });
    for_each(shell, &search.actions, |shell, action| match *action {
        Action::Delete if shell.budget.words(found.len()) => touch_all(shell, &found, Effect::Delete),
        Action::Delete => touch(shell, &Text::unknown(), Effect::Delete),
        Action::PrintTo(path) => touch(shell, path, Effect::REPLACE),
        Action::Exec { command, in_directory } => for_each(shell, &found, |shell, path| {
            shell.process(|shell| {
                let mut path = path.clone();
                if in_directory {
                    let cwd = shell.state.cwd.as_ref().filter(|_| !path.starts_with('/'));
                    path = cwd.map_or_else(|| path.clone(), |cwd| cwd.text().child(&path));
                    shell.state.cwd = shell.resolve(&path.with(dirname(&path))).filter(|_| is_known(&path));
                }
                substitute(shell, command, "{}", &path);
                Status::Either
            });
        }),
    });
    if !search.actions.is_empty() {
        return super::unheard(shell);
    }
    let end = if search.print0 { "\0" } else { "\n" };
    found.push(Text::default());
    shell.print(&Text::join(&found, end));
    Status::Either
}

pub fn fd(shell: &mut Shell, args: &Args) {
    if args.any("exec exec-batch") {
        shell.run_unknown(true);
    }
}
