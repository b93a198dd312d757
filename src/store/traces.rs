//! Where the git processes of a call ran.
//!
//! A call that runs a program which cannot be judged gets `GIT_TRACE_SETUP`. Every git below it then appends its
//! worktree to a file, with hooks off too. That tells a stranger's script from a person working at the same time.
//! The trace holds directories only: no arguments and no environment.

use std::path::PathBuf;

use gix::bstr::ByteSlice;

use super::State;
use crate::model::{Id, Name};
use crate::os::files;

impl State {
    /// It outlasts `uninstall`. A server that an agent has started keeps the variable, and git warns on every run if it
    /// cannot open the file.
    fn traces_dir(&self) -> PathBuf {
        self.dir.join("traces")
    }

    /// Make the file for a call's trace. `None` if that fails, since git would then warn at every start.
    pub fn begin_trace(&self, call: Id) -> Option<PathBuf> {
        let path = self.traces_dir().join(call.to_string());
        files::make_private_dir(&self.traces_dir()).and_then(|()| files::private().open(&path)).ok()?;
        Some(path)
    }

    /// The top levels in which the call has run git, or `None` if it is not traced.
    pub fn trace(&self, call: Id) -> Option<Vec<Name>> {
        let text = files::read_small(self.traces_dir().join(call.to_string())).ok()?;
        let mut tops: Vec<Name> =
            text.lines().filter_map(|line| Some(unescape(line.split_once_str("setup: worktree: ")?.1))).collect();
        tops.sort();
        tops.dedup();
        Some(tops)
    }

    pub fn end_trace(&self, call: Id) {
        let _ = std::fs::remove_file(self.traces_dir().join(call.to_string()));
    }

    /// Remove the traces that programs which outlived their call have begun anew.
    pub fn clear_traces(&self, is_open: impl Fn(Id) -> bool) {
        let calls =
            files::list(&self.traces_dir()).into_iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok());
        for call in calls.filter(|call| !is_open(*call)) {
            self.end_trace(call);
        }
    }
}

/// Git escapes backslashes and line breaks in a trace as it does in a quoted path.
fn unescape(path: &[u8]) -> Name {
    let quoted = [b"\"", &path.replace("\"", "\\\"")[..], b"\""].concat();
    gix::quote::ansi_c::undo(quoted.as_bstr()).map_or_else(|_| Name::new(path), |(path, _)| Name::from(&*path))
}
