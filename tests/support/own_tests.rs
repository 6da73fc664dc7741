//! The harness's own promises, on which the other tests' verdicts rest.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Home;

#[test]
fn a_failing_test_leaves_no_process_however_well_hidden() {
    let home = Home::new();
    home.bash("(env -i setsid sleep 301 &>/dev/null &); (cd /; setsid sleep 302 &>/dev/null &)");
    let strays = ["sleep 301", "sleep 302"].map(|command| home.await_process(command));
    let neighbour = Home::new();
    let mut bystander = neighbour.script("exec sleep 301").spawn();

    let failing = AssertUnwindSafe(move || {
        home.bash("false").ok();
    });
    assert!(catch_unwind(failing).is_err());

    assert!(strays.iter().all(|stray| !stray.is_alive()));
    assert!(bystander.is_running());
}

#[test]
fn a_gate_holds_an_ordinary_users_script_until_released() {
    let home = Home::ordinary_user();
    let gate = home.gate();
    home.write_program(home.bin().join("who"), "#!/bin/sh\nid -u\n");
    let mut script = home.script(&format!("who; {gate}; cat note; {gate}")).spawn();
    assert_ne!(script.expect("\n"), "0\n");
    home.write("note", "written meanwhile");
    gate.release();
    script.finish().ok().shows("written meanwhile");
}

#[test]
fn the_terminal_is_a_controlling_one() {
    let home = Home::new();
    let mut shell = home.interactive_shell();
    shell.resize(30, 100);
    shell.send("stty size </dev/tty; sleep 300\r");
    shell.expect_screen("30 100");
    let sleep = home.await_process("sleep 300");
    shell.send("\x03");
    shell.expect(super::Terminal::PROMPT);
    assert!(!sleep.is_alive());
    shell.hang_up();
    shell.finish();
}
