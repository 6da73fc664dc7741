//! The supervisor runs out of descriptors or processes.

use std::os::unix::net::UnixStream;

use crate::support::{Home, Outcome, Role, eventually};

/// Starts jobs until one is refused. Returns the ids of the others, and the refusal.
fn start_until_refused(home: &Home, script: &str) -> (Vec<String>, Outcome) {
    let mut ids = Vec::new();
    loop {
        let run = home.shx(&["run", "--bg", script]);
        if run.code != 0 {
            return (ids, run);
        }
        ids.push(run.id());
        assert!(ids.len() < 100, "no limit was reached");
    }
}

#[test]
fn out_of_descriptors_a_job_is_refused_and_the_others_are_served() {
    // Neighbouring limits make a different step of the start fail.
    for limit in 60..66 {
        let home = Home::ordinary_user();
        home.bash(&format!("ulimit -n {limit}; shx daemon start")).ok();
        let supervisor = home.supervisor();
        let gate = home.gate();
        let (ids, refusal) = start_until_refused(&home, &format!("{gate}; echo whole; exit 42"));
        refusal.refuses(125, "open files");
        home.shx(&["ls"]).ok();
        home.shx(&["kill", &ids[0]]).ok();
        gate.release();
        for id in &ids[1..] {
            home.shx(&["wait", id]).exits(42);
            assert_eq!(home.output(id), "whole\n");
        }
        home.shx(&["run", "true"]).ok();
        assert!(supervisor.is_alive());
    }
}

#[test]
fn jobs_up_to_the_descriptor_limit_survive_a_crash() {
    let home = Home::ordinary_user();
    home.bash("ulimit -n 100; shx daemon start").ok();
    let gate = home.gate();
    let (ids, _) = start_until_refused(&home, &format!("{gate}; echo whole; exit 42"));
    let supervisor = home.supervisor();
    supervisor.kill();
    home.supervisor();
    gate.release();
    for id in &ids {
        home.shx(&["wait", id]).exits(42);
        assert_eq!(home.output(id), "whole\n");
    }
}

#[test]
fn more_connections_than_descriptors_do_no_lasting_harm() {
    let home = Home::new();
    let id = home.start(&["sleep", "600"]);
    let supervisor = home.supervisor();
    home.bash(&format!("prlimit --pid {} --nofile=64", supervisor.pid)).ok();
    let connect = |_| UnixStream::connect(home.state().join("run/socket")).unwrap();
    let crowd: Vec<_> = (0..100).map(connect).collect();
    // Silent connections are soon dropped, so it may already be serving again.
    let crowded = home.shx(&["ls"]);
    if crowded.code != 0 {
        crowded.refuses(125, "open files");
    }
    drop(crowd);
    eventually("it serves again", || home.shx(&["run", "true"]).code == 0);
    assert_eq!(home.job(&id)["state"], "running");
    assert!(supervisor.is_alive());
}

#[test]
fn out_of_processes_a_job_is_refused_and_the_others_are_served() {
    let home = Home::ordinary_user();
    let id = home.start(&["sleep", "600"]);
    let supervisor = home.supervisor();
    let limit_processes = |soft: &str| {
        for process in home.processes().iter().filter(|process| process.role() != Role::Other) {
            home.bash(&format!("prlimit --pid {} --nproc={soft}:", process.pid));
        }
    };
    limit_processes("1");
    start_until_refused(&home, "sleep 600").1.refuses(125, "process");
    home.shx(&["ls"]).ok().shows("running");
    home.shx(&["kill", &id]).ok();
    limit_processes("$(ulimit -u)");
    home.shx(&["run", "true"]).ok();
    assert!(supervisor.is_alive());
}
