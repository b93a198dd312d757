//! The repositories that are timed.

use std::fmt::Write as _;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use git_lease::model::{Entry, Id, Time, What};
use git_lease::rehearsal::{Actor, Stage, finish};
use git_lease::store::State;
use serde_json::{Value, json};

use crate::clock::time;

pub const GUARD: &str = env!("CARGO_BIN_EXE_git-lease");

/// A repository with about this many files, a hundred to a directory, and this many packed branches. It is not guarded.
pub fn repository(files: usize, refs: usize, flags: &str) -> Stage {
    let stage = Stage::new(Path::new(GUARD), flags).unwrap();
    let mut stream = "commit refs/heads/main\nmark :1\ncommitter T <t@example.com> 1700000000 +0000\ndata 5\nfiles\nfrom refs/heads/main^0\n".to_owned();
    for file in 0..files {
        let content = format!("file {file}\n");
        write!(
            stream,
            "M 644 inline src/m{}/d{}/f{file}.txt\ndata {}\n{content}",
            file / 5000,
            file / 100,
            content.len()
        )
        .unwrap();
    }
    assert!(
        finish(stage.command("git", &stage.main).args(["fast-import", "--quiet"]), stream.as_bytes()).unwrap().is_ok()
    );
    let tip = stage.must(&stage.main, "git reset -q --hard && git rev-parse HEAD").unwrap();
    if refs > 0 {
        let packed: String = (0..refs).map(|number| format!("{tip} refs/heads/old/{number:06}\n")).collect();
        std::fs::write(
            stage.main.join(".git/packed-refs"),
            format!("# pack-refs with: peeled fully-peeled sorted \n{packed}"),
        )
        .unwrap();
    }
    // A file as new as the index has to be read by every status, git's too.
    stage
        .must(
            &stage.main,
            if files > 1000 { "sleep 1.1; git status; git update-index --force-write-index; sync" } else { ":" },
        )
        .unwrap();
    stage
}

pub fn guarded(files: usize, refs: usize, flags: &str) -> Stage {
    let stage = repository(files, refs, flags);
    stage.must(&stage.main, "git lease init").unwrap();
    stage
}

/// A session in the main checkout, and `count - 1` more in sparse worktrees of their own.
pub fn agents(stage: &Stage, count: usize) -> Vec<Actor<'_>> {
    let start = |number: usize| {
        let dir =
            if number == 0 { stage.main.clone() } else { stage.main.join(format!(".claude/worktrees/w{number}")) };
        let add = format!(
            "git worktree add -q --no-checkout {0} && cd {0} && git sparse-checkout set --sparse-index none && git checkout -q",
            dir.display()
        );
        stage.must(&stage.main, if number == 0 { ":" } else { &add }).unwrap();
        let agent = Actor::start(stage, &dir, &Id::random().to_string()).unwrap();
        agent.bash("echo draft > draft.txt").unwrap();
        agent
    };
    let agents = (0..count).map(start).collect();
    settle(stage);
    agents
}

pub fn fill_journal(stage: &Stage, count: usize) {
    let state = State::of(&stage.main.join(".git"));
    let _lock = state.lock().unwrap();
    let entry = |_| Entry {
        id: Id::random(),
        at: Time::now(),
        agents: vec!["old".to_owned()],
        worktree: Some("/somewhere".into()),
        branch: None,
        what: What::Bind,
    };
    state.append(&(0..count).map(entry).collect::<Vec<_>>()).unwrap();
}

/// Wait for the background worker, so that it competes with nothing that is timed.
pub fn settle(stage: &Stage) {
    std::thread::sleep(Duration::from_millis(15));
    drop(State::of(&stage.main.join(".git")).worker_lock(Duration::from_mins(10)));
}

pub fn bash(command: &str) -> Value {
    json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": "timed" })
}

/// The installed hook for an event, with its input.
pub fn hook(agent: &Actor, event: &str, call: &Value) -> (Command, String) {
    (agent.hooks(event).remove(0), agent.payload(event, call.clone()).to_string())
}

pub fn fire(agent: &Actor, event: &str, call: &Value) -> f64 {
    let (mut command, input) = hook(agent, event, call);
    time(&mut command, &input)
}

/// A program by its full path, so that no search of `PATH` is timed.
pub fn program(stage: &Stage, name: &str, dir: &Path) -> Option<Command> {
    let path =
        std::env::split_paths(&std::env::var_os("PATH")?).map(|dir| dir.join(name)).find(|path| path.is_file())?;
    Some(stage.command(path, dir))
}

pub fn floor(stage: &Stage) -> f64 {
    time(&mut program(stage, "true", &stage.main).unwrap(), "")
}

/// The peak resident memory of a hook in MB, where GNU time can tell.
pub fn peak_memory(agent: &Actor, call: &Value) -> Option<f64> {
    let (hook, input) = hook(agent, "PreToolUse", call);
    let mut command = program(agent.stage, "time", &agent.cwd)?;
    command
        .args(["-f", "%M", GUARD, "hook", "claude"])
        .envs(hook.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Some(finish(&mut command, input.as_bytes()).ok()?.text.lines().last()?.parse::<f64>().ok()? / 1024.0)
}
