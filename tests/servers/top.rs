//! `shx top`, on a real terminal.

use rustix::termios::LocalModes;

use crate::support::{Home, Role, Signal, Terminal, eventually};

fn top(home: &Home) -> Terminal {
    let mut top = home.call(&["top"]).terminal();
    top.expect_screen("q quit");
    top
}

#[track_caller]
fn assert_restored(top: &Terminal) {
    assert!(top.termios().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO));
    let output = top.output();
    let (_, last) = output.rsplit_once("\x1b[?1049h").unwrap();
    assert!(last.contains("\x1b[?1049l") && last.contains("\x1b[?2004l"));
    assert!(last.rfind("\x1b[?25h") > last.rfind("\x1b[?25l"));
}

#[test]
fn it_needs_a_terminal() {
    Home::new().shx(&["top"]).exits(125).says("needs a terminal");
}

#[test]
fn jobs_appear_and_the_selected_ones_output_is_live() {
    let home = Home::new();
    let mut top = top(&home);
    top.expect_screen("No jobs yet");
    let gate = home.gate();
    home.start(&["-n", "web", "-d", "the shop", &format!("seq 100 101; {gate}; seq 102 103; cat")]);
    top.expect_screen("the shop");
    top.expect_screen(" 100\n 101\n");
    gate.release();
    top.expect_screen(" 100\n 101\n 102\n 103\n");
    home.start(&["-n", "lint", r"printf '1%%\r50%%\r\033[32m%s\033[m\n' $((99 + 1))%; exit 3"]);
    top.expect_screen("exited 3");
    top.send("\x1b[B");
    assert!(!top.expect_screen("\n 100%\n").contains("103"));
    top.send("q");
    top.finish().ok();
    assert_restored(&top);
}

#[test]
fn a_job_cannot_drive_the_terminal() {
    let home = Home::new();
    let hostile =
        r"printf '\033]0;title\a\033]52;c;eA==\a\033[?1000h\033[6n\377\n'; echo $((6 * 7)); cat";
    home.start(&["-d", "\x1b]0;title\x07", hostile]);
    let mut top = top(&home);
    top.expect_screen("\n 42\n");
    assert!(
        !["\x1b]", "\x1b[?1000h", "\x07"].iter().any(|sequence| top.output().contains(sequence))
    );
}

#[test]
fn scrolling_and_searching_hold_the_output_still() {
    let home = Home::new();
    let gate = home.gate();
    let wrapped = "printf '%75s' ''; echo Needle";
    let id = home.start(&[&format!("seq 1000 1100; {wrapped}; seq 2000 2100; echo needle; seq 3000 3100; {gate}; seq 4000 4100; cat")]);
    let mut top = top(&home);
    top.expect_screen(" 3100\n");
    top.send("g");
    top.expect_screen(" 1000\n");
    gate.release();
    home.await_output(&id, "4100");
    top.send("/needle\r");
    top.expect_screen("of 2");
    top.send("/Needle\r");
    assert!(top.expect_screen("/Needle   match 1 of 1").contains(" 1100\n"));
    top.send("/needle\rN");
    assert!(top.expect_screen("match 2 of 2").contains(" 2100\n needle\n 3000\n"));
    top.send("/4100");
    top.expect_screen("no match");
    top.send("\rG");
    top.expect_screen(" 4100\n");
}

#[test]
fn keys_pause_restart_and_kill_but_pasted_text_does_not() {
    let home = Home::new();
    let id = home.start(&["sleep 600"]);
    let mut top = top(&home);
    top.expect_screen("x kill");
    top.send("\x1b[200~xy\x1b[201~xnp");
    top.expect_screen("paused job");
    assert_eq!(home.job(&id)["state"], "paused");
    top.send("ry");
    home.await_job(&id, |job| job["restarts"] == 1 && job["state"] == "running");
    top.expect_screen("restarted job");
    top.send("x");
    top.expect_screen(&format!("Really kill job {id}?"));
    top.send("y");
    top.expect_screen("killed job");
    assert_eq!(home.job(&id)["state"], "killed");
}

#[test]
fn a_full_screen_program_is_shown_as_its_screen() {
    let home = Home::new();
    home.start(&["--pty", r"printf '\033[?1049h\033[3;5Hlow\033[1;1H%s' $((6 * 7)); cat"]);
    top(&home).expect_screen("\n 42\n\n     low\n");
}

