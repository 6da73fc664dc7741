//! A tool's result, worded for a model.
//!
//! Clients show either the text or the structured content, so each holds everything: the text is the
//! output and then the notes in brackets, and the structure has them as `output` and `notes`.

use std::fmt::Display;

use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use serde::Serialize;
use serde_json::{Value, json};

use crate::client::report::Report;
use crate::job::{Failure, FailureKind, JobId, JobInfo, State};

/// The supervisor names a next step as a person at a terminal would take it, and a model has tools.
const NEXT_STEPS: [(&str, &str); 6] = [
    ("`shx ls --all` lists them", "the jobs tool lists them"),
    ("use --replace to stop it first", "kill it first"),
    ("start it with --pty", "start it with pty=true"),
    ("start it with --stdin open", "start it with run_in_background or pty"),
    ("--bg would have kept it", "use wait, or run_in_background"),
    ("use --no-sandbox (over MCP, disable_sandbox)", "use bash with disable_sandbox"),
];

#[derive(Default)]
pub struct Answer {
    pub text: String,
    pub notes: Vec<String>,
    pub fields: JsonObject,
    /// shx did not do what was asked. A command that ran and failed is no error.
    pub is_error: bool,
    /// The job that it describes, and whether that has ended.
    pub job: Option<(JobId, bool)>,
    /// How far the model has now read that job's output.
    pub read_to: Option<u64>,
    /// The job that this call started.
    pub started: Option<JobId>,
}

impl Answer {
    pub fn error(message: impl Display) -> Self {
        let mut answer = Self { text: message.to_string(), is_error: true, ..Self::default() };
        answer.set("error", message.to_string());
        answer
    }

    pub fn failure(failure: &Failure) -> Self {
        let mut answer = Self::error(reword(&failure.message));
        if failure.kind == FailureKind::Refused {
            answer.notes.push("do not work around this; if it is needed, tell the user".to_owned());
        }
        answer
    }

    /// The job object, with `output`, the job's state and what to do about it.
    pub fn about(job: &JobInfo, output: String) -> Self {
        let Ok(Value::Object(fields)) = serde_json::to_value(job) else {
            unreachable!("a job is a JSON object")
        };
        let notes = [headline(job)]
            .into_iter()
            .chain(job.notes.iter().map(|note| reword(note)))
            .chain(advice(job))
            .collect();
        let is_error = job.state == State::Failed && job.pid.is_none();
        let mut answer = Self {
            notes,
            fields,
            is_error,
            job: Some((job.id, job.has_ended())),
            ..Self::default()
        };
        answer.set("output", &output);
        Self { text: output, ..answer }
    }

    /// As `about`, for output that the model reads in order.
    pub fn of(report: Report) -> Self {
        let mut answer = Self::about(&report.job, report.output);
        answer.set("omitted_chars", report.omitted_chars);
        Self { read_to: Some(report.offset), ..answer }
    }

    pub fn set(&mut self, field: &str, value: impl Serialize) {
        self.fields.insert(field.to_owned(), json!(value));
    }

    pub fn tell_of_end(&mut self, job: &JobInfo, has_unread_output: bool) {
        let next = if has_unread_output {
            format!("; output(job={}) has its output", job.id)
        } else {
            String::new()
        };
        self.notes.push(format!("meanwhile, {}: `{:.80}`{next}", headline(job), job.command));
        let ended = self.fields.entry("ended_jobs").or_insert(json!([]));
        let brief =
            json!({"id": job.id, "name": job.name, "state": job.state, "exit_code": job.exit_code});
        ended.as_array_mut().into_iter().for_each(|ended| ended.push(brief.clone()));
    }
}

impl From<Answer> for CallToolResult {
    fn from(Answer { mut text, notes, mut fields, is_error, .. }: Answer) -> Self {
        for note in &notes {
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            text += &format!("{gap}[{note}]");
        }
        fields.insert("notes".to_owned(), notes.into());
        let mut result = Self::success(vec![ContentBlock::text(text)]);
        (result.structured_content, result.is_error) = (Some(fields.into()), Some(is_error));
        result
    }
}

fn reword(message: &str) -> String {
    let replace = |message: String, (cli, tool): &(&str, &str)| message.replace(cli, tool);
    let message = NEXT_STEPS.iter().fold(message.to_owned(), replace);
    let kill = message.rsplit_once("`shx kill ").and_then(|(before, rest)| {
        let (job, after) = rest.split_once('`')?;
        Some(format!("{before}kill(job={})", job.parse::<u64>().ok()?) + after)
    });
    kill.unwrap_or(message)
}

/// The job's state, as a clause.
pub fn headline(job: &JobInfo) -> String {
    let state = match (job.state, job.exit_code, job.signal) {
        (State::Pending, ..) if job.approval.is_some() => "awaits the user's approval".to_owned(),
        (State::Exited, Some(code), _) => format!("exited with code {code}"),
        (State::Exited, _, Some(signal)) => format!("died of {signal}"),
        (State::Killed, ..) => "was killed".to_owned(),
        (State::TimedOut, ..) => "timed out and was killed".to_owned(),
        (State::Failed, Some(code), _) => format!("failed with code {code}"),
        (State::Failed, ..) => "failed".to_owned(),
        (state, ..) => format!("is {state}"),
    };
    let name = job.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let ports: String =
        job.ports.iter().map(|port| format!(", listening on port {port}")).collect();
    let input = if job.waiting_for_input { ", waiting for input" } else { "" };
    format!("job {}{name} {state}{ports}{input}", job.id)
}

fn advice(job: &JobInfo) -> Option<String> {
    let id = job.id;
    if let Some(reason) = &job.approval {
        Some(format!(
            "it has not run: {reason}. Ask the user to run `shx approve {id}` in a terminal, then wait(job={id})"
        ))
    } else if job.has_ended() && job.processes > 0 {
        Some(format!("processes that it started are still running; kill(job={id}) stops them"))
    } else {
        (job.waiting_for_input && job.agent)
            .then(|| format!("answer with send(job={id}, text=...)"))
    }
}

/// What the marker in a cut result names.
pub fn how_to_read(job: JobId, from: u64) -> String {
    format!("output(job={job}, offset={from}) or output(job={job}, grep=...)")
}
