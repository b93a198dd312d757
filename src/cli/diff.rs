//! Showing how one version of something differs from another.

use std::io;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::diff::blob::unified_diff::{ConsumeHunk, ContextSize, DiffLineKind, HunkHeader};
use gix::diff::blob::{Algorithm, InternedInput, UnifiedDiff, diff_with_slider_heuristics};

use super::output::{self, BAD, BOLD, GOOD, HUNK, PLAIN, say};
use crate::model::{Name, listed};
use crate::repo::{Blob, Objects};
use crate::snapshot::{Snapshot, Value};

/// A value in a few words. A commit comes with its subject.
pub fn words(value: &Value, objects: &Objects) -> String {
    match value {
        Value::Absent => "nothing".to_owned(),
        Value::Present | Value::Module(_) => "present".to_owned(),
        Value::Object(id) => {
            objects.subject(*id).map_or_else(|| id.short().to_string(), |subject| format!("{} {subject:?}", id.short()))
        }
        Value::Head(head) => head.to_string(),
        Value::Config(values) => listed(values.iter().map(|value| format!("{value:?}"))),
        Value::Index(entries) if entries.iter().any(|entry| entry.stage > 0) => "a conflict".to_owned(),
        Value::Index(_) | Value::File { .. } => {
            value.blob().map(|blob| blob.id.short().to_string()).unwrap_or_default()
        }
    }
}

/// Say what a snapshot does not hold.
pub fn omissions(snapshot: &Snapshot) -> Result<()> {
    const MOST: usize = 20;
    let parts = snapshot.parts();
    let mut skipped =
        parts.iter().flat_map(|(prefix, part)| part.skipped.iter().map(move |(path, why)| (prefix.join(path), why)));
    for (path, why) in skipped.by_ref().take(MOST) {
        say!("Not in the snapshot: {} ({why})", if path.is_empty() { "some other files".into() } else { path });
    }
    if let more @ 1.. = skipped.count() {
        say!("Not in the snapshot: {more} more");
    }
    if parts.iter().any(|(_, part)| part.history_cut) {
        say!("Not in the snapshot: some of its commits' history (too large, excluded, or not reached in time)");
    }
    Ok(())
}

pub fn file(path: &Name, old: Option<Blob>, new: Option<Blob>, objects: &Objects) -> Result<()> {
    let side = |prefix: &str, blob: Option<Blob>| blob.map_or("/dev/null".to_owned(), |_| format!("{prefix}/{path}"));
    say!("{BOLD}diff --git a/{path} b/{path}{BOLD:#}");
    if let Some((old, new)) = old.zip(new).filter(|(old, new)| old.mode != new.mode) {
        say!("old mode {:o}\nnew mode {:o}", old.mode, new.mode);
    }
    let read = |blob: Option<Blob>| match blob {
        Some(blob) if blob.is_submodule() => Ok(format!("Subproject commit {}\n", blob.id).into_bytes()),
        Some(blob) => objects.read(blob.id),
        None => Ok(Vec::new()),
    };
    let (before, after) = (read(old)?, read(new)?);
    if [&before, &after].iter().any(|bytes| bytes.iter().take(8000).any(|byte| *byte == 0)) {
        say!("Binary files {} and {} differ", side("a", old), side("b", new));
        return Ok(());
    }
    say!("{BOLD}--- {}\n+++ {}{BOLD:#}", side("a", old), side("b", new));
    let input = InternedInput::new(&before[..], &after[..]);
    let diff = diff_with_slider_heuristics(Algorithm::Histogram, &input);
    Ok(UnifiedDiff::new(&diff, &input, Printer, ContextSize::default()).consume()?)
}

struct Printer;

impl ConsumeHunk for Printer {
    type Out = ();

    fn consume_hunk(&mut self, header: HunkHeader, lines: &[(DiffLineKind, &[u8])]) -> io::Result<()> {
        let mut text = format!("{HUNK}{header}{HUNK:#}");
        for (kind, line) in lines {
            let style = match kind {
                DiffLineKind::Add => GOOD,
                DiffLineKind::Remove => BAD,
                DiffLineKind::Context => PLAIN,
            };
            let pieces = line
                .trim_end_with(|c| matches!(c, '\n' | '\r'))
                .split_str("\t")
                .map(|piece| Name::new(piece).to_string());
            text += &format!("\n{style}{}{}{style:#}", kind.to_prefix(), pieces.collect::<Vec<_>>().join("\t"));
        }
        output::line(text)
    }

    fn finish(self) {}
}
