//! The `output` tool, and the output that the other tools return.

use std::time::Duration;

use super::agent::{Step, Turn};
use super::answer::{Answer, how_to_read};
use super::arguments::Arguments;
use super::tether::Tether;
use crate::client::feed::{Feed, Item};
use crate::client::lines::Grep;
use crate::client::report::{self, DEFAULT_MAX_CHARS, Report};
use crate::client::{Event, Result, Session};
use crate::job::JobId;
use crate::protocol::{Control, Goal, Origin, Watch};
use crate::text::{Bounded, Plain};

/// Reads a session until it ends, or the client stops waiting.
pub fn collect(session: &mut Session, tether: &Tether) -> Result<Report> {
    let (remote, how) = (session.remote(), how_to_read(session.job().id, session.offset()));
    tether.during(
        move |_| remote.send(Control::Detach),
        || report::collect(session, DEFAULT_MAX_CHARS, &how),
    )
}

/// The output that the model has not seen, up to when the job reaches `goal`.
pub fn unseen(turn: &mut Turn, id: JobId, goal: Goal, timeout: Option<Duration>) -> Result<Report> {
    let watch = Watch { goal, timeout, ..Watch::read(Origin::Offset(turn.cursor(id))) };
    collect(&mut turn.client.watch(id.into(), watch)?, &turn.tether)
}

/// The output that the model has not seen so far, and the job with its ports and prompt.
pub fn news(turn: &mut Turn, id: JobId) -> Result<Answer> {
    let report = unseen(turn, id, Goal::Exit, Some(Duration::ZERO))?;
    let is_empty = report.output.is_empty();
    let mut answer = Answer::of(report);
    answer.notes.extend(is_empty.then(|| "no new output".to_owned()));
    Ok(answer)
}

pub fn output(turn: &mut Turn, arguments: &Arguments) -> Result<Step> {
    let job = turn.client.show(arguments.job()?)?.job;
    let (id, lines, offset) =
        (job.id, arguments.count("lines").filter(|&lines| lines > 0), arguments.count("offset"));
    let answer = if arguments.flag("screen") {
        Answer::about(&job, turn.client.screen(id.into())?)
    } else if let Some(pattern) = arguments.filled("grep") {
        let found = grep(turn, id, pattern, offset.unwrap_or(0), lines)?;
        let is_empty = found.is_empty();
        let mut answer = Answer::about(&job, found);
        answer.notes.extend(is_empty.then(|| "no line matches".to_owned()));
        answer
    } else if let Some(offset) = offset {
        let (text, next) = page(turn, id, offset, lines)?;
        let mut answer = Answer::about(&job, text);
        answer.set("next_offset", next);
        answer.notes.extend(
            (next < job.output_bytes).then(|| format!("more: output(job={id}, offset={next})")),
        );
        answer
    } else if let Some(lines) = lines {
        let mut session = turn.client.watch(id.into(), Watch::read(Origin::Lines(lines)))?;
        let report = collect(&mut session, &turn.tether)?;
        Answer { read_to: None, ..Answer::of(Report { job, ..report }) }
    } else {
        news(turn, id)?
    };
    Ok(answer.into())
}

/// The text from `offset` on that fits a result, in whole lines where it can be, and where it ends.
fn page(turn: &mut Turn, id: JobId, offset: u64, lines: Option<u64>) -> Result<(String, u64)> {
    let mut session = turn.client.watch(id.into(), Watch::read(Origin::Offset(offset)))?;
    let (mut start, mut bytes) = (session.offset(), Vec::new());
    while bytes.len() <= DEFAULT_MAX_CHARS {
        match session.next_event()? {
            Event::Output(chunk) => bytes.extend(chunk.bytes),
            Event::Gap(dropped) if bytes.is_empty() => {
                start += dropped;
                turn.notes.push(report::dropped(dropped));
            }
            Event::Gap(_) | Event::Finished(_) => break,
            _ => {}
        }
    }
    let mut end = bytes.len();
    if end > DEFAULT_MAX_CHARS {
        let is_boundary = |&at: &usize| bytes[at] & 0xc0 != 0x80;
        let character = (DEFAULT_MAX_CHARS - 3..=DEFAULT_MAX_CHARS).rev().find(is_boundary);
        let line = memchr::memrchr(b'\n', &bytes[..DEFAULT_MAX_CHARS]).map(|at| at + 1);
        end = line.or(character).unwrap_or(DEFAULT_MAX_CHARS);
    }
    let last_line =
        lines.and_then(|lines| memchr::memchr_iter(b'\n', &bytes[..end]).nth(lines as usize - 1));
    let end = last_line.map_or(end, |at| at + 1);
    let (mut plain, mut text) = (Plain::wrapped_at(session.job().columns), String::new());
    plain.push(&bytes[..end], &mut text);
    plain.finish(&mut text);
    Ok((text, start + end as u64))
}

/// The lines that match, or only the last `lines` of them.
fn grep(
    turn: &mut Turn,
    id: JobId,
    pattern: &str,
    offset: u64,
    lines: Option<u64>,
) -> Result<String> {
    let grep = Grep::new(pattern)?;
    let mut session = turn.client.watch(id.into(), Watch::read(Origin::Offset(offset)))?;
    let mut feed = Feed::new(session.job(), None, true, Some(&grep));
    // No more lines than this can be shown.
    lines
        .map(|lines| feed.keep_last(&mut session, lines.min(DEFAULT_MAX_CHARS as u64), false))
        .transpose()?;
    let mut found = Bounded::new(DEFAULT_MAX_CHARS);
    while !(feed.is_finished && feed.ready.is_empty()) {
        feed.fill(&mut session, false)?;
        for item in feed.ready.drain(..) {
            match item {
                Item::Text { bytes, .. } => found.push(&bytes),
                Item::Gap(bytes) => turn.notes.push(report::dropped(bytes)),
            }
        }
    }
    Ok(found.finish("a narrower grep").text)
}
