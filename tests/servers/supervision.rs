//! Restarts, `--after`, `--max-memory` and pausing, also across a crash of the supervisor.

use crate::support::Home;

#[test]
fn restart_keeps_the_id_the_environment_and_the_earlier_output() {
    let home = Home::new();
    let script = "echo \"run $A $B\"; setsid sleep 600 & wait";
    let run = home.call(&["run", "-e", "A=given", "--until-output", "run.*\n", script]);
    let id = run.env("B", "first").run().ok().id();
    let child = home.await_process("sleep 600");
    home.supervisor().kill();
    home.call(&["restart", &id]).env("B", "second").run().ok().says("is ready");
    assert!(child.now().is_none());
    home.call(&["restart", "--update-env", &id]).env("B", "third").run().ok();
    assert_eq!(home.output(&id), "run given first\nrun given first\nrun given third\n");
    assert_eq!(home.job(&id)["restarts"], 2);
}

#[test]
fn a_finished_job_can_be_restarted_while_its_environment_is_held() {
    let home = Home::new();
    let id = home.start(&["echo ran"]);
    home.shx(&["wait", &id]).ok();
    home.shx(&["restart", &id]).ok();
    home.shx(&["wait", &id]).ok();
    home.shx(&["daemon", "restart"]).ok();
    home.shx(&["restart", &id]).exits(125).says("--update-env");
    home.shx(&["restart", "--update-env", &id]).ok();
    home.shx(&["wait", &id]).ok();
    assert_eq!(home.output(&id), "ran\n".repeat(3));
}

#[test]
fn a_restart_that_fails_gives_the_status_and_the_last_output() {
    let home = Home::new();
    let script = "mkdir once 2>/dev/null || { echo broken; exit 4; }; echo up; sleep 600";
    let id = home.shx(&["run", "--until-output", "up", script]).ok().id();
    home.shx(&["restart", &id]).exits(4).says("broken\n");
}

#[test]
fn a_crash_loop_backs_off_and_ends_failed() {
    let home = Home::new();
    let id = home.start(&["--restart", "on-failure", "date +%s%3N; exit 1"]);
    home.await_job(&id, |job| job["restarts"].as_u64() >= Some(2));
    home.supervisor().kill();
    home.shx(&["wait", &id]).exits(1).says("not restarted again");
    assert_eq!(home.job(&id)["state"], "failed");
    let starts: Vec<u64> = home.output(&id).lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(starts.len(), 6);
    for (restart, pair) in starts.windows(2).enumerate() {
        assert!(pair[1] - pair[0] >= (100 << restart) - 2, "{starts:?}");
    }
}

#[test]
fn kill_during_back_off_is_final() {
    let home = Home::new();
    let id = home.start(&["--restart", "always", "--max-restarts", "99", "echo run"]);
    home.await_job(&id, |job| job["state"] == "restarting" && job["restarts"].as_u64() >= Some(2));
    home.shx(&["kill", &id]).ok();
    let killed = home.job(&id);
    home.shx(&["daemon", "restart"]).ok();
    // This takes longer than the pause that the killed job was in.
    home.shx(&["run", "--restart", "always", "--max-restarts", "4", "true"]).exits(1);
    home.shx(&["wait", &id]).exits(143);
    let later = home.job(&id);
    assert_eq!(
        (&later["restarts"], &later["output_bytes"]),
        (&killed["restarts"], &killed["output_bytes"])
    );
}

#[test]
fn on_failure_stops_at_success_and_max_restarts_counts() {
    let home = Home::new();
    let third_time = "echo try | tee -a tries; [ $(wc -l < tries) = 3 ]";
    home.shx(&["run", "--restart", "on-failure", third_time]).ok().prints("try\n".repeat(3));
    let limited = ["run", "--restart", "on-failure", "--max-restarts", "1", "echo try; exit 7"];
    home.shx(&limited).exits(7).prints("try\n".repeat(2));
}

