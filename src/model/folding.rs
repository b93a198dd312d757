//! Names as a file system compares them that ignores letter case and Unicode form, as macOS's does.

use gix::bstr::ByteSlice;
use unicase::UniCase;
use unicode_normalization::UnicodeNormalization;

/// What all spellings of one name have in common: Unicode's canonical caseless form.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Folded(Vec<u8>);

impl Folded {
    pub fn of(name: &[u8]) -> Self {
        match name.to_str() {
            Ok(text) if !text.is_ascii() => {
                let caseless = UniCase::unicode(text.nfd().collect::<String>()).to_folded_case();
                Self(caseless.nfd().collect::<String>().into())
            }
            _ => Self(name.to_ascii_lowercase()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_form_are_ignored_and_accents_are_not() {
        let are_one = |left: &str, right: &str| Folded::of(left.as_bytes()) == Folded::of(right.as_bytes());
        assert!(are_one("fix/PROJ-7", "Fix/proj-7"));
        assert!(are_one("\u{c9}t\u{e9}", "e\u{301}TE\u{301}"));
        assert!(are_one("stra\u{df}e", "STRASSE"));
        assert!(are_one("οδος", "ΟΔΟΣ"));
        assert!(!are_one("\u{e9}t\u{e9}", "ete"));
        assert_ne!(Folded::of(b"\xe9"), Folded::of(b"\xe8"));
    }
}
