//! What is forgotten, and in which order, to stay within the limits.

use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use super::Supervisor;
use super::job::Job;
use crate::config::Limits;
use crate::units::Timestamp;

/// Memory for the environments of finished jobs, which `restart` needs.
const ENVIRONMENTS: [usize; 2] = [256 << 10, 4 << 20];

/// The finished jobs, oldest first. Foreground runs have a shelf of their own, so that thousands of
/// them never push out a background job.
#[derive(Default)]
pub struct Shelves([Shelf; 2]);

const FOREGROUND: usize = 0;
const BACKGROUND: usize = 1;

#[derive(Default)]
struct Shelf {
    jobs: VecDeque<Rc<Job>>,
    environments: VecDeque<(Weak<Job>, usize)>,
    environment_bytes: usize,
}

impl Shelves {
    pub fn add(&mut self, job: &Rc<Job>) {
        let kind = if job.record.borrow().foreground.is_some() { FOREGROUND } else { BACKGROUND };
        let shelf = &mut self.0[kind];
        shelf.jobs.push_back(job.clone());
        if let Some(size) = job.exec.borrow().as_ref().map(|exec| exec.size() + size_of::<Job>()) {
            shelf.environments.push_back((Rc::downgrade(job), size));
            shelf.environment_bytes += size;
        }
        while shelf.environment_bytes > ENVIRONMENTS[kind] && shelf.environments.len() > 1 {
            let Some((oldest, size)) = shelf.environments.pop_front() else { break };
            shelf.environment_bytes -= size;
            let is_latest = |job: &Rc<Job>| {
                !shelf.environments.iter().any(|(later, _)| later.as_ptr() == Rc::as_ptr(job))
            };
            if let Some(oldest) =
                oldest.upgrade().filter(|job| job.life().is_over() && is_latest(job))
            {
                oldest.exec.take();
            }
        }
    }

    pub fn remove(&mut self, job: &Job) {
        // The oldest of a shelf is by far the likeliest.
        let shelves = if job.record.borrow().foreground.is_some() {
            [FOREGROUND, BACKGROUND]
        } else {
            [BACKGROUND, FOREGROUND]
        };
        shelves.into_iter().find_map(|kind| {
            let jobs = &mut self.0[kind].jobs;
            jobs.remove(jobs.iter().position(|other| other.id == job.id)?)
        });
    }

    pub fn background(&self) -> impl DoubleEndedIterator<Item = &Rc<Job>> {
        self.0[BACKGROUND].jobs.iter()
    }

    /// The next job that the limits have no room for.
    fn surplus(&self, limits: &Limits, now: Timestamp) -> Option<Rc<Job>> {
        let most = limits.finished_jobs;
        // However many background jobs there are, the latest foreground runs stay readable.
        let room = [most.saturating_sub(self.0[BACKGROUND].jobs.len()).max(most / 10), most];
        self.0.iter().zip(room).find_map(|(shelf, room)| {
            let oldest = shelf.jobs.iter().find(|job| !job.output.borrow().is_pinned())?;
            let age = now.since(oldest.life().outcome()?.at);
            let expired = limits.finished_age.0.is_some_and(|limit| age > limit);
            (shelf.jobs.len() > room || expired).then(|| oldest.clone())
        })
    }
}

pub fn enforce(supervisor: Supervisor) {
    let (limits, now) = (supervisor.storage.limits.get(), Timestamp::now());
    let surplus = || supervisor.registry.borrow().shelves.surplus(&limits, now);
    while let Some(job) = surplus() {
        forget(supervisor, &job);
    }
    make_room(supervisor, 0);
}

/// The output goes first: a crash in between then leaves a record, and not files that nobody owns.
pub fn forget(supervisor: Supervisor, job: &Job) {
    job.output.borrow_mut().erase();
    supervisor.journal.borrow_mut().forget(job.id);
    supervisor.registry.borrow_mut().remove(job);
}

/// Drops output until `more` bytes fit under the total: that of finished jobs, then of the largest.
pub fn make_room(supervisor: Supervisor, more: usize) {
    let fits = || supervisor.storage.has_room_for(more);
    if fits() {
        return;
    }
    let registry = supervisor.registry.borrow();
    for job in registry.shelves.0.iter().flat_map(|shelf| &shelf.jobs) {
        while job.output.borrow_mut().shed() {
            if fits() {
                return;
            }
        }
    }
    let mut live: Vec<_> = registry.live().collect();
    while !fits() {
        live.sort_by_cached_key(|job| job.output.borrow().disk_bytes());
        if !live.iter().rev().any(|job| job.output.borrow_mut().shed()) {
            return;
        }
    }
}
