//! What the tests share: a guarded repository, two agents in it, and checks on both.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use git_lease::rehearsal::{Actor, Ending, HOOKLESS_GIT, Stage, finish};
use git_lease::store::{Loaded, State};
pub use serde_json::{Value, json};

pub const GUARD: &str = env!("CARGO_BIN_EXE_git-lease");

pub fn unguarded() -> Stage {
    let mut stage = Stage::new(Path::new(GUARD), &std::env::var("GIT_LEASE_TEST_INIT").unwrap_or_default()).unwrap();
    stage.shell = std::env::var("GIT_LEASE_TEST_SHELL").unwrap_or(stage.shell.clone());
    stage.person(
        "mkdir lib && echo base > lib/util.txt && echo build/ >> .gitignore && git add . && git commit -qm more",
    );
    stage.person("git clone -q --bare . ../origin.git && git remote add origin \"$PWD/../origin.git\" && git fetch -q && git branch -qu origin/main");
    stage
}

pub fn guarded() -> Stage {
    let stage = unguarded();
    stage.person("git lease init");
    stage
}

/// How much of a long test to run. `GIT_LEASE_TEST_<NAME>` raises it for a full run.
pub fn amount(name: &str, usual: u64) -> u64 {
    std::env::var(format!("GIT_LEASE_TEST_{name}")).map_or(usual, |value| value.parse().unwrap())
}

/// Whether a file's name may be any bytes. On APFS it must be UTF-8.
pub fn names_may_be_any_bytes() -> bool {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(OsStr::from_bytes(b"caf\xe9")), "").is_ok()
}

pub type Picture = BTreeMap<String, String>;

pub trait Staged {
    fn person(&self, script: &str) -> String;
    fn person_in(&self, dir: &Path, script: &str) -> String;
    fn session(&self, worktree: &str) -> Actor<'_>;
    fn script(&self, text: &str) -> String;
    fn settle(&self);
    fn picture(&self, tree: &Path, branches: &[&str]) -> Picture;
    fn status(&self) -> Value;
}

impl Staged for Stage {
    #[track_caller]
    fn person(&self, script: &str) -> String {
        self.person_in(&self.main, script)
    }

    /// `GIT` stands for git with its hooks off.
    #[track_caller]
    fn person_in(&self, dir: &Path, script: &str) -> String {
        self.must(dir, &script.replace("GIT ", &format!("{HOOKLESS_GIT} "))).unwrap()
    }

    /// A session in a worktree of that name, or in the main checkout.
    fn session(&self, worktree: &str) -> Actor<'_> {
        let path =
            if worktree.is_empty() { self.main.clone() } else { self.main.join(".claude/worktrees").join(worktree) };
        if !path.exists() {
            self.add_worktree(worktree).unwrap();
        }
        Actor::start(self, &path, &git_lease::model::Id::random().to_string()).unwrap()
    }

    /// A command whose effects no tool hook can see.
    fn script(&self, text: &str) -> String {
        let path = self.root.join("tmp").join(git_lease::model::Id::random().to_string());
        std::fs::write(&path, text.replace("GIT ", &format!("{HOOKLESS_GIT} "))).unwrap();
        format!("sh -e {}", path.display())
    }

    /// Wait until the background worker has taken every snapshot that is due, and gone.
    fn settle(&self) {
        let common = self.person("git rev-parse --path-format=absolute --git-common-dir");
        let state = State::of(Path::new(&common));
        for _ in 0..3000 {
            let is_done = |ledger: &git_lease::model::Ledger| {
                !ledger.round_due && ledger.sites.iter().all(|site| site.due.is_none())
            };
            if matches!(state.load(), Loaded::Ledger(ledger, _) if is_done(&ledger))
                && state.worker_lock(Duration::ZERO).is_some()
            {
                return;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        let Loaded::Ledger(ledger, _) = state.load() else { panic!("there is no ledger") };
        panic!(
            "the snapshots that are due were never taken: {ledger:?}\n{}",
            self.person("git-lease hook worker $PWD/.git")
        );
    }

    /// All that belongs to whoever works in `tree`.
    fn picture(&self, tree: &Path, branches: &[&str]) -> Picture {
        let read = |dir: &Path, script: &str| self.run(dir, script).unwrap().text;
        let refs = branches.iter().map(|name| format!("refs/heads/{name}")).collect::<Vec<_>>().join(" ");
        let mut picture =
            Picture::from([("branches".to_owned(), read(&self.main, &format!("git for-each-ref refs/none {refs}")))]);
        if tree.join(".git").exists() {
            picture.insert("HEAD".into(), read(tree, "git rev-parse HEAD --symbolic-full-name HEAD"));
            picture.insert("index".into(), read(tree, "git ls-files -s"));
            files(tree, tree, &mut picture);
        }
        picture
    }

    fn status(&self) -> Value {
        serde_json::from_str(&self.person("git lease status --json")).unwrap()
    }
}

fn files(top: &Path, dir: &Path, picture: &mut Picture) {
    for path in std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        let (name, metadata) =
            (format!("file {:?}", path.strip_prefix(top).unwrap()), path.symlink_metadata().unwrap());
        if [".git", ".claude", "build"].iter().any(|ignored| path.ends_with(ignored)) {
        } else if metadata.is_symlink() {
            picture.insert(name, format!("-> {:?}", path.read_link().unwrap()));
        } else if metadata.is_dir() {
            files(top, &path, picture);
        } else {
            picture.insert(
                name,
                format!("{:o} {}", metadata.permissions().mode() & 0o100, std::fs::read(&path).unwrap().escape_ascii()),
            );
        }
    }
}

