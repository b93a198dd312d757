//! The shells that clients choose from.

use std::path::Path;

use gix::bstr::ByteSlice;

use super::files;
use crate::model::{Dialect, Name};

/// What clients fall back on where the user's shell is neither bash nor zsh.
pub const USUAL: Dialect = if cfg!(target_os = "macos") { Dialect::Zsh } else { Dialect::Bash };

fn dialect_of(shell: &Path) -> Option<Dialect> {
    match shell.file_name()?.to_str()? {
        name if name.starts_with("bash") => Some(Dialect::Bash),
        name if name.starts_with("zsh") => Some(Dialect::Zsh),
        _ => None,
    }
}

/// The shell that a variable names, if it is bash or zsh.
pub fn in_variable(name: &str) -> Option<Dialect> {
    dialect_of(std::env::var_os(name)?.as_ref())
}

/// The user's login shell, if it is bash or zsh.
///
/// A static binary cannot safely ask a directory service. For a user of one, as on macOS, `SHELL` was set from it.
pub fn of_login() -> Option<Dialect> {
    let uid = rustix::process::getuid().as_raw().to_string();
    let users = files::read_small("/etc/passwd").unwrap_or_default();
    match users.lines().find(|user| user.split_str(":").nth(2) == Some(uid.as_bytes())) {
        Some(user) => dialect_of(Name::new(user.rsplit_str(":").next()?).as_path()),
        None => in_variable("SHELL"),
    }
}

pub fn is_zsh_installed() -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|dir| files::exists(&dir.join("zsh")))
}
