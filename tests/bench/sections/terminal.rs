//! Jobs on a terminal, beside tmux and a bare pseudo-terminal.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use crate::rig::figure::Figure;
use crate::rig::program::{self, Checked, bash, until};
use crate::rig::puppet::{Cue, LAST_LINE, Stage, now};
use crate::rig::race::Race;
use crate::rig::report::Bound::{AtLeast, AtMost};
use crate::rig::report::{Report, SHX};
use crate::rig::terminal::Terminal;
use crate::rig::tool::{Kind, TMUX, Tool};

const BARE: &str = "bare pty";

pub fn measure(report: &mut Report) {
    memory(report);
    let (tools, stage) = (tools(), Stage::open());
    capture(report, &tools, &stage);
    echo(report, &tools);
    attach_to_history(report, &tools, &stage);
}

fn tools() -> Vec<Tool> {
    Kind::installed()
        .filter(|kind| matches!(kind, Kind::Shx | Kind::Tmux))
        .map(Tool::open)
        .collect()
}

fn attach(tool: &Tool, job: &str) -> Terminal {
    Terminal::open(&match tool.kind {
        Kind::Shx => tool.command(&["attach", job]),
        _ => tool.command(&["attach", "-t", &format!("={job}")]),
    })
}

fn screen(tool: &Tool, job: &str) -> Command {
    match tool.kind {
        Kind::Shx => tool.command(&["tail", "--screen", job]),
        _ => tool.tail(job),
    }
}

fn memory(report: &mut Report) {
    const JOBS: usize = 50;
    let per_job = |tool: &Tool| {
        let idle = tool.memory();
        for _ in 0..JOBS {
            let job = tool.start_on_terminal(&["sh", "-c", "seq 100; exec sleep 900"]);
            until(|| screen(tool, &job).text().contains("100"));
        }
        (tool.name(), (tool.memory() - idle).each(JOBS))
    };
    let row = report.row("Memory for each of 50 jobs", tools().iter().map(per_job).collect());
    report.goal("Memory for each terminal job", row[SHX], AtMost(Figure::bytes(300_000)));
}

/// The clock runs until the screen can be read, so no tool gains by putting its emulation off.
fn capture(report: &mut Report, tools: &[Tool], stage: &Stage) {
    const BYTES: u64 = 32 << 20;
    let words = stage.words();
    let mut race = Race::default();
    race.enter(BARE, || {
        let mut terminal = Terminal::open(&program::command(words[0], &words[1..]));
        let puppet = stage.meet();
        puppet.prompt(Cue::flood(BYTES));
        terminal.expect(LAST_LINE);
        Figure::rate(BYTES, now() - puppet.finish().began)
    });
    for tool in tools {
        race.enter(tool.name(), || {
            let job = tool.start_on_terminal(&words);
            let puppet = stage.meet();
            let began = puppet.cue(Cue::flood(BYTES)).began;
            let mut shown = String::new();
            until(|| {
                shown = screen(tool, &job).text();
                shown.contains(LAST_LINE)
            });
            let rate = Figure::rate(BYTES, now() - began);
            let widths: Vec<_> =
                shown.trim_end().lines().map(|line| line.trim_end().len()).collect();
            assert_eq!(widths, [&[63; 22][..], &[LAST_LINE.len()]].concat(), "{shown}");
            rate
        });
    }
    let row = report.row("Capture of 32 MiB", race.run(7));
    report.goal("Capture against a bare pty", row.against(BARE), AtLeast(Figure::ratio(0.85)));
    report.goal("Capture against tmux", row.against(TMUX), AtLeast(Figure::ratio(2.0)));
}

fn echo(report: &mut Report, tools: &[Tool]) {
    const SCRIPT: &str = "stty raw -echo; printf READY; exec cat";
    // No escape sequence holds this character.
    const KEY: &str = "&";
    let attached = |tool: &Tool| attach(tool, &tool.start_on_terminal(&["bash", "-c", SCRIPT]));
    let mut terminals = vec![(BARE, Terminal::open(&bash(SCRIPT)))];
    terminals.extend(tools.iter().map(|tool| (tool.name(), attached(tool))));
    let mut race = Race::default();
    for (name, mut terminal) in terminals {
        terminal.expect("READY");
        race.enter(name, move || {
            // Faster keys would be taken for a paste.
            thread::sleep(Duration::from_millis(2));
            let start = Instant::now();
            terminal.press(KEY);
            terminal.expect(KEY);
            start.elapsed()
        });
    }
    let row = report.row("Key echo", race.run(300));
    report.goal("Key echo against tmux", row.against(TMUX), AtMost(Figure::ratio(1.0)));
}

/// Each sample is a job's first attach, which has nothing prepared for it.
fn attach_to_history(report: &mut Report, tools: &[Tool], stage: &Stage) {
    let mut race = Race::default();
    for tool in tools {
        race.enter(tool.name(), || {
            let job = tool.start_on_terminal(&stage.words());
            let puppet = stage.meet();
            puppet.cue(Cue::flood(64 << 20));
            let start = Instant::now();
            let mut terminal = attach(tool, &job);
            terminal.expect(LAST_LINE);
            start.elapsed()
        });
    }
    let row = report.row("`attach` after 64 MiB of output", race.run(3));
    report.goal("`attach` after 64 MiB of output", row[SHX], AtMost(Figure::millis(20.0)));
}
