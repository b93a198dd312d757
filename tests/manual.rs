//! The manual says what the program does.

use crate::support::*;

const README: &str = include_str!("../README.md");

fn without_ids(text: &str) -> String {
    let is_id = |word: &str| word.len() == 10 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let words = text
        .split_inclusive(|c: char| !c.is_ascii_alphanumeric())
        .map(|word| word.split_at(word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric()).len()));
    let text: String = words.flat_map(|(word, rest)| [if is_id(word) { "ID" } else { word }, rest]).collect();
    // On a slow machine, time passes.
    (5..90).fold(text, |text, seconds| {
        text.replace(&format!("({seconds} s ago"), "(just now").replace(&format!(" {seconds} s ago"), " just now")
    })
}

#[test]
fn the_readmes_transcript_is_the_demos() {
    let transcript = README.split_once("```console\n").unwrap().1.split_once("```").unwrap().0;
    let demo = unguarded().person("cd .. && rm home/.gitconfig && git lease demo");
    assert!(without_ids(&demo).starts_with(&without_ids(transcript)), "{demo}");
}

#[test]
fn every_command_flag_setting_and_rule_is_documented() {
    let stage = unguarded();
    let (commands, settings, rules) =
        (include_str!("../docs/commands.md"), include_str!("../docs/settings.md"), include_str!("../docs/rules.md"));
    let help = stage.person("git lease -h");
    for command in help
        .split_once("Commands:\n")
        .unwrap()
        .1
        .lines()
        .map_while(|line| line.split_whitespace().next())
        .filter(|command| *command != "help")
    {
        let usage = commands
            .lines()
            .find(|line| line.starts_with(&format!("## `git lease {command}")))
            .unwrap_or_else(|| panic!("{command}"));
        let flags =
            stage.person(&format!("git lease {command} -h | grep -oE '^ *(-., )?--[a-z-]*' | grep -o -e '--.*'"));
        assert!(flags.lines().all(|flag| flag == "--help" || usage.contains(flag)), "{usage} lacks one of {flags}");
    }
    let source = [include_str!("../src/repo/config.rs"), include_str!("../src/clients/install.rs")].concat();
    for key in source.split("\"lease.").skip(1).filter_map(|rest| rest.split('"').next()) {
        assert!(settings.contains(&format!("`lease.{key}`")), "{key}");
    }
    let ids = include_str!("../src/policy/denial.rs")
        .split_once("impl fmt::Display for Rule")
        .unwrap()
        .1
        .split_once("})")
        .unwrap()
        .0;
    for rule in ids.split('"').skip(1).step_by(2) {
        assert!(rules.contains(&format!("## `{rule}`")), "{rule}");
    }
}
