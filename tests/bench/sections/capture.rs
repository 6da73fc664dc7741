//! How fast a job can print.

use std::io::Read;
use std::process::{Command, Stdio};

use crate::rig::figure::Figure;
use crate::rig::program::{self, Checked, until};
use crate::rig::puppet::{BLOCK, Cue, LAST_LINE, Stage};
use crate::rig::race::Race;
use crate::rig::report::Bound::AtLeast;
use crate::rig::report::{Report, SHX};
use crate::rig::tool::{Kind, Tool};

const BYTES: u64 = 512 << 20;
const PIPE: &str = "bare pipe";

pub fn measure(report: &mut Report) {
    let stage = &Stage::open();
    let words = stage.words();
    let bare = || through_pipe(stage, program::command(words[0], &words[1..]));

    let mut race = Race::default();
    race.enter(PIPE, bare);
    // tmux has only terminals, and is timed with them.
    for kind in Kind::installed().filter(|&kind| kind != Kind::Tmux) {
        race.enter(kind.name(), move || {
            // A new daemon each time takes the last one's files away before they are written back.
            let tool = Tool::open(kind);
            let (puppet, job) = stage.start(&tool);
            let time = puppet.cue(Cue::flood(BYTES)).time();
            until(|| tool.tail(&job).text().contains(LAST_LINE));
            Figure::rate(BYTES, time)
        });
    }
    let row = report.row("512 MiB from a background job", race.run(7));
    report.goal("Capture against a bare pipe", row.against(PIPE), AtLeast(Figure::ratio(0.9)));

    let shx = Tool::shx();
    let run = || shx.command(&[&["run"], &words[..]].concat());
    let mut race = Race::default();
    race.enter(PIPE, bare).enter(SHX, || through_pipe(stage, run()));
    report.row("512 MiB through a foreground `run`", race.run(7));
}

/// The rate at which `command`, which runs a puppet, delivers its output to a pipe.
fn through_pipe(stage: &Stage, mut command: Command) -> Figure {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut pipe = child.stdout.take().unwrap();
    let puppet = stage.meet();
    puppet.prompt(Cue::flood(BYTES));
    let mut buffer = vec![0; BLOCK as usize];
    let mut left = BYTES as usize + LAST_LINE.len() + 1;
    while left > 0 {
        let read = pipe.read(&mut buffer).unwrap();
        assert!(read > 0, "{left} bytes never came");
        left -= read;
    }
    let time = puppet.finish().time();
    drop(puppet);
    assert!(child.wait().unwrap().success());
    Figure::rate(BYTES, time)
}
