use serde::{Deserialize, Serialize};

use super::{AgentId, Head, Id, Move, Moved, Name, Oid, Paths, Stamp, Time, Touch, Worktree, push_newest};

/// A worktree that the guard watches: who has a lease on it, and how it was last seen.
///
/// The records belong to the worktree, not to a lease, so that neighbours share one view and one incident.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub worktree: Worktree,
    /// The agents with a lease here. An ended one binds nobody, and stays listed in case it resumes.
    pub holders: Vec<AgentId>,
    /// When it last had a live holder.
    pub held: Time,
    /// Whether it had its folder.
    pub present: bool,
    /// Absent once its git directory is gone.
    pub head: Option<Head>,
    /// The branch that the holders own by having it checked out, also while detached or in mid-rebase.
    pub branch: Option<Name>,
    /// That branch, and those that the holders created or committed to.
    pub branches: Vec<Branch>,
    /// Under reftable, the ref tables from which `branches` and `head` were read.
    pub tables: [Stamp; 2],
    pub index: IndexRecord,
    /// Who made the recent commits. `None` is a person.
    pub commits: Vec<(Oid, Option<AgentId>)>,
    pub edits: Vec<Edit>,
    /// The agent whose merge into this worktree, the main checkout, may be unfinished.
    pub lander: Option<AgentId>,
    pub touches: Vec<Touch>,
    pub moves: Vec<Move>,
    pub visits: Vec<Visit>,
    /// The newest snapshot, and when its capture began.
    pub snapshot: Option<(Id, Time)>,
    /// A few uncommitted files of that snapshot, so that a hook notices a clean-up with as many `stat` calls.
    pub sentinels: Vec<(Name, Stamp)>,
    /// Whose uncommitted work that snapshot holds. `None` is a person.
    pub authors: Vec<Option<AgentId>>,
    /// Since when a new snapshot is due.
    pub due: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    pub name: Name,
    pub tip: Option<Oid>,
    /// Who created it or last committed to it.
    pub owner: Option<AgentId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IndexRecord {
    pub stamp: Stamp,
    /// Absent after a holder's own change, until the background snapshot has hashed it.
    pub hash: Option<[u8; 32]>,
}

/// An agent wrote `path`, or below it, since it was last clean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: Name,
    pub by: AgentId,
}

/// A person, or an agent with no right to, ran git in the worktree since its last snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub by: Option<AgentId>,
    pub since: Time,
}

impl Site {
    pub fn new(worktree: Worktree, now: Time) -> Self {
        Self {
            worktree,
            holders: Vec::new(),
            held: now,
            present: true,
            head: None,
            branch: None,
            branches: Vec::new(),
            tables: Default::default(),
            index: IndexRecord::default(),
            commits: Vec::new(),
            edits: Vec::new(),
            lander: None,
            touches: Vec::new(),
            moves: Vec::new(),
            visits: Vec::new(),
            snapshot: None,
            sentinels: Vec::new(),
            authors: Vec::new(),
            due: Some(now),
        }
    }

    pub fn record(&self, name: &Name) -> Option<&Branch> {
        self.branches.iter().find(|branch| branch.name == *name)
    }

    /// The record of a branch, made if there is none.
    pub fn watch(&mut self, name: &Name, tip: Option<Oid>) -> &mut Branch {
        let known = self.branches.iter().position(|branch| branch.name == *name);
        let at = known.unwrap_or_else(|| {
            self.branches.push(Branch { name: name.clone(), tip, owner: None });
            self.branches.len() - 1
        });
        &mut self.branches[at]
    }

    pub fn branch_names(&self) -> Vec<Name> {
        self.branches.iter().map(|branch| branch.name.clone()).collect()
    }

    /// Each mention of a branch in its records.
    pub fn branch_names_mut(&mut self) -> impl Iterator<Item = &mut Name> {
        let recorded = self.branches.iter_mut().map(|branch| &mut branch.name);
        let declared = self.touches.iter_mut().flat_map(|touch| &mut touch.branches);
        let moved = self.moves.iter_mut().filter_map(|seen| match &mut seen.moved {
            Moved::Branch { name, .. } => Some(name),
            _ => None,
        });
        self.branch.iter_mut().chain(recorded).chain(declared).chain(moved)
    }

    pub fn is_on(&self, name: &Name) -> bool {
        self.branch.as_ref() == Some(name)
    }

    /// The commit that HEAD was at.
    pub fn tip(&self) -> Option<Oid> {
        match self.head.as_ref()? {
            Head::Branch(name) => self.record(name)?.tip,
            Head::Detached(commit) => Some(*commit),
        }
    }

    /// Where HEAD was, by name and by commit.
    pub fn position(&self) -> Option<(Head, Oid)> {
        self.head.clone().zip(self.tip())
    }

    /// `None` if the commit is not on record, `Some(None)` if it is a person's.
    pub fn author(&self, commit: Oid) -> Option<Option<AgentId>> {
        self.commits.iter().find(|(known, _)| *known == commit).map(|(_, author)| *author)
    }

    /// Record who made a commit. The first word stands, since a reset also moves a branch to a commit.
    pub fn credit(&mut self, commit: Oid, author: Option<AgentId>) {
        const MOST: usize = 48;
        if self.author(commit).is_none() {
            push_newest(&mut self.commits, (commit, author), MOST);
        }
    }

    pub fn note_edits<'a>(&mut self, by: AgentId, paths: impl Iterator<Item = &'a Name>) {
        const MOST: usize = 1000;
        for path in paths.take(MOST) {
            self.edits.retain(|edit| (edit.by, &edit.path) != (by, path));
            push_newest(&mut self.edits, Edit { path: path.clone(), by }, MOST);
        }
    }

    /// The paths that agents have written since they were last clean.
    pub fn edited(&self) -> Paths {
        Paths::literal(self.edits.iter().map(|edit| edit.path.clone()).collect())
    }

    pub fn editors<'a>(&'a self, path: &'a Name) -> impl Iterator<Item = AgentId> + 'a {
        self.edits.iter().filter(|edit| path.is_within(&edit.path)).map(|edit| edit.by)
    }

    /// Forget the edits whose paths were clean when `checked`, unless a call other than `ending` could still write them.
    pub fn keep_edits(&mut self, checked: Time, ending: Option<Id>, is_dirty: impl Fn(&Name) -> bool) {
        let is_open = |touch: &&Touch| Some(touch.call) != ending && touch.until.is_none_or(|until| until > checked);
        let open: Vec<&Touch> = self.touches.iter().filter(is_open).collect();
        self.edits.retain(|edit| {
            is_dirty(&edit.path)
                || open.iter().any(|touch| touch.by == Some(edit.by) && touch.files.contains(&edit.path))
        });
    }

    /// The touch of a call, made if there is none.
    pub fn touch(&mut self, by: Option<AgentId>, call: Id, since: Time) -> &mut Touch {
        let known = self.touches.iter().position(|touch| touch.call == call);
        let at = known.unwrap_or_else(|| {
            self.touches.push(Touch::new(by, call, since));
            self.touches.len() - 1
        });
        &mut self.touches[at]
    }

    pub fn visit(&mut self, by: Option<AgentId>, since: Time) {
        self.visits.retain(|visit| visit.by != by);
        self.visits.push(Visit { by, since });
    }
}
