//! `--bg`.

use crate::support::Home;

#[test]
fn it_prints_the_id_and_lets_go_of_the_callers_output() {
    let home = Home::new();
    let id = home.bash("echo $(shx run -b 'echo $SHX_JOB; sleep 600' 2>&1)").ok().id();
    assert_eq!(home.await_output(&id, "\n"), format!("{id}\n"));
    let job = home.job(&id);
    assert_eq!((&job["state"], &job["background"]), (&"running".into(), &true.into()));
}

#[test]
fn both_streams_are_kept_in_order() {
    let home = Home::new();
    let id = home.start(&["echo a; echo b >&2; echo c >/dev/stdout; echo d >/dev/stderr"]);
    home.shx(&["wait", &id]).ok();
    assert_eq!(home.output(&id), "a\nb\nc\nd\n");
}

#[test]
fn a_command_that_cannot_start_fails_at_once() {
    let home = Home::new();
    home.write("plain-file", "");
    home.mkdir("dir");
    for mode in [&["run"][..], &["run", "--bg"]] {
        let run = |words: &[&str]| home.shx(&[mode, words].concat());
        run(&["no-such-program", "x"]).refuses(127, "no-such-program");
        run(&["./plain-file", "x"]).refuses(126, "plain-file");
        run(&["./dir", "x"]).refuses(126, "dir");
        run(&["-C", "/no/such", "true"]).refuses(125, "/no/such");
        run(&["-C", "plain-file", "true"]).refuses(125, "plain-file");
        run(&["--shell", "/no/shell", "true"]).refuses(127, "/no/shell");
    }
    assert!(home.jobs().iter().all(|job| job["state"] != "running"));
}

#[test]
fn a_directory_that_cannot_be_entered_is_named() {
    let home = Home::ordinary_user();
    let script = "mkdir -m 0 closed; shx run --bg -C closed echo hi; s=$?; rmdir closed; exit $s";
    home.bash(script).refuses(125, "closed");
}

#[test]
fn python_output_shows_without_a_flush() {
    let home = Home::new();
    if home.lacks("python3") {
        return;
    }
    let id = home.start(&["python3", "-c", r#"import time; print("up"); time.sleep(600)"#]);
    home.await_output(&id, "up\n");
}

#[test]
fn the_job_outlives_the_terminal_that_started_everything() {
    let home = Home::new();
    let gate = home.gate();
    let mut shell = home.interactive_shell();
    shell.send(format!("shx run --bg '{gate}; exit 3'; echo status $?\r"));
    shell.expect("status 0");
    let supervisor = home.supervisor();
    shell.hang_up();
    shell.finish();
    gate.release();
    home.shx(&["wait", &home.newest_job()]).exits(3);
    assert!(supervisor.is_alive());
}
