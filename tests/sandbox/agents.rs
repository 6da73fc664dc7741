//! Agent calls are inside by default, and leave only by permission.

use super::lab::{Lab, Tier, without};
use crate::support::{Home, Outcome};

at_every_level!(
    an_agent_is_inside_wherever_it_works,
    only_a_wholly_excluded_command_leaves_by_itself,
    asking_to_leave_waits_for_a_person,
    only_the_full_level_vouches_for_a_command,
    claude_codes_denials_bind_the_paths,
);

const ALLOW_ALL: &str = "[permissions]\nallow = ['Bash(*)']\n";

#[track_caller]
fn agent(home: &Home, args: &[&str]) -> Outcome {
    home.shx(&[&["run", "--mode", "manual"], args].concat())
}

fn an_agent_is_inside_wherever_it_works(lab: &Lab) {
    lab.set(ALLOW_ALL);
    let elsewhere = lab.mkdir("../elsewhere");
    agent(lab, &["touch m"]).ok();
    agent(lab, &["touch ~/m"]).exits(1).says("--no-sandbox");
    agent(lab, &["-C", "../elsewhere", "touch m"]).exits(1);
    agent(lab, &["--env", "TMPDIR=../elsewhere", "touch $TMPDIR/m"]).exits(1);
    agent(lab, &["--until-cmd", "touch ~/m; true", "cat"]).ok();
    assert!(!elsewhere.join("m").exists() && !lab.user_home().join("m").exists());

    lab.set(&format!("enabled = false\n{ALLOW_ALL}"));
    assert_eq!(agent(lab, &["--json", "touch ~/m"]).ok().json()["sandboxed"], false);
}

fn only_a_wholly_excluded_command_leaves_by_itself(lab: &Lab) {
    lab.set(&format!("excluded = ['mkdir *']\n{ALLOW_ALL}"));
    assert_eq!(agent(lab, &["--json", "mkdir ~/a"]).ok().json()["sandboxed"], false);
    agent(lab, &["mkdir -p ~/a && touch ~/m"]).exits(1);
    agent(lab, &["mkdir ~/b $(touch ~/m)"]).exits(1);
    assert!(!lab.user_home().join("m").exists());
}

fn asking_to_leave_waits_for_a_person(lab: &Lab) {
    lab.set(ALLOW_ALL);
    agent(lab, &["--no-sandbox", "touch ~/m"]).exits(77);
    let id = lab.jobs()[0]["id"].to_string();
    assert_eq!(lab.job(&id)["state"], "pending");
    assert!(!lab.user_home().join("m").exists());
    lab.shx(&["approve", &id]).ok();
    lab.shx(&["wait", &id]).ok();
    assert!(lab.user_home().join("m").exists());
}

fn only_the_full_level_vouches_for_a_command(lab: &Lab) {
    lab.write_program(lab.bin().join("build"), "#!/bin/sh\n");
    lab.shx(&["run", "--mode", "auto", "build"]).exits(if lab.tier.full { 0 } else { 77 });
}

fn claude_codes_denials_bind_the_paths(lab: &Lab) {
    let rules = r#"{"permissions": {"deny": ["Read(~/diary/**)", "Edit(./locked/**)"]}}"#;
    lab.write(".claude/settings.json", rules);
    lab.write("../home/diary/a", "private\n");
    lab.write("locked/a", "kept\n");
    lab.write_program("read", "#!/bin/sh\ncat ~/diary/a\n");
    lab.write_program("write", "#!/bin/sh\ntouch locked/a\n");
    lab.set(&format!("allow_read = ['~/diary/a']\n{ALLOW_ALL}"));
    agent(lab, &["./read"]).exits(1).prints("");
    agent(lab, &["./write"]).exits(lab.tier.full.into());
}

#[test]
fn a_broken_sandbox_counts_as_leaving_until_it_is_turned_off() {
    let home = Home::ordinary_user();
    without(libc::SYS_landlock_create_ruleset, libc::ENOSYS, || {
        home.configure(ALLOW_ALL);
        agent(&home, &["touch m"]).exits(77);
        assert!(!home.path("m").exists());
        home.configure(&format!("[sandbox]\nenabled = false\n{ALLOW_ALL}"));
        agent(&home, &["touch m"]).ok();
    });
}

#[test]
fn a_project_that_is_replaced_by_a_link_is_not_followed() {
    let Some(lab) = Lab::new(Tier::FULL) else { return };
    let (gate, elsewhere) = (lab.gate(), lab.mkdir("../elsewhere"));
    let first = lab.start(&[&gate.to_string()]);
    let call = lab.call(&["run", "--bg", "--sandbox", "--after", &first, "touch m"]);
    let second = call.cwd(lab.mkdir("../app")).run().ok().id();
    lab.bash("rmdir ../app; ln -s elsewhere ../app").ok();
    gate.release();
    lab.shx(&["wait", &second]).exits(125).says("replaced by a link");
    assert!(!elsewhere.join("m").exists());
}
