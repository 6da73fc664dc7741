//! Questions that wait for a person, and who may answer them.
//!
//! A question never changes under its number, so what a person approves is what they were shown.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::judging::{Ruling, log};
use super::standing::standing;
use super::{Peer, whole_command};
use crate::job::life::{Awaiting, Event, Phase};
use crate::job::{Failure, FailureKind, JobId, JobRef, Mark, OsText, Owner};
use crate::policy::audit::Record;
use crate::policy::{Decision, Request as Judged};
use crate::protocol::Via;
use crate::protocol::permission::{Question, Reply, Request};
use crate::shell;
use crate::supervisor::job::Job;
use crate::supervisor::registry::{Intent, can_see};
use crate::supervisor::{Supervisor, task};

const PATIENCE: Duration = Duration::from_secs(600);
const MOST_QUESTIONS: usize = 128;

/// Something that needs approval and has no job of its own to leave pending.
#[derive(Clone, Copy, PartialEq)]
pub enum Act {
    Start,
    Restart(JobId),
    Send(JobId),
    Evaluate(JobId),
    Check(JobId),
}

#[derive(Clone, Copy, PartialEq)]
enum Topic {
    Job(Mark),
    Act(Act),
}

struct Open {
    topic: Topic,
    question: Question,
    asker: u32,
    project: OsText,
    record: Option<Record>,
    asked: Instant,
    approved: bool,
}

/// Held in memory only. A pending job outlives it, and can still be approved by a person.
#[derive(Default)]
pub struct Questions(VecDeque<Open>);

impl Questions {
    fn add(&mut self, peer: &Peer, topic: Topic, question: Question, ruling: &Ruling) {
        self.expire();
        if self.0.len() == MOST_QUESTIONS {
            self.0.pop_front();
        }
        self.0.push_back(Open {
            topic,
            question,
            asker: peer.pid,
            project: peer.caller.project.clone(),
            record: ruling.record.clone(),
            asked: Instant::now(),
            approved: false,
        });
    }

    fn expire(&mut self) {
        self.0.retain(|open| open.asked.elapsed() < PATIENCE);
    }
}

impl Open {
    fn is_act_for(&self, peer: &Peer) -> bool {
        matches!(self.topic, Topic::Act(_))
            && (peer.caller.via != Via::Mcp || self.project == peer.caller.project)
    }
}

fn question(action: String, ruling: &Ruling) -> Question {
    let mut texts: Vec<String> = ruling.requests.iter().map(Judged::shown).collect();
    texts.dedup();
    Question {
        id: JobId(0),
        action,
        text: texts.join("\n# and, to see whether it is ready:\n"),
        directory: ruling.requests[0].directory.display().to_string(),
        description: ruling.description.clone(),
        sandboxed: ruling.sandboxed,
        reason: ruling.verdict.reason.clone(),
        always: ruling.verdict.always.clone(),
    }
}

/// Keeps the question about a job that is to be pending, and gives the reason to store with it.
pub fn hold(supervisor: Supervisor, peer: &Peer, job: Mark, ruling: &Ruling) -> String {
    ruling.log(supervisor);
    let question = question("run this".to_owned(), ruling);
    supervisor.gate.questions.borrow_mut().add(peer, Topic::Job(job), question, ruling);
    crate::policy::audit::without_values(&ruling.verdict.reason)
}

/// Passes if the verdict is to allow, or a person has approved this very act.
pub fn require(
    supervisor: Supervisor,
    peer: &Peer,
    act: Act,
    ruling: &Ruling,
) -> Result<(), Failure> {
    let decision = ruling.verdict.decision;
    if decision != Decision::Ask {
        ruling.log(supervisor);
        return if decision == Decision::Allow { Ok(()) } else { Err(ruling.refusal()) };
    }
    let action = match act {
        Act::Start => "start a REPL".to_owned(),
        Act::Restart(job) => format!("restart job {job}"),
        Act::Send(job) => format!("send this to job {job}"),
        Act::Evaluate(job) => format!("evaluate this in job {job}"),
        Act::Check(job) => format!("run this repeatedly to check on job {job}"),
    };
    let new = question(action, ruling);
    let mut questions = supervisor.gate.questions.borrow_mut();
    questions.expire();
    let is_same = |Open { topic, question: old, .. }: &Open| {
        *topic == Topic::Act(act)
            && (&old.text, &old.directory, old.sandboxed)
                == (&new.text, &new.directory, new.sandboxed)
    };
    let earlier = questions.0.iter().position(is_same).and_then(|index| questions.0.remove(index));
    let id = match earlier {
        Some(open) if open.approved => return Ok(()),
        Some(open) => open.question.id,
        None => supervisor.ids.borrow_mut().take(),
    };
    ruling.log(supervisor);
    let message = format!("this needs approval: {}; {}", new.reason, Question::advice(id));
    questions.add(peer, Topic::Act(act), Question { id, ..new }, ruling);
    Err(FailureKind::Refused.because(message))
}

