//! Git's `reference-transaction` hook: each line as an act, judged while git holds the ref's lock.
//!
//! It takes no lock and needs no write to succeed. Under reftable it holds up every other ref update in the repository.

use std::path::Path;

use anyhow::Result;
use gix::bstr::ByteSlice;

use crate::guard::Guard;
use crate::guard::txn::{PROBE_VARIABLE, Txn};
use crate::model::{
    Act, Head, Id, Integration, Move, Moved, Name, Op, Paths, Place, RefChange, Site, StashOp, Target, Worktree,
};
use crate::os::files::canonical;
use crate::policy::Source;
use crate::repo::{BranchSpeller, OWN_GIT, RefLine, locate};
use crate::store::{Note, State};

/// Each run reads what the runs before it have noted, until a holder of the lock takes that in. While no agent
/// acts, only the worker will.
const MOST_BACKLOG: usize = 64;

/// An update that a lease could be about.
struct Update {
    at: Worktree,
    moved: Moved,
    op: Op,
    /// Git has changed the files by now, so a refusal would only leave them out of step with HEAD.
    is_too_late: bool,
}

/// Judge a prepared transaction, and return the refusal if there is one.
pub fn transaction(input: &[u8], cwd: &Path) -> Result<Option<String>> {
    let here = match std::env::var_os("GIT_DIR") {
        Some(git_dir) => locate::worktree_of_git_dir(&cwd.join(git_dir)),
        None => locate::worktree(&canonical(cwd)),
    };
    let Some(here) =
        here.filter(|here| std::env::var_os(OWN_GIT).is_none() && State::of(here.common_dir()).has_ledger())
    else {
        return Ok(None);
    };
    if let Ok(probe) = std::env::var(PROBE_VARIABLE) {
        return Ok(Some(probe));
    }
    let lines: Vec<RefLine> = input.lines().filter_map(RefLine::parse).filter(RefLine::may_be_leased).collect();
    if lines.is_empty() {
        return Ok(None);
    }
    let guard = Guard::open(here.common_dir())?;
    let mut txn = guard.peek()?;
    let speller = BranchSpeller::new(&guard.repo, &txn.ledger);
    let updates: Vec<Update> = lines.iter().filter_map(|line| txn.update(&here, line, &lines, &speller)).collect();
    let calls = if updates.is_empty() { Vec::new() } else { txn.callers() };

    let (mut moves, mut refusal) = (Vec::new(), None);
    for Update { at, moved, op, is_too_late } in updates {
        let acts = [Act { place: Place::In(at.clone()), bare: false, op }];
        // Where several agents may be acting, what any of them may do is allowed.
        let verdicts: Vec<_> = calls
            .iter()
            .rev()
            .map(|call| (call, txn.judge(call.agent, Source::Git { landing: call.landing }, &acts)))
            .collect();
        let verdict = verdicts.iter().find(|(_, verdict)| verdict.is_ok()).or(verdicts.first());
        let denial = verdict.and_then(|(call, verdict)| Some((call.agent, verdict.as_ref().err()?)));
        if let Some((agent, denial)) = denial.filter(|_| !is_too_late && refusal.is_none()) {
            refusal = Some(denial.text(txn.scene(), txn.agent(agent)));
            let _ = guard.state.append(&[txn.entry(
                Id::random(),
                &[&[agent], denial.holder.as_slice()].concat(),
                Some(&at),
                None,
                denial.entry(),
            )]);
        }
        let by = verdict.map(|(call, _)| (call.agent, call.id));
        moves.push(Move { at: txn.now, by, git_dir: Name::from_path(&at.git_dir), moved, foreign: denial.is_some() });
    }
    // The rest of a refused transaction does not happen either.
    moves.retain(|seen| refusal.is_none() || seen.foreign);
    if !moves.is_empty() {
        let _ = guard.state.note(&Note::Moves(moves));
    }
    if txn.backlog > MOST_BACKLOG {
        let _ = guard.wake_worker();
    }
    Ok(refusal)
}

