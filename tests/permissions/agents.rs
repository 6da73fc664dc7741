//! What an agent may do to rules, to questions and to jobs.

use super::home_with;
use crate::support::{Home, Outcome, eventually};

fn as_agent(home: &Home, args: &[&str]) -> Outcome {
    home.call(args).env("SHX_MODE", "manual").run()
}

#[test]
fn an_agent_cannot_approve_trust_or_change_rules() {
    let home = home_with("allow = ['Bash(./act *)']\ndeny = ['Bash(x)']");
    // It sheds all that a job can: its environment, its session, its parent and its mark.
    let act = "#!/bin/bash\nulimit -x unlimited\n\
               (setsid env -i HOME=\"$HOME\" SHX_HOME=\"$SHX_HOME\" \"$(command -v shx)\" \"$@\" 2>&1 &) | cat\n";
    home.write_program("act", act);
    home.manually("touch m").exits(77);
    let id = home.latest_question();
    let settings = home.read(home.shx_home().join("config.toml"));
    for args in [
        &["approve", &id][..],
        &["reject", &id],
        &["permissions", "allow", "Bash"],
        &["permissions", "remove", "Bash(x)"],
        &["permissions", "trust"],
    ] {
        as_agent(&home, args).refuses(77, "an agent cannot");
        home.call(args).env("CLAUDECODE", "1").run().refuses(77, "an agent cannot");
        home.shx(&[&["run", "--mode", "manual", "./act"], args].concat()).shows("an agent cannot");
    }
    assert_eq!(home.job(&id)["state"], "pending");
    assert_eq!(home.read(home.shx_home().join("config.toml")), settings);
}

#[test]
fn a_call_from_inside_an_agents_job_is_an_agents_whatever_its_flags() {
    let home = home_with("allow = ['Bash(./nested)']");
    home.write_program("nested", "#!/bin/sh\nshx run --mode bypass touch m\n");
    home.manually("./nested").exits(77);
    // Even with a terminal of its own, it is not asked.
    home.shx(&["run", "--mode", "manual", "--pty", "./nested"]).exits(77).shows("needs approval");
    assert!(!home.is_marked());
    home.shx(&["run", "./nested"]).ok();
}

#[test]
fn an_agent_changes_only_the_jobs_of_agents() {
    let home = home_with("");
    let (persons, agents) = (home.start(&["cat"]), home.start(&["--mode", "manual", "cat"]));
    for args in [&["kill", &persons][..], &["restart", &persons], &["send", &persons, "x"]] {
        as_agent(&home, args).refuses(77, "is a person's");
    }
    as_agent(&home, &["daemon", "stop", "--kill"]).refuses(77, "is a person's");
    as_agent(&home, &["tail", &persons]).ok();
    as_agent(&home, &["send", &agents, "rm -rf is only text to cat"]).ok();
    as_agent(&home, &["restart", &agents]).ok();
    as_agent(&home, &["kill", "--all"]).ok();
    assert_eq!([&home.job(&persons)["state"], &home.job(&agents)["state"]], ["running", "killed"]);
}

#[test]
fn what_is_sent_to_a_shell_is_judged() {
    let home = home_with("allow = ['Bash(./wrapped)']\ndeny = ['Bash(rm *)']");
    home.write_program("wrapped", "#!/bin/sh\nexec bash --norc\n");
    let id = home.start(&["--mode", "manual", "./wrapped"]);
    home.await_process("bash --norc");
    as_agent(&home, &["send", &id, "echo ready"]).ok();
    home.await_output(&id, "ready");
    as_agent(&home, &["send", &id, "rm x"]).refuses(77, "Bash(rm *)");
    home.shx(&["send", &id, "rm x"]).refuses(77, "Bash(rm *)");
    as_agent(&home, &["send", "--no-enter", &id, "echo a "]).refuses(77, "line editor");
    as_agent(&home, &["send", "--key", "Up", &id]).refuses(77, "line editor");

    as_agent(&home, &["send", &id, "touch m"]).refuses(77, "shx approve");
    home.shx(&["approve", &home.latest_question()]).ok();
    as_agent(&home, &["send", &id, "touch other"]).exits(77);
    as_agent(&home, &["send", &id, "touch m"]).ok();
    eventually("the shell has run it", || home.is_marked());
    home.shx(&["permissions", "log", "-n", "1"]).shows("touch other");
    as_agent(&home, &["send", &id, "touch m"]).exits(77);
}

#[test]
fn a_restart_and_a_check_are_judged_anew() {
    let home = home_with("allow = ['Bash(X=* tee *)']");
    let id = home.start(&["--mode", "manual", "X=1 tee m"]);
    as_agent(&home, &["wait", "--until-cmd", "touch other", &id]).refuses(77, "`touch other`");
    as_agent(&home, &["restart", &id]).ok();
    home.permit("");
    as_agent(&home, &["restart", &id]).refuses(77, "shx approve");
    home.shx(&["approve", &home.latest_question()]).ok();
    as_agent(&home, &["restart", &id]).ok();
    home.permit("deny = ['Bash(tee *)']");
    home.shx(&["restart", &id]).refuses(77, "Bash(tee *)");
}

#[test]
fn code_for_a_repl_is_judged() {
    let home = home_with("");
    if home.lacks("python3") {
        return;
    }
    as_agent(&home, &["repl", "python", "open('m', 'w')"]).refuses(77, "shx approve");
    assert!(!home.is_marked());
    home.write_program("python3", "#!/bin/sh\n: > m\n");
    as_agent(&home, &["repl", "--name", "own", "--interpreter", "./python3", "python", "1"])
        .exits(77);
    assert!(!home.is_marked());
    home.permit("allow = ['REPL(python)']");
    as_agent(&home, &["repl", "python", "6 * 7"]).ok().prints("42\n");
    home.permit("deny = ['REPL']");
    home.shx(&["repl", "python", "1"]).refuses(77, "REPL in ");
}
