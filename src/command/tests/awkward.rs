use super::*;
use crate::command::{Limit, MAX_BYTES};

/// Read on a stack like the main thread's. Past a limit, the answer is that limit.
fn acts_of(command: &str, dialect: Dialect) -> String {
    let read = || read(&command.replace("@B", "/m/wt/b"), dialect, &start(), &Fake::new(&[]));
    let work = || read().map_or_else(|limit| format!("{limit:?}"), |reading| acts(&reading));
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

#[test]
fn at_any_depth_a_command_is_either_seen_or_past_the_limit() {
    let shapes = [
        ("( ", " )"),
        ("{ ", "; }"),
        ("if true; then ", "; fi"),
        ("case x in x) ", ";; esac"),
        ("echo $(", ")"),
        ("echo \"$(", ")\""),
        ("cat <(", ")"),
        ("time ", ""),
    ];
    for (open, close) in shapes {
        for depth in [1, 8, 20, 30, 33, 47, 49, 70, 99, 101, 1000] {
            let found =
                acts_of(&format!("{}git -C @B commit{}", open.repeat(depth), close.repeat(depth)), Dialect::Bash);
            assert!(found == "b Commit[]" || (found == "Nesting" && depth > 20), "{depth} of {open}: {found}");
        }
    }
    let chain = |links: usize| acts_of(&format!("{}git -C @B commit", "true && ".repeat(links)), Dialect::Bash);
    assert_eq!([chain(990), chain(1010)], ["b Commit[]", "Code"]);
}

#[test]
fn words_that_only_look_like_nesting_count_for_nothing() {
    for line in ["time ls\n", "ls functions/x runtime ", "list=()\n", "ls \\( \\[ \\{\n", "f() { ls; }\n"] {
        assert_eq!(acts_of(&format!("{}\ngit -C @B commit", line.repeat(300)), Dialect::Bash), "b Commit[]", "{line}");
    }
}

#[test]
fn what_comes_before_and_after_is_kept() {
    let loops = (0..12).map(|n| format!("for v{n} in 1 2 3 4 5 6 7 8 9; do ")).collect::<String>();
    let explosions = [
        format!("{loops}ls{}", "; done".repeat(12)),
        "f() { f; f; }; f".into(),
        r#"x='eval "$x"; eval "$x"'; eval "$x""#.into(),
        "x=ab; while :; do x=$x$x; done".into(),
        format!("echo {}", "{a,b}".repeat(40)),
        "echo {1..999999999} /*/../*/../*/../*/../*/../*/../*/../*/../*/../*/../*".into(),
        format!("{}ls", "env ".repeat(2000)),
        format!("{}ls", "command ".repeat(2000)),
        "git -c alias.x='!git x; git x' x".into(),
        "echo $(if)".into(),
        format!("f() {{ : $(: {}x{}); f; }}; f", "$((".repeat(6), "))".repeat(6)),
    ];
    for explosion in explosions {
        for dialect in [Dialect::Bash, Dialect::Zsh] {
            let found = acts_of(&format!("git add .\n{explosion}\ngit -C @B commit"), dialect);
            assert!(found.starts_with(". Stage[all]+new") && found.ends_with("b Commit[]"), "{explosion}: {found}");
        }
    }
    assert_eq!(acts_of("git add .\necho 'unclosed", Dialect::Bash), ". Stage[all]+new; . Run");
}

#[test]
fn any_shape_is_read() {
    let nested = |open: &str, close: &str| format!("echo {}x{}", open.repeat(10_000), close.repeat(10_000));
    let commands = [
        nested("$(", ")"),
        nested("${x:-", "}"),
        nested("$((", "))"),
        nested("\"$(", ")\""),
        nested("{", "}"),
        nested("<(", ")"),
        nested("$[", "]"),
        nested("${", ""),
        nested("$(ls)", ""),
        format!("echo {}x{}", "$((".repeat(24), "))".repeat(24)),
        format!("echo {}x{}", "$[".repeat(48), "]".repeat(48)),
        format!("{}ls {}", "time ".repeat(32), "${".repeat(48)),
        format!("{}:", "f() ".repeat(32)),
        format!("{}ls{}", "time time time { :; ".repeat(100), "; }".repeat(100)),
        format!("{}ls{}", "if true; then ".repeat(5000), "; fi".repeat(5000)),
        format!("{}ls", "case x in x) ".repeat(5000)),
        format!("{}ls", "repeat 1 ".repeat(5000)),
        format!("{}ls", "for x (a) ".repeat(500)),
        format!("echo $(({}1))", "a=1?-".repeat(5000)),
        "time ".repeat(10_000),
        "f() ".repeat(10_000),
        "cat <<E ".repeat(10_000),
        format!("cat <<E\n{}", "$((".repeat(10_000)),
        "(".repeat(200),
        format!(r#"${{"}}"{}$($("#, "${${${${$(($((".repeat(8)),
        "{ ".repeat(10_000),
        ["true"; 20_000].join(" && "),
        ["true"; 990].join(" | "),
        format!("[[ {} ]]", ["a"; 990].join(" && ")),
        format!("[[ {}a ]]", "! ".repeat(10_000)),
        "x=1; ".repeat(20_000),
        format!("echo {}", "word ".repeat(50_000)),
        format!("echo {}", "$x".repeat(50_000)),
        format!("echo {}", "{a,".repeat(20_000)),
        format!("echo {}", "[*".repeat(20_000)),
        format!("cat <<END\n{}END", "$x `ls` text\n".repeat(10_000)),
    ];
    for command in commands {
        for dialect in [Dialect::Bash, Dialect::Zsh] {
            assert!(acts_of(&command, dialect).split("; ").all(|act| matches!(act, "" | ". Run" | "Nesting" | "Code")));
        }
    }
}

#[test]
fn size_is_limited_only_far_above_real_use() {
    for delimiter in ["'END'", "END"] {
        let command = format!("cat > big.txt <<{delimiter}\n{}END", "some text\n".repeat(400_000));
        assert_eq!(acts_of(&command, Dialect::Bash), ". Replace[big.txt]");
        assert_eq!(acts_of(&command, Dialect::Zsh), ". Replace[big.txt]");
    }
    let data = "function() { time [ é\n".repeat(10_000);
    for command in [
        format!("cat > f <<'END' # it's {{\n{data}END\nrm app.txt"),
        format!("echo \"$(cat <<END\n{data}END\n)\" > f; rm app.txt"),
        format!("echo '{data}' \"\\\"{data}\" $'\\'{data}' > 'f'; rm \"app.txt\""),
    ] {
        assert_eq!(acts_of(&command, Dialect::Bash), ". Replace[f]; . Delete[app.txt]");
    }
    assert_eq!(read(&" ".repeat(MAX_BYTES + 1), Dialect::Bash, &start(), &Fake::new(&[])).err(), Some(Limit::Length));
}

#[test]
fn mutated_commands_never_panic() {
    const SIGNS: &str = "$ ${ $( $(( ) } ' \" ` \\ \n ; && | < << > * [ ] { , .. - -- = : / é \u{ffff} \u{fffe} \0 \
        -9223372036854775808";
    let tables = files::PROGRAMS.iter().chain(git::VERBS).map(|(command, _)| command);
    let seeds: Vec<_> = tables.chain(spellings::RESETS_B).collect();
    let signs: Vec<_> = SIGNS.split(' ').collect();
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for round in 0..5000 {
        let mut command = seeds[below(seeds.len())].to_string();
        for _ in 0..=below(4) {
            let start = command.floor_char_boundary(below(command.len() + 1));
            let end = command.floor_char_boundary(start + below(4));
            command.replace_range(start..end, signs[below(signs.len())]);
        }
        let dialect = [Dialect::Bash, Dialect::Zsh][round % 2];
        assert!(std::panic::catch_unwind(|| reading(&command, dialect, &[])).is_ok(), "{command:?}");
    }
}
