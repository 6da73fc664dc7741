//! The supervisor's process: how it starts, hands over and ends.
//!
//! Its stdin is the lock, already claimed. Its stdout is read by whoever started it, and carries
//! nothing but the reason why it could not start.

use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;

use futures_util::StreamExt;
use rustix::fs::Mode;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use tokio::sync::{Notify, broadcast};
use tokio::task::{LocalSet, spawn_local};

use super::{Shared, Stage, Supervisor, keepers, listener, logout, recovery, task, until};
use crate::config::Limits;
use crate::output::Storage;
use crate::paths::{Paths, create_private_dir};
use crate::startup::{self, Lock};
use crate::store::journal::Journal;
use crate::store::{Ids, Log};
use crate::sys::limits::{self, ResourceLimits};
use crate::sys::process::{self, Side};
use crate::sys::signal;
use crate::units::Timestamp;

const EVENTS_KEPT: usize = 512;
/// How long a supervisor that no client has ever wanted outlives its last job.
const UNWANTED: Duration = Duration::from_secs(3);

/// How the last supervisor went.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// Between two steps, with nothing in hand.
    Handover,
    Unknown,
}

impl Arrival {
    pub const HANDOVER: &str = "handover";
}

pub fn main(paths: Paths, arrival: Arrival) -> io::Result<()> {
    detach()?;
    let lock = Lock(File::from(io::stdin().as_fd().try_clone_to_owned()?));
    if !lock.claim().unwrap_or(false) || !listener::is_at(&lock.0, &paths.lock()) {
        return Err(io::Error::other("the supervisor starts by itself; use `shx daemon start`"));
    }
    crate::sys::inspect::check_kernel()?;
    secure(&paths.state)?;
    create_private_dir(&paths.runtime())?;
    // Without it jobs still run, from their rings.
    let _ = create_private_dir(&paths.output());
    let log = Log(paths.log());
    crash_on_panic(log.clone());
    logout::outlive(&log);

    let (journal, contents) = Journal::open(&paths.state)?;
    let supervisor: Supervisor = Box::leak(Box::new(Shared {
        lock,
        log,
        arrival,
        started_at: Timestamp::now(),
        ceiling: ResourceLimits::current(),
        settings: RefCell::default(),
        storage: Storage::new(paths.output(), Limits::default()),
        journal: RefCell::new(journal),
        ids: RefCell::new(Ids::open(&paths.state)),
        registry: RefCell::default(),
        keepers: keepers::Pool::new(&paths)?,
        gate: Default::default(),
        sampler: RefCell::default(),
        enlarged_pipes: Cell::new(0),
        events: broadcast::Sender::new(EVENTS_KEPT),
        stage: Cell::new(Stage::Recovering),
        clients: Cell::default(),
        problems: RefCell::default(),
        changed: Notify::new(),
        paths,
    }));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    LocalSet::new().block_on(&runtime, async {
        let mut signals = signal_hook_tokio::Signals::new([SIGTERM, SIGINT, SIGHUP, SIGXFSZ])?;
        let _ = supervisor.settings();
        recovery::load(supervisor, contents);
        listener::start(supervisor)?;
        let null = File::options().read(true).write(true).open("/dev/null")?;
        rustix::stdio::dup2_stdin(&null)?;
        rustix::stdio::dup2_stdout(null)?;
        supervisor.log.say(format_args!(
            "started {} as pid {}",
            env!("CARGO_PKG_VERSION"),
            std::process::id()
        ));
        spawn_local(recovery::call_the_roll(supervisor));
        spawn_local(leave_if_unwanted(supervisor));
        // SIGXFSZ is caught so that a file-size limit reads as a failed write.
        while let Some(SIGHUP | SIGXFSZ) = signals.next().await {}
        exit(supervisor, "a signal")
    })
}

/// Sheds what came from the first caller: session, descriptors, directory, signals and limits.
fn detach() -> io::Result<()> {
    process::close_inherited();
    if process::fork()? == Side::Parent {
        process::exit_now(0);
    }
    rustix::process::setsid()?;
    rustix::thread::set_name(c"shx-supervisor")?;
    std::env::set_current_dir("/")?;
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
    limits::reset_scheduling();
    limits::prefer_latency();
    signal::unblock_all();
    signal::treat_children(signal::Children::Awaited);
    limits::raise();
    Ok(())
}

fn secure(state: &Path) -> io::Result<()> {
    let dir = state.metadata()?;
    if dir.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other(format!(
            "{} belongs to another user (uid {})",
            state.display(),
            dir.uid()
        )));
    }
    if dir.mode() & 0o077 != 0 {
        fs::set_permissions(state, fs::Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// A task that died alone would leave its job unattended, and a new supervisor mends everything.
fn crash_on_panic(log: Log) {
    let main = std::thread::current().id();
    std::panic::set_hook(Box::new(move |panic| {
        log.say(panic);
        if std::thread::current().id() == main {
            process::exit_now(101);
        }
    }));
}

/// When the machine shuts down, keepers restart the supervisor that was just told to stop. It stores
/// their jobs' statuses, and must then not hold the shutdown up.
async fn leave_if_unwanted(supervisor: Supervisor) {
    let is_idle = || supervisor.registry.borrow().live().len() == 0;
    while !supervisor.clients.get().ever {
        until(&supervisor.changed, || is_idle().then_some(())).await;
        tokio::time::sleep(UNWANTED).await;
        if is_idle()
            && !supervisor.clients.get().ever
            && supervisor.journal.borrow().fault().is_none()
        {
            exit(supervisor, "no jobs and no clients");
        }
    }
}

/// Leaves any live job to its keeper, which will start another supervisor.
pub(super) fn exit(supervisor: Supervisor, why: &str) -> ! {
    put_in_order(supervisor);
    supervisor.log.say(format_args!("stopped: {why}"));
    process::exit_now(0)
}

/// Becomes `binary`, which then adopts the keepers as it would after a crash.
pub(super) fn hand_over(supervisor: Supervisor, binary: &Path) -> ! {
    put_in_order(supervisor);
    let [name, arguments @ ..] = startup::arguments(startup::SUPERVISOR, &supervisor.paths);
    let error = supervisor.lock.0.try_clone().map_or_else(
        |error| error,
        |lock| {
            std::process::Command::new(binary)
                .arg0(name)
                .args(arguments)
                .arg(Arrival::HANDOVER)
                .stdin(lock)
                .exec()
        },
    );
    // A failed exec leaves SIGPIPE as it was set for the new program.
    exit(supervisor, &format!("cannot hand over: {error}"))
}

fn put_in_order(supervisor: Supervisor) {
    let jobs: Vec<_> = supervisor.registry.borrow().all().cloned().collect();
    // A last try for whatever the disk has been refusing.
    jobs.iter().for_each(|job| job.output.borrow_mut().close());
    jobs.iter().filter(|job| job.keeper().is_some()).for_each(|job| task::save(supervisor, job));
    task::compact(supervisor);
    supervisor.ids.borrow_mut().settle();
}
