//! One call, from its request to its ending.
//!
//! Output comes from the supervisor and everything else from the driver. What keeps them in step:
//! the driver speaks before it starts another call, so output is this call's if the channel is
//! still silent after the output was fetched.

use std::ops::Range;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::channel::{Channel, Message, Request};
use super::interpreter::{Open, await_exit};
use super::remote::Order;
use super::{Action, Call, Ending, Event, Notice, Outcome, Remote, Reply};
use crate::client::{self, Client, Result};
use crate::job::life::GRACE;
use crate::job::{Failure, JobInfo};
use crate::protocol::{self, Control, Goal, Origin, Reach, Role, Selection, Watch};
use crate::sys::signal::Signal;

/// Where a client that waits starts to show a running call's output: a busy driver cannot say.
const READER: &str = "repl";
/// A call that is over sooner has its output read in one go, and moves no cursor.
const QUICK: Duration = Duration::from_millis(10);
/// A driver that is silent for this long is taken to be busy.
const SILENCE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Queued,
    Running,
    /// For calls that other clients left, or for its own after it was dropped.
    Waiting,
}

struct Conversation<'a> {
    call: &'a Call<'a>,
    remote: &'a Remote,
    hear: &'a mut dyn FnMut(Event),
    job: JobInfo,
    channel: Channel,
    stage: Stage,
    began: Instant,
    /// When to start showing output as it comes.
    follow_at: Option<Instant>,
    /// The output that has been passed on, once it is known where that starts.
    shown: Option<Range<u64>>,
    /// The latest result that was collected by waiting.
    collected: Option<Outcome>,
    interrupted: bool,
}

pub fn hold(
    client: &mut Client,
    call: &Call,
    began: Instant,
    Open { job, socket, is_new }: Open,
    remote: &Remote,
    hear: &mut dyn FnMut(Event),
) -> Result<Reply> {
    let channel = Channel::new(socket).map_err(lost)?;
    let mut conversation = Conversation {
        call,
        remote,
        hear,
        job,
        channel,
        stage: Stage::Queued,
        began,
        follow_at: None,
        // If a new interpreter dies before it answers, its output says why.
        shown: is_new.then_some(0..0),
        collected: None,
        interrupted: false,
    };
    conversation.ask(call.action);
    let ending = conversation.run(client)?;
    if began.elapsed() > QUICK {
        conversation.leave_cursor(client)?;
    }
    Ok(Reply { job: conversation.job, ending })
}

fn lost(error: std::io::Error) -> Failure {
    Failure::cannot("talk to the REPL", &error)
}

