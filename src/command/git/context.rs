//! Where one run of git finds its files, index and HEAD, and so where its ops land.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::command::Dialect;
use crate::command::machine::{Presence, Site, Spot};
use crate::command::shell::{Head, Shell};
use crate::command::text::{Text, known};
use crate::model::{Discard, Name, Op, Paths, Place, RefChange, StashOp, Target, Work, Worktree};

pub struct Git<'s, 'a> {
    pub shell: &'s mut Shell<'a>,
    /// The canonical directory that git runs in.
    pub dir: Option<Spot>,
    /// The directory that git takes for the top level, where it also runs aliases and `--exec` commands.
    pub root: Option<Spot>,
    pub head: Site,
    pub files: Site,
    /// `None` for a scratch index.
    index: Option<Site>,
    /// A worktree of the repository whose refs and config apply.
    pub repository: Option<Worktree>,
    /// What git prints, if that is known.
    pub printed: Option<Text>,
}

impl<'s, 'a> Git<'s, 'a> {
    pub fn new(shell: &'s mut Shell<'a>) -> Self {
        let machine = &shell.machine;
        let path_in = |variable| shell.environment(variable).filter(|it| !it.is_empty()).map(|it| shell.resolve(&it));
        let dir = shell.state.cwd.as_ref().map(|cwd| machine.canonical(cwd));
        let git_dir = path_in("GIT_DIR");
        let found_from = git_dir.as_ref().unwrap_or(&dir).as_ref();
        let newcomer = found_from.and_then(|spot| machine.newcomer(&spot.path));
        let head = match (found_from, newcomer) {
            (None, _) => Site::COMPUTED,
            (_, Some((top, _))) => Site::named(Place::Outside(top.into())),
            (Some(spot), None) if git_dir.is_none() => machine.site(spot),
            (Some(spot), None) => {
                let worktree = machine.world.worktree_of_git_dir(&spot.path);
                machine.site_of(worktree.map_or_else(|| Place::Outside(spot.path.clone()), Place::In), spot.derived)
            }
        };
        // With only a git directory given, git takes the current directory for the top level.
        let is_bare = head.worktree().is_some_and(Worktree::is_bare);
        let (root, files) =
            match path_in("GIT_WORK_TREE").or_else(|| (git_dir.is_some() && !is_bare).then(|| dir.clone())) {
                Some(root) => (root.clone(), root.map_or(Site::COMPUTED, |root| machine.site(&root))),
                None => (head.top().map(|top| Spot { path: top.into(), derived: head.bare }), head.clone()),
            };
        let index = match path_in("GIT_INDEX_FILE") {
            None => Some(head.clone()),
            Some(None) => Some(Site::COMPUTED),
            Some(Some(file)) => (file.path.parent().filter(|_| file.path.ends_with("index")))
                .and_then(|git_dir| machine.world.worktree_of_git_dir(git_dir))
                .map(|worktree| machine.site_of(Place::In(worktree), file.derived)),
        };
        let repository = newcomer.map_or(head.worktree(), |(_, newcomer)| newcomer.origin.as_ref()).cloned();
        Self { shell, dir, root, head, files, index, repository, printed: None }
    }

    /// The site of what all worktrees share.
    pub fn shared(&self) -> Site {
        match (&self.head.place, &self.repository) {
            (Place::Outside(_), Some(origin)) => Site::named(Place::In(origin.clone())),
            _ => self.head.clone(),
        }
    }

    /// Record an op on each side that it changes.
    pub fn emit(&mut self, op: Op) {
        let is_split = self.files.place != self.head.place;
        let shared = self.shared();
        let is_newcomer = shared != self.head;
        match op {
            Op::Write { ref paths, .. }
            | Op::Delete { ref paths }
            | Op::Stage { ref paths, .. }
            | Op::Unstage { ref paths }
                if paths.is_empty() => {}
            Op::Discard(ref discard) if discard.paths.is_empty() => {}
            Op::Write { .. } | Op::Delete { .. } | Op::Discard(_) => self.emit_to_files(op),
            Op::Stage { .. } | Op::Unstage { .. } => {
                if let Some(site) = self.index.clone() {
                    self.shell.act(site, op.clone());
                }
            }
            Op::Commit { paths, staged, amend } => {
                let staged = staged && self.index.as_ref() == Some(&self.head);
                self.shell.act(self.head.clone(), Op::Commit { paths, staged, amend });
            }
            Op::Stash(StashOp::Pop(entry)) if is_newcomer => self.shell.act(shared, Op::Stash(StashOp::Drop(entry))),
            Op::Ref { .. }
            | Op::Overwrite { .. }
            | Op::Config { .. }
            | Op::Prune
            | Op::Override(_)
            | Op::Stash(StashOp::Drop(_) | StashOp::Clear) => self.shell.act(shared, op),
            Op::Switch(_) | Op::Integrate(_) | Op::Rebase { .. } | Op::Conclude { .. } | Op::Stash(_) => {
                self.shell.act(self.head.clone(), op);
                self.shell.machine.disturbed = true;
                if is_split {
                    self.emit(Op::Write { paths: Paths::computed(), replaces: false });
                }
            }
            Op::Run { .. } | Op::Reset { .. } | Op::Administer { .. } | Op::Enter | Op::Unowned => {
                self.shell.act(self.head.clone(), op);
            }
        }
    }

    fn emit_to_files(&mut self, mut op: Op) {
        self.shell.machine.disturbed = true;
        // `--work-tree` may name a folder inside a worktree.
        if let Some((root, paths)) = self.root.as_ref().zip(op.files_mut()) {
            paths.move_below(&self.files.relative(&root.path));
        }
        self.shell.act(self.files.clone(), op);
    }

