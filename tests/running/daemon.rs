//! Starting and stopping the supervisor.

use std::collections::HashSet;

use crate::support::{AWKWARD_TREE, Home, Role, eventually};

#[test]
fn status_and_stop_never_start_a_supervisor() {
    let home = Home::new();
    assert_eq!(home.shx(&["daemon", "status", "--json"]).json()["running"], false);
    home.shx(&["daemon", "status"]);
    home.shx(&["daemon", "stop"]).ok();
    assert!(home.processes().is_empty());
}

#[test]
fn start_starts_one_and_status_describes_it() {
    let home = Home::new();
    home.shx(&["daemon", "start"]).ok();
    let status = home.shx(&["daemon", "status", "--json"]).ok().json();
    assert_eq!(status["running"], true);
    assert_eq!(status["version"], env!("CARGO_PKG_VERSION"));
    home.shx(&["daemon", "start"]).ok();
    assert_eq!(status["pid"], home.supervisor().pid);
    assert_eq!(home.supervisor().role(), Role::Supervisor);
}

#[test]
fn twenty_first_callers_share_one_supervisor() {
    let home = Home::new();
    let gate = home.gate();
    let script = format!("{gate}; exec shx run --bg sleep 600");
    let callers: Vec<_> = (0..20).map(|_| home.script(&script).spawn()).collect();
    gate.release();
    let ids: HashSet<_> = callers.into_iter().map(|run| run.finish().ok().quiet().id()).collect();
    assert_eq!((ids.len(), home.jobs().len()), (20, 20));
    eventually("one supervisor is left", || home.processes_in(Role::Supervisor).len() == 1);
}

#[test]
fn stop_refuses_while_jobs_run_unless_told_to_kill_them() {
    let home = Home::new();
    let id = home.start(&[&format!("{AWKWARD_TREE} wait")]);
    let tree = home.await_awkward_tree();
    home.shx(&["daemon", "stop"]).refuses(125, "--kill");
    assert!(tree.iter().all(|process| process.is_alive()));
    home.shx(&["daemon", "stop", "--kill"]).ok();
    assert!(tree.iter().all(|process| !process.is_alive()));
    assert_eq!(home.shx(&["daemon", "status", "--json"]).json()["running"], false);
    eventually("nothing is left", || home.processes().is_empty());
    assert_eq!(home.job(&id)["state"], "killed");
}

#[test]
fn stop_refuses_while_a_finished_jobs_children_run() {
    let home = Home::new();
    home.shx(&["run", "sleep 600 &"]).ok();
    home.shx(&["daemon", "stop"]).refuses(125, "--kill");
}

#[test]
fn a_command_right_after_stop_gets_a_new_supervisor() {
    let script = "set -e; for n in {1..15}; do shx run echo $n; shx daemon stop 2>/dev/null; done";
    Home::new().bash(script).ok().prints(crate::support::sequence(1, 15)).quiet();
}

#[test]
fn homes_are_separate() {
    let (one, other) = (Home::new(), Home::new());
    one.start(&["sleep", "600"]);
    assert!(other.jobs().is_empty());
}

#[test]
fn a_relative_home_is_the_same_home() {
    let home = Home::new();
    let id = home.call(&["run", "--bg", "sleep 600"]).env("SHX_HOME", "../shx").run().id();
    assert_eq!(home.job(&id)["state"], "running");
}

#[test]
fn without_shx_home_every_kind_of_login_finds_the_same_supervisor() {
    let mut home = Home::new();
    home.set_env("SHX_HOME", "");
    let runtime = home.mkdir(home.root().join("runtime"));
    let desktop = home.call(&["run", "--bg", "sleep 600"]).env("XDG_RUNTIME_DIR", &runtime);
    let id = desktop.env("XDG_STATE_HOME", home.root().join("xdg")).run().ok().id();
    std::fs::remove_dir_all(runtime).unwrap();
    home.bash(&format!("env -i HOME=$HOME $(type -P shx) show {id}")).ok().shows("sleep 600");
}

#[test]
fn the_supervisor_is_never_looked_up_on_path() {
    let home = Home::new();
    home.write_program("other/shx", "#!/bin/sh\ntouch $HOME/impostor\n");
    home.bash("real=$(type -P shx); PATH=$PWD/other:$PATH $real run echo hi").ok().prints("hi\n");
    assert!(!home.user_home().join("impostor").exists());
}
