//! A watch's output as a bounded result, for `--json` and for agents.

use serde::Serialize;

use super::{Event, Result, Session};
use crate::job::{JobInfo, Streams};
use crate::output::Stream;
use crate::protocol::{Ending, Finished};
use crate::text::Bounded;

pub const DEFAULT_MAX_CHARS: usize = 30_000;

/// The job object with its output.
#[derive(Debug, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub job: JobInfo,
    pub output: String,
    pub omitted_chars: u64,
    pub promoted: bool,
    /// Only for a split job, watched with `Delivery::Stamped`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdout: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    #[serde(skip)]
    pub ending: Ending,
    /// Where the output that was read ends.
    #[serde(skip)]
    pub offset: u64,
}

impl Report {
    /// For a job that was started in the background.
    pub fn without_output(job: JobInfo) -> Self {
        let (output, ending) = (String::new(), Ending::CaughtUp);
        Self {
            job,
            output,
            omitted_chars: 0,
            promoted: false,
            stdout: None,
            stderr: None,
            ending,
            offset: 0,
        }
    }
}

/// Reads a session to its end. `how_to_read` is named in the marker for what is left out.
pub fn collect(session: &mut Session, max_chars: usize, how_to_read: &str) -> Result<Report> {
    let mut output = Bounded::new(max_chars).wrapped_at(session.job().columns);
    let mut split = (session.job().streams == Streams::Split)
        .then(|| [(); 2].map(|()| Bounded::new(max_chars)));
    let Finished { job, ending, offset } = session.read_to_end(|event| match event {
        Event::Output(chunk) => {
            output.push(chunk.bytes);
            if let Some([stdout, stderr]) = &mut split {
                for (stamp, bytes) in chunk.stretches() {
                    if stamp.stream == Stream::Stdout {
                        stdout.push(bytes)
                    } else {
                        stderr.push(bytes)
                    }
                }
            }
        }
        Event::Gap(bytes) => output.push(format!("\n[{}]\n", dropped(bytes)).as_bytes()),
        _ => {}
    })?;
    let excerpt = output.finish(how_to_read);
    let [stdout, stderr] = split
        .map_or([None, None], |split| split.map(|stream| Some(stream.finish(how_to_read).text)));
    let promoted = !job.has_ended() && matches!(ending, Ending::TimedOut | Ending::Detached);
    Ok(Report {
        job,
        output: excerpt.text,
        omitted_chars: excerpt.omitted_chars,
        promoted,
        stdout,
        stderr,
        ending,
        offset,
    })
}

pub fn dropped(bytes: u64) -> String {
    format!("{bytes} bytes were dropped, past the limit on stored output")
}
