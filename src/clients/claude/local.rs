//! The project's local settings file, which is ignored by git and so within reach of any clean-up.

use std::path::Path;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Claude, LOCAL_SETTINGS};
use crate::clients::Client;
use crate::clients::install::{Installation, listed_clients};
use crate::guard::Guard;
use crate::model::{Name, Stamp, shown};
use crate::os::files;
use crate::repo::Repo;

const EXCLUDED: &str = "# git-lease keeps its Claude Code hooks in this file\n/.claude/settings.local.json\n";

pub(super) fn is_named_in(text: &str) -> bool {
    text.contains("settings.local.json")
}

/// Put back the local entries that a call has deleted or overwritten, and tell the user.
/// `earlier` is the file's stamp from before the call, if that is known.
pub fn mend(common_dir: &Path, earlier: Option<Stamp>) -> Result<()> {
    let guard = Guard::open(common_dir)?;
    let is_wanted = listed_clients(&guard.repo.config_path()).iter().any(|client| client.name() == Claude.name());
    let local = Installation::of(&Claude, Some(&guard.repo))?;
    if !is_wanted || !guard.is_on(false) || !local.is_local || earlier == Some(files::stamp(&local.file)) {
        return Ok(());
    }
    // `git stash --all` has only put the file away, and its pop would fail if another were in its place.
    let objects = guard.repo.objects()?;
    let untracked = guard.repo.revision(&guard.repo.primary(), "refs/stash^3");
    let has_folder = objects.entries(objects.tree_of(untracked)?)?.iter().any(|(name, _)| **name == *b".claude/");
    let (installation, fate) = match files::exists(&local.file) {
        true => (local, format!("changed the guard's hooks in {LOCAL_SETTINGS}")),
        false if has_folder => {
            (Installation::of(&Claude, None)?, format!("stashed {LOCAL_SETTINGS}, with any settings of yours in it"))
        }
        false => (local, format!("deleted {LOCAL_SETTINGS}, with any settings of yours in it")),
    };
    if installation.set(true)? {
        let file = shown(&installation.file);
        guard.tell_user(format!(
            "git-lease: a call {fate}. The hooks are put back in {file}. `git lease uninstall` removes them for good."
        ))?;
    }
    Ok(())
}

/// Keep the local settings file out of `git status` and `git add -A`, or stop doing so.
pub fn set_excluded(repo: &Repo, excluded: bool) -> Result<()> {
    let file = files::canonical(&repo.common_dir.join("info/exclude"));
    let old = std::fs::read(&file).unwrap_or_default();
    let new = if !excluded {
        old.replace(EXCLUDED, "")
    } else if repo.is_ignored(&repo.primary(), &Name::from(LOCAL_SETTINGS), false)? || old.contains_str(EXCLUDED) {
        return Ok(());
    } else {
        // In front, because the last line may lack its newline.
        let (bom, rest) = old.split_at(if old.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
        [bom, EXCLUDED.as_bytes(), rest].concat()
    };
    if new != old {
        std::fs::create_dir_all(repo.common_dir.join("info"))?;
        files::replace(&file, &new, 0o644)?;
    }
    Ok(())
}
