//! `shx events`.

use serde_json::Value;

use crate::support::{Home, Running, Signal};

/// The id and state in the next line.
#[track_caller]
fn next(events: &mut Running) -> (String, String) {
    let line: Value = serde_json::from_str(&events.expect("\n")).unwrap();
    assert!(line["at"].as_str().unwrap().ends_with('Z'));
    (line["id"].to_string(), line["state"].as_str().unwrap().to_owned())
}

/// Returns once it is listening, with a job that it has reported.
fn listen(home: &Home, options: &[&str]) -> (Running, String) {
    let id = home.start(&["-n", "web", "sleep 600"]);
    let mut events = home.call(&[&["events", "--current"], options].concat()).spawn();
    assert_eq!(next(&mut events), (id.clone(), "running".into()));
    (events, id)
}

#[test]
fn each_change_is_a_line_until_the_supervisor_is_stopped() {
    let home = Home::new();
    let (mut events, web) = listen(&home, &[]);
    let loops = home.start(&["--restart", "always", "--max-restarts", "1", "exit 3"]);
    for state in ["running", "restarting", "running", "failed"] {
        assert_eq!(next(&mut events), (loops.clone(), state.into()));
    }
    home.shx(&["kill", "-s", "STOP", "web"]).ok();
    home.shx(&["daemon", "stop", "--kill"]).ok();
    assert_eq!(next(&mut events), (web, "paused".into()));
    events.finish().ok().shows(r#""state":"killed""#);
}

#[test]
fn only_the_jobs_asked_for_are_reported() {
    let home = Home::new();
    home.shx(&["events", "web"]).exits(125).says("no job web");
    let (mut events, web) = listen(&home, &["web"]);
    home.shx(&["run", "true"]).ok();
    home.shx(&["kill", "web"]).ok();
    assert_eq!(next(&mut events), (web, "killed".into()));
}

#[test]
fn what_changed_while_it_was_cut_off_is_reported() {
    let home = Home::new();
    let (mut events, web) = listen(&home, &[]);
    events.signal(Signal::STOP);
    home.supervisor().kill();
    home.shx(&["kill", "web"]).ok();
    let quick = home.start(&["true"]);
    home.shx(&["wait", &quick]).ok();
    events.signal(Signal::CONT);
    assert_eq!(next(&mut events), (web, "killed".into()));
    assert_eq!(next(&mut events), (quick, "exited".into()));
}

#[test]
fn it_ends_with_its_reader_and_not_at_the_next_event() {
    let home = Home::new();
    home.start(&["sleep 600"]);
    home.bash("shx events --current | head -n 1").ok().shows("sleep 600").quiet();
}
