//! Denials as values, and their wording: at most six lines, written for a model to act on.

use std::fmt;
use std::path::PathBuf;

use super::{Ruling, Scene};
use crate::model::{Activity, Agent, AgentId, Name, Oid, What, Worktree, listed, shell_word, shown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    ForeignWorktree,
    ForeignRef,
    Drift,
    MainCheckout,
    ForeignCommit,
    ForeignEdit,
    SharedHead,
    ForeignStash,
    StaleView,
    PersonOnly,
    Confined,
    Unreadable,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ForeignWorktree => "foreign-worktree",
            Self::ForeignRef => "foreign-ref",
            Self::Drift => "drift",
            Self::MainCheckout => "main-checkout",
            Self::ForeignCommit => "foreign-commit",
            Self::ForeignEdit => "foreign-edit",
            Self::SharedHead => "shared-head",
            Self::ForeignStash => "foreign-stash",
            Self::StaleView => "stale-view",
            Self::PersonOnly => "person-only",
            Self::Confined => "confined",
            Self::Unreadable => "unreadable",
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Denial {
    pub rule: Rule,
    pub subject: Subject,
    pub holder: Option<AgentId>,
    pub advice: Advice,
    /// Which of the call's acts is refused.
    pub act: usize,
}

/// What is refused.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Change(Worktree),
    Removal(Worktree),
    Entry(Worktree),
    Switch(Worktree),
    Main(Worktree),
    MainBranch(Name),
    /// A landing on a branch that the agent does not expect, or on none.
    Landing(Option<Name>),
    /// A landing that would take in others' uncommitted files.
    Sweep(Vec<Name>),
    Drifted(Worktree),
    Homeless(Worktree),
    Unisolated(Worktree),
    /// A bare command by a child that also works in this other worktree.
    Ambiguous(Worktree),
    Branch(Name),
    Checkout(Name),
    Remote(Name),
    Commit(Oid),
    Edits(Handling, Vec<Name>),
    /// An entry's position, and who made it.
    Stash(usize, String),
    Override(&'static str),
    Outside(PathBuf),
    Computed,
}

/// What a command does to uncommitted edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    Discard,
    Stash,
    Stage,
    Commit,
}

/// One step that the rules allow. None takes a lease from a live agent.
#[derive(Clone, Debug, PartialEq)]
pub enum Advice {
    GoHome,
    EnterHome,
    StayHome,
    Settle(Worktree),
    NewWorktree,
    NameThePlace(Worktree),
    Land,
    NameTheBranch(Name),
    BranchFrom(Name),
    PushOwn,
    NoUpdateRefs,
    AbortRebase,
    NewCommit,
    OwnPaths(Handling, Vec<Name>),
    NameTheEntry(usize),
    NoStash,
    Wait,
    AskUser,
}

impl From<Denial> for Ruling {
    fn from(denial: Denial) -> Self {
        Err(Box::new(denial))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let top = |worktree: &Worktree| shown(&worktree.top);
        match self {
            Self::Change(at) => write!(f, "changing the worktree {}", top(at)),
            Self::Removal(at) => write!(f, "removing the worktree {}", top(at)),
            Self::Entry(at) => write!(f, "entering the worktree {}", top(at)),
            Self::Switch(at) => write!(f, "switching the branch of the shared worktree {}", top(at)),
            Self::Main(at) => write!(f, "changing the main checkout {}", top(at)),
            Self::MainBranch(name) => write!(f, "changing {name}, the branch of the main checkout"),
            Self::Landing(Some(name)) => write!(f, "landing in the main checkout, which is now on the branch {name}"),
            Self::Landing(None) => write!(f, "landing in the main checkout, which is on no branch"),
            Self::Sweep(paths) => {
                write!(f, "a landing that would take in someone else's uncommitted {}", listed(paths))
            }
            Self::Drifted(at) => {
                write!(f, "running this in {}, where your shell stands although you did not go there", top(at))
            }
            Self::Homeless(at) => {
                write!(f, "running this in {}, where your shell stands because your worktree is gone", top(at))
            }
            Self::Unisolated(at) => {
                write!(f, "running this in {}: isolation failed, and you were given no worktree", top(at))
            }
            Self::Ambiguous(at) => {
                write!(f, "a git command that names no place, since your `cd` to {} ended with its call", top(at))
            }
            Self::Branch(name) => write!(f, "changing the branch {name}"),
            Self::Checkout(name) => write!(f, "checking out the branch {name}"),
            Self::Remote(name) => write!(f, "overwriting or deleting the remote branch of {name}"),
            Self::Commit(commit) => write!(f, "rewriting or dropping the commit {}", commit.short()),
            Self::Edits(handling, paths) => {
                let verb = match handling {
                    Handling::Discard => "discarding",
                    Handling::Stash => "stashing",
                    Handling::Stage => "staging",
                    Handling::Commit => "committing",
                };
                write!(f, "{verb} another agent's edits of {}", listed(paths))
            }
            Self::Stash(position, name) => write!(f, "taking stash@{{{position}}}, which {name} made"),
            Self::Override(what) => write!(f, "{what}"),
            Self::Outside(path) => write!(f, "changing {}, which is outside your leases", shown(path)),
            Self::Computed => write!(f, "a command whose program or place is only computed when it runs"),
        }
    }
}

impl Denial {
    pub(super) fn new(rule: Rule, subject: Subject, advice: Advice) -> Self {
        Self { rule, subject, holder: None, advice, act: 0 }
    }

