//! A call as a bounded result, for `--json` and for agents.

use serde::Serialize;

use super::{Call, Ending, Event, Notice, Remote, Reply, cause_of_death};
use crate::client::{Client, Result};
use crate::job::{JobId, JobInfo};
use crate::text::Bounded;

/// The job object with what the call gave.
#[derive(Debug, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub job: JobInfo,
    /// Includes the results of all but the last of the calls that it collected.
    pub output: String,
    pub omitted_chars: u64,
    pub value: Option<String>,
    pub error: Option<String>,
    /// The call carries on, or has yet to run.
    pub promoted: bool,
    /// The interpreter died, during this call or since the one before.
    pub state_lost: bool,
    #[serde(skip)]
    pub ending: Ending,
    #[serde(skip)]
    pub notices: Vec<Notice>,
}

/// Makes one call. `how_to_read` gives the words that name the rest of a job's output.
pub fn collect(
    client: &mut Client,
    call: &Call,
    remote: &Remote,
    max_chars: usize,
    how_to_read: impl Fn(JobId) -> String,
) -> Result<Report> {
    let (mut output, mut notices) = (Bounded::new(max_chars), Vec::new());
    let Reply { job, ending } = super::call(client, call, remote, &mut |event| match event {
        Event::Output(bytes) => output.push(bytes),
        Event::Gap(bytes) => {
            output.push(format!("\n[{bytes} bytes were dropped here]\n").as_bytes())
        }
        Event::Earlier(outcome) => {
            if let Some(text) = outcome.value().or(outcome.error()) {
                output.push(format!("{text}\n").as_bytes());
            }
        }
        Event::Notice(notice) => notices.push(notice),
    })?;
    let bound = |text: &str| {
        let mut bounded = Bounded::new(max_chars);
        bounded.push(text.as_bytes());
        bounded.finish("a call that prints part of it").text
    };
    let died = matches!(ending, Ending::Died | Ending::DiedFirst);
    let (value, error) = match &ending {
        Ending::Done(outcome) => (outcome.value().map(bound), outcome.error().map(bound)),
        Ending::Withdrawn => (None, Some("the call was given up before its turn".to_owned())),
        _ => (None, died.then(|| format!("the interpreter {}", cause_of_death(&job)))),
    };
    let excerpt = output.finish(&how_to_read(job.id));
    Ok(Report {
        job,
        output: excerpt.text,
        omitted_chars: excerpt.omitted_chars,
        value,
        error,
        promoted: matches!(ending, Ending::Running | Ending::Queued),
        state_lost: died || notices.iter().any(|notice| matches!(notice, Notice::StateLost(_))),
        ending,
        notices,
    })
}
