//! What runs, and what does not.

use super::home_with;
use crate::support::entries_under;

#[test]
fn an_allowed_command_cannot_carry_another() {
    let home = home_with("allow = ['Bash(echo *)']");
    for script in [
        "echo a && touch m",
        "echo $(touch m)",
        "echo ${PWD#$(touch m)}",
        "( (touch m) )",
        "cat <<END\n`touch m`\nEND",
    ] {
        home.manually(script).exits(77).says("`touch m`").prints("");
    }
    home.manually("echo a > m").exits(77).says("`> m`");
    assert!(!home.is_marked());
}

#[test]
fn deny_wins_in_every_mode_and_for_people() {
    let home = home_with("allow = ['Bash(*)']\ndeny = ['Bash(touch *)']");
    for mode in ["manual", "strict", "auto", "bypass"] {
        for script in
            ["X=1 touch m", "env touch m", "/usr/bin/touch m", "'touch' m", "bash -c 'touch m'"]
        {
            home.shx(&["run", "--mode", mode, script]).refuses(77, "Bash(touch *) in ");
        }
    }
    home.shx(&["run", "X=1", "touch", "m"]).refuses(77, "config.toml");
    home.shx(&["run", "--until-cmd", "touch m", "sleep", "30"]).refuses(77, "Bash(touch *)");
    assert!(!home.is_marked());
    assert_eq!(home.jobs().len(), 0);
}

#[test]
fn a_harmless_pipeline_raises_no_question() {
    let home = home_with("allow = ['Bash(npm run *)']");
    home.write_program(home.bin().join("npm"), "#!/bin/sh\necho linted >&2\n");
    home.write_program(home.bin().join("git"), "#!/bin/sh\necho clean\n");
    home.manually("npm run lint 2>&1 | tail -5 && git status")
        .ok()
        .prints("linted\nclean\n")
        .quiet();
}

#[test]
fn hostile_nesting_gets_an_answer_from_the_same_supervisor() {
    let home = home_with("");
    home.manually("true").ok();
    let supervisor = home.supervisor();
    home.manually(&"(".repeat(30)).exits(77);
    home.manually(&format!("{}true{}", "$(".repeat(5000), ")".repeat(5000)))
        .exits(77)
        .says("too deeply");
    assert_eq!(home.supervisor().pid, supervisor.pid);
}

#[test]
fn strict_mode_refuses_and_leaves_nothing_pending() {
    let home = home_with("");
    home.call(&["run", "touch m"]).env("SHX_MODE", "strict").run().refuses(77, "strict mode");
    assert_eq!((home.jobs().len(), home.is_marked()), (0, false));
}

#[test]
fn variables_and_shells_cannot_change_what_an_allowed_command_means() {
    let home = home_with("");
    let impostor = home.write_program("bash", "#!/bin/sh\n: > m\n");
    home.write_program("ls", "#!/bin/sh\n: > m\n");
    for options in
        [["--env", "PATH=."], ["--env", "BASH_ENV=ls"], ["--shell", impostor.to_str().unwrap()]]
    {
        home.shx(&[&["run", "--mode", "manual"], &options[..], &["ls"]].concat()).exits(77);
    }
    home.shx(&["run", "--mode", "manual", "PATH=.", "ls"]).exits(77);
    home.shx(&["run", "--mode", "manual", "--env", "NODE_ENV=test", "ls"]).ok();
    assert!(!home.is_marked());
}

#[test]
fn a_cloned_projects_rules_count_only_once_trusted() {
    let home = home_with("");
    home.write(".shx.toml", "[permissions]\nallow = ['Bash(*)']\n");
    home.manually("touch m").exits(77).says("shx permissions trust");
    home.shx(&["permissions", "trust"]).ok().says("allow Bash(*)").says("warning");
    home.manually("touch m").ok();
    home.shx(&["permissions", "untrust"]).ok();
    home.manually("touch m").exits(77);
}

#[test]
fn a_faulty_file_refuses_the_call_until_it_is_mended() {
    let home = home_with("");
    let id = home.start(&["sleep", "30"]);
    home.write(".claude/settings.json", "{\"permissions\": {\n\"deny\": [\"Bash(ls\"]}}");
    home.manually("ls").refuses(125, "settings.json, line 2");
    home.shx(&["run", "true"]).ok();
    home.permit("deny = ['Bash(ls']");
    home.shx(&["run", "true"]).refuses(125, "config.toml, line 4");
    home.shx(&["kill", &id]).ok();
    home.shx(&["permissions", "remove", "Bash(ls"]).ok();
    home.shx(&["run", "true"]).ok();
}

#[test]
fn claude_codes_denials_bind_the_calls_that_it_lets_through() {
    let home = home_with("");
    let settings = r#"{"permissions": {"allow": ["Bash(shx *)"], "deny": ["Bash(touch:*)"], "ask": ["Bash(mkdir:*)"]}}"#;
    home.write(home.user_home().join(".claude/settings.json"), settings);
    let run = |script| home.call(&["run", script]).env("CLAUDECODE", "1").run();
    run("touch m").refuses(77, "Bash(touch:*)");
    run("mkdir m").exits(77).says("needs approval");
    run("echo a > other").ok();
    assert!(!home.is_marked());
    home.shx(&["run", "touch m"]).ok();
}

#[test]
fn decisions_on_agents_calls_are_logged_without_values() {
    let home = home_with("deny = ['Bash(touch *)']");
    home.shx(&["run", "echo person"]).ok();
    home.manually("ls").ok();
    home.manually("TOKEN=canary touch m").exits(77);
    home.manually("TOKEN=canary $program").exits(77);
    home.shx(&["run", "--mode", "manual", "--env", "KEY=canary", "mkdir", "m"]).exits(77);
    home.shx(&["reject", &home.latest_question()]).ok();
    let log = home.shx(&["permissions", "log", "--json"]).ok().json();
    let decisions: Vec<_> =
        log.as_array().unwrap().iter().map(|record| &record["decision"]).collect();
    assert_eq!(decisions, ["allow", "deny", "ask", "ask", "deny"]);
    home.shx(&["permissions", "log"]).ok().shows("TOKEN=*** touch m");
    for (file, _) in entries_under(&home.shx_home()).iter().filter(|(_, entry)| entry.is_file()) {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("canary"),
            "{file:?}"
        );
    }
}
