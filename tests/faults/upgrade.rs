//! Two versions meet. The other version is this binary, with the numbers in its preamble changed.

use std::fs;

use shx::protocol::preamble::{self, Purpose};

use crate::support::{Home, sequence};

/// Positions in the preamble of the low bytes of two of its numbers.
const PROTOCOL: usize = 9;
const MAJOR: usize = 11;

/// Installs as `name` a copy of shx that has the numbers at `places` one higher.
fn install_newer(home: &Home, name: &str, places: &[usize]) {
    let mut binary = fs::read(home.bin().join("shx")).unwrap();
    let own = &preamble::write(Purpose::Client)[..preamble::LENGTH - 1];
    let found: Vec<_> = memchr::memmem::find_iter(&binary, own).collect();
    assert_eq!(found.len(), 1, "the binary should hold its preamble once");
    places.iter().for_each(|place| binary[found[0] + place] += 1);
    let patched = home.write("patched", binary);
    home.program("install", &[]).arg(patched).arg(home.bin().join(name)).run().ok();
}

fn supervisors_binary(home: &Home, client: &str) -> String {
    let status = home.program(client, &["daemon", "status", "--json"]).run().ok().json();
    let binary = fs::read_link(format!("/proc/{}/exe", status["pid"])).unwrap();
    binary.file_name().unwrap().to_string_lossy().into_owned()
}

#[test]
fn a_newer_client_takes_over_and_an_older_one_never_takes_back() {
    let home = Home::new();
    install_newer(&home, "newer", &[MAJOR]);
    let gate = home.gate();
    let mut run = home.call(&["run", &format!("echo 1; {gate}; seq 2 100000; exit 42")]).spawn();
    run.expect("1\n");
    let id = home.newest_job();

    home.program("newer", &["show", &id]).run().ok().shows("running");
    assert_eq!(supervisors_binary(&home, "newer"), "newer");
    assert_eq!(home.job(&id)["state"], "running");
    home.shx(&["daemon", "restart"]);
    assert_eq!(supervisors_binary(&home, "shx"), "newer");

    gate.release();
    run.finish().exits(42).prints(sequence(1, 100_000));
}

#[test]
fn an_older_client_that_cannot_be_understood_names_both_versions() {
    let home = Home::new();
    install_newer(&home, "newer", &[PROTOCOL, MAJOR]);
    let gate = home.gate();
    let id = home.start(&[&format!("echo a; {gate}; echo b; exit 42")]);
    let newer = |words: &[&str]| home.program("newer", words).run();
    newer(&["ls"]).ok().shows("running");
    let version = newer(&["daemon", "status", "--json"]).json()["version"].take();

    for words in [&["ls"][..], &["run", "touch m"], &["daemon", "stop", "--kill"]] {
        home.shx(words).refuses(125, env!("CARGO_PKG_VERSION")).says(version.as_str().unwrap());
    }
    gate.release();
    newer(&["wait", &id]).exits(42);
    newer(&["tail", &id]).prints("a\nb\n");
    newer(&["daemon", "stop"]).ok();
}

#[test]
fn after_a_crash_an_older_keeper_does_not_keep_the_older_supervisor_in_place() {
    let home = Home::new();
    install_newer(&home, "newer", &[MAJOR]);
    let id = home.start(&["sleep", "600"]);
    home.program("newer", &["ls"]).run().ok();
    home.supervisor().kill();
    home.program("newer", &["show", &id]).run().ok().shows("running");
    assert_eq!(supervisors_binary(&home, "newer"), "newer");
}

#[test]
fn a_supervisor_whose_binary_was_deleted_still_starts_jobs_and_comes_back() {
    let home = Home::new();
    install_newer(&home, "removed", &[]);
    let gate = home.gate();
    let script = format!("{gate}; seq 1000000; touch done");
    home.program("removed", &["run", "--bg", &script]).run().ok();
    fs::remove_file(home.bin().join("removed")).unwrap();
    home.processes_in(crate::support::Role::Zygote).iter().for_each(|zygote| zygote.kill());
    home.bash("for n in {1..5}; do shx run --bg sleep 600 || exit; done").ok();
    home.supervisor().kill();
    gate.release();
    crate::support::eventually("the job ends", || home.path("done").exists());
}
