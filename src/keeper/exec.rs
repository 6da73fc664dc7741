//! The two things that a keeper starts: its job, and a supervisor when there is none.

use std::ffi::{CStr, CString, OsStr};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::fs::Mode;
use rustix::process::Pid;

use super::wire::Exec;
use crate::job::{Context, Failure, FailureKind};
use crate::paths::Paths;
use crate::protocol::frame;
use crate::sandbox::{self, Gate, Profile};
use crate::startup::{self, Lock};
use crate::sys::process::{self, Birth, Complaint, Image, SpawnError};
use crate::sys::{limits, reason};

/// The first byte of a complaint. An errno follows it, or the sandbox's own words.
const DIRECTORY: u8 = 1;
const SET_UP: u8 = 2;
const SANDBOX: u8 = 3;

fn c_string(text: impl AsRef<OsStr>) -> Result<CString, Failure> {
    CString::new(text.as_ref().as_encoded_bytes())
        .map_err(|_| Failure::new("a command cannot hold a zero byte"))
}

/// Starts the job with `descriptors` as 0 to 3. Where one is missing, 0 to 2 are /dev/null.
pub fn job(
    exec: &Exec,
    descriptors: [Option<&OwnedFd>; 4],
    terminal: Option<&OwnedFd>,
) -> Result<(Pid, Option<Gate>), Failure> {
    let (program, cwd) = (c_string(&exec.program)?, c_string(&exec.cwd)?);
    let arguments = exec.arguments.iter().map(c_string).collect::<Result<Vec<_>, _>>()?;
    let unprotected = |error| Failure::cannot("set up the sandbox", &error);
    let profile: Option<Profile> =
        exec.sandbox.as_deref().map(frame::decode).transpose().map_err(unprotected)?;
    let layout = profile.as_ref().map(Profile::layout).transpose();
    let layout = layout.map_err(|error| Failure::new(error.to_string()))?;
    let gate = layout.as_ref().map(Gate::open).transpose().map_err(unprotected)?.flatten();
    if let Some(terminal) = terminal {
        rustix::process::ioctl_tiocsctty(terminal)
            .map_err(|errno| Failure::cannot("take a terminal", &errno.into()))?;
    }

    let prepare = |complaint: &Complaint| {
        let step = |stage: u8, result: io::Result<()>| {
            result
                .map_err(|error| complaint.say(&[stage, error.raw_os_error().unwrap_or(0) as u8]))
                .ok()
        };
        step(SET_UP, rustix::process::setpgid(None, None).map_err(Into::into))?;
        if let Some(terminal) = terminal {
            step(
                SET_UP,
                rustix::termios::tcsetpgrp(terminal, rustix::process::getpid()).map_err(Into::into),
            )?;
        }
        for (number, fd) in (0..).zip(descriptors) {
            step(SET_UP, fd.map_or(Ok(()), |fd| process::install(fd.as_fd(), number)))?;
        }
        limits::set_mark(Some(exec.mark.0));
        if let Some(Err(error)) =
            layout.as_ref().map(|layout| sandbox::enter(layout, gate.as_ref()))
        {
            complaint.say(&[&[SANDBOX], error.to_string().as_bytes()].concat());
            return None;
        }
        step(DIRECTORY, rustix::process::chdir(cwd.as_c_str()).map_err(Into::into))?;
        step(SET_UP, inherit(&exec.context))
    };
    let image = Image {
        program: &program,
        arguments: &arguments.iter().map(CString::as_c_str).collect::<Vec<_>>(),
        environment: &exec.context.environment.entries().collect::<Vec<_>>(),
    };
    match process::spawn(&image, Birth::Borrowing, &prepare) {
        Ok(pid) => Ok((pid, gate)),
        Err(error) => Err(explain(error, exec)),
    }
}

fn inherit(context: &Context) -> io::Result<()> {
    rustix::process::umask(Mode::from_bits_truncate(context.umask));
    context.limits.apply()?;
    // An ordinary user can only get nicer, and a job that cannot is still worth running.
    let _ = rustix::process::setpriority_process(None, context.niceness);
    Ok(())
}

fn explain(error: SpawnError, exec: &Exec) -> Failure {
    let program = exec.program.lossy();
    let errno = |byte: u8| io::Error::from_raw_os_error(byte.into());
    match error {
        SpawnError::Fork(error) => out_of_processes(&reason(&error)),
        SpawnError::Exec(error) if error.kind() != io::ErrorKind::NotFound => {
            FailureKind::NotExecutable
                .because(format!("cannot execute {program}: {}", reason(&error)))
        }
        SpawnError::Exec(_)
            if program.contains('/') && exec.cwd.path().join(exec.program.path()).exists() =>
        {
            FailureKind::NotExecutable
                .because(format!("cannot execute {program}: its interpreter was not found"))
        }
        SpawnError::Exec(_) => {
            FailureKind::NotFound.because(format!("command not found: {program}"))
        }
        SpawnError::Preparation(said) => match said[..] {
            [DIRECTORY, byte] => {
                Failure::cannot(format_args!("enter {}", exec.cwd.lossy()), &errno(byte))
            }
            [SET_UP, byte] => Failure::cannot("set up the job's process", &errno(byte)),
            _ => Failure::new(String::from_utf8_lossy(&said[1..])),
        },
    }
}

pub fn out_of_processes(reason: &str) -> Failure {
    Failure::new(format!("cannot create a process: {reason}; end some, or raise `ulimit -u`"))
}

/// Starts a supervisor from the last one's `binary`, outside this keeper's tree. A failure shows as
/// there still being none.
pub fn supervisor(paths: &Paths, lock: &Lock, binary: Option<&OwnedFd>) -> Option<Pid> {
    let program = binary.map_or(startup::OWN_BINARY.to_owned(), |binary| {
        format!("/proc/self/fd/{}", binary.as_raw_fd())
    });
    let arguments: Vec<_> =
        startup::arguments(startup::SUPERVISOR, paths).iter().flat_map(c_string).collect();
    let environment = Context::capture().environment;
    let image = Image {
        program: &c_string(program).ok()?,
        arguments: &arguments.iter().map(CString::as_c_str).collect::<Vec<&CStr>>(),
        environment: &environment.entries().collect::<Vec<_>>(),
    };
    process::spawn(&image, Birth::Sibling, &|_| process::install(lock.0.as_fd(), 0).ok()).ok()
}
