//! A keeper: the parent of one job at a time.
//!
//! - It holds only what a crash of the supervisor would lose: parenthood, the exit status, the
//!   deadline, the descriptors and a copy of the record. It never reads output.
//! - It is a subreaper, so the job's processes are exactly its descendants, and having no child
//!   proves that none is left.
//! - It leads the job's session, so the job's own exit hangs nothing up, and Ctrl+Z works.
//! - It has one thread, and never blocks on the supervisor.

mod exec;
mod run;
mod sweep;
pub mod wire;
pub mod zygote;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

pub use exec::out_of_processes;
use run::Run;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use wire::{Answer, CheckIn, Exec, Order, Slot};

use crate::job::life::{Pressure, Progress};
use crate::paths::Paths;
use crate::protocol::frame::{Inbox, Outbox};
use crate::protocol::preamble::{self, Purpose};
use crate::startup::{self, Lock};
use crate::sys::signal::{self, Children};
use crate::sys::socket::Patience;

/// How long an orphaned keeper waits between tries to reach a supervisor.
const FIRST_RETRY: Duration = Duration::from_millis(5);
const LAST_RETRY: Duration = Duration::from_secs(5);

type Slots = BTreeMap<Slot, OwnedFd>;

struct Link {
    socket: OwnedFd,
    inbox: Inbox,
    outbox: Outbox,
}

impl Link {
    fn new(socket: OwnedFd) -> Self {
        Self { socket, inbox: Inbox::default(), outbox: Outbox::default() }
    }
}

struct Keeper<'a> {
    paths: &'a Paths,
    link: Option<Link>,
    /// Since when it has been without a supervisor's word, and when to try for one next.
    orphaned: Option<(Instant, Instant)>,
    slots: Slots,
    exec: Option<Box<Exec>>,
    record: Option<Vec<u8>>,
    run: Option<Run>,
    reported: Option<Progress>,
}

fn main(paths: &Paths, link: OwnedFd, roll: OwnedFd) -> io::Result<()> {
    rustix::thread::set_name(c"shx-keeper")?;
    rustix::process::setsid()?;
    crate::sys::limits::prefer_latency();
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    signal::treat_children(Children::Awaited);
    let children = signal::child_events()?;
    let mut keeper = Keeper {
        paths,
        link: Some(Link::new(link)),
        orphaned: None,
        slots: Slots::from([(Slot::Roll, roll)]),
        exec: None,
        record: None,
        run: None,
        reported: None,
    };
    while keeper.is_needed() {
        let [child, link, gate] = keeper.wait(&children);
        if child {
            let _ = rustix::io::read(&children, &mut [0; 256]);
        }
        // First, so that a command that has already exited is not taken to have been stopped.
        if let Some(run) = &mut keeper.run {
            run.attend(gate);
        }
        if link && keeper.listen().is_err() {
            keeper.lose_supervisor();
        }
        keeper.seek_supervisor();
        if keeper.speak().is_err() {
            keeper.lose_supervisor();
        }
    }
    Ok(())
}

