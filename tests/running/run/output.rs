//! In the foreground, output behaves as it would without shx.

use crate::support::{Home, eventually, sequence};

#[test]
fn bytes_that_are_not_text_come_through() {
    let home = Home::new();
    home.shx(&["run", r#"printf "\377\000\300ok""#]).ok().prints(b"\xff\0\xc0ok");
    home.shx(&["tail", &home.newest_job()]).ok().prints(b"\xff\0\xc0ok");
}

#[test]
fn output_is_live_even_without_a_newline() {
    let home = Home::new();
    let gate = home.gate();
    let mut run = home.call(&["run", &format!("printf out; printf err >&2; {gate}")]).spawn();
    run.expect("out");
    run.expect_stderr("err");
    gate.release();
    assert_eq!(run.finish().ok().prints("out").stderr, "err");
}

#[test]
fn streams_that_go_to_one_place_keep_their_order() {
    let home = Home::new();
    home.bash("shx run 'echo a; echo b >/dev/stdout; echo c >&2' 2>&1").prints("a\nb\nc\n");
    let alternate = "'for ((n = 1; n < 2000; n += 2)); do echo $n; echo $((n + 1)) >&2; done'";
    home.bash(&format!("shx run {alternate} 2>&1")).prints(sequence(1, 2000));
    home.bash(&format!("shx run {alternate} >log 2>&1; cat log")).prints(sequence(1, 2000));
}

#[test]
fn output_to_a_file_follows_what_is_there() {
    let script = "echo 1 >log; shx run seq 2 3 >>log; { shx run echo 4; echo 5; } >>log
                  { echo 6; shx run 'echo 7; echo 8 >/dev/stdout'; echo 9; } >second; cat log second";
    Home::new().bash(script).prints(sequence(1, 9));
}

#[test]
fn large_streams_stay_apart_and_whole() {
    let home = Home::new();
    let run = home.shx(&["run", "seq 300000 & seq 300001 600000 >&2; wait"]).ok();
    assert!(run.stderr == sequence(300_001, 600_000), "{run:?}");
    run.prints(sequence(1, 300_000));
}

#[test]
fn a_slow_reader_loses_nothing_however_small_the_limits() {
    let home = Home::new();
    home.configure("[limits]\nring_per_job = '64KiB'\ndisk_per_job = '256KiB'\n");
    let gate = home.gate();
    let run = home.script(&format!("shx run seq 1000000 | {{ {gate}; cat; }}")).spawn();
    let seq = home.await_process("seq 1000000");
    eventually("the job is held back", || seq.now().is_none_or(|seq| seq.state == 'S'));
    gate.release();
    run.finish().ok().prints(sequence(1, 1_000_000)).quiet();
}

#[test]
fn a_reader_that_goes_ends_the_job_with_sigpipe() {
    let home = Home::new();
    home.bash("shx run yes | head -1; exit ${PIPESTATUS[0]}").exits(141).prints("y\n").quiet();
    assert!(home.processes_running("yes").is_empty());
}

#[test]
fn a_job_that_survives_sigpipe_keeps_its_own_status() {
    let job = "trap '' PIPE; while echo y; do :; done 2>/dev/null; echo after >&2; exit 9";
    let script = format!("shx run \"{job}\" | head -1; exit ${{PIPESTATUS[0]}}");
    Home::new().bash(&script).exits(9).says("after");
}

#[test]
fn output_that_cannot_be_written_is_not_a_success() {
    let run = Home::new().bash("shx run echo hi >/dev/full").says("No space left");
    assert_ne!(run.code, 0);
}

#[test]
fn the_end_is_the_commands_exit_and_children_left_stay_in_reach() {
    let home = Home::new();
    let run = home.shx(&["run", "setsid sleep 600 & echo hi"]).ok().prints("hi\n");
    let id = home.newest_job();
    run.says(&format!("shx kill {id}"));
    let child = home.await_process("sleep 600");
    assert_eq!(home.shx(&["ls", "--json"]).json()[0]["id"].to_string(), id);
    home.shx(&["clean"]).ok();
    home.shx(&["kill", &id]).ok();
    assert!(child.now().is_none());
    assert_eq!(home.job(&id)["exit_code"], 0);
}

#[test]
fn a_child_that_is_left_can_still_write() {
    let home = Home::new();
    let gate = home.gate();
    home.shx(&["run", &format!("{{ {gate}; echo late; }} & echo early")]).ok().prints("early\n");
    gate.release();
    assert_eq!(home.await_output(&home.newest_job(), "late"), "early\nlate\n");
}

#[test]
fn a_child_that_floods_does_not_hold_up_the_return() {
    let home = Home::new();
    home.bash("shx run 'yes & sleep 0.1; exit 3' >/dev/null").exits(3);
}

#[test]
fn a_job_that_closes_its_output_is_still_waited_for() {
    let home = Home::new();
    home.shx(&["run", "exec >&- 2>&-; sleep 0.2; touch done; exit 5"]).exits(5);
    assert!(home.path("done").exists());
}
