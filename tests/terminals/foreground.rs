//! `shx run` at a terminal.

use super::{ASK_POSITION, CTRL_B, CTRL_C};
use crate::support::{Home, Terminal, eventually};

#[test]
fn a_job_gets_a_terminal_and_its_output_comes_exactly() {
    let home = Home::new();
    let script = r"test -t 0 -a -t 1 -a -t 2 && stty size; printf '\e[31mred\e[m'; exit 3";
    let mut terminal = home.call(&["run", script]).terminal();
    terminal.finish().exits(3).prints("24 80\r\n\x1b[31mred\x1b[m");
}

#[test]
fn a_password_is_neither_shown_nor_stored() {
    let home = Home::new();
    let script = "read -p 'Name: ' name; read -sp 'Password: ' word; echo $name ${#word}";
    let mut terminal = home.call(&["run", script]).terminal();
    terminal.expect("Name: ");
    terminal.send("Anx\x7fn\r");
    terminal.expect("Password: ");
    terminal.send("sesame\r");
    assert!(!terminal.finish().ok().shows("Ann 6").stdout.contains("sesame"));
    assert_eq!(home.output("1"), "Name: Ann\nPassword: Ann 6\n");
}

#[test]
fn the_job_sees_each_new_size() {
    let home = Home::new();
    let mut terminal = home.call(&["run", "while read; do echo $(stty size).; done"]).terminal();
    for (rows, columns) in [(30, 100), (24, 80)] {
        terminal.resize(rows, columns);
        eventually("the job has the new size", || {
            terminal.send("\r");
            terminal.expect(".\r\n").contains(&format!("{rows} {columns}"))
        });
    }
}

#[test]
fn the_detach_key_leaves_the_job_running_and_later_keys_to_the_shell() {
    let home = Home::new();
    let mut shell = home.interactive_shell();
    let before = shell.settings();
    shell.send("shx run 'echo $((6*7)); cat'\r");
    shell.expect("42");
    shell.send(format!("before\r{CTRL_B}echo after-$?\n"));
    shell.expect("job 1 is now in the background");
    shell.expect("after-75");
    assert_eq!(shell.settings(), before);
    assert_eq!(home.await_output("1", "before\nbefore\n"), "42\nbefore\nbefore\n");
    assert_eq!(home.job("1")["background"], true);
}

#[test]
fn another_detach_key_frees_the_usual_one() {
    let home = Home::new();
    let script = "stty raw -echo; echo ready; head -c1 | od -An -tx1; sleep 60";
    home.configure("detach_key = 'ctrl-]'");
    let mut terminal = home.call(&["run", script]).terminal();
    terminal.expect("ready");
    terminal.send(CTRL_B);
    terminal.expect("02");
    terminal.send("\x1d");
    terminal.finish().exits(75);

    let mut terminal = home.call(&["run", "--detach-key", "none", script]).terminal();
    terminal.expect("ready");
    terminal.send("\x1d");
    terminal.expect("1d");
}

#[test]
fn the_detach_key_works_behind_a_paste_that_the_job_does_not_read() {
    let home = Home::new();
    let mut terminal = home.call(&["run", "stty raw -echo; echo ready; sleep 60"]).terminal();
    terminal.expect("ready");
    terminal.send("x".repeat(2 << 20) + CTRL_B);
    terminal.finish().exits(75);
}

#[test]
fn a_large_paste_arrives_whole_at_a_job_that_echoes_it() {
    let home = Home::new();
    let paste: String = (0..300_000).map(|n| format!("{n} ")).collect();
    let script = format!("stty raw -echo; echo ready; head -c{} | tee got", paste.len());
    let mut terminal = home.call(&["run", &script]).terminal();
    terminal.expect("ready");
    terminal.send(&paste);
    assert!(terminal.finish().ok().stdout.ends_with(&paste));
    assert!(home.read("got") == paste);
}

#[test]
fn the_hint_stays_below_the_output_and_leaves_no_trace() {
    let home = Home::new();
    let gate = home.gate();
    let script = format!("seq 30; printf working; {gate}; echo ' done'");
    let call = home.call(&["run", "-t", "10m", &script]).env("TMUX", "x").env("TERM", "xterm");
    let mut terminal = call.terminal();
    terminal.expect_screen("working\nshx: Ctrl+B twice moves this to the background; 9m ");
    gate.release();
    terminal.finish().ok();
    assert!(terminal.screen().ends_with("30\nworking done"), "{}", terminal.screen());
}

#[test]
fn a_forgotten_prompt_is_named_at_promotion() {
    let home = Home::new();
    let mut terminal = home.call(&["run", "-t", "2s", "read -p 'Sure? '"]).terminal();
    terminal.finish().exits(75).shows("Sure? \r\nshx: ").shows("job 1 is waiting for input");
}

