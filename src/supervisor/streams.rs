//! The pipes, terminal and channel of a run: making them, and taking them over from a keeper.

use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::rc::Rc;

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::pipe::{PipeFlags, pipe_with};

use super::input::Inlet;
use super::job::Job;
use super::keepers::hold;
use super::{Supervisor, capture};
use crate::job::{Failure, Input, Streams};
use crate::keeper::wire::Slot;
use crate::output::Stream;
use crate::sys::{pipe, pty, socket};

/// Past this many jobs, pipes start small. A user gets 1,024 of the usual size, and after that
/// every program of theirs gets tiny ones.
const CROWD: usize = 100;
const SMALL_PIPE: usize = 4 << 10;

/// Makes the descriptors for a new run, and queues them for the keeper.
pub fn open(supervisor: Supervisor, job: &Rc<Job>) -> Result<(), Failure> {
    let Some(keeper) = job.keeper() else { return Ok(()) };
    capture::drain(job);
    job.with_live(|live| (live.sources, live.inlet, live.screen) = Default::default());
    {
        let mut record = job.record.borrow_mut();
        record.run_offset = job.end();
        record.notes.clear();
    }
    let made = make(supervisor, job).and_then(|fds| {
        for (slot, fd) in fds.iter().filter(|(slot, _)| *slot <= Slot::Input) {
            attach(supervisor, job, *slot, fd.try_clone()?)?;
        }
        Ok(fds)
    });
    for (slot, fd) in
        made.map_err(|error| Failure::cannot("open the job's input and output", &error))?
    {
        hold(&keeper, slot, fd);
    }
    Ok(())
}

fn make(supervisor: Supervisor, job: &Job) -> io::Result<Vec<(Slot, OwnedFd)>> {
    let record = job.record.borrow();
    let (streams, open) = (record.spec.streams, record.spec.input == Input::Open);
    let mut fds = Vec::new();
    if streams == Streams::Terminal {
        let pty::Pty { master, slave } = pty::open(record.size.rows, record.size.cols)?;
        if open {
            fds.push((Slot::Stdin, slave.try_clone()?));
        }
        fds.extend([(Slot::Output, master), (Slot::Terminal, slave)]);
    }
    let pipes = [
        (streams != Streams::Terminal, Slot::Output, Slot::Stdout),
        (streams == Streams::Split, Slot::Errors, Slot::Stderr),
        (streams != Streams::Terminal && open, Slot::Input, Slot::Stdin),
    ];
    for (_, our_slot, its_slot) in pipes.into_iter().filter(|(wanted, ..)| *wanted) {
        let (reader, writer) = pipe_with(PipeFlags::CLOEXEC)?;
        if supervisor.registry.borrow().live().len() > CROWD {
            pipe::resize(&reader, SMALL_PIPE);
        }
        let (ours, its) = if our_slot == Slot::Input { (writer, reader) } else { (reader, writer) };
        fcntl_setfl(&ours, OFlags::NONBLOCK)?;
        fds.extend([(our_slot, ours), (its_slot, its)]);
    }
    if record.spec.repl.is_some() {
        fds.push((Slot::Channel, socket::listen(&channel_path(supervisor, job))?.into()));
    }
    Ok(fds)
}

/// Starts using one of the supervisor's ends.
pub fn attach(supervisor: Supervisor, job: &Rc<Job>, slot: Slot, fd: OwnedFd) -> io::Result<()> {
    let fd = Rc::new(fd);
    if slot == Slot::Input || job.has_terminal() {
        let inlet = Inlet::new(fd.clone(), job.has_terminal());
        job.with_live(|live| live.inlet = Some(Rc::new(inlet)));
    }
    match slot {
        Slot::Output => capture::start(supervisor, job, fd, Stream::Stdout),
        Slot::Errors => capture::start(supervisor, job, fd, Stream::Stderr),
        _ => Ok(()),
    }
}

/// Frees what a job that is over no longer needs.
pub fn close(supervisor: Supervisor, job: &Job) {
    job.output.borrow_mut().close();
    if job.record.borrow().spec.repl.is_some() {
        let _ = std::fs::remove_file(channel_path(supervisor, job));
    }
}

pub fn channel_path(supervisor: Supervisor, job: &Job) -> PathBuf {
    supervisor.paths.runtime().join(format!("{}.channel", job.id))
}
