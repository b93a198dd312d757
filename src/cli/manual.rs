//! The man page and the shell completions, both made from the definition of the commands.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::guard::executable;
use crate::os::files;

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn completions(args: &Args, mut command: Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "git-lease", &mut script);
    if args.shell == Shell::Bash {
        // Git's own completion calls this for `git lease …`.
        script.extend(b"\n_git_lease() {\n    local COMP_WORDS=(git-lease \"${COMP_WORDS[@]:2}\") COMP_CWORD=$((COMP_CWORD - 1))\n    $(complete -p git-lease | sed 's/.*-F \\([^ ]*\\).*/\\1/') git-lease \"$cur\" \"$prev\"\n}\n");
    }
    Ok(std::io::stdout().write_all(&script)?)
}

fn page(command: Command) -> Result<Vec<u8>> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let (mut page, man) = (Vec::new(), Man::new(command.clone()));
    for section in [Man::render_title, Man::render_name_section, Man::render_description_section] {
        section(&man, &mut page)?;
    }
    page.extend(b".SH COMMANDS\n");
    for subcommand in command.get_subcommands_mut() {
        page.extend(format!(".SS {}\n.nf\n", subcommand.get_name()).as_bytes());
        for line in subcommand.render_help().to_string().lines() {
            page.extend(format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-")).as_bytes());
        }
        page.extend(b".fi\n");
    }
    Ok(page)
}

/// Git turns `git lease --help` into `man git-lease`, and `man` looks beside each `bin` directory on `PATH`.
fn page_paths() -> impl Iterator<Item = PathBuf> {
    let prefix = executable()
        .ok()
        .and_then(|program| Some(program.parent().filter(|dir| dir.ends_with("bin"))?.parent()?.to_owned()));
    prefix
        .into_iter()
        .chain(std::env::home_dir().map(|home| home.join(".local")))
        .map(|prefix| prefix.join("share/man/man1/git-lease.1"))
}

/// The guard works without its page, so a failure is not reported.
pub fn install_page(command: Command) {
    let Ok(page) = page(command) else { return };
    for path in page_paths() {
        let dir = path.parent().expect("a page lies in a directory");
        if std::fs::create_dir_all(dir).and_then(|()| files::replace(&path, &page, 0o644)).is_ok() {
            break;
        }
    }
}

pub fn remove_page() {
    for path in page_paths() {
        let _ = files::remove(&path);
    }
}
