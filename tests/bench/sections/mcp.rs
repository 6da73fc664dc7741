//! `shx mcp` over stdio, with the default rules and sandbox.

use std::collections::HashMap;
use std::time::Instant;

use crate::rig::figure::Figure;
use crate::rig::mcp::Client;
use crate::rig::program::{Checked, bash};
use crate::rig::race::Race;
use crate::rig::report::Bound::AtMost;
use crate::rig::report::{Report, SHX};
use crate::rig::tool::Tool;

const BASH: &str = "`bash -c`";

pub fn measure(report: &mut Report) {
    let shx = Tool::shx();
    let mut race = Race::default();
    race.enter(SHX, || {
        let start = Instant::now();
        let _client = Client::connect(&shx);
        start.elapsed()
    });
    report.goal("From start to the list of tools", race.run(50)[SHX], AtMost(Figure::millis(20.0)));

    let (mut client, mut alone) = (Client::connect(&shx), bash("echo hi"));
    let mut race = Race::default();
    race.enter(BASH, || alone.prints("hi\n")).enter(SHX, || {
        let (time, result) = client.bash("echo hi");
        let job = &result["structuredContent"];
        assert!(job["output"] == "hi\n" && job["sandboxed"] == true, "{result}");
        time
    });
    let row = report.row("A sandboxed `echo hi`", race.run(500));
    drop(race);
    report.goal("A call, over `bash -c`", row[SHX] - row[BASH], AtMost(Figure::millis(1.0)));

    let start = Instant::now();
    let expected: HashMap<u64, String> =
        (0..100).map(|n| (client.start(&format!("echo {n}")), format!("{n}\n"))).collect();
    let replies: HashMap<_, _> = (0..100).map(|_| client.reply()).collect();
    report.alone("100 calls at once", start.elapsed().into());
    let wrong =
        expected.iter().filter(|&(id, text)| replies[id]["structuredContent"]["output"] != **text);
    let wrong = Figure::count(wrong.count() as u64);
    report.goal("Wrong results among 100 calls at once", wrong, AtMost(Figure::count(0)));

    let memory = Figure::bytes(client.server().memory().unwrap());
    report.goal("The server's memory after all that", memory, AtMost(Figure::bytes(10_000_000)));
}
