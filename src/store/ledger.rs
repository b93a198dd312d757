//! The ledger, in two files that are overwritten in turn.
//!
//! A write that is torn by a crash fails its checksum, and the other file still has the revision before it.
//! So readers need no lock, and writers neither rename nor sync, either of which would cost more than a whole hook.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::{FORMAT, State};
use crate::model::{Ledger, Time};
use crate::os::files;

const MAGIC: &[u8; 8] = b"gitlease";
/// Magic, format, revision, length of the body, and the body's blake3 hash.
const HEADER: usize = 8 + 4 + 8 + 4 + 32;
const MOST_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Revision {
    number: u64,
    hash: [u8; 32],
}

pub enum Loaded {
    Ledger(Box<Ledger>, Revision),
    Absent,
    Damaged,
    /// A later release wrote it, in this format.
    Newer(u32),
}

struct Slot {
    file: File,
    format: u32,
    length: usize,
    revision: Revision,
}

impl Slot {
    fn read_header(file: File) -> Option<Self> {
        let mut header = [0; HEADER];
        file.read_exact_at(&mut header, 0).ok()?;
        let (format, rest) = header.strip_prefix(MAGIC)?.split_first_chunk()?;
        let (number, rest) = rest.split_first_chunk()?;
        let (length, hash) = rest.split_first_chunk()?;
        let revision = Revision { number: u64::from_le_bytes(*number), hash: hash.try_into().ok()? };
        Some(Self { file, format: u32::from_le_bytes(*format), length: u32::from_le_bytes(*length) as usize, revision })
    }

    fn read_ledger(&self) -> Option<Ledger> {
        let mut body = vec![0; self.length.min(MOST_BYTES)];
        self.file.read_exact_at(&mut body, HEADER as u64).ok()?;
        (blake3::hash(&body) == self.revision.hash).then(|| postcard::from_bytes(&body).ok())?
    }
}

impl State {
    pub(super) fn slots(&self) -> [PathBuf; 2] {
        ["ledger.0", "ledger.1"].map(|name| self.dir.join(name))
    }

    pub fn has_ledger(&self) -> bool {
        self.slots().iter().any(|slot| files::exists(slot))
    }

    pub fn load(&self) -> Loaded {
        // A reader without the lock can meet a write in each file, one after the other.
        for _ in 0..3 {
            let files: Vec<File> = self.slots().iter().filter_map(|path| File::open(path).ok()).collect();
            if files.is_empty() {
                return Loaded::Absent;
            }
            let mut slots: Vec<Slot> = files.into_iter().filter_map(Slot::read_header).collect();
            if let Some(newer) = slots.iter().find(|slot| slot.format > FORMAT) {
                return Loaded::Newer(newer.format);
            }
            slots.sort_by_key(|slot| std::cmp::Reverse(slot.revision.number));
            if let Some((ledger, slot)) = slots.iter().find_map(|slot| Some((slot.read_ledger()?, slot))) {
                return Loaded::Ledger(Box::new(ledger), slot.revision);
            }
        }
        Loaded::Damaged
    }

    /// Write the revision after `last`, unless nothing has changed. The caller holds the lock.
    pub fn save(&self, ledger: &Ledger, last: Revision) -> io::Result<()> {
        let mut bytes = Vec::with_capacity(16 << 10);
        bytes.resize(HEADER, 0);
        let mut bytes = postcard::to_extend(ledger, bytes).map_err(io::Error::other)?;
        let (header, body) = bytes.split_at_mut(HEADER);
        let (number, hash) = (last.number + 1, blake3::hash(body));
        if hash == last.hash {
            return Ok(());
        }
        let length = (body.len() as u32).to_le_bytes();
        header.copy_from_slice(
            &[&MAGIC[..], &FORMAT.to_le_bytes(), &number.to_le_bytes(), &length, hash.as_bytes()].concat(),
        );
        files::private().open(&self.slots()[(number % 2) as usize])?.write_all_at(&bytes, 0)
    }

    /// Move a damaged ledger out of the way, and say where to. The caller holds the lock.
    pub fn set_aside(&self, now: Time) -> io::Result<PathBuf> {
        let aside = self.dir.join(format!("damaged-{}", now.seconds()));
        files::make_private_dir(&aside)?;
        for slot in self.slots().iter().filter(|slot| files::exists(slot)) {
            std::fs::rename(slot, aside.join(slot.file_name().expect("a slot has a name")))?;
        }
        Ok(aside)
    }
}
