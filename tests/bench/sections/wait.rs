//! From the moment a job acts until the command that waits for it has exited.

use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use crate::rig::figure::Figure;
use crate::rig::program::bash;
use crate::rig::puppet::{Cue, LAST_LINE, Puppet, Stage, now};
use crate::rig::race::Race;
use crate::rig::report::Bound::AtMost;
use crate::rig::report::{Report, SHX};
use crate::rig::tool::{Kind, Tool};

const BARE: &str = "bash alone";
const PRINT: Cue = Cue::Print { bytes: 0, write: 1, line: 1 };

pub fn measure(report: &mut Report) {
    let stage = &Stage::open();
    let puppet = shlex::try_join(stage.words()).unwrap();
    let waiters = [Kind::Shx, Kind::TaskSpooler, Kind::Pueue];
    let tools: Vec<_> = Kind::installed().filter(|k| waiters.contains(k)).map(Tool::open).collect();
    let shx = &tools[0];
    let shx_waits = |option, value, cue| {
        let (puppet, job) = stage.start(shx);
        delay(shx.command(&["wait", option, value, &job]), || puppet, cue)
    };

    let mut race = Race::default();
    race.enter(BARE, || delay(bash(&format!("{puppet}; exit")), || stage.meet(), Cue::Exit));
    for tool in &tools {
        race.enter(tool.name(), move || {
            let (puppet, job) = stage.start(tool);
            delay(tool.wait(&job).unwrap(), || puppet, Cue::Exit)
        });
    }
    let row = report.row("An exit", race.run(60));
    report.goal("An exit wakes the waiter", row[SHX], AtMost(Figure::millis(1.0)));

    let mut race = Race::default();
    race.enter(BARE, || delay(bash(&format!("read < <({puppet})")), || stage.meet(), PRINT));
    race.enter(SHX, || shx_waits("--until-output", LAST_LINE, PRINT));
    let row = report.row("A matching line", race.run(60));
    report.goal("A line wakes the waiter", row[SHX], AtMost(Figure::millis(1.0)));

    let mut race = Race::default();
    race.enter(SHX, || shx_waits("--until-port", "any", Cue::Listen));
    let row = report.row("A listening port", race.run(60));
    report.goal("A port wakes the waiter", row[SHX], AtMost(Figure::millis(20.0)));
}

fn delay(mut waiter: Command, puppet: impl FnOnce() -> Puppet, cue: Cue) -> Duration {
    let mut waiter = waiter.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let puppet = puppet();
    // Long enough for it to block, and uneven, so as not to fall in step with one that polls.
    thread::sleep(Duration::from_micros(fastrand::u64(15_000..45_000)));
    assert!(waiter.try_wait().unwrap().is_none(), "the waiter did not wait");
    puppet.prompt(cue);
    let status = waiter.wait().unwrap();
    let woken = now();
    assert!(status.success());
    woken - puppet.finish().began
}
