use anyhow::Result;

use super::output::say;
use super::{Here, manual};
use crate::clients::install::{CLIENTS_KEY, CREATED_KEY, Installation, listed_clients};
use crate::clients::{self, claude};
use crate::model::shown;
use crate::os::files;
use crate::repo::{Config, global_config, set_config};

#[derive(clap::Args)]
pub struct Args {
    /// Remove the user-level hook entries, which switches the guard off wherever it relies on them
    #[arg(long)]
    global: bool,
    /// Also delete this repository's snapshots and journal
    #[arg(long)]
    purge: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let here = if args.global { Here::find().ok() } else { Some(Here::find()?) };
    here.iter().try_for_each(|here| here.guard.require_person("switching the guard off"))?;
    if args.global {
        for client in clients::ALL {
            remove(&Installation::of(client, None)?)?;
        }
        ["lease.enabled", CLIENTS_KEY, CREATED_KEY]
            .iter()
            .try_for_each(|key| set_config(&global_config()?, key, &[]))?;
        manual::remove_page();
        say!("git-lease is no longer installed for all repositories.");
    }
    let Some(Here { guard, .. }) = here else { return Ok(()) };
    let repo = &guard.repo;
    let is_opted_in = !listed_clients(&repo.config_path()).is_empty();
    if args.global && is_opted_in && !args.purge {
        say!("This repository has an installation of its own, which `git lease uninstall` removes.");
        return Ok(());
    }
    let local = Installation::of(&claude::Claude, Some(repo))?;
    if local.is_local {
        remove(&local)?;
        claude::set_excluded(repo, false)?;
    }
    // Hooks that run everywhere, from `init --global` or the plugin, would guard it again at the next call.
    let opts_out = !args.global
        && (Config::global()?.settings().enabled == Some(true)
            || (!is_opted_in && (guard.state.has_ledger() || repo.settings.enabled == Some(false))));
    repo.set_config(CLIENTS_KEY, &[])?;
    repo.set_config(CREATED_KEY, &[])?;
    repo.set_config("lease.enabled", opts_out.then(|| "false".into()).as_slice())?;
    guard.stand_down()?;
    say!(
        "git-lease no longer guards {}{}.",
        shown(&repo.primary().top),
        if opts_out { ", which now has lease.enabled=false" } else { "" }
    );
    if args.purge {
        files::remove(guard.state.dir())?;
    } else if guard.state.exists() {
        say!("Its snapshots stay in {}. `git lease uninstall --purge` deletes them.", shown(guard.state.dir()));
    }
    Ok(())
}

fn remove(installation: &Installation) -> Result<()> {
    if installation.set(false)? {
        say!("Hooks for {}: removed from {}", installation.client.name(), shown(&installation.file));
    }
    Ok(())
}
