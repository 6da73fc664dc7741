//! What a job reads.

use crate::support::{Home, sequence};

#[test]
fn piped_input_reaches_the_job() {
    let home = Home::new();
    home.bash("echo hi | shx run cat").ok().prints("hi\n");
    home.bash("shx run cat </dev/null").ok().prints("");
    let large = sequence(1, 500_000);
    home.call(&["run", "cat"]).feed(large.as_str()).ok().prints(&large);
}

#[test]
fn input_arrives_as_it_is_written() {
    let home = Home::new();
    let mut run = home.call(&["run", "cat"]).spawn();
    for word in ["one", "two"] {
        run.send(word);
        run.expect(word);
    }
    run.close_stdin();
    run.finish().ok();
}

#[test]
fn what_the_job_does_not_read_stays_for_the_next_command() {
    let home = Home::new();
    home.bash("seq 3 | while read n; do shx run echo $n; done").prints("1\n2\n3\n");
    let share = "{ shx run 'read n; echo job $n'; cat; }";
    home.bash(&format!("seq 3 | {share}")).prints("job 1\n2\n3\n");
    home.bash(&format!("seq 3 >in; {share} <in")).prints("job 1\n2\n3\n");
}

#[test]
fn shx_lets_go_of_the_input_when_the_job_ends() {
    Home::new().bash("yes | shx run head -1").ok().prints("y\n");
}

#[test]
fn input_keeps_coming_after_promotion() {
    let home = Home::new();
    let gate = home.gate();
    let script = format!(
        "{{ echo 1; {gate}; seq 2 100000; }} | {{ shx run -t 100ms cat >/dev/null; echo $?; }}"
    );
    let mut pipeline = home.script(&script).spawn();
    pipeline.expect("75\n");
    gate.release();
    let id = home.newest_job();
    home.shx(&["wait", &id]).ok();
    home.shx(&["tail", "--all", &id]).prints(sequence(1, 100_000));
}

#[test]
fn a_background_job_leaves_the_callers_input_alone_and_says_so() {
    let home = Home::new();
    let script = "seq 3 | while read n; do shx run --bg cat; done";
    assert_eq!(home.bash(script).ok().says("--stdin inherit").stdout.lines().count(), 3);
    assert_eq!(home.jobs().len(), 3);
}

#[test]
fn a_background_jobs_input_stays_open() {
    let home = Home::new();
    let run = home.shx(&["run", "--bg", "read -t 0.2; echo $?"]).ok().quiet();
    home.shx(&["wait", &run.id()]).ok();
    assert_eq!(home.output(&run.id()), "142\n", "142 is a timeout, and 1 the end of input");
}

#[test]
fn stdin_chooses_the_input() {
    let home = Home::new();
    home.bash("echo hi | { shx run --stdin null cat; echo -; cat; }").prints("-\nhi\n");
    home.shx(&["run", "--stdin", "open", "read -t 0.2"]).exits(142);
    for (choice, output) in [("inherit", "hi\n"), ("null", "")] {
        let id = home.call(&["run", "--bg", "--stdin", choice, "cat"]).feed("hi\n").quiet().id();
        home.shx(&["wait", &id]).ok();
        assert_eq!(home.output(&id), output);
    }
}

#[test]
fn a_promoted_job_steals_no_keys() {
    let home = Home::new();
    let mut shell = home.interactive_shell();
    shell.send("shx run --no-pty -t 200ms cat; echo status $?\r");
    shell.expect("status 75");
    shell.send("echo $((6 * 7))\r");
    shell.expect("42");
    assert_eq!(home.output(&home.newest_job()), "");
}

#[test]
fn typed_lines_reach_a_job_without_a_terminal() {
    let home = Home::new();
    let mut terminal = home.call(&["run", "--no-pty", "echo ready; tr a-z A-Z"]).terminal();
    terminal.expect("ready");
    terminal.send("typed\r\x04");
    terminal.finish().ok().shows("TYPED");
}
