//! The zygote: a small process that forks keepers, because the supervisor is too large to fork
//! and executing a binary for each job is too slow.
//!
//! Its stdin is a socket on which each byte comes with one end of a new keeper's socket. Its stdout
//! is the roll.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use super::wire::Answer;
use crate::paths::Paths;
use crate::protocol::frame::Outbox;
use crate::sys::process::{self, Side};
use crate::sys::signal::{self, Children};
use crate::sys::socket::{self, Patience};

pub fn main(paths: &Paths) -> io::Result<()> {
    // Keepers inherit all this. Only SIGKILL and SIGSTOP reach them, and a job starts from defaults.
    signal::block_all();
    signal::restore_defaults();
    signal::treat_children(Children::Discarded);
    rustix::thread::set_name(c"shx-zygote")?;
    // It takes descriptor 3, so that none of a job's descriptors can be in a channel's way.
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let requests = io::stdin().as_fd().try_clone_to_owned()?;
    let roll = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;

    let mut links = VecDeque::new();
    while socket::receive(requests.as_fd(), &mut [0], &mut links, Patience::Block)?.bytes > 0 {
        let Some(link) = links.pop_front() else { continue };
        match process::fork() {
            Ok(Side::Parent) => {}
            Ok(Side::Child) => {
                drop(requests);
                process::exit_now(super::main(paths, link, roll).is_err().into());
            }
            Err(error) => refuse(&link, &error),
        }
    }
    Ok(())
}

fn refuse(link: &OwnedFd, error: &io::Error) {
    let mut outbox = Outbox::default();
    outbox.push(&Answer::Unborn(crate::sys::reason(error)), &[]);
    let _ = outbox.flush(link.as_fd(), Patience::Never);
}
