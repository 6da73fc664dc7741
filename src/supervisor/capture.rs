//! Moving what a job writes into its output.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::time::Duration;

use crate::sys::watched::Watched;
use tokio::io::Interest;

use super::job::Job;
use super::{Supervisor, Task, retention, task, until, within};
use crate::keeper::wire::{Order, Slot};
use crate::output::Stream;
use crate::sys::signal::Signal;
use crate::sys::{pipe, reason};
use crate::units::Timestamp;

/// A busy pipe is enlarged, since each wake-up then moves more; a few at a time, for the user's quota.
const LARGE_PIPE: usize = 512 << 10;
const MOST_ENLARGED: usize = 16;
const QUIET: Duration = Duration::from_secs(1);
/// A terminal gives 4 KiB a read; this many are stored in one write.
const TERMINAL_BATCH: usize = 64 << 10;
/// No more than this can have been waiting when a command exited, whatever its children go on writing.
const MOST_DRAINED: usize = 1 << 20;

pub struct Source {
    supervisor: Supervisor,
    fd: Watched,
    stream: Stream,
    /// The size that the pipe had before it was enlarged.
    usual_size: Cell<Option<usize>>,
}

pub fn start(
    supervisor: Supervisor,
    job: &Rc<Job>,
    fd: Rc<OwnedFd>,
    stream: Stream,
) -> io::Result<()> {
    let fd = Watched::new(fd, Interest::READABLE)?;
    let source = Rc::new(Source { supervisor, fd, stream, usual_size: Cell::new(None) });
    let capturing = Task::spawn(capture(job.clone(), source.clone()));
    job.with_live(|live| live.sources.push((source, capturing)));
    Ok(())
}

async fn capture(job: Rc<Job>, source: Rc<Source>) {
    let mut has_written = false;
    loop {
        let has_grown = source.usual_size.get().is_some() || (has_written && job.has_terminal());
        let Some(ready) = within(has_grown.then_some(QUIET), source.fd.readable()).await else {
            source.shrink();
            job.with_live(|live| live.screen.as_mut().map(|screen| screen.rest()));
            has_written = false;
            continue;
        };
        let Ok(mut ready) = ready else { return };
        until(&job.relieved, || (!job.output.borrow().is_backed_up()).then_some(())).await;
        match source.pull(&job) {
            0 if ready.ready().is_read_closed() => return source.shrink(),
            0 => ready.clear_ready(),
            // One flooding job must not keep the others waiting.
            _ => {
                has_written = true;
                tokio::task::yield_now().await;
            }
        }
    }
}

/// Takes all that the job has written so far, whether or not its reader is ready for it.
pub fn drain(job: &Job) {
    let sources = job.with_live(|live| {
        live.sources.iter().map(|(source, _)| source.clone()).collect::<Vec<_>>()
    });
    for source in sources.unwrap_or_default() {
        let mut left =
            if job.has_terminal() { MOST_DRAINED } else { pipe::unread(source.fd.get_ref()) };
        while left > 0 {
            left = match source.pull(job) {
                0 => 0,
                pulled => left.saturating_sub(pulled),
            };
        }
    }
}

/// As `drain`, for a reader that wants to be up to date but must not lift the brake on the job.
pub fn catch_up(job: &Job) {
    if !job.output.borrow().is_backed_up() {
        drain(job);
    }
}

/// Closes the reading end of a stream, so that the job's next write to it raises SIGPIPE.
pub fn stop_reading(job: &Job, stream: Stream) {
    if job.has_terminal() {
        return job
            .order(&Order::Signal { signal: Signal::PIPE, reach: crate::protocol::Reach::Group });
    }
    drain(job);
    job.with_live(|live| live.sources.retain(|(source, _)| source.stream != stream));
    job.order(&Order::Close(if stream == Stream::Stdout { Slot::Output } else { Slot::Errors }));
}

impl Source {
    /// Takes some of what is waiting, and says how much.
    fn pull(&self, job: &Job) -> usize {
        let pulled = if job.has_terminal() { self.pull_terminal(job) } else { self.pull_pipe(job) };
        if pulled > 0 {
            let fault = job.output.borrow().fault().map(reason);
            if let Some(fault) = fault {
                report_fault(job, &fault);
            }
            job.active.notify_waiters();
        }
        pulled
    }

    fn pull_pipe(&self, job: &Job) -> usize {
        let fd = self.fd.get_ref();
        let unread = pipe::unread(fd);
        if unread == 0 {
            return 0;
        }
        self.enlarge_if_busy(unread);
        retention::make_room(self.supervisor, unread);
        job.output
            .borrow_mut()
            .absorb(fd.as_fd(), unread, self.stream, Timestamp::now())
            .unwrap_or(0)
    }

    fn pull_terminal(&self, job: &Job) -> usize {
        let mut bytes = Vec::with_capacity(TERMINAL_BATCH);
        while bytes.len() < TERMINAL_BATCH
            && rustix::io::read(self.fd.get_ref(), rustix::buffer::spare_capacity(&mut bytes))
                .is_ok_and(|read| read > 0)
        {}
        if bytes.is_empty() {
            return 0;
        }
        let mut answers = Vec::new();
        // Before the output grows, or a screen that is rebuilt now would get these bytes twice.
        job.with_screen(|_| {});
        retention::make_room(self.supervisor, bytes.len());
        job.output.borrow_mut().append(&bytes, self.stream, Timestamp::now());
        job.with_screen(|screen| screen.feed(&bytes, &mut answers));
        super::input::answer(job, answers);
        bytes.len()
    }

    fn enlarge_if_busy(&self, unread: usize) {
        const SMALLEST_PIPE: usize = 4 << 10;
        let enlarged = &self.supervisor.enlarged_pipes;
        if unread < SMALLEST_PIPE
            || self.usual_size.get().is_some()
            || enlarged.get() >= MOST_ENLARGED
        {
            return;
        }
        let size = rustix::pipe::fcntl_getpipe_size(self.fd.get_ref()).unwrap_or(usize::MAX);
        if unread >= size / 4 && size < LARGE_PIPE && pipe::resize(self.fd.get_ref(), LARGE_PIPE) {
            self.usual_size.set(Some(size));
            enlarged.update(|count| count + 1);
        }
    }

    fn shrink(&self) {
        if let Some(size) = self.usual_size.take() {
            pipe::resize(self.fd.get_ref(), size);
            self.supervisor.enlarged_pipes.update(|count| count - 1);
        }
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        self.shrink();
    }
}

/// With the spool behind, only the keeper's copy of the record can tell the next supervisor how
/// much output there was.
fn report_fault(job: &Job, fault: &str) {
    job.record.borrow_mut().note(format!(
        "its output could not be stored ({fault}), so only the latest was kept, in memory"
    ));
    if job.keeper().is_some_and(|keeper| keeper.backlog() == 0) {
        task::remember(job);
    }
}
