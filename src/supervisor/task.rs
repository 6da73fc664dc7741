//! Drives a job: hears its keeper, feeds events to the lifecycle, and does what that asks.

use std::rc::Rc;

use tokio::task::spawn_local;

use super::job::{Job, Live, Waiting};
use super::link::Link;
use super::{Supervisor, Task, capture, diagnose, errand, recovery, retention, streams};
use crate::job::life::{Action, Event, Life, Phase, Progress, Tree};
use crate::keeper::wire::{Answer, Exec, Order};
use crate::store::journal;
use crate::sys::signal::{Process, Signal};
use crate::units::Timestamp;

/// Puts a job in a keeper's hands.
pub fn engage(supervisor: Supervisor, job: &Rc<Job>, keeper: Rc<Link>, keeper_pid: Option<u32>) {
    let live = Live {
        _listening: Task::spawn(listen(supervisor, job.clone(), keeper.clone())),
        keeper,
        keeper_pid,
        sources: Vec::new(),
        inlet: None,
        screen: None,
        errand: None,
        has_survivors: false,
        watch: Default::default(),
        waiting: Waiting::Unknown,
    };
    job.live.replace(Some(Box::new(live)));
}

/// Says what the job's next runs are to execute. It is sent with the next order.
pub fn assign(job: &Job, exec: Exec) {
    job.with_live(|live| live.keeper.queue(&Order::Assign(&exec)));
    job.exec.replace(Some(Rc::new(exec)));
}

async fn listen(supervisor: Supervisor, job: Rc<Job>, keeper: Rc<Link>) {
    // Once released, the keeper's words are for its next job.
    while job.keeper().is_some() {
        match keeper.receive().await {
            Ok(Answer::Report { keeper, mark, run, progress })
                if mark == job.record.borrow().mark =>
            {
                job.with_live(|live| live.keeper_pid = Some(keeper));
                hear(supervisor, &job, run, progress);
            }
            Ok(Answer::Report { .. }) => {}
            Ok(Answer::Waiting(waiting)) => {
                job.with_live(|live| live.waiting = Waiting::Known(waiting));
                job.notify();
            }
            Ok(Answer::Unborn(reason)) => {
                apply(supervisor, &job, Event::Abandoned(crate::keeper::out_of_processes(&reason)))
            }
            Err(error) => {
                supervisor.log.say(format_args!("job {}: its keeper is gone: {error}", job.id));
                capture::drain(&job);
                return apply(supervisor, &job, Event::KeeperLost);
            }
        }
    }
}

pub fn hear(supervisor: Supervisor, job: &Rc<Job>, run: u32, progress: Progress) {
    if let Progress::Started { exit, tree, .. } = &progress {
        // All that the command wrote is in its pipes by now, and nobody is told of its end before that.
        if exit.is_some() {
            capture::drain(job);
        }
        if let Tree::Survivors(pids) = tree {
            let pids: Vec<_> = pids.iter().take(20).map(u32::to_string).collect();
            let note = format!(
                "these processes outlived KILL, being another user's or stuck in the kernel: {}",
                pids.join(" ")
            );
            job.record.borrow_mut().note(note);
            job.with_live(|live| live.has_survivors = true);
        }
    }
    apply(supervisor, job, Event::Report { run, progress });
}

