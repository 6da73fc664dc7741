//! What a key can do to a job.

use shx::client::{self, Client};
use shx::job::JobId;
use shx::job::life::GRACE;
use shx::protocol::{Reach, Request, Selection, permission};
use shx::sys::signal::Signal;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Kill,
    Restart,
    Pause,
    Resume,
    Approve,
    Reject,
}

impl Action {
    /// The verb: plain, while it is being done, and once it has been.
    pub fn words(self) -> [&'static str; 3] {
        match self {
            Self::Kill => ["kill", "killing", "killed"],
            Self::Restart => ["restart", "restarting", "restarted"],
            Self::Pause => ["pause", "pausing", "paused"],
            Self::Resume => ["resume", "resuming", "resumed"],
            Self::Approve => ["approve", "approving", "approved"],
            Self::Reject => ["reject", "rejecting", "rejected"],
        }
    }

    /// Blocks until it is done, and says so.
    pub fn perform(self, client: &mut Client, id: JobId) -> client::Result<String> {
        let (job, jobs) = (id.into(), Selection::Jobs(vec![id.into()]));
        let request = match self {
            Self::Kill => Request::Kill { jobs, grace: GRACE },
            Self::Restart => Request::Restart { job, context: None, grace: GRACE },
            Self::Pause => Request::Signal { jobs, signal: Signal::STOP, reach: Reach::Tree },
            Self::Resume => Request::Signal { jobs, signal: Signal::CONT, reach: Reach::Tree },
            Self::Approve => Request::Permission(permission::Request::Approve(job)),
            Self::Reject => Request::Permission(permission::Request::Reject(job)),
        };
        client.call(&request)?;
        Ok(format!("{} job {id}", self.words()[2]))
    }
}
