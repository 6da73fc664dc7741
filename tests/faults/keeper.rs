//! A keeper or the zygote is killed.

use crate::support::{AWKWARD_TREE, Home, Process, Role, Signal, eventually};

#[test]
fn a_job_without_its_keeper_is_lost_and_leaves_no_process() {
    let home = Home::new();
    let other = home.start(&["sleep", "600"]);
    let id = home.start(&[&format!("echo before; {AWKWARD_TREE} wait")]);
    let tree = home.await_awkward_tree();
    home.keeper_of(&id).kill();
    home.assert_lost(&id);
    eventually("its processes are gone", || !tree.iter().any(Process::is_alive));
    assert_eq!(home.output(&id), "before\n");
    assert_eq!(home.job(&other)["state"], "running");
    assert_eq!(home.processes_running("sleep 600").len(), 1);
}

#[test]
fn a_job_that_kills_its_own_keeper_is_lost_and_no_success() {
    let home = Home::new();
    home.shx(&["run", "echo before; kill -KILL $PPID"]).exits(125).prints("before\n").says("lost");
    home.shx(&["run", "echo next"]).ok().prints("next\n");
}

#[test]
fn a_keeper_outlasts_the_signals_that_a_job_may_send_its_parent() {
    let script =
        "for s in HUP INT QUIT TERM USR1 USR2 PIPE ALRM TSTP; do kill -$s $PPID; done; exit 3";
    Home::new().shx(&["run", script]).exits(3);
}

#[test]
fn a_job_whose_keeper_dies_with_the_supervisor_is_lost_and_leaves_no_process() {
    let home = Home::new();
    let id = home.start(&[&format!("echo before; {AWKWARD_TREE} wait")]);
    let tree = home.await_awkward_tree();
    home.await_output(&id, "before");
    let (keeper, supervisor) = (home.keeper_of(&id), home.supervisor());
    supervisor.signal(Signal::STOP);
    keeper.kill();
    supervisor.kill();
    home.assert_lost(&id);
    eventually("its processes are gone", || !tree.iter().any(Process::is_alive));
    assert_eq!(home.output(&id), "before\n");
}

#[test]
fn a_known_status_outlasts_the_keeper() {
    let home = Home::new();
    let id = home.start(&["sleep 600 & exit 3"]);
    home.shx(&["wait", &id]).exits(3);
    let child = home.await_process("sleep 600");
    home.keeper_of(&id).kill();
    eventually("the child is gone", || !child.is_alive());
    home.shx(&["wait", &id]).exits(3);
}

#[test]
fn the_zygote_and_idle_keepers_are_replaced_unnoticed() {
    let home = Home::new();
    let gate = home.gate();
    let id = home.start(&[&format!("{gate}; exit 42")]);
    let busy = home.keeper_of(&id);
    for roles in [&[Role::Keeper][..], &[Role::Zygote], &[Role::Keeper, Role::Zygote]] {
        let idle = |process: &Process| roles.contains(&process.role()) && process.pid != busy.pid;
        home.processes().into_iter().filter(idle).for_each(|process| process.kill());
        let ids = [(); 5].map(|()| home.start(&["sleep", "600"]));
        home.shx(&[&["kill"], &ids.each_ref().map(String::as_str)[..]].concat()).ok();
        eventually("the keepers are idle", || home.processes_running("sleep 600").is_empty());
    }
    gate.release();
    home.shx(&["wait", &id]).exits(42);
}

#[test]
fn a_stopped_keeper_delays_no_other_job_and_is_not_given_up_on() {
    let home = Home::new();
    let gate = home.gate();
    let id = home.start(&[&format!("{gate}; echo last; exit 42")]);
    let keeper = home.keeper_of(&id);
    keeper.signal(Signal::STOP);
    home.supervisor().kill();
    home.shx(&["run", "echo other"]).ok().prints("other\n");
    gate.release();
    keeper.signal(Signal::CONT);
    home.shx(&["wait", &id]).exits(42);
    assert_eq!(home.output(&id), "last\n");
}
