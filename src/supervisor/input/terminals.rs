//! Several real terminals, and a job that believes it has one.
//!
//! The terminal last typed at, attached or resized leads: the job has its size, and hears its
//! answers alone. With none attached, or a leader that has stalled, the job's screen answers.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use super::{Inlet, inlet_of, resize};
use crate::supervisor::job::Job;
use crate::supervisor::{Supervisor, Task};
use crate::terminal::Size;

/// How long a terminal has to answer before it is taken to have stalled.
const STALLED: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Terminals {
    leader: Cell<Option<Id>>,
    /// Gives the screen's answers, unless a terminal speaks first.
    standby: RefCell<Option<Task>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Id {
    Client(u64),
    Screen,
}

/// Takes what the job's screen would answer to its latest output.
pub fn answer(job: &Job, answers: Vec<u8>) {
    let Some(&last) = answers.last() else { return };
    let Ok(inlet) = inlet_of(job) else { return };
    // A job that asks without reading the answers gets no more than its terminal holds.
    let write = move |inlet: &Inlet| {
        let _ = rustix::io::write(&inlet.fd, &answers);
    };
    if job.terminals.get() == 0 || inlet.terminals.leader.get() == Some(Id::Screen) {
        return write(&inlet);
    }
    // Every terminal reports its cursor and its attributes. Silence on the rest means nothing.
    if matches!(last, b'R' | b'c') {
        let waiting = Rc::downgrade(&inlet);
        inlet.terminals.standby.replace(Some(Task::spawn(async move {
            tokio::time::sleep(STALLED).await;
            if let Some(inlet) = waiting.upgrade() {
                inlet.terminals.leader.set(Some(Id::Screen));
                write(&inlet);
            }
        })));
    }
}

/// A client's terminal, for as long as it shows the job.
pub struct Terminal<'a> {
    supervisor: Supervisor,
    job: &'a Rc<Job>,
    id: Id,
    size: Size,
}

impl<'a> Terminal<'a> {
    pub fn join(supervisor: Supervisor, job: &'a Rc<Job>, size: Size) -> Self {
        let terminal = Self { supervisor, job, id: Id::Client(crate::sys::random()), size };
        job.terminals.update(|count| count + 1);
        terminal.lead();
        terminal
    }

    fn inlet(&self) -> Option<Rc<Inlet>> {
        inlet_of(self.job).ok()
    }

    fn leader(&self) -> Option<Id> {
        self.inlet()?.terminals.leader.get()
    }

    fn lead(&self) {
        self.inlet().inspect(|inlet| inlet.terminals.leader.set(Some(self.id)));
        resize(self.supervisor, self.job, self.size);
    }

    pub fn lead_if_vacant(&self) {
        if self.inlet().is_some() && self.leader().is_none() {
            self.lead();
        }
    }

    /// Notes that the terminal has sent something, and says whether the job is to get it.
    pub fn speaks(&self, is_answer: bool) -> bool {
        if !is_answer {
            self.lead();
        }
        let is_heard = self.leader().is_none_or(|leader| leader == self.id);
        if let Some(inlet) = self.inlet().filter(|_| is_heard) {
            inlet.terminals.standby.take();
        }
        is_heard
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.job.terminals.update(|count| count - 1);
        if let Some(inlet) = self.inlet().filter(|_| self.leader() == Some(self.id)) {
            inlet.terminals.leader.set(None);
            self.job.active.notify_waiters();
        }
    }
}
