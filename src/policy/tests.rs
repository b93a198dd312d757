//! The policy as tables: who does what, and which rule refuses it.

use std::time::Duration;

use super::*;
use crate::model::*;

const NOW: Time = Time(1_000_000_000_000);

fn tree(name: &str) -> Worktree {
    let git_dir = if name == "main" { "/r/.git".to_owned() } else { format!("/r/.git/worktrees/{name}") };
    Worktree { top: format!("/r/{name}").into(), git_dir: git_dir.into() }
}

fn commit(number: u8) -> Oid {
    Oid::from_hex(format!("{number:040x}").as_bytes()).unwrap()
}

/// Each worktree is on the branch of its name, at commit 3 of a line of history. Every edited file is still dirty.
struct Repository;

impl Facts for Repository {
    fn contains(&self, _: &Worktree) -> bool {
        true
    }
    fn main(&self) -> Option<Worktree> {
        Some(tree("main"))
    }
    fn is_present(&self, _: &Worktree) -> bool {
        true
    }
    fn default_branch(&self) -> Option<Name> {
        Some("main".into())
    }
    fn branch(&self, at: &Worktree) -> Option<Name> {
        Some(Name::from_path(at.top.file_name()?.as_ref()))
    }
    fn upstream_name(&self, _: &Name) -> Option<Name> {
        None
    }
    fn operation(&self, _: &Worktree) -> Option<Operation> {
        None
    }
    fn revision(&self, _: &Worktree, spec: &str) -> Option<Oid> {
        Some(commit(3 - spec.strip_prefix("HEAD~").map_or(0, |back| back.parse().unwrap())))
    }
    fn tip(&self, _: &Name) -> Option<Oid> {
        Some(commit(3))
    }
    fn range(&self, tip: Oid, hidden: Option<Oid>) -> Vec<Oid> {
        (1..=3).map(commit).filter(|found| *found <= tip && Some(*found) > hidden).collect()
    }
    fn replay_of(&self, _: Oid, _: &[Oid]) -> Option<Oid> {
        None
    }
    fn changes(&self, _: &Worktree, scope: &Paths) -> Vec<Change> {
        let dirty =
            ["lead.txt", "helper.txt", "both.txt"].map(Name::from).into_iter().filter(|path| scope.contains(path));
        dirty.map(|path| Change { path, edited: true, ..Change::default() }).collect()
    }
    fn is_disposable(&self, _: &Worktree, paths: &Paths) -> bool {
        paths.include == ["build".into()]
    }
    fn stashes(&self) -> Vec<Oid> {
        vec![commit(9)]
    }
}

/// `lead` and its deputies `helper` and `peer` share the main checkout. The others have a worktree and a side branch.
fn ledger() -> Ledger {
    let cast = [
        ("lead", Role::Session, "main"),
        ("helper", Role::Subagent, "main"),
        ("peer", Role::Subagent, "main"),
        ("child", Role::Isolated, "child"),
        ("mate", Role::Teammate, "mate"),
        ("other", Role::Session, "other"),
    ];
    let mut ledger = Ledger::default();
    for (name, role, home) in cast {
        let (id, parent) = (id(name), (role != Role::Session).then(|| id("lead")));
        ledger.agents.push(Agent {
            parent,
            deputy: role == Role::Subagent,
            home: Some(tree(home)),
            ..Agent::new(id, "test", name, name.to_owned(), role, NOW)
        });
        if ledger.site(&tree(home)).is_none() {
            ledger.sites.push(Site { branch: Some(home.into()), ..Site::new(tree(home), NOW) });
        }
        let site = ledger.site_mut(&tree(home)).unwrap();
        site.holders.push(id);
        site.watch(&home.into(), Some(commit(3)));
        site.watch(&Name::new(format!("{name}-side")), Some(commit(3))).owner = Some(id);
    }
    let main = &mut ledger.sites[0];
    main.commits = vec![(commit(2), Some(id("helper"))), (commit(3), Some(id("lead")))];
    let edits = [("lead.txt", "lead"), ("helper.txt", "helper"), ("both.txt", "helper"), ("both.txt", "peer")];
    main.edits = edits.map(|(path, by)| Edit { path: path.into(), by: id(by) }).into();
    ledger.stashes.push(StashRecord {
        commit: commit(9),
        by: id("child"),
        name: "child".to_owned(),
        branch: Some("child".into()),
    });
    ledger
}

fn id(name: &str) -> AgentId {
    AgentId(digest(name.as_bytes()))
}

