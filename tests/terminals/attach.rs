//! `shx attach`.

use super::{ASK_POSITION, CTRL_B, CTRL_C};
use crate::support::{Home, Process, Signal, eventually};

#[test]
fn it_shows_the_prompt_passes_keys_and_returns_the_status() {
    let home = Home::new();
    let id = home.start(&["--pty", "seq 100; read -p 'Status? ' status; exit $status"]);
    home.await_prompt(&id);
    let mut terminal = home.attach(&[&id]);
    terminal.expect_screen("100\nStatus?");
    terminal.send("7\r");
    terminal.finish().exits(7);
    assert!(terminal.screen().ends_with("100\nStatus? 7"));
}

#[test]
fn a_finished_job_shows_its_last_screen() {
    let home = Home::new();
    let id = home.start(&["--pty", "echo last words; exit 3"]);
    home.shx(&["wait", &id]).exits(3);
    let mut terminal = home.call(&["attach", &id]).terminal();
    terminal.finish().exits(3);
    assert_eq!(terminal.screen(), "last words");
}

#[test]
fn a_long_history_is_not_replayed() {
    let home = Home::new();
    let id = home.start(&["--pty", "seq 500000; read"]);
    home.await_prompt(&id);
    let mut terminal = home.attach(&[&id]);
    terminal.expect_screen("499999\n500000");
    assert!(terminal.output().len() < 1000);
}

#[test]
fn full_screen_programs_are_redrawn_and_resized() {
    for (program, quit) in [("less", "q"), ("vim -u NONE -i NONE -n", ":q\r")] {
        let mut home = Home::new();
        if home.lacks(program.split(' ').next().unwrap()) {
            continue;
        }
        home.set_env("TERM", "xterm-256color");
        home.write("text", (1..100).map(|n| format!("line {n} é世\n")).collect::<String>());
        let mut first = home.call(&["run", &format!("{program} text")]).terminal();
        first.expect_screen("line 23 ");
        home.await_prompt("1");
        first.send(CTRL_B);
        first.finish().exits(75);

        let screen = home.shx(&["tail", "--screen", "1"]).ok().stdout;
        let mut second = home.attach(&["1"]);
        assert_eq!(second.expect_screen(screen.trim_end()), screen.trim_end());
        second.resize(40, 100);
        second.expect_screen("line 1 é世\nline 2 ");
        second.expect_screen("line 39 ");
        second.send(quit);
        second.finish().ok();
        assert!(!second.screen().contains("line"));
    }
}

#[test]
fn viewers_share_the_job_and_the_one_typed_at_sets_its_size() {
    let home = Home::new();
    let id = home.start(&["--pty", "while read word; do echo $word $(stty size); done"]);
    let (mut one, mut two) = (home.attach(&[&id]), home.attach(&[&id]));
    two.resize(30, 100);
    eventually("the job has the new size", || {
        home.shx(&["send", &id, "resized"]).ok();
        home.output(&id).contains("resized 30 100")
    });
    one.send("one\r");
    two.expect("one 24 80");
    two.send("two\r");
    one.expect("two 30 100");
    two.send(CTRL_B);
    two.finish().exits(75).shows("detached from job 1");
    home.shx(&["send", &id, "alone"]).ok();
    one.expect("alone 24 80");
}

#[test]
fn of_several_terminals_one_answers() {
    let home = Home::new();
    let script = format!("echo ready; read; {ASK_POSITION}; read x; echo \"next $x.\"");
    let id = home.start(&["--pty", &script]);
    let (mut idle, mut active) = (home.attach(&[&id]), home.attach(&[&id]));
    active.send("\r");
    idle.expect("\x1b[6n");
    idle.send(format!("\x1b[1;1R{CTRL_B}"));
    idle.finish().exits(75);
    active.expect("\x1b[6n");
    active.send("\x1b[2;2Rword\r");
    active.finish().ok().shows("at 2;2.").shows("next word.");
}

