//! Ten times the size must cost no more than ten times the time.

use std::fs::{self, File};
use std::thread;
use std::time::{Duration, Instant};

use crate::rig::figure::Figure;
use crate::rig::mcp::Client;
use crate::rig::program::{Checked, until};
use crate::rig::puppet::{BLOCK, Cue, LAST_LINE, Stage, now};
use crate::rig::race::Race;
use crate::rig::report::Bound::AtMost;
use crate::rig::report::{Report, SHX};
use crate::rig::tool::Tool;

const TENTH: &str = "a tenth of the size";
/// A linear cost lands on either side of 10.
const BOUND: f64 = 11.0;

pub fn measure(report: &mut Report) {
    let shx = Tool::shx_with("[permissions]\nallow = ['Bash(true *)']");
    let stage = Stage::open();
    let mut compare = |what: &str, size: u64, rounds, time: &dyn Fn(u64) -> Duration| {
        let mut race = Race::default();
        race.enter(SHX, || time(size)).enter(TENTH, || time(size / 10));
        let row = report.row(what, race.run(rounds));
        report.goal(what, row.against(TENTH), AtMost(Figure::ratio(BOUND)));
    };
    let print = |cue| {
        let (puppet, job) = stage.start(&shx);
        let began = puppet.cue(cue).began;
        drop(puppet);
        shx.command(&["wait", &job]).text();
        let time = now() - began;
        assert!(shx.tail(&job).text().ends_with(&format!("{LAST_LINE}\n")));
        shx.command(&["rm", &job]).text();
        time
    };

    compare("An environment of 100 KB", 1000, 50, &|count| {
        let variables = (0..count).map(|n| (format!("V{n}"), format!("{n:095}")));
        shx.command(&["run", "printenv", "V7"]).envs(variables).prints(&format!("{:095}\n", 7))
    });
    compare("A script of 1 MB, over MCP", 10_000, 5, &|lines| {
        let script = format!("true {}\n", "x".repeat(94)).repeat(lines as usize) + "echo done";
        let (time, result) = Client::connect(&shx).bash(&script);
        assert_eq!(result["structuredContent"]["output"], "done\n", "{}", result["content"]);
        time
    });
    compare("A million writes of 8 bytes", 1_000_000, 3, &|writes| {
        print(Cue::Print { bytes: writes * 8, write: 8, line: 8 })
    });
    compare("One line of 1 GB", 1_000_000_000, 3, &|bytes| {
        print(Cue::Print { bytes, write: BLOCK, line: u64::MAX })
    });
    compare("100 followers of 1 MiB", 100, 3, &|count| followers(&shx, &stage, count));
    compare("20 clients at once, 20 runs each", 20, 3, &|clients| {
        let start = Instant::now();
        thread::scope(|scope| {
            for mut run in (0..clients).map(|_| shx.command(&["run", "echo hi"])) {
                scope.spawn(move || (0..20).for_each(|_| _ = run.prints("hi\n")));
            }
        });
        start.elapsed()
    });
}

/// The time until each of `count` followers has all of a job's output.
fn followers(shx: &Tool, stage: &Stage, count: u64) -> Duration {
    const BYTES: u64 = 1 << 20;
    let marker = LAST_LINE.len() as u64 + 1;
    let (puppet, job) = stage.start(shx);
    puppet.cue(Cue::flood(0));
    let files: Vec<_> = (0..count).map(|n| format!("follower{n}")).collect();
    let all_hold = |bytes| files.iter().all(|file| fs::metadata(file).unwrap().len() == bytes);
    let follow =
        |file| shx.command(&["tail", "-f", &job]).stdout(File::create(file).unwrap()).spawn();
    let followers: Vec<_> = files.iter().map(follow).collect();
    until(|| all_hold(marker));
    let began = puppet.cue(Cue::flood(BYTES)).began;
    drop(puppet);
    for follower in followers {
        assert!(follower.unwrap().wait().unwrap().success());
    }
    let time = now() - began;
    assert!(all_hold(BYTES + 2 * marker));
    time
}
