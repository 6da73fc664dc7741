//! `shx events`.

use std::collections::HashMap;

use serde::Serialize;
use shx::client::Client;
use shx::job::{JobId, JobInfo, JobRef, State};
use shx::protocol::{Reply, Request, Scope};
use shx::units::Timestamp;

use crate::console::{self, notice};
use crate::error::Result;
use crate::render::exit_when_unread;

#[derive(clap::Args)]
pub struct Options {
    /// Only these jobs [default: all]
    #[arg(value_name = "JOB")]
    jobs: Vec<JobRef>,
    /// First print each job that has not ended, as it stands
    #[arg(long)]
    current: bool,
    /// Changes nothing: the lines are always JSON
    #[arg(long)]
    json: bool,
}

/// A job object, and when it came to be so.
#[derive(Serialize)]
struct Line<'a> {
    at: Timestamp,
    #[serde(flatten)]
    job: &'a JobInfo,
}

/// What counts as a change.
#[derive(PartialEq)]
struct Standing {
    state: State,
    restarts: u32,
    ready: Option<bool>,
    background: bool,
}

impl Standing {
    fn of(job: &JobInfo) -> Self {
        let &JobInfo { state, restarts, ready, background, .. } = job;
        Self { state, restarts, ready, background }
    }
}

/// What the reader knows, so that it can be told what it missed while no supervisor was up.
struct Told {
    only: Vec<JobId>,
    live: HashMap<JobId, Standing>,
    newest: JobId,
    has_listed: bool,
}

pub fn run(options: Options) -> Result {
    let mut client = Client::from_env()?;
    let only = client.jobs(&Request::Find(options.jobs))?.iter().map(|job| job.id).collect();
    let mut told = Told { only, live: HashMap::new(), newest: JobId(0), has_listed: false };
    exit_when_unread();
    let (lister, mut outcome) = (client.clone(), Ok(()));
    client.events(|reply| {
        outcome = match reply {
            Reply::Event { at, job } => told.tell(at, &job),
            Reply::Missed(events) => {
                notice(format_args!(
                    "{events} events were not read in time; the latest states follow"
                ));
                told.catch_up(&lister, options.current)
            }
            _ => told.catch_up(&lister, options.current),
        };
        outcome.is_ok()
    })?;
    outcome.map(|()| 0)
}

impl Told {
    fn catch_up(&mut self, client: &Client, current: bool) -> Result<()> {
        // On a connection of its own each time: an idle one would hold up `daemon stop`.
        let jobs = client.clone().jobs(&Request::List(Scope::All))?;
        let (now, newest) = (Timestamp::now(), self.newest);
        let is_first = !std::mem::replace(&mut self.has_listed, true);
        for job in &jobs {
            let is_news = match self.live.get(&job.id) {
                Some(known) => *known != Standing::of(job),
                None if is_first => current && !job.has_ended(),
                None => job.id > newest || !job.has_ended(),
            };
            if is_news {
                self.tell(job.ended_at.unwrap_or(now), job)?;
            } else {
                self.remember(job);
            }
        }
        Ok(())
    }

    fn remember(&mut self, job: &JobInfo) {
        self.newest = self.newest.max(job.id);
        if job.has_ended() {
            self.live.remove(&job.id);
        } else {
            self.live.insert(job.id, Standing::of(job));
        }
    }

    fn tell(&mut self, at: Timestamp, job: &JobInfo) -> Result<()> {
        self.remember(job);
        if self.only.is_empty() || self.only.contains(&job.id) {
            console::print_json(&Line { at, job })?;
        }
        Ok(())
    }
}
