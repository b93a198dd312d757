//! How time and memory grow with each kind of input, and what happens past the limits.

use git_lease::rehearsal::{Actor, Stage};
use serde_json::{Value, json};

use crate::clock::{limit, medians, row, time};
use crate::worlds::*;

const TENTH: &str = "a tenth of it";

fn numbered(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// What it is at the larger size, that size, and the call.
type Shape = (&'static str, usize, fn(usize) -> Value);

const SHAPES: [Shape; 9] = [
    ("a heredoc of 10 MB", 1_000_000, |size| {
        bash(&format!("cat > big.txt <<'END'\n{}END", "some text\n".repeat(size)))
    }),
    ("a quoted message of 1 MB", 100_000, |size| bash(&format!("git commit -m \"{}\"", "(a) [b] c\n".repeat(size)))),
    ("2,000 commands", 1000, |size| bash(&"git add app.txt; echo done > log.txt\n".repeat(size))),
    ("900 commands in a chain", 900, |size| bash(&(numbered(size, |n| format!("echo x > n{n}.txt && ")) + "ls"))),
    ("40 levels of `$(…)`", 40, |size| bash(&format!("{}ls{}", "echo $(".repeat(size), ")".repeat(size)))),
    ("`git add` of 10,000 paths", 10_000, |size| bash(&format!("git add{}", numbered(size, |n| format!(" src/n{n}"))))),
    ("`rm` of 10,000 ignored files", 10_000, |size| {
        bash(&format!("rm{}", numbered(size, |n| format!(" .claude/o/{n}"))))
    }),
    ("a patch of 1,000 files", 1000, |size| {
        bash(&format!("apply_patch <<'END'\n{}END", numbered(size, |n| format!("*** Add File: n{n}.txt\n+text\n"))))
    }),
    ("a Write of 50 MB", 5_000_000, |size| {
        let input = json!({ "file_path": "big.txt", "content": "some text\n".repeat(size) });
        json!({ "tool_name": "Write", "tool_use_id": "timed", "tool_input": input })
    }),
];

pub fn inputs() {
    let stage = guarded(2000, 0, "");
    stage.must(&stage.main, "mkdir -p .claude/o && cd .claude/o && seq 0 9999 | xargs touch").unwrap();
    let agent = &agents(&stage, 1)[0];
    for (name, size, call) in SHAPES {
        let (large, small) = (call(size), call(size / 10));
        let [own, tenth] = medians(
            5,
            [Box::new(|| fire(agent, "PreToolUse", &large)), Box::new(|| fire(agent, "PreToolUse", &small))],
        );
        row(&format!("PreToolUse, {name}"), own, TENTH, tenth, Some(12.0));
        if let Some((own, tenth)) = peak_memory(agent, &large).zip(peak_memory(agent, &small)) {
            row("Its peak memory, in MB", own, TENTH, tenth, Some(12.0));
        }
    }
}

/// Each has to be refused with 512 MB of address space and five seconds of processor time.
pub fn limits() {
    let stage = guarded(200, 0, "");
    let agent = &agents(&stage, 1)[0];
    let commands = [
        "x".repeat(200 << 20),
        "x".repeat(17 << 20),
        "rm x; ".repeat(2 << 20),
        "true && ".repeat(100_000),
        "$(".repeat(4 << 20),
        "$((".repeat(4 << 20),
        "${x:-".repeat(2 << 20),
        "time ".repeat(2 << 20),
        "if :; then ".repeat(50_000),
        "cat <<E ".repeat(1 << 20),
    ];
    let refuse = |command: &String| {
        let input = agent.payload("PreToolUse", bash(command)).to_string();
        let capped = r#"ulimit -v 524288 && ulimit -t 5 && "$0" hook claude | grep -q 'rule: unreadable'"#;
        time(stage.command("sh", &stage.main).args(["-c", capped, GUARD]), &input)
    };
    let slowest = commands.iter().map(refuse).fold(0.0, f64::max);
    limit("The slowest refusal of ten inputs past a limit", slowest, "ms", 1000.0);
}

/// Work that grows with what is in the repository. `measure` gets a fresh one, and the size.
fn tenfold(name: &str, size: usize, measure: impl Fn(&Stage, &Actor, usize) -> f64) {
    let [own, tenth] = [size, size / 10].map(|size| {
        let stage = guarded(200, 0, "");
        let agent = agents(&stage, 1).remove(0);
        (measure(&stage, &agent, size), settle(&stage)).0
    });
    row(name, own, TENTH, tenth, Some(12.0));
}

pub fn work() {
    let script = |stage: &Stage, text: &str| time(stage.command("bash", &stage.main).args(["-ec", text]), "");
    let fill = |size: usize| format!("mkdir new; for n in $(seq {size}); do echo $n > new/$n; done");
    tenfold("The blocking snapshot of 9,000 new files", 9000, |stage, agent, size| {
        script(stage, &fill(size));
        fire(agent, "PreToolUse", &bash("git clean -fd"))
    });
    tenfold("`restore` of 9,000 lost files", 9000, |stage, agent, size| {
        agent.bash(&format!("bash -c '{}' && ./none || :", fill(size))).unwrap();
        settle(stage);
        script(stage, "rm -r new");
        script(stage, "git lease restore; test -e new/1")
    });
    tenfold("2,000 ref updates by a person, beside an idle agent", 2000, |stage, _, size| {
        script(stage, &format!("for n in $(seq {size}); do git branch n$n; done"))
    });
    tenfold("A transaction of 10,000 branches by an agent, with its hooks", 10_000, |stage, agent, size| {
        let updates = numbered(size, |n| format!("create refs/heads/n{n} HEAD\n"));
        std::fs::write(stage.root.join("updates"), updates).unwrap();
        let begun = std::time::Instant::now();
        assert!(agent.bash("git update-ref --stdin < ../updates").unwrap().is_ok());
        begun.elapsed().as_secs_f64() * 1e3
    });
}
