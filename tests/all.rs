//! One test binary over real git, with a stand-in client.
//!
//! `GIT_LEASE_TEST_INIT` adds flags to `git init`, such as `--ref-format=reftable`.
//! `GIT_LEASE_TEST_SHELL` is the agents' shell. The git under test is the one on `PATH`.
//! The ignored tests need root or other tools, and `.ci/run` runs them.

mod authorship;
mod bounds;
mod clients;
mod commands;
mod crashes;
mod faults;
mod git_table;
mod harmless;
mod install;
mod laws;
mod leases;
mod load;
mod manual;
mod other_hooks;
mod real_clients;
mod recovery;
mod repositories;
mod sandboxes;
mod shared_server;
mod spellings;
mod stopped;
mod stored;
mod support;

#[test]
fn every_test_file_is_listed() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if let Some(module) = name.strip_suffix(".rs").filter(|module| *module != "all") {
            assert!(include_str!("all.rs").contains(&format!("mod {module};")), "{name} is not run");
        }
    }
}
