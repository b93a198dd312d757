//! The log for those who write without the state lock: git's hook, which runs while git holds locks of its own,
//! and a tool hook that could not get it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use gix::bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::State;
use crate::model::{Call, Move};
use crate::os::files::{self, Stat};

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Note {
    /// One transaction.
    Moves(Vec<Move>),
    Call(Call),
}

impl State {
    pub(super) fn moves_path(&self) -> PathBuf {
        self.dir.join("moves")
    }

    /// One appending write, which the kernel keeps whole among others.
    pub fn note(&self, note: &Note) -> io::Result<()> {
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, note)?;
        line.push(b'\n');
        files::private().append(true).open(self.moves_path())?.write_all(&line)
    }

    /// The notes after the first `read` bytes, which is advanced past them.
    pub fn new_notes(&self, read: &mut u64) -> Vec<Note> {
        let size = Stat::of(&self.moves_path()).map_or(0, |stat| stat.size);
        if size < *read {
            *read = 0;
        }
        let mut text = Vec::new();
        if size > *read {
            let mut read_rest =
                |mut file: File| file.seek(SeekFrom::Start(*read)).and_then(|_| file.read_to_end(&mut text));
            let _ = File::open(self.moves_path()).and_then(&mut read_rest);
        }
        text.truncate(text.rfind_byte(b'\n').map_or(0, |newline| newline + 1));
        *read += text.len() as u64;
        text.lines().filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    /// Start the log afresh. Only safe while no call runs, since a hook may be about to append.
    pub fn clear_moves(&self, read: &mut u64) {
        if files::remove(&self.moves_path()).is_ok() {
            *read = 0;
        }
    }
}
