//! Memory (proportional set size) and wake-ups while nothing happens.

use std::thread;
use std::time::Duration;

use crate::rig::figure::Figure;
use crate::rig::puppet::{Cue, Stage};
use crate::rig::report::Bound::AtMost;
use crate::rig::report::{Report, Row, SHX};
use crate::rig::tool::{PUEUE, Tool};

const JOBS: usize = 50;

pub fn measure(report: &mut Report) {
    let (tools, stage) = (Tool::installed(), Stage::open());
    let each = |figure: &dyn Fn(&Tool) -> Figure| -> Row {
        tools.iter().map(|tool| (tool.name(), figure(tool))).collect()
    };

    let idle = each(&|tool| {
        stage.start(tool).0.cue(Cue::Exit);
        tool.memory()
    });
    let idle = report.row("Memory after one job has ended", idle);
    report.goal("Idle memory against pueue", idle.against(PUEUE), AtMost(Figure::ratio(0.5)));

    let per_job = each(&|tool| {
        tool.start_sleepers(JOBS);
        (tool.memory() - idle[tool.name()]).each(JOBS)
    });
    let per_job = report.row("Memory for each of 50 jobs", per_job);
    report.goal("Memory for each job", per_job[SHX], AtMost(Figure::bytes(100_000)));

    let wake_ups = |tool: &Tool| Figure::count(tool.processes().iter().map(|p| p.wake_ups()).sum());
    let before = each(&wake_ups);
    thread::sleep(Duration::from_secs(5));
    let woken = each(&|tool| wake_ups(tool) - before[tool.name()]);
    let woken = report.row("Wake-ups in 5 s, with 50 quiet jobs", woken);
    report.goal("Wake-ups when idle", woken[SHX], AtMost(Figure::count(0)));
}
