//! `config.toml` and `.shx.toml`.

use crate::support::Home;

const SHELL: [&str; 2] = ["run", "basename $0"];

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let home = Home::new();
    let clean = "# mine\n\nshell = \"sh\"\n\n[limits]\nlive_jobs = 9\n";
    for text in [clean, &clean.replace('\n', "\r\n"), &format!("\u{feff}{clean}"), clean.trim()] {
        home.configure(text);
        home.shx(&SHELL).ok().prints("sh\n").quiet();
    }
}

#[test]
fn a_mistake_is_named_with_its_file_and_line() {
    let home = Home::new();
    for (text, cause) in [
        ("\n\ntimeuot = '1s'", "timeuot"),
        ("\u{feff}\r\n\r\ntimeout = 30", "30s"),
        ("\n[limits]\ndisk_total = 'lots'", "64MiB"),
        ("\n[limits]\nlive_jobs = -1", "-1"),
        ("\n\nshell = 'sh", "config.toml"),
    ] {
        home.configure(text);
        home.shx(&["run", "touch m"]).refuses(125, cause).says("config.toml, line 3");
    }
    assert!(!home.path("m").exists());
}

#[test]
fn jobs_can_be_seen_and_stopped_whatever_is_in_the_files() {
    let home = Home::new();
    let id = home.start(&["echo up; sleep 600"]);
    home.await_output(&id, "up");
    home.configure("nonsense");
    home.write(".shx.toml", "nonsense");
    home.supervisor().kill();
    home.shx(&["ls"]).ok().shows("running");
    home.shx(&["tail", &id]).ok().prints("up\n");
    home.shx(&["kill", &id]).ok();
}

#[test]
fn a_mistake_in_the_file_does_not_cost_what_its_limits_kept() {
    let home = Home::new();
    home.configure("[limits]\ndisk_per_job = '100MiB'");
    let id = home.start(&["head -c 70M /dev/zero"]);
    home.shx(&["wait", &id]).ok();
    home.configure("[limits]\ndisk_per_job = '100MiB'\nnonsense");
    home.supervisor().kill();
    home.bash(&format!("shx tail --all {id} | wc -c")).prints(format!("{}\n", 70 << 20));
}

#[test]
fn the_option_overrides_the_project_which_overrides_the_user() {
    let home = Home::new();
    let own = home.write_program("own", "#!/bin/sh\necho own\n");
    home.configure(&format!("shell = {own:?}\ntimeout = '1h'"));
    home.shx(&SHELL).prints("own\n");
    home.mkdir(".git");
    home.write(".shx.toml", "shell = 'sh'\ntimeout = '50ms'");
    let below = home.mkdir("below");
    home.call(&SHELL).cwd(&below).run().prints("sh\n");
    home.shx(&["run", "--json", "true; sleep 600"]).exits(75);
    home.shx(&["run", "--shell", "bash", SHELL[1]]).prints("bash\n");
}

#[test]
fn a_project_cannot_set_limits() {
    let home = Home::new();
    home.write(".shx.toml", "[limits]\nlive_jobs = 1");
    home.shx(&["run", "true"]).refuses(125, ".shx.toml, line 1");
}

#[test]
fn a_changed_limit_applies_to_the_next_job() {
    let home = Home::new();
    home.start(&["sleep", "600"]);
    home.configure("[limits]\nlive_jobs = 1");
    home.shx(&["run", "true"]).refuses(125, "live_jobs");
    home.configure("[limits]\nlive_jobs = 2");
    home.shx(&["run", "true"]).ok();
}

#[test]
fn limits_of_nothing_still_let_jobs_run() {
    let home = Home::new();
    home.configure(
        "[limits]\nring_per_job = 0\nring_total = 0\ndisk_per_job = 0\ndisk_total = 0\nfinished_jobs = 0",
    );
    home.shx(&["run", "seq 100000; exit 3"]).exits(3).prints(crate::support::sequence(1, 100_000));
    home.start(&["seq 100000; touch done"]);
    crate::support::eventually("the background job ends", || home.path("done").exists());
}