#[test]
fn it_keeps_up_with_a_flood_and_any_size() {
    let home = Home::new();
    let gate = home.gate();
    home.start(&[&format!("yes 世界 & {gate}; kill $!; wait; echo; echo $((6 * 7)); cat")]);
    (0..30).for_each(|_| drop(home.start(&["sleep 600"])));
    let mut top = top(&home);
    top.expect_screen("世界\n");
    for (rows, columns) in [(1, 1), (2, 3), (5, 20), (70, 250), (3, 80), (24, 80)] {
        let drawn = top.output().len();
        top.resize(rows, columns);
        eventually("it redraws", || top.output().len() > drawn);
    }
    gate.release();
    top.expect_screen("\n 42\n");
    top.send("j".repeat(2000));
    top.expect_screen("31/31");
    top.send("q");
    top.finish().ok();
}

#[test]
fn it_outlasts_a_crash_and_does_not_undo_a_stop() {
    let home = Home::new();
    let gate = home.gate();
    home.start(&[&format!("{gate}; echo $((6 * 7)); cat")]);
    let mut top = top(&home);
    home.supervisor().kill();
    gate.release();
    top.expect_screen("\n 42\n");
    home.shx(&["daemon", "stop", "--kill"]).ok();
    top.expect_screen("the supervisor has been stopped");
    assert!(home.processes_in(Role::Supervisor).is_empty());
}

#[test]
fn it_can_be_left_while_the_supervisor_does_not_answer() {
    let home = Home::new();
    let (mut top, supervisor) = (top(&home), home.supervisor());
    supervisor.signal(Signal::STOP);
    top.send("\x03");
    let left = top.finish();
    supervisor.signal(Signal::CONT);
    left.ok();
}

#[test]
fn a_signal_or_a_suspension_restores_the_terminal() {
    let home = Home::new();
    let mut terminated = top(&home);
    terminated.signal(Signal::TERM);
    terminated.finish().exits(143);
    assert_restored(&terminated);

    let mut shell = home.interactive_shell();
    shell.send("shx top\r");
    shell.expect_screen("q quit");
    shell.send("\x1a");
    shell.expect_screen("Stopped");
    shell.send("fg\r");
    shell.expect_screen("q quit");
    shell.hang_up();
    eventually("top ends with its terminal", || home.processes_running("shx top").is_empty());
}

#[test]
fn a_pending_job_is_approved_only_once_its_whole_command_was_shown() {
    let home = Home::new();
    home.configure("[permissions]\nask = [\"Bash(touch *)\"]\n");
    let long = format!("{}touch approved", "true\n".repeat(30));
    let approved = home.shx(&["run", "-b", &long]).exits(77).id();
    let rejected = home.shx(&["run", "-b", "touch rejected"]).exits(77).id();
    let mut top = top(&home);
    top.expect_screen("| true");
    top.send("\ry");
    top.send("\r");
    top.expect_screen("read it to the end first");
    assert_eq!(home.job(&approved)["state"], "pending");
    top.send("\x1b[6~");
    top.expect_screen("| touch approved");
    top.send("\ry");
    top.expect_screen("approved job");
    home.shx(&["wait", &approved]).ok();
    top.send("j");
    top.expect_screen("| touch rejected");
    top.send("\rn");
    home.shx(&["wait", &rejected]).exits(77);
    assert!(home.path("approved").exists() && !home.path("rejected").exists());
}

#[test]
fn attach_gets_every_key_and_returns_to_the_list() {
    let home = Home::new();
    home.start(&["--pty", "echo $((6 * 7)); while read line; do echo \"<$line>\"; done"]);
    home.start(&[
        "trap 'echo $((8 * 8))' INT; echo $((7 * 7)); while :; do sleep 600 & wait; done",
    ]);
    let mut top = top(&home);
    top.expect_screen("\n 42\n");
    let attach = |top: &mut Terminal, shown: &str| {
        top.send("\r");
        eventually("it is attached", || top.screen().lines().any(|line| line == shown));
    };
    attach(&mut top, "42");
    top.send("qxy\r");
    top.expect_screen("<qxy>");
    top.send("\x02");
    top.expect_screen("detached from job");
    top.send("j");
    top.expect_screen("\n 49\n");
    attach(&mut top, "49");
    top.send("\x03");
    top.expect_screen("64");
    top.send("\x02");
    top.expect_screen("detached from job 2");
    top.send("q");
    top.finish().ok();
}

#[test]
fn a_search_typed_ahead_of_the_output_finds_it() {
    let home = Home::new();
    home.start(&["sleep 600"]);
    home.await_output(&home.start(&["echo $((6 * 7)); cat"]), "42");
    let mut top = top(&home);
    top.expect_screen("no output");
    top.send("j/42");
    top.expect_screen("match 1 of 1");
}
