//! The `repl` tool.

use std::time::Duration;

use serde_json::Value;

use super::agent::{Step, Turn};
use super::answer::Answer;
use super::arguments::Arguments;
use super::tether::Release;
use crate::client::Result;
use crate::client::report::DEFAULT_MAX_CHARS;
use crate::job::Failure;
use crate::repl::{self, Action, Call, Ending, Launch, Notice, Remote, Report, cause_of_death};

/// Code that has not stopped by then is not going to.
const INTERRUPT_PATIENCE: Duration = Duration::from_secs(10);

pub fn run(turn: &mut Turn, arguments: &Arguments) -> Result<Step> {
    let action = match (arguments.text("action").unwrap_or("eval"), arguments.filled("code")) {
        ("eval", Some(code)) => Action::Run(code),
        ("eval", None) => {
            return Err(Failure::new("repl needs `code`, or an `action` other than eval"));
        }
        (action, Some(_)) => {
            return Err(Failure::new(format!(
                "`code` does not go with action={action}; make two calls"
            )));
        }
        ("wait", None) => Action::Wait,
        ("interrupt", None) => Action::Interrupt,
        (_, None) => Action::Reset,
    };
    let mut timeout = turn.timeout(arguments);
    if action == Action::Interrupt {
        timeout = timeout.into_iter().chain([INTERRUPT_PATIENCE]).min();
    }
    let (agent, name) = (turn.agent, arguments.parsed("name")?);
    let call = Call {
        language: arguments.parsed("language")?.expect("the language is required"),
        name: name.as_ref(),
        action,
        timeout,
        launch: Launch {
            interpreter: None,
            sandbox: None,
            cwd: &agent.cwd,
            context: &agent.context,
        },
    };
    let remote = Remote::new()?;
    let (steering, runs_code) = (remote.clone(), action.code().is_some());
    let release = move |how| match how {
        Release::Cancelled if runs_code => steering.interrupt(),
        _ => steering.leave(),
    };
    let how_to_read = |id| format!("output(job={id}, grep=...), or print less");
    let collect =
        || repl::collect(&mut turn.client, &call, &remote, DEFAULT_MAX_CHARS, how_to_read);
    Ok(answer(turn.tether.during(release, collect)?, action).into())
}

fn answer(report: Report, action: Action) -> Answer {
    let Ok(Value::Object(fields)) = serde_json::to_value(&report) else {
        unreachable!("a report is a JSON object")
    };
    let mut text = report.output;
    if let Some(result) = report.value.or(report.error) {
        text += if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        text += &result;
    }
    let mut notes: Vec<_> = report.notices.into_iter().map(word).collect();
    let state = match report.ending {
        Ending::Done(_) if text.is_empty() => Some("done, with no output"),
        Ending::Done(_) => None,
        Ending::Idle if action == Action::Reset => Some("the state is cleared"),
        Ending::Idle => Some("no code is running"),
        Ending::Running if action == Action::Interrupt => {
            Some("the code has not stopped; action=reset ends it, and the state")
        }
        Ending::Running => Some(
            "the code is still running; action=wait collects its result, action=interrupt stops it",
        ),
        Ending::Queued => {
            Some("the code is queued behind an earlier call; action=wait collects both")
        }
        Ending::Withdrawn => {
            Some("the interpreter is busy, and this code will not run; action=wait, then try again")
        }
        Ending::Died => Some("the state was lost; the next call starts a new interpreter"),
        Ending::DiedFirst => Some(
            "this code did not run, and the state was lost; the next call starts a new interpreter",
        ),
    };
    notes.extend(state.map(str::to_owned).into_iter().chain(report.job.notes));
    let is_error = matches!(report.ending, Ending::Withdrawn | Ending::DiedFirst);
    Answer { text, notes, fields, is_error, ..Answer::default() }
}

fn word(notice: Notice) -> String {
    match notice {
        Notice::StateLost(job) => {
            format!(
                "the earlier state was lost: the interpreter {}, so this is a new one",
                cause_of_death(&job)
            )
        }
        Notice::Uncollected => "an earlier call has ended; action=wait gives its result".to_owned(),
        Notice::Launch(words) => words,
    }
}