impl Txn<'_> {
    /// Whether a worktree whose HEAD names `head` is on a branch. Another spelling takes none from another worktree.
    fn is_on(&self, here: &Worktree, head: &Name, branch: &Name) -> bool {
        let has_it = |site: &Site| site.worktree != *here && site.is_on(branch);
        head == branch || (self.guard.repo.is_same_branch(head, branch) && !self.ledger.sites.iter().any(has_it))
    }

    fn update(&self, here: &Worktree, line: &RefLine, all: &[RefLine], speller: &BranchSpeller<'_>) -> Option<Update> {
        let repo = &self.guard.repo;
        let update = |at: &Worktree, moved, op, is_too_late| Some(Update { at: at.clone(), moved, op, is_too_late });
        if repo.is_idle(line) {
            return None;
        }
        let full_name = repo.standard_ref(&line.name);
        if let Some(typed) = full_name.ref_branch() {
            let name = speller.spell(&typed);
            // Under reftable, a look at a ref would spawn git. The record is nearly always current.
            let old = line.old.or_else(|| (!repo.reftable).then(|| repo.tip(&name)).flatten());
            let is_checked_out = match self.ledger.site(here).filter(|_| repo.reftable) {
                Some(site) => site.is_on(&name),
                None => !here.is_bare() && repo.branch(here).is_some_and(|head| self.is_on(here, &head, &name)),
            };
            let op = match line.new {
                Some(new) if is_checked_out => Op::Reset { to: Some(new.to_string()) },
                None if line.link.is_none() => Op::Ref { branch: name.clone(), change: RefChange::Delete },
                new => Op::Ref { branch: name.clone(), change: RefChange::Set(new.map(|new| new.to_string())) },
            };
            return update(here, Moved::Branch { name, old, new: line.new }, op, false);
        }
        match &full_name[..] {
            // Which files went into it does not show here, and a commit hook may stash them all.
            b"refs/stash" if line.new.is_some() => update(
                here,
                Moved::Stash(line.new),
                Op::Stash(StashOp::Push { paths: Paths::computed(), untracked: false }),
                false,
            ),
            b"refs/stash" => update(here, Moved::Stash(None), Op::Stash(StashOp::Clear), false),
            // Refusing this stops a merge or a rebase before it has changed a file.
            b"ORIG_HEAD" => line
                .new
                .and_then(|_| update(here, Moved::Begun, Op::Integrate(Integration::Merge { commits: true }), false)),
            // Such as `refs/Heads/x` where case counts.
            name if name.to_ascii_lowercase().starts_with(b"refs/") => None,
            // Git reports a commit for HEAD as well as for its branch.
            _ if line.link.is_none()
                && all.iter().any(|other| other.name.ref_branch().is_some() && other.new == line.new) =>
            {
                None
            }
            name => {
                let other = match name.strip_suffix(b"/HEAD") {
                    Some(b"main-worktree") => Some(repo.primary()),
                    Some(admin) => {
                        Some(locate::read_linked(&canonical(&repo.common_dir.join(Name::new(admin).as_path())))?)
                    }
                    None => None,
                };
                let at = other.as_ref().unwrap_or(here);
                let (head, target) = match line.link.as_ref().and_then(Name::ref_branch) {
                    Some(branch) => (Head::Branch(branch.clone()), Target::Branch(speller.spell(&branch))),
                    None => (Head::Detached(line.new?), Target::Detached),
                };
                let is_commit = line.link.is_none()
                    && self.ledger.site(at).is_some_and(|site| matches!(site.head, Some(Head::Detached(_))));
                let op = if is_commit { Op::Integrate(Integration::Other) } else { Op::Switch(target) };
                update(at, Moved::Head(head), op, other.is_none() && !is_commit)
            }
        }
    }
}
