//! `--until-output` and `--until-cmd`, on `run` and `wait`.

use crate::support::Home;

#[test]
fn run_returns_the_id_and_leaves_a_ready_job_in_the_background() {
    let home = Home::new();
    let run = home.shx(&["run", "--until-output", "^up$", "echo booting; echo up; sleep 600"]).ok();
    let job = home.job(&run.says("booting\nup\n").says("is ready").id());
    assert_eq!((&job["state"], &job["ready"]), (&"running".into(), &true.into()));
    assert_eq!(job["background"], true);
}

#[test]
fn a_ready_line_matches_however_it_is_written() {
    let home = Home::new();
    for (pattern, printed) in [
        ("^ready in 5 ms$", r"\033[1;32mready\033[0m in \033[1m5\033[22m ms\n"),
        ("ready$", "no newline, and ready"),
        ("^ready$", r"noise\r\nready\r\n"),
        (r"ready\n", r"ready\n"),
        ("^ready$", r"10%%\r\033[Kready"),
        ("prêt", r"\377 pr\303\252t\n"),
    ] {
        for plumbing in ["--pty", "--no-pty"] {
            let script = format!("printf '{printed}'; sleep 600");
            home.shx(&["run", plumbing, "--until-output", pattern, &script]).ok();
        }
    }
}

#[test]
fn a_match_may_be_split_across_writes_escapes_and_lines() {
    let home = Home::new();
    for (pattern, first, second) in
        [("ready", "rea", "dy"), ("ready", r"re\033[3", "2mady"), (r"a\nb", r"a\n", "b")]
    {
        let gate = home.gate();
        let script = format!("seq 9000; printf 'go {first}'; {gate}; printf '{second}'; sleep 600");
        let mut run = home.call(&["run", "--until-output", pattern, &script]).spawn();
        run.expect_stderr("go ");
        assert!(run.is_running());
        gate.release();
        run.finish().ok();
    }
}

#[test]
fn anchors_do_not_match_where_the_text_was_merely_cut() {
    let home = Home::new();
    let id =
        home.start(&["printf y; head -c 300000 /dev/zero | tr '\\0' x; echo; echo end; sleep 600"]);
    home.shx(&["wait", &id, "--until-output", "^end$"]).ok();
    for pattern in ["^x", "^$"] {
        home.shx(&["wait", &id, "-t", "300ms", "--until-output", pattern]).exits(75);
    }
}

#[test]
fn a_job_that_ends_first_gives_its_status_and_never_success() {
    let home = Home::new();
    for until in [["--until-output", "up"], ["--until-port", "any"], ["--until-cmd", "false"]] {
        for (own, status) in [(3, 3), (0, 1)] {
            let script = format!("echo why; exit {own}");
            let run = home.shx(&["run", until[0], until[1], &script]).exits(status);
            run.prints("").says("why\n").says("is not ready");
        }
    }
}

#[test]
fn a_job_that_has_failed_is_not_ready_whatever_it_printed() {
    let home = Home::new();
    let (failed, done) = (home.start(&["echo up; exit 3"]), home.start(&["echo up"]));
    home.shx(&["wait", &failed, &done]).exits(3);
    home.shx(&["wait", &failed, "--until-output", "up"]).exits(3).says("is not ready");
    home.shx(&["wait", &done, "--until-output", "up"]).ok();
}

#[test]
fn what_a_job_prints_while_it_is_being_stopped_does_not_count() {
    let home = Home::new();
    let gate = home.gate();
    let id =
        home.start(&[&format!("trap 'echo bye; {gate}; exit' TERM; echo up; sleep 600 & wait")]);
    home.await_output(&id, "up");
    let kill = home.call(&["kill", "--grace", "60s", &id]).spawn();
    home.await_output(&id, "bye");
    home.shx(&["wait", &id, "-t", "200ms", "--until-output", "bye"]).exits(75);
    gate.release();
    kill.finish().ok();
}

#[test]
fn a_check_that_never_passes_gives_75_with_the_last_output() {
    let home = Home::new();
    let run = home.shx(&["run", "-t", "200ms", "--until-output", "up", "echo stuck; sleep 600"]);
    let id = run.exits(75).says("not ready").id();
    home.await_output(&id, "stuck");
    home.shx(&["ls"]).shows("not ready");
    for until in [["--until-output", "up"], ["--until-port", "any"], ["--until-cmd", "sleep 599"]] {
        home.shx(&["wait", &id, "-t", "200ms", until[0], until[1]]).exits(75).says("stuck\n");
    }
    crate::support::eventually("the check is ended", || {
        home.processes_running("sleep 599").is_empty()
    });
}

#[test]
fn the_check_goes_on_after_the_timeout_and_a_crash() {
    let home = Home::new();
    let gate = home.gate();
    let script = format!("{gate}; echo up; sleep 600");
    let id = home.shx(&["run", "-t", "50ms", "--until-output", "up", &script]).exits(75).id();
    home.supervisor().kill();
    gate.release();
    home.await_job(&id, |job| job["ready"] == true);
}