pub trait Acting {
    fn ok(&self, command: &str) -> Ending;
    fn puts(&self, path: impl AsRef<Path>, content: &str);
    fn refused(&self, command: &str, rule: &str) -> Ending;
    fn event(&self, name: &str) -> Ending;
    fn user_heard(&self) -> String;
}

impl Acting for Actor<'_> {
    #[track_caller]
    fn ok(&self, command: &str) -> Ending {
        let ending = self.bash(command).unwrap();
        assert!(ending.is_ok(), "`{command}`: {ending:?}");
        ending
    }

    #[track_caller]
    fn puts(&self, path: impl AsRef<Path>, content: &str) {
        let ending = self.write(path, content).unwrap();
        assert!(ending.is_ok(), "{ending:?}");
    }

    /// By either hook.
    #[track_caller]
    fn refused(&self, command: &str, rule: &str) -> Ending {
        let ending = self.bash(command).unwrap();
        assert!(!ending.is_ok() && ending.text.contains(&format!("rule: {rule}")), "`{command}`: {ending:?}");
        ending
    }

    fn event(&self, name: &str) -> Ending {
        self.fire(name, json!({})).unwrap()
    }

    fn user_heard(&self) -> String {
        self.client.user_heard.lock().unwrap().join("\n")
    }
}

/// Two sessions with a worktree each. B has a pushed commit, a branch `spare`, and staged, changed and untracked files.
pub struct Pair<'a> {
    pub stage: &'a Stage,
    pub a: Actor<'a>,
    pub b: Actor<'a>,
}

impl<'a> Pair<'a> {
    pub fn new(stage: &'a Stage) -> Self {
        let (a, b) = (stage.session("a"), stage.session("b"));
        a.ok("echo a > a.txt && git add a.txt && git commit -qm 'work of a'");
        b.ok("echo b > b.txt && git add b.txt && git commit -qm 'work of b' && git push -qu origin HEAD && git branch spare");
        b.ok("echo staged > staged.txt && echo edited > app.txt && echo untracked > notes.txt && git add staged.txt");
        Self { stage, a, b }
    }

    /// `@A`, `@B` and `@M` stand for the two worktrees and the main checkout.
    pub fn fill(&self, text: &str) -> String {
        let places: [(&str, &PathBuf); 3] = [("@A", &self.a.cwd), ("@B", &self.b.cwd), ("@M", &self.stage.main)];
        places.iter().fold(text.to_owned(), |text, (mark, path)| text.replace(mark, path.to_str().unwrap()))
    }

    pub fn of_b(&self) -> Picture {
        let mut picture = self.stage.picture(&self.b.cwd, &["b", "spare"]);
        picture.insert("remote".into(), self.stage.person("git -C ../origin.git for-each-ref refs/heads/b"));
        picture
    }

    #[track_caller]
    pub fn assert_no_alarm(&self) {
        self.stage.settle();
        let said = [self.a.ok("true").text, self.b.ok("true").text, self.a.user_heard(), self.b.user_heard()].concat();
        assert!(!said.contains("git lease restore"), "false alarm: {said}");
    }
}

/// Run `check` on each case, a few at a time, and name every case that fails.
pub fn each<T: Sync + std::fmt::Debug>(cases: &[T], check: impl Fn(&T) + Sync) {
    let failed: Vec<&T> = std::thread::scope(|threads| {
        let fails = |case: &&T| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(case))).is_err();
        let workers: Vec<_> = cases
            .chunks(cases.len().div_ceil(2))
            .map(|chunk| threads.spawn(move || chunk.iter().filter(fails).collect::<Vec<_>>()))
            .collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(failed.is_empty(), "failed: {failed:#?}");
}
