//! The user's terminal is as before, on every way out.

use super::CTRL_B;
use crate::support::{Home, Signal, Terminal};

const TAKE_OVER: &str =
    r"printf '\e[?1049h\e[?1002;1006h\e[?25l\e[?2004h\e[2;9r\e[31mtaken\e[3'; read -s";

/// Runs the job in the foreground and attached, and has `leave` end the client or the job.
fn check(status: u8, leave: impl Fn(&Home, &mut Terminal, &str)) {
    for command in ["shx run bash job", "shx attach 1"] {
        check_command(command, status, &leave);
    }
}

fn check_command(command: &str, status: u8, leave: impl Fn(&Home, &mut Terminal, &str)) {
    let home = Home::new();
    home.write("job", TAKE_OVER);
    if command.contains("attach") {
        home.start(&["--pty", "bash", "job"]);
    }
    let before = home.interactive_shell().settings();
    // An interactive shell would put the settings back by itself.
    let script = format!("echo before; {command}; echo \"status $?\"");
    let mut terminal = home.script(&script).terminal();
    terminal.expect("taken");
    home.await_prompt("1");
    leave(&home, &mut terminal, command);
    let shown = terminal.finish().shows(&format!("status {status}")).stdout;

    assert_eq!(terminal.settings(), before);
    let screen = terminal.screen();
    assert!(screen.starts_with("before\n") && !screen.contains("taken"), "{screen}");
    for mode in [1002, 1006, 2004] {
        assert!(shown.rfind(&format!("\x1b[?{mode}l")) > shown.rfind("taken"), "{shown:?}");
    }
    let emulator = terminal.emulator();
    assert!(emulator.cursor().visible);
    let mut cells = emulator.screen().visible_rows().flat_map(|row| row.cells());
    assert!(cells.all(|cell| cell.pen().is_default()));
}

#[test]
fn on_detaching() {
    check(75, |_, terminal, _| terminal.send(CTRL_B));
}

#[test]
fn when_the_job_exits() {
    check(0, |_, terminal, _| terminal.send("\r"));
}

#[test]
fn when_the_job_is_killed() {
    check(143, |home, _, _| drop(home.shx(&["kill", "1"]).ok()));
}

#[test]
fn when_the_client_is_signalled() {
    check(143, |home, _, command| home.await_process(command).signal(Signal::TERM));
    check(129, |home, _, command| home.await_process(command).signal(Signal::HUP));
}

#[test]
fn when_the_supervisor_has_died_meanwhile() {
    check(75, |home, terminal, _| {
        home.supervisor().kill();
        terminal.send(CTRL_B);
    });
}

#[test]
fn when_the_job_is_lost() {
    check(125, |home, _, _| {
        let keeper = home.job("1")["keeper_pid"].as_u64().unwrap();
        crate::support::Process::find(keeper as u32).unwrap().kill();
    });
}

#[test]
fn at_the_timeout() {
    check_command("shx run -t 3s bash job", 75, |_, _, _| {});
}
