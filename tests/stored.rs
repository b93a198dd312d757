//! What users have stored opens in every later release. A fixture is never changed: a new format adds one.

use crate::support::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// `make-state.sh` made it: a worktree with staged, changed and untracked work, removed and pruned behind the guard's back.
#[test]
fn state_of_format_1_opens_and_restores() {
    let stage = unguarded();
    stage.person(&format!("cd .. && rm -rf repo && tar xzf '{FIXTURES}/format-1.tar.gz' --no-same-owner"));
    let state = git_lease::store::State::of(&stage.main.join(".git"));
    let git_lease::store::Loaded::Ledger(ledger, _) = state.load() else { panic!("the ledger does not open") };
    assert_eq!((ledger.agents[0].name.as_str(), ledger.incidents.len()), ("writer", 1));

    let log: Value = serde_json::from_str(&stage.person("git lease log --json")).unwrap();
    let kinds: std::collections::BTreeSet<&str> =
        log.as_array().unwrap().iter().map(|entry| entry["kind"].as_str().unwrap()).collect();
    assert_eq!(Vec::from_iter(kinds), ["bind", "denial", "incident", "ref", "release", "snapshot"]);
    stage.person(&format!("git lease restore {}", ledger.incidents[0].id));
    let restored = stage.person("cd work && git status --short && cat app.txt notes.txt && git log --format=%s && git stash list && git fsck --no-dangling");
    assert_eq!(
        restored,
        " M app.txt\nA  staged.txt\n?? notes.txt\nedited\nuntracked\nunpushed\nbase\nstash@{0}: On work: put aside"
    );
}
