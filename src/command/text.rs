//! Strings of which parts may be unknown.
//!
//! Unknown parts are written in place, as Unicode noncharacters. So `"$(…):main"` still splits at its colon, and a
//! script for `sh -c` still parses. A command that holds such a character itself is merely less well known.

use std::ffi::OsString;
use std::ops::Deref;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

pub use crate::model::glob_matches;

/// Stands for text that only running the command would tell.
pub const HOLE: char = '\u{ffff}';

/// In `dir/⟨BELOW⟩glob`, which is how a search reports its results: any path below `dir` whose last name matches.
pub const BELOW: char = '\u{fffe}';

/// A byte that is not UTF-8 stands as this character plus its value, in the last plane for private use.
const RAW: u32 = 0x10_fe00;

fn raw_char(byte: u8) -> char {
    char::from_u32(RAW + u32::from(byte)).expect("the plane is made of characters")
}

fn raw_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(RAW)?).ok()
}

fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(raw_char));
    }
    text
}

/// The path that known text spells.
pub fn to_path(text: &str) -> PathBuf {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match raw_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

pub fn is_known(text: &str) -> bool {
    !text.contains([HOLE, BELOW])
}

/// Text that can be used as it is, say as a branch's name.
pub fn known(text: &str) -> Option<&str> {
    (is_known(text) && text.chars().all(|c| raw_byte(c).is_none())).then_some(text)
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Whether `word` is one of the words in `list`.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|each| each == word)
}

pub fn basename(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

pub fn dirname(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/').map(|(dir, _)| dir.trim_end_matches('/')) {
        Some(dir) if !dir.is_empty() => dir,
        _ if path.starts_with('/') => "/",
        _ => ".",
    }
}

/// An expanded word, a variable's value or a program's output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub chars: String,
    /// It begins with a path that follows from the start directory, as `$PWD` does.
    pub derived: bool,
}

impl Text {
    pub fn unknown() -> Self {
        String::from(HOLE).into()
    }

    pub fn from_path(path: &Path, derived: bool) -> Self {
        Self { chars: decode(path.as_os_str().as_bytes()), derived }
    }

    /// Paths below `dir` that cannot be listed.
    pub fn somewhere_below(dir: &Text) -> Self {
        dir.child(&format!("{BELOW}{HOLE}"))
    }

    pub fn join(texts: &[Text], separator: &str) -> Self {
        let mut joined = Self::default();
        for (index, text) in texts.iter().enumerate() {
            joined.chars.push_str(if index == 0 { "" } else { separator });
            joined.push(text);
        }
        joined
    }

    pub fn lines_of(texts: &[Text]) -> Self {
        if texts.is_empty() { Self::default() } else { Self::join(texts, "\n").line() }
    }

    /// Other characters with the same origin.
    pub fn with(&self, chars: impl Into<String>) -> Self {
        Self { chars: chars.into(), derived: self.derived }
    }

    pub fn child(&self, name: &str) -> Self {
        self.with(format!("{}/{name}", self.trim_end_matches('/')))
    }

    pub fn line(mut self) -> Self {
        self.chars.push('\n');
        self
    }

    pub fn push(&mut self, more: &Text) {
        if self.is_empty() {
            self.derived = more.derived;
        }
        self.chars.push_str(more);
    }

    pub fn as_str(&self) -> &str {
        &self.chars
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.chars
    }
}

impl From<String> for Text {
    fn from(chars: String) -> Self {
        Self { chars, derived: false }
    }
}

impl From<&str> for Text {
    fn from(chars: &str) -> Self {
        chars.to_owned().into()
    }
}

/// Resolve backslash escapes as `$'…'`, `printf` and `echo -e` do.
pub fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let (digits, radix, most) = match after.as_bytes().first() {
            Some(b'x') => (&after[1..], 16, 2),
            Some(b'0') => (after, 8, 4),
            _ => (after, 8, 3),
        };
        let count = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        if let Ok(code) = u32::from_str_radix(&digits[..count], radix) {
            plain.push(raw_char(code as u8));
            rest = &digits[count..];
            continue;
        }
        let mut chars = after.chars();
        match chars.next() {
            Some('n') => plain.push('\n'),
            Some('t') => plain.push('\t'),
            Some('r') => plain.push('\r'),
            Some(c @ ('\\' | '\'' | '"')) => plain.push(c),
            Some('a' | 'b' | 'c' | 'e' | 'E' | 'f' | 'u' | 'U' | 'v') => plain.push(HOLE),
            other => plain.extend(Some('\\').into_iter().chain(other)),
        }
        rest = chars.as_str();
    }
    // Escaped bytes may add up to characters.
    Text::from_path(&to_path(&(plain + rest)), false).chars
}
