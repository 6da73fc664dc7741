//! Carrying the supervisor's questions to the person, and the verdicts back.

use super::agent::{Step, Turn};
use super::arguments::Arguments;
use super::elicitation::{Question, Verdict};
use super::tether::Release;
use super::tools::Tool;
use crate::client::{Client, Result, unexpected};
use crate::job::{Failure, FailureKind, JobId};
use crate::protocol::{Reply, Request, permission};

/// Runs a tool. If it is refused for want of approval, asks, and on a yes runs it again.
pub fn attempt(turn: &mut Turn, tool: &'static Tool, arguments: Arguments) -> Result<Step> {
    let refusal = match (tool.run)(turn, &arguments) {
        Err(failure) if failure.kind == FailureKind::Refused => failure,
        step => return step,
    };
    let Some(open) = find(&mut turn.client, |open| open.caused(&refusal))? else {
        return Err(refusal);
    };
    Ok(Step::Ask(Question::new(wording(&open), move |turn, verdict| {
        let is_cancelled = turn.tether.released() == Some(Release::Cancelled);
        let verdict = if is_cancelled { Verdict::No } else { verdict };
        // If this fails, the question has lapsed or was settled at a terminal. Trying again tells which.
        let _ = pass_on(&mut turn.client, open.id, verdict);
        match verdict {
            Verdict::Yes => attempt(turn, tool, arguments),
            Verdict::No => Err(declined()),
            Verdict::Unanswered => Err(refusal),
        }
    })))
}

pub fn find(
    client: &mut Client,
    wanted: impl FnMut(&permission::Question) -> bool,
) -> Result<Option<permission::Question>> {
    match client.call(&Request::Permission(permission::Request::Questions))? {
        Reply::Permission(permission::Reply::Questions(all)) => Ok(all.into_iter().find(wanted)),
        other => Err(unexpected(&other)),
    }
}

pub fn wording(question: &permission::Question) -> String {
    format!("The agent asks to {}", question.lines().join("\n"))
}

pub fn pass_on(client: &mut Client, question: JobId, verdict: Verdict) -> Result<()> {
    let request = match verdict {
        Verdict::Yes => permission::Request::Approve(question.into()),
        Verdict::No => permission::Request::Reject(question.into()),
        Verdict::Unanswered => return Ok(()),
    };
    client.call(&Request::Permission(request)).map(drop)
}

pub fn declined() -> Failure {
    FailureKind::Refused.because("the user declined this, so it was not done")
}