#[test]
fn typing_restarts_the_clock() {
    let home = Home::new();
    let mut terminal = home.call(&["run", "-t", "3s", "echo ready; cat"]).terminal();
    terminal.expect("ready");
    let start = std::time::Instant::now();
    eventually("the first timeout is past", || {
        terminal.send("x\r");
        terminal.expect("x\r\nx\r\n");
        start.elapsed().as_secs() >= 4
    });
    terminal.send("\x04");
    terminal.finish().ok();
}

#[test]
fn ctrl_c_goes_to_the_job() {
    let home = Home::new();
    let script = "trap 'echo caught; exit 4' INT; echo ready; while :; do sleep 0.05; done";
    let mut terminal = home.call(&["run", script]).terminal();
    terminal.expect("ready");
    terminal.send(CTRL_C);
    terminal.finish().exits(4).shows("caught");
}

#[test]
fn ctrl_c_ends_the_script_around_the_job() {
    let home = Home::new();
    home.write("loop", "for n in 1 2; do shx run 'echo round; exec cat'; done");
    let mut shell = home.interactive_shell();
    shell.send("bash loop\r");
    shell.expect("round");
    shell.send(CTRL_C);
    shell.expect_status(130);
    assert_eq!(home.jobs().len(), 1);
}

#[test]
fn ctrl_c_calls_off_a_job_that_has_not_started() {
    let home = Home::new();
    let first = home.start(&["sleep", "60"]);
    let mut terminal =
        home.call(&["run", "--after", &first, "true"]).env("TERM", "xterm").terminal();
    terminal.expect("Ctrl+B moves this");
    terminal.send(CTRL_C);
    terminal.finish().shows("job 2 was killed");
    assert_eq!(home.job("2")["state"], "killed");
}

#[test]
fn ctrl_c_leaves_a_reused_job_alone() {
    let home = Home::new();
    let id = home.start(&["--name", "web", "echo $((6*7)); sleep 60"]);
    let mut shell = home.interactive_shell();
    shell.send("shx run --name web 'echo $((6*7)); sleep 60'\r");
    shell.expect("42\r\n");
    shell.send(CTRL_C);
    shell.expect_status(130);
    assert_eq!(home.job(&id)["state"], "running");
}

#[test]
fn what_was_typed_ahead_goes_to_whoever_reads_first() {
    let home = Home::new();
    let mut shell = home.interactive_shell();
    shell.send("shx run 'sleep 0.2'\recho shell-$((6*7))\r");
    shell.expect("shell-42");
    shell.expect(Terminal::PROMPT);
    shell.send("shx run 'read x; echo job-$x'\rearly\r");
    shell.expect("job-early");
}

#[test]
fn a_query_goes_to_the_real_terminal_alone() {
    let home = Home::new();
    let mut terminal = home.call(&["run", ASK_POSITION]).terminal();
    terminal.expect("\x1b[6n");
    terminal.send("\x1b[7;7R");
    terminal.finish().ok().shows("at 7;7.");
}

#[test]
fn a_closed_terminal_moves_the_job_to_the_background() {
    let home = Home::new();
    let mut terminal = home.call(&["run", "echo ready; read x; echo got $x"]).terminal();
    terminal.expect("ready");
    terminal.hang_up();
    home.await_job("1", |job| job["background"] == true);
    home.shx(&["send", "1", "later"]).ok();
    home.shx(&["wait", "1"]).ok();
    home.shx(&["tail", "1"]).shows("got later");
}

#[test]
fn a_child_outlives_the_command_as_it_does_with_pipes() {
    let home = Home::new();
    let mut terminal = home.call(&["run", "sleep 30 & echo started"]).terminal();
    terminal.finish().ok().shows("started").shows("left 1 process running");
    let child = home.await_process("sleep 30");
    home.shx(&["kill", "1"]).ok();
    assert!(!child.is_alive());
}

#[test]
fn a_thousand_terminals_leave_no_descriptor_open() {
    let home = Home::new();
    home.bash("ulimit -n 256; shx run --pty true").ok();
    let directory = format!("/proc/{}/fd", home.supervisor().pid);
    let open = || std::fs::read_dir(&directory).unwrap().flatten();
    let idle = open().count();
    for _ in 0..10 {
        home.bash("ulimit -n 256; for n in {1..100}; do shx run --pty true || exit; done").ok();
    }
    let is_pty = |fd: std::fs::DirEntry| {
        std::fs::read_link(fd.path())
            .is_ok_and(|file| file.to_string_lossy().starts_with("/dev/pt"))
    };
    // A few keepers are kept ready, each with its socket.
    eventually("the descriptors are closed", || !open().any(is_pty) && open().count() <= idle + 4);
}
