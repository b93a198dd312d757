//! What a permitted call takes, may change, and may destroy.

use std::time::Duration;

use super::Txn;
use crate::model::{
    Act, AgentId, Call, Integration, Name, Op, Paths, Place, RefChange, Site, StashOp, Touch, Worktree,
};
use crate::os::files::{CLOCK_TICK, Stat};
use crate::policy::Access;
use crate::repo::locate;

/// Past this many paths in one call, they are not followed one by one.
const MOST_PATHS: usize = 1000;
/// An unknown program waits for a snapshot unless the last is this fresh, or the worktree has more than some 50,000 files.
const FRESH: Duration = Duration::from_millis(500);
const MOST_INDEX_BYTES: u64 = 5 << 20;

impl Txn<'_> {
    /// The worktrees that the agent, or one that it acts for, has a lease on.
    pub fn own_worktrees(&self, id: AgentId) -> Vec<Worktree> {
        let principals: Vec<AgentId> = self.ledger.principals(self.agent(id)).map(|agent| agent.id).collect();
        let is_own = |site: &&Site| site.holders.iter().any(|holder| principals.contains(holder));
        self.ledger.sites.iter().filter(is_own).map(|site| site.worktree.clone()).collect()
    }

    fn local<'a>(&self, acts: &'a [Act]) -> Vec<(&'a Worktree, &'a Op)> {
        acts.iter()
            .filter_map(|act| Some((act.worktree().filter(|at| self.guard.repo.contains(at))?, &act.op)))
            .collect()
    }

    /// Each worktree that a discard or a removal in a computed place could hit, as in a loop that cleans up.
    fn computed<'a>(&self, acts: &'a [Act]) -> Vec<(Worktree, &'a Op)> {
        let mut ops: Vec<&Op> = acts.iter().filter(|act| act.place == Place::Computed).map(|act| &act.op).collect();
        ops.retain(|op| matches!(op, Op::Discard(_) | Op::Administer { removes: true }));
        ops.dedup();
        let targets = |op: &'a Op| {
            let all = locate::all(&self.guard.repo.common_dir).filter(locate::is_present);
            all.filter(move |at| at.is_linked() || matches!(op, Op::Discard(_))).map(move |at| (at, op))
        };
        ops.into_iter().flat_map(targets).collect()
    }

    /// The worktrees whose snapshots follow a branch: those that own it or, if none does, the agent's.
    fn keepers(&self, id: AgentId, branch: &Name) -> Vec<Worktree> {
        let owners = self
            .ledger
            .sites
            .iter()
            .filter(|site| site.record(branch).is_some() && (site.present || self.is_watched(site)));
        let owners: Vec<Worktree> = owners.map(|site| site.worktree.clone()).collect();
        let own = self.agent(id).home.iter().chain(self.guard.repo.main()).find(|at| locate::is_present(at));
        if owners.is_empty() { own.cloned().into_iter().collect() } else { owners }
    }

    /// The worktrees whose snapshots may hold stash entries.
    fn stash_keepers(&self) -> Vec<Worktree> {
        let has_entry = |site: &&Site| {
            self.is_watched(site) && self.ledger.stashes.iter().any(|record| site.holders.contains(&record.by))
        };
        self.ledger
            .sites
            .iter()
            .filter(has_entry)
            .map(|site| &site.worktree)
            .chain(self.guard.repo.main())
            .cloned()
            .collect()
    }

    /// The worktrees to snapshot before the call starts, each with the further branches to save.
    pub fn at_risk(&mut self, id: AgentId, acts: &[Act]) -> Vec<(Worktree, Vec<Name>)> {
        let mut found: Vec<(Worktree, Vec<Name>)> = Vec::new();
        let computed = self.computed(acts);
        let all = self.local(acts).into_iter().chain(computed.iter().map(|(at, op)| (at, *op)));
        for (at, op) in all.filter(|_| self.is_writable()) {
            let (worktrees, branch) = match op {
                Op::Ref { branch, change: RefChange::Delete | RefChange::Set(_) }
                    if self.guard.repo.tip(branch).is_some() =>
                {
                    (self.keepers(id, branch), Some(branch))
                }
                Op::Stash(StashOp::Drop(_) | StashOp::Clear) => (self.stash_keepers(), None),
                _ if self.destroys(id, at, op) => (vec![at.clone()], None),
                _ => continue,
            };
            for worktree in worktrees {
                match found.iter_mut().find(|(known, _)| *known == worktree) {
                    Some((_, branches)) => branches.extend(branch.cloned()),
                    None => found.push((worktree, branch.cloned().into_iter().collect())),
                }
            }
        }
        for (worktree, _) in &found {
            self.watch(worktree);
        }
        found
    }

    /// Whether `op` may destroy something that no snapshot has yet.
    fn destroys(&self, id: AgentId, at: &Worktree, op: &Op) -> bool {
        let site = self.ledger.site(at);
        let saved = site.and_then(|site| site.snapshot).map(|(_, at)| at.minus(CLOCK_TICK)).unwrap_or_default();
        let is_unsaved =
            |path: &Name| Stat::of(&at.absolute(path)).is_ok_and(|stat| stat.is_dir() || stat.changed_at() >= saved);
        match op {
            _ if at.is_bare() || !locate::is_present(at) => false,
            Op::Discard(_) | Op::Administer { removes: true } | Op::Conclude { abort: true } => true,
            // A person may have been editing while the model thought, and a script may do anything.
            Op::Run { .. } => {
                site.is_some_and(|site| site.holders.contains(&id))
                    && self.now.since(saved) > FRESH
                    && Stat::of(&at.git_dir.join("index")).is_ok_and(|index| index.size <= MOST_INDEX_BYTES)
            }
            // Only commits are at stake, and the last snapshot has those unless another is due.
            Op::Reset { .. }
            | Op::Rebase { .. }
            | Op::Commit { amend: true, .. }
            | Op::Integrate(Integration::PullRebase { .. }) => site.is_none_or(|site| site.due.is_some()),
            Op::Delete { paths } => {
                (paths.computed || paths.has_glob() || paths.include.iter().any(is_unsaved))
                    && !self.scene().facts.is_disposable(at, paths)
            }
            Op::Write { paths, replaces: true } => {
                let is_others = |path: &&Name| !site.is_some_and(|site| site.editors(path).any(|editor| editor == id));
                paths.include.iter().filter(is_others).any(is_unsaved) && !self.scene().facts.is_disposable(at, paths)
            }
            _ => false,
        }
    }

    /// Give the call its touches, and its agent the leases that come with changing a free worktree.
    pub fn declare(&mut self, call: &Call, acts: &[Act]) {
        for (at, op) in self.local(acts) {
            match op {
                Op::Ref { branch, change } => self.declare_branch(call, at, branch, change),
                Op::Config { .. } => {
                    if let Some(main) = self.guard.repo.main() {
                        self.touch(call, main).config = true;
                    }
                }
                // A build takes no lease, but what it leaves in a worktree that nobody holds is its agent's.
                Op::Run { .. } if at.is_linked() && !self.is_stranger(call.agent, at) => {
                    self.touch(call, at).loose = true
                }
                Op::Run { .. } if self.scene().access(self.agent(call.agent), at) == Access::Takeover => {
                    self.touch(call, at).loose = true
                }
                Op::Enter => {}
                _ if op.changes_worktree() && !at.is_bare() => self.declare_change(call, at, op),
                _ => {}
            }
            if let Op::Stash(op @ (StashOp::Pop(_) | StashOp::Drop(_) | StashOp::Clear)) = op {
                for worktree in self.stash_keepers() {
                    let touch = self.touch(call, &worktree);
                    touch.stash = true;
                    touch.discards |= !matches!(op, StashOp::Pop(_));
                }
            }
        }
        for (at, op) in self.computed(acts) {
            if !self.is_stranger(call.agent, &at) {
                extend(self.touch(call, &at), op, Vec::new());
            }
        }
        if call.opaque {
            self.touch_own_worktrees(call);
        }
    }

    /// A program that cannot be judged may change anything that is its agent's.
    pub fn touch_own_worktrees(&mut self, call: &Call) {
        for worktree in self.own_worktrees(call.agent) {
            self.touch(call, &worktree).loose = true;
        }
    }

    fn touch(&mut self, call: &Call, worktree: &Worktree) -> &mut Touch {
        let at = self.watch(worktree);
        self.ledger.sites[at].touch(Some(call.agent), call.id, call.started)
    }

    fn declare_branch(&mut self, call: &Call, at: &Worktree, branch: &Name, change: &RefChange) {
        let tip = self.guard.repo.tip(branch);
        let keepers = match (tip, change) {
            (Some(_), RefChange::Create) | (None, RefChange::Delete) => Vec::new(),
            (Some(_), _) => self.keepers(call.agent, branch),
            (None, _) => self
                .claim_branch(call.agent, branch, self.ledger.site_index(at))
                .map(|at| self.ledger.sites[at].worktree.clone())
                .into_iter()
                .collect(),
        };
        for worktree in keepers {
            let touch = self.touch(call, &worktree);
            touch.branches.push(branch.clone());
            self.ledger.site_mut(&worktree).expect("it was just touched").watch(branch, tip);
        }
    }

    fn declare_change(&mut self, call: &Call, at: &Worktree, op: &Op) {
        let (agent, repo) = (self.agent(call.agent), &self.guard.repo);
        let access = self.scene().access(agent, at);
        let is_main = repo.main() == Some(at);
        let is_holder = self.ledger.site(at).is_some_and(|site| site.holders.contains(&agent.id));
        if !is_holder {
            // Build output is nobody's work, and a reviewer that leaves some takes no lease.
            if matches!(op, Op::Write { paths, .. } | Op::Delete { paths } if self.scene().facts.is_disposable(at, paths))
            {
                return;
            } else if matches!(access, Access::Own | Access::Free)
                && (!is_main || agent.lives_in(at))
                && !matches!(op, Op::Administer { .. })
            {
                self.take(call.agent, at);
            }
        }
        let index = self.watch(at);
        let site = &mut self.ledger.sites[index];
        if call.landing && is_main {
            site.lander = Some(call.agent);
        }
        // Writing a file anew, as `git show HEAD:file > file` does, may be a way to discard its edits.
        let is_unsaved = |path: &Name| {
            site.sentinels.iter().any(|(known, _)| known == path)
                && site.editors(path).all(|editor| editor != call.agent)
        };
        let replaces_others = matches!(op, Op::Write { paths, replaces: true } if paths.include.iter().any(is_unsaved));
        if let Op::Write { paths, .. } | Op::Delete { paths } = op {
            site.note_edits(
                call.agent,
                paths.include.iter().filter(|path| !path.is_empty() && !path.is_within(b".git")),
            );
        }
        let branches = site.branch_names();
        let touch = site.touch(Some(call.agent), call.id, call.started);
        touch.discards |= replaces_others;
        extend(touch, op, branches);
    }
}

