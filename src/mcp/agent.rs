//! What the server remembers of its client, and one call's turn at the supervisor.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use super::answer::{Answer, headline};
use super::arguments::Arguments;
use super::elicitation::Question;
use super::tether::Tether;
use crate::client::{Client, Result};
use crate::config::Config;
use crate::job::{Context, FailureKind, JobId, JobInfo, OsText};
use crate::paths::{project_of, working_directory};
use crate::protocol::{Request, Via};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const SPARE_CONNECTIONS: usize = 4;
const MOST_CURSORS: usize = 10_000;
/// Nobody is there to page through output, or to type a password for git.
const UNATTENDED: [(&str, &str); 3] =
    [("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_TERMINAL_PROMPT", "0")];

pub type Work = Box<dyn FnOnce(&mut Turn) -> Result<Step> + Send>;

pub enum Step {
    Done(Answer),
    Ask(Question),
}

impl From<Answer> for Step {
    fn from(answer: Answer) -> Self {
        Self::Done(answer)
    }
}

pub struct Agent {
    pub cwd: PathBuf,
    pub context: Context,
    /// From `--timeout`.
    patience: Option<Duration>,
    /// `max_timeout`, and when the file that it came from was changed.
    ceiling: Mutex<Option<(Option<SystemTime>, Option<Duration>)>>,
    template: Client,
    spare: Mutex<Vec<Client>>,
    memory: Mutex<Memory>,
}

/// It belongs to this conversation, so a person's `tail --new` or another agent takes nothing from it.
#[derive(Default)]
struct Memory {
    /// How much of each job's output the model has been given.
    cursors: BTreeMap<JobId, u64>,
    /// The jobs that it started, and whose end it has not been told of.
    running: BTreeSet<JobId>,
    /// Those among them that it never heard of, because the client gave up on the call.
    unheard: BTreeSet<JobId>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Agent {
    pub fn new(workdir: Option<&Path>, patience: Option<Duration>) -> Result<Self> {
        let cwd = working_directory(workdir)?;
        let mut template = Client::from_env()?;
        template.caller.via = Via::Mcp;
        template.caller.project = OsText::new(project_of(&cwd));
        let mut context = Context::capture();
        UNATTENDED.iter().for_each(|(name, value)| context.environment.set(name, value));
        let (ceiling, spare, memory) = Default::default();
        Ok(Self { cwd, context, patience, ceiling, template, spare, memory })
    }

    pub fn default_timeout(&self) -> Duration {
        self.patience.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// The longest that a call may wait.
    fn longest_timeout(&self) -> Option<Duration> {
        let file = &self.template.paths.config;
        let changed = file.metadata().and_then(|file| file.modified()).ok();
        let mut ceiling = lock(&self.ceiling);
        ceiling.take_if(|(read, _)| *read != changed);
        // The supervisor reports a broken file, and `wait` must work regardless.
        let load = || (changed, Config::load(file).unwrap_or_default().limits.max_timeout.0);
        ceiling.get_or_insert_with(load).1.into_iter().chain(self.patience).min()
    }

    pub fn take_turn(&self, tether: Tether, work: Work) -> Step {
        let client = lock(&self.spare).pop().unwrap_or_else(|| self.template.clone());
        let mut turn = Turn { agent: self, client, tether, notes: Vec::new() };
        let mut step = work(&mut turn).unwrap_or_else(|failure| Answer::failure(&failure).into());
        if let Step::Done(answer) = &mut step {
            turn.conclude(answer);
        }
        let mut spare = lock(&self.spare);
        if spare.len() < SPARE_CONNECTIONS {
            spare.push(turn.client);
        }
        step
    }
}

pub struct Turn<'a> {
    pub agent: &'a Agent,
    pub client: Client,
    pub tether: Tether,
    /// For the answer, whatever it turns out to be.
    pub notes: Vec<String>,
}

impl Turn<'_> {
    /// How long to wait. 0 asks for as long as is allowed.
    pub fn timeout(&mut self, arguments: &Arguments) -> Option<Duration> {
        let asked = arguments.millis("timeout");
        let wanted =
            Some(asked.unwrap_or(self.agent.default_timeout())).filter(|wanted| !wanted.is_zero());
        match self.agent.longest_timeout() {
            Some(longest) if wanted.is_none_or(|wanted| wanted > longest) => {
                if asked.is_some() {
                    self.notes.push(format!(
                        "the timeout was clamped to the maximum, {} ms",
                        longest.as_millis()
                    ));
                }
                Some(longest)
            }
            _ => wanted,
        }
    }

    /// Where the output that the model has not seen begins.
    pub fn cursor(&self, job: JobId) -> u64 {
        lock(&self.agent.memory).cursors.get(&job).copied().unwrap_or(0)
    }

    /// Records what the answer tells the model, and adds the news of its other jobs.
    fn conclude(&mut self, answer: &mut Answer) {
        answer.notes.append(&mut self.notes);
        let is_heard = !self.tether.is_unheard();
        let others: Vec<JobId> = {
            let mut memory = lock(&self.agent.memory);
            if let Some(job) = answer.started {
                memory.running.insert(job);
                memory.unheard.insert(job);
            }
            if !is_heard {
                return;
            }
            memory.hear(answer);
            memory
                .running
                .iter()
                .copied()
                .filter(|&id| Some(id) != answer.job.map(|job| job.0))
                .collect()
        };
        for job in self.look_up(&others) {
            let mut memory = lock(&self.agent.memory);
            let was_unheard = memory.unheard.remove(&job.id);
            if job.has_ended() && memory.running.remove(&job.id) {
                let unread = job.output_bytes > memory.cursors.get(&job.id).copied().unwrap_or(0);
                answer.tell_of_end(&job, unread);
            } else if was_unheard {
                answer.notes.push(format!(
                    "an earlier call timed out, but {}: {:.80}",
                    headline(&job),
                    job.command
                ));
            }
        }
    }

    /// Leaves out, and forgets, the jobs that have been removed.
    fn look_up(&mut self, ids: &[JobId]) -> Vec<JobInfo> {
        if ids.is_empty() {
            return Vec::new();
        }
        match self.client.jobs(&Request::Find(ids.iter().map(|&id| id.into()).collect())) {
            Ok(jobs) => jobs,
            Err(failure) if failure.kind != FailureKind::NoSuchJob => Vec::new(),
            Err(_) if ids.len() > 1 => ids.iter().flat_map(|&id| self.look_up(&[id])).collect(),
            Err(_) => {
                lock(&self.agent.memory).forget(ids[0]);
                Vec::new()
            }
        }
    }
}

impl Memory {
    fn hear(&mut self, answer: &Answer) {
        let Some((id, has_ended)) = answer.job else { return };
        self.unheard.remove(&id);
        if has_ended {
            self.running.remove(&id);
        }
        if let Some(offset) = answer.read_to {
            let cursor = self.cursors.entry(id).or_default();
            *cursor = offset.max(*cursor);
        }
        if self.cursors.len() > MOST_CURSORS {
            let oldest = self.cursors.keys().copied().find(|id| !self.running.contains(id));
            oldest.into_iter().for_each(|id| self.forget(id));
        }
    }

    fn forget(&mut self, id: JobId) {
        self.cursors.remove(&id);
        self.running.remove(&id);
        self.unheard.remove(&id);
    }
}
