//! Where keepers come from: a few spares, and the zygote that forks more.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::rc::Rc;

use crate::sys::watched::Watched;
use tokio::io::Interest;
use tokio::task::spawn_local;

use super::Supervisor;
use super::link::Link;
use crate::job::Failure;
use crate::keeper::wire::{Answer, Order, Slot};
use crate::paths::Paths;
use crate::startup::{self, Lock};
use crate::sys::signal::Process;
use crate::sys::socket::{self, Patience};

const MOST_SPARES: usize = 4;

pub struct Pool {
    pub roll: Lock,
    zygote: RefCell<Option<OwnedFd>>,
    spares: RefCell<Vec<Rc<Link>>>,
}

impl Pool {
    pub fn new(paths: &Paths) -> io::Result<Self> {
        let roll = Lock::open(paths)?;
        roll.open_roll()?;
        Ok(Self { roll, zygote: RefCell::default(), spares: RefCell::default() })
    }

    /// An idle keeper. Orders can be sent at once, even if it is still being forked.
    pub fn take(&self, paths: &Paths) -> Result<Rc<Link>, Failure> {
        while let Some(spare) = self.spares.borrow_mut().pop() {
            let is_alive = spare.pull().is_ok();
            let was_born = !matches!(spare.inbox().take(), Ok(Some(Answer::Unborn(_))));
            if is_alive && was_born {
                return Ok(spare);
            }
        }
        self.fork(paths).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => {
                crate::keeper::out_of_processes(&crate::sys::reason(&error))
            }
            _ => Failure::cannot("start a keeper for the job", &error),
        })
    }

    /// Takes back a keeper whose job is over. One too many exits when its socket closes.
    pub fn release(&self, keeper: Rc<Link>) {
        keeper.post(&Order::<()>::Release);
        let mut spares = self.spares.borrow_mut();
        if spares.len() < MOST_SPARES && keeper.backlog() == 0 {
            spares.push(keeper);
        }
    }

    /// Gives an earlier supervisor's keeper what this one's own were born with.
    pub fn enrol(&self, keeper: &Link) -> io::Result<()> {
        hold(keeper, Slot::Roll, self.roll.0.try_clone()?.into());
        hold(keeper, Slot::Binary, File::open(startup::OWN_BINARY)?.into());
        Ok(())
    }

    fn fork(&self, paths: &Paths) -> io::Result<Rc<Link>> {
        let (ours, theirs) = socket::pair()?;
        let ask = |zygote: &OwnedFd| {
            socket::send(zygote.as_fd(), &[0], &[theirs.as_fd()], Patience::Never)
        };
        let mut zygote = self.zygote.borrow_mut();
        if zygote.as_ref().is_none_or(|zygote| ask(zygote).is_err()) {
            ask(zygote.insert(self.start_zygote(paths)?))?;
        }
        Link::new(ours).map(Rc::new)
    }

    fn start_zygote(&self, paths: &Paths) -> io::Result<OwnedFd> {
        let (ours, theirs) = socket::pair()?;
        let [name, arguments @ ..] = startup::arguments(startup::ZYGOTE, paths);
        let mut command = Command::new(startup::OWN_BINARY);
        command
            .arg0(name)
            .args(arguments)
            .stdin(theirs)
            .stdout(self.roll.0.try_clone()?)
            .stderr(Stdio::null());
        let mut child = command.spawn()?;
        spawn_local(async move {
            exit_of(child.id()).await;
            child.try_wait()
        });
        Ok(ours)
    }
}

/// Forks the next job's keeper, once a client has gone and nobody waits for the cores.
pub fn replenish(supervisor: Supervisor) {
    let pool = &supervisor.keepers;
    let has_run_jobs = pool.zygote.borrow().is_some();
    if has_run_jobs
        && pool.spares.borrow().is_empty()
        && supervisor.stage.get() == super::Stage::Serving
    {
        let spare = pool.fork(&supervisor.paths);
        pool.spares.borrow_mut().extend(spare);
    }
}

pub fn hold(keeper: &Link, slot: Slot, fd: OwnedFd) {
    keeper.outbox().push_fd(fd);
    keeper.queue(&Order::<()>::Hold(slot));
}

/// Returns when a process has exited, or at once if there is none.
pub async fn exit_of(pid: u32) {
    if let Ok(process) =
        Process::open(pid).and_then(|process| Watched::new(process.0, Interest::READABLE))
    {
        let _ = process.readable().await;
    }
}
