//! Processes as macOS shows them. `linux.rs` has the same functions.

use std::mem::MaybeUninit;

use super::process::Info;
use crate::model::Process;

/// `None` if there is no such process, or it may not be inspected, as none outside a Seatbelt sandbox may from within.
pub fn info(pid: u32) -> Option<Info> {
    let info = bsd_info(pid.try_into().ok()?)?;
    let name: Vec<u8> = info.pbi_comm.iter().map(|byte| byte.cast_unsigned()).take_while(|byte| *byte != 0).collect();
    Some(Info {
        name: String::from_utf8_lossy(&name).into_owned(),
        is_zombie: info.pbi_status == libc::SZOMB,
        parent: Some(info.pbi_ppid),
        started: info.pbi_start_tvsec,
    })
}

#[allow(unsafe_code, reason = "the crates that wrap this call list all processes first, or need bindgen")]
fn bsd_info(pid: libc::c_int) -> Option<libc::proc_bsdinfo> {
    const WITH_ZOMBIES: u64 = 1;
    const SIZE: libc::c_int = size_of::<libc::proc_bsdinfo>() as libc::c_int;
    let mut info = MaybeUninit::<libc::proc_bsdinfo>::uninit();
    // SAFETY: the buffer has room for the `SIZE` bytes that the call may write.
    let written =
        unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, WITH_ZOMBIES, info.as_mut_ptr().cast(), SIZE) };
    // SAFETY: the kernel has written all of it, and it holds only integers.
    (written == SIZE).then(|| unsafe { info.assume_init() })
}

pub fn session_leader() -> Option<u32> {
    Some(rustix::process::getsid(None).ok()?.as_raw_nonzero().get().unsigned_abs())
}

/// There are no pid namespaces, and a start time is a date that no later boot repeats.
pub fn realm() -> u64 {
    0
}

pub fn outer_pid(_: Process) -> Option<u32> {
    None
}

pub fn sees_inner_realms() -> bool {
    false
}
