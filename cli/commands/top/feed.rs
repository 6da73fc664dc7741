//! Asking the supervisor for the list and for the selected job's output.
//!
//! It asks, and is not sent: a job that floods then costs one bounded read a turn, and a restarted
//! job or supervisor needs no special case. Each turn connects anew, and never starts a supervisor.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::time::{Duration, Instant};

use shx::client::{Client, Event, Result, unexpected};
use shx::job::{Failure, FailureKind, JobId, JobInfo, Streams};
use shx::protocol::{Origin, Reply, Request, Scope, Watch, permission};

use super::Message;
use super::output::HISTORY;

pub const LIST_INTERVAL: Duration = Duration::from_secs(1);
const OUTPUT_INTERVAL: Duration = Duration::from_millis(100);
/// The most output that is read for the history of a job.
const MOST_BYTES: u64 = 512 << 10;
/// More than this in one turn is a flood, of which only the last lines are read, and less often.
const FLOOD_BYTES: u64 = 32 << 10;
const FLOOD_LINES: u64 = 200;
const FLOOD_INTERVAL: Duration = Duration::from_millis(250);

/// What the view wants. Each new one is answered by a listing and, if following, by `Output::Whole`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Focus {
    pub job: Option<JobId>,
    pub is_following: bool,
}

pub enum News {
    Jobs(Vec<JobInfo>),
    Output(JobId, Output),
    Unreachable(Failure),
}

pub enum Output {
    /// Replaces what came before.
    Whole(Vec<u8>),
    More(Vec<u8>),
    /// The text on a full-screen program's screen.
    Screen(String),
    /// Exactly what a job that awaits approval would run, and why it has to ask.
    Question(String),
}

pub fn start(client: Client, post: SyncSender<Message>) -> io::Result<Sender<Focus>> {
    let (focus, focuses) = mpsc::channel();
    let feed = Feed::default();
    std::thread::Builder::new().spawn(move || feed.run(&client, &focuses, &post))?;
    Ok(focus)
}

#[derive(Default)]
struct Feed {
    focus: Focus,
    listed_at: Option<Instant>,
    /// The selected job at the previous turn.
    last: Option<JobInfo>,
    shown: Shown,
}

/// What the view has of the selected job's output, and up to which offset.
#[derive(Clone, Copy, Default, PartialEq)]
enum Shown {
    #[default]
    Nothing,
    History(u64),
    Flood(u64),
    Screen(u64),
    Question,
}