pub async fn answer(
    supervisor: Supervisor,
    peer: &Peer,
    request: Request,
) -> Result<Reply, Failure> {
    supervisor.gate.questions.borrow_mut().expire();
    match request {
        Request::Approve(wanted) => settle(supervisor, peer, &wanted, Decision::Allow)?,
        Request::Reject(wanted) => settle(supervisor, peer, &wanted, Decision::Deny)?,
        Request::Questions => return Ok(Reply::Questions(unanswered(supervisor, peer))),
        Request::Authority if standing(supervisor, peer).owner == Owner::Person => {}
        Request::Authority => return Err(only_a_person("change rules or trust a project")),
    }
    Ok(Reply::Done)
}

fn only_a_person(what: &str) -> Failure {
    FailureKind::Refused
        .because(format!("an agent cannot {what}; a person can, from their own terminal"))
}

fn reason(job: &Job) -> Option<String> {
    match &job.life().phase {
        Phase::Pending(Awaiting::Approval { reason, .. }) => Some(reason.clone()),
        _ => None,
    }
}

fn unanswered(supervisor: Supervisor, peer: &Peer) -> Vec<Question> {
    let (questions, registry) = (supervisor.gate.questions.borrow(), supervisor.registry.borrow());
    let about = |job: &Rc<Job>| {
        let (reason, record) = (reason(job)?, job.record.borrow());
        let held = questions.0.iter().find(|open| open.topic == Topic::Job(record.mark));
        let checks = job.check().map(|check| format!("\n{}", shell::display(&check, &[])));
        let rebuilt = || Question {
            id: job.id,
            action: "run this".to_owned(),
            text: shell::display(&whole_command(job), &record.spec.variables)
                + &checks.unwrap_or_default(),
            directory: record.spec.cwd.lossy().into_owned(),
            description: record.spec.description.clone(),
            sandboxed: record.sandboxed,
            reason,
            always: Vec::new(),
        };
        Some(held.map_or_else(rebuilt, |open| Question { id: job.id, ..open.question.clone() }))
    };
    let acts = questions.0.iter().filter(|open| open.is_act_for(peer) && !open.approved);
    let jobs = registry.live().filter(|job| can_see(peer, job)).filter_map(about);
    let mut all: Vec<Question> = jobs.chain(acts.map(|open| open.question.clone())).collect();
    all.sort_by_key(|question| question.id);
    all
}

fn settle(
    supervisor: Supervisor,
    peer: &Peer,
    wanted: &JobRef,
    decision: Decision,
) -> Result<(), Failure> {
    let mut questions = supervisor.gate.questions.borrow_mut();
    let is_wanted = |open: &Open| open.is_act_for(peer) && *wanted == open.question.id.into();
    let (index, job) = match questions.0.iter().position(is_wanted) {
        Some(index) => (Some(index), None),
        None => {
            let job = supervisor.registry.borrow().resolve(peer, wanted, Intent::Change)?;
            if reason(&job).is_none() {
                return Err(Failure::new(format!("job {} is not waiting for approval", job.id)));
            }
            let topic = Topic::Job(job.record.borrow().mark);
            (questions.0.iter().position(|open| open.topic == topic), Some(job))
        }
    };
    let standing = standing(supervisor, peer);
    // Claude Code's calls have no user of their own to ask.
    let passes_on = index.is_some_and(|index| questions.0[index].asker == peer.pid)
        && !standing.inside_agents_job
        && peer.caller.via != Via::ClaudeCode;
    if standing.owner != Owner::Person && !passes_on {
        return Err(only_a_person("approve or reject a request"));
    }
    let is_yes = decision == Decision::Allow;
    let how = if is_yes { "a person approved it" } else { "a person rejected it" };
    if let Some(mut open) = index.and_then(|index| questions.0.remove(index)) {
        open.record
            .take()
            .into_iter()
            .for_each(|record| log(supervisor, &record.answered(decision, how)));
        if is_yes && job.is_none() {
            questions.0.push_back(Open { approved: true, asked: Instant::now(), ..open });
        }
    }
    drop(questions);
    if let Some(job) = job {
        let event = if is_yes {
            Event::Approved
        } else {
            Event::Abandoned(FailureKind::Refused.because(how))
        };
        task::apply(supervisor, &job, event);
    }
    Ok(())
}
