use anyhow::Result;

use super::output::{self, BOLD, GOOD, say};
use crate::rehearsal::{Beat, foreign_amend};

pub fn run() -> Result<()> {
    let mut gap = "";
    foreign_amend(&std::env::current_exe()?, &mut |beat| {
        let _ = match beat {
            Beat::Scene(text) => {
                output::line(format_args!("{}{BOLD}# {text}{BOLD:#}", std::mem::replace(&mut gap, "\n")))
            }
            Beat::Command { who, command, said } => output::line(format_args!(
                "{GOOD}{who}${GOOD:#} {command}{}",
                said.lines().flat_map(|line| ["\n   ", line]).collect::<String>()
            )),
            Beat::Proved(_) => Ok(()),
        };
    })?;
    say!(
        "\nThat ran in a temporary repository, through the real hooks and real git. To guard one of yours: git lease init"
    );
    Ok(())
}
