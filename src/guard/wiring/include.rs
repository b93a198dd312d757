//! Including a file of the guard's in a repository's config, for as long as the repository is at its present path.
//!
//! `includeIf` would say that directly, but Claude Code makes no worktree while the config has one. So the include is
//! a plain one, of a symlink that leads nowhere from another mount point. Git skips an include that does not exist.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::is_guards;
use crate::model::Name;
use crate::os::files;
use crate::repo::{Config, append_include, unset_config};

/// How much deeper than here another mount point may lie and still be told from this one.
const SPARE_LEVELS: usize = 8;

pub const SETTINGS_EXTENSION: &str = "config";

/// The guard's includes in one config file, as keys and values. Release 0.1.0 wrote conditional ones.
pub fn find(config: &Path) -> Vec<(String, Name)> {
    let Some(config) = Config::of_file(config) else { return Vec::new() };
    let keys =
        ["include", "includeIf"].into_iter().flat_map(|section| config.local_keys(section, |_, key| key == "path"));
    let includes = keys.flat_map(|(key, paths)| paths.into_iter().map(move |path| (key.clone(), path)));
    includes.filter(|(_, path)| is_guards(path)).collect()
}

/// Make a config file include exactly this one of the guard's, or none. The user's own includes stay where they are.
pub fn set(config: &Path, included: Option<&Name>) -> Result<()> {
    let present = find(config);
    if present.iter().map(|(_, path)| path).eq(included) {
        return Ok(());
    }
    for (key, path) in &present {
        unset_config(config, key, path)?;
    }
    match included {
        Some(path) => append_include(config, path),
        None => Ok(()),
    }
}

/// Write settings beside `stand_in`, a canonical path, and return the name of a link that leads to them only from here.
pub fn write(stand_in: &Path, settings: &[u8]) -> Result<PathBuf> {
    let (file, link) = (stand_in.with_extension(SETTINGS_EXTENSION), stand_in.with_extension("link"));
    files::replace(&file, settings, 0o644)?;
    let target = by_way_of_the_root(&file);
    if !std::fs::read_link(&link).is_ok_and(|present| present == target) {
        files::remove(&link)?;
        std::os::unix::fs::symlink(target, &link)?;
    }
    Ok(link.file_name().expect("it has an extension").into())
}

/// A path to `file` from its own directory, which exists only while that is mounted where it is now.
///
/// The absolute path would do, except that git dies if a directory on the way may not be searched, as a private home
/// directory may not by the user of a container. So this one first climbs to the root, and passes through each directory
/// by its name. From another place it ends at the first name that differs.
fn by_way_of_the_root(file: &Path) -> PathBuf {
    let mut path = PathBuf::new();
    for name in file.ancestors().skip(1).filter_map(Path::file_name) {
        path.extend(["..".as_ref(), name, "..".as_ref()]);
    }
    path.extend([".."; SPARE_LEVELS]);
    path.extend(file.components().skip(1));
    path
}
