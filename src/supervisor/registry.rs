//! Every job, and which one a user means.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::gate::Peer;
use super::job::Job;
use super::retention::Shelves;
use crate::job::{Failure, FailureKind, JobId, JobRef, Mark, Name, OsText};
use crate::protocol::{Selection, Via};

#[derive(Default)]
pub struct Registry {
    all: BTreeMap<JobId, Rc<Job>>,
    /// Those that are not over. The rest are on the shelves.
    live: BTreeMap<JobId, Rc<Job>>,
    marks: HashMap<Mark, JobId>,
    pub shelves: Shelves,
}

/// A name reaches into other projects only for reading.
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Read,
    Change,
}

impl Registry {
    /// Adds a job, or files it anew after it has become over or live.
    pub fn file(&mut self, job: &Rc<Job>) {
        if self.all.insert(job.id, job.clone()).is_some() && self.live.remove(&job.id).is_none() {
            self.shelves.remove(job);
        }
        self.marks.insert(job.record.borrow().mark, job.id);
        if job.life().is_over() {
            self.shelves.add(job);
        } else {
            self.live.insert(job.id, job.clone());
        }
    }

    pub fn remove(&mut self, job: &Job) {
        self.all.remove(&job.id);
        self.marks.remove(&job.record.borrow().mark);
        if self.live.remove(&job.id).is_none() {
            self.shelves.remove(job);
        }
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Rc<Job>> + ExactSizeIterator {
        self.all.values()
    }

    pub fn live(&self) -> impl ExactSizeIterator<Item = &Rc<Job>> {
        self.live.values()
    }

    pub fn get(&self, id: JobId) -> Option<Rc<Job>> {
        self.all.get(&id).cloned()
    }

    pub fn marked(&self, mark: Mark) -> Option<Rc<Job>> {
        self.get(*self.marks.get(&mark)?)
    }

    /// The live jobs of a project under a name: one that has not ended, and any that only left processes.
    pub fn holders(&self, project: &OsText, name: &Name) -> Vec<Rc<Job>> {
        self.live().filter(|job| is_named(job, name) && is_in(job, project)).cloned().collect()
    }

    pub fn resolve(
        &self,
        peer: &Peer,
        wanted: &JobRef,
        intent: Intent,
    ) -> Result<Rc<Job>, Failure> {
        let unknown = || {
            FailureKind::NoSuchJob
                .because(format!("there is no job {wanted}; `shx ls --all` lists them"))
        };
        let name = match wanted {
            JobRef::Id(id) => {
                return self.get(*id).filter(|job| can_see(peer, job)).ok_or_else(unknown);
            }
            JobRef::Name(name) => name,
        };
        // In each project, the name means a job that is running, or else the latest.
        let mut named: Vec<_> =
            self.all().filter(|job| is_named(job, name) && can_see(peer, job)).collect();
        named.sort_by_key(|job| (job.life().outcome().is_none(), job.life().occupied, job.id));
        let mut meant: BTreeMap<_, _> = named
            .into_iter()
            .map(|job| (job.record.borrow().spec.project.0.clone(), job))
            .collect();
        if let Some(job) = meant.remove(&peer.caller.project.0) {
            return Ok(job.clone());
        }
        match (meant.values().next(), meant.len(), intent) {
            (None, ..) => Err(unknown()),
            (Some(&job), 1, Intent::Read) => Ok(job.clone()),
            _ => {
                let others: Vec<_> = meant
                    .iter()
                    .map(|(project, job)| format!("{} in {}", job.id, project.display()))
                    .collect();
                Err(FailureKind::NoSuchJob.because(format!(
                    "no job is named {name} in this project; give an id: {}",
                    others.join(", ")
                )))
            }
        }
    }

    /// The jobs named, or else those in the selection's range that `applies` to.
    pub fn select(
        &self,
        peer: &Peer,
        selection: &Selection,
        applies: fn(&Job) -> bool,
    ) -> Result<Vec<Rc<Job>>, Failure> {
        let in_range = |job: &Job| match selection {
            Selection::Project => is_in(job, &peer.caller.project),
            _ => can_see(peer, job),
        };
        match selection {
            Selection::Jobs(jobs) => {
                jobs.iter().map(|job| self.resolve(peer, job, Intent::Change)).collect()
            }
            _ => Ok(self.all().filter(|job| in_range(job) && applies(job)).cloned().collect()),
        }
    }
}

pub fn can_see(peer: &Peer, job: &Job) -> bool {
    peer.caller.via != Via::Mcp || is_in(job, &peer.caller.project)
}

fn is_in(job: &Job, project: &OsText) -> bool {
    job.record.borrow().spec.project == *project
}

fn is_named(job: &Job, name: &Name) -> bool {
    job.record.borrow().spec.name.as_ref() == Some(name)
}
