//! A job's lifecycle, as a pure state machine: a state, an event and the time go in, and actions
//! come out.
//!
//! - An outcome, once set, changes only through `Event::Restart`.
//! - A run starts, and a keeper is released, only when the job has no process.
//! - A keeper's report is a whole snapshot, so hearing one twice, as happens after a crash, is harmless.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Cause, Failure, FailureKind, Outcome, RestartWhen, Spec, State, Status};
use crate::sys::signal::Signal;
use crate::units::Timestamp;

pub const GRACE: Duration = Duration::from_secs(5);
const FIRST_BACK_OFF: Duration = Duration::from_millis(100);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
/// A run this long was not part of a crash loop.
const STABLE: Duration = Duration::from_secs(10);
/// Short runs in a row that make a crash loop, unless the user has set a limit.
const CRASH_LOOP: u32 = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Life {
    pub phase: Phase,
    /// Counts from 1 at the first start.
    pub run: u32,
    pub pid: Option<u32>,
    pub started_at: Option<Timestamp>,
    /// Automatic restarts share it.
    pub deadline: Option<Timestamp>,
    /// Some process of the job may be alive, whatever has become of the command.
    pub occupied: bool,
    pub stopping: Option<Stop>,
    pub ready: bool,
    /// Automatic restarts, and how many of the latest followed a short run.
    pub retries: u32,
    pub streak: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Pending(Awaiting),
    /// The keeper has been told to start it.
    Starting,
    Running,
    Paused(Signal),
    Restarting {
        at: Timestamp,
        last: Option<Status>,
    },
    Ended(Outcome),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Awaiting {
    Approval {
        reason: String,
        until: Timestamp,
    },
    /// Those of `--after`, if any.
    Jobs,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub cause: Cause,
    /// When TERM gives way to KILL.
    pub kill_at: Timestamp,
}

/// What a keeper knows about one run. Part of the keeper's protocol.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Progress {
    NotStarted(Failure),
    Started { pid: u32, paused: Option<Signal>, exit: Option<Exit>, tree: Tree },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    pub status: Status,
    pub at: Timestamp,
    /// What the keeper was doing to it then.
    pub during: Option<Pressure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pressure {
    Order,
    Deadline,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tree {
    Occupied,
    Empty,
    /// These outlived KILL: they are another user's, or stuck in the kernel.
    Survivors(Vec<u32>),
}

#[derive(Clone, Debug)]
pub enum Event {
    Approved,
    /// The jobs that it waited for are ready.
    Cleared,
    /// It will never start.
    Abandoned(Failure),
    Report {
        run: u32,
        progress: Progress,
    },
    Ready,
    Stop {
        cause: Cause,
        grace: Duration,
    },
    Restart {
        grace: Duration,
    },
    /// The time that `alarm` gave has come.
    Alarm,
    /// A new supervisor has met the keeper, whose latest run is this one.
    Adopted {
        run: u32,
    },
    KeeperLost,
    /// The processes that a lost keeper left behind are gone.
    Swept,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Start,
    Stop {
        grace: Duration,
    },
    /// End the job's processes without a keeper.
    Sweep,
    /// The job is over and has no process.
    Release,
}

impl Life {
    pub fn new(awaiting: Awaiting) -> Self {
        Self {
            phase: Phase::Pending(awaiting),
            run: 0,
            pid: None,
            started_at: None,
            deadline: None,
            occupied: false,
            stopping: None,
            ready: false,
            retries: 0,
            streak: 0,
        }
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        match &self.phase {
            Phase::Ended(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// It has ended, and left no process.
    pub fn is_over(&self) -> bool {
        self.outcome().is_some() && !self.occupied
    }

    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Starting | Phase::Running | Phase::Paused(_))
    }

    pub fn state(&self) -> State {
        match &self.phase {
            Phase::Pending(_) => State::Pending,
            Phase::Starting | Phase::Running => State::Running,
            Phase::Paused(_) => State::Paused,
            Phase::Restarting { .. } => State::Restarting,
            Phase::Ended(outcome) => match outcome.cause {
                Cause::Natural => State::Exited,
                Cause::Killed | Cause::OutOfMemory => State::Killed,
                Cause::TimedOut => State::TimedOut,
                Cause::CrashLoop | Cause::NotStarted(_) => State::Failed,
                Cause::Lost => State::Lost,
            },
        }
    }

    /// When `Event::Alarm` is due. A running job has none, because its keeper holds the deadline.
    pub fn alarm(&self) -> Option<Timestamp> {
        match self.phase {
            Phase::Pending(Awaiting::Approval { until, .. }) => Some(until),
            Phase::Restarting { at, .. } if !self.occupied => {
                Some(self.deadline.map_or(at, |end| end.min(at)))
            }
            _ => None,
        }
    }

    pub fn step(&mut self, event: Event, spec: &Spec, now: Timestamp) -> Option<Action> {
        let was_over = self.is_over();
        let action = self.react(event, spec, now);
        if !self.occupied {
            self.stopping = None;
        }
        action
            .or_else(|| self.ring(spec, now))
            .or_else(|| (self.is_over() && !was_over).then_some(Action::Release))
    }

    fn react(&mut self, event: Event, spec: &Spec, now: Timestamp) -> Option<Action> {
        match (event, &self.phase) {
            (Event::Approved, Phase::Pending(Awaiting::Approval { .. })) => {
                self.phase = Phase::Pending(Awaiting::Jobs);
                // In the same step, so that whoever approved it never sees it still pending.
                return spec.after.is_empty().then(|| self.start(spec, now));
            }
            (Event::Cleared, Phase::Pending(Awaiting::Jobs)) => return Some(self.start(spec, now)),
            (Event::Abandoned(failure), Phase::Pending(_) | Phase::Starting) => {
                self.occupied = false;
                self.end(Cause::NotStarted(failure), None, now);
            }
            (Event::Report { run, progress }, _) if run == self.run && self.occupied => {
                return self.hear(progress, spec, now);
            }
            (Event::Ready, Phase::Starting | Phase::Running | Phase::Paused(_)) => {
                self.ready = true
            }
            (Event::Stop { cause, grace }, phase) => {
                match *phase {
                    Phase::Pending(_) => self.end(cause.clone(), None, now),
                    Phase::Restarting { last, .. } => self.end(cause.clone(), last, now),
                    _ => {}
                }
                return self.stop(cause, grace, now);
            }
            (Event::Restart { .. }, Phase::Pending(_)) => {}
            (Event::Restart { grace }, _) => {
                (self.retries, self.streak, self.deadline, self.ready) = (0, 0, None, false);
                self.phase = Phase::Restarting { at: now, last: None };
                return self.stop(Cause::Killed, grace, now);
            }
            (Event::Adopted { run }, Phase::Starting)
                if run < self.run && self.stopping.is_none() =>
            {
                return Some(Action::Start);
            }
            // The order to start never arrived, and by now the run is no longer wanted.
            (Event::Adopted { run }, _) if run < self.run => {
                self.occupied = false;
                if let (true, Some(stop)) = (self.is_running(), self.stopping.take()) {
                    self.end(stop.cause, None, now);
                }
            }
            (Event::Adopted { .. }, _) => {
                return self
                    .stopping
                    .as_ref()
                    .map(|stop| Action::Stop { grace: stop.kill_at.since(now) });
            }
            (Event::KeeperLost, phase) => {
                if !matches!(phase, Phase::Ended(_)) {
                    self.end(Cause::Lost, None, now);
                }
                return self.occupied.then_some(Action::Sweep);
            }
            (Event::Swept, Phase::Ended(_)) => self.occupied = false,
            _ => {}
        }
        None
    }

    fn hear(&mut self, progress: Progress, spec: &Spec, now: Timestamp) -> Option<Action> {
        let (pid, paused, exit, tree) = match progress {
            Progress::Started { pid, paused, exit, tree } => (pid, paused, exit, tree),
            Progress::NotStarted(failure) => {
                self.occupied = false;
                if self.is_running() {
                    self.end(Cause::NotStarted(failure), None, now);
                }
                return None;
            }
        };
        self.pid = Some(pid);
        self.occupied = tree != Tree::Empty || exit.is_none();
        if !self.is_running() {
            return None;
        }
        match exit {
            None => self.phase = paused.map_or(Phase::Running, Phase::Paused),
            // Whoever waits for a stopped job expects all of it to be gone.
            Some(Exit { during: Some(_), .. }) if tree == Tree::Occupied => {
                self.phase = Phase::Running
            }
            Some(Exit { status, at, during: Some(pressure) }) => {
                let cause = match (pressure, &self.stopping) {
                    (Pressure::Deadline, _) => Cause::TimedOut,
                    (Pressure::Order, Some(stop)) => stop.cause.clone(),
                    (Pressure::Order, None) => Cause::Killed,
                };
                self.end(cause, Some(status), at);
            }
            Some(Exit { status, at, during: None }) => return self.exited(status, at, spec, now),
        }
        None
    }

    fn exited(
        &mut self,
        status: Status,
        at: Timestamp,
        spec: &Spec,
        now: Timestamp,
    ) -> Option<Action> {
        let wanted = spec.restart.filter(|restart| {
            self.stopping.is_none()
                && (restart.when == RestartWhen::Always || status != Status::Code(0))
        });
        let Some(restart) = wanted else {
            self.end(Cause::Natural, Some(status), at);
            return None;
        };
        if self.started_at.is_some_and(|start| at.since(start) >= STABLE) {
            self.streak = 0;
        }
        if restart.max.map_or(self.streak >= CRASH_LOOP, |max| self.retries >= max) {
            self.end(Cause::CrashLoop, Some(status), at);
            return None;
        }
        let pause = FIRST_BACK_OFF.saturating_mul(1 << self.streak.min(16)).min(LONGEST_BACK_OFF);
        self.phase = Phase::Restarting { at: at.plus(pause), last: Some(status) };
        (self.retries, self.streak, self.ready) = (self.retries + 1, self.streak + 1, false);
        // What the last run left behind would hold its ports and files.
        self.stop(Cause::Killed, GRACE, now)
    }

    /// Does what is due by the clock.
    fn ring(&mut self, spec: &Spec, now: Timestamp) -> Option<Action> {
        self.alarm().filter(|&alarm| alarm <= now)?;
        match self.phase {
            Phase::Restarting { last, .. } if self.deadline.is_some_and(|end| end <= now) => {
                self.end(Cause::TimedOut, last, now);
            }
            Phase::Restarting { .. } => return Some(self.start(spec, now)),
            _ => {
                let failure = FailureKind::Refused.because("nobody approved it in time");
                self.end(Cause::NotStarted(failure), None, now);
            }
        }
        None
    }

    fn start(&mut self, spec: &Spec, now: Timestamp) -> Action {
        self.phase = Phase::Starting;
        self.run += 1;
        (self.pid, self.started_at, self.occupied, self.ready) = (None, Some(now), true, false);
        self.deadline = self.deadline.or(spec.deadline.map(|deadline| now.plus(deadline)));
        Action::Start
    }

    /// The first cause stands. A later stop can only bring KILL forward.
    fn stop(&mut self, cause: Cause, grace: Duration, now: Timestamp) -> Option<Action> {
        if !self.occupied {
            return None;
        }
        let kill_at = now.plus(grace);
        let stop = self.stopping.get_or_insert(Stop { cause, kill_at });
        stop.kill_at = stop.kill_at.min(kill_at);
        Some(Action::Stop { grace })
    }

    fn end(&mut self, cause: Cause, status: Option<Status>, at: Timestamp) {
        self.phase = Phase::Ended(Outcome { cause, status, at });
    }
}

#[cfg(test)]
#[path = "life_tests.rs"]
mod tests;
