//! Keeps from the parser what it cannot bear.
//!
//! shuck 0.2.8 overflows the stack on thousands of nested `$((`, `${` or `time`, and takes quadratic time over
//! brackets and here-documents. So those are counted first. Data may hold any number of them, which is why a script
//! that has too many gets a second count with its here-documents and quoted text blanked out.

use std::borrow::Cow;

use gix::bstr::ByteSlice;

use crate::command::Limit;

/// How many brackets of one kind may be open.
const MAX_OPEN: usize = 48;
/// How many `time`, `coproc` and function headers may stand before one command. The parser recurses on each.
const MAX_PREFIXES: usize = 32;

/// The parser backtracks over each expansion that turns out not to be closed, in exponential time.
const MAX_TANGLES: usize = 6;

/// The limit on brackets times bytes of code. It allows 1 MiB of plain words, or 64 KiB with a thousand brackets.
const MAX_WORK: usize = 1 << 26;

const BLANK: u8 = b'_';

pub enum Fault {
    /// What follows this offset is not understood.
    At(usize),
    Past(Limit),
}

/// The text to parse in place of `source`, with everything at the same offset.
pub fn shield(source: &str) -> Result<Cow<'_, str>, Fault> {
    let measure = |text: &[u8]| {
        count_brackets(text).and_then(|()| count_prefixes(text)).map_err(Fault::Past)?;
        tangles(text).nth(MAX_TANGLES).map_or(Ok(()), |offset| Err(Fault::At(offset)))
    };
    if measure(source.as_bytes()).is_ok() {
        return Ok(source.into());
    }
    let blanked = blank_data(source.as_bytes());
    measure(&blanked)?;
    Ok(String::from_utf8(blanked).expect("data is blanked in whole characters").into())
}

fn count_brackets(text: &[u8]) -> Result<(), Limit> {
    let (mut open, mut brackets, mut code) = ([0_usize; 3], 64, 0);
    for (at, byte) in text.iter().enumerate().filter(|(_, byte)| !matches!(**byte, BLANK | b'\n')) {
        if let Some(kind) = b"({[".iter().position(|bracket| bracket == byte) {
            open[kind] += 1;
            brackets += 1;
        } else if let Some(kind) = b")}]".iter().position(|bracket| bracket == byte) {
            open[kind] = open[kind].saturating_sub(usize::from(!text[..at].ends_with(b"\\")));
        }
        code += 1;
        brackets += usize::from(text[at..].starts_with(b"<<"));
        if open.iter().any(|&count| count > MAX_OPEN) {
            return Err(Limit::Nesting);
        } else if brackets * code > MAX_WORK {
            return Err(Limit::Code);
        }
    }
    Ok(())
}

/// Where a `${` or `$((` starts that is not plainly closed.
fn tangles(text: &[u8]) -> impl Iterator<Item = usize> {
    let is_tangled = |rest: &[u8]| {
        let (inside, close): (_, &[u8]) = match rest {
            [b'{', inside @ ..] => (inside, b"}"),
            [b'(', b'(', inside @ ..] => (inside, b"))"),
            _ => return false,
        };
        !inside.find_byteset(b"\"'`\\(){}\n").is_some_and(|end| inside[end..].starts_with(close))
    };
    text.find_iter("$").filter(move |at| is_tangled(&text[at + 1..]))
}

fn count_prefixes(text: &[u8]) -> Result<(), Limit> {
    let (mut prefixes, mut awaits_body) = (0, false);
    for (at, byte) in text.iter().enumerate() {
        let (before, rest) = text.split_at(at);
        let is_word = |word: &[u8]| {
            rest.strip_prefix(word).is_some_and(|after| matches!(after, [b' ' | b'\t' | b'\\', ..]))
                && !before.last().is_some_and(|last| last.is_ascii_alphanumeric() || b"/._-".contains(last))
        };
        match byte {
            b';' | b'}' => (prefixes, awaits_body) = (0, false),
            b'\n'
                if prefixes > 0
                    && !awaits_body
                    && !before.ends_with(b"\n")
                    && !matches!(before.trim_ascii_end().last(), Some(b'\\' | b'|' | b'&')) =>
            {
                prefixes = 0
            }
            b't' | b'c' if is_word(b"time") || is_word(b"coproc") => prefixes += 1,
            b'f' | b'(' if is_word(b"function") || (rest.starts_with(b"()") && !before.ends_with(b"=")) => {
                (prefixes, awaits_body) = (prefixes + 1, true);
            }
            _ => {}
        }
        if prefixes > MAX_PREFIXES {
            return Err(Limit::Nesting);
        }
    }
    Ok(())
}

/// Blank out here-documents, comments and quoted text, but for command substitutions in double quotes.
fn blank_data(source: &[u8]) -> Vec<u8> {
    let mut text = source.to_vec();
    let mut blank = |from: usize, to: usize| {
        for byte in text[from..to].iter_mut().filter(|byte| **byte != b'\n') {
            *byte = BLANK;
        }
        to
    };
    let find = |from: usize, wanted: &[u8]| {
        source[from..].iter().position(|byte| wanted.contains(byte)).map_or(source.len(), |offset| from + offset)
    };
    // The open quotes and parentheses, and the delimiters of the here-documents that start on the next line.
    let (mut open, mut delimiters, mut at) = (Vec::new(), Vec::<Vec<u8>>::new(), 0);
    while let Some(rest @ [byte, ..]) = source.get(at..) {
        let quote = open.last().copied().filter(|&it| it != b'(');
        at = match (rest, quote) {
            _ if quote.unwrap_or(b')') == *byte => {
                open.pop();
                at + 1
            }
            ([b'$', b'(', ..], None | Some(b'"')) => {
                open.push(b'(');
                at + 2
            }
            ([b'\\', _, ..], Some(_)) => blank(at, at + 2),
            (_, Some(_)) => blank(at, at + 1),
            ([b'\\', b'(' | b'{' | b'[', ..], _) => blank(at + 1, at + 2),
            ([b'\\', ..], _) => at + 2,
            ([b'$', b'\'', ..], _) => {
                open.push(b'\'');
                at + 2
            }
            ([b'\'', ..], _) => blank(at + 1, find(at + 1, b"'")) + 1,
            ([b'"' | b'(', ..], _) => {
                open.push(*byte);
                at + 1
            }
            ([b'#', ..], _) if source[..at].last().is_none_or(u8::is_ascii_whitespace) => {
                blank(at + 1, find(at, b"\n"))
            }
            ([b'<', b'<', b'<', ..], _) => at + 3,
            ([b'<', b'<', after @ ..], _) => {
                let start = at + 2 + after.iter().take_while(|byte| b"- \t".contains(byte)).count();
                let end = find(start, b" \t\n;&|<>)");
                delimiters.push(source[start..end].iter().copied().filter(|byte| !b"'\"\\".contains(byte)).collect());
                end
            }
            ([b'\n', ..], _) => delimiters.drain(..).fold(at + 1, |start, delimiter| {
                let mut lines = source[start..].split_inclusive(|&byte| byte == b'\n');
                let body = lines.clone().take_while(|line| line.trim_ascii() != delimiter);
                let (count, len) = body.fold((0, 0), |(count, len), line| (count + 1, len + line.len()));
                blank(start, start + len) + lines.nth(count).map_or(0, <[u8]>::len)
            }),
            _ => at + 1,
        };
    }
    text
}
