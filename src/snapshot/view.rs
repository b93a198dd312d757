//! A snapshot as a map from items to values, so that two can be compared whatever commits they build on.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::{Item, Snapshot};
use crate::model::{Head, Name, Oid, digest};
use crate::repo::{Blob, Objects, Staged};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Absent,
    Present,
    Object(Oid),
    Head(Head),
    Config(Vec<Name>),
    Index(Vec<Staged>),
    /// `indexed` is the index entry of a file that git takes as unchanged.
    File {
        blob: Blob,
        indexed: Option<Blob>,
    },
    /// A digest of a submodule's state.
    Module(u64),
}

impl Value {
    /// Equal, but for what a filter does to a file that git takes as unchanged.
    pub fn is_like(&self, other: &Value) -> bool {
        match (self, other) {
            (Self::File { blob, indexed }, Self::File { blob: other, indexed: other_indexed }) => {
                blob == other || (indexed.is_some() && indexed == other_indexed)
            }
            _ => self == other,
        }
    }

    pub fn blob(&self) -> Option<Blob> {
        match self {
            Self::File { blob, .. } => Some(*blob),
            Self::Index(entries) => entries.last().map(|entry| entry.blob),
            _ => None,
        }
    }

    /// Whether it is a file that checking out `entry` gives, or nothing where `entry` is.
    pub fn is_checkout_of(&self, entry: Option<Blob>) -> bool {
        match self {
            Self::File { blob, indexed } => entry.is_some() && (Some(*blob) == entry || *indexed == entry),
            _ => entry.is_none(),
        }
    }
}

pub struct View<'a> {
    pub snapshot: &'a Snapshot,
    pub objects: &'a Objects,
    tree: Option<Oid>,
    trees: RefCell<HashMap<Oid, Vec<(Name, Blob)>>>,
}

impl<'a> View<'a> {
    pub fn new(snapshot: &'a Snapshot, objects: &'a Objects) -> Result<Self> {
        Ok(Self { snapshot, objects, tree: objects.tree_of(snapshot.base)?, trees: RefCell::default() })
    }

    pub fn get(&self, item: &Item) -> Result<Value> {
        let snapshot = self.snapshot;
        let value = match item {
            Item::Worktree => snapshot.present.then_some(Value::Present),
            Item::Branch(name) => snapshot.branches.get(name).copied().map(Value::Object),
            Item::Head => snapshot.head.clone().map(Value::Head),
            Item::Stash(commit) => {
                snapshot.stashes.iter().any(|stash| stash.commit == *commit).then_some(Value::Present)
            }
            Item::Config(key) => snapshot.config.get(key).cloned().map(Value::Config),
            Item::GitFile(name) => snapshot.git_files.get(name).copied().map(Value::Object),
            Item::Index(path) => Some(self.entries(path)?).filter(|entries| !entries.is_empty()).map(Value::Index),
            Item::File(path) => return self.file(path),
            Item::Module(path) => snapshot.modules.get(path).map(|module| Value::Module(fingerprint(module))),
        };
        Ok(value.unwrap_or(Value::Absent))
    }

    pub fn file(&self, path: &Name) -> Result<Value> {
        Ok(match self.snapshot.files.get(path) {
            _ if !self.snapshot.present || self.snapshot.deleted.contains(path) => Value::Absent,
            Some(file) => Value::File { blob: file.blob, indexed: if file.dirty { None } else { self.indexed(path)? } },
            None => self.indexed(path)?.map_or(Value::Absent, |blob| Value::File { blob, indexed: Some(blob) }),
        })
    }

    /// The index's one entry for a file.
    pub fn indexed(&self, path: &Name) -> Result<Option<Blob>> {
        Ok(self
            .entries(path)?
            .pop()
            .filter(|entry| entry.stage == 0 && !entry.blob.is_submodule())
            .map(|entry| entry.blob))
    }

    fn entries(&self, path: &Name) -> Result<Vec<Staged>> {
        match self.snapshot.index.get(path) {
            Some(entries) => Ok(entries.clone()),
            None => Ok(self.committed(path)?.map(Staged::plain).into_iter().collect()),
        }
    }

    pub fn committed(&self, path: &Name) -> Result<Option<Blob>> {
        self.lookup(self.tree, path)
    }

    /// The file at `path` in any tree.
    pub fn lookup(&self, tree: Option<Oid>, path: &Name) -> Result<Option<Blob>> {
        use std::collections::hash_map::Entry;
        let mut found = tree.map(|id| Blob { mode: Blob::TREE, id });
        for part in path.split_inclusive(|byte| *byte == b'/') {
            let Some(tree) = found else { break };
            let mut trees = self.trees.borrow_mut();
            let entries = match trees.entry(tree.id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.objects.entries(Some(tree.id))?),
            };
            found = entries.binary_search_by(|(name, _)| (**name).cmp(part)).ok().map(|at| entries[at].1);
        }
        Ok(found)
    }

    /// The items in which `other` differs. Branches and stash entries that only `other` has are not among them,
    /// nor are files that either skipped.
    pub fn differences(&self, other: &View<'_>) -> Result<BTreeSet<Item>> {
        let both = [self.snapshot, other.snapshot];
        let mut paths: BTreeSet<Name> = both
            .iter()
            .flat_map(|side| side.files.keys().chain(&side.deleted).chain(side.index.keys()))
            .cloned()
            .collect();
        let mut collect = |path: &Name, _, _| {
            paths.extend((!path.ends_with(b"/")).then(|| path.clone()));
            Ok(())
        };
        self.objects.diff(b"", self.tree, other.tree, &mut collect)?;
        if self.snapshot.present != other.snapshot.present {
            self.objects.diff(b"", None, self.tree, &mut collect)?;
        }
        let candidates = [Item::Worktree, Item::Head]
            .into_iter()
            .chain(self.snapshot.branches.keys().cloned().map(Item::Branch))
            .chain(self.snapshot.stashes.iter().map(|stash| Item::Stash(stash.commit)))
            .chain(both.iter().flat_map(|side| side.config.keys().cloned().map(Item::Config)))
            .chain(both.iter().flat_map(|side| side.git_files.keys().cloned().map(Item::GitFile)))
            .chain(both.iter().flat_map(|side| side.modules.keys().cloned().map(Item::Module)))
            .chain(paths.into_iter().flat_map(|path| [Item::Index(path.clone()), Item::File(path)]));
        let mut differences = BTreeSet::new();
        for item in candidates {
            let is_known = |side: &Snapshot| match &item {
                Item::File(path) | Item::Module(path) => side.files.contains_key(path) || !side.skips(path),
                _ => true,
            };
            if both.into_iter().all(is_known) && !self.get(&item)?.is_like(&other.get(&item)?) {
                differences.insert(item);
            }
        }
        Ok(differences)
    }
}

fn fingerprint(module: &Snapshot) -> u64 {
    let files: Vec<_> = module.uncommitted().map(|(path, file)| (path, file.blob)).collect();
    let modules: Vec<_> = module.modules.iter().map(|(path, module)| (path, fingerprint(module))).collect();
    let state = (&module.head, &module.branches, &module.index, &module.deleted, &module.stashes, files, modules);
    digest(&serde_json::to_vec(&state).expect("these types always serialize"))
}
