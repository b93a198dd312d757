//! Carrying out a restore. Each step can be repeated, so one that is interrupted can be run again.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use gix::bstr::ByteSlice;

use super::capture::is_state_ref;
use super::history::{is_ancestor, missing_history};
use super::{Damage, Item, Plan, Reason, Request, Selection, Snapshot, Step, Store, Value, View, capture, checkout};
use crate::model::{Head, Name, Oid, Time, Worktree, shown};
use crate::os::files;
use crate::repo::{Git, Objects, PackWriter, RefUpdate, Repo, locate};
use crate::store::State;

const WHY: &str = "git lease restore";

/// A restore that is planned and checked, and has changed nothing yet.
pub struct Restoration<'a> {
    repo: &'a Repo,
    store: &'a Store,
    before: &'a Snapshot,
    selection: Selection,
    now: Snapshot,
    /// The objects of `now`, which are kept only if the restore goes ahead.
    pack: PackWriter,
    /// What the repository must get back from the store.
    missing: Vec<Oid>,
    pub objects: Objects,
    pub plan: Plan,
}

impl<'a> Restoration<'a> {
    pub fn plan(
        repo: &'a Repo,
        store: &'a Store,
        at: &Worktree,
        before: &'a Snapshot,
        selection: &Selection,
    ) -> Result<Self> {
        let sides = || before.sides();
        let branches: BTreeSet<&Name> = sides().flat_map(|side| side.branches.keys().chain(side.branch())).collect();
        let request = Request {
            worktree: at,
            branches: &branches.into_iter().cloned().collect::<Vec<_>>(),
            stashes: &|commit| sides().flat_map(|side| &side.stashes).any(|stash| stash.commit == commit),
            shared_config: sides().flat_map(|side| side.config.keys()).any(|key| !key.starts_with("branch.")),
            written: &[],
            previous: Some(before),
            hashed: Some(files::stamp(&at.git_dir.join("index"))),
            deadline: Instant::now() + Duration::from_mins(10),
        };
        let mut pack = store.writer()?;
        let now = capture(repo, &mut pack, &request)?.snapshot;
        let repository = repo.objects()?.frozen();
        let objects = repository.and(&store.objects()?);
        let plan = Plan::new(
            repo,
            &View::new(before, &objects)?,
            before.damage.as_ref(),
            &View::new(&now, &objects)?,
            selection,
        )?;

        let (mut tips, mut blobs) = (Vec::new(), Vec::new());
        for Step { item, to, .. } in &plan.steps {
            match (item, to) {
                (Item::Branch(_), Value::Object(commit))
                | (Item::Head, Value::Head(Head::Detached(commit)))
                | (Item::Stash(commit), Value::Present) => tips.push(*commit),
                (Item::GitFile(_), Value::Object(id)) => {
                    tips.extend(before.pinned.iter().filter(|commit| objects.contains(**commit)));
                    objects.read(*id)?;
                }
                (_, Value::Index(entries)) => blobs.extend(
                    entries.iter().map(|entry| entry.blob).filter(|blob| !blob.is_submodule()).map(|blob| blob.id),
                ),
                (Item::File(path), Value::File { blob, .. }) if before.files.contains_key(path) => {
                    ensure!(objects.contains(blob.id), "the object {} is missing", blob.id)
                }
                (_, Value::File { blob, .. }) => blobs.push(blob.id),
                _ => {}
            }
        }
        let mut missing = missing_history(&tips, &repository, &objects)?;
        missing.extend(blobs.into_iter().filter(|id| !repository.contains(*id)));
        if let Some(id) = missing.iter().find(|id| !objects.contains(**id) && !id.0.is_empty_blob()) {
            // A partial clone fetches what it lacks when it needs it.
            ensure!(repo.is_partial(), "the object {id} is missing");
        }
        Ok(Self { repo, store, before, selection: selection.clone(), now, pack, missing, objects, plan })
    }

