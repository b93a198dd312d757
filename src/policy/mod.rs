//! The rules: one pure function from an actor, its acts, the leases and the time to a verdict.
//!
//! The tool hooks and git's hook both call [`judge`].

mod branches;
mod denial;
mod landing;
mod neighbours;
mod places;
mod rights;
mod stash;

pub use denial::{Advice, Denial, Rule, Subject, stale_view, unreadable};
pub use rights::Access;

use crate::model::{Act, Agent, Change, Ledger, Name, Oid, Op, Operation, Paths, Settings, Time, Worktree};

/// What the rules may ask about the repository. Most verdicts need none of it, so it is asked for, not handed in.
pub trait Facts {
    fn contains(&self, worktree: &Worktree) -> bool;
    fn main(&self) -> Option<Worktree>;
    fn is_present(&self, worktree: &Worktree) -> bool;
    fn default_branch(&self) -> Option<Name>;
    fn branch(&self, at: &Worktree) -> Option<Name>;
    /// What a branch is called on its remote.
    fn upstream_name(&self, branch: &Name) -> Option<Name>;
    fn operation(&self, at: &Worktree) -> Option<Operation>;
    fn revision(&self, at: &Worktree, spec: &str) -> Option<Oid>;
    fn tip(&self, branch: &Name) -> Option<Oid>;
    /// The commits that `tip` has and `hidden` lacks.
    fn range(&self, tip: Oid, hidden: Option<Oid>) -> Vec<Oid>;
    /// The one of `among` that is `commit` as a rebase replayed it.
    fn replay_of(&self, commit: Oid, among: &[Oid]) -> Option<Oid>;
    fn changes(&self, at: &Worktree, scope: &Paths) -> Vec<Change>;
    /// Whether all of `paths` is ignored build output, or a new ignored file.
    fn is_disposable(&self, at: &Worktree, paths: &Paths) -> bool;
    /// The stash entries, newest first.
    fn stashes(&self) -> Vec<Oid>;
}

/// All that a verdict depends on, but for who acts and how.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub ledger: &'a Ledger,
    pub settings: &'a Settings,
    pub facts: &'a dyn Facts,
    pub now: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A call that has not started.
    Tool,
    /// A ref transaction. With `landing`, its call was permitted to land work in the main checkout.
    Git { landing: bool },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Permit {
    pub landing: bool,
}

/// Judge what an agent does. A person is never judged.
pub fn judge(scene: Scene<'_>, agent: &Agent, source: Source, acts: &[Act]) -> Result<Permit, Box<Denial>> {
    let mut judge = Judge { scene, agent, source, earlier: &[], landing: landing::Progress::default(), stash: None };
    for (at, act) in acts.iter().enumerate() {
        judge.earlier = &acts[..at];
        judge.act(act).map_err(|denial| Box::new(Denial { act: at, ..*denial }))?;
    }
    Ok(Permit { landing: judge.landing.permitted })
}

type Ruling = Result<(), Box<Denial>>;

/// One pass over a call's acts. A later act is judged in the light of the earlier ones.
struct Judge<'a> {
    scene: Scene<'a>,
    agent: &'a Agent,
    source: Source,
    earlier: &'a [Act],
    landing: landing::Progress,
    /// The stash as the earlier acts leave it. `None` stands for an entry that they push.
    stash: Option<Vec<Option<Oid>>>,
}

impl Judge<'_> {
    fn act(&mut self, act: &Act) -> Ruling {
        if let Op::Override(what) = act.op {
            return Denial::new(Rule::PersonOnly, Subject::Override(what), Advice::AskUser).into();
        }
        self.confinement(act)?;
        let ruling = self.drift(act).and_then(|()| self.ownership(act));
        // Asked last, because it reads ignore files and most acts pass without it.
        match (&act.op, act.worktree()) {
            (Op::Write { paths, .. } | Op::Delete { paths }, Some(at))
                if ruling.is_err() && self.scene.facts.is_disposable(at, paths) =>
            {
                Ok(())
            }
            _ => ruling,
        }
    }

    fn ownership(&mut self, act: &Act) -> Ruling {
        let Some(at) = act.worktree() else { return Ok(()) };
        if !self.scene.facts.contains(at) && self.scene.ledger.site(at).is_none() {
            return Ok(());
        }
        if act.op.changes_worktree() {
            self.worktree(at, &act.op)?;
        }
        self.branches(at, &act.op)?;
        self.stash(at, &act.op)
    }

    /// The earlier acts of this call in the same worktree.
    fn before<'s>(&'s self, at: &'s Worktree) -> impl Iterator<Item = &'s Op> {
        self.earlier.iter().filter(move |act| act.worktree() == Some(at)).map(|act| &act.op)
    }
}

#[cfg(test)]
mod tests;
