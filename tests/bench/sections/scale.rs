//! Many jobs, many runs and much output.

use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::rig::figure::Figure;
use crate::rig::footprint::{self, disk_use};
use crate::rig::program::{Checked, until};
use crate::rig::puppet::{Cue, LAST_LINE, Stage};
use crate::rig::race::Race;
use crate::rig::report::Bound::AtMost;
use crate::rig::report::{Report, SHX};
use crate::rig::tool::Tool;

const IDLE: &str = "shx, idle";

pub fn measure(report: &mut Report) {
    crowd(report);
    beside_a_flood(report);
    flood(report);
    endurance(report);
}

fn echo(shx: &Tool) -> Duration {
    shx.command(&["run", "echo hi"]).prints("hi\n")
}

fn crowd(report: &mut Report) {
    let (crowded, idle) = (Tool::shx(), Tool::shx());
    let jobs = crowded.start_sleepers(1000);
    let mut race = Race::default();
    race.enter(SHX, || {
        let (old, start) = (crowded.supervisor().unwrap(), Instant::now());
        old.signal(Signal::KILL);
        // `daemon status` starts none, so the supervisor has to come back by itself.
        until(|| crowded.supervisor().is_some_and(|new| new != old));
        assert_eq!(crowded.command(&["show", "--json", &jobs[999]]).json()["state"], "running");
        let time = start.elapsed();
        assert_eq!(running(&crowded), 1000);
        time
    });
    let what = "Back from SIGKILL, with 1,000 jobs adopted";
    report.goal(what, race.run(3)[SHX], AtMost(Figure::millis(1000.0)));

    crowded.start_sleepers(1000);
    assert_eq!(running(&crowded), 2000);
    race.enter(SHX, || echo(&crowded)).enter(IDLE, || echo(&idle));
    let row = report.row("`run` among 2,000 live jobs", race.run(500));
    report.goal(
        "`run` among 2,000 jobs against idle",
        row.against(IDLE),
        AtMost(Figure::ratio(1.5)),
    );
}

fn running(shx: &Tool) -> usize {
    let jobs = shx.command(&["ls", "--json"]).json();
    jobs.as_array().unwrap().iter().filter(|job| job["state"] == "running").count()
}

fn beside_a_flood(report: &mut Report) {
    let shx = Tool::shx();
    let typical = || Race::default().enter(SHX, || echo(&shx)).run(60)[SHX];
    let mut race = Race::default();
    race.enter(IDLE, typical).enter(SHX, || {
        let (_, flood) = shx.start(&["yes"]);
        let time = typical();
        assert_eq!(running(&shx), 1);
        shx.command(&["kill", &flood]).text();
        time
    });
    let row = report.row("`run` beside a flooding job", race.run(5));
    report.goal("`run` beside a flood against idle", row.against(IDLE), AtMost(Figure::ratio(2.0)));
}

fn flood(report: &mut Report) {
    const BYTES: u64 = 10 << 30;
    let shx = Tool::shx();
    let (puppet, job) = Stage::open().start(&shx);
    let mut time = Duration::ZERO;
    footprint::judge(report, "A flood of 10 GiB", &shx, || {
        time = puppet.cue(Cue::flood(BYTES)).time()
    });
    report.alone("A flood of 10 GiB", Figure::rate(BYTES, time));
    drop(puppet);
    shx.command(&["wait", &job]).text();
    let counted = shx.command(&["show", "--json", &job]).json()["output_bytes"].as_u64();
    assert_eq!(counted, Some(BYTES + LAST_LINE.len() as u64 + 1));
}

/// Compares the peaks of two halves, since whatever is compacted now and then rises and falls.
fn endurance(report: &mut Report) {
    const RUNS: usize = 100_000;
    const BATCH: usize = 2500;
    const CLIENTS: usize = 4;
    let shx = Tool::shx();
    let supervisor = shx.supervisor().unwrap();
    let mut running_time = Duration::ZERO;
    let mut after_batch = || {
        let start = Instant::now();
        thread::scope(|scope| {
            for mut run in (0..CLIENTS).map(|_| shx.command(&["run", "echo", "hi"])) {
                scope.spawn(move || (0..BATCH / CLIENTS).for_each(|_| _ = run.prints("hi\n")));
            }
        });
        running_time += start.elapsed();
        let disk = Figure::bytes(disk_use(&shx.path("state")));
        [shx.memory(), Figure::count(supervisor.descriptors()), disk]
    };
    let samples: Vec<_> = (0..RUNS / BATCH).map(|_| after_batch()).collect();
    report.alone("100,000 runs by four clients", running_time.into());
    let (early, late) = samples.split_at(samples.len() / 2);
    for (index, part) in ["memory", "descriptors", "disk"].into_iter().enumerate() {
        let [early, late] = [early, late].map(|half| {
            half.iter()
                .map(|sample| sample[index])
                .max_by(|a, b| a.value.total_cmp(&b.value))
                .unwrap()
        });
        report.alone(&format!("Peak {part} in those runs"), late);
        let what = format!("100,000 runs: {part}, second half against first");
        report.goal(&what, late / early, AtMost(Figure::ratio(1.1)));
    }
}
