//! Unix sockets in the job's temporary directory and nowhere else, before Landlock ABI 9.
//!
//! An address lies in the job's memory, where another thread can change it after any check. So the
//! job never holds a socket that could connect: it is given half of a pair, which is connected
//! already. When it binds or connects that, the keeper does so with a new socket, and exchanges them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError,
};
use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use crate::sandbox::open_exactly;
use crate::sys::sandbox::{Answer, Call};

/// How long a blocking connect waits for room in the server's queue. The keeper waits with it.
const PATIENCE: Duration = Duration::from_millis(500);

/// Answers socket(2).
pub fn create(call: &Call) -> Result<Answer, Errno> {
    let kind = call.args[1] as i32;
    // A datagram socket names an address with each message.
    if kind & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK) != libc::SOCK_STREAM {
        return Err(Errno::PERM);
    }
    let flags = socket_flags(kind & libc::SOCK_NONBLOCK != 0);
    let (file, _) = rustix::net::socketpair(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    Ok(Answer::Give { file, close_on_exec: kind & libc::SOCK_CLOEXEC != 0 })
}

/// Answers bind(2) and connect(2).
pub fn address(call: &Call, temp: &Path) -> Result<Answer, Errno> {
    let Some(path) = path_of(call) else { return Ok(Answer::Proceed) };
    let number = call.args[0] as u32;
    let status = status_of(call.thread, number).ok_or(Errno::BADF)?;
    let flags = socket_flags(status.contains(OFlags::NONBLOCK));
    let file = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    let name = path.strip_prefix(temp).map_err(|_| Errno::ACCESS)?;
    let temp = open_exactly(temp).map_err(|_| Errno::NOENT)?;
    match call.number {
        libc::SYS_bind => listen(&file, &temp, &path)?,
        _ => connect(&file, &temp, name)?,
    }
    Ok(Answer::Replace { number, file, close_on_exec: status.contains(OFlags::CLOEXEC) })
}

/// A socket that is only bound could still connect, so it listens from the start.
fn listen(socket: &OwnedFd, temp: &OwnedFd, path: &Path) -> Result<(), Errno> {
    // Binding goes by the full path, which the job may read back, and in which it may plant a link.
    // Landlock holds for one thread, so the keeper itself stays free.
    let confine = || -> Result<_, RulesetError> {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::MakeSock)?
            .create()?
            .add_rule(PathBeneath::new(temp, AccessFs::MakeSock))?
            .restrict_self()
    };
    let bind = || {
        confine().map_err(|_| Errno::ACCESS)?;
        rustix::net::bind(socket, &SocketAddrUnix::new(path)?)
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().spawn_scoped(scope, bind).map_err(|_| Errno::AGAIN)?;
        thread.join().unwrap_or(Err(Errno::IO))
    })?;
    rustix::net::listen(socket, libc::SOMAXCONN)
}

fn connect(socket: &OwnedFd, temp: &OwnedFd, name: &Path) -> Result<(), Errno> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let server = rustix::fs::openat2(temp, name, flags, Mode::empty(), ResolveFlags::BENEATH)
        .map_err(|errno| if errno == Errno::XDEV { Errno::ACCESS } else { errno })?;
    let address = SocketAddrUnix::new(format!("/proc/self/fd/{}", server.as_raw_fd()))?;
    set_socket_timeout(socket, Timeout::Send, Some(PATIENCE))?;
    rustix::net::connect(socket, &address)?;
    set_socket_timeout(socket, Timeout::Send, None)
}

/// The absolute path in the call's address, if that is a Unix one. An abstract name reads as `/`.
fn path_of(call: &Call) -> Option<PathBuf> {
    let mut buffer = [0; size_of::<libc::sockaddr_un>()];
    let address = buffer.get_mut(..call.args[2] as u32 as usize)?;
    let memory = File::open(format!("/proc/{}/mem", call.thread)).ok()?;
    memory.read_exact_at(address, call.args[1]).ok()?;
    let name = address.strip_prefix(&(libc::AF_UNIX as libc::sa_family_t).to_ne_bytes())?;
    Some(match name.split(|&byte| byte == 0).next()? {
        [] => PathBuf::from("/"),
        name => {
            let cwd = fs::read_link(format!("/proc/{}/cwd", call.thread)).ok()?;
            cwd.join(OsStr::from_bytes(name))
        }
    })
}

fn status_of(thread: u32, descriptor: u32) -> Option<OFlags> {
    let info = fs::read_to_string(format!("/proc/{thread}/fdinfo/{descriptor}")).ok()?;
    let octal = info.lines().find_map(|line| line.strip_prefix("flags:"))?;
    u32::from_str_radix(octal.trim(), 8).ok().map(OFlags::from_bits_retain)
}

fn socket_flags(nonblocking: bool) -> SocketFlags {
    if nonblocking { SocketFlags::CLOEXEC | SocketFlags::NONBLOCK } else { SocketFlags::CLOEXEC }
}