    /// The commits that the restore takes off their branches.
    pub fn displaced(&self) -> Vec<Oid> {
        let displaced = |step: &Step| match (&step.item, &step.from, &step.to) {
            (Item::Branch(_), Value::Object(from), Value::Object(to)) => {
                (!is_ancestor(self.repo, &self.objects, *from, *to)).then_some(*from)
            }
            _ => None,
        };
        self.plan.steps.iter().filter_map(displaced).collect()
    }

    /// Fails unless this process may write wherever the plan does, which in a sandbox it may not.
    pub fn require_writable(&self) -> Result<()> {
        let (repo, at) = (self.repo, &self.now.worktree);
        let config = repo.config_path();
        let places = self.plan.steps.iter().flat_map(|step| match step.item {
            Item::Worktree | Item::File(_) | Item::Module(_) => vec![&at.top, &at.git_dir],
            Item::Head | Item::GitFile(_) | Item::Index(_) => vec![&at.git_dir],
            Item::Branch(_) | Item::Stash(_) => vec![&repo.common_dir],
            Item::Config(_) => vec![&config],
        });
        for place in places.collect::<BTreeSet<_>>() {
            files::require_writable(place).with_context(|| format!("cannot write in {}", shown(place)))?;
        }
        Ok(())
    }

    /// Save the present state as a snapshot that undoes this restore.
    pub fn save_undo(&mut self) -> Result<Snapshot> {
        let only = self.plan.steps.iter().map(|step| step.item.clone()).collect();
        let undo = self.now.undoing(Reason::Undo, self.before, Some(only), BTreeSet::new());
        self.store.save(&undo, &mut self.pack).map(|()| undo)
    }

    /// Returns what could not be put back because something else is in its way.
    pub fn apply(&self, progress: &mut dyn FnMut(usize, usize)) -> Result<Vec<Item>> {
        let (repo, at) = (self.repo, &self.now.worktree);
        let steps =
            |wanted: fn(&Item) -> bool| self.plan.steps.iter().filter(|step| wanted(&step.item)).collect::<Vec<_>>();
        let mut pack = PackWriter::new(&repo.common_dir.join("objects"), repo.objects()?, repo.hash);
        self.missing.iter().try_for_each(|id| pack.copy(*id, &self.objects))?;
        pack.finish()?;

        self.branches(&steps(|item| matches!(item, Item::Branch(_))), &mut pack)?;
        let existence = steps(|item| *item == Item::Worktree).pop().map(|step| &step.to);
        if existence == Some(&Value::Present) {
            relink(repo, at, self.before)?;
            self.reflog(&"HEAD".into(), &mut pack)?;
        }
        for step in &self.plan.steps {
            match (&step.item, &step.to) {
                (Item::Head, Value::Head(head)) if self.now.head.is_some() => repo.set_head(at, head, WHY)?,
                (Item::Stash(commit), to) => self.stash(*commit, *to == Value::Present)?,
                (Item::Config(key), Value::Config(values)) => repo.set_config(key, values)?,
                (Item::Config(key), _) => repo.set_config(key, &[])?,
                (Item::GitFile(name), to) => self.git_file(name, to)?,
                _ => {}
            }
        }
        let mut left = Vec::new();
        let is_removed = existence == Some(&Value::Absent);
        if !is_removed || self.before.head.is_some() {
            checkout::write_index(at, self.before, &steps(|item| matches!(item, Item::Index(_))))?;
        }
        let files = steps(|item| matches!(item, Item::File(_)));
        left.extend(checkout::write_files(
            repo,
            at,
            self.before,
            &self.objects,
            &files,
            self.selection.force,
            progress,
        )?);
        for Step { item, .. } in steps(|item| matches!(item, Item::Module(_))) {
            let path = item.path().expect("a submodule has a path");
            left.extend(self.module(path, progress).with_context(|| format!("cannot restore the submodule {path}"))?);
        }
        if is_removed && left.is_empty() && self.plan.left.is_empty() {
            unlink(at, self.before.head.is_none())?;
        } else if self.plan.steps.iter().any(|step| step.item.path().is_some()) {
            checkout::refresh(at, self.before, &self.plan.steps);
        }
        repo.reopen();
        Ok(left)
    }