impl Conversation<'_> {
    fn ask(&mut self, action: Action) {
        let (request, stage) = match (action, action.code()) {
            (Action::Try(_), Some(code)) => (Request::Try(code), Stage::Queued),
            (_, Some(code)) => (Request::Run(code), Stage::Queued),
            (_, None) => (Request::Wait, Stage::Waiting),
        };
        self.channel.send(request);
        self.stage = stage;
        self.follow_at = (stage == Stage::Waiting).then(|| Instant::now() + SILENCE);
    }

    fn run(&mut self, client: &mut Client) -> Result<Ending> {
        let mut deadline = self.call.timeout.map(|timeout| self.began + timeout);
        let is_past =
            |moment: Option<Instant>| moment.is_some_and(|moment| moment <= Instant::now());
        let mut order = None;
        loop {
            // Orders come first, so that a call that is interrupted in time never starts.
            match order.take().or_else(|| self.remote.order()) {
                Some(Order::Interrupt) if self.stage == Stage::Queued => {
                    self.channel.send(Request::Withdraw);
                    return Ok(Ending::Withdrawn);
                }
                Some(Order::Interrupt) if !self.interrupted => self.interrupt(client)?,
                Some(_) => deadline = Some(Instant::now()),
                None => {}
            }
            let mut ending = None;
            if let Some(message) = self.channel.receive().map_err(lost)? {
                ending = self.answer(client, message)?;
            } else if is_past(self.follow_at)
                && self.call.action == Action::Interrupt
                && !self.interrupted
            {
                // Only now: the signal would also end what an idle interpreter has in the background.
                self.interrupt(client)?;
            } else if is_past(deadline) {
                ending = self.leave(client)?;
            } else if is_past(self.follow_at) {
                order = self.follow(client, deadline)?;
            } else {
                self.sleep(None, deadline.into_iter().chain(self.follow_at).min());
            }
            if let Some(ending) = ending {
                return Ok(ending);
            }
        }
    }

    fn sleep(&self, watch: Option<&OwnedFd>, until: Option<Instant>) {
        let mut fds = vec![self.channel.interest(), self.remote.interest()];
        fds.extend(watch.map(|watch| PollFd::new(watch, PollFlags::IN)));
        let left = until.map(|until| until.saturating_duration_since(Instant::now()));
        // Whatever ends it, the caller looks at everything again.
        let _ = poll(&mut fds, left.and_then(|left| Timespec::try_from(left).ok()).as_ref());
    }

    fn answer(&mut self, client: &mut Client, message: Message) -> Result<Option<Ending>> {
        match message {
            Message::Mark => {
                let end = self.end(client)?;
                self.channel.send(Request::At(end));
                (self.hear)(Event::Notice(Notice::Uncollected));
            }
            Message::Turn { from, predecessor } => {
                self.channel.send(Request::Go);
                if let Some(job) = predecessor.and_then(|job| client.find(job.into()).ok()) {
                    (self.hear)(Event::Notice(Notice::StateLost(Box::new(job))));
                }
                (self.stage, self.shown) = (Stage::Running, Some(from..from));
                self.follow_at = Some(Instant::now() + QUICK);
            }
            Message::Result { outcome, from, to } => {
                self.pass_on_collected();
                if self.collect(client, from, to)? {
                    if self.stage == Stage::Running {
                        return Ok(Some(Ending::Done(outcome)));
                    }
                    self.collected = Some(outcome);
                    self.follow_at = Some(Instant::now() + SILENCE);
                }
            }
            Message::Busy if self.interrupted && self.collected.is_some() => {
                self.channel.send(Request::Left(0));
                return Ok(self.collected.take().map(Ending::Done));
            }
            Message::Busy => {
                self.pass_on_collected();
                self.follow_at = Some(Instant::now() + SILENCE);
            }
            Message::Idle { from } => {
                if self.collect(client, from, None)? {
                    return Ok(Some(self.collected.take().map_or(Ending::Idle, Ending::Done)));
                }
            }
            Message::Dropped { heard } => {
                let action = if heard { Action::Wait } else { self.call.action };
                let (socket, _) = client.channel(self.job.id.into(), action.code())?;
                self.channel = Channel::new(Some(socket)).map_err(lost)?;
                self.ask(action);
            }
            Message::Closed => return self.mourn(client).map(Some),
        }
        Ok(None)
    }

    fn pass_on_collected(&mut self) {
        if let Some(outcome) = self.collected.take() {
            (self.hear)(Event::Earlier(outcome));
        }
    }

    /// Accepts a result and shows the rest of its output, unless the driver has tired of waiting.
    fn collect(&mut self, client: &mut Client, from: u64, to: Option<u64>) -> Result<bool> {
        let end = to.map_or_else(|| self.end(client), Ok)?;
        if let Some(Message::Dropped { .. }) = self.channel.peek().map_err(lost)? {
            return Ok(false);
        }
        self.channel.send(Request::Got(end));
        match self.shown.clone() {
            // It is from before what this client has been following.
            Some(shown) if to.is_some() && from < shown.start => self.read(client, from..end)?,
            shown => {
                self.shown = shown.filter(|shown| shown.end >= from).or(Some(from..from));
                self.show_up_to(client, end)?;
            }
        }
        Ok(true)
    }

    /// Gives no ending if the driver has just spoken.
    fn leave(&mut self, client: &mut Client) -> Result<Option<Ending>> {
        if self.stage == Stage::Queued {
            // The driver forgets a request that it gets only part of.
            let ending = if self.channel.is_flushed() { Ending::Queued } else { Ending::Withdrawn };
            self.channel.send(Request::Left(0));
            return Ok(Some(ending));
        }
        let end = self.end(client)?;
        if self.channel.peek().map_err(lost)?.is_some() {
            return Ok(None);
        }
        self.channel.send(Request::Left(end));
        self.pass_on_collected();
        self.show_up_to(client, end)?;
        self.leave_cursor(client)?;
        Ok(Some(Ending::Running))
    }

    fn interrupt(&mut self, client: &mut Client) -> Result<()> {
        self.interrupted = true;
        let jobs = self.selection();
        client
            .jobs(&protocol::Request::Signal { jobs, signal: Signal::INT, reach: Reach::Group })
            .map(drop)
    }

    /// The driver has closed the channel, which it does only on its way out.
    fn mourn(&mut self, client: &mut Client) -> Result<Ending> {
        let pid = self.job.pid;
        self.job = await_exit(client, self.job.id)?;
        if !self.job.has_ended() && self.job.pid == pid {
            // A thread keeps it alive, and nothing can reach its state again.
            client.jobs(&protocol::Request::Kill { jobs: self.selection(), grace: GRACE })?;
        }
        let end = self.end(client)?;
        self.pass_on_collected();
        if self.stage != Stage::Queued || self.shown.is_some() {
            self.show_up_to(client, end)?;
        }
        Ok(if self.stage == Stage::Queued { Ending::DiedFirst } else { Ending::Died })
    }

    fn selection(&self) -> Selection {
        Selection::Jobs(vec![self.job.id.into()])
    }

    /// Where the output ends now, with all that has been written taken in.
    fn end(&mut self, client: &mut Client) -> Result<u64> {
        self.job = client.find(self.job.id.into())?;
        Ok(self.job.output_bytes)
    }

    fn leave_cursor(&mut self, client: &mut Client) -> Result<()> {
        match &self.shown {
            Some(shown) if shown.end > 0 => client.advance(self.job.id, READER, shown.end),
            _ => Ok(()),
        }
    }

    /// Shows output as it comes, until the driver speaks, an order arrives or the time is up.
    fn follow(&mut self, client: &mut Client, deadline: Option<Instant>) -> Result<Option<Order>> {
        self.leave_cursor(client)?;
        // In the foreground the code waits for a slow reader. There is room there for one client.
        let is_free = self.stage == Stage::Running || self.job.background;
        let role = if is_free { Role::Foreground } else { Role::Reader };
        let watch = Watch { role, goal: Goal::Exit, ..Watch::read(self.next_origin()) };
        let mut session = client.watch(self.job.id.into(), watch)?;
        let start = session.offset();
        let first = self.shown.get_or_insert(start..start).start;
        let mut order = None;
        while order.is_none() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            match session.try_next()? {
                Some(client::Event::Finished(_)) => {
                    // A child may hold the connection open.
                    self.channel.close();
                    return Ok(None);
                }
                _ if self.channel.peek().map_err(lost)?.is_some() => break,
                Some(client::Event::Output(chunk)) => (self.hear)(Event::Output(chunk.bytes)),
                Some(client::Event::Gap(bytes)) => (self.hear)(Event::Gap(bytes)),
                Some(_) => {}
                None => self.sleep(session.socket().as_deref(), deadline),
            }
            self.shown = Some(first..session.offset());
            order = self.remote.order();
        }
        // While the job is held back for this watch, the supervisor does not see where its output ends.
        session.remote().send(Control::Detach);
        session.read_to_end(|_| {})?;
        Ok(order)
    }

    fn next_origin(&self) -> Origin {
        self.shown.as_ref().map_or(Origin::Reader(READER.to_owned()), |shown| origin(shown.end))
    }

    fn show_up_to(&mut self, client: &mut Client, end: u64) -> Result<()> {
        let Range { start, end: from } = match self.shown.clone() {
            Some(shown) => shown,
            None => {
                let cursor =
                    client.watch(self.job.id.into(), Watch::read(self.next_origin()))?.offset();
                cursor..cursor
            }
        };
        self.shown = Some(start..end.max(from));
        self.read(client, from..end)
    }

    fn read(&mut self, client: &mut Client, span: Range<u64>) -> Result<()> {
        if span.is_empty() {
            return Ok(());
        }
        let mut session = client.watch(self.job.id.into(), Watch::read(origin(span.start)))?;
        loop {
            let wanted = span.end.saturating_sub(session.offset());
            match session.next_event()? {
                client::Event::Finished(_) => return Ok(()),
                _ if wanted == 0 => return Ok(()),
                client::Event::Output(chunk) => {
                    (self.hear)(Event::Output(
                        &chunk.bytes[..chunk.bytes.len().min(wanted as usize)],
                    ));
                }
                client::Event::Gap(bytes) => (self.hear)(Event::Gap(bytes.min(wanted))),
                _ => {}
            }
        }
    }
}

/// A new driver counts from zero, though a job that was restarted keeps its earlier output.
fn origin(offset: u64) -> Origin {
    if offset == 0 { Origin::Run } else { Origin::Offset(offset) }
}
