//! `init`, `uninstall` and `doctor`.

use crate::faults::assert_guards;
use crate::support::*;

const LOCAL: &str = ".claude/settings.local.json";

#[test]
fn settings_as_users_save_them_come_back_byte_for_byte() {
    let own = r#"{ "type": "command", "command": "true" }"#;
    let files = [
        "{\n  \"a\": \"é\"\n}\n".to_owned(),
        String::new(),
        "// nothing yet".to_owned(),
        "{}".to_owned(),
        r#"{"a":[1,],}"#.to_owned(),
        r#"{"hooks": { }}"#.to_owned(),
        format!("{{\"hooks\": {{\"PreToolUse\": [], \"Stop\": [{{\"hooks\": [{own}]}}] // mine\n}}}}"),
        "\u{feff}{\r\n    \"a\": [1,2],\r\n    \"b\": 1.0e3\r\n}".to_owned(),
        "{\"a\": 1 // a comment that a lone carriage return ends\r}".to_owned(),
        "// mine\n{\n\t\"a\": 1, // why\n\t/* more */\n\t\"b\": 2\n}\n".to_owned(),
        format!("{{\n  \"hooks\": {{\n    \"Stop\": [\n      {{ \"hooks\": [{own}] }}\n    ]\n  }}\n}}\n"),
    ];
    each(&files, |text| {
        let stage = unguarded();
        std::fs::write(stage.root.join("dotfile.json"), text).unwrap();
        stage.person(&format!("mkdir .claude && ln -s ../../dotfile.json {LOCAL}"));
        let picture = || stage.person("cat ../dotfile.json .git/config .git/info/exclude; ls .git .git/hooks .claude");
        let before = picture();
        stage.person("git lease init");
        let once = picture();
        assert_eq!(once.matches("git-lease\"").count(), 10, "{once}");
        stage.person("git lease init");
        assert_eq!(picture(), once);
        stage.person(&format!("git lease uninstall --purge && test -L {LOCAL}"));
        assert_eq!(picture(), before);
    });
}

#[test]
fn an_empty_file_is_filled_and_a_broken_one_is_left_alone() {
    let stage = unguarded();
    for (text, place) in [
        ("{\n  \"a\": 1\n  \"b\": 2\n}", "line 2"),
        ("[]", "JSON object"),
        ("{\"hooks\": 3}", "not an object"),
        ("{\"hooks\": {}, \"hooks\": {}}", "twice"),
    ] {
        stage.person(&format!("mkdir -p .claude && printf %s '{text}' > {LOCAL}"));
        let ending = stage.run(&stage.main, "git lease init").unwrap();
        assert!(ending.code == 1 && ending.text.contains(LOCAL) && ending.text.contains(place), "{ending:?}");
        assert_eq!(stage.person(&format!("cat {LOCAL}; git config lease.enabled || :")), text);
    }
    stage.person(&format!(": > {LOCAL} && git lease init"));
    assert_guards(&Pair::new(&stage));
}

#[test]
fn init_touches_no_tracked_file_and_leaves_none_untracked() {
    let stage = unguarded();
    stage.person("git rm -q .gitignore && git commit -qm bare && git lease init");
    assert_eq!(stage.person("git status --short"), "");
    stage.person(&format!("git lease uninstall && mkdir .claude && echo {{}} > {LOCAL} && git add . && git commit -qm tracked && git lease init"));
    assert_eq!(stage.person("git status --short"), "");
    stage.session("").refused("git lease uninstall", "person-only");
}

#[test]
fn installed_twice_it_acts_once_and_one_repository_can_opt_out() {
    let stage = guarded();
    stage.person("git lease init --global && git clone -q . ../other");
    let pair = Pair::new(&stage);
    assert_guards(&pair);
    let told = pair.a.ok(&stage.script(&pair.fill("GIT -C @B commit -q --amend -m x"))).text;
    assert_eq!(told.matches("git lease restore").count(), 1);
    stage.person("git lease uninstall");
    pair.a.ok(&pair.fill("git -C @B reset -q --hard"));
    let elsewhere = Actor::start(&stage, &stage.root.join("other"), "other").unwrap();
    elsewhere.refused("git lease uninstall", "person-only");
    stage.person("git lease uninstall --global");
    assert_eq!(
        stage.person(
            "cd && find . -type f -name '*settings*' -o -name '*.1'; git config --global --get-regexp lease || :"
        ),
        ""
    );
}

#[test]
fn entries_that_a_call_deletes_are_put_back() {
    let stage = guarded();
    let agent = stage.session("");
    agent.ok("git stash -qa");
    agent.ok("git stash pop -q && rm ~/.claude/settings.json");
    agent.ok("git clean -fdxq");
    assert!(agent.user_heard().contains("put back"));
    agent.refused("git lease uninstall", "person-only");
}

