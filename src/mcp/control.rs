//! The `wait`, `send`, `kill` and `jobs` tools.

use std::time::{Duration, Instant};

use super::agent::{Step, Turn};
use super::answer::{Answer, headline};
use super::arguments::Arguments;
use super::read;
use crate::client::{Client, Result};
use crate::job::life::GRACE;
use crate::job::{Failure, JobInfo, JobRef};
use crate::protocol::{Ending, Goal, Quorum, Request, Scope, Selection, Stroke};
use crate::text::escape;

/// How long `send` waits for a job to take its input, and then for its response.
const SEND_PATIENCE: Duration = Duration::from_secs(5);
const RESPONSE_PATIENCE: Duration = Duration::from_secs(2);
const RESPONSE_CHECK: Duration = Duration::from_millis(75);
const MOST_LISTED: usize = 100;

pub fn wait(turn: &mut Turn, arguments: &Arguments) -> Result<Step> {
    let goal = arguments.until()?.map_or(Goal::Exit, Goal::Met);
    let job = turn.client.find(arguments.job()?)?;
    let (awaits_exit, timeout) = (goal == Goal::Exit, turn.timeout(arguments));
    let report = read::unseen(turn, job.id, goal, timeout)?;
    let outcome = match report.ending {
        Ending::Ready => Some("it is ready"),
        Ending::Exited if !awaits_exit => Some("it ended before it was ready"),
        Ending::TimedOut => Some("the wait timed out; wait again, or kill it"),
        _ => None,
    };
    let mut answer = Answer::of(report);
    answer.notes.extend(outcome.map(str::to_owned));
    Ok(answer.into())
}

pub fn send(turn: &mut Turn, arguments: &Arguments) -> Result<Step> {
    let keys = arguments.each_parsed("keys")?;
    let mut strokes = Vec::new();
    if let Some(text) =
        arguments.text("text").filter(|text| !text.is_empty() || !arguments.flag("eof"))
    {
        // Models often add the line end themselves, and a second one would answer the next prompt.
        let line = text.strip_suffix('\n');
        strokes.push(Stroke::Text(line.unwrap_or(text).into()));
        strokes.extend((keys.is_empty() || line.is_some()).then_some(Stroke::Enter));
    }
    strokes.extend(keys.into_iter().map(Stroke::Key));
    strokes.extend(arguments.flag("eof").then_some(Stroke::EndOfInput));
    if strokes.is_empty() {
        return Err(Failure::new("send needs `text`, `keys` or `eof`"));
    }
    let id = turn.client.find(arguments.job()?)?.id;
    turn.client.call(&Request::Send { job: id.into(), strokes, patience: Some(SEND_PATIENCE) })?;
    let (start, mut prompt) = (Instant::now(), Prompt::default());
    while start.elapsed() < RESPONSE_PATIENCE && turn.tether.released().is_none() {
        let waited =
            turn.client.wait(&[id.into()], &Goal::Exit, Quorum::All, Some(RESPONSE_CHECK))?;
        if waited.iter().any(|(job, _)| job.has_ended() || prompt.stands(job)) {
            break;
        }
    }
    Ok(read::news(turn, id)?.into())
}

/// Tells a job that has stopped to ask from one that merely has its input open while it prints.
#[derive(Default)]
pub struct Prompt {
    after_bytes: Option<u64>,
}

impl Prompt {
    /// Whether the job was waiting at the last look too, and has printed nothing since.
    pub fn stands(&mut self, job: &JobInfo) -> bool {
        let now = job.waiting_for_input.then_some(job.output_bytes);
        std::mem::replace(&mut self.after_bytes, now) == now && now.is_some()
    }
}

pub fn kill(turn: &mut Turn, arguments: &Arguments) -> Result<Step> {
    let job = stop(&mut turn.client, arguments.job()?)?;
    let mut answer = Answer::about(&job, String::new());
    if job.output_bytes > turn.cursor(job.id) {
        answer.notes.push(format!("output(job={}) has its last output", job.id));
    }
    Ok(answer.into())
}

pub fn stop(client: &mut Client, job: JobRef) -> Result<JobInfo> {
    client.job(&Request::Kill { jobs: Selection::Jobs(vec![job]), grace: GRACE })
}

pub fn jobs(turn: &mut Turn, _: &Arguments) -> Result<Step> {
    let mut jobs = turn.client.jobs(&Request::List(Scope::Recent))?;
    let mut answer = Answer::default();
    if jobs.len() > MOST_LISTED {
        answer.notes.push(format!("{} older jobs are left out", jobs.len() - MOST_LISTED));
        jobs.sort_by_key(|job| (!job.has_ended(), job.id));
        jobs.drain(..jobs.len() - MOST_LISTED);
    }
    for job in &mut jobs {
        job.command.truncate(job.command.floor_char_boundary(200));
        let purpose =
            job.description.as_deref().map(|text| format!(" # {text:.100}")).unwrap_or_default();
        let whose = if job.agent { "" } else { ", the user's" };
        answer.text +=
            &format!("{}{whose}: {}{}\n", headline(job), escape(&job.command), escape(&purpose));
    }
    if jobs.is_empty() {
        answer.text = "there are no jobs in this project".to_owned();
    }
    answer.set("jobs", jobs);
    Ok(answer.into())
}
