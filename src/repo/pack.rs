//! Writing objects as one pack.
//!
//! gix writes loose objects and never syncs them. A pack takes two syncs however many objects it has,
//! and a crash leaves either all of them or none.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gix::objs::Kind;
use gix::odb::pack::data::{Version, entry::Header, header};
use gix::zlib::stream::deflate::{Compress, FlushCompress};
use gix::zlib::{Compression, Status};
use tempfile::NamedTempFile;

use super::Objects;
use crate::model::Oid;
use crate::os::files::sync;

/// Keeps offsets within the 31 bits that a pack index holds without its extra table.
const MOST_BYTES: u64 = 1 << 30;

pub struct PackWriter {
    dir: PathBuf,
    hash: gix::hash::Kind,
    destination: Objects,
    /// The same, without a look for new packs after each miss.
    present: Objects,
    /// Kept, because making one costs more than compressing a small file.
    deflater: Option<Compress>,
    open: Option<(NamedTempFile, u64)>,
    /// The offset and checksum of each entry of the open pack.
    entries: BTreeMap<Oid, (u32, u32)>,
}

impl PackWriter {
    /// `destination` is the database in `objects_dir`.
    pub fn new(objects_dir: &Path, destination: Objects, hash: gix::hash::Kind) -> Self {
        let (dir, present) = (objects_dir.join("pack"), destination.clone().frozen());
        Self { dir, hash, destination, present, deflater: None, open: None, entries: BTreeMap::new() }
    }

    /// Whether an object need not be added. It may miss one in a pack that is new.
    pub fn has(&self, id: Oid) -> bool {
        self.entries.contains_key(&id) || self.present.contains(id)
    }

    /// The same, and right also while packs are written and merged.
    pub fn surely_has(&self, id: Oid) -> bool {
        self.entries.contains_key(&id) || self.destination.contains(id)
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
        let mut entry = Vec::new();
        let header = match kind {
            Kind::Blob => Header::Blob,
            Kind::Tree => Header::Tree,
            Kind::Commit => Header::Commit,
            Kind::Tag => Header::Tag,
        };
        header.write_to(data.len() as u64, &mut entry)?;
        self.deflate(data, &mut entry)?;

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

    fn deflate(&mut self, data: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let deflater = self.deflater.get_or_insert_with(|| Compress::new(Compression::BEST_SPEED));
        deflater.reset();
        let (start, mut status) = (out.len(), Status::Ok);
        while status != Status::StreamEnd {
            let (read, written) = (deflater.total_in() as usize, start + deflater.total_out() as usize);
            out.resize(written + (data.len() - read) / 2 + 64, 0);
            status = deflater.compress(&data[read..], &mut out[written..], FlushCompress::Finish)?;
        }
        out.truncate(start + deflater.total_out() as usize);
        Ok(())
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
        // The look also tells `present` of the new pack.
        ensure!(entries.keys().take(1).all(|id| self.destination.contains(*id)), "the new pack cannot be read");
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
