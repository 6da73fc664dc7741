//! `shx generate completions`, in the real shells.

use crate::support::{Home, Role, Terminal};

/// A job named `website` that runs, and one named `weblint` that has ended.
fn two_jobs() -> Home {
    let home = Home::new();
    home.start(&["-n", "website", "sleep 600"]);
    home.shx(&["wait", &home.start(&["-n", "weblint", "true"])]).ok();
    home
}

fn completes_commands_options_and_jobs(shell: &mut Terminal) {
    for (typed, completed) in [
        ("shx resta", "shx restart"),
        ("shx run --until-p", "shx run --until-port"),
        ("shx kill web", "shx kill website"),
        ("shx rm web", "shx rm weblint"),
        ("shx run --after webs", "shx run --after website"),
    ] {
        shell.send(format!("{typed}\t"));
        shell.expect_screen(completed);
        shell.send("\x15");
    }
}

#[test]
fn bash_completes() {
    let home = two_jobs();
    let mut shell = home.program("bash", &["--norc", "-i"]).terminal();
    shell.send("source <(shx generate completions bash); echo $((6 * 7))\r");
    shell.expect("42");
    completes_commands_options_and_jobs(&mut shell);
}

#[test]
fn zsh_completes() {
    let home = two_jobs();
    if home.lacks("zsh") {
        return;
    }
    let mut shell = home.program("zsh", &["-f"]).terminal();
    shell.send(
        "autoload compinit; compinit -u; source <(shx generate completions zsh); PS1=$((6 * 7))\r",
    );
    shell.expect("42");
    completes_commands_options_and_jobs(&mut shell);
}

#[test]
fn fish_completes_with_descriptions() {
    let home = two_jobs();
    if home.lacks("fish") {
        return;
    }
    let script = "shx generate completions fish | source; complete -C 'shx kill '";
    let offers = home.program("fish", &["--no-config", "-c", script]).run().ok();
    let offers = offers.shows("website\trunning: sleep 600\n").shows("1\trunning: sleep 600\n");
    assert!(!offers.stdout.contains("weblint"));
}

#[test]
fn completing_starts_no_supervisor() {
    let home = Home::new();
    let callback = home.call(&["--", "shx", "tail", ""]).env("SHX_COMPLETE", "powershell");
    callback.run().ok().shows("--follow").quiet();
    assert!(home.processes_in(Role::Supervisor).is_empty());
    home.shx(&["generate", "completions", "powershell"]).ok().shows("Register-ArgumentCompleter");
    home.shx(&["generate", "completions", "csh"]).exits(125).says("bash, zsh, fish, powershell");
}
