//! Which processes there are, and whether they still live.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustix::process::{Pid, getppid, test_kill_process};

use super::kernel;
use crate::model::Process;

pub(super) struct Info {
    pub name: String,
    pub is_zombie: bool,
    pub parent: Option<u32>,
    pub started: u64,
}

static REALM: LazyLock<u64> = LazyLock::new(kernel::realm);

/// A pid above the highest that any system gives out.
const NO_PID: u32 = i32::MAX.cast_unsigned();

/// The living process with this pid, if it may be inspected.
pub fn identify(pid: u32) -> Option<Process> {
    look_up(pid).map(|(process, _)| process)
}

fn look_up(pid: u32) -> Option<(Process, Info)> {
    let info = kernel::info(pid).filter(|info| !info.is_zombie)?;
    Some((Process { pid, started: info.started, realm: *REALM }, info))
}

/// Whether its pid means `process` here. One in another container or boot can only be waited out.
pub fn is_visible(process: Process) -> bool {
    process.realm == *REALM
}

/// Whether the process may exist although this one cannot inspect it, as a client is to a command in its sandbox.
pub fn is_hidden(process: Process) -> bool {
    !is_visible(process) || (kernel::info(process.pid).is_none() && !is_absent(process))
}

/// Whether the system says that the process has ended. One that is hidden has not.
pub fn is_dead(process: Process) -> bool {
    is_visible(process)
        && match kernel::info(process.pid) {
            Some(info) => info.is_zombie || info.started != process.started,
            None => is_absent(process),
        }
}

/// A far cheaper [`is_dead`] that misses zombies and reused pids.
pub fn is_absent(process: Process) -> bool {
    let pid = i32::try_from(process.pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH)) && is_visible(process)
}

/// A process that `starter` has started, as one that is visible from here even if it runs in a sandbox's pid namespace.
///
/// That takes a search through all processes, so the answer is worth keeping. If it has ended, so has the answer.
pub fn made_visible(process: Process, starter: Process) -> Process {
    if is_visible(process) || is_hidden(starter) || !kernel::sees_inner_realms() {
        return process;
    }
    Process { pid: kernel::outer_pid(process).unwrap_or(NO_PID), started: process.started, realm: *REALM }
}

/// The leader of this process's session.
pub fn session_leader() -> Option<Process> {
    identify(kernel::session_leader()?)
}

fn lineage() -> impl Iterator<Item = (Process, Info)> {
    let parent = getppid().and_then(|pid| look_up(pid.as_raw_nonzero().get().unsigned_abs()));
    std::iter::successors(parent, |(_, info)| look_up(info.parent?)).take(64)
}

/// This process's parent, grandparent, and so on.
pub fn ancestors() -> impl Iterator<Item = Process> {
    lineage().map(|(process, _)| process)
}

/// Bubblewrap, which is the first process of each sandbox that it makes.
const SANDBOX: &str = "bwrap";

/// The program that started this process, through however many shells, gits and guards.
fn starter() -> Option<(Process, Info)> {
    const GO_BETWEENS: [&str; 9] = ["sh", "bash", "dash", "zsh", "fish", "ksh", "env", "git", "git-lease"];
    lineage().find(|(_, info)| !GO_BETWEENS.contains(&info.name.as_str()))
}

/// The client that started this hook, unless that is outside the hook's sandbox.
pub fn hook_runner() -> Option<u32> {
    starter().filter(|(_, info)| info.name != SANDBOX).map(|(process, _)| process.pid)
}

/// Whether a sandbox was made for just this hook or command, as Copilot does. It ends with it, and may hide any folder.
pub fn has_own_sandbox() -> bool {
    starter().is_some_and(|(_, info)| info.name == SANDBOX)
}

/// A process that holds none of the hook's pipes and does not die with its process group.
pub fn detached(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).current_dir("/")
}

/// Wait for a child to end, or leave it running after `patience`.
pub fn wait_at_most(mut child: Child, patience: Duration) -> io::Result<()> {
    let start = Instant::now();
    while child.try_wait()?.is_none() && start.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}
