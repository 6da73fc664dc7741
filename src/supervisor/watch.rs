//! Serving a watch: a cursor that follows a job's output until a goal, a timeout or a detach.

mod typist;

use std::pin::pin;
use std::rc::Rc;

use tokio::time::{Instant, sleep_until};
use typist::Typist;

use super::connection::Trouble;
use super::gate::{self, Act, Peer};
use super::job::Job;
use super::link::Link;
use super::registry::Intent;
use super::{Supervisor, capture, goal, input, query, task};
use crate::job::life::{Awaiting, Event, GRACE, Phase};
use crate::job::{Cause, JobRef};
use crate::keeper::wire::Order;
use crate::output::{CHUNK, Piece, Place};
use crate::protocol::{
    Control, DEFAULT_READER, Delivery, Ending, Finished, Goal, Message, Origin, Reach, Reply, Role,
    Stroke, Watch,
};
use crate::shell;
use crate::sys::signal::Signal;
use crate::terminal::Size;

/// A viewer this far behind gets a fresh screen instead of all that it missed.
const FAR_BEHIND: u64 = 1 << 20;

pub async fn request(
    supervisor: Supervisor,
    link: &Link,
    peer: &Peer,
    job: &JobRef,
    watch: Watch,
) -> Result<Reply, Trouble> {
    let intent = if watch.role == Role::Reader { Intent::Read } else { Intent::Change };
    let job = supervisor.registry.borrow().resolve(peer, job, intent)?;
    if watch.role != Role::Reader {
        gate::permit(supervisor, peer, &job, Act::Attach(watch.role)).await?;
    }
    goal::vet(supervisor, peer, &job, &watch.goal).await?;
    capture::catch_up(&job);
    let cursor = Cursor::new(supervisor, link, peer, &job, &watch);
    link.queue(&Reply::Watching { job: Box::new(job.info()), offset: cursor.offset });
    cursor.follow().await
}

