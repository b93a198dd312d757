//! The source text of a word to its parts.
//!
//! shuck resolves some backslashes and keeps others, and misses substitutions in a few places. So it only says where
//! words and substitutions end, and the rest is read here.

use std::ops::Range;

use super::{Expansion, Operator, Part, Word};
use crate::command::Dialect;
use crate::command::text::unescape;

/// How deeply `${…}` and `$((…))` may nest.
const MAX_NESTING: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    None,
    Double,
    Heredoc,
}

pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && !text.starts_with(|c: char| c.is_ascii_digit()) && identifier_len(text) == text.len()
}

fn identifier_len(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// The length of the parameter name that `text` starts with.
fn name_len(text: &str) -> usize {
    if text.starts_with(['@', '*', '#', '?', '$', '!', '-']) { 1 } else { identifier_len(text) }
}

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    source: &'a str,
    dialect: Dialect,
    /// The command substitutions that shuck found, in order. Only a parser can find the end of every one.
    substitutions: &'a [Range<usize>],
    at: usize,
    end: usize,
    nesting: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a str, range: Range<usize>, substitutions: &'a [Range<usize>], dialect: Dialect) -> Self {
        Self { source, dialect, substitutions, at: range.start, end: range.end, nesting: 0 }
    }

    pub fn word(mut self, quoting: Quoting) -> Word {
        if self.nesting > MAX_NESTING {
            return vec![Part::expansion(true, Expansion::TooDeep)];
        } else if self.source.get(self.at..self.end).is_none() {
            return vec![Part::expansion(true, Expansion::Unknown)];
        }
        let mut word = Word::new();
        if quoting == Quoting::None && self.eat("~") {
            let user = self.take(self.rest().find('/').unwrap_or(self.rest().len()));
            word.push(match user {
                "" => Part::parameter(true, "HOME"),
                "+" => Part::parameter(true, "PWD"),
                "-" => Part::parameter(true, "OLDPWD"),
                _ => Part::expansion(true, Expansion::Unknown),
            });
        }
        while !self.rest().is_empty() {
            self.part(quoting, &mut word);
        }
        word
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at..self.end]
    }

    fn take(&mut self, len: usize) -> &'a str {
        let taken = &self.rest()[..len];
        self.at += len;
        taken
    }

    fn take_char(&mut self) -> &'a str {
        self.take(self.rest().chars().next().map_or(0, char::len_utf8))
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest().starts_with(prefix) && !self.take(prefix.len()).is_empty()
    }

    /// Take the next `len` bytes and step over the ASCII delimiter after them, if there is one.
    fn enclosed(&mut self, len: Option<usize>) -> Self {
        let inner = Self { end: len.map_or(self.end, |len| self.at + len), nesting: self.nesting + 1, ..*self };
        self.at = self.end.min(inner.end + 1);
        inner
    }

    /// Take up to the next `close` that no backslash escapes.
    fn until(&mut self, close: u8) -> Self {
        let mut escaped = false;
        self.enclosed(self.rest().bytes().position(|byte| {
            let found = byte == close && !escaped;
            escaped = byte == b'\\' && !escaped;
            found
        }))
    }

    /// Take up to the bracket that closes the one just passed.
    fn balanced(&mut self, open: u8, close: u8) -> Self {
        let (mut depth, mut quote, mut escaped) = (1, None, false);
        self.enclosed(self.rest().bytes().position(|byte| {
            match byte {
                _ if escaped => escaped = false,
                _ if quote == Some(byte) => quote = None,
                b'\\' if quote != Some(b'\'') => escaped = true,
                _ if quote.is_some() => {}
                b'\'' | b'"' => quote = Some(byte),
                _ => depth += i32::from(byte == open) - i32::from(byte == close),
            }
            depth == 0
        }))
    }

    fn part(&mut self, quoting: Quoting, word: &mut Word) {
        let quoted = quoting != Quoting::None;
        let literal = |text: &str| if quoted { Part::Quoted(text.into()) } else { Part::Bare(text.into()) };
        let start = self.at;
        let part = match self.take_char() {
            "\\" => match self.take_char() {
                "\n" => return,
                c @ ("$" | "`" | "\\") => Part::Quoted(c.into()),
                c if !quoted || (c == "\"" && quoting == Quoting::Double) => Part::Quoted(c.into()),
                c => Part::Quoted(format!("\\{c}")),
            },
            "'" if !quoted => Part::Quoted(self.enclosed(self.rest().find('\'')).rest().into()),
            "\"" if !quoted => {
                if self.rest().starts_with('"') {
                    word.push(Part::Quoted(String::new()));
                }
                while !self.rest().is_empty() && !self.eat("\"") {
                    self.part(Quoting::Double, word);
                }
                return;
            }
            // These are the quotes inside `"${name:-"…"}"`.
            "\"" if quoting == Quoting::Double => return,
            "`" => {
                let script = self.until(b'`').rest().split("\\\\");
                let script: Vec<_> = script.map(|piece| piece.replace("\\`", "`").replace("\\$", "$")).collect();
                Part::expansion(quoted, Expansion::Command(script.join("\\")))
            }
            "<" | ">" | "=" if !quoted && word.is_empty() && self.eat("(") => {
                Part::expansion(true, Expansion::Process(self.script(start)))
            }
            "$" if !quoted && self.eat("'") => Part::Quoted(unescape(self.until(b'\'').rest())),
            "$" if !quoted && self.rest().starts_with('"') => return,
            "$" => self.dollar(start, quoting).map_or_else(|| literal("$"), |kind| Part::expansion(quoted, kind)),
            _ => {
                self.take(self.rest().find(['\\', '\'', '"', '`', '$']).unwrap_or(self.rest().len()));
                literal(&self.source[start..self.at])
            }
        };
        match (word.last_mut(), part) {
            (Some(Part::Quoted(last)), Part::Quoted(more)) => last.push_str(&more),
            (_, part) => word.push(part),
        }
    }

    /// The inside of the substitution that began at `start`.
    fn script(&mut self, start: usize) -> String {
        let found = self.substitutions.binary_search_by_key(&start, |range| range.start).ok();
        let len = found.and_then(|index| self.substitutions[index].end.checked_sub(self.at + 1));
        match len.filter(|&len| self.rest().as_bytes().get(len) == Some(&b')')) {
            Some(len) => self.enclosed(Some(len)).rest().into(),
            None => self.balanced(b'(', b')').rest().into(),
        }
    }

    fn dollar(&mut self, start: usize, quoting: Quoting) -> Option<Expansion> {
        if self.eat("(") {
            let mut ahead = *self;
            if ahead.eat("(") {
                let expression = ahead.balanced(b'(', b')');
                if ahead.eat(")") {
                    *self = ahead;
                    return Some(Expansion::Arithmetic(expression.word(Quoting::Double)));
                }
                // Looking ahead again at each later `$((` would take quadratic time.
                if ahead.rest().is_empty() {
                    *self = ahead;
                    return Some(Expansion::Unknown);
                }
            }
            return Some(Expansion::Command(self.script(start)));
        }
        if self.eat("{") {
            return Some(self.balanced(b'{', b'}').braced(quoting));
        }
        let is_digit = self.rest().starts_with(|c: char| c.is_ascii_digit());
        let name = self.take(if is_digit { 1 } else { name_len(self.rest()) });
        if name.is_empty() {
            return None;
        }
        let is_zsh = self.dialect == Dialect::Zsh;
        let index = if is_zsh { self.index() } else { None };
        let operator = if is_zsh { self.modifier() } else { None };
        Some(Expansion::Parameter { name: name.into(), index, operator: operator.unwrap_or(Operator::Value) })
    }

    fn index(&mut self) -> Option<Word> {
        self.eat("[").then(|| self.balanced(b'[', b']').word(Quoting::Double))
    }

    fn modifier(&mut self) -> Option<Operator> {
        let operator = match self.rest().as_bytes() {
            [b':', b'h', ..] => Operator::Head,
            [b':', b't', ..] => Operator::Tail,
            [b':', letter, ..] if b"aAcelPqQrsu".contains(letter) => Operator::Unknown(Word::new()),
            _ => return None,
        };
        self.take(2);
        Some(operator)
    }

    /// The inside of `${…}`.
    fn braced(mut self, quoting: Quoting) -> Expansion {
        let prefix = match self.rest().as_bytes() {
            [b'#', _, ..] => Some(Operator::Length),
            [b'!', _, ..] => Some(Operator::Indirect),
            [b'=', _, ..] => Some(Operator::Split),
            _ => None,
        };
        self.take(usize::from(prefix.is_some()));
        let name = self.take(name_len(self.rest())).to_owned();
        let index = self.index();
        let plain = prefix.is_none() && !name.is_empty();
        let modifier = if plain && self.dialect == Dialect::Zsh { self.modifier() } else { None };
        let operator = match prefix.or(modifier) {
            Some(operator) if self.rest().is_empty() => operator,
            None if plain => self.operator(quoting),
            _ => Operator::Unknown(self.word(Quoting::Double)),
        };
        Expansion::Parameter { name, index, operator }
    }

    fn operator(mut self, quoting: Quoting) -> Operator {
        let colon = self.eat(":");
        let mut whole = self;
        match self.take_char() {
            "" => Operator::Value,
            sign @ ("-" | "=" | "+" | "?") => {
                let word = self.word(if quoting == Quoting::None { quoting } else { Quoting::Double });
                Operator::Default { sign: char::from(sign.as_bytes()[0]), colon, word }
            }
            _ if colon => {
                let offset = whole.until(b':').word(Quoting::Double);
                Operator::Slice { offset, length: (!whole.rest().is_empty()).then(|| whole.word(Quoting::Double)) }
            }
            sign @ ("#" | "%") => {
                Operator::Trim { suffix: sign == "%", longest: self.eat(sign), pattern: self.word(Quoting::None) }
            }
            "/" if !self.rest().starts_with(['#', '%']) => Operator::Replace {
                all: self.eat("/"),
                pattern: self.until(b'/').word(Quoting::None),
                with: self.word(Quoting::None),
            },
            _ => Operator::Unknown(self.word(Quoting::Double)),
        }
    }
}