impl Feed {
    fn run(mut self, client: &Client, focuses: &Receiver<Focus>, post: &SyncSender<Message>) {
        let mut pause = Duration::MAX;
        loop {
            match focuses.recv_timeout(pause) {
                Ok(focus) => {
                    let focus = focuses.try_iter().last().unwrap_or(focus);
                    self = Self { focus, ..Self::default() };
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let mut news = Vec::new();
            let outcome = self.turn(&mut client.clone(), &mut news);
            let is_live = self.last.as_ref().is_some_and(|job| !job.has_ended());
            pause = match self.shown {
                _ if outcome.is_err() || !is_live => LIST_INTERVAL,
                Shown::Flood(_) => FLOOD_INTERVAL,
                _ => OUTPUT_INTERVAL,
            };
            news.extend(outcome.err().map(News::Unreachable));
            if news.into_iter().try_for_each(|news| post.send(Message::News(news))).is_err() {
                return;
            }
        }
    }

    fn turn(&mut self, client: &mut Client, news: &mut Vec<News>) -> Result<()> {
        if !client.connect_if_running()? {
            self.listed_at = None;
            return Err(Failure::new("the supervisor has been stopped; `shx run` starts it again"));
        }
        let job = match self.focus.job.map(|id| client.find(id.into())).transpose() {
            Err(failure) if failure.kind == FailureKind::NoSuchJob => None,
            found => found?,
        };
        let standing = |job: &Option<JobInfo>| job.as_ref().map(|job| (job.state, job.ready));
        let has_changed = standing(&job) != standing(&self.last);
        self.last.clone_from(&job);
        if has_changed || self.listed_at.is_none_or(|at| at.elapsed() >= LIST_INTERVAL) {
            self.listed_at = Some(Instant::now());
            let mut jobs = client.jobs(&Request::List(Scope::Recent))?;
            // A foreground job leaves the list when it ends, but not from under the reader's eyes.
            if let Some(job) = &job
                && let Err(place) = jobs.binary_search_by_key(&job.id, |job| job.id)
            {
                jobs.insert(place, job.clone());
            }
            news.push(News::Jobs(jobs));
        }
        if let Some(job) = job.filter(|_| self.focus.is_following) {
            news.extend(self.read(client, &job)?.map(|output| News::Output(job.id, output)));
        }
        Ok(())
    }

    fn read(&mut self, client: &mut Client, job: &JobInfo) -> Result<Option<Output>> {
        if job.approval.is_some() {
            let is_new = std::mem::replace(&mut self.shown, Shown::Question) != Shown::Question;
            return if is_new { question(client, job.id) } else { Ok(None) };
        }
        let end = job.output_bytes;
        let may_have_screen = job.streams == Streams::Terminal && !job.has_ended();
        if self.shown == Shown::History(end)
            || (self.shown == Shown::Screen(end) && may_have_screen)
        {
            return Ok(None);
        }
        if may_have_screen && is_full_screen(client, job.id)? {
            self.shown = Shown::Screen(end);
            return Ok(Some(Output::Screen(client.screen(job.id.into())?)));
        }
        let (bytes, end) = match self.shown {
            Shown::History(at) | Shown::Flood(at) if end.saturating_sub(at) > FLOOD_BYTES => {
                let (bytes, end) = last_lines(client, job, FLOOD_LINES, FLOOD_BYTES)?;
                self.shown = Shown::Flood(end);
                return Ok(Some(Output::Whole(bytes)));
            }
            Shown::History(at) => {
                let (bytes, end) = fetch(client, job.id, Origin::Offset(at), MOST_BYTES)?;
                self.shown = Shown::History(end);
                return Ok(Some(Output::More(bytes)));
            }
            _ => last_lines(client, job, HISTORY as u64, MOST_BYTES)?,
        };
        self.shown = Shown::History(end);
        Ok(Some(Output::Whole(bytes)))
    }
}

fn question(client: &mut Client, job: JobId) -> Result<Option<Output>> {
    let reply = client.call(&Request::Permission(permission::Request::Questions))?;
    let Reply::Permission(permission::Reply::Questions(questions)) = reply else {
        return Err(unexpected(&reply));
    };
    let question = questions.into_iter().find(|question| question.id == job);
    Ok(question.map(|question| Output::Question(question.lines().join("\n"))))
}

fn last_lines(client: &mut Client, job: &JobInfo, lines: u64, most: u64) -> Result<(Vec<u8>, u64)> {
    let session = client.watch(job.id.into(), Watch::read(Origin::Lines(lines)))?;
    let from = session.offset().max(session.job().output_bytes.saturating_sub(most));
    drop(session);
    fetch(client, job.id, Origin::Offset(from), 2 * most)
}

/// Reads from `from` to the end, or about `most` bytes, and says where it stopped.
fn fetch(client: &mut Client, job: JobId, from: Origin, most: u64) -> Result<(Vec<u8>, u64)> {
    let mut session = client.watch(job.into(), Watch::read(from))?;
    let mut bytes = Vec::new();
    while (bytes.len() as u64) < most {
        match session.next_event()? {
            Event::Output(chunk) => bytes.extend(chunk.bytes),
            Event::Redraw(drawing) => bytes.extend(drawing),
            Event::Gap(gap) => bytes.extend(format!("\r\n[{gap} bytes were dropped]\r\n").bytes()),
            Event::Paused(_) => {}
            Event::Finished(_) => break,
        }
    }
    Ok((bytes, session.offset()))
}

/// Whether the job is on its terminal's alternate screen, where a log of its output means little.
fn is_full_screen(client: &mut Client, job: JobId) -> Result<bool> {
    let (drawing, _) = fetch(client, job, Origin::Screen, MOST_BYTES)?;
    let switches: [&[u8]; 3] = [b"\x1b[?1049h", b"\x1b[?1047h", b"\x1b[?47h"];
    Ok(switches.iter().any(|switch| memchr::memmem::find(&drawing, switch).is_some()))
}
