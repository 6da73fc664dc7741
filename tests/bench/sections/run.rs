//! The cost of a job, in the foreground and the background.

use crate::rig::figure::Figure;
use crate::rig::program::{Checked, bash};
use crate::rig::puppet::{Cue, Stage};
use crate::rig::race::Race;
use crate::rig::report::Bound::AtMost;
use crate::rig::report::Report;
use crate::rig::tool::{TASK_SPOOLER, TMUX, Tool};

pub fn measure(report: &mut Report) {
    let tools = Tool::installed();

    let mut race = Race::default();
    let mut alone = bash("echo hi");
    race.enter("`bash -c`", move || alone.prints("hi\n"));
    for tool in &tools {
        if let Some(mut run) = tool.run("echo hi") {
            race.enter(tool.name(), move || run.prints("hi\n"));
        }
    }
    let row = report.row("`run 'echo hi'`", race.run(500));
    report.goal(
        "`run` against task-spooler",
        row.against(TASK_SPOOLER),
        AtMost(Figure::ratio(1.0)),
    );

    let stage = Stage::open();
    let mut race = Race::default();
    for tool in &tools {
        race.enter(tool.name(), || {
            let (time, _) = tool.start(&stage.words());
            stage.meet().cue(Cue::Exit);
            time
        });
    }
    let row = report.row("`run --bg`", race.run(300));
    report.goal("`run --bg` against tmux", row.against(TMUX), AtMost(Figure::ratio(0.5)));
    let bound = AtMost(Figure::ratio(1.0));
    report.goal("`run --bg` against task-spooler", row.against(TASK_SPOOLER), bound);
}
