//! Brace expansion, and wildcards matched against files.

use super::Shell;
use super::budget::Budget;
use super::field::{Field, MAX_MATCHED};
use crate::command::Dialect;
use crate::command::machine::Presence;
use crate::command::syntax::{Expansion, Part, Word};
use crate::command::text::{Text, glob_matches, has_wildcard, is_known};

/// How many words the braces of one word may give, and how long that word may be.
const MAX_ALTERNATIVES: usize = 1024;
const MAX_PIECES: usize = 512;

/// The words that the braces in `word` stand for. `None` if it has none.
pub(super) fn braces(word: &Word, budget: &mut Budget) -> Option<Vec<Word>> {
    word.iter().find(|part| matches!(part, Part::Bare(text) if text.contains('{')))?;
    let unknown = || Some(vec![vec![Part::Expansion { quoted: true, kind: Expansion::Unknown.into() }]]);
    let pieces: Word = word.iter().flat_map(punctuate).take(MAX_PIECES + 1).collect();
    let length = |part: &Part| if let Part::Bare(text) | Part::Quoted(text) = part { text.len() + 64 } else { 64 };
    let cost = pieces.iter().map(length).sum();
    let (mut pending, mut done) = (vec![pieces], Vec::new());
    while let Some(word) = pending.pop() {
        if word.len() > MAX_PIECES || done.len() + pending.len() >= MAX_ALTERNATIVES || !budget.bytes(cost) {
            return unknown();
        }
        match first_group(&word) {
            None => done.push(word),
            Some((_, _, choices)) if !budget.bytes(cost * choices.len()) => return unknown(),
            Some((open, close, choices)) => {
                pending.extend(choices.iter().rev().map(|choice| [&word[..open], choice, &word[close + 1..]].concat()));
            }
        }
    }
    Some(done)
}

/// Give each unquoted brace and comma a part of its own.
fn punctuate(part: &Part) -> Word {
    let Part::Bare(text) = part else { return vec![part.clone()] };
    let pieces = text.split_inclusive(['{', ',', '}']).take(MAX_PIECES + 1).flat_map(|piece| {
        let (before, sign) = piece.split_at(piece.trim_end_matches(['{', ',', '}']).len());
        [before, sign]
    });
    pieces.filter(|piece| !piece.is_empty()).map(|piece| Part::Bare(piece.into())).collect()
}

/// The first pair of braces to close that expands, and its choices.
fn first_group(word: &[Part]) -> Option<(usize, usize, Vec<Word>)> {
    let is = |part: &Part, sign: &str| matches!(part, Part::Bare(text) if text == sign);
    let mut opens = Vec::new();
    word.iter().enumerate().find_map(|(at, part)| {
        opens.extend(is(part, "{").then_some(at));
        let open = opens.pop_if(|_| is(part, "}"))?;
        let choices = match &word[open + 1..at] {
            [Part::Bare(text)] if text != "," => sequence(text)?,
            inside if inside.iter().any(|part| is(part, ",")) => {
                inside.split(|part| is(part, ",")).map(<[Part]>::to_vec).collect()
            }
            _ => return None,
        };
        Some((open, at, choices))
    })
}

/// `1..5`, `01..10` or `a..e`.
fn sequence(text: &str) -> Option<Vec<Word>> {
    let (from, to) = text.split_once("..")?;
    let count = |from: i64, to: i64| {
        (0..=from.abs_diff(to).min(MAX_ALTERNATIVES as u64) as i64)
            .map(move |n| if from < to { from + n } else { from - n })
    };
    let texts: Vec<String> = match (from.parse(), to.parse(), from.as_bytes(), to.as_bytes()) {
        (Ok(first), Ok(last), ..) => {
            let width = if from.starts_with('0') { from.len().min(20) } else { 0 };
            count(first, last).map(|n| format!("{n:0width$}")).collect()
        }
        (.., &[first], &[last]) => count(first.into(), last.into()).map(|n| char::from(n as u8).into()).collect(),
        _ => vec![Text::unknown().chars],
    };
    Some(texts.into_iter().map(|text| vec![Part::Quoted(text)]).collect())
}

impl Shell<'_> {
    /// The files that a field matches, or the field itself if there are none.
    pub(super) fn glob(&mut self, field: Field) -> Vec<Text> {
        if !field.is_wild() || !is_known(&field.text) || field.text.as_str() == "[" {
            return vec![field.text];
        }
        let pattern = field.pattern();
        let (pattern, qualifiers) = match pattern.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) {
            Some(split) if self.dialect == Dialect::Zsh && field.is_extended() => split,
            _ => (pattern.as_str(), ""),
        };
        let is_understood = pattern.len() <= MAX_MATCHED
            && !(field.is_extended() && pattern.contains('('))
            && qualifiers.chars().all(|letter| "N/.".contains(letter));
        let Some(mut found) = is_understood.then(|| self.walk(pattern, &field.text)).flatten() else {
            let fixed = field.text.split(['*', '?', '[', '(']).next().unwrap_or_default();
            let dir = fixed.rfind('/').map_or("./", |slash| &fixed[..=slash]);
            return vec![Text::join(&[field.text.with(dir), Text::unknown()], "")];
        };
        for (letter, wanted) in [('/', Presence::Directory), ('.', Presence::File)] {
            found.retain(|path| !qualifiers.contains(letter) || self.presence(path) == wanted);
        }
        if found.is_empty() && !qualifiers.contains('N') { vec![field.text] } else { found }
    }

    pub fn presence(&self, path: &Text) -> Presence {
        match self.resolve(path) {
            _ if path.is_empty() => Presence::Missing,
            Some(spot) => self.machine.presence(&spot.path),
            None => Presence::Unknown,
        }
    }

    /// `None` if the directory is computed or the budget is spent.
    fn walk(&mut self, pattern: &str, origin: &Text) -> Option<Vec<Text>> {
        let mut found = vec![origin.with("")];
        let mut is_listed = false;
        for piece in pattern.split_inclusive('/') {
            let name = piece.trim_end_matches('/');
            let slash = &piece[name.len()..];
            is_listed = has_wildcard(name) && slash.is_empty();
            if !has_wildcard(name) {
                self.budget.entries(found.len()).then_some(())?;
                for path in &mut found {
                    path.chars.push_str(&piece.replace('\\', ""));
                }
                continue;
            }
            let recurses = piece == "**/" && self.dialect == Dialect::Zsh;
            let mut pending = if recurses { found.clone() } else { std::mem::take(&mut found) };
            pending.reverse();
            while let Some(dir) = pending.pop() {
                for entry in self.list(&self.resolve(&dir)?.path)? {
                    if (entry.starts_with('.') && !name.starts_with('.')) || !glob_matches(name, entry.as_str()) {
                        continue;
                    }
                    let path = dir.with(format!("{}{}{slash}", dir.as_str(), entry.as_str()));
                    if slash.is_empty() || self.presence(&path) == Presence::Directory {
                        pending.extend(recurses.then(|| path.clone()));
                        found.push(path);
                    }
                }
            }
        }
        let exists = |path: &Text| self.resolve(path).is_some_and(|spot| self.machine.world.kind(&spot.path).is_some());
        found.retain(|path| is_listed || exists(path));
        Some(found)
    }
}
