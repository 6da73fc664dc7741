//! `shx wait`.

use crate::support::Home;

#[test]
fn it_gives_the_status_of_a_job_that_ended_earlier() {
    let home = Home::new();
    let id = home.start(&["exit 3"]);
    home.await_state(&id, "exited");
    for _ in 0..2 {
        home.shx(&["wait", &id]).exits(3).prints("");
    }
}

#[test]
fn every_waiter_gets_the_status_and_the_output_is_complete_by_then() {
    let home = Home::new();
    let gate = home.gate();
    let id = home.start(&[&format!("{gate}; seq 100000; exit 3")]);
    let script = format!("shx wait {id}; echo $?; shx tail -n 1 {id}");
    let waiters: Vec<_> = (0..5).map(|_| home.script(&script).spawn()).collect();
    gate.release();
    for waiter in waiters {
        waiter.finish().prints("3\n100000\n");
    }
}

#[test]
fn it_waits_for_all_and_gives_the_first_failure() {
    let home = Home::new();
    let ids = ["true", "sleep 0.1; exit 4", "sleep 0.5; touch last; exit 5"]
        .map(|job| home.start(&[job]));
    home.shx(&["wait", &ids[0], &ids[1], &ids[2]]).exits(4);
    assert!(home.path("last").exists());
    home.shx(&["wait", &ids[0], &ids[0]]).ok();
}

#[test]
fn any_returns_with_the_first_to_end() {
    let home = Home::new();
    let [endless, brief] = ["sleep 600", "exit 6"].map(|job| home.start(&[job]));
    home.shx(&["wait", "--any", &endless, &brief]).exits(6);
    assert_eq!(home.job(&endless)["state"], "running");
}

#[test]
fn running_out_of_time_is_75_and_harms_no_job() {
    let home = Home::new();
    let id = home.start(&["sleep", "600"]);
    home.shx(&["wait", "--timeout", "50ms", &id]).exits(75).says(&id);
    assert_eq!(home.job(&id)["state"], "running");
}

#[test]
fn the_timeout_setting_is_for_run_alone() {
    let home = Home::new();
    home.configure("timeout = '10ms'");
    let id = home.start(&["sleep 0.3"]);
    home.call(&["wait", &id]).terminal().finish().ok();
}

#[test]
fn it_does_not_wait_for_children_that_are_left() {
    let home = Home::new();
    let id = home.start(&["sleep 600 & exit 3"]);
    home.shx(&["wait", &id]).exits(3);
}

#[test]
fn json_reports_the_job() {
    let home = Home::new();
    let id = home.start(&["exit 3"]);
    let report = home.shx(&["wait", "--json", &id]).exits(3).json();
    assert_eq!(report.get(0).unwrap_or(&report)["exit_code"], 3);
}
