//! Creating processes. Everything here is for processes that have one thread and never start
//! another: the zygote, a keeper, and the supervisor before its runtime exists.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::{io, ptr};

use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::Pid;

use super::check;

#[derive(PartialEq)]
pub enum Side {
    Parent,
    Child,
}

pub fn fork() -> io::Result<Side> {
    // SAFETY: the caller has one thread (see the module), so no lock is held across the fork.
    Ok(if check(unsafe { libc::fork() })? == 0 { Side::Child } else { Side::Parent })
}

/// Ends a forked process without running its parent's exit handlers.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

/// Closes every descriptor past the standard three. Call it before opening anything.
pub fn close_inherited() {
    let open: Vec<i32> = std::fs::read_dir("/proc/self/fd")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for fd in open.into_iter().filter(|&fd| fd > 2) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(fd) };
    }
}

/// Makes the allocator give large blocks back when they are freed, which it stops doing by default
/// once it has seen one: freed rings would stay resident. And gives no thread an arena of its own,
/// which costs more to map than a short command's threads ever allocate.
pub fn tune_allocator() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets the allocator's parameters.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// How a new process relates to this one until it calls exec.
#[derive(Clone, Copy, PartialEq)]
pub enum Birth {
    /// It borrows this process's memory, which is quickest. Its preparation works on this heap, so
    /// it must free what it allocates.
    Borrowing,
    /// It gets a copy, and is a child of this process's parent, so a subreaper never inherits it.
    Sibling,
}

/// A program to execute. A name without a slash is looked up on the `PATH` in `environment`.
pub struct Image<'a> {
    pub program: &'a CStr,
    pub arguments: &'a [&'a CStr],
    pub environment: &'a [&'a CStr],
}

/// Tells the parent why a new process is giving up.
pub struct Complaint<'a>(BorrowedFd<'a>);

impl Complaint<'_> {
    pub fn say(&self, bytes: &[u8]) {
        let _ = rustix::io::write(self.0, bytes);
    }
}

pub enum SpawnError {
    Fork(io::Error),
    /// What the preparation said.
    Preparation(Vec<u8>),
    Exec(io::Error),
}

struct Plan<'a> {
    program: &'a CStr,
    arguments: Vec<*const c_char>,
    prepare: &'a dyn Fn(&Complaint) -> Option<()>,
    complaint: Complaint<'a>,
}

/// Opens a complaint that holds exec's errno; a preparation's never starts with this byte.
const EXEC_FAILED: u8 = 0;

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

/// Starts a process, and returns once it has called exec. `prepare` runs in it first.
pub fn spawn(
    image: &Image,
    birth: Birth,
    prepare: &dyn Fn(&Complaint) -> Option<()>,
) -> Result<Pid, SpawnError> {
    // Only the pages that are touched cost anything. execvp may copy the argument pointers here.
    const STACK_WORDS: usize = 1 << 18;

    extern "C" fn child(plan: *mut c_void) -> c_int {
        // SAFETY: `spawn` passes its own `Plan`, and is suspended until this process execs or exits.
        let plan = unsafe { &*plan.cast::<Plan>() };
        if (plan.prepare)(&plan.complaint).is_some() {
            super::signal::unblock_all();
            // SAFETY: the name is a C string, and the arguments a null-terminated array of them.
            unsafe { libc::execvp(plan.program.as_ptr(), plan.arguments.as_ptr()) };
            let errno = io::Error::last_os_error().raw_os_error().unwrap_or(0);
            plan.complaint.say(&[EXEC_FAILED, errno as u8]);
        }
        exit_now(127)
    }

    let pointers = |strings: &[&CStr]| -> Vec<_> {
        strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
    };
    let (hear, say) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)
        .map_err(|errno| SpawnError::Fork(errno.into()))?;
    let plan = Plan {
        program: image.program,
        arguments: pointers(image.arguments),
        prepare,
        complaint: Complaint(std::os::fd::AsFd::as_fd(&say)),
    };
    let environment = pointers(image.environment);
    let mut stack = Vec::<u128>::with_capacity(STACK_WORDS);
    let flags = libc::CLONE_VFORK
        | libc::SIGCHLD
        | match birth {
            Birth::Borrowing => libc::CLONE_VM,
            Birth::Sibling => libc::CLONE_PARENT,
        };
    // SAFETY: the only thread sleeps in `clone` for as long as the child uses the plan, the stack
    // and `environ`, which is put back before anything else can read it.
    let pid = unsafe {
        let own = environ;
        environ = environment.as_ptr();
        let top = stack.as_mut_ptr().add(STACK_WORDS);
        let pid = check(libc::clone(child, top.cast(), flags, (&raw const plan).cast_mut().cast()));
        environ = own;
        pid
    }
    .map_err(SpawnError::Fork)?;
    let mut said = [0; 1024];
    let length = rustix::io::read(&hear, &mut said).unwrap_or(0);
    match &said[..length] {
        [] => Ok(Pid::from_raw(pid).expect("clone returned a pid")),
        &[EXEC_FAILED, errno] => Err(SpawnError::Exec(io::Error::from_raw_os_error(errno.into()))),
        said => Err(SpawnError::Preparation(said.to_vec())),
    }
}

/// Makes `fd` descriptor `number` of a process that is about to exec.
pub fn install(fd: BorrowedFd, number: i32) -> io::Result<()> {
    // SAFETY: the process is about to be replaced, so whatever owned `number` never uses it again.
    check(unsafe { libc::dup2(fd.as_raw_fd(), number) }).map(drop)
}
