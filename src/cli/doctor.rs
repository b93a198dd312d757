use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::output::{self, BAD, GOOD, PLAIN, cell};
use super::{Here, Said};
use crate::clients::install::{Installation, listed_clients};
use crate::guard::Guard;
use crate::model::{Time, shown};
use crate::rehearsal::{Beat, foreign_amend};
use crate::repo::{git_version, global_config};

#[derive(clap::Args)]
pub struct Args {
    /// Mend what can be mended: hook entries, git's hook, a damaged snapshot store
    #[arg(long)]
    fix: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Check {
    name: String,
    ok: bool,
    detail: String,
}

fn check(name: impl Into<String>, result: Result<String>) -> Check {
    Check {
        name: name.into(),
        ok: result.is_ok(),
        detail: result.unwrap_or_else(|error| output::explained(&error).replace('\n', " ")),
    }
}

pub fn run(args: &Args) -> Result<()> {
    let here = Here::find()?;
    let mut checks = vec![check("repository", repository(&here.guard))];
    if here.guard.is_on(false) && here.guard.ledger().is_ok() {
        checks.extend(clients(&here.guard, args.fix)?);
        checks.push(check(
            "git's hook",
            here.guard
                .probe(&here.worktree, args.fix)
                .map(|()| "refused a real transaction in this worktree".to_owned()),
        ));
        checks.push(check("snapshots", snapshots(&here.guard, args.fix)));
        checks.push(check("rehearsal", rehearsal()));
    }
    if !here.guard.sees_all_files() {
        for check in checks.iter_mut().filter(|check| !check.ok) {
            check.detail.insert_str(0, "from this sandbox, which may be the only cause: ");
        }
    }
    let is_ok = checks.iter().all(|check| check.ok);
    if args.json {
        output::json(&serde_json::json!({ "ok": is_ok, "checks": checks }))?;
    } else {
        let row = |check: &Check| {
            vec![
                if check.ok { cell(GOOD, "ok") } else { cell(BAD, "FAULT") },
                cell(PLAIN, &check.name),
                cell(PLAIN, &check.detail),
            ]
        };
        output::table(&checks.iter().map(row).collect::<Vec<_>>())?;
    }
    if is_ok { Ok(()) } else { Err(Said.into()) }
}

fn repository(guard: &Guard) -> Result<String> {
    ensure!(guard.is_on(false), "it is not guarded. Run `git lease init`");
    let bad = guard.repo.config.bad_settings();
    ensure!(bad.is_empty(), "{}", bad.join(". "));
    guard.require_writable()?;
    let (major, minor) = git_version()?;
    ensure!((major, minor) >= (2, 39), "git {major}.{minor} is older than 2.39, the oldest that is supported");
    Ok(format!("guarded, with git {major}.{minor}"))
}

fn clients(guard: &Guard, fix: bool) -> Result<Vec<Check>> {
    let fired = guard.ledger().map(|ledger| ledger.fired).unwrap_or_default();
    let last_fired = |name: &str| fired.get(name).map(|at| format!("last fired here {}", at.ago(Time::now())));
    let local =
        listed_clients(&guard.repo.config_path()).into_iter().map(|client| Installation::of(client, Some(&guard.repo)));
    let global = listed_clients(&global_config()?).into_iter().map(|client| Installation::of(client, None));
    let mut checks = Vec::new();
    for installation in local.chain(global) {
        let installation = installation?;
        let (client, file) = (installation.client, shown(&installation.file));
        let verify = || {
            let was_mended = fix && installation.set(true)?;
            ensure!(
                installation.is(true)?,
                "its hook entries in {file} are missing or out of date. Run `git lease doctor --fix`"
            );
            if let Some(switch) = client.off_switch()
                && let Some(file) = switch.off_in(&guard.repo.primary().top)
            {
                bail!("{} in {} switches its hooks off", switch.key[1..].replace('/', "."), shown(&file));
            }
            let never = || {
                format!(
                    "have not fired here yet{}",
                    client.approval().map(|approval| format!(". {approval}")).unwrap_or_default()
                )
            };
            Ok(format!(
                "hooks {} {file}, {}",
                if was_mended { "put back in" } else { "in" },
                last_fired(client.name()).unwrap_or_else(never)
            ))
        };
        checks.push(check(client.name(), verify()));
    }
    // The plugin and `git lease run` need no entries.
    for name in fired.keys().filter(|name| !checks.iter().any(|check| check.name == **name)).collect::<Vec<_>>() {
        checks.push(check(name, Ok(last_fired(name).unwrap_or_default())));
    }
    if checks.is_empty() {
        checks.push(check("clients", Err(anyhow::anyhow!("no client has the guard's hooks. Run `git lease init`"))));
    }
    Ok(checks)
}

fn snapshots(guard: &Guard, fix: bool) -> Result<String> {
    let mut store = guard.store()?;
    if fix {
        store.set_damage_aside()?;
    }
    let listed = store.list()?;
    let newest = guard.ledger()?.sites.into_iter().filter_map(|site| site.snapshot);
    for (id, _) in newest.filter(|(id, _)| listed.contains_key(id)) {
        store.load(id).map_err(|error| anyhow::anyhow!("{error:#}. Run `git lease doctor --fix`"))?;
    }
    Ok(format!("{} in {}", listed.len(), output::size(store.size())))
}

fn rehearsal() -> Result<String> {
    let mut proved = Vec::new();
    foreign_amend(&std::env::current_exe()?, &mut |beat| {
        if let Beat::Proved(layer) = beat {
            proved.push(layer.to_owned());
        }
    })?;
    Ok(format!("a foreign amend in a temporary repository proved: {}", proved.join(", ")))
}