    fn branches(&self, steps: &[&Step], pack: &mut PackWriter) -> Result<()> {
        let commit = |value: &Value| if let Value::Object(commit) = value { Some(*commit) } else { None };
        let mut updates = Vec::new();
        for Step { item, from, to } in steps {
            let Item::Branch(branch) = item else { continue };
            let replayed = if *from == Value::Absent { self.reflog(&branch.branch_ref(), pack)? } else { None };
            updates.push(RefUpdate { branch: branch.clone(), old: replayed.or(commit(from)), new: commit(to) });
        }
        if updates.is_empty() { Ok(()) } else { self.repo.update_branches(&updates, WHY) }
    }

    /// Put a reflog back, with those of its commits that can still be had whole.
    fn reflog(&self, name: &Name, pack: &mut PackWriter) -> Result<Option<Oid>> {
        let Some(text) = self.before.reflogs.get(name).and_then(|id| self.objects.read(*id).ok()) else {
            return Ok(None);
        };
        let repository = self.repo.objects()?.frozen();
        self.repo.restore_reflog(&self.now.worktree, name, &text, |commits| {
            let mut revived = Vec::new();
            for commit in commits {
                let Ok(missing) = missing_history(&[commit], &repository, &self.objects) else { continue };
                if missing.iter().all(|id| self.objects.contains(*id)) {
                    missing.iter().try_for_each(|id| pack.copy(*id, &self.objects))?;
                    revived.push(commit);
                }
            }
            pack.finish().map(|()| revived)
        })
    }

    fn stash(&self, commit: Oid, keep: bool) -> Result<()> {
        let at = &self.now.worktree;
        let position = self.repo.stashes().iter().position(|stash| stash.commit == commit);
        match (self.before.stashes.iter().rev().filter(|_| keep).position(|stash| stash.commit == commit), position) {
            // Older entries go in first, whichever step comes first, so that the order is kept.
            (Some(age), None) => {
                let is_planned = |commit: Oid| self.plan.steps.iter().any(|step| step.item == Item::Stash(commit));
                let present = self.repo.stashes();
                for stash in self
                    .before
                    .stashes
                    .iter()
                    .rev()
                    .take(age + 1)
                    .filter(|stash| is_planned(stash.commit) && !present.contains(stash))
                {
                    let git = Git::on_refs(at).args(["update-ref", "--create-reflog", "-m"]).arg(&stash.message);
                    git.args(["refs/stash", &stash.commit.to_string()]).run()?;
                }
            }
            (None, Some(position)) => {
                _ = Git::in_worktree(at).args(["stash", "drop", "-q", &format!("stash@{{{position}}}")]).run()?
            }
            _ => {}
        }
        Ok(())
    }

    fn git_file(&self, name: &Name, to: &Value) -> Result<()> {
        let at = &self.now.worktree;
        let content = if let Value::Object(id) = to { Some(self.objects.read(*id)?) } else { None };
        if is_state_ref(name) {
            let git = Git::on_refs(at).args(["update-ref", "--no-deref"]);
            let git = match &content {
                Some(commit) => git.arg(name).arg(Name::new(commit.trim())),
                None => git.arg("-d").arg(name),
            };
            return git.run().map(drop);
        }
        match content {
            Some(content) => {
                let path = checkout::make_way(&at.git_dir, name, true)?.context("something is in the way")?;
                files::replace(&path, &content, 0o644)?;
            }
            None => checkout::remove(&at.git_dir, name)?,
        }
        Ok(())
    }

