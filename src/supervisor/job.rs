//! A job in memory: its record, its output, and the live things attached to it.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use tokio::sync::Notify;

use super::capture::Source;
use super::errand::Errand;
use super::input::Inlet;
use super::link::Link;
use super::{Supervisor, Task, until};
use crate::inspect::{self, Usage};
use crate::job::life::Life;
use crate::job::{JobId, JobInfo, Record, Streams};
use crate::keeper::wire::{Exec, Order};
use crate::output::{Output, Segments};
use crate::terminal::Screen;

/// How much output is replayed to rebuild a screen that an earlier supervisor knew.
const REPLAYED: u64 = 512 << 10;

pub struct Job {
    pub id: JobId,
    pub record: RefCell<Record>,
    pub output: RefCell<Output<'static>>,
    /// Holds the environment, so it is lost with the supervisor once the job is over.
    pub exec: RefCell<Option<Rc<Exec>>>,
    /// All that a job has only until it is over.
    pub live: RefCell<Option<Box<Live>>>,
    /// How many real terminals show it and answer its queries.
    pub terminals: Cell<u32>,
    /// Counts the clients that have held it in the foreground, so a late one cannot undo its successor.
    pub seats: Cell<u32>,
    /// Its record has changed, or its keeper has answered.
    pub changed: Notify,
    /// As `changed`, and also when it has written something.
    pub active: Notify,
    /// Its foreground reader has caught up or gone.
    pub relieved: Notify,
}

pub struct Live {
    pub keeper: Rc<Link>,
    pub keeper_pid: Option<u32>,
    pub _listening: Task,
    pub sources: Vec<(Rc<Source>, Task)>,
    pub inlet: Option<Rc<Inlet>>,
    pub screen: Option<Box<Screen>>,
    pub errand: Option<(Errand, Task)>,
    /// Some processes outlived the latest attempt to kill them.
    pub has_survivors: bool,
    pub watch: inspect::Watch,
    pub waiting: Waiting,
}

/// Whether the job is blocked on its input, which only its keeper can see.
#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    Unknown,
    Asked,
    Known(bool),
}

impl Job {
    pub fn new(supervisor: Supervisor, record: Record, segments: Segments) -> Rc<Self> {
        Rc::new(Self {
            id: record.id,
            output: RefCell::new(Output::new(
                &supervisor.storage,
                record.id,
                segments,
                record.output_bytes,
            )),
            record: RefCell::new(record),
            exec: RefCell::default(),
            live: RefCell::default(),
            terminals: Cell::new(0),
            seats: Cell::new(0),
            changed: Notify::new(),
            active: Notify::new(),
            relieved: Notify::new(),
        })
    }

    pub fn life(&self) -> Ref<'_, Life> {
        Ref::map(self.record.borrow(), |record| &record.life)
    }

    pub fn end(&self) -> u64 {
        self.output.borrow().end()
    }

    /// The command of its readiness check, whole, for as long as its environment is held.
    pub fn check(&self) -> Option<crate::job::Command> {
        self.exec.borrow().as_ref()?.check.clone()
    }

    pub fn has_terminal(&self) -> bool {
        self.record.borrow().spec.streams == Streams::Terminal
    }

    /// `None` once the job is over, and until a new supervisor has met its keeper.
    pub fn with_live<T>(&self, act: impl FnOnce(&mut Live) -> T) -> Option<T> {
        self.live.borrow_mut().as_deref_mut().map(act)
    }

    pub fn keeper(&self) -> Option<Rc<Link>> {
        self.with_live(|live| live.keeper.clone())
    }

    pub fn keeper_pid(&self) -> Option<u32> {
        self.with_live(|live| live.keeper_pid).flatten()
    }

    pub fn order(&self, order: &Order) {
        self.with_live(|live| live.keeper.post(order));
    }

    pub fn notify(&self) {
        self.changed.notify_waiters();
        self.active.notify_waiters();
    }

    pub async fn until(&self, holds: impl Fn(&Life) -> bool) {
        until(&self.changed, || holds(&self.life()).then_some(())).await;
    }

    pub fn pin(&self, offset: Option<u64>) {
        self.output.borrow_mut().pin(offset);
        self.relieved.notify_waiters();
    }

    /// A terminal job's screen, rebuilt from its output if none is being kept.
    pub fn with_screen<T>(&self, act: impl FnOnce(&mut Screen) -> T) -> T {
        let rebuild = || {
            let (record, output) = (self.record.borrow(), self.output.borrow());
            let mut screen = Box::new(Screen::new(record.size));
            let from = output.end().saturating_sub(REPLAYED).max(record.run_offset);
            screen.feed(&output.bytes(from, output.end()), &mut Vec::new());
            screen
        };
        match self.live.borrow_mut().as_deref_mut() {
            Some(live) => act(live.screen.get_or_insert_with(rebuild)),
            None => act(&mut rebuild()),
        }
    }

    /// What its processes use now.
    pub fn sample(&self, supervisor: Supervisor) -> Usage {
        let sample = |live: &mut Live| {
            let sample = supervisor.sampler.borrow_mut().sample(live.keeper_pid?, &mut live.watch);
            if sample.changed {
                live.waiting = Waiting::Unknown;
            }
            Some(sample.usage)
        };
        self.with_live(sample).flatten().unwrap_or_default()
    }

    /// The job object, without looking at its processes.
    pub fn info(&self) -> JobInfo {
        self.info_with(Usage::default())
    }

    pub fn info_with(&self, usage: Usage) -> JobInfo {
        let (record, output) = (self.record.borrow(), self.output.borrow());
        JobInfo {
            output_bytes: output.end(),
            dropped_bytes: output.dropped(),
            waiting_for_input: record.life.is_running()
                && self.with_live(|live| live.waiting) == Some(Waiting::Known(true)),
            keeper_pid: self.keeper_pid(),
            ..JobInfo::new(&record, usage)
        }
    }
}
