//! Signals to a foreground `shx run`.

use crate::support::{AWKWARD_TREE, Home, Process, Signal, Terminal, eventually};

#[test]
fn sigint_is_passed_to_the_job() {
    let home = Home::new();
    let mut run = home.call(&["run", "sleep 600; echo survived"]).spawn();
    let sleep = home.await_process("sleep 600");
    run.signal(Signal::INT);
    run.finish().exits(130).prints("");
    assert!(sleep.now().is_none());
}

#[test]
fn a_job_may_handle_sigint_and_carry_on() {
    let home = Home::new();
    let script =
        "trap 'echo caught' INT; echo ready; until [ -e done ]; do sleep 0.02; done; exit 4";
    let mut run = home.call(&["run", script]).spawn();
    run.expect("ready");
    for _ in 0..3 {
        run.signal(Signal::INT);
        run.expect("caught");
    }
    home.write("done", "");
    run.finish().exits(4);
}

#[test]
fn ctrl_c_ends_the_loop_around_shx_too() {
    let home = Home::new();
    let script = "for n in 1 2; do shx run --no-pty sleep 60$n; done";
    let mut terminal = home.script(script).terminal();
    home.await_process("sleep 601");
    terminal.send("\x03");
    terminal.finish().exits(130);
    assert_eq!(home.jobs().len(), 1);
}

#[test]
fn sigterm_stops_the_whole_tree() {
    let home = Home::new();
    let mut run = home.call(&["run", &format!("{AWKWARD_TREE} trap 'exit 0' TERM; wait")]).spawn();
    let tree = home.await_awkward_tree();
    run.signal(Signal::TERM);
    run.finish().exits(143);
    assert!(tree.iter().all(|process| process.now().is_none()));
    assert_eq!(home.job(&home.newest_job())["state"], "killed");
}

#[test]
fn sigterm_works_while_the_reader_is_stalled() {
    let home = Home::new();
    let _pipeline = home.script("shx run yes | sleep 600").spawn();
    let yes = home.await_process("yes");
    eventually("the job is held back", || yes.now().unwrap().state == 'S');
    home.await_process("shx run yes").signal(Signal::TERM);
    eventually("the job is gone", || yes.now().is_none());
}

#[test]
fn the_job_moves_to_the_background_when_its_caller_goes() {
    let home = Home::new();
    for signal in [Signal::KILL, Signal::HUP] {
        let gate = home.gate();
        let script = format!("echo a; {gate}; seq 100000 >&2; echo b; exit 7");
        let mut run = home.call(&["run", &script]).spawn();
        run.expect("a\n");
        run.signal(signal);
        assert_ne!(run.finish().code, 0);
        let id = home.newest_job();
        home.await_job(&id, |job| job["background"] == true);
        gate.release();
        home.shx(&["wait", &id]).exits(7);
        home.shx(&["tail", "--all", "--stdout", &id]).prints("a\nb\n");
    }
}

#[test]
fn the_job_moves_to_the_background_when_the_terminal_closes() {
    let home = Home::new();
    let gate = home.gate();
    let script = format!("echo a; {gate}; echo b; exit 7");
    let mut terminal = home.call(&["run", "--no-pty", &script]).terminal();
    terminal.expect("a\r\n");
    terminal.hang_up();
    terminal.finish();
    gate.release();
    let id = home.newest_job();
    home.shx(&["wait", &id]).exits(7);
    assert_eq!(home.output(&id), "a\nb\n");
}

#[test]
fn ctrl_z_suspends_job_and_caller_and_fg_resumes_both() {
    let home = Home::new();
    let mut shell = home.interactive_shell();
    shell.send("shx run --no-pty sleep 600\r");
    let sleep = home.await_process("sleep 600");
    let both = [home.await_process("shx run --no-pty sleep 600"), sleep];
    let stopped = |process: &Process| process.now().unwrap().state == 'T';
    shell.send("\x1a");
    shell.expect(Terminal::PROMPT);
    eventually("both are stopped", || both.iter().all(stopped));
    shell.send("fg\r");
    eventually("both run", || !both.iter().any(stopped));
    shell.send("\x03");
    shell.expect(Terminal::PROMPT);
    shell.send("echo status $?\r");
    shell.expect("status 130");
}
