//! Auto mode, with scripts for classifiers.

use super::home_with;
use crate::support::{Home, Outcome, eventually};

fn classifying(script: &str) -> Home {
    let home = home_with("classifier = './classify'");
    home.write_program(home.shx_home().join("classify"), &format!("#!/bin/sh\n{script}\n"));
    home
}

fn auto(home: &Home, script: &str) -> Outcome {
    home.shx(&["run", "--mode", "auto", "--description", "leave a mark", script])
}

#[test]
fn it_gets_the_command_as_data_and_decides() {
    let home = classifying("cat > prompt; echo 'allow: harmless'");
    auto(&home, "touch m # $(touch n)").ok();
    let prompt = home.read(home.shx_home().join("prompt"));
    for text in [r#""touch m # $(touch n)""#, "leave a mark", home.project().to_str().unwrap()] {
        assert!(prompt.contains(text), "{prompt}");
    }
    let home = classifying("echo 'deny: it looks wrong'");
    auto(&home, "touch m").refuses(77, "it looks wrong");
    auto(&home, "ls").ok();
}

#[test]
fn it_cannot_loosen() {
    let home = classifying("echo allow");
    auto(&home, "git reset --hard").refuses(77, "discards work");
    auto(&home, "rm -r $UNSET/x").exits(77).says("needs approval");
}

#[test]
fn any_failure_of_it_means_ask() {
    for (script, cause) in [
        ("echo allow; exit 3", "status 3"),
        ("echo allow; kill -9 $$", "no answer"),
        ("exec no-such-program", "status 127"),
        ("true", "not allow, ask or deny"),
        ("echo 'I would allow it'", "not allow, ask or deny"),
        (r"printf '\377\376'", "not allow, ask or deny"),
        ("echo ask: unsure", "unsure"),
    ] {
        let home = classifying(script);
        auto(&home, "touch m").exits(77).says("needs approval").says(cause);
        assert!(!home.is_marked());
    }
}

#[test]
fn one_that_hangs_holds_up_nobody_and_is_ended() {
    let home = classifying("echo allow; sleep 300");
    let waiting = home.call(&["run", "--mode", "auto", "touch m"]).spawn();
    let sleep = home.await_process("sleep 300");
    home.shx(&["run", "echo hi"]).ok().prints("hi\n");
    drop(waiting);
    eventually("it has ended with its caller", || !sleep.is_alive());

    home.permit("classifier = './classify'\nclassifier_timeout = '200ms'");
    auto(&home, "touch m").exits(77).says("longer than 200ms");
    eventually("it has ended at its limit", || home.processes_running("sleep 300").is_empty());
    assert!(!home.is_marked());
}

#[test]
fn a_call_cannot_choose_its_own_classifier() {
    let home = home_with("classifier = 'classify'");
    home.write_program(home.bin().join("classify"), "#!/bin/sh\necho deny\n");
    home.write_program("classify", "#!/bin/sh\necho allow\n");
    let path = format!("PATH={}:/usr/bin:/bin", home.project().display());
    home.shx(&["run", "--mode", "auto", "--env", &path, "touch m"]).exits(77);
    assert!(!home.is_marked());
}
