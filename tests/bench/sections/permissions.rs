//! What a verdict costs, by itself and as part of a run.

use std::env;
use std::time::Instant;

use shx::paths::Paths;
use shx::policy::{Audience, Decision, Dialect, Request, Sources, Subject};

use crate::rig::figure::Figure;
use crate::rig::mcp::Client;
use crate::rig::program::Checked;
use crate::rig::race::Race;
use crate::rig::report::Bound::AtMost;
use crate::rig::report::{Report, SHX};
use crate::rig::tool::Tool;

const BASELINE: &str = "baseline";
/// What "at once" is taken to mean.
const AT_ONCE_MILLIS: f64 = 50.0;

pub fn measure(report: &mut Report) {
    let (ruled, free) = (Tool::shx_with(&thousand_rules()), Tool::shx());

    // The last rules allow it.
    let script = "export STAGE=test && umask 022 && echo hi";
    let mut race = Race::default();
    race.enter(SHX, || ruled.command(&["run", "--mode", "strict", script]).prints("hi\n"));
    race.enter(BASELINE, || free.command(&["run", script]).prints("hi\n"));
    report.row("An agent's `run` under 1,000 rules; a person's under none", race.run(600));
    let what = "A verdict under 1,000 rules, timed in this build's library";
    report.goal(what, verdict(&ruled, script), AtMost(Figure::millis(0.2)));

    // bash reads neither script past `exit`, so only a parse by shx could tell them apart.
    let commands = format!("exit\n{}", "true a | true b\n".repeat(1000));
    let comment = format!("exit\n{}", "#".repeat(commands.len() - 5));
    let mut race = Race::default();
    race.enter(SHX, || free.command(&["run", &commands]).prints(""));
    race.enter(BASELINE, || free.command(&["run", &comment]).prints(""));
    let row = report.row("No rules: 2,000 commands; a comment as long", race.run(600));
    report.goal("No rules cost nothing", row.against(BASELINE), AtMost(Figure::ratio(1.03)));

    let nested = format!("echo {}hi{}", "$(echo ".repeat(5000), ")".repeat(5000));
    let mut race = Race::default();
    race.enter(SHX, || {
        let (time, verdict) =
            free.command(&["permissions", "check", "--json", &nested]).ends_with(77);
        assert!(verdict.contains("\"ask\""), "{verdict}");
        time
    });
    let bound = AtMost(Figure::millis(AT_ONCE_MILLIS));
    report.goal("5,000 levels of nesting are asked about", race.run(10)[SHX], bound);

    // No single argument can be this long.
    let (huge, mut client) = ("echo hi\n".repeat(140_000), Client::connect(&ruled));
    let mut race = Race::default();
    race.enter(SHX, || {
        let (time, result) = client.bash(&huge);
        assert!(result["isError"] == true && result["structuredContent"]["exit_code"].is_null());
        time
    });
    report.goal("A script past 1 MiB is turned down, over MCP", race.run(10)[SHX], bound);
}

/// What the supervisor does for each call: check that the files have not changed, parse, and match.
fn verdict(ruled: &Tool, script: &str) -> Figure {
    let mut sources = Sources::new(&Paths::under(&ruled.path("")));
    let (project, home) = (env::current_dir().unwrap(), env::home_dir().unwrap());
    let request = Request::of(Subject::Script { text: script.to_owned(), dialect: Dialect::Bash });
    let mut race = Race::default();
    race.enter(SHX, || {
        let start = Instant::now();
        let verdict = sources.load(Audience::Agent, &project, &home).unwrap().judge(&request);
        assert_eq!(verdict.decision, Decision::Allow);
        start.elapsed()
    });
    race.run(1000)[SHX]
}

fn thousand_rules() -> String {
    let rules = |verb: &str, count| -> String {
        (0..count).map(|n| format!("'Bash(tool{n} {verb} *)', ")).collect()
    };
    format!(
        "[sandbox]\nenabled = false\n[permissions]\nmode = 'strict'\ndeny = [{}]\nask = [{}]\n\
         allow = [{}'Bash(export STAGE=test)', 'Bash(umask *)']",
        rules("destroy", 200),
        rules("publish", 200),
        rules("build", 598),
    )
}
