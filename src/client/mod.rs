//! Talking to the supervisor, with blocking calls and no runtime.

mod autostart;
mod connection;
pub mod feed;
pub mod lines;
pub mod report;
mod session;

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use autostart::Presence;
use connection::{Connection, Lapse};
pub use session::{Chunk, Event, Remote, Session};

use crate::job::{Failure, JobId, JobInfo, JobRef, OsText};
use crate::paths::{Paths, project_of};
use crate::policy::Mode;
use crate::protocol::{
    Caller, Detail, Ending, Goal, Quorum, Reply, Request, Run, Started, Status, Via, Watch,
};

pub type Result<T> = std::result::Result<T, Failure>;

/// How often in a row a supervisor may die without answering before a client gives up.
const MOST_TRIES: u32 = 20;

pub struct Client {
    pub paths: Paths,
    pub caller: Caller,
    connection: Option<Connection>,
}

/// A client for the same caller, with a connection of its own.
impl Clone for Client {
    fn clone(&self) -> Self {
        Self { paths: self.paths.clone(), caller: self.caller.clone(), connection: None }
    }
}

pub fn unexpected(reply: &Reply) -> Failure {
    Failure::new(format!("the supervisor gave an unexpected answer: {:.60}", format!("{reply:?}")))
}

impl Client {
    /// A CLI's client, for this process's directory and environment. It connects when first used.
    pub fn from_env() -> Result<Self> {
        let paths =
            Paths::from_env().map_err(|error| Failure::cannot("find shx's directory", &error))?;
        // Listing and killing by id must work from a directory that has been deleted.
        let cwd = std::env::current_dir().unwrap_or_else(|_| PathBuf::new());
        let mode = std::env::var("SHX_MODE").ok().filter(|mode| !mode.is_empty());
        let mode = mode
            .map(|mode| mode.parse::<Mode>())
            .transpose()
            .map_err(|error| Failure::new(format!("SHX_MODE: {error}")))?;
        let via = if std::env::var_os("CLAUDECODE").is_some_and(|value| value == "1") {
            Via::ClaudeCode
        } else {
            Via::Cli
        };
        Ok(Self {
            paths,
            caller: Caller { project: OsText::new(project_of(&cwd)), via, mode },
            connection: None,
        })
    }

    /// Connects only if a supervisor is running, or is about to be, and says whether one is.
    pub fn connect_if_running(&mut self) -> Result<bool> {
        if self.connection.is_none() {
            self.connection =
                autostart::connect(&self.paths, Presence::IfRunning)?.map(Connection::new);
        }
        Ok(self.connection.is_some())
    }

