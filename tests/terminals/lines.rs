//! A person at a terminal, and a job whose output does not come from a terminal of its own.

use super::{CTRL_B, CTRL_C};
use crate::support::{Home, Terminal};

#[test]
fn typed_lines_and_their_end_reach_a_job_that_reads() {
    let home = Home::new();
    let mut shell = home.interactive_shell();
    shell.send("shx run sort >sorted\r");
    home.await_process("sort");
    shell.send("b\ra\r\x04");
    shell.expect_status(0);
    assert_eq!(home.read("sorted"), "a\nb\n");
}

#[test]
fn lines_that_the_job_does_not_ask_for_stay_for_the_shell() {
    let home = Home::new();
    let gate = home.gate();
    home.write("job", format!("read x; echo job-$x >&2; {gate}"));
    let mut shell = home.interactive_shell();
    shell.send("shx run bash job >log\r");
    home.await_process("bash job");
    shell.send("one\recho shell-$((6*7))\r");
    shell.expect("job-one");
    shell.expect("Ctrl+B moves this to the background");
    gate.release();
    shell.expect("shell-42");
}

#[test]
fn a_pager_gets_its_keys() {
    let home = Home::new();
    if home.lacks("less") {
        return;
    }
    let mut shell = home.interactive_shell();
    let before = shell.settings();
    shell.send("shx run 'seq 1000 1999; exec sleep 60' | TERM=xterm less\r");
    shell.expect_screen("1022");
    shell.send(" ");
    shell.expect_screen("1045");
    shell.send(CTRL_B);
    shell.expect_screen("1000");
    assert_eq!(home.job("1")["background"], false);
    home.shx(&["kill", "1"]).ok();
    shell.send("q");
    shell.expect(Terminal::PROMPT);
    assert_eq!(shell.settings(), before);
}

#[test]
fn the_detach_key_works_without_a_pty() {
    for options in [&["--no-pty"][..], &["--until-output", "never"], &["--stdin", "null"]] {
        let home = Home::new();
        let args = [&["run"], options, &["echo ready; sleep 60"]].concat();
        let mut terminal = home.call(&args).terminal();
        terminal.expect("ready");
        terminal.send(CTRL_B);
        terminal.finish().exits(75).shows("\r\nshx: job 1 is now in the background");
        assert_eq!(terminal.settings(), home.interactive_shell().settings());
    }
}

#[test]
fn ctrl_c_reaches_a_job_without_a_pty() {
    let home = Home::new();
    let script = "trap 'exit 4' INT; echo ready; while :; do sleep 0.05; done";
    let mut terminal = home.call(&["run", "--no-pty", script]).terminal();
    terminal.expect("ready");
    terminal.send(CTRL_C);
    terminal.finish().exits(4);
}

#[test]
fn a_job_without_a_pty_cannot_reach_the_callers_terminal() {
    let home = Home::new();
    let script = "stty -echo </dev/tty; read x </dev/tty";
    let mut terminal = home.call(&["run", "--no-pty", script]).terminal();
    terminal.finish().exits(1).shows("/dev/tty");
    assert_eq!(terminal.settings(), home.interactive_shell().settings());
}

#[test]
fn a_password_for_a_pty_in_a_pipeline_is_not_echoed() {
    let home = Home::new();
    let script = r#"shx run --pty 'read -sp Password: word; echo ${#word}' | cat"#;
    let mut terminal = home.script(script).terminal();
    terminal.expect("Password:");
    terminal.await_raw();
    terminal.send("sesame\r");
    assert!(!terminal.finish().ok().shows("Password:6").stdout.contains("sesame"));
}

#[test]
fn start_up_output_does_not_take_over_the_terminal() {
    let home = Home::new();
    let script = r"printf '\e[?1049h\e[6n\e[32mup\e[m\n'; sleep 60";
    let mut terminal = home.call(&["run", "--pty", "--until-output", "up", script]).terminal();
    let shown = terminal.finish().ok().shows("\x1b[32mup").stdout;
    assert!(!shown.contains("1049") && !shown.contains("[6n"), "{shown:?}");
}
