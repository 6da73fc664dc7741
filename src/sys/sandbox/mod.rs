//! The sandbox's system calls that have no safe form.

mod listener;

use std::ffi::CStr;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::{io, ptr};

pub use listener::{Answer, Call, Listener};
use rustix::thread::{UnshareFlags, unshare_unsafe};

/// The version of the kernel's Landlock interface.
pub fn landlock_abi() -> io::Result<u8> {
    const LANDLOCK_CREATE_RULESET_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel expects a null pointer, and reads no memory.
    let version = checked(unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            ptr::null::<u8>(),
            0_usize,
            LANDLOCK_CREATE_RULESET_VERSION,
        )
    })?;
    Ok(u8::try_from(version).unwrap_or(u8::MAX))
}

pub fn unshare_mounts() -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table could invalidate anything.
    Ok(unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?)
}

pub fn unshare_user_and_mounts() -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table could invalidate anything.
    Ok(unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?)
}

/// Makes the mount at `path` in `dir`, and all mounts beneath it, read-only.
pub fn make_read_only(dir: BorrowedFd<'_>, path: &CStr) -> io::Result<()> {
    let attr = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    // SAFETY: `path` is terminated, and `attr` is valid for reads of the size given.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            dir.as_raw_fd(),
            path.as_ptr(),
            flags,
            &raw const attr,
            size_of_val(&attr),
        )
    })
    .map(drop)
}

fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
