//! Names that come from users, and how they stay text wherever they are put.

use std::ffi::OsStr;
use std::fmt::{self, Write as _};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::bstr::{BStr, ByteSlice};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A branch name or a path: any bytes. `Display` escapes whatever a terminal or a model could take for more than text.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Vec<u8>);

impl Name {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    pub fn from_path(path: &Path) -> Self {
        Self::new(path.as_os_str().as_bytes())
    }

    pub fn as_bstr(&self) -> &BStr {
        self.0.as_bstr()
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    /// The full ref name of the branch with this name.
    pub fn branch_ref(&self) -> Name {
        Self([b"refs/heads/", &self.0[..]].concat())
    }

    /// The branch that this full ref name stands for, if it is one.
    pub fn ref_branch(&self) -> Option<Name> {
        self.0.strip_prefix(b"refs/heads/").map(Self::new)
    }

    /// `path` below this directory. The empty path is the root.
    pub fn join(&self, path: &Name) -> Name {
        Self(
            [self, path].iter().map(|part| &part.0[..]).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&b'/'),
        )
    }

    /// Whether it has a character that is special in a pathspec.
    pub fn is_glob(&self) -> bool {
        self.0.find_byteset(b"*?[").is_some()
    }

    /// Whether this relative path is `dir` or lies below it. The empty path is the root.
    pub fn is_within(&self, dir: &[u8]) -> bool {
        dir.is_empty() || self.0.strip_prefix(dir).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }
}

impl std::ops::Deref for Name {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl std::borrow::Borrow<[u8]> for Name {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<OsStr> for Name {
    fn as_ref(&self) -> &OsStr {
        OsStr::from_bytes(&self.0)
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<&BStr> for Name {
    fn from(text: &BStr) -> Self {
        Self::new(text.as_bytes())
    }
}

/// Control characters, line separators and the marks that reorder text.
fn is_disruptive(c: char) -> bool {
    c.is_control() || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Write `bytes` with octal escapes for what is not plain text, and a backslash before each of `special`.
fn escape(bytes: &[u8], special: &[char], out: &mut impl fmt::Write) -> fmt::Result {
    for (start, end, c) in bytes.char_indices() {
        let raw = &bytes[start..end];
        if is_disruptive(c) || !raw.is_utf8() {
            raw.iter().try_for_each(|byte| write!(out, "\\{byte:03o}"))?;
        } else if special.contains(&c) {
            write!(out, "\\{c}")?;
        } else {
            out.write_char(c)?;
        }
    }
    Ok(())
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        escape(&self.0, &[], f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        escape(&self.0, &['"', '\\'], f)?;
        f.write_char('"')
    }
}

/// A path, ready for a terminal or a model.
pub fn shown(path: &Path) -> Name {
    Name::from_path(path)
}

/// The first few of `items`, and how many more there are.
pub fn listed<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let first = items.by_ref().take(3).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// One word of a bash or zsh command, on one line, that stands for exactly `text`.
pub fn shell_word(text: impl AsRef<OsStr>) -> String {
    let bytes = text.as_ref().as_bytes();
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+./:@,".contains(byte);
    match bytes.to_str() {
        Ok(text) if !text.is_empty() && bytes.iter().all(is_plain) => text.to_owned(),
        Ok(text) if !text.contains(is_disruptive) => format!("'{}'", text.replace('\'', r"'\''")),
        _ => {
            let mut word = String::new();
            escape(bytes, &['\'', '\\'], &mut word).expect("a String takes any text");
            format!("$'{word}'")
        }
    }
}

/// One word of a script for any POSIX shell that stands for exactly `text`.
pub fn script_word(text: impl AsRef<OsStr>) -> Vec<u8> {
    gix::quote::single(text.as_ref().as_bytes().as_bstr()).into()
}

/// In JSON a name is a string. One that is not UTF-8, or starts with a double quote, is quoted as git quotes paths.
impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match std::str::from_utf8(&self.0) {
            Ok(text) if !text.starts_with('"') => serializer.serialize_str(text),
            _ => serializer.serialize_str(&format!("{self:?}")),
        }
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        if !text.starts_with('"') {
            return Ok(Self::new(text));
        }
        let (bytes, _) = gix::quote::ansi_c::undo(text.as_str().into()).map_err(serde::de::Error::custom)?;
        Ok(Self::from(&*bytes))
    }
}

/// Stores a path as a [`Name`], for `#[serde(with = …)]`. Serde's own form fails on paths that are not UTF-8.
pub mod as_name {
    use super::*;

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        Name::from_path(path).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        use std::os::unix::ffi::OsStringExt;
        Ok(std::ffi::OsString::from_vec(Name::deserialize(deserializer)?.0).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ODD: [&[u8]; 7] =
        [b"plain", b"it's", b"\"quoted\"", b"a\nb\x1b[31m", b"\xff\\x", b"$(touch x);*", "naïve\u{202e}".as_bytes()];

    #[test]
    fn any_bytes_survive_json() {
        for name in ODD.map(Name::new) {
            assert_eq!(serde_json::from_str::<Name>(&serde_json::to_string(&name).unwrap()).unwrap(), name);
        }
    }

    #[test]
    fn a_shell_reads_a_word_back_as_it_was() {
        for name in ODD.map(Name::new) {
            let script = format!("printf %s {}", shell_word(&name));
            assert!(!script.contains(is_disruptive) && !name.to_string().contains(is_disruptive));
            assert_eq!(std::process::Command::new("bash").args(["-c", &script]).output().unwrap().stdout, *name);
        }
    }
}
