//! Whose work each uncommitted file is. What no call of an agent's wrote is a person's.

use std::collections::{BTreeMap, BTreeSet};

use super::{File, Snapshot};
use crate::model::{AgentId, Name, Oid, Touch};
use crate::os::files::Stat;

/// `earlier` are the snapshot before this one and any that were restored since. `prefix` is where a submodule lies.
pub fn credit(
    snapshot: &mut Snapshot,
    prefix: &Name,
    earlier: &[&Snapshot],
    touches: &[Touch],
    stats: &BTreeMap<Name, Stat>,
) {
    let by_content: BTreeMap<Oid, &File> =
        earlier.iter().flat_map(|old| old.uncommitted()).map(|(_, file)| (file.blob.id, file)).collect();
    let agents = |test: &dyn Fn(&Touch) -> bool| {
        let found = touches.iter().filter(|touch| touch.by.is_some() && test(touch)).map(|touch| touch.by);
        Some(found.collect::<BTreeSet<Option<AgentId>>>()).filter(|found| !found.is_empty())
    };
    for (inner, file) in &mut snapshot.files {
        let versions = || {
            earlier
                .iter()
                .filter_map(|old| old.files.get(inner).filter(|file| file.dirty || old.index.contains_key(inner)))
        };
        if let Some(same) = versions().find(|old| old.blob == file.blob) {
            file.by.clone_from(&same.by);
            continue;
        }
        let path = prefix.join(inner);
        let changed = stats.get(&path).map(Stat::changed_at).unwrap_or_default();
        // A file also becomes uncommitted when its folder or HEAD is moved.
        let unwritten = || {
            let is_above = |dir: &Name| !dir.is_empty() && path.is_within(dir);
            let moved = by_content.get(&file.blob.id).map(|old| old.by.clone());
            moved.or_else(|| {
                agents(&|touch| (touch.head && changed < earlier[0].taken) || touch.files.include.iter().any(is_above))
            })
        };
        let writers = agents(&|touch| touch.files.include.contains(&path))
            .or_else(|| agents(&|touch| touch.may_change(&path) && changed >= touch.since))
            .or_else(|| (!earlier.is_empty()).then(unwritten)?);
        file.by = versions().next().map(|old| old.by.clone()).unwrap_or_default();
        file.by.extend(writers.unwrap_or_else(|| [None].into()));
    }
    for (path, module) in &mut snapshot.modules {
        let earlier: Vec<&Snapshot> = earlier.iter().filter_map(|old| old.modules.get(path)).collect();
        credit(module, &prefix.join(path), &earlier, touches, stats);
    }
}