    fn module(&self, path: &Name, progress: &mut dyn FnMut(usize, usize)) -> Result<Vec<Item>> {
        let outer = &self.now.worktree;
        let Some(top) = checkout::make_way(&outer.top, &path.join(&".git".into()), false)? else {
            return Ok(vec![Item::Module(path.clone())]);
        };
        let top = top.parent().expect("it ends in .git");
        let found = locate::rooted_at(top);
        let (at, mut before) = match (found, self.before.modules.get(path)) {
            (Some(found), Some(before)) => (found, before.clone()),
            (Some(found), None) => (found.clone(), Snapshot::absent(found, Time::now())),
            (None, Some(before)) => (self.recreate_module(top, before)?, before.clone()),
            (None, None) => return Ok(Vec::new()),
        };
        let repo = Repo::open(at.common_dir())?;
        if before.shared.iter().any(|commit| !repo.objects().is_ok_and(|objects| objects.contains(*commit))) {
            Git::in_worktree(&at)
                .args(["fetch", "-q", "--all"])
                .run()
                .context("its published history must be fetched first")?;
        }
        before.damage = self.before.damage.as_ref().map(|damage| {
            let after =
                damage.after.modules.get(path).cloned().unwrap_or_else(|| Snapshot::absent(at.clone(), Time::now()));
            Damage { after: Box::new(after), only: None, contested: BTreeSet::new() }
        });
        let inner = Restoration::plan(&repo, self.store, &at, &before, &self.selection.within(path))?;
        let left = inner.apply(progress)?.into_iter().chain(inner.plan.left);
        Ok(left
            .map(|item| item.path().map_or_else(|| Item::Module(path.clone()), |inner| Item::File(path.join(inner))))
            .collect())
    }

    /// `git worktree remove` deletes the repositories of a worktree's submodules too.
    fn recreate_module(&self, top: &Path, module: &Snapshot) -> Result<Worktree> {
        let name = module.worktree.git_dir.strip_prefix(&self.before.worktree.git_dir);
        let at = Worktree {
            top: top.to_owned(),
            git_dir: name.map_or_else(|_| top.join(".git"), |name| self.now.worktree.git_dir.join(name)),
        };
        if !files::exists(&at.git_dir.join("HEAD")) {
            let config = module.git_files.get(&b"config"[..]).map(|id| self.objects.read(*id)).transpose()?;
            let is_reftable =
                config.as_ref().is_some_and(|config| config.to_ascii_lowercase().contains_str("refstorage = reftable"));
            std::fs::create_dir_all(&at.git_dir)?;
            let init =
                Git::in_worktree(&at).env("GIT_DEFAULT_REF_FORMAT", if is_reftable { "reftable" } else { "files" });
            init.args(["init", "-q", &format!("--object-format={}", self.repo.hash)]).run()?;
            config.map(|config| files::replace(&at.git_dir.join("config"), &config, 0o644)).transpose()?;
        }
        write_link(&at)?;
        Ok(at)
    }
}

/// Give a linked worktree back its git directory, its folder and the `.git` file that joins the two.
pub fn relink(repo: &Repo, at: &Worktree, before: &Snapshot) -> Result<()> {
    ensure!(at.is_linked(), "{} is no linked worktree, so it cannot be made again", shown(&at.top));
    if !files::exists(&at.git_dir) {
        repo.make_git_dir(
            at,
            before.head.as_ref().context("the snapshot has no HEAD")?,
            State::of(&repo.common_dir).dir(),
        )?;
    }
    std::fs::create_dir_all(&at.top)?;
    write_link(at)?;
    repo.reopen();
    Ok(())
}

fn write_link(at: &Worktree) -> Result<()> {
    let link = at.top.join(".git");
    if link != at.git_dir {
        // Under a fixed name, so that a second run takes away what an interrupted one left in the worktree.
        let draft = at.top.join(".git-lease-link");
        std::fs::write(&draft, [b"gitdir: ", &*Name::from_path(&at.git_dir), b"\n"].concat())?;
        std::fs::rename(draft, link)?;
    }
    Ok(())
}

/// Undo [`relink`]. Ignored files keep the folder in place.
fn unlink(at: &Worktree, with_git_dir: bool) -> Result<()> {
    if at.top.join(".git").is_file() {
        files::remove(&at.top.join(".git"))?;
        let _ = std::fs::remove_dir(&at.top);
    }
    if with_git_dir && at.is_linked() {
        files::remove(&at.git_dir)?;
    }
    Ok(())
}
