//! Processes as Linux shows them. `macos.rs` has the same functions.
//!
//! A process has a pid in its own pid namespace and another in each one around it. `/proc` goes by those of the
//! namespace that mounted it, which in Claude Code's sandbox is not the shell's.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gix::bstr::ByteSlice;

use super::files::{list, read_small};
use super::process::Info;
use crate::model::{Process, digest};

/// Whether `/proc` goes by the pids that this process knows.
static HAS_OWN_PIDS: LazyLock<bool> = LazyLock::new(|| {
    std::fs::read_link("/proc/self").is_ok_and(|own| own == Path::new(&std::process::id().to_string()))
});

static BOOT: LazyLock<Vec<u8>> = LazyLock::new(|| read_small("/proc/sys/kernel/random/boot_id").unwrap_or_default());

/// A process's directory in `/proc`.
struct Entry(PathBuf);

/// What `stat` says. Its pids are those of `/proc`.
struct Stat {
    info: Info,
    session: u32,
}

impl Entry {
    fn numbered(number: u32) -> Self {
        Self(format!("/proc/{number}").into())
    }

    fn own() -> Self {
        Self("/proc/self".into())
    }

    fn numbers() -> impl Iterator<Item = u32> {
        list(Path::new("/proc")).into_iter().filter_map(|dir| dir.file_name()?.to_str()?.parse().ok())
    }

    fn stat(&self) -> Option<Stat> {
        let stat = read_small(self.0.join("stat")).ok()?;
        // The program's name stands in parentheses and may hold anything.
        let (head, tail) = stat.rsplit_once_str(") ")?;
        let fields: Vec<&str> = tail.to_str().ok()?.split(' ').collect();
        let info = Info {
            name: head.split_once_str("(")?.1.to_str_lossy().into_owned(),
            is_zombie: matches!(*fields.first()?, "Z" | "X"),
            parent: fields.get(1)?.parse().ok(),
            // In ticks since boot, so that a clock that is set does not change it.
            started: fields.get(19)?.parse().ok()?,
        };
        Some(Stat { info, session: fields.get(3)?.parse().ok()? })
    }

    /// The pid that the process has in its own namespace.
    fn innermost_pid(&self) -> Option<u32> {
        let status = read_small(self.0.join("status")).ok()?;
        let pids = status.lines().find_map(|line| line.strip_prefix(b"NSpid:"))?;
        pids.fields().last()?.to_str().ok()?.parse().ok()
    }

    fn realm(&self) -> Option<u64> {
        let namespace = std::fs::read_link(self.0.join("ns/pid")).ok()?;
        Some(digest(&[&BOOT[..], namespace.as_os_str().as_bytes()].concat()))
    }
}

/// The pid by which this process knows the one that `/proc` gives this number, if it knows that one at all.
fn pid_of(number: u32) -> Option<u32> {
    if *HAS_OWN_PIDS {
        return (number != 0).then_some(number);
    }
    let entry = Entry::numbered(number);
    if entry.realm()? == realm() { entry.innermost_pid() } else { None }
}

/// `None` if there is no such process, or it may not be inspected.
pub fn info(pid: u32) -> Option<Info> {
    let number = if *HAS_OWN_PIDS { pid } else { Entry::numbers().find(|number| pid_of(*number) == Some(pid))? };
    let info = Entry::numbered(number).stat()?.info;
    Some(Info { parent: info.parent.and_then(pid_of), ..info })
}

/// `None` if the leader is outside this process's namespace.
pub fn session_leader() -> Option<u32> {
    pid_of(Entry::own().stat()?.session)
}

pub fn realm() -> u64 {
    Entry::own().realm().unwrap_or_default()
}

/// The pid by which this process knows one in a namespace below its own, if that still exists.
pub fn outer_pid(inner: Process) -> Option<u32> {
    let is_it = |entry: Entry| {
        entry.stat().is_some_and(|stat| stat.info.started == inner.started)
            && entry.innermost_pid() == Some(inner.pid)
            // A sandbox may hide a process's namespace, but not its pid and start time.
            && entry.realm().is_none_or(|realm| realm == inner.realm)
    };
    Entry::numbers().find(|number| is_it(Entry::numbered(*number)))
}

/// Whether [`outer_pid`] can see into the namespaces below this process's own.
pub fn sees_inner_realms() -> bool {
    *HAS_OWN_PIDS
}
