//! Any script gets a verdict, quickly and without a panic, and no mode is looser than the next.

#![no_main]

use std::sync::LazyLock;
use std::{env, fs, process};

use shx::paths::Paths;
use shx::policy::{Audience, Decision, Dialect, Mode, Policy, Request, Sources, Subject, audit};

const SETTINGS: &str = r#"[permissions]
allow = ["Bash(git *)", "Bash(A=* make *)", "Bash(sudo make *)", "Bash(uv run *)"]
ask = ["Bash(git push * main)"]
deny = ["Bash(rm -rf *)", "Bash(curl * | sh)"]
"#;

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let home = env::temp_dir().join(format!("shx-fuzz-{}", process::id()));
    let paths = Paths::under(&home);
    fs::create_dir_all(&home).unwrap();
    fs::write(&paths.config, SETTINGS).unwrap();
    let policy = Sources::new(&paths).load(Audience::Agent, &home, &home).unwrap();
    fs::remove_dir_all(&home).unwrap();
    policy
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let subject = Subject::Script { text: text.to_owned(), dialect: Dialect::Bash };
    let request = Request { home: "/home/me".into(), ..Request::of(subject) };
    let [strict, manual, auto, bypass] = [Mode::Strict, Mode::Manual, Mode::Auto, Mode::Bypass]
        .map(|mode| POLICY.judge(&Request { mode, ..request.clone() }));
    assert_eq!(strict.decision == Decision::Allow, manual.decision == Decision::Allow);
    assert_eq!(bypass.decision == Decision::Deny, manual.decision == Decision::Deny);
    assert!(bypass.decision <= manual.decision.min(auto.decision));
    audit::Record::new(&request, &manual);
});