    /// Sends a request and returns the first reply, starting a supervisor or outlasting one as needed.
    /// `request` is asked again for each try, so that it can say what is left of a timeout.
    fn exchange<T>(
        &mut self,
        fd: Option<&OwnedFd>,
        request: impl Fn() -> Request,
        mut read: impl FnMut(&mut Connection, Reply) -> std::result::Result<T, Lapse>,
    ) -> Result<T> {
        let mut upgraded = false;
        for _ in 0..MOST_TRIES {
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => Connection::new(autostart::connect_or_start(&self.paths)?),
            };
            let request = request();
            let delivered = connection.send(&self.caller, &request, fd)?;
            match connection.receive().and_then(|reply| read(&mut connection, reply)) {
                Ok(answer) => {
                    self.connection = Some(connection);
                    return Ok(answer);
                }
                Err(Lapse::Failed(failure)) => return Err(failure),
                Err(Lapse::Outdated(version)) if upgraded => {
                    return Err(connection::not_upgraded(version));
                }
                Err(Lapse::Outdated(_)) => {
                    autostart::hand_over(&self.paths)?;
                    upgraded = true;
                }
                Err(Lapse::Broken) if delivered && !is_repeatable(&request) => {
                    return Err(Failure::new(
                        "the supervisor died before it answered, so this may or may not have been done",
                    ));
                }
                Err(Lapse::Broken) => {}
            }
        }
        Err(Failure::new(format!("the supervisor keeps dying; see {}", self.paths.log().display())))
    }

    /// For a request that has one reply.
    pub fn call(&mut self, request: &Request) -> Result<Reply> {
        self.exchange(None, || request.clone(), |_, reply| Ok(reply))
    }

    /// For a request that is answered by a listing.
    pub fn jobs(&mut self, request: &Request) -> Result<Vec<JobInfo>> {
        let read = |connection: &mut Connection, mut reply| {
            let mut jobs = Vec::new();
            while let Reply::Job(job) = reply {
                jobs.push(*job);
                reply = connection.receive()?;
            }
            Ok(jobs)
        };
        self.exchange(None, || request.clone(), read)
    }

    /// As `jobs`, for a request about exactly one job.
    pub fn job(&mut self, request: &Request) -> Result<JobInfo> {
        self.jobs(request)?.pop().ok_or_else(|| unexpected(&Reply::Done))
    }

    /// The job as it stands, without a look at its processes. Its `output_bytes` is up to date.
    pub fn find(&mut self, job: JobRef) -> Result<JobInfo> {
        self.job(&Request::Find(vec![job]))
    }

    pub fn show(&mut self, job: JobRef) -> Result<Detail> {
        match self.call(&Request::Show(job))? {
            Reply::Detail(detail) => Ok(*detail),
            other => Err(unexpected(&other)),
        }
    }

    pub fn status(&mut self) -> Result<Status> {
        match self.call(&Request::Status)? {
            Reply::Status(status) => Ok(status),
            other => Err(unexpected(&other)),
        }
    }

    /// A terminal job's screen, as text.
    pub fn screen(&mut self, job: JobRef) -> Result<String> {
        match self.call(&Request::Screen(job))? {
            Reply::Text(text) => Ok(text),
            other => Err(unexpected(&other)),
        }
    }

    pub fn advance(&mut self, job: JobId, reader: &str, offset: u64) -> Result<()> {
        self.call(&Request::Advance { job, reader: reader.to_owned(), offset }).map(drop)
    }

    pub fn wait(
        &mut self,
        jobs: &[JobRef],
        goal: &Goal,
        quorum: Quorum,
        timeout: Option<Duration>,
    ) -> Result<Vec<(JobInfo, Ending)>> {
        let start = Instant::now();
        let request = || Request::Wait {
            jobs: jobs.to_vec(),
            goal: goal.clone(),
            quorum,
            timeout: timeout.map(|timeout| timeout.saturating_sub(start.elapsed())),
        };
        match self.exchange(None, request, |_, reply| Ok(reply))? {
            Reply::Waited(jobs) => Ok(jobs),
            other => Err(unexpected(&other)),
        }
    }

    /// A connection to a REPL's driver, and how much the REPL had written by then.
    pub fn channel(&mut self, job: JobRef, code: Option<&str>) -> Result<(OwnedFd, u64)> {
        let request = || Request::Channel { job: job.clone(), code: code.map(str::to_owned) };
        self.exchange(None, request, |connection, reply| match reply {
            Reply::Channel { offset } => Ok((connection.take_fd()?, offset)),
            other => Err(Lapse::Failed(unexpected(&other))),
        })
    }

    /// Starts a job. If the request has a watch, `Client::follow` must come next. `stdin` is for
    /// `Input::Inherited`.
    pub fn start(&mut self, run: &Run, stdin: Option<&OwnedFd>) -> Result<Started> {
        match self.exchange(stdin, || Request::Run(Box::new(run.clone())), |_, reply| Ok(reply))? {
            Reply::Started(started) => Ok(*started),
            other => Err(unexpected(&other)),
        }
    }

    /// Takes up the watch that came with a request to start.
    pub fn follow(&mut self, started: &Started, mut watch: Watch) -> Session<'_> {
        if started.reused {
            watch.join();
        }
        Session::new(self, started.job.clone(), watch, None)
    }

    pub fn watch(&mut self, job: JobRef, watch: Watch) -> Result<Session<'_>> {
        let (job, offset) = self.open_watch(&job, || watch.clone())?;
        Ok(Session::new(self, job, watch, Some(offset)))
    }

    fn open_watch(&mut self, job: &JobRef, watch: impl Fn() -> Watch) -> Result<(JobInfo, u64)> {
        match self.exchange(None, || Request::Watch(job.clone(), watch()), |_, reply| Ok(reply))? {
            Reply::Watching { job, offset } => Ok((*job, offset)),
            other => Err(unexpected(&other)),
        }
    }

    /// Passes each `Reply::Event` and `Reply::Missed` to `hear` until that returns false or the
    /// supervisor is stopped. `Reply::Done` is passed each time that listening (re)starts.
    pub fn events(&mut self, mut hear: impl FnMut(Reply) -> bool) -> Result<()> {
        let mut reply = self.call(&Request::Events)?;
        while hear(reply) {
            let Some(mut connection) = self.connection.take() else { break };
            reply = match connection.receive() {
                Ok(Reply::Done) => break,
                Ok(reply) => {
                    self.connection = Some(connection);
                    reply
                }
                Err(_) => self.call(&Request::Events)?,
            };
        }
        self.connection = None;
        Ok(())
    }

    /// Has the supervisor start afresh, with every job kept, and returns when the new one answers.
    pub fn restart_supervisor(&mut self) -> Result<Status> {
        self.connection = None;
        autostart::hand_over(&self.paths)?;
        self.status()
    }

    /// Returns when the supervisor and its keepers are gone.
    pub fn stop_supervisor(&mut self, kill: bool) -> Result<()> {
        let pid = self.status()?.pid;
        let process = crate::sys::signal::Process::open(pid);
        self.call(&Request::Shutdown { kill })?;
        self.connection = None;
        autostart::await_departure(&self.paths, process.ok());
        Ok(())
    }
}

/// Whether doing it twice is the same as doing it once. A run is, because of its mark.
fn is_repeatable(request: &Request) -> bool {
    !matches!(request, Request::Send { .. } | Request::Signal { .. } | Request::Restart { .. })
}
