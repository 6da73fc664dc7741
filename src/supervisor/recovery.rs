//! Picking up where another supervisor left off, whether it crashed or handed over.

use std::collections::HashSet;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use tokio::task::spawn_local;
use tokio::time::{Instant, sleep};

use super::job::Job;
use super::link::Link;
use super::{Arrival, Stage, Supervisor, capture, keepers, retention, streams, task};
use crate::job::life::{Awaiting, Event, GRACE, Life, Phase};
use crate::job::{Cause, Command, JobId, Mark, OsText, Outcome, Record, Spec};
use crate::keeper::wire::{self, CheckIn};
use crate::output::{self, Segments};
use crate::store::journal::{self, Contents};
use crate::sys::limits;
use crate::sys::signal::{Process, Signal};
use crate::units::Timestamp;

/// How long clients wait for keepers that are alive and have not checked in, as a stopped one cannot.
const PATIENCE: Duration = Duration::from_secs(3);
const SWEEP_INTERVAL: Duration = Duration::from_millis(20);

/// Lists the stored jobs. Those that were live stay as recorded until their keepers speak or prove dead.
pub fn load(supervisor: Supervisor, contents: Contents) {
    let mut segments = output::scan(&supervisor.storage.dir);
    let mut records = contents.records;
    for &id in segments.keys() {
        records.entry(id).or_insert_with(|| stand_in(id));
    }
    records
        .keys()
        .copied()
        .chain(contents.highest_id)
        .for_each(|id| supervisor.ids.borrow_mut().pass(id));
    let mut records: Vec<_> = records.into_values().collect();
    records.sort_by_key(|record| record.life.outcome().map(|outcome| outcome.at));
    for record in records {
        let segments = segments.remove(&record.id).unwrap_or_default();
        supervisor.registry.borrow_mut().file(&Job::new(supervisor, record, segments));
    }
    if !contents.damaged.is_empty() {
        let problem = format!(
            "damaged job records were set aside in {}",
            supervisor.journal.borrow().damaged_path().display()
        );
        supervisor.log.say(&problem);
        supervisor.problems.borrow_mut().push(problem);
    }
}

/// Keeps output readable whose record was damaged or never stored.
fn stand_in(id: JobId) -> Record {
    let spec = Spec::new(
        Command::Words(vec![OsText::new("unknown")]),
        OsText::default(),
        OsText::default(),
    );
    let phase = Phase::Ended(Outcome { cause: Cause::Lost, status: None, at: Timestamp::now() });
    let record = Record::new(id, Mark(0), spec, Life { phase, ..Life::new(Awaiting::Jobs) });
    Record {
        abridged: true,
        notes: vec!["its record is missing or damaged; only its output is left".to_owned()],
        ..record
    }
}

/// Waits until every earlier keeper has checked in or died. What no keeper then claims is lost.
pub async fn call_the_roll(supervisor: Supervisor) {
    let start = Instant::now();
    let serve = || {
        if supervisor.stage.get() == Stage::Recovering {
            supervisor.stage.set(Stage::Serving);
            supervisor.changed.notify_waiters();
        }
    };
    // If the lock file was deleted, its keepers are on a roll that can no longer be seen.
    let made = supervisor.lock.0.metadata().and_then(|lock| lock.modified());
    let made = made.map_or_else(|_| Timestamp::now(), Timestamp::from);
    let is_older = |job: &Rc<Job>| job.keeper().is_none() && job.life().started_at < Some(made);
    let may_be_unseen = || {
        start.elapsed().max(Timestamp::now().since(made)) < PATIENCE
            && supervisor.registry.borrow().live().any(is_older)
    };
    while supervisor.keepers.roll.has_other_keepers() || may_be_unseen() {
        if start.elapsed() > PATIENCE {
            serve();
        }
        sleep((start.elapsed() / 20).clamp(Duration::from_millis(1), Duration::from_secs(1))).await;
    }
    let unclaimed: Vec<_> =
        supervisor.registry.borrow().live().filter(|job| job.keeper().is_none()).cloned().collect();
    if !unclaimed.is_empty() {
        // One scan settles them all after a reboot, when no process is left.
        let marks: Option<HashSet<_>> =
            limits::marked().map(|marked| marked.map(|(_, mark)| Mark(mark)).collect()).ok();
        for job in unclaimed {
            let mark = job.record.borrow().mark;
            task::apply(supervisor, &job, Event::KeeperLost);
            if marks.as_ref().is_some_and(|marks| !marks.contains(&mark)) {
                task::apply(supervisor, &job, Event::Swept);
            }
        }
    }
    retention::enforce(supervisor);
    serve();
}

