//! `shx rm` and `shx clean`.

use crate::support::{Home, bytes_under, eventually};

#[test]
fn rm_forgets_a_finished_job_and_its_output_for_good() {
    let home = Home::new();
    let [gone, kept] = ["seq 100000", "echo kept"].map(|job| home.start(&[job]));
    home.shx(&["wait", &gone, &kept]).ok();
    home.shx(&["rm", &gone]).ok();
    eventually("the output is deleted", || bytes_under(&home.state().join("output")) < 1000);
    home.shx(&["show", &gone]).refuses(125, &gone);
    home.shx(&["daemon", "restart"]).ok();
    home.shx(&["show", &gone]).refuses(125, &gone);
    assert_eq!(home.output(&kept), "kept\n");
}

#[test]
fn rm_refuses_a_job_that_still_has_processes() {
    let home = Home::new();
    let [running, lingering] = ["sleep 600", "sleep 600 &"].map(|job| home.start(&[job]));
    home.shx(&["wait", &lingering]).ok();
    for id in [running, lingering] {
        home.shx(&["rm", &id]).refuses(125, "kill");
    }
    assert_eq!(home.jobs().len(), 2);
}

#[test]
fn a_job_can_be_removed_as_soon_as_wait_or_kill_returns() {
    let script = "set -e; for n in {1..20}; do
        id=$(shx run --bg true); shx wait $id; shx rm $id
        id=$(shx run --bg sleep 600); shx kill $id; shx rm $id
    done";
    Home::new().bash(script).ok();
}

#[test]
fn clean_forgets_all_finished_jobs_and_no_others() {
    let home = Home::new();
    let running = home.start(&["sleep", "600"]);
    home.shx(&["run", "false"]).exits(1);
    home.shx(&["wait", &home.start(&["true"])]).ok();
    home.shx(&["clean"]).ok();
    let left: Vec<_> = home.jobs().iter().map(|job| job["id"].to_string()).collect();
    assert_eq!(left, [running]);
}
