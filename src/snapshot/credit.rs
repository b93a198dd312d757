//! Whose work each uncommitted file is. What no call of an agent's wrote is a person's.

use std::collections::{BTreeMap, BTreeSet};

use super::{File, Snapshot};
use crate::model::{AgentId, Name, Touch};
use crate::os::files::Stat;

/// `earlier` are the snapshot before this one and any that were restored since. `prefix` is where a submodule lies.
pub fn credit(
    snapshot: &mut Snapshot,
    prefix: &Name,
    earlier: &[&Snapshot],
    touches: &[Touch],
    stats: &BTreeMap<Name, Stat>,
) {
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
        let wrote =
            |touch: &&Touch| touch.files.include.contains(&path) || (touch.may_change(&path) && changed >= touch.since);
        let writers: BTreeSet<Option<AgentId>> =
            touches.iter().filter(wrote).map(|touch| touch.by).filter(Option::is_some).collect();
        file.by = versions().next().map(|old: &File| old.by.clone()).unwrap_or_default();
        file.by.extend(if writers.is_empty() { [None].into() } else { writers });
    }
    for (path, module) in &mut snapshot.modules {
        let earlier: Vec<&Snapshot> = earlier.iter().filter_map(|old| old.modules.get(path)).collect();
        credit(module, &prefix.join(path), &earlier, touches, stats);
    }
}