/// Widen a touch by what `op` may change in its worktree, whose branches these are.
fn extend(touch: &mut Touch, op: &Op, branches: Vec<Name>) {
    let everything = Paths::all();
    let files = match op {
        Op::Write { paths, .. } | Op::Delete { paths } | Op::Stash(StashOp::Push { paths, .. }) => Some(paths),
        Op::Discard(discard) => Some(&discard.paths),
        Op::Stage { .. }
        | Op::Unstage { .. }
        | Op::Commit { .. }
        | Op::Reset { .. }
        | Op::Administer { removes: false } => None,
        _ => Some(&everything),
    };
    if let Some(paths) = files {
        touch.files.computed |= paths.computed || touch.files.include.len() + paths.include.len() > MOST_PATHS;
        touch
            .files
            .include
            .extend(paths.include.iter().take(MOST_PATHS.saturating_sub(touch.files.include.len())).cloned());
    }
    touch.head |= op.moves_head();
    touch.index |= op.is_git() || files.is_some_and(|paths| paths.computed);
    touch.stash |= matches!(op, Op::Stash(_));
    touch.removes |= *op == Op::Administer { removes: true };
    // A commit runs the project's hooks, which may format, stage and stash.
    touch.loose |= matches!(op, Op::Commit { .. });
    touch.discards |= matches!(
        op,
        Op::Discard(_) | Op::Delete { .. } | Op::Administer { removes: true } | Op::Conclude { abort: true }
    );
    if matches!(op, Op::Rebase { update_refs: true, .. } | Op::Integrate(Integration::PullRebase { update_refs: true }))
    {
        touch.branches.extend(branches);
    }
}
