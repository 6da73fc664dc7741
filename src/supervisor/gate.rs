//! Where permission rules and the sandbox meet requests.

use super::Supervisor;
use super::job::Job;
use crate::job::{Command, Failure, Owner};
use crate::protocol::{Caller, Role, Run, Stroke, permission};
use crate::sandbox::Profile;

/// Who is asking.
pub struct Peer {
    pub pid: u32,
    pub caller: Caller,
}

#[derive(Default)]
pub struct Gate {}

pub struct Admission {
    pub owner: Owner,
    /// Why a person must approve it before it starts, if one must.
    pub approval: Option<String>,
    pub sandbox: Option<Profile>,
}

/// What a peer wants to do to a job that exists.
#[allow(dead_code)]
pub enum Act<'a> {
    /// Kill, signal, restart, replace or forget it.
    Change,
    /// Watch it in a role that can type, signal and stop.
    Attach(Role),
    Send(&'a [Stroke]),
    /// Open a REPL's channel, to send this code, or with none to wait or interrupt.
    Evaluate(Option<&'a str>),
    /// Run this command as a check, in the job's directory, environment and sandbox.
    Check(&'a Command),
}

/// Decides whether, and how, a new job runs. It may change the request's environment.
pub async fn admit(
    supervisor: Supervisor,
    peer: &Peer,
    run: &mut Run,
) -> Result<Admission, Failure> {
    let _ = &supervisor.gate;
    if run.sandbox == Some(true) || peer.caller.mode.is_some() {
        return Err(Failure::new("permission modes and the sandbox are not available"));
    }
    Ok(Admission { owner: Owner::Person, approval: None, sandbox: None })
}

/// As `admit`, for a restart. The owner stays, and no approval can be awaited.
pub async fn readmit(
    supervisor: Supervisor,
    peer: &Peer,
    _job: &Job,
    run: &mut Run,
) -> Result<Admission, Failure> {
    admit(supervisor, peer, run).await
}

pub async fn permit(_: Supervisor, _: &Peer, _: &Job, _: Act<'_>) -> Result<(), Failure> {
    Ok(())
}

pub async fn answer(
    _: Supervisor,
    _: &Peer,
    _: permission::Request,
) -> Result<permission::Reply, Failure> {
    Err(Failure::new("no job awaits approval"))
}