#[test]
fn a_script_is_tried_in_the_jobs_directory_and_environment() {
    let home = Home::new();
    home.mkdir("app");
    let check = "echo try >> tries; test -e \"$FILE\"";
    let options = ["run", "-C", "app", "-e", "FILE=flag", "--until-cmd", check, "sleep 600"];
    let mut run = home.call(&options).spawn();
    crate::support::eventually("it is tried twice", || {
        std::fs::read_to_string(home.path("app/tries")).is_ok_and(|tries| tries.lines().count() > 1)
    });
    assert!(run.is_running());
    home.write("app/flag", "");
    run.finish().ok();
}

#[test]
fn a_script_that_cannot_run_is_pointed_out_until_it_can() {
    let home = Home::new();
    let id = home.shx(&["run", "-t", "50ms", "--until-cmd", "./check", "cat"]).exits(75).id();
    home.await_job(&id, |job| {
        job["notes"][0].as_str().is_some_and(|it| it.contains("--until-cmd"))
    });
    home.write_program("check", "#!/bin/sh\n");
    let job = home.await_job(&id, |job| job["ready"] == true);
    assert_eq!(job["notes"], serde_json::json!([]));
}

#[test]
fn the_old_runs_ready_line_does_not_count_after_a_restart() {
    let home = Home::new();
    let gate = home.gate();
    let script = format!("mkdir first 2>/dev/null || {gate}; echo up; sleep 600");
    let id = home.shx(&["run", "--until-output", "up", &script]).ok().id();
    home.shx(&["restart", "-t", "200ms", &id]).exits(75);
    home.shx(&["daemon", "restart"]).ok();
    home.shx(&["wait", &id, "-t", "200ms", "--until-output", "up"]).exits(75);
    assert_eq!(home.job(&id)["ready"], false);
    gate.release();
    home.shx(&["wait", &id, "--until-output", "up"]).ok();
    assert_eq!(home.output(&id), "up\nup\n");
}

#[test]
fn a_wait_outlasts_runs_that_fail() {
    let home = Home::new();
    let script = "echo >> runs; [ $(wc -l < runs) -ge 3 ] || exit 1; echo up; sleep 600";
    let id =
        home.shx(&["run", "--restart", "on-failure", "--until-output", "up", script]).ok().id();
    assert_eq!(home.job(&id)["restarts"], 2);
}

#[test]
fn bad_conditions_are_refused_before_anything_runs() {
    let home = Home::new();
    for (option, value, cause) in [
        ("--until-output", "(", "not a valid regular expression"),
        ("--until-port", "0", "1 to 65535"),
        ("--until-port", "70000", "1 to 65535"),
        ("--until-port", "http", "1 to 65535"),
        ("--after", "99", "no job 99"),
        ("--after", "web", "no job web"),
        ("--max-memory", "lots", "not a size"),
    ] {
        home.shx(&["run", option, value, "touch ran"]).exits(125).says(cause);
    }
    assert!(home.jobs().is_empty() && !home.path("ran").exists());
    let id = home.start(&["sleep 600"]);
    home.shx(&["wait", &id, "--until-output", "("]).exits(125).says("regular expression");
}

#[test]
fn a_paused_job_is_not_ready_until_it_is_resumed() {
    let home = Home::new();
    home.shx(&["run", "-n", "web", "--until-output", "up", "echo up; sleep 600"]).ok();
    home.shx(&["kill", "-s", "STOP", "web"]).ok();
    let tests = home.start(&["--after", "web", "true"]);
    home.shx(&["wait", "web", "-t", "200ms", "--until-output", "up"]).exits(75).says("is paused");
    assert_eq!(home.job(&tests)["state"], "pending");
    home.shx(&["kill", "-s", "CONT", "web"]).ok();
    home.shx(&["wait", "web", "--until-output", "up"]).ok();
    home.shx(&["wait", &tests]).ok();
}

#[test]
fn a_checks_leading_values_are_used_but_never_stored_or_shown() {
    let home = Home::new();
    let check = "KEY=canary sh -c 'test ${#KEY} = 6 && test -e up'";
    let run = |check: &str, timeout| {
        home.shx(&["run", "-n", "db", "-t", timeout, "--until-cmd", check, "cat"])
    };
    run(check, "10ms").exits(75);
    home.supervisor().kill();
    home.bash("touch up").ok();
    run(check, "none").ok().says("reused");
    run(&check.replace("canary", "parrot"), "none").refuses(125, "--replace");
    home.shx(&["restart", "db"]).ok().says("ready");
    home.shx(&["show", "db"]).ok().shows("KEY=***");
    home.bash("shx show db | grep canary || grep -r canary $SHX_HOME/state").exits(1);
}
