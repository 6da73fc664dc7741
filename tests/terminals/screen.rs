//! What a terminal job's output reads as, with nobody attached.

use super::ASK_POSITION;
use crate::support::Home;

#[test]
fn a_query_is_answered_once_and_never_replayed() {
    let home = Home::new();
    let script = format!("printf 'a\\nbc'; {ASK_POSITION}; read x; echo \"next $x.\"");
    let id = home.start(&["--pty", &script]);
    home.await_output(&id, "at 2;3.");
    let shown = home.call(&["tail", &id]).terminal().finish().ok().shows("at 2;3.").stdout;
    assert!(!shown.contains("\x1b[6n"), "{shown:?}");
    home.shx(&["send", &id, "word"]).ok();
    home.await_output(&id, "next word.");
}

#[test]
fn a_progress_bar_reads_as_its_last_state() {
    let home = Home::new();
    let script = r"for n in 0 50 100; do printf '\r\e[32m%s%%\e[m' $n; sleep 0.05; done; echo";
    let report = home.shx(&["run", "--pty", "--json", script]).ok().json();
    assert_eq!(report["output"], "100%\n");
    home.shx(&["tail", "1"]).prints("100%\n");
}

#[test]
fn redrawing_a_wrapped_line_loses_none_above_it() {
    let home = Home::new();
    let script = r"seq 3; for n in 7 8; do printf '%0100d\r\e[K\e[A\e[K' $n; done; echo done";
    let report = home.shx(&["run", "--pty", "--json", script]).ok().json();
    assert_eq!(report["output"], "1\n2\n3\ndone\n");
    home.shx(&["tail", "1"]).prints("1\n2\n3\ndone\n");
}

#[test]
fn the_screen_is_right_after_a_flood() {
    let home = Home::new();
    let id = home.start(&["--pty", r"seq 300000; printf '\e[1;10Htop'; read"]);
    home.await_prompt(&id);
    let rest: String = (299_979..=300_000).map(|n| format!("{n}\n")).collect();
    home.shx(&["tail", "--screen", &id]).prints(format!("299978   top\n{rest}"));
}

#[test]
fn broken_and_endless_sequences_are_harmless() {
    let home = Home::new();
    let script = r"printf '\e]0;'; head -c 5000000 /dev/zero | tr '\0' x; echo
        printf 'x\e[65535b\e[99999;99999H\e[9;2r\e[65535L\e[\377\n\ec'; echo fine; read";
    let id = home.start(&["--pty", script]);
    home.await_screen(&id, "fine");
    home.shx(&["tail", "--screen", &id]).prints("fine\n");
}
