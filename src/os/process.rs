//! Which processes there are, and whether they still live.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rustix::process::{Pid, getppid, getsid, test_kill_process};

use super::kernel;
use crate::model::Process;

pub(super) struct Info {
    pub name: String,
    pub parent: u32,
    pub started: u64,
}

static REALM: LazyLock<u64> = LazyLock::new(kernel::realm);

pub fn identify(pid: u32) -> Option<Process> {
    kernel::info(pid).map(|info| Process { pid, started: info.started, realm: *REALM })
}

/// Whether this process can see `process` at all. One in another container or boot can only be waited out.
pub fn is_visible(process: Process) -> bool {
    process.realm == *REALM
}

/// Whether the process is known to have ended.
pub fn is_dead(process: Process) -> bool {
    is_visible(process) && identify(process.pid) != Some(process)
}

/// A far cheaper [`is_dead`] that misses zombies and reused pids.
pub fn is_absent(process: Process) -> bool {
    let pid = i32::try_from(process.pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH)) && is_visible(process)
}

/// The leader of this process's session.
pub fn session_leader() -> Option<Process> {
    identify(getsid(None).ok()?.as_raw_nonzero().get().unsigned_abs())
}

fn lineage() -> impl Iterator<Item = (Process, Info)> {
    let look_up =
        |pid: u32| kernel::info(pid).map(|info| (Process { pid, started: info.started, realm: *REALM }, info));
    let parent = getppid().and_then(|pid| look_up(pid.as_raw_nonzero().get().unsigned_abs()));
    std::iter::successors(parent, move |(_, info)| look_up(info.parent)).take(64)
}

/// This process's parent, grandparent, and so on.
pub fn ancestors() -> impl Iterator<Item = Process> {
    lineage().map(|(process, _)| process)
}

/// The program that started this hook, through however many shells.
pub fn hook_runner() -> Option<u32> {
    let is_shell = |name: &str| matches!(name, "sh" | "bash" | "dash" | "zsh" | "fish" | "ksh" | "env");
    lineage().find(|(_, info)| !is_shell(&info.name)).map(|(process, _)| process.pid)
}

/// A process that holds none of the hook's pipes and does not die with its process group.
pub fn detached(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).current_dir("/")
}