#[test]
fn after_waits_for_readiness_or_success_through_a_crash() {
    let home = Home::new();
    let (up, built) = (home.gate(), home.gate());
    let script = format!("{up}; echo up; sleep 600");
    home.shx(&["run", "-n", "web", "-t", "10ms", "--until-output", "up", &script]).exits(75);
    home.start(&["-n", "build", &built.to_string()]);
    let run = home.call(&["run", "-b", "--after", "web", "--after", "build", "echo $WORD"]);
    let id = run.env("WORD", "kept").run().ok().id();
    up.release();
    home.await_job("web", |job| job["ready"] == true);
    home.supervisor().kill();
    assert_eq!(home.job(&id)["state"], "pending");
    built.release();
    home.shx(&["wait", &id]).ok();
    assert_eq!(home.output(&id), "kept\n");
}

#[test]
fn after_fails_down_the_chain_without_running_anything() {
    let home = Home::new();
    let gate = home.gate();
    let first = home.start(&[&format!("{gate}; exit 3")]);
    let second = home.start(&["--after", &first, "touch ran"]);
    let third = home.start(&["--after", &second, "touch ran"]);
    gate.release();
    home.shx(&["wait", &second]).exits(125).says(&format!("job {first} failed with status 3"));
    home.await_state(&third, "failed");
    assert!(!home.path("ran").exists());
}

#[test]
fn after_a_server_that_was_ready_and_is_dead_does_not_start() {
    let home = Home::new();
    home.shx(&["run", "-n", "web", "--until-output", "up", "echo up; sleep 600"]).ok();
    home.shx(&["kill", "web"]).ok();
    home.shx(&["run", "--after", "web", "echo ran"]).exits(125).prints("");
}

#[test]
fn a_pending_job_can_be_killed_and_then_never_starts() {
    let home = Home::new();
    let gate = home.gate();
    let first = home.start(&[&gate.to_string()]);
    let second = home.start(&["--after", &first, "touch ran"]);
    home.shx(&["kill", &second]).ok();
    gate.release();
    home.shx(&["run", "--after", &first, "true"]).ok();
    assert!(home.job(&second)["state"] == "killed" && !home.path("ran").exists());
}

#[test]
fn the_memory_limit_covers_the_tree_and_holds_through_a_crash() {
    let home = Home::ordinary_user();
    if home.lacks("python3") {
        return;
    }
    let gate = home.gate();
    let hold = "python3 -c 'import time; held = b\"x\" * (40 << 20); time.sleep(600)'";
    let id =
        home.start(&["--max-memory", "80MiB", &format!("{gate}; {hold} & {hold} & {hold} & wait")]);
    home.supervisor().kill();
    gate.release();
    home.shx(&["wait", &id]).exits(143).says("--max-memory 80");
    let job = home.job(&id);
    assert_eq!((&job["state"], &job["processes"]), (&"killed".into(), &0.into()));
}

#[test]
fn memory_that_workers_share_counts_once_against_the_limit() {
    let home = Home::new();
    if home.lacks("python3") {
        return;
    }
    let workers = "
import os, time
held = b'x' * (40 << 20)
for _ in range(3): os.fork()
time.sleep(600)";
    let id = home.start(&["--max-memory", "150MiB", "python3", "-c", workers]);
    home.await_job(&id, |job| job["memory_bytes"].as_u64() > Some(300 << 20));
    home.shx(&["wait", "-t", "600ms", &id]).exits(75);
}

#[test]
fn a_pause_stops_every_process_holds_through_a_crash_and_can_be_killed() {
    let home = Home::new();
    let id = home.start(&["setsid sleep 600 & wait"]);
    let child = home.await_process("sleep 600");
    let is_stopped = || child.now().unwrap().state == 'T';
    home.shx(&["kill", "--signal", "STOP", &id]).ok();
    home.supervisor().kill();
    assert_eq!(home.job(&id)["state"], "paused");
    crate::support::eventually("the child stops", is_stopped);
    home.shx(&["kill", "--signal", "CONT", &id]).ok();
    assert_eq!(home.job(&id)["state"], "running");
    crate::support::eventually("the child goes on", || !is_stopped());
    home.shx(&["kill", "--signal", "STOP", &id]).ok();
    assert_eq!(home.shx(&["kill", "--json", &id]).ok().json()["status"], 143);
}
