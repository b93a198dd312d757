//! Several terminals whose hooks and shells all descend from one server, as Codex's do. Here that is the test itself.

use std::path::Path;

use crate::support::*;

struct Terminal<'a> {
    stage: &'a Stage,
    dir: &'a Path,
    session: &'a str,
}

impl<'a> Terminal<'a> {
    fn start(stage: &'a Stage, dir: &'a Path, session: &'a str, source: &str) -> Self {
        let terminal = Self { stage, dir, session };
        terminal.fire("SessionStart", json!({ "source": source }));
        terminal
    }

    fn fire(&self, event: &str, mut fields: Value) -> String {
        for (key, value) in
            [("hook_event_name", event), ("session_id", self.session), ("cwd", self.dir.to_str().unwrap())]
        {
            fields[key] = json!(value);
        }
        finish(self.stage.command(GUARD, self.dir).args(["hook", "codex"]), fields.to_string().as_bytes()).unwrap().text
    }

    /// Announce a command, and leave its call open.
    fn ask(&self, command: &str) -> String {
        self.fire("PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": command } }))
    }

    fn shell(&self, command: &str) -> Ending {
        self.stage.run(self.dir, &format!("export CODEX_THREAD_ID={}; {command}", self.session)).unwrap()
    }

    /// A whole turn with one command, which has to pass.
    #[track_caller]
    fn turn(&self, command: &str) {
        let answer = self.ask(command);
        assert!(!answer.contains("deny") && self.shell(command).is_ok(), "{answer}");
        self.fire("PostToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": command } }));
        self.fire("Stop", json!({}));
    }
}

fn names(stage: &Stage) -> Vec<String> {
    let status = stage.status();
    status["agents"].as_array().unwrap().iter().map(|agent| agent["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_cleared_terminal_keeps_its_own_leases_and_takes_no_others() {
    let stage = guarded();
    let (tree_a, tree_b) = (stage.add_worktree("a").unwrap(), stage.add_worktree("b").unwrap());
    let (a, b) = (Terminal::start(&stage, &tree_a, "a", "startup"), Terminal::start(&stage, &tree_b, "b", "startup"));
    a.turn("git branch side");
    b.turn("git commit -q --allow-empty -m b");
    let cleared = Terminal::start(&stage, &tree_a, "c", "clear");
    // The server ends the old conversation a minute later.
    a.fire("SessionEnd", json!({ "reason": "other" }));
    assert_eq!(names(&stage), ["codex-a", "codex-b"]);
    assert!(cleared.ask("git -C ../b commit --amend -m mine").contains("rule: foreign-worktree"));
    assert!(b.ask("git branch -D side").contains("rule: foreign-ref"));
    cleared.turn("git commit -q --allow-empty -m a");
}

#[test]
fn a_cleared_terminal_that_could_be_either_of_two_is_a_new_agent() {
    let stage = guarded();
    for (session, source) in [("a", "startup"), ("b", "startup"), ("c", "clear")] {
        Terminal::start(&stage, &stage.main, session, source);
    }
    assert_eq!(names(&stage), ["codex-a", "codex-b", "codex-c"]);
}

#[test]
fn a_terminal_that_starts_beside_a_busy_one_is_not_its_child() {
    let stage = guarded();
    Terminal::start(&stage, &stage.main, "first", "startup").ask("make test");
    let second = Terminal::start(&stage, &stage.main, "second", "startup");
    assert!(second.ask("git switch -c other").contains("rule: shared-head"));
}

#[test]
fn a_persons_command_is_not_taken_for_a_busy_terminals() {
    let stage = guarded();
    let (_pair, tree) = (Pair::new(&stage), stage.add_worktree("own").unwrap());
    let busy = Terminal::start(&stage, &tree, "busy", "startup");
    busy.ask("make test");
    let stray = "git update-ref refs/heads/b HEAD";
    assert!(busy.shell(&format!("env -i PATH=\"$PATH\" {stray}")).text.contains("rule: foreign-ref"));
    assert!(Terminal { session: "never prompted", ..busy }.shell(stray).is_ok());
}
