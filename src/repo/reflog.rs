//! Reading reflogs, and putting back one that went with its branch.

use std::path::PathBuf;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::refs::file::log::iter::forward;
use gix::refs::log::Line;

use super::{Repo, reftable};
use crate::model::{Name, Oid, Time, Worktree};
use crate::os::files::{self, Stat};

/// What a snapshot keeps of each reflog.
const KEPT_ENTRIES: usize = 200;
const SWITCH: &[u8] = b"checkout: moving from ";

impl Repo {
    /// The last `most` entries, oldest first.
    pub(super) fn reflog(&self, at: &Worktree, name: &Name, most: usize) -> Vec<Line> {
        if self.reftable {
            return reftable::reflog(at, name, most);
        }
        let mut buffer = vec![0; 16 << 10];
        let store = self.ref_files(at);
        let newest_first = store.reflog_iter_rev(name.as_bstr(), &mut buffer).ok().flatten().into_iter().flatten();
        let mut lines: Vec<Line> = newest_first.take(most).flatten().collect();
        lines.reverse();
        lines
    }

    /// The end of a reflog, in the format of git's reflog files.
    pub fn reflog_text(&self, at: &Worktree, name: &Name) -> Vec<u8> {
        text_of(&self.reflog(at, name, KEPT_ENTRIES))
    }

    /// The branch that `@{-1}` stands for.
    pub fn previous_branch(&self, at: &Worktree) -> Option<Name> {
        Some(Name::new(self.last_switch(at)?.message.strip_prefix(SWITCH)?.split_once_str(" to ")?.0))
    }

    /// Whether a worktree was made, or has switched branch, after `time`.
    pub fn has_switched_since(&self, at: &Worktree, time: Time) -> bool {
        let has_changed = |file: &str| files::changed_at(&at.git_dir.join(file)) > time;
        // Under reftable the HEAD file is written once. The tables change with every commit and `git gc` too, and
        // the reflog counts whole seconds.
        has_changed("HEAD")
            || (self.reftable
                && has_changed("reftable/tables.list")
                && self.last_switch(at).is_some_and(|line| line.signature.time.seconds >= time.seconds()))
    }

    fn last_switch(&self, at: &Worktree) -> Option<Line> {
        self.reflog(at, &"HEAD".into(), KEPT_ENTRIES).into_iter().rfind(|line| line.message.starts_with(SWITCH))
    }

    /// Give a ref that has no reflog the entries of `text` whose commits `revive` can provide.
    ///
    /// Returns the value that this leaves the ref at, if it had to move it: reftable has no other way to write a log.
    pub fn restore_reflog(
        &self,
        at: &Worktree,
        name: &Name,
        text: &[u8],
        revive: impl FnOnce(Vec<Oid>) -> Result<Vec<Oid>>,
    ) -> Result<Option<Oid>> {
        if !self.reflog(at, name, 1).is_empty() {
            return Ok(None);
        }
        let mut lines: Vec<Line> = forward(text).flatten().map(|line| line.to_owned()).collect();
        let revived = revive(lines.iter().map(|line| Oid(line.new_oid)).collect())?;
        lines.retain(|line| revived.contains(&Oid(line.new_oid)));
        // `git fsck` also checks the value that each entry starts from.
        let mut previous = self.hash.null();
        for line in &mut lines {
            line.previous_oid = std::mem::replace(&mut previous, line.new_oid);
        }
        if !self.reftable {
            let path = self.reflog_path(at, name);
            let mode = Stat::of(&self.common_dir)?.permissions;
            let dir = path.parent().expect("a reflog lies in logs/");
            for dir in dir.ancestors().take_while(|dir| !files::exists(dir)).collect::<Vec<_>>().into_iter().rev() {
                self.make_dir(dir)?;
            }
            files::replace(&path, &text_of(&lines), mode & 0o666)?;
            Ok(None)
        } else if self.find(at, name).is_none() && name.ref_branch().is_some() {
            reftable::replay(at, name, &lines)?;
            Ok(lines.last().map(|line| Oid(line.new_oid)))
        } else {
            Ok(None)
        }
    }

    fn reflog_path(&self, at: &Worktree, name: &Name) -> PathBuf {
        let dir = if name.starts_with(b"refs/") { &self.common_dir } else { &at.git_dir };
        dir.join("logs").join(name.as_path())
    }
}

fn text_of(lines: &[Line]) -> Vec<u8> {
    let written = |line: &Line| {
        let mut text = Vec::new();
        line.write_to(&mut text).ok().map(|()| text)
    };
    lines.iter().filter_map(written).flatten().collect()
}
