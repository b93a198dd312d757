//! The operating system: files, processes and shells.

pub mod files;
pub mod process;
pub mod shells;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod kernel;
