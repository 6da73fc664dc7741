//! `shx kill`.

use std::net::TcpListener;

use crate::support::{AWKWARD_TREE, Home, Role, eventually};

#[test]
fn no_process_gets_away_and_none_is_left_a_zombie() {
    let home = Home::new();
    let id = home.start(&[&format!("{AWKWARD_TREE} wait")]);
    let tree = home.await_awkward_tree();
    home.shx(&["kill", "--grace", "100ms", &id]).ok();
    assert!(tree.iter().all(|process| process.now().is_none()));
    assert_eq!(home.job(&id)["state"], "killed");
    home.shx(&["wait", &id]).exits(143);
}

#[test]
fn a_tree_that_keeps_forking_is_ended() {
    let home = Home::new();
    let spawner = "trap '' TERM; for n in {1..500}; do (setsid sleep 600 &); done; sleep 600";
    let hopper = "hop() { sleep 0.001; (hop &); }; trap '' TERM; hop";
    let id = home.start(&[&format!("({hopper}); {spawner}")]);
    home.await_process("sleep 600");
    home.shx(&["kill", "--grace", "50ms", &id]).ok();
    let left = home.processes();
    assert!(
        left.iter().all(|process| process.name != "sleep" && process.name != "bash"),
        "{left:?}"
    );
}

#[test]
fn every_descendant_gets_term_and_time_to_clean_up() {
    let home = Home::new();
    let child = "trap 'sleep 0.2; echo clean; exit' TERM; echo ready; sleep 600 & wait";
    let id = home.start(&[&format!("setsid bash -c \"{child}\" & wait")]);
    home.await_process("sleep 600");
    home.shx(&["kill", "--grace", "1h", &id]).ok();
    assert_eq!(home.output(&id), "ready\nclean\n");
}

#[test]
fn a_job_that_exits_0_when_killed_is_no_success() {
    let home = Home::new();
    let run = home.call(&["run", "trap 'exit 0' TERM; sleep 600 & wait"]).spawn();
    home.await_process("sleep 600");
    let id = home.newest_job();
    home.shx(&["kill", &id]).ok();
    run.finish().exits(143);
    home.shx(&["wait", &id]).exits(143);
}

#[test]
fn a_second_kill_can_cut_the_grace_short() {
    let home = Home::new();
    let id = home.start(&["trap 'echo term' TERM; echo ready; while :; do sleep 600 & wait; done"]);
    home.await_output(&id, "ready");
    let patient = home.call(&["kill", "--grace", "1h", &id]).spawn();
    home.await_output(&id, "term");
    home.shx(&["kill", "--grace", "0", &id]).ok();
    patient.finish().ok();
    home.shx(&["wait", &id]).exits(137);
}

#[test]
fn the_port_is_free_on_return() {
    let home = Home::new();
    if home.lacks("python3") {
        return;
    }
    // An address of its own, so that no other test can take the port meanwhile.
    let server = "import socket, time; s = socket.create_server(('127.83.72.88', 0)); \
                  print(s.getsockname()[1]); time.sleep(600)";
    let id = home.start(&[&format!("setsid python3 -c \"{server}\" & wait")]);
    let address = format!("127.83.72.88:{}", home.await_output(&id, "\n").trim());
    assert!(TcpListener::bind(&address).is_err());
    home.shx(&["kill", &id]).ok();
    TcpListener::bind(&address).unwrap();
}

#[test]
fn a_finished_job_is_no_error_and_keeps_its_status() {
    let home = Home::new();
    let id = home.start(&["exit 3"]);
    home.shx(&["wait", &id]).exits(3);
    // It is likely to get the finished job's keeper.
    let next = home.start(&["sleep", "600"]);
    home.shx(&["kill", &id]).ok();
    home.shx(&["wait", &id]).exits(3);
    assert_eq!(home.job(&next)["state"], "running");
}

#[test]
fn a_kill_right_after_the_start_is_not_missed() {
    let script = "for n in {1..30}; do shx kill $(shx run --bg sleep 600) || exit; done";
    let home = Home::new();
    home.bash(script).ok();
    assert!(home.jobs().iter().all(|job| job["state"] == "killed"));
    assert!(home.processes_in(Role::Other).iter().all(|process| process.name != "sleep"));
}

#[test]
fn all_means_this_projects_jobs() {
    let home = Home::new();
    let elsewhere = home.mkdir(home.root().join("elsewhere"));
    let other = home.call(&["run", "--bg", "sleep", "600"]).cwd(elsewhere).run().id();
    let own = [(); 2].map(|()| home.start(&["sleep", "600"]));
    home.shx(&["kill", "--all"]).ok();
    assert!(own.iter().all(|id| home.job(id)["state"] == "killed"));
    assert_eq!(home.job(&other)["state"], "running");
    home.shx(&["kill", "--all"]).ok();
}

#[test]
fn signal_only_sends() {
    let home = Home::new();
    let id = home.start(&[
        "trap 'echo got $((++n))' USR1 TERM; echo ready; until ((n == 4)); do read -t 0.05; done",
    ]);
    home.await_output(&id, "ready");
    for (count, signal) in (1..).zip(["USR1", "SIGUSR1", "10", "term"]) {
        home.shx(&["kill", "--signal", signal, &id]).ok();
        home.await_output(&id, &format!("got {count}"));
    }
    home.await_state(&id, "exited");
}

#[test]
fn stop_and_cont_pause_and_resume_and_a_paused_job_can_be_killed() {
    let home = Home::new();
    let id = home.start(&["setsid sleep 600 & wait"]);
    let sleep = home.await_process("sleep 600");
    for (signal, state, stopped) in
        [("STOP", "paused", true), ("CONT", "running", false), ("STOP", "paused", true)]
    {
        home.shx(&["kill", "--signal", signal, &id]).ok();
        assert_eq!(home.job(&id)["state"], state);
        eventually(state, || (sleep.now().unwrap().state == 'T') == stopped);
    }
    home.shx(&["kill", "--grace", "1h", &id]).ok();
    assert!(sleep.now().is_none());
}
