use anyhow::Result;
use clap::builder::PossibleValuesParser;

use super::Here;
use super::output::say;
use crate::clients::install::{CLIENTS_KEY, CREATED_KEY, Installation, listed_clients};
use crate::clients::{self, Client, claude};
use crate::model::{Name, shown};
use crate::os::files;
use crate::repo::{Config, global_config, set_config};

#[derive(clap::Args)]
pub struct Args {
    /// Guard every repository, not only this one
    #[arg(long)]
    global: bool,
    /// A client to guard; may be repeated [default: claude]
    #[arg(long = "client", value_name = "NAME", value_parser = PossibleValuesParser::new(clients::ALL.map(|client| client.name())))]
    clients: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let here = (!args.global).then(Here::find).transpose()?;
    let repo = here.as_ref().map(|here| &here.guard.repo);
    let config = repo.map_or_else(global_config, |repo| Ok(repo.config_path()))?;
    let known = listed_clients(&config);
    let is_wanted = |client: &&dyn Client| {
        let name = client.name();
        args.clients.iter().any(|asked| asked == name)
            || known.iter().any(|known| known.name() == name)
            || (name == "claude" && args.clients.is_empty() && known.is_empty())
    };
    let installations = clients::ALL
        .into_iter()
        .filter(is_wanted)
        .map(|client| Installation::of(client, repo))
        .collect::<Result<Vec<_>>>()?;
    // One file that cannot be read leaves all of them as they are.
    installations.iter().try_for_each(|installation| installation.is(true).map(drop))?;

    set_config(&config, "lease.enabled", &["true".into()])?;
    set_config(
        &config,
        CLIENTS_KEY,
        &installations.iter().map(|installation| Name::from(installation.client.name())).collect::<Vec<_>>(),
    )?;
    let mut created = Config::of_file(&config).map(|config| config.raw_values(CREATED_KEY)).unwrap_or_default();
    let new: Vec<Name> = installations
        .iter()
        .filter(|new| !files::exists(&new.file))
        .map(|new| Name::from_path(&new.file))
        .filter(|new| !created.contains(new))
        .collect();
    if !new.is_empty() {
        created.extend(new);
        set_config(&config, CREATED_KEY, &created)?;
    }
    for installation in &installations {
        if let Some(repo) = repo.filter(|_| installation.is_local) {
            claude::set_excluded(repo, true)?;
        }
        let verb = if installation.set(true)? { "added to" } else { "already in" };
        say!("Hooks for {}: {verb} {}", installation.client.name(), shown(&installation.file));
        if let Some(approval) = installation.client.approval() {
            say!("  {approval}.");
        }
    }
    if let Some(here) = &here {
        here.guard.rewire()?;
    }
    let scope = here.as_ref().map_or("every repository".into(), |here| shown(&here.guard.repo.primary().top));
    say!("git-lease guards {scope}. Sessions that are already running are guarded in full once they are restarted.");
    Ok(())
}
