//! The operating system: files and processes.

pub mod files;
pub mod process;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod kernel;