fn op(text: &str) -> Op {
    let (verb, object) = text.split_once(' ').unwrap_or((text, ""));
    let paths = Paths::one(object.into());
    match verb {
        "run" => Op::Run { named: true },
        "write" => Op::Write { paths, replaces: false },
        "add" => Op::Stage { paths, untracked: true },
        "discard" => Op::Discard(Discard::of(Work::Edits, paths)),
        "commit" | "amend" => Op::Commit { paths: Paths::default(), staged: true, amend: verb == "amend" },
        "reset" => Op::Reset { to: Some(object.to_owned()) },
        "merge" => Op::Integrate(Integration::Merge { commits: true }),
        "switch" => Op::Switch(Target::Branch(object.into())),
        "delete" => Op::Ref { branch: object.into(), change: RefChange::Delete },
        "force-push" => Op::Overwrite { branch: object.into() },
        "remove" => Op::Administer { removes: true },
        "pop" => Op::Stash(StashOp::Pop(if object.is_empty() { StashEntry::Top } else { StashEntry::Named(0) })),
        _ => unreachable!("{verb}"),
    }
}

/// A row is `agent | place | acts | state of others | rule`. A place in parentheses is where the shell stands.
#[track_caller]
fn check(table: &str) {
    for row in table.lines().filter(|row| !row.trim().is_empty()) {
        let [agent, place, acts, states, rule] = row.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let mut ledger = ledger();
        for (name, state) in states.split(", ").filter_map(|state| state.split_once(' ')) {
            let other = ledger.agent_mut(id(name)).unwrap();
            match state {
                "stopped" => other.stopped = true,
                "quiet" => other.seen = NOW.minus(Duration::from_mins(11)),
                _ => other.ended = true,
            }
        }
        let act = |text| Act {
            place: Place::In(tree(place.trim_matches(['(', ')']))),
            bare: place.starts_with('('),
            op: op(text),
        };
        let scene = Scene { ledger: &ledger, settings: &Settings::default(), facts: &Repository, now: NOW };
        let agent = ledger.agent(id(agent)).unwrap();
        let denial = judge(scene, agent, Source::Tool, &acts.split(", ").map(act).collect::<Vec<_>>()).err();
        assert_eq!(denial.as_ref().map(|denial| denial.rule.to_string()).unwrap_or_default(), rule, "{row}");
        assert!(denial.is_none_or(|denial| denial.text(scene, agent).lines().count() <= 6));
    }
}

#[test]
fn strangers() {
    check(
        "other  | child   | commit             |                | foreign-worktree
         other  | child   | run                |                |
         other  | child   | write build        |                |
         other  | child   | remove             | child quiet    | foreign-worktree
         other  | child   | remove             | child ended    |
         other  | free    | commit             |                |
         other  | other   | delete child-side  |                | foreign-ref
         other  | other   | delete child-side  | child quiet    |
         other  | other   | switch child       | child stopped  | foreign-ref
         other  | other   | force-push child   |                | foreign-ref
         other  | other   | force-push *       |                | foreign-ref
         other  | other   | force-push other   |                |
         other  | other   | pop                | child stopped  | foreign-stash
         other  | other   | pop                | child ended    | foreign-stash
         other  | other   | pop named          | child ended    |
         other  | (child) | run                |                | drift
         other  | (free)  | write a            |                | drift
         other  | (other) | commit             |                |",
    );
}

#[test]
fn the_main_checkout() {
    check(
        "other | main  | write a              |                                      | main-checkout
         other | main  | commit               | lead ended, helper ended, peer ended | main-checkout
         other | other | delete main          |                                      | main-checkout
         other | main  | switch main, merge   |                                      |
         other | main  | switch topic, merge  |                                      | main-checkout
         other | main  | merge, commit        |                                      |
         other | main  | merge, amend         |                                      | main-checkout
         other | main  | merge, discard       |                                      | main-checkout",
    );
}

#[test]
fn rights_flow_down() {
    check(
        "lead   | child | commit      |               | foreign-worktree
         lead   | child | commit      | child stopped |
         helper | child | remove      | child stopped |
         lead   | main  | pop         | child stopped |
         mate   | child | commit      | child stopped | foreign-worktree
         child  | mate  | commit      | mate stopped  | foreign-worktree
         child  | child | switch lead-side |          |
         child  | child | delete lead-side |          | foreign-ref",
    );
}

#[test]
fn neighbours() {
    check(
        "peer   | main | amend               |                              |
         peer   | main | reset HEAD~2        |                              | foreign-commit
         lead   | main | reset HEAD~2        |                              | foreign-commit
         lead   | main | reset HEAD~2        | helper stopped               |
         helper | main | reset HEAD~2        |                              |
         peer   | main | add                 |                              | foreign-edit
         peer   | main | add both.txt        |                              |
         peer   | main | write helper.txt, add helper.txt |                 |
         peer   | main | discard both.txt    |                              | foreign-edit
         peer   | main | discard lead.txt    |                              |
         lead   | main | switch new          |                              | shared-head
         helper | main | switch new          | peer quiet                   |
         lead   | main | switch new          | helper stopped, peer stopped |",
    );
}
