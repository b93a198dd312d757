//! Variables, and what `${…}` makes of them.

use super::Shell;
use super::field::Field;
use super::state::Variable;
use crate::command::Dialect;
use crate::command::machine::Spot;
use crate::command::syntax::{Operator, Word};
use crate::command::text::{Text, basename, dirname, is_among, is_known};

/// Variables that the shell sets itself, so their absence from the environment means nothing.
const SET_BY_THE_SHELL: &str = "? $ ! - _ 0 RANDOM SRANDOM SECONDS LINENO PPID UID EUID HOST HOSTNAME HOSTTYPE OSTYPE \
    MACHTYPE EPOCHSECONDS EPOCHREALTIME PIPESTATUS FUNCNAME OPTARG OPTIND REPLY status pipestatus match path";

fn unknown() -> Vec<Text> {
    vec![Text::unknown()]
}

/// The elements from `offset`, which counts from the end if negative.
fn slice<T>(items: &[T], offset: i64, length: Option<i64>) -> &[T] {
    let position =
        |n: i64| if n < 0 { items.len().saturating_add_signed(n as isize) } else { items.len().min(n as usize) };
    let start = position(offset);
    let end = length.map_or(items.len(), |n| position(if n < 0 { n } else { n.saturating_add(start as i64) }));
    items.get(start..end).unwrap_or_default()
}

fn trim(value: &Text, pattern: &Field, suffix: bool, longest: bool) -> Option<Text> {
    let mut cuts: Vec<_> = (0..=value.len()).filter(|&at| value.is_char_boundary(at)).collect();
    if suffix != longest {
        cuts.reverse();
    }
    for (head, tail) in cuts.into_iter().map(|at| value.split_at(at)) {
        if pattern.matches(if suffix { tail } else { head })? {
            return Some(if suffix { value.with(head) } else { tail.into() });
        }
    }
    Some(value.clone())
}

