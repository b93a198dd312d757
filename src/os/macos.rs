//! Processes as macOS shows them. `linux.rs` has the same functions.

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::process::Info;

/// `None` if there is no such process, or only its zombie.
pub fn info(pid: u32) -> Option<Info> {
    let pid = Pid::from_u32(pid);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
    let process = system.process(pid).filter(|process| process.status() != ProcessStatus::Zombie)?;
    Some(Info {
        name: process.name().to_string_lossy().into_owned(),
        parent: process.parent().map_or(0, Pid::as_u32),
        started: process.start_time(),
    })
}

/// There are no pid namespaces, and a start time is a date that no later boot repeats.
pub fn realm() -> u64 {
    0
}