/// Takes over a keeper and its job. On an error the keeper is dropped, and it tries again.
pub async fn adopt(supervisor: Supervisor, keeper: Link, pid: u32) -> io::Result<()> {
    let [version] = keeper.receive_raw().await?;
    if version != wire::VERSION {
        return Err(io::Error::other(format!(
            "a keeper speaks version {version}, from a newer shx"
        )));
    }
    let CheckIn { exec, run, progress, slots } = keeper.receive().await?;
    let record = journal::parse(keeper.inbox().payload())
        .ok()
        .and_then(|contents| contents.records.into_values().next());
    let record = record.ok_or_else(|| io::Error::other("a keeper's record cannot be read"))?;
    let fds = slots
        .into_iter()
        .map(|slot| Ok((slot, keeper.inbox().take_fd()?)))
        .collect::<io::Result<Vec<_>>>()?;
    supervisor.keepers.enrol(&keeper)?;
    let Some(job) = reconcile(supervisor, record) else {
        supervisor.keepers.release(Rc::new(keeper));
        return Ok(());
    };

    task::engage(supervisor, &job, Rc::new(keeper), Some(pid));
    job.exec.replace(Some(Rc::new(exec)));
    for (slot, fd) in fds {
        streams::attach(supervisor, &job, slot, fd).inspect_err(|_| drop(job.live.take()))?;
    }
    if job.has_terminal() && supervisor.arrival != Arrival::Handover {
        let note = "the supervisor died while it ran, so up to 64 KiB of its terminal's output may be missing";
        job.record.borrow_mut().note(note.to_owned());
    }
    hold_for_client(supervisor, &job);
    task::apply(supervisor, &job, Event::Adopted { run });
    if let Some(progress) = progress {
        task::hear(supervisor, &job, run, progress);
    }
    Ok(())
}

/// The job that a keeper's record stands for, brought up to date. `None` if the job is already over.
fn reconcile(supervisor: Supervisor, mut record: Record) -> Option<Rc<Job>> {
    let known = supervisor
        .registry
        .borrow()
        .marked(record.mark)
        .or_else(|| supervisor.registry.borrow().get(record.id));
    let job = match known.map(|job| (job.record.clone().into_inner(), job)) {
        // The keeper's copy is the older when the supervisor died between the two writes.
        Some((stored, job))
            if stored.mark == record.mark
                && stored.revision >= record.revision
                && !is_lost(&stored) =>
        {
            return (!stored.life.is_over()).then_some(job);
        }
        Some((stored, job)) if stored.mark == record.mark || stored.mark == Mark(0) => {
            job.output.borrow_mut().skip_to(record.output_bytes);
            job.record.replace(Record {
                id: job.id,
                revision: record.revision.max(stored.revision),
                ..record
            });
            job
        }
        taken => {
            // Its id went to another job after the state directory was deleted.
            if taken.is_some() {
                record.id = supervisor.ids.borrow_mut().take();
            }
            supervisor.ids.borrow_mut().pass(record.id);
            Job::new(supervisor, record, Segments::default())
        }
    };
    supervisor.registry.borrow_mut().file(&job);
    task::save(supervisor, &job);
    Some(job)
}

fn is_lost(record: &Record) -> bool {
    record.life.outcome().is_some_and(|outcome| outcome.cause == Cause::Lost)
}

/// Holds a foreground job's output until its client is back, which may take long if that is blocked
/// on a slow reader. If the client has gone, the job is promoted.
fn hold_for_client(supervisor: Supervisor, job: &Rc<Job>) {
    let Some(client) = job.record.borrow().foreground.filter(|_| job.life().outcome().is_none())
    else {
        return;
    };
    if job.seats.get() != 0 {
        return;
    }
    job.pin(Some(0));
    let job = job.clone();
    spawn_local(async move {
        let name = std::fs::read_to_string(format!("/proc/{client}/comm")).unwrap_or_default();
        let back = super::until(&job.relieved, || (job.seats.get() != 0).then_some(()));
        // The pid may have gone to another program while no supervisor ran.
        let gone = async {
            if name.starts_with("shx") {
                keepers::exit_of(client).await
            } else {
                sleep(PATIENCE).await
            }
        };
        tokio::select! {
            biased;
            () = back => {}
            () = gone => task::promote(supervisor, &job),
        }
    });
}

/// Ends the processes of a job whose keeper is dead. They are nobody's children now, so their mark finds them.
pub async fn sweep(supervisor: Supervisor, job: Rc<Job>) {
    let (mark, run, start) = (job.record.borrow().mark.0, job.life().run, Instant::now());
    let mut signals = &[Signal::TERM, Signal::CONT][..];
    while job.life().occupied && job.life().run == run && job.life().outcome().is_some() {
        let mut alive = Vec::new();
        let scan = limits::marked().map(|marked| {
            for (pid, _) in marked.filter(|&(_, other)| other == mark) {
                let process = Process::open(pid).ok();
                if let Some(process) = process
                    .filter(|process| limits::mark_of(pid) == Some(mark) && !process.has_exited())
                {
                    signals.iter().for_each(|&signal| drop(process.send(signal)));
                    alive.push(pid.to_string());
                }
            }
        });
        let is_hopeless = start.elapsed() > 3 * GRACE;
        if is_hopeless {
            job.record
                .borrow_mut()
                .note(format!("these processes outlived KILL: {}", alive.join(" ")));
        }
        // A process can fork and exit behind the scan, so only two empty scans in a row prove anything.
        let is_empty = || {
            limits::marked().is_ok_and(|mut marked| {
                !marked.any(|(pid, other)| {
                    other == mark && Process::open(pid).is_ok_and(|process| !process.has_exited())
                })
            })
        };
        if is_hopeless || (scan.is_ok() && alive.is_empty() && is_empty()) {
            capture::drain(&job);
            return task::apply(supervisor, &job, Event::Swept);
        }
        sleep(SWEEP_INTERVAL).await;
        let ordered =
            job.life().stopping.as_ref().is_some_and(|stop| stop.kill_at <= Timestamp::now());
        signals = if ordered || start.elapsed() > GRACE { &[Signal::KILL] } else { &[] };
    }
}
