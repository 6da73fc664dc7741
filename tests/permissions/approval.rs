//! Pending jobs, and questions at a terminal.

use super::home_with;
use crate::support::Signal;

const MANUAL: [&str; 3] = ["run", "--mode", "manual"];

#[test]
fn a_pending_job_runs_once_approved_and_never_if_rejected() {
    let home = home_with("");
    let id = home.shx(&["run", "--bg", "--mode", "manual", "touch m; exit 3"]).exits(77).id();
    assert_eq!((&home.job(&id)["state"], home.is_marked()), (&"pending".into(), false));
    home.shx(&["ls"]).shows("pending");
    home.shx(&["approve", &id]).ok().says("touch m; exit 3");
    home.shx(&["wait", &id]).exits(3);
    assert!(home.is_marked());
    home.shx(&["approve", &id]).refuses(125, "not waiting for approval");

    home.manually("rm m").exits(77);
    let id = home.latest_question();
    home.shx(&["reject", &id]).ok();
    home.shx(&["wait", &id]).exits(77).says("rejected");
    assert!(home.is_marked());
}

#[test]
fn always_spares_that_question_and_no_other() {
    let home = home_with("# mine");
    home.manually("ls && touch m").exits(77);
    let id = home.latest_question();
    home.shx(&["approve", "--always", &id]).ok().says("saved Bash(touch m)");
    home.shx(&["wait", &id]).ok();
    home.manually("touch m").ok();
    home.manually("touch m other").exits(77);
    assert!(home.read(home.shx_home().join("config.toml")).contains("# mine"));
}

#[test]
fn a_question_shows_all_that_will_run_and_cannot_drive_the_terminal() {
    let home = home_with("");
    let script = "X=$(touch m) ls \x1b[2K\rinnocent\nasked because nothing";
    let variables = ["-e", "TOKEN=canary", "-e", "LD_PRELOAD=x.so"];
    home.shx(&[&MANUAL[..], &variables, &["--until-cmd", "rm check", script]].concat()).exits(77);
    let shown =
        home.shx(&["approve"]).ok().shows("LD_PRELOAD=x.so X=$(touch m) ls").shows("rm check");
    let shown = shown.shows("\n  | asked because nothing\n").stdout;
    assert!(!shown.contains(['\x1b', '\r']) && !shown.contains("canary"), "{shown:?}");
}

#[test]
fn a_pending_job_outlives_the_supervisor() {
    let home = home_with("");
    home.manually("X=$(echo hidden) touch m").exits(77);
    home.supervisor().signal(Signal::KILL);
    home.shx(&["approve"]).ok().shows("X=$(echo hidden) touch m");
    let id = home.latest_question();
    home.shx(&["approve", &id]).ok();
    home.shx(&["wait", &id]).ok();
    assert!(home.is_marked());
}

#[test]
fn a_terminal_is_asked_once_always_or_no() {
    let home = home_with("");
    let answer = |keys: &str| {
        let mut terminal = home.call(&MANUAL).arg("touch m; echo ran-$((1 + 1))").terminal();
        terminal.expect("| touch m; echo");
        terminal.expect("[n]o: ");
        terminal.send(keys);
        terminal.finish()
    };
    for no in ["n\r", "\r", "\x04", "what\rno\r"] {
        answer(no).exits(77);
    }
    assert!(!home.is_marked());
    assert_eq!(home.questions().len(), 0);
    answer("y\r").ok().shows("ran-2");
    answer("a\r").ok().shows("ran-2");
    home.manually("touch m").ok();
}

#[test]
fn ctrl_c_at_the_question_leaves_nothing_to_run() {
    let home = home_with("");
    for options in [&["touch m"][..], &["--bg", "touch m"]] {
        let mut terminal = home.call(&[&MANUAL[..], options].concat()).terminal();
        terminal.expect("[n]o: ");
        terminal.send("\x03");
        terminal.finish().exits(77);
        assert_eq!((home.questions().len(), home.is_marked()), (0, false));
    }
}

#[test]
fn a_question_at_one_terminal_can_be_answered_from_another() {
    let home = home_with("ask = ['Bash(echo *)']");
    let mut terminal = home.call(&["run", "echo ran-$((1 + 1))"]).terminal();
    terminal.expect("[y]es once, [n]o: ");
    home.shx(&["approve", &home.latest_question()]).ok();
    terminal.finish().ok().shows("ran-2");
}

#[test]
fn the_answer_is_not_taken_from_the_jobs_input() {
    let home = home_with("");
    let mut terminal = home.script("echo y | shx run --mode manual 'cat > m'").terminal();
    terminal.expect("[n]o: ");
    assert!(!home.is_marked());
    terminal.send("yes\r");
    terminal.finish().ok();
    assert_eq!(home.read("m"), "y\n");
}
