//! One run of a job, as its keeper sees it: the command, its tree, and the stages of stopping it.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitOptions, wait};

use super::wire::{Exec, Slot};
use super::{Slots, exec, sweep};
use crate::inspect::{self, InputId};
use crate::job::Status;
use crate::job::life::{Exit, GRACE, Pressure, Progress, Tree};
use crate::protocol::Reach;
use crate::sandbox::{self, Gate};
use crate::sys::signal::Signal;
use crate::units::Timestamp;

/// How often KILL goes round again, for processes forked while the last round was under way.
const KILL_AGAIN: Duration = Duration::from_millis(20);
/// How long KILL is given. A process with much memory takes seconds to die.
const GIVE_UP: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
enum Stopping {
    Grace { until: Instant },
    Killing { again: Instant, give_up: Instant },
}

pub struct Run {
    pub number: u32,
    pub progress: Progress,
    terminal: Option<OwnedFd>,
    input: Option<InputId>,
    gate: Option<Gate>,
    /// Let go of after the end has been reported.
    _mounts: Option<OwnedFd>,
    deadline: Option<Instant>,
    pressure: Option<Pressure>,
    stopping: Option<Stopping>,
}

impl Run {
    pub fn start(number: u32, exec: &Exec, slots: &mut Slots, deadline: Option<Duration>) -> Self {
        let [stdin, stdout, stderr, channel, terminal] =
            [Slot::Stdin, Slot::Stdout, Slot::Stderr, Slot::Channel, Slot::Terminal]
                .map(|slot| slots.remove(&slot));
        let stdout = stdout.as_ref().or(terminal.as_ref());
        let descriptors = [stdin.as_ref(), stdout, stderr.as_ref().or(stdout), channel.as_ref()];
        let input =
            terminal.as_ref().or(stdin.as_ref()).and_then(|input| InputId::of(input.as_fd()).ok());
        let mut _mounts = None;
        let (progress, gate) = match exec::job(exec, descriptors, terminal.as_ref()) {
            Ok((pid, gate)) => {
                _mounts = exec.sandbox.as_ref().and_then(|_| sandbox::hold_mounts(pid));
                let pid = pid.as_raw_pid() as u32;
                (Progress::Started { pid, paused: None, exit: None, tree: Tree::Occupied }, gate)
            }
            Err(failure) => {
                let _ = wait(WaitOptions::empty());
                (Progress::NotStarted(failure), None)
            }
        };
        let deadline = deadline.and_then(|deadline| Instant::now().checked_add(deadline));
        Self {
            number,
            progress,
            terminal,
            input,
            gate,
            _mounts,
            deadline,
            pressure: None,
            stopping: None,
        }
    }

    fn is_occupied(&self) -> bool {
        matches!(&self.progress, Progress::Started { tree, .. } if *tree != Tree::Empty)
    }

    pub fn is_being_stopped(&self) -> bool {
        self.stopping.is_some()
    }

    pub fn gate(&self) -> Option<BorrowedFd<'_>> {
        self.gate.as_ref().map(AsFd::as_fd)
    }

    /// When `attend` is next due, if no child does anything first.
    pub fn alarm(&self) -> Option<Instant> {
        match self.stopping {
            Some(Stopping::Grace { until }) => Some(until),
            Some(Stopping::Killing { again, .. }) => Some(again),
            None => self.deadline.filter(|_| self.is_occupied()),
        }
    }

    pub fn attend(&mut self, gate_is_ready: bool) {
        if gate_is_ready {
            self.gate.take_if(|gate| !gate.serve());
        }
        self.reap();
        let now = Instant::now();
        if self.alarm().is_none_or(|alarm| alarm > now) {
            return;
        }
        match self.stopping {
            None => self.stop(Pressure::Deadline, GRACE),
            Some(Stopping::Grace { .. }) => self.kill(now + GIVE_UP),
            Some(Stopping::Killing { give_up, .. }) => self.kill(give_up),
        }
    }

    fn reap(&mut self) {
        let Progress::Started { pid, paused, exit, tree } = &mut self.progress else { return };
        loop {
            match wait(WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED) {
                Ok(None) => return,
                Ok(Some((child, status)))
                    if child.as_raw_pid() as u32 == *pid && exit.is_none() =>
                {
                    *paused = status.stopping_signal().map(Signal);
                    let code = status.exit_status().map(|code| Status::Code(code as u8));
                    *exit = code
                        .or(status
                            .terminating_signal()
                            .map(|signal| Status::Signal(Signal(signal))))
                        .map(|status| Exit { status, at: Timestamp::now(), during: self.pressure });
                }
                Ok(Some(_)) => {}
                Err(_) => break,
            }
        }
        (*tree, self.stopping, self.gate) = (Tree::Empty, None, None);
    }

    pub fn stop(&mut self, pressure: Pressure, grace: Duration) {
        let Progress::Started { tree: tree @ (Tree::Occupied | Tree::Survivors(_)), .. } =
            &mut self.progress
        else {
            return;
        };
        (*tree, self.deadline) = (Tree::Occupied, None);
        self.pressure.get_or_insert(pressure);
        let until = Instant::now() + grace;
        self.stopping = Some(match self.stopping {
            None => {
                sweep::terminate();
                Stopping::Grace { until }
            }
            Some(Stopping::Grace { until: earlier }) => {
                Stopping::Grace { until: earlier.min(until) }
            }
            Some(killing) => killing,
        });
    }

    fn kill(&mut self, give_up: Instant) {
        let round = sweep::send(Signal::KILL);
        let now = Instant::now();
        let hopeless = now >= give_up || (round.reached.is_empty() && !round.refused.is_empty());
        self.stopping =
            (!hopeless).then_some(Stopping::Killing { again: now + KILL_AGAIN, give_up });
        if let (true, Progress::Started { tree, .. }) = (hopeless, &mut self.progress) {
            *tree = Tree::Survivors([round.reached, round.refused].concat());
        }
    }

    pub fn signal(&self, signal: Signal, reach: Reach) {
        match (reach, &self.progress) {
            // Until the command is reaped, no other group can have its number.
            (Reach::Group, Progress::Started { pid, exit: None, .. }) => {
                if Pid::from_raw(*pid as i32)
                    .is_none_or(|group| signal.send_to_group(group).is_err())
                {
                    sweep::send(signal);
                }
            }
            (Reach::Group, _) => {}
            (Reach::Tree, _) if signal == Signal::STOP => drop(sweep::freeze()),
            (Reach::Tree, _) => drop(sweep::send(signal)),
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.input.is_some_and(|input| inspect::waiting_for_input(std::process::id(), input))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if let Some(terminal) = &self.terminal {
            crate::sys::pty::disown(terminal);
        }
    }
}
