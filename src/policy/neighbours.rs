//! Agents that share a worktree: `foreign-commit`, `foreign-edit` and `shared-head`.

use super::denial::Handling;
use super::{Advice, Denial, Judge, Rule, Ruling, Source, Subject};
use crate::model::{Agent, Change, Name, Oid, Op, Operation, Site, StashOp, Target, Worktree};

impl Judge<'_> {
    pub(super) fn neighbours(&self, at: &Worktree, op: &Op) -> Ruling {
        let Some(site) = self.scene.ledger.site(at) else { return Ok(()) };
        let Some(&rival) = self.scene.rivals(self.agent, site).first() else { return Ok(()) };
        let facts = self.scene.facts;
        let head = || facts.revision(at, "HEAD").filter(|_| !self.has_moved(at));
        let is_tracked = |change: &Change| !change.untracked;
        match op {
            Op::Administer { removes: true } => {
                Denial::new(Rule::ForeignWorktree, Subject::Removal(at.clone()), Advice::Wait).held_by(rival).into()
            }
            Op::Switch(Target::Branch(branch)) if site.is_on(branch) => Ok(()),
            Op::Switch(_) => self.keep_head(site),
            Op::Reset { to: Some(to) } => {
                self.keep_commits(site, || Some((self.tip_to_move(at)?, Some(facts.revision(at, to)?))))
            }
            Op::Rebase { upstream: Some(upstream), onto: Some(onto), .. } => self.keep_commits(site, || {
                // `--onto` leaves out what lies between the new base and the old one.
                let (upstream, head) = (facts.revision(at, upstream)?, head()?);
                let is_below = facts.range(upstream, Some(head)).is_empty();
                Some((upstream, Some(facts.revision(at, onto)?))).filter(|_| is_below)
            }),
            Op::Commit { paths, staged, amend } => {
                if *amend {
                    self.keep_commits(site, || Some((head()?, facts.revision(at, "HEAD~1"))))?;
                }
                let is_unstaged = |path: &Name| {
                    self.before(at).any(|op| matches!(op, Op::Unstage { paths } if paths.may_contain(path)))
                };
                self.keep_edits(site, Handling::Commit, &|change| {
                    (is_tracked(change) && paths.contains(&change.path))
                        || (*staged && change.staged && !is_unstaged(&change.path))
                })
            }
            Op::Stage { paths, untracked } => self.keep_edits(site, Handling::Stage, &|change| {
                paths.contains(&change.path) && (change.edited || (change.untracked && *untracked))
            }),
            Op::Discard(discard) => self.keep_edits(site, Handling::Discard, &|change| discard.hits(change)),
            Op::Delete { paths } => self.keep_edits(site, Handling::Discard, &|change| paths.contains(&change.path)),
            Op::Stash(StashOp::Push { paths, untracked }) => self.keep_edits(site, Handling::Stash, &|change| {
                paths.contains(&change.path) && (is_tracked(change) || *untracked)
            }),
            _ => Ok(()),
        }
    }

    /// Whether an earlier step of the call makes or picks the commit at HEAD, which leaves the rest to git's hook.
    pub(super) fn has_moved(&self, at: &Worktree) -> bool {
        self.before(at).any(Op::moves_head)
    }

    /// The commit that a reset starts from. In git's hook that is the branch's, while HEAD may be in mid-rebase.
    fn tip_to_move(&self, at: &Worktree) -> Option<Oid> {
        let facts = self.scene.facts;
        match self.source {
            Source::Tool => facts.revision(at, "HEAD").filter(|_| !self.has_moved(at)),
            Source::Git { .. } => facts.tip(&facts.branch(at)?),
        }
    }

    pub(super) fn keep_head(&self, site: &Site) -> Ruling {
        match self.scene.rivals(self.agent, site).first() {
            Some(rival) => Denial::new(Rule::SharedHead, Subject::Switch(site.worktree.clone()), Advice::NewWorktree)
                .held_by(rival)
                .into(),
            None => Ok(()),
        }
    }

    /// Refuse a move, from one commit to another or to nothing, that drops a commit of a working neighbour.
    pub(super) fn keep_commits(&self, site: &Site, moves: impl FnOnce() -> Option<(Oid, Option<Oid>)>) -> Ruling {
        let (facts, rivals) = (self.scene.facts, self.scene.rivals(self.agent, site));
        let rival_of = |commit: Oid| rivals.iter().find(|rival| site.author(commit) == Some(Some(rival.id)));
        if !site.commits.iter().any(|(commit, _)| rival_of(*commit).is_some()) {
            return Ok(());
        }
        let Some((from, to)) = moves() else { return Ok(()) };
        let is_rebase = self.source != Source::Tool && facts.operation(&site.worktree) == Some(Operation::Rebase);
        let added = to.filter(|_| is_rebase).map(|to| facts.range(to, Some(from))).unwrap_or_default();
        let mut dropped = facts.range(from, to).into_iter().filter_map(|commit| Some((commit, rival_of(commit)?)));
        match dropped.find(|(commit, _)| facts.replay_of(*commit, &added).is_none()) {
            Some((commit, rival)) => {
                Denial::new(Rule::ForeignCommit, Subject::Commit(commit), self.way_out(Advice::NewCommit))
                    .held_by(rival)
                    .into()
            }
            None => Ok(()),
        }
    }

    /// Refuse to handle a working neighbour's edits. A file that both wrote may be committed, but not thrown away.
    fn keep_edits(&self, site: &Site, handling: Handling, is_hit: &dyn Fn(&Change) -> bool) -> Ruling {
        let (scene, ledger) = (self.scene, self.scene.ledger);
        let removes = matches!(handling, Handling::Discard | Handling::Stash);
        let mut rivals = scene.rivals(self.agent, site);
        // Discarding a parent's edits is saved and reported.
        rivals.retain(|rival| !(removes && scene.is_ancestor(rival, self.agent)));
        let rival_of = |path: &Name| -> Option<&Agent> {
            site.editors(path).find_map(|editor| rivals.iter().find(|rival| rival.id == editor).copied())
        };
        let could_be_hit = |path: &Name| {
            [false, true].into_iter().any(|untracked| {
                is_hit(&Change {
                    path: path.clone(),
                    staged: !untracked,
                    edited: !untracked,
                    untracked,
                    in_new_dir: false,
                })
            })
        };
        if !site.edits.iter().any(|edit| rival_of(&edit.path).is_some() && could_be_hit(&edit.path)) {
            return Ok(());
        }
        let is_mine = |path: &Name| {
            site.editors(path).any(|editor| ledger.acts_for(self.agent, editor))
                || self.before(&site.worktree).any(|op| matches!(op, Op::Write { paths, .. } if paths.contains(path)))
        };

        let hit =
            scene.facts.changes(&site.worktree, &site.edited()).into_iter().filter(is_hit).map(|change| change.path);
        let (theirs, mut mine): (Vec<Name>, Vec<Name>) =
            hit.partition(|path| rival_of(path).is_some() && (removes || !is_mine(path)));
        mine.retain(is_mine);
        match theirs.first().and_then(rival_of) {
            Some(rival) => {
                Denial::new(Rule::ForeignEdit, Subject::Edits(handling, theirs), Advice::OwnPaths(handling, mine))
                    .held_by(rival)
                    .into()
            }
            None => Ok(()),
        }
    }
}
