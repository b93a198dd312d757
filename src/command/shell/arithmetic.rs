//! As much of the shell's arithmetic as counting loops need.

use super::Shell;
use crate::command::syntax::{Word, is_identifier};
use crate::command::text::Text;

/// Longer expressions are unknown, which also bounds the recursion here.
const MAX_LENGTH: usize = 128;

type Operation = fn(i64, i64) -> Option<i64>;

/// From the loosest binding to the tightest. Within a level, longer spellings come first.
const LEVELS: &[&[(&str, Operation)]] = &[
    &[("==", |a, b| Some((a == b).into())), ("!=", |a, b| Some((a != b).into()))],
    &[
        ("<=", |a, b| Some((a <= b).into())),
        (">=", |a, b| Some((a >= b).into())),
        ("<", |a, b| Some((a < b).into())),
        (">", |a, b| Some((a > b).into())),
    ],
    &[("+", i64::checked_add), ("-", i64::checked_sub)],
    &[("*", i64::checked_mul), ("/", i64::checked_div), ("%", i64::checked_rem)],
];

fn eat(rest: &mut &str, sign: &str) -> bool {
    rest.trim_start().strip_prefix(sign).map(|after| *rest = after).is_some()
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl Shell<'_> {
    pub(super) fn arithmetic(&mut self, expression: &Word) -> Option<i64> {
        let expression = self.text(expression);
        self.calculate(&expression)
    }

    pub(super) fn calculate(&mut self, expression: &str) -> Option<i64> {
        let mut rest = expression;
        let value = (expression.len() <= MAX_LENGTH).then(|| self.binary(&mut rest, 0)).flatten();
        let value = value.filter(|_| rest.trim().is_empty());
        if value.is_none() && ["=", "++", "--"].iter().any(|sign| expression.contains(sign)) {
            for name in expression.split(|c| !is_name_char(c)).filter(|name| is_identifier(name)) {
                self.state.set(name, Text::unknown());
            }
        }
        value
    }

    fn binary(&mut self, rest: &mut &str, level: usize) -> Option<i64> {
        let Some(operations) = LEVELS.get(level) else { return self.operand(rest) };
        let mut value = self.binary(rest, level + 1)?;
        while let Some((_, operation)) = operations.iter().find(|(sign, _)| eat(rest, sign)) {
            value = operation(value, self.binary(rest, level + 1)?)?;
        }
        Some(value)
    }

    fn operand(&mut self, rest: &mut &str) -> Option<i64> {
        let step = |rest: &mut &str| if eat(rest, "++") { 1 } else { -i64::from(eat(rest, "--")) };
        let before = step(rest);
        if eat(rest, "(") {
            return self.binary(rest, 0).filter(|_| eat(rest, ")"));
        } else if eat(rest, "-") {
            return self.operand(rest)?.checked_neg();
        }
        let trimmed = rest.trim_start();
        let name;
        (name, *rest) = trimmed.split_at(trimmed.find(|c| !is_name_char(c)).unwrap_or(trimmed.len()));
        if !is_identifier(name) {
            return name.parse().ok().filter(|_| name == "0" || !name.starts_with('0'));
        }
        let old = self.values(name).first().map_or(Some(0), |value| value.parse::<i64>().ok());
        let (new, result) = if !rest.trim_start().starts_with("==") && eat(rest, "=") {
            (self.binary(rest, 0)?, None)
        } else if eat(rest, "+=") {
            (old?.checked_add(self.binary(rest, 0)?)?, None)
        } else if eat(rest, "-=") {
            (old?.checked_sub(self.binary(rest, 0)?)?, None)
        } else {
            match (before, step(rest)) {
                (0, 0) => return old,
                (0, after) => (old?.checked_add(after)?, old),
                _ => (old?.checked_add(before)?, None),
            }
        };
        self.state.set(name, new.to_string().into());
        result.or(Some(new))
    }
}
