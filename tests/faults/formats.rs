//! State that earlier versions wrote, which every later one must open. Never change a fixture: a
//! new format gets a new one.

use std::path::Path;

use serde_json::json;

use crate::support::{Home, sequence};

fn home_from(fixture: &str) -> Home {
    let home = Home::new();
    home.configure("[limits]\nfinished_age = 'none'");
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture);
    home.program("cp", &["-r"]).arg(stored).arg(home.state()).run().ok();
    home
}

#[test]
fn format_1_gives_every_job_as_it_ended() {
    let home = home_from("format-1");
    let fields = ["id", "name", "state", "exit_code", "status"];
    let jobs: Vec<_> =
        home.jobs().iter().map(|job| fields.map(|field| job[field].clone())).collect();
    let expected = json!([
        [1, "build", "exited", 3, 3],
        [2, "split", "exited", 0, 0],
        [3, "crash", "exited", null, 139],
        [4, "killed", "killed", null, 143],
        [5, "late", "timed_out", null, 124],
        [6, "missing", "failed", 127, 127],
        [7, "terminal", "exited", 0, 0],
        [8, "bytes", "exited", 0, 0],
        [9, "flood", "exited", 0, 0],
        [10, "loop", "failed", 1, 1],
        [11, "web", "lost", null, 125],
        [12, "waiting", "lost", null, 125],
    ]);
    assert_eq!(json!(jobs), expected);
    assert_eq!(home.job("build")["description"], "builds it");
    assert_eq!(home.job("loop")["restarts"], 1);
    assert!(!home.state().join("jobs.damaged").exists());
    assert!(home.start(&["true"]).parse::<u64>().unwrap() > 13, "job 13 was removed");
}

#[test]
fn format_1_gives_the_output_with_its_streams_times_gaps_and_cursors() {
    let home = home_from("format-1");
    assert_eq!(home.output("build"), "compiling\nfailed\n");
    assert_eq!(home.output("web"), "listening\n");
    home.shx(&["tail", "--stderr", "split"]).prints("err\n");
    home.shx(&["tail", "--raw", "terminal"]).prints("\x1b[1mbold\x1b[0m\r\n");
    home.shx(&["tail", "bytes"]).prints(b"\xff\xfe");
    home.shx(&["tail", "--timestamps", "build"])
        .shows(&home.job("build")["started_at"].as_str().unwrap()[..10]);
    home.shx(&["tail", "--new", "--reader", "editor", "build"]).ok().prints("");
    home.shx(&["tail", "flood"]).prints(sequence(981, 1000));
    assert!(home.shx(&["tail", "--all", "flood"]).says("dropped").stdout.starts_with("1\n2\n"));
}

#[test]
fn a_later_format_is_refused_and_left_alone() {
    let home = Home::new();
    let later = "{\"format\":999}\n{\"job\":\"in some new form\"}\n";
    let journal = home.write(home.state().join("jobs.jsonl"), later);
    home.shx(&["ls"]).refuses(125, "format 999");
    assert_eq!(home.read(journal), later);
}