pub fn apply(supervisor: Supervisor, job: &Rc<Job>, event: Event) {
    let before = job.life().clone();
    let action = {
        let record = &mut *job.record.borrow_mut();
        record.life.step(event, &record.spec, Timestamp::now())
    };
    let after = job.life().clone();
    if before.is_running() && !after.is_running() {
        diagnose::run_ended(supervisor, job);
    }
    if action == Some(Action::Start)
        && let Err(failure) = streams::open(supervisor, job)
    {
        return apply(supervisor, job, Event::Abandoned(failure));
    }
    // The record is stored before the keeper is told to act, so no process ever runs unlisted.
    if action == Some(Action::Start) || is_worth_saving(&before, &after) {
        save(supervisor, job);
    }
    if before.is_over() != after.is_over() {
        supervisor.registry.borrow_mut().file(job);
    }
    match action {
        Some(Action::Start) => {
            let deadline = after.deadline.map(|deadline| deadline.since(Timestamp::now()));
            job.order(&Order::Start { run: after.run, deadline });
        }
        Some(Action::Stop { grace }) => {
            job.with_live(|live| live.has_survivors = false);
            job.order(&Order::Stop { grace });
            // A job can stop its own parent, which then obeys nothing.
            let _ = job.keeper_pid().map(|keeper| Process::open(keeper)?.send(Signal::CONT));
        }
        Some(Action::Sweep) => drop(spawn_local(recovery::sweep(supervisor, job.clone()))),
        Some(Action::Release) => release(supervisor, job),
        None => drop(job.with_live(|live| live.keeper.push())),
    }
    errand::arrange(supervisor, job);
    let seen = |life: &Life| (life.state(), life.run, life.ready, life.phase == Phase::Starting);
    if seen(&before) != seen(&after) && after.phase != Phase::Starting {
        announce(supervisor, job);
    }
    job.notify();
}

/// That a start succeeded is the keeper's to remember, which saves every command a write.
fn is_worth_saving(before: &Life, after: &Life) -> bool {
    let started = Life { phase: Phase::Running, pid: after.pid, ..before.clone() };
    before != after && !(before.phase == Phase::Starting && *after == started)
}

pub fn announce(supervisor: Supervisor, job: &Job) {
    if supervisor.events.receiver_count() > 0 {
        let _ = supervisor.events.send((Timestamp::now(), Box::new(job.info())));
    }
}

/// Stores the record with the keeper, who has it even when the disk is full, and then in the
/// journal. In the other order, a crash between the two would list a job that no keeper can start.
pub fn save(supervisor: Supervisor, job: &Job) {
    // A forgotten job may still have a reader, whose cursor must not bring it back.
    if supervisor.registry.borrow().get(job.id).is_some() {
        let line = remember(job);
        supervisor.journal.borrow_mut().append(&line);
        if supervisor.journal.borrow().wants_rewrite() {
            afterwards(move || compact(supervisor));
        }
    }
}

/// Brings the record up to date, sends it to the keeper, and returns it.
pub fn remember(job: &Job) -> Vec<u8> {
    let mut record = job.record.borrow_mut();
    (record.revision, record.output_bytes) = (record.revision + 1, job.end());
    let line = journal::line(&record);
    if !record.life.is_over() {
        job.with_live(|live| {
            live.keeper.outbox().push(&Order::<()>::Remember, &line);
            live.keeper.push();
        });
    }
    line
}

/// Moves a job to the background. Nothing changes for the job itself.
pub fn promote(supervisor: Supervisor, job: &Job) {
    job.pin(None);
    if job.life().outcome().is_none() && job.record.borrow_mut().foreground.take().is_some() {
        save(supervisor, job);
        announce(supervisor, job);
    }
}

fn release(supervisor: Supervisor, job: &Rc<Job>) {
    capture::drain(job);
    let keeper = job.live.take().map(|live| live.keeper);
    supervisor.changed.notify_waiters();
    let job = job.clone();
    afterwards(move || {
        keeper.into_iter().for_each(|keeper| supervisor.keepers.release(keeper));
        if job.life().is_over() {
            streams::close(supervisor, &job);
        }
        retention::enforce(supervisor);
    });
}

/// Does housework once whoever is waiting for an answer has had it.
pub fn afterwards(chore: impl FnOnce() + 'static) {
    spawn_local(async {
        tokio::task::yield_now().await;
        chore();
    });
}

pub fn compact(supervisor: Supervisor) {
    let mut journal = supervisor.journal.borrow_mut();
    if journal.wants_rewrite() {
        journal.rewrite(
            supervisor.registry.borrow().all().map(|job| journal::line(&job.record.borrow())),
        );
    }
}
