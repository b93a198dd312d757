//! Including a file of the guard's in a repository's config, for as long as the repository is at its present path.
//!
//! `includeIf` would say that directly, but Claude Code makes no worktree while the config has one. So the include is
//! a plain one, whose path leads nowhere from another mount point. Git skips an include that does not exist.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::is_guards;
use crate::model::Name;
use crate::repo::{Config, append_include, unset_config};

/// How much deeper than here another mount point may lie and still be told from this one.
const SPARE_LEVELS: usize = 8;

/// The guard's includes in one config file, as keys and values. Release 0.1.0 wrote conditional ones.
pub fn find(config: &Path) -> Vec<(String, Name)> {
    let Some(config) = Config::of_file(config) else { return Vec::new() };
    let keys =
        ["include", "includeIf"].into_iter().flat_map(|section| config.local_keys(section, |_, key| key == "path"));
    let includes = keys.flat_map(|(key, paths)| paths.into_iter().map(move |path| (key.clone(), path)));
    includes.filter(|(_, path)| is_guards(path)).collect()
}

/// Make a config file include exactly this one of the guard's, or none. The user's own includes stay where they are.
pub fn set(config: &Path, included: Option<&Path>) -> Result<()> {
    let dir = config.parent().expect("a config file lies in a git directory");
    let wanted = included.map(|file| Name::from_path(&only_from(dir, file)));
    let present = find(config);
    if present.iter().map(|(_, path)| path).eq(&wanted) {
        return Ok(());
    }
    for (key, path) in &present {
        unset_config(config, key, path)?;
    }
    match wanted {
        Some(path) => append_include(config, &path),
        None => Ok(()),
    }
}

/// A relative path to `file` that exists only from `dir` as it is mounted here.
///
/// The absolute path would do, except that git dies if a directory on the way may not be searched, as a private home
/// directory may not by the user of a container. So the path first climbs to the root and passes through each directory
/// by its name. From another place it ends at the first name that differs.
fn only_from(dir: &Path, file: &Path) -> PathBuf {
    let mut path = PathBuf::new();
    for name in dir.ancestors().filter_map(Path::file_name) {
        path.extend(["..".as_ref(), name, "..".as_ref()]);
    }
    path.extend([".."; SPARE_LEVELS]);
    path.extend(file.components().skip(1));
    path
}
