//! Promotion at the timeout, its one exception, and deadlines.

use crate::support::{AWKWARD_TREE, Home, sequence};

#[test]
fn at_its_timeout_the_job_carries_on_in_the_background() {
    let home = Home::new();
    let gate = home.gate();
    let run = home.shx(&["run", "-t", "1s", &format!("echo a; {gate}; echo b; exit 7")]).exits(75);
    let id = home.newest_job();
    let run = run.says("shx tail").says(&format!("shx wait {id}")).says(&format!("shx kill {id}"));
    let run = run.says("incomplete");
    assert_eq!(home.job(&id)["background"], true);
    gate.release();
    home.shx(&["wait", &id]).exits(7);
    // A busy machine may not have reached `a` in time.
    assert_eq!(run.stdout + &home.shx(&["tail", "--new", &id]).stdout, "a\nb\n");
}

#[test]
fn promotion_in_mid_stream_neither_drops_nor_repeats_a_byte() {
    let home = Home::new();
    let gate = home.gate();
    let script = format!(
        "for n in {{0..199}}; do seq ${{n}}001 ${{n}}999; echo $((n + 1))000; done; {gate}"
    );
    let run = home.shx(&["run", "--timeout", "50ms", &script]).exits(75);
    let id = home.newest_job();
    gate.release();
    home.shx(&["wait", &id]).ok();
    let whole = sequence(1, 200_000);
    home.shx(&["tail", "--new", &id]).prints(whole.strip_prefix(&run.stdout).unwrap());
    home.shx(&["tail", "--all", &id]).prints(whole);
}

#[test]
fn a_job_that_ends_near_its_timeout_is_finished_or_promoted_and_never_lost() {
    let home = Home::new();
    for millis in 1..=30 {
        let run =
            home.shx(&["run", "-t", &format!("{millis}ms"), "echo a; sleep 0.01; echo b; exit 7"]);
        assert!(matches!(run.code, 7 | 75), "{run:?}");
        assert!(run.code == 75 || run.stdout == "a\nb\n", "{run:?}");
        let id = home.newest_job();
        home.shx(&["wait", &id]).exits(7);
        assert_eq!(run.stdout + &home.shx(&["tail", "--new", &id]).stdout, "a\nb\n");
    }
}

#[test]
fn a_flood_does_not_put_off_the_timeout() {
    Home::new().bash("shx run -t 200ms yes >/dev/null").exits(75);
}

#[test]
fn the_option_overrides_the_variable() {
    let home = Home::new();
    let run = |words: &[&str]| home.call(words).env("SHX_TIMEOUT", "50ms").run();
    run(&["run", "true; sleep 600"]).exits(75);
    for unlimited in ["0", "none"] {
        run(&["run", "-t", unlimited, "true; sleep 0.3"]).ok();
    }
}

#[test]
fn the_default_timeout_spares_output_that_goes_to_a_pipe_or_file() {
    let home = Home::new();
    home.configure("timeout = '50ms'");
    home.shx(&["run", "true; sleep 0.3; echo whole"]).ok().prints("whole\n");
    home.bash("shx run 'true; sleep 0.3; echo whole' >file && cat file").prints("whole\n");
    home.call(&["run", "--no-pty", "true; sleep 600"]).terminal().finish().exits(75);
    home.shx(&["run", "--json", "true; sleep 600"]).exits(75);
    home.call(&["run", "true; sleep 600"]).env("CLAUDECODE", "1").run().exits(75);
}

#[test]
fn a_command_that_begins_with_sleep_is_stopped_at_its_timeout() {
    let home = Home::new();
    let commands: [&[&str]; 5] = [
        &["sleep 600 && touch m"],
        &[" \t\nsleep 600; touch m"],
        &["/bin/sleep 600"],
        &["sleep", "600"],
        &["/bin/sleep", "600"],
    ];
    for command in commands {
        home.shx(&[&["run", "-t", "100ms"], command].concat()).exits(124).says("sleep");
        assert_eq!(home.job(&home.newest_job())["state"], "timed_out");
        let left = home.processes();
        assert!(left.iter().all(|process| process.name != "sleep" && process.name != "bash"));
        assert!(!home.path("m").exists());
    }
}

#[test]
fn other_commands_that_sleep_are_not_stopped() {
    let home = Home::new();
    home.write_program(home.bin().join("sleepy"), "#!/bin/sh\nsleep 600\n");
    let background = home.start(&["-t", "1ms", "sleep 600"]);
    for command in ["sleepy", "echo; sleep 600", "sleep=1; sleep 600"] {
        home.shx(&["run", "-t", "100ms", command]).exits(75);
    }
    assert!(home.jobs().iter().all(|job| job["state"] == "running"));
    assert_eq!(home.job(&background)["state"], "running");
}

#[test]
fn a_deadline_is_never_a_success() {
    let home = Home::new();
    home.shx(&["run", "--deadline", "1s", r#"trap "exit 0" TERM; sleep 600 & wait"#]).exits(124);
    let id = home.newest_job();
    assert_eq!(home.job(&id)["state"], "timed_out");
    home.shx(&["wait", &id]).exits(124);
    assert!(home.processes_running("sleep 600").is_empty());
}

#[test]
fn a_deadline_holds_in_the_background_and_takes_the_whole_tree() {
    let home = Home::new();
    let script = format!("{AWKWARD_TREE} wait");
    home.shx(&["run", "-t", "1ms", "--deadline", "2s", &script]).exits(75);
    let promoted = home.newest_job();
    let background = home.start(&["--deadline", "300ms", "sleep", "600"]);
    home.shx(&["wait", &background]).exits(124);
    home.shx(&["wait", &promoted]).exits(124);
    assert!(home.processes().iter().all(|process| process.name != "sleep"));
}

#[test]
fn a_deadline_ends_with_its_job() {
    let home = Home::new();
    // The second job is likely to get the first one's keeper.
    let first = home.shx(&["run", "--deadline", "500ms", "true"]);
    assert!(matches!(first.code, 0 | 124));
    home.shx(&["run", "true; sleep 0.8"]).ok();
}

#[test]
fn a_job_that_stops_itself_still_reaches_the_timeout() {
    let home = Home::new();
    home.shx(&["run", "-t", "300ms", "kill -STOP $$"]).exits(75);
    home.await_state(&home.newest_job(), "paused");
}

#[test]
fn an_empty_variable_counts_as_unset() {
    Home::new().call(&["run", "echo hi"]).env("SHX_TIMEOUT", "").run().ok().prints("hi\n");
}
