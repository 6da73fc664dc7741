//! The resident supervisor: it owns all that keeps changing.
//!
//! - It has one thread, and no `RefCell` borrow is ever held across an await.
//! - It may be killed between any two system calls. Whatever matters is by then in the journal, in
//!   a spool or with a keeper, and `recovery` finds it there. So a panic simply ends the process.
//! - It never forks once it runs, and with nothing to do it never wakes.

mod boot;
mod capture;
mod connection;
mod control;
mod diagnose;
mod errand;
mod gate;
mod goal;
mod input;
mod job;
mod keepers;
mod launch;
mod link;
mod listener;
mod logout;
mod query;
mod recovery;
mod registry;
mod retention;
mod side;
mod streams;
mod task;
mod watch;

use std::cell::{Cell, RefCell};
use std::future::Future;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;
use std::time::Duration;

pub use boot::{Arrival, main};
use tokio::sync::{Notify, broadcast};

use crate::config::{self, Config};
use crate::inspect::Sampler;
use crate::job::JobInfo;
use crate::output::Storage;
use crate::paths::Paths;
use crate::startup::Lock;
use crate::store::journal::Journal;
use crate::store::{Ids, Log};
use crate::sys::limits::ResourceLimits;
use crate::units::Timestamp;

/// There is one, and it lives as long as the process.
type Supervisor = &'static Shared;

struct Shared {
    paths: Paths,
    lock: Lock,
    log: Log,
    arrival: Arrival,
    started_at: Timestamp,
    /// The most that a job can be granted.
    ceiling: ResourceLimits,
    settings: RefCell<Option<(FileIdentity, Settings)>>,
    storage: Storage,
    journal: RefCell<Journal>,
    ids: RefCell<Ids>,
    registry: RefCell<registry::Registry>,
    keepers: keepers::Pool,
    gate: gate::Gate,
    sampler: RefCell<Sampler>,
    enlarged_pipes: Cell<usize>,
    events: broadcast::Sender<(Timestamp, Box<JobInfo>)>,
    stage: Cell<Stage>,
    clients: Cell<Clients>,
    /// What went wrong at the start, for `daemon status`.
    problems: RefCell<Vec<String>>,
    /// The stage, the number of clients or the number of live jobs has changed.
    changed: Notify,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Clients wait, since not every keeper has checked in.
    Recovering,
    Serving,
    Closing,
}

#[derive(Clone, Copy, Default)]
struct Clients {
    now: usize,
    ever: bool,
}

type Settings = Result<Rc<Config>, config::Error>;

/// Changes when a file is edited or replaced.
type FileIdentity = Option<(u64, u64, i64, i64)>;

impl Shared {
    /// The settings as they are now. While the file is faulty, its last good limits stay in force.
    fn settings(&self) -> Settings {
        let identity = self
            .paths
            .config
            .metadata()
            .ok()
            .map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
        let mut settings = self.settings.borrow_mut();
        settings.take_if(|(read, _)| *read != identity);
        let (_, config) = settings
            .get_or_insert_with(|| (identity, Config::load(&self.paths.config).map(Rc::new)));
        config.clone().inspect(|config| self.storage.limits.set(config.limits))
    }
}

/// A task that ends when this is dropped.
struct Task(tokio::task::JoinHandle<()>);

impl Task {
    fn spawn(future: impl Future<Output = ()> + 'static) -> Self {
        Self(tokio::task::spawn_local(future))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Waits until `check` gives something, asking again at each notification.
async fn until<T>(notify: &Notify, mut check: impl FnMut() -> Option<T>) -> T {
    loop {
        match check() {
            Some(found) => return found,
            None => notify.notified().await,
        }
    }
}

/// `None` if the limit passes first.
async fn within<T>(limit: Option<Duration>, future: impl Future<Output = T>) -> Option<T> {
    match limit {
        Some(limit) => tokio::time::timeout(limit, future).await.ok(),
        None => Some(future.await),
    }
}
