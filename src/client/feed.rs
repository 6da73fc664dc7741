//! One job's output on its way to a reader: filtered, and cut into lines where that is needed.

use std::collections::VecDeque;

use super::{Event, Session};
use crate::job::JobInfo;
use crate::output::Stream;
use crate::units::Timestamp;

use super::Result;
use super::lines::{Grep, Lines};

pub enum Item {
    /// One line, or any amount where lines do not matter.
    Text {
        at: Timestamp,
        stream: Stream,
        bytes: Vec<u8>,
    },
    Gap(u64),
}

impl Item {
    pub fn at(&self) -> Timestamp {
        match self {
            Self::Text { at, .. } => *at,
            Self::Gap(_) => Timestamp(0),
        }
    }
}

pub struct Feed<'a> {
    pub job: JobInfo,
    pub ready: VecDeque<Item>,
    /// How far the output has been read.
    pub offset: u64,
    pub is_finished: bool,
    only: Option<Stream>,
    /// For stdout and stderr, whose lines must not run into each other.
    lines: Option<[Lines<'a>; 2]>,
}

impl<'a> Feed<'a> {
    pub fn new(job: &JobInfo, only: Option<Stream>, by_line: bool, grep: Option<&'a Grep>) -> Self {
        let lines = by_line
            .then(|| [Stream::Stdout, Stream::Stderr].map(|stream| Lines::new(stream, grep)));
        Self {
            job: job.clone(),
            ready: VecDeque::new(),
            offset: 0,
            is_finished: false,
            only,
            lines,
        }
    }

    /// How far the output has been dealt with, which leaves out a line that is still held back.
    pub fn printed_to(&self) -> u64 {
        self.lines.iter().flatten().filter_map(Lines::held_from).min().unwrap_or(self.offset)
    }

    /// `more_follows` holds an unfinished last line back for the rest of it.
    pub fn take(&mut self, event: Event, more_follows: bool) {
        match event {
            Event::Output(chunk) => {
                self.offset = chunk.offset + chunk.bytes.len() as u64;
                for (stamp, bytes) in chunk
                    .stretches()
                    .filter(|(stamp, _)| self.only.is_none_or(|only| only == stamp.stream))
                {
                    match &mut self.lines {
                        Some(lines) => {
                            lines[stamp.stream as usize].push(stamp, bytes, &mut self.ready)
                        }
                        None => self.ready.push_back(Item::Text {
                            at: stamp.at,
                            stream: stamp.stream,
                            bytes: bytes.to_vec(),
                        }),
                    }
                }
            }
            Event::Gap(bytes) => {
                self.end_lines();
                self.ready.push_back(Item::Gap(bytes));
            }
            Event::Finished(finished) => {
                if !more_follows {
                    self.end_lines();
                }
                (self.job, self.offset, self.is_finished) = (finished.job, finished.offset, true);
            }
            Event::Redraw(_) | Event::Paused(_) => {}
        }
    }

    fn end_lines(&mut self) {
        self.lines.iter_mut().flatten().for_each(|lines| lines.end(&mut self.ready));
    }

    /// Reads until something is ready, or the session is over.
    pub fn fill(&mut self, session: &mut Session, more_follows: bool) -> Result<()> {
        while self.ready.is_empty() && !self.is_finished {
            self.take(session.next_event()?, more_follows);
        }
        Ok(())
    }

    /// Reads the whole session, and keeps only its last lines.
    pub fn keep_last(
        &mut self,
        session: &mut Session,
        lines: u64,
        more_follows: bool,
    ) -> Result<()> {
        while !self.is_finished {
            self.take(session.next_event()?, more_follows);
            self.ready.drain(..self.ready.len().saturating_sub(lines as usize));
        }
        Ok(())
    }
}
