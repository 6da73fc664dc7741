//! `tail`, `ls`, `--grep` and `top`.

use std::collections::HashSet;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::rig::figure::Figure;
use crate::rig::program::{self, Checked, until};
use crate::rig::puppet::{BLOCK, Cue, LAST_LINE, Puppet, Stage};
use crate::rig::race::Race;
use crate::rig::report::Bound::AtMost;
use crate::rig::report::{Report, SHX};
use crate::rig::terminal::Terminal;
use crate::rig::tool::{TMUX, Tool};

pub fn measure(report: &mut Report) {
    tail(report);
    list(report);
    grep(report);
    top(report);
}

fn tail(report: &mut Report) {
    let (tools, stage) = (Tool::installed(), Stage::open());
    let mut puppets = vec![];
    let mut race = Race::default();
    for tool in &tools {
        let (puppet, job) = stage.start(tool);
        puppet.cue(Cue::Print { bytes: 100_000 * 64, write: 100 * 64, line: 64 });
        puppets.push(puppet);
        let mut tail = tool.tail(&job);
        until(|| tail.text().contains(LAST_LINE));
        race.enter(tool.name(), move || {
            let (time, text) = tail.timed();
            assert!(text.contains(LAST_LINE) && text.lines().count() >= 20, "{text}");
            time
        });
    }
    let row = report.row("`tail -n 20` of 100,000 lines", race.run(300));
    report.goal("`tail` against tmux", row.against(TMUX), AtMost(Figure::ratio(0.5)));
}

/// shx does not sample a job again until it has run, so the two listings differ in cost.
fn list(report: &mut Report) {
    let (tools, stage) = (Tool::installed(), Stage::open());
    let crowds: Vec<(Vec<Puppet>, Vec<String>)> =
        tools.iter().map(|tool| (0..50).map(|_| stage.start(tool)).unzip()).collect();
    for (what, stirred) in [("`ls` of 50 jobs that have all run", true), ("`ls` again", false)] {
        let mut race = Race::default();
        for (tool, (puppets, jobs)) in tools.iter().zip(&crowds) {
            race.enter(tool.name(), move || {
                for puppet in puppets.iter().filter(|_| stirred) {
                    puppet.cue(Cue::Stir);
                }
                let (time, text) = tool.list().timed();
                let words: HashSet<_> = text.split(|c: char| !c.is_alphanumeric()).collect();
                assert!(jobs.iter().all(|job| words.contains(job.as_str())), "{text}");
                time
            });
        }
        let row = report.row(what, race.run(150));
        report.goal(
            &format!("{what}, against tmux"),
            row.against(TMUX),
            AtMost(Figure::ratio(0.5)),
        );
    }
}

fn grep(report: &mut Report) {
    // Room for all of it, so that both search the same bytes.
    let shx = Tool::shx_with("[limits]\ndisk_per_job = '128MiB'");
    let (puppet, job) = Stage::open().start(&shx);
    for _ in 0..16 {
        puppet.cue(Cue::flood(64 * BLOCK));
    }
    puppet.cue(Cue::Exit);
    shx.command(&["wait", &job]).text();
    let log = shx.command(&["tail", "--all", &job]).text();
    assert!(log.len() > 64 << 20);
    fs::write("log", log).unwrap();

    let (pattern, expected) = ("THE-[A-Z]+", format!("{LAST_LINE}\n").repeat(16));
    let mut race = Race::default();
    race.enter(SHX, || shx.command(&["tail", "--all", "--grep", pattern, &job]).prints(&expected));
    if program::find("rg").is_some() {
        race.enter("ripgrep", || program::command("rg", [pattern, "log"]).prints(&expected));
    }
    let row = report.row("`--grep` over 64 MiB", race.run(30));
    report.goal("`--grep` against ripgrep", row.against("ripgrep"), AtMost(Figure::ratio(1.5)));
}

fn top(report: &mut Report) {
    let shx = Tool::shx();
    shx.start_sleepers(100);
    let mut terminal = Terminal::open(&shx.command(&["top"]));
    terminal.expect("sleep");
    terminal.drain();
    let both = [terminal.process(), shx.supervisor().unwrap()];
    let used = || both.iter().map(|process| process.cpu_time()).sum::<Duration>();
    let (before, start) = (used(), Instant::now());
    thread::sleep(Duration::from_secs(5));
    let share = Figure::percent(100.0 * (used() - before).div_duration_f64(start.elapsed()));
    assert!(terminal.process().memory().is_some(), "top has ended");
    let what = "`top` and the supervisor with 100 jobs, share of a core";
    report.goal(what, share, AtMost(Figure::percent(2.0)));
}
