//! Checking one run of a job for output, a port and a script that succeeds.

use std::time::Duration;

use regex::Regex;
use tokio::time::{Instant, sleep};

use super::pattern;
use crate::inspect::{self, Listening};
use crate::job::life::{Life, Phase};
use crate::job::{Command, Port, Status, Until, exit};
use crate::output::CHUNK;
use crate::supervisor::job::Job;
use crate::supervisor::{Supervisor, side, until, within};
use crate::text::Plain;

/// Checks start close together and then slow down, so that a hopeless one costs little.
struct Pace {
    quickest: Duration,
    slowest: Duration,
}

impl Pace {
    fn pause(&self, since: Instant) -> Duration {
        self.quickest.mul_f32(1.0 + since.elapsed().as_secs_f32() / 30.0).min(self.slowest)
    }
}

const PORT_PACE: Pace =
    Pace { quickest: Duration::from_millis(4), slowest: Duration::from_millis(250) };
const COMMAND_PACE: Pace =
    Pace { quickest: Duration::from_millis(50), slowest: Duration::from_secs(2) };
/// A check that hangs is ended and tried again.
const COMMAND_LIMIT: Duration = Duration::from_secs(30);
/// How much text a pattern is sure to span, however the job's writes were cut.
const SPAN: usize = 4 << 10;
const CANNOT_RUN: &str = "the script of --until-cmd names a program that cannot be found or run";

/// False once the run has ended without meeting them. Output from before the call counts.
pub async fn met_in_this_run(supervisor: Supervisor, job: &Job, until: &Until) -> bool {
    let run = job.life().run;
    let has_ended = |life: &Life| life.run != run || !life.is_running();
    if let Some(text) = &until.output {
        let Ok(pattern) = pattern(text) else { return false };
        if !is_printed(job, &pattern, has_ended).await {
            return false;
        }
    }
    let checks = async {
        job.until(|life| life.phase != Phase::Starting).await;
        if let Some(port) = until.port {
            listens(job, port).await;
        }
        if let Some(command) = &until.command {
            let start = Instant::now();
            while !passes(supervisor, job, command).await {
                sleep(COMMAND_PACE.pause(start)).await;
            }
        }
    };
    tokio::select! {
        biased;
        () = job.until(has_ended) => until.port.is_none() && until.command.is_none(),
        () = checks => true,
    }
}

async fn is_printed(job: &Job, pattern: &Regex, has_ended: impl Fn(&Life) -> bool) -> bool {
    let mut offset = job.record.borrow().run_offset;
    let (mut plain, mut text) = (Plain::wrapped_at(job.info().columns), String::new());
    // Once the text has been cut, its first character only tells `^` and `\b` what came before.
    let mut from = 0;
    loop {
        let has_more = until(&job.active, || {
            (offset < job.end() || has_ended(&job.life())).then(|| offset < job.end())
        })
        .await;
        if !has_more {
            return false;
        }
        let piece = job.output.borrow().read(offset, u64::MAX, false).map(|mut piece| {
            piece.length = piece.length.min(CHUNK as u64);
            piece
        });
        offset = piece.as_ref().map_or(job.end(), |piece| piece.offset + piece.length);
        plain.push(&piece.and_then(|piece| piece.into_bytes().ok()).unwrap_or_default(), &mut text);
        plain.flush(&mut text);
        // What follows the last line end is not yet a line, so `^$` does not match there.
        let is_in_a_line =
            |at: usize| at < text.len() || !(text.is_empty() || text.ends_with('\n'));
        if pattern.find_at(&text, from).is_some_and(|found| is_in_a_line(found.start())) {
            return true;
        }
        if text.len() > 2 * SPAN {
            text.drain(..text.floor_char_boundary(text.len() - SPAN - 4));
            from = text.ceil_char_boundary(1);
        }
        tokio::task::yield_now().await;
    }
}

async fn listens(job: &Job, port: Port) {
    let start = Instant::now();
    // Each socket as it was first seen.
    let mut seen: Vec<Listening> = Vec::new();
    loop {
        let mut now = job.keeper_pid().map(inspect::listening).unwrap_or_default();
        now.retain(|socket| match port {
            Port::Any => true,
            Port::Number(port) => socket.port() == port.get(),
        });
        for socket in &mut now {
            match seen.iter().find(|earlier| earlier.is_same(socket)) {
                Some(earlier) if socket.has_lasted_since(earlier) => return,
                Some(earlier) => *socket = *earlier,
                None => {}
            }
        }
        seen = now;
        sleep(if seen.is_empty() { PORT_PACE.pause(start) } else { PORT_PACE.quickest }).await;
    }
}

async fn passes(supervisor: Supervisor, job: &Job, command: &Command) -> bool {
    let Some(exec) = job.exec.borrow().as_deref().map(|exec| side::like(exec, command)) else {
        return false;
    };
    let finished = within(Some(COMMAND_LIMIT), side::run(supervisor, &exec, &[])).await;
    let status = finished.and_then(Result::ok).map(|finished| finished.status);
    // Nobody sees the script's output, and a typing mistake would look like a slow server.
    let mut record = job.record.borrow_mut();
    match status {
        Some(Status::Code(exit::NOT_EXECUTABLE | exit::NOT_FOUND)) => {
            record.note(CANNOT_RUN.into())
        }
        _ => record.notes.retain(|note| note != CANNOT_RUN),
    }
    status == Some(Status::Code(0))
}
