//! `git-lease hook …`: the entry points of clients, of git, and of the guard's own helpers.
//!
//! They exit with 0 whatever happens, a panic included, because some clients block every tool on any other
//! status. The one exception is the status by which git's hook refuses.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use crate::clients::payload::MOST_EVENT_BYTES;
use crate::clients::{self, claude};
use crate::guard::{self, Guard, REFUSED};
use crate::model::{Name, Stamp};
use crate::os::files::canonical;
use crate::os::process;

pub fn run(args: &[OsString]) -> ExitCode {
    match std::panic::catch_unwind(|| dispatch(args)) {
        Ok(Ok(code)) => code,
        Ok(Err(error)) => {
            // Git's stderr is the user's terminal, where a fault of the guard's would only be in the way.
            if std::env::var_os("GIT_LEASE_DEBUG").is_some()
                || args
                    .first()
                    .and_then(|first| first.to_str())
                    .is_none_or(|first| !matches!(first, "git" | "claim" | "mend"))
            {
                super::output::error(&error);
            }
            ExitCode::SUCCESS
        }
        Err(_) => ExitCode::SUCCESS,
    }
}

fn dispatch(args: &[OsString]) -> Result<ExitCode> {
    let pid = |text: &OsString| text.to_str().and_then(|text| text.parse::<u32>().ok()).context("that is no pid");
    // The path was written down earlier, and the repository may have moved and left a symlink since.
    let repository = |dir: &OsString| canonical(Path::new(dir));
    let (name, rest) = args.split_first().context("usage: git-lease hook CLIENT, or git-lease hook git STATE")?;
    match (name.to_str().unwrap_or_default(), rest) {
        // The hook's script hands on the lines that it has read already.
        ("git", [state, lines @ ..]) if state == "prepared" => {
            let mut input: Vec<u8> = lines.iter().flat_map(|line| [line.as_bytes(), b"\n"].concat()).collect();
            std::io::stdin().read_to_end(&mut input)?;
            if let Some(refusal) = guard::transaction(&input, &std::env::current_dir()?)? {
                let _ = writeln!(std::io::stderr(), "{refusal}");
                return Ok(ExitCode::from(REFUSED));
            }
        }
        ("git", _) => {}
        ("claim", [dir, shell, script]) => {
            std::io::stdout().write_all(&claude::shell::claim(&repository(dir), pid(shell)?, script.as_bytes())?)?
        }
        ("mend", [dir, stamp]) => {
            claude::mend(&repository(dir), stamp.to_str().and_then(|it| it.parse().ok()).map(Stamp))?
        }
        ("worker", [dir]) => Guard::open(&repository(dir))?.work()?,
        ("accompany", [dir, program]) => Guard::open(&repository(dir))?.accompany(process::identify(pid(program)?))?,
        (name, _) => {
            let Some(client) = clients::named(name) else { bail!("there is no hook for {:?}", Name::from(name)) };
            let mut input = Vec::with_capacity(4096);
            std::io::stdin().take(MOST_EVENT_BYTES as u64 + 1).read_to_end(&mut input)?;
            for answer in clients::answer(client, &input) {
                std::io::stdout().write_all(format!("{answer}\n").as_bytes())?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
