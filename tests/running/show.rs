//! `shx show`, and the job object.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::Home;

#[track_caller]
fn assert_fields(job: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(job.get(field), Some(value), "{field} in {job:#}");
    }
}

fn time(value: &Value) -> SystemTime {
    humantime::parse_rfc3339(value.as_str().unwrap()).unwrap()
}

#[test]
fn the_object_describes_a_job_while_it_runs_and_after() {
    let home = Home::new();
    let gate = home.gate();
    let before = SystemTime::now() - Duration::from_millis(1);
    let script = format!("({gate}) & echo $$; wait; exit 3");
    let id = home.start(&["--name", "web", "--description", "a server", &script]);
    let output = home.await_output(&id, "\n");
    let running = home.job(&id);
    assert_fields(
        &running,
        json!({
            "id": id.parse::<u64>().unwrap(), "name": "web", "command": script,
            "description": "a server", "cwd": home.project(), "state": "running",
            "exit_code": null, "signal": null, "background": true,
            "pid": output.trim().parse::<u64>().unwrap(), "ended_at": null, "restarts": 0,
            "output_bytes": output.len(), "dropped_bytes": 0, "processes": 2, "ports": [],
            "waiting_for_input": false, "sandboxed": false,
        }),
    );
    assert!(running["memory_bytes"].as_u64().unwrap() > 0 && running["cpu_percent"].is_number());

    gate.release();
    home.shx(&["wait", &id]).exits(3);
    let ended = home.job(&id);
    assert_fields(
        &ended,
        json!({"state": "exited", "exit_code": 3, "signal": null, "processes": 0}),
    );
    assert!(
        [before, time(&ended["started_at"]), time(&ended["ended_at"]), SystemTime::now()]
            .is_sorted()
    );
}

#[test]
fn an_argument_list_is_shown_so_that_it_can_be_run_again() {
    let home = Home::new();
    let printed = home.shx(&["run", "printf", "[%s]", "a b", "", "it's", "$HOME"]).stdout;
    home.bash(home.jobs()[0]["command"].as_str().unwrap()).prints(printed);
}

#[test]
fn the_process_tree_includes_those_that_left_their_parent() {
    let home = Home::new();
    let id = home.start(&["(setsid sleep 601 &); sleep 602; true"]);
    for command in ["sleep 601", "sleep 602"] {
        let process = home.await_process(command);
        home.shx(&["show", &id]).ok().shows(&process.pid.to_string());
    }
    assert_eq!(home.job(&id)["processes"], 3);
}

#[test]
fn a_busy_job_shows_its_cpu() {
    let home = Home::new();
    let id = home.start(&["(while :; do :; done); true"]);
    home.await_job(&id, |job| job["cpu_percent"].as_f64().unwrap() > 0.0);
}
