//! What git tells its `reference-transaction` hook.

use gix::bstr::ByteSlice;
use gix::refs::file;

use super::Repo;
use crate::model::{Name, Oid};
use crate::os::files::{self, exists};

/// One line of the hook's input.
pub struct RefLine {
    /// Absent means "not stated", not "new": `branch -f`, `checkout -B` and `update-ref` all leave it out.
    pub old: Option<Oid>,
    pub new: Option<Oid>,
    /// The ref that `name` is to point to, for a symbolic update. Git reports those from 2.46.
    pub link: Option<Name>,
    pub name: Name,
}

impl RefLine {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let [old, new, name] = line.splitn_str(3, " ").collect::<Vec<_>>()[..] else { return None };
        Some(Self {
            old: Oid::from_hex(old),
            new: Oid::from_hex(new),
            link: new.strip_prefix(b"ref:").map(Name::new),
            name: Name::new(name),
        })
    }

    /// Tags, notes and remote-tracking refs are never owned.
    pub fn may_be_leased(&self) -> bool {
        // Whether the file system ignores case is asked later, of the few lines that pass.
        let (name, lower) = (&self.name[..], self.name.to_ascii_lowercase());
        matches!(name, b"HEAD" | b"ORIG_HEAD")
            || lower == b"refs/stash"
            || lower.starts_with(b"refs/heads/")
            || (name.ends_with(b"/HEAD") && !name.starts_with(b"refs/"))
    }
}

impl Repo {
    /// Whether a line of a transaction leaves its ref as it is.
    pub fn is_idle(&self, line: &RefLine) -> bool {
        // `verify` looks like a deletion, but only that locks `packed-refs`. Under reftable nothing tells them apart.
        let is_check = || {
            line.new.is_none() && line.name.starts_with(b"refs/") && !exists(&self.common_dir.join("packed-refs.lock"))
        };
        !self.reftable && line.link.is_none() && (is_check() || self.is_packing(line))
    }

    /// Whether a line only moves a ref into `packed-refs`, as `gc` and `pack-refs` do.
    ///
    /// Packing shows up as a creation of every ref, under `packed-refs.lock` alone, and then as a deletion of
    /// each, whose value `packed-refs` has by then. A real deletion of a packed ref always also sends `0 0`.
    fn is_packing(&self, line: &RefLine) -> bool {
        let name = &line.name;
        match (line.old, line.new) {
            (None, Some(new)) => {
                let lock = Name::new([name, &b".lock"[..]].concat());
                exists(&self.common_dir.join("packed-refs.lock"))
                    && !files::read_small(self.common_dir.join(lock.as_path()))
                        .is_ok_and(|text| Oid::from_hex(text.trim()) == Some(new))
            }
            (Some(old), None) => {
                let packed = file::Store::at(self.common_dir.clone(), self.hash).open_packed_buffer().ok().flatten();
                packed.is_some_and(|packed| {
                    packed.try_find(name.as_bstr()).ok().flatten().is_some_and(|found| found.target() == old.0)
                })
            }
            _ => false,
        }
    }
}
