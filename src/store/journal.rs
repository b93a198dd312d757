//! The journal: one JSON entry a line, only ever appended to, and read from its end.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use gix::bstr::ByteSlice;

use super::State;
use crate::model::Entry;
use crate::os::files;

impl State {
    fn journal_path(&self) -> PathBuf {
        self.dir.join("journal")
    }

    /// The caller holds the lock.
    pub fn append(&self, entries: &[Entry]) -> io::Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let mut file = files::private().append(true).open(self.journal_path())?;
        let (length, mut last) = (file.metadata()?.len(), [b'\n']);
        if length > 0 {
            file.read_exact_at(&mut last, length - 1)?;
        }
        // A line that a crash tore must not take the next one with it.
        let start = if last == *b"\n" { Vec::new() } else { vec![b'\n'] };
        file.write_all(&lines(start, entries)?)
    }

    /// The entries, newest first. A damaged line is passed over, and so is, unparsed, one without `needle`.
    pub fn entries<'a>(&self, needle: &'a str) -> impl Iterator<Item = Entry> + use<'a> {
        let file = File::open(self.journal_path()).ok();
        let unread = file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |metadata| metadata.len());
        let finder = gix::bstr::Finder::new(needle);
        Backwards { file, unread, buffer: Vec::new() }
            .filter(move |line| finder.find(line).is_some())
            .filter_map(|line| serde_json::from_slice(&line).ok())
    }

    /// Drop the entries that fail `keep`. The caller holds the lock.
    pub fn rewrite_journal(&self, keep: impl FnMut(&Entry) -> bool) -> io::Result<()> {
        let mut kept: Vec<Entry> = self.entries("").filter(keep).collect();
        kept.reverse();
        files::replace(&self.journal_path(), &lines(Vec::new(), &kept)?, 0o600).map(drop)
    }
}

fn lines(mut text: Vec<u8>, entries: &[Entry]) -> io::Result<Vec<u8>> {
    for entry in entries {
        serde_json::to_writer(&mut text, entry)?;
        text.push(b'\n');
    }
    Ok(text)
}

/// A file's lines, last first.
struct Backwards {
    file: Option<File>,
    unread: u64,
    buffer: Vec<u8>,
}

impl Iterator for Backwards {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        const BLOCK: usize = 8 << 10;
        loop {
            if let Some(newline) = self.buffer.rfind_byte(b'\n') {
                let line = self.buffer.split_off(newline + 1);
                self.buffer.pop();
                return Some(line);
            }
            if self.unread == 0 {
                return Some(std::mem::take(&mut self.buffer)).filter(|line| !line.is_empty());
            }
            let mut block = vec![0; self.unread.min(BLOCK.max(self.buffer.len()) as u64) as usize];
            self.unread -= block.len() as u64;
            self.file.as_ref()?.read_exact_at(&mut block, self.unread).ok()?;
            block.append(&mut self.buffer);
            self.buffer = block;
        }
    }
}