    pub(super) fn held_by(self, holder: &Agent) -> Self {
        Self { holder: Some(holder.id), ..self }
    }

    pub fn text(&self, scene: Scene<'_>, agent: &Agent) -> String {
        let mut lines = vec![format!("git-lease refused {} (rule: {}).", self.subject, self.rule)];
        if let Some(holder) = self.holder.and_then(|holder| scene.ledger.agent(holder)) {
            let activity = if scene.activity(holder) == Activity::Working { "working" } else { "idle" };
            lines.push(format!(
                "It belongs to the agent {} ({activity}, last active {}).",
                holder.name,
                holder.seen.ago(scene.now)
            ));
        }
        if let Some(home) = agent.home.as_ref().filter(|home| scene.facts.is_present(home)) {
            let branch = scene.ledger.site(home).and_then(|site| site.branch.as_ref());
            let branch = branch.map(|branch| format!(", on the branch {branch}")).unwrap_or_default();
            lines.push(format!("Your worktree is {}{branch}.", shown(&home.top)));
        }
        lines.push(self.advice.text(scene, agent));
        lines.join("\n")
    }

    /// What the journal keeps of it.
    pub fn entry(&self) -> What {
        What::Denial { rule: self.rule.to_string(), refused: self.subject.to_string() }
    }
}

impl Advice {
    fn text(&self, scene: Scene<'_>, agent: &Agent) -> String {
        let home = agent.home.as_ref().map(|home| shell_word(&home.top)).unwrap_or_default();
        let main =
            || scene.facts.main().or(agent.home.clone()).map_or_else(|| ".".to_owned(), |main| shell_word(&main.top));
        match self {
            Self::GoHome => format!("Work there: start the command with `cd {home} &&`, or use paths below it."),
            Self::EnterHome => {
                let path = agent.home.as_ref().map(|home| shown(&home.top)).unwrap_or_default();
                format!("Teammates share one directory. Call EnterWorktree with the path {path:?}, then try again.")
            }
            Self::StayHome => {
                "lease.strict is on: keep to your own worktree, and spell out programs and paths.".to_owned()
            }
            Self::Settle(at) => format!("To go on here, start the command with `cd {} &&`.", shell_word(&at.top)),
            Self::NewWorktree => {
                format!(
                    "Make a worktree of your own with `git -C {} worktree add -b <branch> <path>`, and name that path in your commands.",
                    main()
                )
            }
            Self::NameThePlace(at) => {
                format!("Say which you mean: `git -C {} ...` or `git -C {home} ...`.", shell_word(&at.top))
            }
            Self::Land => {
                format!("Commit in your own worktree. To land that, run `git -C {} merge <your branch>`.", main())
            }
            Self::NameTheBranch(name) => format!(
                "If that is where it belongs, say so: `cd {} && git switch {} && git merge <your branch>`.",
                main(),
                shell_word(name)
            ),
            Self::BranchFrom(name) => format!(
                "To build on it, make a branch of your own: `git -C {home} branch <new name> {}`.",
                shell_word(name.branch_ref())
            ),
            Self::PushOwn => "Push your own branch under its own name: `git push origin HEAD`.".to_owned(),
            Self::NoUpdateRefs => "Run the rebase with `--no-update-refs`.".to_owned(),
            Self::AbortRebase => format!("Your rebase has stopped. Undo it with `git -C {home} rebase --abort`."),
            Self::NewCommit => "Make a new commit on top instead: `git commit -- <your paths>`.".to_owned(),
            Self::OwnPaths(_, paths) if paths.is_empty() => {
                "Name only files that you wrote yourself, and leave the others as they are.".to_owned()
            }
            Self::OwnPaths(handling, paths) => {
                let paths = paths.iter().map(|path| shell_word(literal_pathspec(path))).collect::<Vec<_>>().join(" ");
                let verb = match handling {
                    Handling::Discard | Handling::Stash => "stash push -u",
                    Handling::Stage => "add",
                    Handling::Commit => "commit -m <message>",
                };
                format!("Name your own paths, from the top of the worktree: `git {verb} -- {paths}`.")
            }
            Self::NameTheEntry(position) => {
                format!("All worktrees share one stash. Your own entry is `git stash pop 'stash@{{{position}}}'`.")
            }
            Self::NoStash => {
                "All worktrees share one stash, and you have no entry in it. Leave this step out.".to_owned()
            }
            Self::Wait => "Leave it in place until that agent has finished.".to_owned(),
            Self::AskUser => "Leave it as it is, and tell the user what you wanted to do.".to_owned(),
        }
    }
}

fn literal_pathspec(path: &Name) -> Name {
    let is_magic = path.starts_with(b":") || path.iter().any(|byte| b"*?[\\".contains(byte));
    if is_magic { Name::new([b":(literal)", &path[..]].concat()) } else { path.clone() }
}

/// The one refusal that tells a victim of damage before it builds on it.
pub fn stale_view(news: &str) -> String {
    format!(
        "git-lease held this call back once, so that you hear this first (rule: {}).\n{news}\nIf that is as it should be, run your call again.",
        Rule::StaleView
    )
}

/// The refusal of a call that cannot be judged at all.
pub fn unreadable(cause: impl fmt::Display) -> String {
    let cause = Name::new(cause.to_string());
    format!(
        "git-lease refused a call that it cannot read (rule: {}).\nCause: {cause}\nMend that and try again. Reads, `git config`, `git worktree repair` and `git lease doctor` still work.",
        Rule::Unreadable
    )
}
