//! Processes as Linux shows them. `macos.rs` has the same functions.

use std::os::unix::ffi::OsStrExt;

use gix::bstr::ByteSlice;

use super::files::read_small;
use super::process::Info;
use crate::model::digest;

/// `None` if there is no such process, or only its zombie.
pub fn info(pid: u32) -> Option<Info> {
    let stat = read_small(format!("/proc/{pid}/stat")).ok()?;
    // The program's name stands in parentheses and may hold anything.
    let (head, tail) = stat.rsplit_once_str(") ")?;
    let fields: Vec<&str> = tail.to_str().ok()?.split(' ').collect();
    if matches!(*fields.first()?, "Z" | "X") {
        return None;
    }
    Some(Info {
        name: head.split_once_str("(")?.1.to_str_lossy().into_owned(),
        parent: fields.get(1)?.parse().ok()?,
        // In ticks since boot, so that a clock that is set does not change it.
        started: fields.get(19)?.parse().ok()?,
    })
}

pub fn realm() -> u64 {
    let boot = read_small("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    digest(&[&boot, namespace.as_os_str().as_bytes()].concat())
}
