//! Whether a caller is a person or an agent.

use super::Peer;
use crate::inspect;
use crate::job::{Mark, Owner};
use crate::policy::Mode;
use crate::protocol::Via;
use crate::supervisor::Supervisor;
use crate::sys::limits::mark_of;

pub struct Standing {
    /// Who would own a job that it started.
    pub owner: Owner,
    pub inside_agents_job: bool,
}

pub fn standing(supervisor: Supervisor, peer: &Peer) -> Standing {
    let claimed = match (peer.caller.via, peer.caller.mode) {
        (Via::Mcp, Some(mode)) => Owner::Agent(mode),
        // Faulty settings refuse whatever would run, but must not stop a kill.
        (Via::Mcp, None) => Owner::Agent(
            supervisor.settings().map_or(Mode::Strict, |config| config.permissions.mode),
        ),
        (_, Some(mode)) if mode != Mode::Bypass => Owner::Agent(mode),
        (Via::ClaudeCode, _) => Owner::ClaudeCode,
        (Via::Cli, _) => Owner::Person,
    };
    let enclosing = enclosing_agent(supervisor, peer.pid);
    let owner = match (enclosing, claimed) {
        (Some(Owner::Agent(outer)), Owner::Agent(mode)) => Owner::Agent(outer.min(mode)),
        (None, _) | (_, Owner::Agent(_)) => claimed,
        (Some(outer), _) => outer,
    };
    Standing { owner, inside_agents_job: enclosing.is_some() }
}

/// The owner of the agent's job that `pid` runs in, if it runs in one.
fn enclosing_agent(supervisor: Supervisor, pid: u32) -> Option<Owner> {
    let registry = supervisor.registry.borrow();
    let agents = || registry.live().filter(|job| job.record.borrow().owner != Owner::Person);
    agents().next()?;
    // The mark serves before the keeper has reported; the keeper serves if the mark was shed.
    let marked = mark_of(pid).map(Mark);
    let job = agents().find(|job| Some(job.record.borrow().mark) == marked).or_else(|| {
        inspect::ancestors(pid)
            .find_map(|ancestor| agents().find(|job| job.keeper_pid() == Some(ancestor)))
    })?;
    Some(job.record.borrow().owner)
}
