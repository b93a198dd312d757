//! Writing objects as one pack.
//!
//! gix writes loose objects and never syncs them. A pack takes two syncs however many objects it has,
//! and a crash leaves either all of them or none.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::objs::Kind;
use gix::odb::pack::data::{Version, entry::Header, header};
use gix::zlib::{Compression, stream::deflate};
use tempfile::NamedTempFile;

use super::Objects;
use crate::model::Oid;
use crate::os::files::sync;

/// Keeps offsets within the 31 bits that a pack index holds without its extra table.
const MOST_BYTES: u64 = 1 << 30;

pub struct PackWriter {
    dir: PathBuf,
    hash: gix::hash::Kind,
    /// What the destination has already.
    present: Objects,
    open: Option<(NamedTempFile, u64)>,
    /// The offset and checksum of each entry of the open pack.
    entries: BTreeMap<Oid, (u32, u32)>,
}

impl PackWriter {
    pub fn new(objects_dir: &Path, hash: gix::hash::Kind) -> Result<Self> {
        let present = Objects::at(objects_dir, hash)?.frozen();
        Ok(Self { dir: objects_dir.join("pack"), hash, present, open: None, entries: BTreeMap::new() })
    }

    pub fn has(&self, id: Oid) -> bool {
        self.entries.contains_key(&id) || self.present.contains(id)
    }

    pub fn id_of(&self, kind: Kind, data: &[u8]) -> Result<Oid> {
        Ok(Oid(gix::objs::compute_hash(self.hash, kind, data)?))
    }

    pub fn add(&mut self, kind: Kind, data: &[u8]) -> Result<Oid> {
        let id = self.id_of(kind, data)?;
        self.add_as(id, kind, data).map(|()| id)
    }

    /// Copy an object, if `source` has it.
    pub fn copy(&mut self, id: Oid, source: &Objects) -> Result<()> {
        match (!self.has(id)).then(|| source.find(id)).flatten() {
            Some((kind, data)) => self.add_as(id, kind, &data),
            None => Ok(()),
        }
    }

    pub fn add_as(&mut self, id: Oid, kind: Kind, data: &[u8]) -> Result<()> {
        if self.has(id) {
            return Ok(());
        }
        let mut entry = Vec::with_capacity(data.len() / 2 + 64);
        let header = match kind {
            Kind::Blob => Header::Blob,
            Kind::Tree => Header::Tree,
            Kind::Commit => Header::Commit,
            Kind::Tag => Header::Tag,
        };
        header.write_to(data.len() as u64, &mut entry)?;
        let mut deflater = deflate::Write::new(entry, Compression::BEST_SPEED);
        deflater.write_all(data)?;
        deflater.flush()?;
        let entry = deflater.into_inner();

        let (file, length) = match &mut self.open {
            Some(open) => open,
            closed => {
                let (mut file, header) = (temporary(&self.dir)?, header::encode(Version::V2, 0));
                file.write_all(&header)?;
                closed.insert((file, header.len() as u64))
            }
        };
        file.write_all(&entry)?;
        self.entries.insert(id, (*length as u32, crc32fast::hash(&entry)));
        *length += entry.len() as u64;
        if *length > MOST_BYTES { self.finish() } else { Ok(()) }
    }

    /// Put what was added on the disk for good. Without this, it is thrown away.
    pub fn finish(&mut self) -> Result<()> {
        let Some((mut pack, _)) = self.open.take() else { return Ok(()) };
        let entries = std::mem::take(&mut self.entries);
        pack.rewind()?;
        pack.write_all(&header::encode(Version::V2, entries.len() as u32))?;
        pack.rewind()?;
        let checksum = self.checksum(BufReader::new(pack.as_file()))?;
        pack.write_all(checksum.as_slice())?;

        let mut table = b"\xfftOc\0\0\0\x02".to_vec();
        let first_bytes: Vec<u8> = entries.keys().map(|id| id.0.first_byte()).collect();
        table.extend(
            (0..=u8::MAX).flat_map(|byte| (first_bytes.partition_point(|first| *first <= byte) as u32).to_be_bytes()),
        );
        table.extend(entries.keys().flat_map(|id| id.0.as_slice()));
        table.extend(entries.values().flat_map(|(_, crc)| crc.to_be_bytes()));
        table.extend(entries.values().flat_map(|(offset, _)| offset.to_be_bytes()));
        table.extend(checksum.as_slice());
        table.extend(self.checksum(&table[..])?.as_slice());
        let mut index = temporary(&self.dir)?;
        index.write_all(&table)?;

        // Readers find a pack by its index, so that comes last.
        for (file, extension) in [(pack, "pack"), (index, "idx")] {
            sync(file.as_file())?;
            file.persist(self.dir.join(format!("pack-{checksum}.{extension}")))?;
        }
        sync(&File::open(&self.dir)?)?;
        self.present = Objects::at(self.dir.parent().expect("packs lie in objects/"), self.hash)?.frozen();
        Ok(())
    }

    fn checksum(&self, mut content: impl io::Read) -> Result<gix::ObjectId> {
        let mut hasher = gix::hash::io::Write::new(io::sink(), self.hash);
        io::copy(&mut content, &mut hasher)?;
        Ok(hasher.hash.try_finalize()?)
    }
}

/// Named as git names its own, so that `git gc` clears one that a crash left. Git's packs are read-only too.
fn temporary(dir: &Path) -> io::Result<NamedTempFile> {
    use std::os::unix::fs::PermissionsExt;
    let readable = std::fs::metadata(dir)?.permissions().mode() & 0o444;
    tempfile::Builder::new().prefix("tmp_pack_").permissions(PermissionsExt::from_mode(readable)).tempfile_in(dir)
}
