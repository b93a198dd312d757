//! Adding a member to JSON text and taking it out again, so that every other byte is as it was.
//!
//! jsonc-parser's own editor spreads a one-line list that it adds to over several lines, for good.

use std::ops::Range;

use anyhow::Result;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde_json::Value;

/// JSON that may have comments and trailing commas.
pub struct Document<'a> {
    pub text: &'a str,
    pub root: Option<ast::Value<'a>>,
    /// Every token but the comments.
    tokens: Vec<Range<usize>>,
}

/// An object or a list.
pub struct Container {
    range: Range<usize>,
    members: Vec<Range<usize>>,
}

pub fn range(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

impl From<&ast::Object<'_>> for Container {
    fn from(object: &ast::Object<'_>) -> Self {
        Self { range: range(object), members: object.properties.iter().map(range).collect() }
    }
}

impl From<&ast::Array<'_>> for Container {
    fn from(list: &ast::Array<'_>) -> Self {
        Self { range: range(list), members: list.elements.iter().map(range).collect() }
    }
}

impl Container {
    pub fn is_single(&self) -> bool {
        self.members.len() == 1
    }
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let parsed = parse_to_ast(text, &CollectOptions { tokens: true, ..CollectOptions::default() }, &options)?;
        let tokens = parsed.tokens.into_iter().flatten();
        let code = tokens.filter(|found| !matches!(found.token, Token::CommentLine(_) | Token::CommentBlock(_)));
        Ok(Self { text, root: parsed.value, tokens: code.map(|found| range(&found)).collect() })
    }

    pub fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    /// Whether [`Self::add`] was asked to mark it.
    pub fn is_marked(&self, container: &Container) -> bool {
        self.text[container.range.start + 1..].strip_prefix(' ').is_some_and(|rest| rest.starts_with(self.newline()))
    }

    /// The text with one more member. With `mark`, an empty container keeps a space after its bracket to say so.
    pub fn add(&self, to: &Container, key: Option<&str>, value: &Value, mark: bool) -> String {
        let (text, outer) = (self.text, self.indentation(to.range.start));
        let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let spread = |indent: &str| format!("\n{key}{value:#}").replace('\n', &[self.newline(), indent].concat());
        let Some(last) = to.members.last() else {
            let (head, tail) = text.split_at(to.range.start + 1);
            return [head, if mark { " " } else { "" }, &spread(&format!("{outer}  ")), self.newline(), outer, tail]
                .concat();
        };
        let is_spread = text[to.range.start..last.start].contains(EOL) || text[last.end..to.range.end].contains(EOL);
        let member = if is_spread { spread(self.indentation(last.start)) } else { format!(" {key}{value}") };
        // After any comment on the last member.
        let end = text[..to.range.end - 1].trim_end_matches(SPACE).len().max(last.end);
        match self.comma_after(last) {
            Some(_) => [&text[..end], &member, ",", &text[end..]].concat(),
            None => [&text[..last.end], ",", &text[last.end..end], &member, &text[end..]].concat(),
        }
    }

    /// The text without a member, and without what [`Self::add`] would have put around it.
    pub fn remove(&self, from: &Container, at: usize) -> String {
        let (text, member) = (self.text, &from.members[at]);
        let (mut head, mut tail) = (text[..member.start].to_owned(), text[member.end..].to_owned());
        match (
            self.comma_after(member),
            at.checked_sub(1).and_then(|previous| self.comma_after(&from.members[previous])),
        ) {
            (Some(comma), _) => tail.remove(comma - member.end),
            (None, Some(comma)) => head.remove(comma),
            (None, None) => ',',
        };
        if from.is_single() {
            let padding = [self.newline(), self.indentation(from.range.start)].concat();
            tail = tail.strip_prefix(&padding).unwrap_or(&tail).to_owned();
        }
        // What follows must not end up in a comment.
        let (trimmed, code_end) = (head.trim_end_matches(SPACE), self.tokens[self.token_at(member.start) - 1].end);
        let ends_in_comment = text[code_end..member.start].contains("//");
        let is_safe = !ends_in_comment || tail.trim_start_matches([' ', '\t']).starts_with(EOL);
        [if is_safe { trimmed } else { &head }, &tail].concat()
    }

    fn token_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| token.start < offset)
    }

    fn comma_after(&self, member: &Range<usize>) -> Option<usize> {
        Some(self.tokens.get(self.token_at(member.end))?.start).filter(|start| self.text[*start..].starts_with(','))
    }

    /// That of the line around `offset`.
    fn indentation(&self, offset: usize) -> &'a str {
        let line = self.text[..offset].rsplit(EOL).next().unwrap_or_default();
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }
}

/// A lone carriage return ends a comment too.
const EOL: [char; 2] = ['\r', '\n'];
const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];
