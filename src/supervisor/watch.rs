//! Serving a watch: a cursor that follows a job's output until a goal, a timeout or a detach.

use std::pin::pin;
use std::rc::Rc;

use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep_until};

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

/// A viewer this far behind gets a fresh screen instead of all that it missed.
const FAR_BEHIND: u64 = 1 << 20;
/// How many writes may wait for a job that is not reading, before the client has to wait too.
const TYPE_AHEAD: usize = 64;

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
    typist: Option<mpsc::Sender<Stroke>>,
}

impl<'a> Cursor<'a> {
    pub fn new(
        supervisor: Supervisor,
        link: &'a Link,
        peer: &Peer,
        job: &'a Rc<Job>,
        watch: &'a Watch,
    ) -> Self {
        let needs_redraw = watch.from == Origin::Screen && job.has_terminal();
        let offset = match &watch.from {
            Origin::Offset(offset) => *offset,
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
        if let Some(size) = watch.terminal.filter(|_| watch.role != Role::Reader) {
            job.terminals.update(|count| count + 1);
            input::resize(supervisor, job, size);
        }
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
        }
    }

    pub async fn follow(mut self) -> Result<Reply, Trouble> {
        let (job, link, watch) = (self.job, self.link, self.watch);
        let mut reached = pin!(goal::reach(self.supervisor, job, &watch.goal));
        // How the watch ends, and where the output stood then.
        let mut last = (watch.goal == Goal::Now).then(|| (Ending::CaughtUp, job.end()));
        let mut paused = None;
        loop {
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
                self.restart_clock();
                now_paused.into_iter().for_each(|signal| link.queue(&Reply::Paused(signal)));
            }
            if let Some((ending, _)) = last.filter(|&(_, limit)| self.offset >= limit) {
                return Ok(self.finish(ending).await);
            }
            link.push();
            let has_more = self.offset < limit && !self.lent;
            let deadline = self
                .deadline
                .filter(|_| last.is_none() && (paused.is_none() || self.seat.is_none()));
            let typist = self.typist.clone().filter(|typist| typist.capacity() == 0);
            let ending = tokio::select! {
                biased;
                ending = &mut reached, if last.is_none() => Some(ending),
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => self.time_out(),
                message = link.receive::<Message>(), if typist.is_none() => match message? {
                    Message::Control(Control::Detach) => return Ok(self.finish(Ending::Detached).await),
                    Message::Control(control) => self.obey(control),
                    Message::Call(..) => return Err(Trouble::Broken),
                },
                _ = async { typist.as_ref()?.reserve().await.ok() }, if typist.is_some() => None,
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

    /// Queues output up to `limit`, as far as the client is keeping up.
    fn deliver(&mut self, limit: u64) {
        let is_viewer =
            self.watch.from == Origin::Screen && self.job.has_terminal() && self.seat.is_none();
        while !self.lent && self.link.backlog() < CHUNK {
            if std::mem::take(&mut self.needs_redraw)
                || (is_viewer && limit.saturating_sub(self.offset) > FAR_BEHIND)
            {
                self.offset = self.job.end();
                let drawing = self.job.with_screen(|screen| screen.restore());
                self.link.outbox().push(&Reply::Redraw { offset: self.offset }, &drawing);
            }
            let piece = self.job.output.borrow().read(
                self.offset,
                limit,
                self.watch.delivery == Delivery::Stamped,
            );
            let Some(piece) = piece else {
                self.offset = self.offset.max(limit);
                break;
            };
            self.offset = piece.offset + piece.length;
            self.queue(piece);
        }
        // A file that is lent stays pinned: if the supervisor dies, the client may ask for it again.
        if self.is_seated() && !self.lent && self.link.backlog() < CHUNK {
            self.job.pin(Some(self.offset));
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
        let (supervisor, job) = (self.supervisor, self.job);
        match control {
            Control::Taken => {
                self.lent = false;
                if self.is_seated() {
                    job.pin(Some(self.offset));
                }
            }
            _ if self.watch.role == Role::Reader => {}
            Control::Input(bytes) => self.type_in(Stroke::Text(bytes)),
            Control::EndOfInput => self.type_in(Stroke::EndOfInput),
            Control::Resize(size) => input::resize(supervisor, job, size),
            Control::Signal(signal) if job.life().is_running() => {
                job.order(&Order::Signal { signal, reach: Reach::Group })
            }
            // With no process to pass Ctrl+C to, it calls off the start that is to come.
            Control::Signal(signal)
                if signal != crate::sys::signal::Signal::INT || job.life().outcome().is_some() => {}
            Control::Signal(_) | Control::Stop => self.stop(Cause::Killed),
            Control::Unread(stream) if self.is_seated() => capture::stop_reading(job, stream),
            Control::Unread(_) | Control::Detach => return Some(Ending::Detached),
        }
        None
    }

    /// What is typed reaches the job in order, even after the watch has ended.
    fn type_in(&mut self, stroke: Stroke) {
        self.restart_clock();
        let typist = self.typist.get_or_insert_with(|| {
            let (typist, mut strokes) = mpsc::channel(TYPE_AHEAD);
            let job = self.job.clone();
            spawn_local(async move {
                while let Some(stroke) = strokes.recv().await {
                    let _ = input::deliver(&job, &[stroke], None).await;
                }
            });
            typist
        });
        let _ = typist.try_send(stroke);
    }

    fn restart_clock(&mut self) {
        self.deadline = self.watch.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    }

    /// A `sleep` is stopped, and the watch goes on to see it end. Anything else is left running.
    fn time_out(&mut self) -> Option<Ending> {
        let is_sleep = shell::starts_with_sleep(&self.job.record.borrow().spec.command);
        if self.seat.is_some() && is_sleep && self.job.life().is_running() {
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

    async fn finish(self, ending: Ending) -> Reply {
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
        if self.watch.terminal.is_some() && self.watch.role != Role::Reader {
            self.job.terminals.update(|count| count - 1);
        }
        if self.is_seated() {
            self.vacate();
        }
        if self.seat.is_some() && self.offset > 0 {
            self.job.record.borrow_mut().advance(DEFAULT_READER, self.offset);
            let (supervisor, job) = (self.supervisor, self.job.clone());
            task::afterwards(move || task::save(supervisor, &job));
        }
    }
}
