//! `shx ls`.

use serde_json::json;

use crate::support::Home;

#[test]
fn no_jobs_is_an_empty_list() {
    assert_eq!(Home::new().shx(&["ls", "--json"]).ok().json(), json!([]));
}

#[test]
fn finished_foreground_jobs_show_only_with_all() {
    let home = Home::new();
    home.start(&["--name", "web", "-d", "serves pages", "sleep", "600"]);
    home.shx(&["wait", &home.start(&["echo behind; exit 3"])]).exits(3);
    home.shx(&["run", "echo ahead"]).ok();
    for verb in ["ls", "ps"] {
        let table = home.shx(&[verb]).ok().shows("web").shows("serves pages").shows("running");
        assert!(!table.shows("behind").stdout.contains("ahead"));
    }
    home.shx(&["ls", "--all"]).shows("ahead");
    assert_eq!(home.shx(&["ls", "--json"]).json().as_array().unwrap().len(), 2);
    assert_eq!(home.jobs().len(), 3);
}

#[test]
fn a_running_foreground_job_is_listed() {
    let home = Home::new();
    let mut run = home.call(&["run", "echo up; sleep 600"]).spawn();
    run.expect("up");
    let job = &home.shx(&["ls", "--json"]).json()[0];
    assert_eq!((&job["state"], &job["background"]), (&"running".into(), &false.into()));
}

#[test]
fn a_jobs_own_text_cannot_drive_the_terminal_or_forge_a_row() {
    let home = Home::new();
    let hostile = "\x1b[2J\u{9b}2J\x07\r\nforged";
    let dir = home.mkdir(hostile);
    let script = format!("(exec -a '{hostile}' sleep 600); true");
    let ids = [
        home.call(&["run", "--bg", &script]).cwd(dir).run().id(),
        home.start(&["-d", hostile, "sleep", "600"]),
    ];
    home.await_job(&ids[0], |job| job["processes"] == 2);
    for words in [&["ls"][..], &["show", &ids[0]], &["show", &ids[1]]] {
        let text = home.shx(words).ok().stdout;
        assert!(!text.contains(['\x1b', '\u{9b}', '\x07', '\r']), "{text:?}");
        assert!(!text.contains("\nforged"), "{text:?}");
    }
}

#[test]
fn no_color_is_honoured_on_a_terminal() {
    let home = Home::new();
    home.start(&["sleep", "600"]);
    for words in [&["ls"][..], &["show", "1"], &["show", "99"], &["--help"]] {
        let shown = home.call(words).env("NO_COLOR", "1").terminal().finish();
        assert!(!shown.stdout.is_empty() && !shown.stdout.contains('\x1b'), "{shown:?}");
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    let home = Home::new();
    home.start(&["echo hi; sleep 600"]);
    home.await_output("1", "hi");
    for command in ["ls", "ls --json", "show 1", "tail 1", "daemon status"] {
        home.bash(&format!("exec 3> >(true); wait $!; shx {command} >&3")).quiet();
    }
}