impl Keeper<'_> {
    fn is_needed(&self) -> bool {
        self.link.is_some()
            || self.record.is_some()
            || self.run.as_ref().is_some_and(Run::is_being_stopped)
    }

    /// Sleeps, and says which of the children, the supervisor and the sandbox's gate want attention.
    fn wait(&self, children: &OwnedFd) -> [bool; 3] {
        let link = self.link.as_ref().map(|link| {
            let unsent =
                if link.outbox.unsent().is_empty() { PollFlags::empty() } else { PollFlags::OUT };
            PollFd::new(&link.socket, PollFlags::IN | unsent)
        });
        let gate = self
            .run
            .as_ref()
            .and_then(Run::gate)
            .map(|gate| PollFd::from_borrowed_fd(gate, PollFlags::IN));
        let watched = [Some(PollFd::new(children, PollFlags::IN)), link, gate];
        let mut fds: Vec<_> = watched.iter().flatten().cloned().collect();
        let retry = self
            .orphaned
            .filter(|_| self.link.is_none() && self.record.is_some())
            .map(|(_, retry)| retry);
        let alarm = self.run.as_ref().and_then(Run::alarm).into_iter().chain(retry).min();
        let timeout = alarm.and_then(|alarm| {
            Timespec::try_from(alarm.saturating_duration_since(Instant::now())).ok()
        });
        let _ = poll(&mut fds, timeout.as_ref());
        let mut woken = fds.iter().map(|fd| !fd.revents().is_empty());
        watched.map(|fd| fd.is_some() && woken.next() == Some(true))
    }

    fn listen(&mut self) -> io::Result<()> {
        let Some(mut link) = self.link.take() else { return Ok(()) };
        match link.inbox.fill(link.socket.as_fd(), Patience::Never) {
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
        while let Some(order) = link.inbox.take()? {
            self.orphaned = None;
            self.obey(order, &mut link)?;
        }
        link.inbox.trim();
        self.link = Some(link);
        Ok(())
    }

    fn obey(&mut self, order: Order, link: &mut Link) -> io::Result<()> {
        match (order, &mut self.run) {
            (Order::Hold(slot), _) => drop(self.slots.insert(slot, link.inbox.take_fd()?)),
            (Order::Close(slot), _) => drop(self.slots.remove(&slot)),
            (Order::Assign(exec), _) => self.exec = Some(exec),
            (Order::Remember, _) => self.record = Some(link.inbox.payload().to_vec()),
            (Order::Start { run, deadline }, last) => {
                // The last run gives up its terminal before the next takes one.
                (*last, self.reported) = (None, None);
                *last =
                    self.exec.as_ref().map(|exec| Run::start(run, exec, &mut self.slots, deadline));
            }
            (Order::Stop { grace }, Some(run)) => run.stop(Pressure::Order, grace),
            (Order::Signal { signal, reach }, Some(run)) => run.signal(signal, reach),
            (Order::Stop { .. } | Order::Signal { .. }, None) => {}
            (Order::Probe, run) => {
                link.outbox.push(&Answer::Waiting(run.as_ref().is_some_and(Run::is_waiting)), &[])
            }
            (Order::Release, _) => {
                (self.run, self.exec, self.record, self.reported) = (None, None, None, None);
                self.slots.retain(|slot, _| matches!(slot, Slot::Roll | Slot::Binary));
            }
        }
        Ok(())
    }

    fn speak(&mut self) -> io::Result<()> {
        let Some(link) = &mut self.link else { return Ok(()) };
        // Only the latest report matters, so none is queued behind another.
        if let Some((run, exec)) =
            self.run.as_ref().zip(self.exec.as_ref()).filter(|_| link.outbox.unsent().is_empty())
            && self.reported.as_ref() != Some(&run.progress)
        {
            let (keeper, progress) = (std::process::id(), run.progress.clone());
            link.outbox
                .push(&Answer::Report { keeper, mark: exec.mark, run: run.number, progress }, &[]);
            self.reported = Some(run.progress.clone());
        }
        let queued = !link.outbox.unsent().is_empty();
        match link.outbox.flush(link.socket.as_fd(), Patience::Never) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
            // A supervisor that is gone may have left orders, and reading them ends in its end of file.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            Ok(()) if queued => self.speak(),
            flushed => flushed,
        }
    }

    fn lose_supervisor(&mut self) {
        self.link = None;
        self.orphaned.get_or_insert((Instant::now(), Instant::now()));
        if let Some(run) = self.run.as_mut().filter(|_| self.record.is_none()) {
            run.stop(Pressure::Order, Duration::ZERO);
        }
    }

    /// Checks in with a new supervisor, and starts one if nobody else is doing so.
    fn seek_supervisor(&mut self) {
        let now = Instant::now();
        let due = self
            .orphaned
            .filter(|&(_, retry)| retry <= now && self.link.is_none() && self.record.is_some());
        let Some((since, _)) = due else { return };
        self.orphaned = Some((since, now + ((now - since) / 4).clamp(FIRST_RETRY, LAST_RETRY)));
        match startup::connect(self.paths) {
            Ok(Some(socket)) => self.link = self.check_in(socket).ok(),
            Ok(None) => {
                if let Some(lock) =
                    Lock::open(self.paths).ok().filter(|lock| lock.claim().unwrap_or(false))
                {
                    exec::supervisor(self.paths, &lock, self.slots.get(&Slot::Binary));
                }
            }
            Err(_) => {}
        }
    }

    fn check_in(&mut self, socket: OwnedFd) -> io::Result<Link> {
        let (exec, record) =
            self.exec.as_ref().zip(self.record.as_ref()).ok_or(io::ErrorKind::NotFound)?;
        let mut link = Link::new(socket);
        let mut slots = Vec::new();
        for (&slot, fd) in self.slots.range(..=Slot::Input) {
            link.outbox.push_fd(fd.try_clone()?);
            slots.push(slot);
        }
        self.reported = self.run.as_ref().map(|run| run.progress.clone());
        let run = self.run.as_ref().map_or(0, |run| run.number);
        link.outbox.push_raw(&preamble::write(Purpose::Keeper));
        link.outbox.push_raw(&[wire::VERSION]);
        link.outbox.push(
            &CheckIn { exec: Exec::clone(exec), run, progress: self.reported.clone(), slots },
            record,
        );
        Ok(link)
    }
}
