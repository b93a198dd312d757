//! Words to fields: substitutions, splitting and wildcards.

use super::Shell;
use super::field::Field;
use super::glob::braces;
use crate::command::syntax::{Expansion, Operator, Part, Word};
use crate::command::text::Text;
use crate::command::{Dialect, Limit};

#[derive(Default)]
struct Fields {
    done: Vec<Field>,
    open: Field,
}

impl Fields {
    fn close(&mut self) {
        let field = std::mem::take(&mut self.open);
        if field.quoted || !field.text.is_empty() {
            self.done.push(field);
        }
    }
}

impl Shell<'_> {
    pub(super) fn fields_of(&mut self, words: &[Word]) -> Vec<Text> {
        words.iter().flat_map(|word| self.fields(word)).collect()
    }

    /// Expand a word as an argument.
    pub(super) fn fields(&mut self, word: &Word) -> Vec<Text> {
        let mut texts = Vec::new();
        let alternatives = braces(word, &mut self.budget);
        for word in alternatives.as_deref().unwrap_or(std::slice::from_ref(word)) {
            let mut fields = Fields::default();
            self.expand(word, true, &mut fields);
            fields.close();
            for field in fields.done {
                texts.extend(self.glob(field));
            }
        }
        if self.budget.words(texts.len()) { texts } else { vec![Text::unknown()] }
    }

    /// Expand a word that is neither split nor matched against files.
    pub(super) fn field(&mut self, word: &Word) -> Field {
        let mut fields = Fields::default();
        self.expand(word, false, &mut fields);
        fields.open
    }

    pub(super) fn text(&mut self, word: &Word) -> Text {
        self.field(word).text
    }

    pub(super) fn matches(&mut self, pattern: &Word, subject: &str) -> Option<bool> {
        self.field(pattern).matches(subject)
    }

    fn expand(&mut self, word: &Word, splits: bool, fields: &mut Fields) {
        for part in word {
            match part {
                Part::Bare(text) | Part::Quoted(text) => {
                    // Short words stay known however much was spent, so that later commands are still read.
                    let affordable = self.budget.bytes(text.len() + 8) || (text.len() < 256 && word.len() < 16);
                    let text = if affordable { text.as_str().into() } else { Text::unknown() };
                    fields.open.quoted |= matches!(part, Part::Quoted(_));
                    fields.open.push(&text, matches!(part, Part::Bare(_)));
                }
                Part::Expansion { quoted, kind } => self.insert(kind, *quoted, splits, fields),
            }
        }
    }

    fn insert(&mut self, expansion: &Expansion, quoted: bool, splits: bool, fields: &mut Fields) {
        let is_bash = self.dialect == Dialect::Bash;
        let is_split = is_bash
            || !matches!(expansion, Expansion::Parameter { operator, .. } if !matches!(operator, Operator::Split));
        let separators = (splits && !quoted && is_split).then(|| self.separators());
        for (index, value) in self.evaluate(expansion, quoted).iter().enumerate() {
            match index {
                0 => {}
                _ if splits => fields.close(),
                _ => fields.open.push(&" ".into(), false),
            }
            fields.open.quoted |= quoted;
            let Some(separators) = &separators else {
                fields.open.push(value, !quoted && is_bash);
                continue;
            };
            let pieces = value.split(|c| separators.contains(c));
            if !self.budget.words(pieces.clone().filter(|piece| !piece.is_empty()).count()) {
                fields.open.push(&Text::unknown(), false);
                continue;
            }
            for (index, piece) in pieces.enumerate() {
                if index > 0 {
                    fields.close();
                }
                fields.open.push(&value.with(piece), is_bash);
            }
        }
    }

    /// The characters of `$IFS`.
    pub(super) fn separators(&self) -> String {
        let set = self.state.variables.get("IFS").and_then(|variable| variable.values.first());
        set.map_or(" \t\n", Text::as_str).chars().take(16).collect()
    }

    fn evaluate(&mut self, expansion: &Expansion, quoted: bool) -> Vec<Text> {
        if !self.budget.bytes(64) {
            return vec![Text::unknown()];
        }
        vec![match expansion {
            Expansion::Parameter { name, index, operator } => {
                return self.parameter(name, index.as_ref(), operator, quoted);
            }
            Expansion::Command(script) => {
                let (printed, status) = self.capture(|shell| shell.script(script));
                self.substituted = status;
                let is_file = script.trim_start().starts_with('<');
                if is_file { Text::unknown() } else { printed.with(printed.trim_end_matches('\n')) }
            }
            Expansion::Process(script) => {
                let input = std::mem::replace(&mut self.state.input, super::Input::new(Text::unknown()));
                self.capture(|shell| shell.script(script));
                self.state.input = input;
                "/dev/fd/63".into()
            }
            Expansion::Arithmetic(word) => self.arithmetic(word).map_or_else(Text::unknown, |n| n.to_string().into()),
            Expansion::Unknown => Text::unknown(),
            Expansion::TooDeep => {
                self.past = Some(Limit::Nesting);
                Text::unknown()
            }
        }]
    }
}
