//! How Claude Code's shells claim their calls.
//!
//! Nothing in a shell's environment names the subagent that runs it, and a hook that rewrites the command defeats
//! the user's permission rules. But the client pastes the text of `CLAUDE_ENV_FILE` into every shell, ahead of
//! the command, and a line there can run the guard.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;

use super::{LOCAL_SETTINGS, client_pid, dialect, local};
use crate::clients::own_dir;
use crate::guard::{self, Claim, Machine, executable};
use crate::model::{Event, Name, script_word};
use crate::os::files;
use crate::repo::locate;

/// More than the client's set-up and other hooks' lines could hold.
const MOST_EVALS: usize = 64;
/// With its sandbox on, the client starts a shell of its own before a session's first command, which ends by printing this.
const OWN_SHELL: &str = "'--- claude-code-env-keys ---'";

pub(super) fn add_claim_line(event: &Event) -> Result<()> {
    let Some(file) = std::env::var_os("CLAUDE_ENV_FILE") else { return Ok(()) };
    let Some((guard, _)) = guard::home_of(&Machine::default(), event) else { return Ok(()) };
    let (program, dir) = (script_word(executable()?), script_word(&guard.repo.common_dir));
    // It runs once however often it is there, and a binary that is gone or crashes gives nothing to `eval`.
    let line = br#"if [ "${GIT_LEASE_SHELL-}" != $$ ] && [ -x @GUARD@ ]; then GIT_LEASE_SHELL=$$; eval "$(@GUARD@ hook claim @DIR@ $$ "${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-}")"; fi"#;
    let line = line.split_str("@GUARD@").map(|part| part.replace("@DIR@", &dir)).collect::<Vec<_>>().join(&program[..]);
    if !std::fs::read(&file).is_ok_and(|text| text.contains_str(&line)) {
        files::private().append(true).open(file)?.write_all(&[b"\n", &line[..], b"\n"].concat())?;
    }
    Ok(())
}

/// The shell code by which the shell with this pid and this `script` takes on its call, or gives up.
pub fn claim(common_dir: &Path, shell: u32, script: &[u8]) -> Result<Vec<u8>> {
    let client = client_pid().context("CLAUDE_PID is not set")?;
    let commands = evaluated(script);
    if commands.iter().any(|command| command.ends_with(OWN_SHELL)) {
        return Ok(Vec::new());
    }
    Ok(match guard::claim(common_dir, client, shell, &commands, dialect(), own_dir())? {
        Claim::Refused(reason) => [b"printf '%s\\n' ", &script_word(reason)[..], b" >&2; exit 1"].concat(),
        Claim::Granted { variables, may_delete } => {
            let mut code: Vec<u8> = variables
                .iter()
                .flat_map(|(name, value)| [format!("export {name}=").as_bytes(), &script_word(value), b"\n"].concat())
                .collect();
            let is_named = commands.iter().any(|command| local::is_named_in(command));
            if may_delete || is_named {
                code.extend(mending_trap(common_dir, is_named)?);
            }
            code
        }
    })
}

/// Once `git clean -x` has deleted the hook entries, no hook is left that could put them back, so the shell does.
/// Where the file `is_named` in the command, it may also have been rewritten.
fn mending_trap(common_dir: &Path, is_named: bool) -> Result<Vec<u8>> {
    let settings = locate::primary(common_dir).top.join(LOCAL_SETTINGS);
    if !files::exists(&settings) {
        return Ok(Vec::new());
    }
    let unless_there = if is_named { Vec::new() } else { [b"[ -e ", &script_word(&settings)[..], b" ] || "].concat() };
    let run = [&script_word(executable()?)[..], b" hook mend ", &script_word(common_dir)].concat();
    let mend = [unless_there, run, format!(" {} || :", files::stamp(&settings).0).into_bytes()];
    Ok([b"trap ", &script_word(Name::new(mend.concat()))[..], b" EXIT\n"].concat())
}

/// The arguments of the `eval`s in a shell's script, the last first. One of them is the call's command.
pub fn evaluated(script: &[u8]) -> Vec<String> {
    let starts: Vec<usize> = script.find_iter("eval ").take(MOST_EVALS).collect();
    starts.into_iter().rev().filter_map(|at| String::from_utf8(unquote(&script[at + "eval ".len()..])?).ok()).collect()
}

/// The shell word at the start of `text`, if it is made of quotes and escapes alone.
fn unquote(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut word = Vec::new();
    loop {
        text = match text {
            [b'\'', rest @ ..] => {
                let (quoted, rest) = rest.split_once_str("'")?;
                word.extend(quoted);
                rest
            }
            [b'"', quoted @ ..] => {
                let mut rest = quoted;
                loop {
                    rest = match rest {
                        [b'"', rest @ ..] => break rest,
                        [b'\\', byte @ (b'"' | b'\\' | b'$' | b'`'), rest @ ..] | [byte, rest @ ..] => {
                            word.push(*byte);
                            rest
                        }
                        [] => return None,
                    }
                }
            }
            [] | [b' ' | b'\n' | b';', ..] => return Some(word),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                word.push(*byte);
                rest
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_command_among_other_evals() {
        let script = br#"source x && { 'eval' ':'; } && eval "$(guard)" && eval 'git commit -m '"'"'eval x'"'"'' < /dev/null && pwd -P"#;
        assert!(evaluated(script).contains(&"git commit -m 'eval x'".to_owned()));
        assert_eq!(evaluated(br#"eval "a \"b\" \$c" && eval ls"#), ["ls", r#"a "b" $c"#]);
        assert!(evaluated(b"eval 'never closed").is_empty());
    }
}