    /// Overwrite tracked files and their index entries.
    pub fn discard(&mut self, paths: Paths) {
        self.discard_files(paths.clone());
        if self.index.as_ref().is_some_and(|index| index.place != self.files.place) {
            self.emit(Op::Unstage { paths });
        }
    }

    pub fn discard_files(&mut self, paths: Paths) {
        self.emit(Op::Discard(Discard::of(Work::Edits, paths)));
    }

    /// Record that git does something here which cannot be told.
    pub fn unknown(&mut self) {
        self.shell.machine.disturbed = true;
        self.emit(Op::Run { named: true });
    }

    /// Change a branch, which may be computed.
    pub fn change_branch(&mut self, branch: Option<Name>, change: RefChange) {
        let Some(branch) = branch else { return self.unknown() };
        if change != RefChange::Delete {
            self.shell.branches.insert(branch.clone());
        }
        self.emit(Op::Ref { branch, change });
    }

    pub fn switch(&mut self, target: Target) {
        // In a worktree that the policy cannot know yet, checking out a stranger's branch must still be seen.
        if let (Target::Branch(branch), true) = (&target, self.shared() != self.head) {
            self.claim(branch);
        }
        self.emit(Op::Switch(target.clone()));
        self.note_head(target);
    }

    /// Check a branch out somewhere new: an op on the branch that leaves it where it is.
    pub fn claim(&mut self, branch: &Name) {
        if !self.shell.branches.contains(branch) {
            self.emit(Op::Ref { branch: branch.clone(), change: RefChange::Set(Some(branch.to_string())) });
        }
    }

    pub fn note_head(&mut self, current: Target) {
        let previous = self.noted_head().map(|head| head.current.clone());
        if let Some(top) = self.head.top() {
            Rc::make_mut(&mut self.shell.state.heads).insert(top.into(), Head { current, previous });
        }
    }

    fn noted_head(&self) -> Option<&Head> {
        self.shell.state.heads.get(self.head.top()?)
    }

    /// What HEAD points at.
    pub fn current(&self) -> Target {
        self.noted_head().map_or_else(|| self.first_head(), |head| head.current.clone())
    }

    fn first_head(&self) -> Target {
        let branch = |at| self.shell.machine.world.branch(at).map_or(Target::Detached, Target::Branch);
        self.head.worktree().map_or(Target::Computed, branch)
    }

    pub fn current_branch(&self) -> Option<Name> {
        if let Target::Branch(branch) = self.current() { Some(branch) } else { None }
    }

    /// What `@{-1}` stands for.
    pub fn previous(&self) -> Target {
        match self.noted_head() {
            Some(head) => head.previous.clone().unwrap_or_else(|| self.first_head()),
            None => (self.head.worktree().and_then(|at| self.shell.machine.world.previous_branch(at)))
                .map_or(Target::Computed, Target::Branch),
        }
    }

    /// The branch that an operand names. `None` if that is computed.
    pub fn branch_named(&self, word: &str) -> Option<Name> {
        match (word, word.starts_with("@{")) {
            ("-" | "@{-1}", _) => {
                if let Target::Branch(branch) = self.previous() {
                    Some(branch)
                } else {
                    None
                }
            }
            (_, true) => None,
            _ => known(word).map(Name::from),
        }
    }

    /// A full ref name, with the part that is git's own as git spells it.
    pub fn standard_ref(&self, name: &str) -> Name {
        let world = self.shell.machine.world;
        self.repository.as_ref().map_or_else(|| name.into(), |at| world.standard_ref(at, &name.into()))
    }

    /// The ref that a full name leads to, if it exists.
    pub fn resolve_ref(&self, name: &str) -> Option<Name> {
        self.shell.machine.world.resolve_ref(self.repository.as_ref()?, &self.standard_ref(name))
    }

    pub fn has_branch(&self, name: &str) -> bool {
        self.shell.branches.contains(name.as_bytes()) || self.resolve_ref(&format!("refs/heads/{name}")).is_some()
    }

    pub fn branches(&mut self) -> Vec<Name> {
        let branches = self.repository.as_ref().map(|at| self.shell.machine.world.branches(at)).unwrap_or_default();
        if self.shell.budget.words(branches.len()) { branches } else { Vec::new() }
    }

    pub fn is_revision(&self, word: &str) -> bool {
        word.split(['~', '^']).next().is_some_and(is_head)
            || self.shell.branches.contains(word.as_bytes())
            || self.repository.as_ref().is_some_and(|at| self.shell.machine.world.is_revision(at, word))
    }

    /// Whether a worktree's folder or git directory ends in `suffix`, as git compares the two.
    pub fn ends_with(&self, dir: &Path, suffix: &str) -> bool {
        let lower = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
        dir.ends_with(suffix)
            || (lower(dir).ends_with(lower(suffix.as_ref())) && self.flag("core.ignoreCase") == Some(true))
    }

    pub fn is_file(&self, word: &Text) -> bool {
        matches!(self.shell.presence(word), Presence::File | Presence::Directory)
    }

    /// Run a script that git starts, in `dir`.
    pub fn run_script(&mut self, script: &str, dir: Option<Spot>) {
        self.shell.state.cwd = dir;
        self.shell.repeating(|shell| shell.new_shell(script, Dialect::Bash, &[], false));
    }
}

pub fn is_head(word: &str) -> bool {
    matches!(word, "HEAD" | "@")
}

/// A revision as the user wrote it. `None` if it is computed.
pub fn revision(word: &str) -> Option<String> {
    known(word).map(|word| if word == "-" { "@{-1}" } else { word }.to_owned())
}