impl Shell<'_> {
    fn inherited(&self, name: &str) -> Option<Text> {
        let value = self.state.inherits.then(|| self.machine.world.var(name))??;
        Some(Text::from_path(value.as_ref(), false))
    }

    pub(super) fn is_exported(&self, name: &str) -> bool {
        self.state.variables.get(name).is_some_and(|variable| variable.exported) || self.inherited(name).is_some()
    }

    /// A variable as a program would see it.
    pub fn environment(&self, name: &str) -> Option<Text> {
        match self.state.variables.get(name) {
            Some(variable) => variable.values.first().filter(|_| self.is_exported(name)).cloned(),
            None => self.inherited(name),
        }
    }

    pub(super) fn mark_exported(&mut self, name: &str) {
        let values = self.values(name).into();
        self.state.put(name, Some(Variable { values, exported: true }));
    }

    /// A variable's elements: none if it is unset.
    pub(super) fn values(&mut self, name: &str) -> Vec<Text> {
        let dir = |dir: &Option<Spot>| vec![dir.as_ref().map_or_else(Text::unknown, Spot::text)];
        let arguments = &self.state.arguments;
        let are_counted = |count: usize| arguments.iter().take(count).all(|argument| *argument != Text::unknown());
        let values = match (name, name.parse::<usize>(), self.state.variables.get(name)) {
            ("PWD", ..) => return dir(&self.state.cwd),
            ("OLDPWD", ..) => return dir(&self.state.previous_dir),
            ("#", ..) if are_counted(usize::MAX) => return vec![arguments.len().to_string().into()],
            ("@" | "*", ..) => arguments,
            (_, Ok(number @ 1..), _) if number <= arguments.len() || are_counted(number) => {
                arguments.get(number - 1..number).unwrap_or_default()
            }
            ("#", ..) | (_, Ok(1..), _) => return unknown(),
            (.., Some(variable)) => &variable.values,
            _ if is_among(name, SET_BY_THE_SHELL) || name.starts_with("BASH") || name.starts_with("ZSH_") => {
                return unknown();
            }
            _ => {
                return self
                    .inherited(name)
                    .or_else(|| self.state.open_ended.then(Text::unknown))
                    .into_iter()
                    .collect();
            }
        };
        if self.budget.bytes(values.iter().map(|value| value.len() + 64).sum()) { values.to_vec() } else { unknown() }
    }

    pub(super) fn parameter(
        &mut self,
        name: &str,
        index: Option<&Word>,
        operator: &Operator,
        quoted: bool,
    ) -> Vec<Text> {
        let is_zsh = self.dialect == Dialect::Zsh;
        let mut values = self.values(name);
        let index = index.map(|index| self.text(index));
        let selector = index.as_deref().unwrap_or(name);
        let is_list = matches!(selector, "@" | "*") || (is_zsh && index.is_none() && values.len() > 1);
        if !is_list {
            let position = index.as_ref().map_or(Some(0), |index| self.calculate(index));
            values = match position {
                Some(position) if index.is_none() || values.iter().all(|value| is_known(value)) => {
                    slice(&values, position - i64::from(is_zsh && position > 0), Some(1)).to_vec()
                }
                _ => unknown(),
            };
        }
        let values = self.operate(name, values, is_list, operator).unwrap_or_else(unknown);
        if is_list && (selector == "@" || !quoted) { values } else { vec![Text::join(&values, " ")] }
    }

    fn operate(&mut self, name: &str, values: Vec<Text>, is_list: bool, operator: &Operator) -> Option<Vec<Text>> {
        let is_plain = values.iter().all(|value| is_known(value));
        let each = |change: &dyn Fn(&Text) -> Option<Text>| is_plain.then(|| values.iter().map(change).collect())?;
        match operator {
            Operator::Value | Operator::Split => Some(values),
            Operator::Length if is_list => is_plain.then(|| vec![values.len().to_string().into()]),
            Operator::Length => is_plain.then(|| vec![Text::join(&values, "").chars().count().to_string().into()]),
            Operator::Indirect => values.first().filter(|_| is_plain && !is_list).map(|name| self.values(name)),
            Operator::Head => each(&|value| Some(value.with(dirname(value)))),
            Operator::Tail => each(&|value| Some(basename(value).into())),
            Operator::Default { sign, colon, word } => {
                if values == unknown() {
                    self.text(word);
                    return None;
                }
                let is_set = values.iter().any(|value| !colon || !value.is_empty());
                match (sign, is_set) {
                    ('+', false) => Some(Vec::new()),
                    ('?', false) => None,
                    ('+', true) | (_, false) => {
                        let value = self.text(word);
                        if *sign == '=' {
                            self.state.set(name, value.clone());
                        }
                        Some(vec![value])
                    }
                    (_, true) => Some(values),
                }
            }
            Operator::Trim { suffix, longest, pattern } => {
                let pattern = self.field(pattern);
                let cost = |value: &Text| value.len().saturating_mul(value.len() + pattern.text.len());
                self.budget.bytes(values.iter().map(cost).fold(0, usize::saturating_add)).then_some(())?;
                each(&|value| trim(value, &pattern, *suffix, *longest))
            }
            Operator::Replace { all, pattern, with } => {
                let (pattern, with) = (self.field(pattern), self.text(with));
                let is_literal = !pattern.is_wild() && is_known(&pattern.text) && !pattern.text.is_empty();
                let cost = values.iter().map(|value| value.len()).sum::<usize>().saturating_mul(with.len());
                (is_literal && self.budget.bytes(cost)).then_some(())?;
                let count = if *all { usize::MAX } else { 1 };
                each(&|value| Some(value.with(value.replacen(pattern.text.as_str(), &with, count))))
            }
            Operator::Slice { offset, length } => {
                let offset = self.arithmetic(offset)?;
                let length = if let Some(length) = length { Some(self.arithmetic(length)?) } else { None };
                if is_list {
                    let offset = offset - i64::from(matches!(name, "@" | "*") && offset > 0);
                    return Some(slice(&values, offset, length).to_vec());
                }
                each(&|value| Some(String::from_iter(slice(&Vec::from_iter(value.chars()), offset, length)).into()))
            }
            Operator::Unknown(word) => {
                self.text(word);
                None
            }
        }
    }
}
