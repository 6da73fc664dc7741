//! Ctrl+Z, `fg` and `bg`, under a real shell.

use super::CTRL_Z;
use crate::support::{Home, Signal, Terminal, eventually};

#[test]
fn ctrl_z_suspends_both_and_fg_resumes_both() {
    for plumbing in ["--pty", "--no-pty"] {
        let home = Home::new();
        let mut shell = home.interactive_shell();
        let before = shell.settings();
        shell.send(format!("shx run {plumbing} 'echo $((6*7)); read x; echo got-$x; exit 3'\r"));
        shell.expect("42");
        for _ in 0..2 {
            shell.send(CTRL_Z);
            shell.expect("Stopped");
            shell.expect(Terminal::PROMPT);
            home.await_state("1", "paused");
            assert_eq!(shell.settings(), before);
            shell.send("fg\r");
            home.await_state("1", "running");
        }
        shell.send("it\r");
        shell.expect("got-it");
        shell.expect_status(3);
        assert_eq!(shell.settings(), before);
    }
}

#[test]
fn ctrl_z_suspends_the_script_around_the_job() {
    let home = Home::new();
    home.write("outer", "shx run 'echo ready; read x'; echo end-$?");
    let mut shell = home.interactive_shell();
    shell.send("bash outer\r");
    shell.expect("ready");
    shell.send(CTRL_Z);
    shell.expect("Stopped");
    home.await_state("1", "paused");
    shell.send("fg\r");
    shell.await_raw();
    shell.send("\r");
    shell.expect("end-0");
}

#[test]
fn ctrl_z_does_nothing_where_no_shell_could_resume_it() {
    let home = Home::new();
    let script = "trap 'echo resumed; exit' CONT; echo ready; while :; do sleep 0.05 & wait; done";
    let mut terminal = home.call(&["run", script]).terminal();
    terminal.expect("ready");
    terminal.send(CTRL_Z);
    terminal.expect("resumed");
}

#[test]
fn in_the_background_of_a_shell_it_leaves_the_terminal_alone_until_fg() {
    let home = Home::new();
    let mut shell = home.interactive_shell();
    let before = shell.settings();
    shell.send("shx run 'echo $((6*7)); read x; echo got-$x' &\r");
    shell.expect("42\r");
    shell.send("echo shell-$((1+1))\r");
    shell.expect("shell-2");
    assert_eq!(shell.settings(), before);
    shell.send("fg\r");
    shell.await_raw();
    shell.send("it\r");
    shell.expect("got-it");
}

#[test]
fn bg_lets_a_suspended_job_finish() {
    let home = Home::new();
    let gate = home.gate();
    home.write("job", format!("echo ready; {gate}; echo finished"));
    let mut shell = home.interactive_shell();
    shell.send("shx run bash job\r");
    shell.expect("ready");
    shell.send(CTRL_Z);
    shell.expect("Stopped");
    gate.release();
    shell.send("bg\r");
    shell.expect("finished");
}

#[test]
fn fg_brings_back_a_screen_that_the_job_does_not_redraw() {
    let home = Home::new();
    home.write("job", r"printf '\e[?1049h\e[3;3Hdrawn'; read x");
    let mut shell = home.interactive_shell();
    shell.send("shx run bash job\r");
    shell.expect("drawn");
    shell.send(CTRL_Z);
    assert!(!shell.expect_screen("Stopped").contains("drawn"));
    shell.send("fg\r");
    assert_eq!(shell.expect_screen("drawn^Z"), "\n\n  drawn^Z");
}

#[test]
fn a_job_paused_from_elsewhere_does_not_suspend_its_terminal() {
    let home = Home::new();
    let mut terminal = home.call(&["run", "echo ready; read x"]).terminal();
    terminal.expect("ready");
    home.shx(&["kill", "--signal", "STOP", "1"]).ok();
    terminal.expect("job 1 is paused");
    home.shx(&["kill", "--signal", "CONT", "1"]).ok();
    terminal.await_raw();
    terminal.send("\r");
    terminal.finish().ok();
}

#[test]
fn a_suspended_viewer_gives_up_the_terminal_and_returns_to_a_fresh_screen() {
    let home = Home::new();
    let script = format!("printf '\\e[?1049hfirst'; read; {}; read", super::ASK_POSITION);
    let id = home.start(&["--pty", &script]);
    let mut shell = home.interactive_shell();
    shell.send(format!("shx attach {id}\r"));
    shell.expect("first");
    home.await_process(&format!("shx attach {id}")).signal(Signal::TSTP);
    assert!(!shell.expect_screen("Stopped").contains("first"));
    eventually("the terminal is as before", || !shell.is_raw());

    home.shx(&["send", &id, ""]).ok();
    home.await_output(&id, "at 2;1.");
    shell.send("fg\r");
    assert_eq!(shell.expect_screen("at 2;1."), "first\nat 2;1.");
    assert!(!shell.output().contains("\x1b[6n"));
}