#[test]
fn a_read_only_viewer_changes_nothing() {
    let home = Home::new();
    let id = home.start(&["--pty", "echo ready; read x; echo got $x $(stty size); read"]);
    for way_out in [CTRL_B, CTRL_C] {
        let mut terminal = home.attach(&["--read-only", &id]);
        terminal.expect("ready");
        terminal.resize(30, 100);
        terminal.send(format!("typed\r{way_out}"));
        terminal.finish().exits(75);
    }
    home.shx(&["send", &id, "sent"]).ok();
    home.await_output(&id, "got sent 24 80");
}

#[test]
fn a_stopped_viewer_holds_up_nobody_and_catches_up() {
    let home = Home::new();
    let id = home.start(&["--pty", "echo ready; read; seq 600000; echo end; read"]);
    let (mut stopped, mut other) = (home.attach(&[&id]), home.attach(&[&id]));
    stopped.expect("ready");
    stopped.signal(Signal::STOP);
    other.send("\r");
    other.expect("end");
    stopped.signal(Signal::CONT);
    stopped.expect_screen("599999\n600000\nend");
    assert!(stopped.output().len() < 2 << 20);
}

#[test]
fn a_query_that_a_stopped_viewer_cannot_answer_is_answered_once() {
    let home = Home::new();
    let script = format!("echo ready; read; {ASK_POSITION}; read x; echo \"next $x.\"");
    let id = home.start(&["--pty", &script]);
    let mut terminal = home.attach(&[&id]);
    terminal.expect("ready");
    terminal.signal(Signal::STOP);
    home.shx(&["send", &id, ""]).ok();
    home.await_output(&id, "at 3;1.");
    terminal.signal(Signal::CONT);
    terminal.expect("\x1b[6n");
    terminal.send(format!("\x1b[9;9R{CTRL_B}"));
    terminal.finish().exits(75);
    home.shx(&["send", &id, "word"]).ok();
    home.await_output(&id, "next word.");
}

#[test]
fn it_outlasts_the_supervisor() {
    let home = Home::new();
    let id = home.start(&["--pty", "echo ready; while read x; do echo got-$x; done; exit 5"]);
    let mut terminal = home.attach(&[&id]);
    terminal.expect("ready");
    let ways: [fn(&Home, Process); 2] =
        [|home, _| drop(home.shx(&["daemon", "restart"]).ok()), |_, supervisor| supervisor.kill()];
    for (round, replace) in ways.into_iter().enumerate() {
        replace(&home, home.supervisor());
        terminal.send(format!("{round}\r"));
        terminal.expect(&format!("got-{round}"));
    }
    terminal.send("\x04");
    terminal.finish().exits(5);
    assert!(
        terminal.screen().contains("detaches\nready\n0\ngot-0\n1\ngot-1"),
        "{}",
        terminal.screen()
    );
}

#[test]
fn it_resumes_a_paused_job() {
    let home = Home::new();
    let id = home.start(&["--pty", "kill -TSTP $$; echo resumed"]);
    home.await_state(&id, "paused");
    home.call(&["attach", &id]).terminal().finish().ok().shows("resumed");
}

#[test]
fn a_job_without_a_terminal_attaches_line_by_line() {
    let home = Home::new();
    let id = home.start(&[r"printf 'earlier\e[6n\n'; while read x; do echo got-$x; done; exit 5"]);
    let mut terminal = home.call(&["attach", &id]).terminal();
    terminal.expect("earlier\r\n");
    terminal.send("onx\x7fe\r");
    terminal.expect("got-one");
    terminal.send(CTRL_B);
    terminal.finish().exits(75);

    let mut terminal = home.call(&["attach", &id]).terminal();
    terminal.expect("got-one");
    terminal.send("\x04");
    terminal.finish().exits(5);
}

#[test]
fn it_is_refused_without_a_terminal_and_from_inside_the_job() {
    let home = Home::new();
    let id = home.start(&["--pty", "shx attach $SHX_JOB; echo status $?; read"]);
    home.shx(&["attach", &id]).exits(125).says("needs a terminal").says("shx tail -f 1");
    assert!(home.await_output(&id, "status 125").contains("attach from another"));
    home.call(&["attach", "99"]).terminal().finish().exits(125).shows("99");
}