pub struct Cursor<'a> {
    supervisor: Supervisor,
    link: &'a Link,
    job: &'a Rc<Job>,
    watch: &'a Watch,
    /// All before it has been queued for the client.
    offset: u64,
    /// Which of the job's foreground clients this is, for as long as it is one.
    seat: Option<u32>,
    needs_redraw: bool,
    /// A file is with the client, and nothing more is sent until it has been read.
    lent: bool,
    deadline: Option<Instant>,
    typist: Option<Rc<Typist>>,
    /// The client's terminal, while it shows the job and can answer for it.
    terminal: Option<input::Terminal<'a>>,
    /// All before it has reached whoever reads the client's output.
    shown: u64,
    is_away: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(
        supervisor: Supervisor,
        link: &'a Link,
        peer: &Peer,
        job: &'a Rc<Job>,
        watch: &'a Watch,
    ) -> Self {
        let needs_redraw = job.has_terminal()
            && match watch.from {
                Origin::Screen => true,
                Origin::ScreenAt(offset) => offset > job.end(),
                _ => false,
            };
        let offset = match &watch.from {
            Origin::Offset(offset) | Origin::ScreenAt(offset) => *offset,
            Origin::Lines(lines) => job.output.borrow().offset_of_last(*lines),
            Origin::Since(time) => job.output.borrow().offset_since(*time),
            Origin::Reader(reader) => job.record.borrow().cursors.get(reader).copied().unwrap_or(0),
            Origin::Run => job.record.borrow().run_offset,
            Origin::Screen if needs_redraw => job.end(),
            Origin::Screen => {
                job.output.borrow().offset_of_last(watch.terminal.unwrap_or_default().rows.into())
            }
        };
        let offset = offset.min(job.end());
        let seat = (watch.role == Role::Foreground).then(|| {
            if !job.life().is_over()
                && job.record.borrow_mut().foreground.replace(peer.pid) != Some(peer.pid)
            {
                task::save(supervisor, job);
            }
            job.pin(Some(offset));
            job.seats.update(|seats| seats.wrapping_add(1));
            job.seats.get()
        });
        let terminal = watch
            .terminal
            .filter(|_| watch.role != Role::Reader)
            .map(|size| input::Terminal::join(supervisor, job, size));
        let deadline = watch
            .timeout
            .and_then(|timeout| Instant::now().checked_add(timeout.saturating_sub(watch.elapsed)));
        Self {
            supervisor,
            link,
            job,
            watch,
            offset,
            seat,
            needs_redraw,
            lent: false,
            deadline,
            typist: None,
            terminal,
            shown: offset,
            is_away: false,
        }
    }

    pub async fn follow(mut self) -> Result<Reply, Trouble> {
        let (job, link, watch) = (self.job, self.link, self.watch);
        let mut reached = pin!(goal::reach(self.supervisor, job, &watch.goal));
        // How the watch ends, and where the output stood then.
        let mut last = (watch.goal == Goal::Now).then(|| (Ending::CaughtUp, job.end()));
        let mut paused = None;
        loop {
            self.terminal.iter().for_each(input::Terminal::lead_if_vacant);
            let limit = last.map_or(job.end(), |(_, limit)| limit);
            self.deliver(limit);
            let now_paused = match job.life().phase {
                Phase::Paused(signal) => Some(signal),
                Phase::Pending(Awaiting::Approval { .. }) if self.seat.is_some() => {
                    last = Some((Ending::NeedsApproval, self.offset));
                    None
                }
                _ => None,
            };
            // The last words of a job that suspends itself restore the terminal, so they go first.
            if self.offset >= limit && std::mem::replace(&mut paused, now_paused) != now_paused {
                now_paused.into_iter().for_each(|signal| link.queue(&Reply::Paused(signal)));
            }
            if let Some((ending, _)) = last.filter(|&(_, limit)| self.offset >= limit) {
                return Ok(self.finish(ending).await);
            }
            link.push();
            // A file that is lent stays pinned: if the supervisor dies, the client may ask for it again.
            if self.is_seated() && !self.lent && self.link.backlog() < CHUNK {
                self.job.pin(Some(self.offset));
            }
            let has_more = self.offset < limit && self.can_deliver();
            let deadline = self.deadline.filter(|_| last.is_none() && !self.is_away);
            let typist = self.typist.clone().filter(|typist| typist.is_full());
            let ending = tokio::select! {
                biased;
                ending = &mut reached, if last.is_none() => Some(ending),
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => self.time_out(),
                message = link.receive::<Message>(), if typist.is_none() => match message? {
                    Message::Control(Control::Detach) => return Ok(self.finish(Ending::Detached).await),
                    Message::Control(control) => self.obey(control),
                    Message::Call(..) => return Err(Trouble::Broken),
                },
                _ = async { typist.as_ref()?.room().await; Some(()) }, if typist.is_some() => None,
                flushed = async { link.flush().await.map(|()| tokio::task::yield_now()) }, if has_more || link.backlog() > 0 => {
                    flushed?.await;
                    None
                }
                () = job.active.notified() => {
                    if matches!(job.life().phase, Phase::Paused(_)) {
                        capture::catch_up(job);
                    }
                    None
                }
            };
            if let Some(ending) = ending {
                capture::catch_up(job);
                last = Some((ending, job.end()));
                self.leave_foreground();
            }
        }
    }

    fn is_viewer(&self) -> bool {
        matches!(self.watch.from, Origin::Screen | Origin::ScreenAt(_))
            && self.job.has_terminal()
            && self.seat.is_none()
    }

    /// A viewer that is away gets a fresh screen on its return, and no queries that are long answered.
    fn can_deliver(&self) -> bool {
        !(self.lent || (self.is_away && self.is_viewer()))
    }

    /// Queues output up to `limit`, as far as the client is keeping up.
    fn deliver(&mut self, limit: u64) {
        while self.can_deliver() && self.link.backlog() < CHUNK {
            let behind = limit.saturating_sub(self.offset);
            // A foreground client misses nothing, so its redraw waits until it has caught up.
            let redraws = match self.seat {
                Some(_) => self.needs_redraw && behind == 0,
                None => self.needs_redraw || (self.is_viewer() && behind > FAR_BEHIND),
            };
            if redraws {
                self.needs_redraw = false;
                self.offset = self.job.end();
                let drawing = self.job.with_screen(|screen| screen.restore());
                self.link.outbox().push(&Reply::Redraw { offset: self.offset }, &drawing);
            }
            // The word that a lent file has been read could get stuck behind what is being typed.
            let step = if self.typist.is_some() { CHUNK as u64 } else { u64::MAX };
            let piece = self.job.output.borrow().read(
                self.offset,
                limit.min(self.offset.saturating_add(step)),
                self.watch.delivery == Delivery::Stamped,
            );
            let Some(piece) = piece else {
                if limit.saturating_sub(self.offset) > step {
                    self.offset += step;
                    continue;
                }
                self.offset = self.offset.max(limit);
                break;
            };
            self.offset = piece.offset + piece.length;
            self.queue(piece);
        }
    }

    fn queue(&mut self, mut piece: Piece) {
        let (offset, length, stamps) =
            (piece.offset, piece.length, std::mem::take(&mut piece.stamps));
        match piece.place {
            // The client reads it for itself, which spares two copies and all of this thread's time.
            Place::File { file, position } if length > CHUNK as u64 => {
                self.link.outbox().push_fd(file.into());
                self.link.queue(&Reply::Stored { offset, stamps, position, length });
                self.lent = true;
            }
            _ => self
                .link
                .outbox()
                .push(&Reply::Output { offset, stamps }, &piece.into_bytes().unwrap_or_default()),
        }
    }

    fn obey(&mut self, control: Control) -> Option<Ending> {
        let job = self.job;
        if matches!(control, Control::Signal(Signal::CONT)) && self.seat.is_some() {
            self.is_away = false;
            self.restart_clock();
        }
        match control {
            Control::Taken => {
                self.lent = false;
                if self.is_seated() {
                    job.pin(Some(self.offset));
                }
            }
            Control::Shown(offset) => self.shown = offset.min(self.offset),
            Control::Redraw => self.needs_redraw = job.has_terminal(),
            Control::Away => (self.is_away, self.terminal) = (true, None),
            Control::Resize(size) => self.resize(size),
            _ if self.watch.role == Role::Reader => {}
            // A raw terminal sends Ctrl+C as a byte, and between runs no pty turns it into a signal.
            Control::Input(bytes)
                if bytes.ends_with(input::INTERRUPT)
                    && job.has_terminal()
                    && !job.life().is_running() =>
            {
                return self.obey(Control::Signal(Signal::INT));
            }
            Control::Input(bytes) => self.hear_terminal(bytes),
            Control::EndOfInput => self.type_in(Stroke::EndOfInput),
            Control::Signal(signal) if job.life().is_running() => {
                job.order(&Order::Signal { signal, reach: Reach::Group })
            }
            // With no process to pass Ctrl+C to, it calls off the start that is to come.
            Control::Signal(signal) if signal != Signal::INT || job.life().outcome().is_some() => {}
            Control::Signal(_) | Control::Stop => self.stop(Cause::Killed),
            Control::Unread(stream) if self.is_seated() => capture::stop_reading(job, stream),
            Control::Unread(_) | Control::Detach => return Some(Ending::Detached),
        }
        None
    }

    fn resize(&mut self, size: Size) {
        self.needs_redraw |= std::mem::take(&mut self.is_away) && self.is_viewer();
        if self.watch.terminal.is_some() && self.watch.role != Role::Reader {
            self.terminal = Some(input::Terminal::join(self.supervisor, self.job, size));
        }
    }

    fn hear_terminal(&mut self, bytes: Vec<u8>) {
        let is_answer = crate::terminal::is_answer(&bytes);
        if self.terminal.as_ref().is_some_and(|terminal| !terminal.speaks(is_answer)) {
            return;
        }
        let deadline = self.deadline;
        self.type_in(Stroke::Text(bytes));
        // A job cannot keep itself in the foreground by asking questions.
        if is_answer {
            self.deadline = deadline;
        }
    }

    fn type_in(&mut self, stroke: Stroke) {
        self.restart_clock();
        self.typist.get_or_insert_default().take(self.job, stroke);
    }

    fn restart_clock(&mut self) {
        self.deadline = self.watch.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    }

    /// A `sleep` is stopped, and the watch goes on to see it end. Anything else is left running.
    fn time_out(&mut self) -> Option<Ending> {
        let is_sleep = shell::starts_with_sleep(&self.job.record.borrow().spec.command);
        if self.seat.is_some()
            && self.watch.goal == Goal::Exit
            && is_sleep
            && self.job.life().is_running()
        {
            self.stop(Cause::TimedOut);
            return None;
        }
        Some(Ending::TimedOut)
    }

    fn stop(&mut self, cause: Cause) {
        self.deadline = None;
        task::apply(self.supervisor, self.job, Event::Stop { cause, grace: GRACE });
    }

    fn is_seated(&self) -> bool {
        self.seat == Some(self.job.seats.get())
    }

    /// A job that carries on is promoted at once, however much the client has still to read.
    fn leave_foreground(&mut self) {
        if self.is_seated() && self.job.life().outcome().is_none() {
            self.vacate();
        }
    }

    fn vacate(&mut self) {
        self.job.seats.update(|seats| seats.wrapping_add(1));
        task::promote(self.supervisor, self.job);
    }

    async fn finish(mut self, ending: Ending) -> Reply {
        // All that is queued goes out ahead of this reply.
        self.shown = self.offset;
        let (supervisor, job, offset, goal) =
            (self.supervisor, self.job, self.offset, &self.watch.goal);
        drop(self);
        let job =
            if *goal == Goal::Now { job.info() } else { query::describe(supervisor, job).await };
        Reply::Finished(Box::new(Finished { job, ending, offset }))
    }
}

impl Drop for Cursor<'_> {
    fn drop(&mut self) {
        if self.is_seated() {
            self.vacate();
        }
        if self.seat.is_some() && self.shown > 0 {
            self.job.record.borrow_mut().advance(DEFAULT_READER, self.shown);
            let (supervisor, job) = (self.supervisor, self.job.clone());
            // Of a job that carries on, `tail --new` is about to be asked for the rest.
            if self.job.life().outcome().is_none() {
                task::save(supervisor, &job);
            } else {
                task::afterwards(move || task::save(supervisor, &job));
            }
        }
    }
}
