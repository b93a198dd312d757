//! The private store: a bare repository that git itself never looks into, with one tag per snapshot.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use gix::bstr::ByteSlice;
use gix::objs::{Kind, WriteTo};

use super::Snapshot;
use crate::model::{Id, Name, Oid};
use crate::os::files::{self, Lock};
use crate::repo::{Blob, Objects, PackWriter};
use crate::store::{FORMAT, State};

const MANIFEST: &str = "snapshot.json";
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

pub struct Store {
    pub(super) dir: PathBuf,
    pub(super) hash: gix::hash::Kind,
    /// It goes on finding objects in packs that are deleted.
    pub(super) objects: OnceCell<Objects>,
    /// Shared. A sweep takes it exclusively before it deletes a pack.
    pub(super) lock: Option<Lock>,
}

impl Store {
    pub fn dir_of(state: &State) -> PathBuf {
        state.dir().join("snapshots")
    }

    /// Open it, making or mending its frame first.
    pub fn open(state: &State, hash: gix::hash::Kind) -> Result<Self> {
        let dir = Self::dir_of(state);
        for part in ["", "objects", "objects/pack", "refs", "refs/tags"] {
            files::make_private_dir(&dir.join(part))?;
        }
        let config = format!(
            "[core]\n\trepositoryformatversion = 1\n\tbare = true\n\tsharedRepository = 0600\n[extensions]\n\tobjectFormat = {hash}\n[gc]\n\tauto = 0\n"
        );
        files::replace(&dir.join("config"), config.as_bytes(), 0o600)?;
        files::replace(&dir.join("HEAD"), b"ref: refs/heads/none\n", 0o600)?;
        let lock = Some(Lock::shared(&dir.join("lock"), PATIENCE).context("cannot lock the snapshot store")?);
        Ok(Self { dir, hash, objects: OnceCell::new(), lock })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn objects(&self) -> Result<Objects> {
        Objects::once(&self.objects, &self.dir.join("objects"), self.hash)
    }

    pub fn writer(&self) -> Result<PackWriter> {
        Ok(PackWriter::new(&self.dir.join("objects"), self.objects()?, self.hash))
    }

    fn refs(&self) -> gix::refs::file::Store {
        gix::refs::file::Store::at(self.dir.clone(), self.hash)
    }

    /// Every snapshot, with its commit.
    pub fn list(&self) -> Result<BTreeMap<Id, Oid>> {
        let refs = self.refs();
        let platform = refs.iter()?;
        let parse = |tag: gix::refs::Reference| {
            Some((tag.name.shorten().to_str().ok()?.parse().ok()?, Oid(tag.target.try_id()?.to_owned())))
        };
        Ok(platform.all()?.flatten().filter_map(parse).collect())
    }

    fn commit_of(&self, id: Id) -> Option<Oid> {
        Some(Oid(self.refs().try_find(format!("refs/tags/{id}").as_str()).ok()??.target.try_id()?.to_owned()))
    }

    pub fn has(&self, id: Id) -> bool {
        self.commit_of(id).is_some()
    }

    pub fn load(&self, id: Id) -> Result<Snapshot> {
        let commit = self.commit_of(id).with_context(|| format!("there is no snapshot {id}; it may have expired"))?;
        read(&self.objects()?, commit).with_context(|| format!("cannot read the snapshot {id}"))
    }

    /// Put a snapshot and all that `pack` has gathered on the disk, and only then name it.
    pub fn save(&self, snapshot: &Snapshot, pack: &mut PackWriter) -> Result<()> {
        let mut tree = Tree::default();
        tree.add_snapshot(b"", snapshot, pack);
        tree.insert(
            MANIFEST.as_bytes(),
            Blob { mode: Blob::FILE, id: pack.add(Kind::Blob, &serde_json::to_vec(snapshot)?)? },
        );
        let who = format!("git-lease <> {} +0000", snapshot.taken.seconds());
        let subject =
            serde_json::to_string(&(snapshot.reason, Name::from_path(&snapshot.worktree.top), snapshot.taken))?;
        let commit = format!("tree {}\nauthor {who}\ncommitter {who}\n\n{subject}\n", tree.write(pack)?);
        let commit = pack.add(Kind::Commit, commit.as_bytes())?;
        pack.finish()?;
        files::replace(&self.dir.join(format!("refs/tags/{}", snapshot.id)), format!("{commit}\n").as_bytes(), 0o600)?;
        Ok(())
    }
}

pub(super) fn read(objects: &Objects, commit: Oid) -> Result<Snapshot> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    let entries = objects.entries(objects.tree_of(Some(commit))?)?;
    let Some((_, manifest)) = entries.iter().find(|(name, _)| **name == *MANIFEST.as_bytes()) else {
        bail!("it has no {MANIFEST}")
    };
    let text = objects.read(manifest.id)?;
    let parsed = serde_json::from_slice::<Snapshot>(&text);
    let format = parsed
        .as_ref()
        .map(|snapshot| snapshot.format)
        .or_else(|_| serde_json::from_slice(&text).map(|Versioned { format }| format))?;
    ensure!(format <= FORMAT, "a newer git-lease wrote it, in format {format}");
    Ok(parsed?)
}

/// A snapshot's blobs laid out as directories, which keeps them alive and lets stock git show them.
#[derive(Default)]
struct Tree {
    files: BTreeMap<Name, Blob>,
    dirs: BTreeMap<Name, Tree>,
}

impl Tree {
    fn add_snapshot(&mut self, prefix: &[u8], snapshot: &Snapshot, pack: &PackWriter) {
        let mut put = |dir: &str, path: &Name, blob: Blob| {
            if pack.surely_has(blob.id) {
                self.insert(&[prefix, dir.as_bytes(), b"/", path].concat(), blob);
            }
        };
        let plain = |id: &Oid| Blob { mode: Blob::FILE, id: *id };
        for (path, file) in &snapshot.files {
            put("files", path, file.blob);
        }
        for (path, id) in &snapshot.git_files {
            put("git", path, plain(id));
        }
        for (name, id) in &snapshot.reflogs {
            put("logs", name, plain(id));
        }
        for (path, entries) in &snapshot.index {
            for entry in entries {
                put(&format!("index/{}", entry.stage), path, entry.blob);
            }
        }
        for (path, module) in &snapshot.modules {
            self.add_snapshot(&[prefix, b"modules/", path, b"/"].concat(), module, pack);
        }
        if let Some(damage) = &snapshot.damage {
            self.add_snapshot(&[prefix, b"after/"].concat(), &damage.after, pack);
        }
    }

    fn insert(&mut self, path: &[u8], blob: Blob) {
        match path.split_once_str("/") {
            Some((dir, rest)) => self.dirs.entry(Name::new(dir)).or_default().insert(rest, blob),
            None => _ = self.files.insert(Name::new(path), blob),
        }
    }

    fn write(self, pack: &mut PackWriter) -> Result<Oid> {
        let mut blobs = self.files;
        for (name, dir) in self.dirs {
            blobs.insert(name, Blob { mode: Blob::TREE, id: dir.write(pack)? });
        }
        let entry = |(name, blob): (Name, Blob)| gix::objs::tree::Entry {
            mode: blob.kind().into(),
            filename: name.as_bstr().into(),
            oid: blob.id.0,
        };
        let mut tree = gix::objs::Tree { entries: blobs.into_iter().map(entry).collect() };
        tree.entries.sort();
        let mut data = Vec::new();
        tree.write_to(&mut data)?;
        pack.add(Kind::Tree, &data)
    }
}
