//! `shx doctor`.

use crate::support::Home;

#[test]
fn a_fresh_installation_is_sound_and_stays_untouched() {
    let home = Home::ordinary_user();
    let doctor = home.shx(&["doctor"]).ok().shows("not running").shows("every descendant");
    doctor.shows(home.state().to_str().unwrap()).shows("sandbox");
    assert!(!home.state().exists());
    let pid = home.shx(&["daemon", "start", "--json"]).ok().json()["pid"].take();
    home.shx(&["doctor"]).ok().shows(&format!("pid {pid}"));
}

#[test]
fn each_problem_is_named_and_the_status_is_1() {
    let home = Home::new();
    home.configure("\ncolour = true\n");
    home.write(".shx.toml", "timeout = 30\n");
    let mut report = home.shx(&["doctor", "--json"]).exits(1).json();
    let checks = report["checks"].as_array_mut().unwrap();
    checks.retain(|check| check["verdict"] == "problem");
    let details: Vec<_> = checks.iter().map(|check| check["detail"].as_str().unwrap()).collect();
    assert_eq!(details.len(), 2, "{details:?}");
    assert!(details[0].contains("config.toml, line 2") && details[1].contains(".shx.toml, line 1"));
}

#[test]
fn another_shx_earlier_on_the_path_is_pointed_out() {
    let home = Home::new();
    let other = home.write_program("node_modules/.bin/shx", "#!/bin/sh\n");
    let doctor = home.bash("real=$(type -P shx); PATH=$PWD/node_modules/.bin:$PATH $real doctor");
    doctor.ok().shows(&format!("finds {} first", other.display()));
}
