//! `test`, `[` and `[[`. Each answer is `None` if only running the command would tell.

use super::Shell;
use crate::command::machine::Presence;
use crate::command::syntax::Word;
use crate::command::text::{BELOW, HOLE, Text, is_known, known};

impl Shell<'_> {
    pub(super) fn test(&self, words: &[Text]) -> Option<bool> {
        match words {
            [] => Some(false),
            [word] => self.unary("-n", word),
            [not, rest @ ..] if not.as_str() == "!" && rest.len() <= 3 => self.test(rest).map(|holds| !holds),
            [operator, word] => self.unary(operator, word),
            [left, operator, right] => self.compare(left, operator, right),
            _ => None,
        }
    }

    pub(super) fn extended_test(&mut self, operator: &str, operands: &[Word]) -> Option<bool> {
        let left = self.text(operands.first()?);
        match (operator, operands.get(1)) {
            (_, None) => self.unary(operator, &left),
            ("=" | "==" | "!=", Some(pattern)) => Some(self.matches(pattern, &left)? != (operator == "!=")),
            (_, Some(right)) => {
                let right = self.text(right);
                self.compare(&left, operator, &right)
            }
        }
    }

    fn unary(&self, operator: &str, word: &Text) -> Option<bool> {
        if let "-n" | "-z" = operator {
            let is_decided = word.is_empty() || word.contains(|c| c != HOLE && c != BELOW);
            return is_decided.then_some(word.is_empty() == (operator == "-z"));
        }
        match (operator, self.presence(word)) {
            (_, Presence::Unknown) => None,
            (_, Presence::File) if self.machine.disturbed => None,
            ("-e" | "-d" | "-f" | "-r" | "-w" | "-x" | "-s", Presence::Missing) => Some(false),
            ("-e", _) => Some(true),
            ("-d", presence) => Some(presence == Presence::Directory),
            ("-f", presence) => Some(presence == Presence::File),
            _ => None,
        }
    }

    fn compare(&self, left: &Text, operator: &str, right: &Text) -> Option<bool> {
        let order = || Some(left.trim().parse::<i64>().ok()?.cmp(&right.trim().parse().ok()?));
        (is_known(left) && is_known(right)).then_some(())?;
        Some(match known(operator)? {
            "=" | "==" => left.chars == right.chars,
            "!=" => left.chars != right.chars,
            "-ef" => self.resolve(left)?.path == self.resolve(right)?.path,
            "-eq" => order()?.is_eq(),
            "-ne" => order()?.is_ne(),
            "-lt" => order()?.is_lt(),
            "-le" => order()?.is_le(),
            "-gt" => order()?.is_gt(),
            "-ge" => order()?.is_ge(),
            _ => return None,
        })
    }
}
