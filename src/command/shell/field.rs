//! A word after expansion, which still knows where it was quoted.

use std::ops::Range;

use crate::command::text::{Text, glob_matches, has_wildcard, is_known};

/// The longest text that is matched against a wildcard.
pub(super) const MAX_MATCHED: usize = 4096;

#[derive(Default)]
pub(super) struct Field {
    pub text: Text,
    /// The stretches that were not quoted.
    active: Vec<Range<usize>>,
    /// Quotes keep it even if it is empty.
    pub quoted: bool,
}

impl Field {
    pub fn push(&mut self, text: &Text, active: bool) {
        if active {
            self.active.push(self.text.len()..self.text.len() + text.len());
        }
        self.text.push(text);
    }

    fn unquoted(&self) -> impl Iterator<Item = &str> {
        self.active.iter().map(|range| &self.text[range.clone()])
    }

    pub fn is_wild(&self) -> bool {
        self.unquoted().any(has_wildcard)
    }

    /// Whether it holds an extended glob or a zsh qualifier.
    pub fn is_extended(&self) -> bool {
        self.unquoted().any(|text| text.contains('('))
    }

    /// The text as a glob in which only unquoted wildcards are active.
    pub fn pattern(&self) -> String {
        let mut pattern = String::new();
        let mut done = 0;
        for range in self.active.iter().chain([&(self.text.len()..self.text.len())]) {
            for c in self.text[done..range.start].chars() {
                pattern.extend("*?[\\".contains(c).then_some('\\').into_iter().chain([c]));
            }
            pattern.push_str(&self.text[range.clone()]);
            done = range.end;
        }
        pattern
    }

    /// Whether, as a pattern, it matches `subject`.
    pub fn matches(&self, subject: &str) -> Option<bool> {
        let is_plain = |text: &str| is_known(text) && text.len() <= MAX_MATCHED;
        if self.is_wild() && self.text.as_str() == "*" {
            return Some(true);
        }
        (is_plain(&self.text) && is_plain(subject) && !self.is_extended()).then(|| match self.is_wild() {
            true => glob_matches(self.pattern(), subject),
            false => self.text.as_str() == subject,
        })
    }
}