#[test]
fn entries_that_a_call_overwrites_are_put_back() {
    let stage = guarded();
    let agent = stage.session("");
    agent.ok(&format!("cat {LOCAL}"));
    assert_eq!(agent.user_heard(), "");
    agent.ok(&format!(r#"echo '{{"model": "mine"}}' > {LOCAL}"#));
    assert!(agent.user_heard().contains("put back") && stage.person(&format!("cat {LOCAL}")).contains("mine"));
    let mut settings: Value = serde_json::from_str(&stage.person(&format!("cat {LOCAL}"))).unwrap();
    settings["hooks"]["PreToolUse"] = json!([]);
    agent.puts(LOCAL, &settings.to_string());
    agent.refused("git lease uninstall", "person-only");
}

#[test]
fn doctor_finds_a_fault_and_mends_it() {
    let stage = guarded();
    let doctor = |flags: &str| stage.run(&stage.main, &format!("git lease doctor {flags}")).unwrap();
    let _agent = stage.session("");
    let sound = doctor("");
    assert!(sound.code == 0 && sound.text.contains("last fired here"), "{sound:?}");
    stage.person(&format!("rm {LOCAL}"));
    let faulty = doctor("--json");
    assert_eq!(
        (faulty.code, &serde_json::from_str::<Value>(&faulty.text).unwrap()["checks"][1]["ok"]),
        (1, &json!(false))
    );
    assert_eq!((doctor("--fix").code, doctor("").code), (0, 0));

    let hookless = "GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=/dev/null GIT_CONFIG_KEY_1=hook.git-lease.enabled GIT_CONFIG_VALUE_1=false";
    assert!(
        stage.run(&stage.main, &format!("{hookless} git lease doctor")).unwrap().text.contains("git did not run it")
    );
    stage.person(r#"echo '{"disableAllHooks": true}' > .claude/settings.json"#);
    assert!(doctor("").text.contains("disableAllHooks in"));
    stage.person("git config lease.idleAfter soon");
    assert!(doctor("").text.contains("lease.idleAfter is \"soon\""));
}

#[test]
fn the_user_is_told_once_when_identity_stops_arriving() {
    let stage = guarded();
    let agent = stage.session("");
    stage.person("rm $HOME/*-env.sh");
    (0..5).for_each(|_| _ = agent.ok("git commit -q --allow-empty --amend -m again"));
    assert_eq!(agent.user_heard().lines().count(), 1, "{}", agent.user_heard());
    assert!(agent.user_heard().contains("which agent runs them"));
}

/// Leave the guard off `PATH`, as it is for a client that was not started from a terminal.
fn shorten_path(stage: &mut Stage) {
    let dirs = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    let short = std::env::join_paths(dirs.iter().filter(|dir| !dir.join("git-lease").exists())).unwrap();
    stage.env.push(("PATH".into(), short));
}

#[test]
fn an_upgrade_by_a_package_manager_switches_nothing_off() {
    let mut stage = unguarded();
    stage.person("mkdir -p ../cellar/1 && cp ../path/git-lease ../cellar/1 && ln -sf ../cellar/1/git-lease ../path");
    stage.person("git lease init");
    shorten_path(&mut stage);
    let pair = Pair::new(&stage);
    stage.settle();
    stage.person("mv ../cellar/1 ../cellar/2 && ln -sf ../cellar/2/git-lease ../path");
    assert_guards(&pair);
}

#[test]
fn restore_lines_work_where_the_binary_is_not_on_the_path() {
    let mut stage = guarded();
    shorten_path(&mut stage);
    let pair = Pair::new(&stage);
    stage.settle();
    let offered = |text: &str| {
        text.lines().rfind(|line| line.contains(" restore ")).unwrap().rsplit_once(": ").unwrap().1.to_owned()
    };
    let intact = pair.of_b();
    stage.person(&pair.fill("GIT -C @B reset -q --hard HEAD~1"));
    let damaged = pair.of_b();
    let restored = pair.b.ok(&offered(&pair.b.ok("git status").text));
    assert_eq!(pair.of_b(), intact);
    pair.b.ok(&offered(&restored.text));
    assert_eq!(pair.of_b(), damaged);
}

#[test]
fn git_is_silent_in_a_server_that_outlives_the_guard() {
    let stage = guarded();
    let agent = stage.session("");
    agent.ok(&stage.script("export -p > $TMPDIR/environment"));
    agent.event("SessionEnd");
    stage.person("git lease uninstall && grep -q GIT_TRACE_SETUP $TMPDIR/environment");
    assert_eq!(stage.person(". $TMPDIR/environment && git status --short"), "");
}
