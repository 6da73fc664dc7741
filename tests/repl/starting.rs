//! Which interpreter a call reaches.

use super::Repl;
use crate::support::Home;

#[test]
fn a_repl_is_a_job() {
    Repl::each(|repl| {
        repl.run(&repl.print("hi")).ok();
        let job = repl.home.job(repl.language);
        assert_eq!(job["command"], format!("repl {}", repl.language));
        assert_eq!(job["state"], "running");
        assert_eq!(repl.home.output(repl.language), "hi\n");
    });
}

#[test]
fn children_inherit_neither_the_channel_nor_the_driver() {
    Repl::each(|repl| {
        let look = repl.system("ls /proc/$$/fd; env | grep SHX_REPL; true");
        repl.run(&format!("{look}; 1")).ok().prints("0\n1\n2\n1\n");
    });
}

#[test]
fn each_project_and_name_has_its_own() {
    let Some(repl) = Repl::of("python") else { return };
    repl.home.mkdir(".git");
    repl.run("x = 1").ok();
    repl.call(&["x"]).cwd(repl.home.mkdir("deep/inside")).run().ok().prints("1\n");
    repl.call(&["x"]).cwd(repl.home.user_home()).run().exits(1).says("NameError");
    repl.with(&["--name", "other", "x"]).exits(1).says("NameError");
    repl.with(&["--name", "other", "--reset"]).ok();
    repl.run("x").ok().prints("1\n");
}

#[test]
fn a_name_that_something_else_has_is_refused() {
    let Some(repl) = Repl::of("python") else { return };
    repl.home.start(&["--name", "web", "sleep", "600"]);
    for args in [["--name", "web", "1"], ["--name", "web", "--reset"]] {
        repl.with(&args).exits(125).says("not a python REPL");
    }
    assert_eq!(repl.home.job("web")["state"], "running");
}

#[test]
fn the_first_callers_virtualenv_is_used() {
    let Some(repl) = Repl::of("python") else { return };
    repl.home.bash("python3 -m venv --without-pip env").ok();
    let prefix = format!("'{}'\n", repl.home.path("env").display());
    repl.home.bash(". env/bin/activate; shx repl python 'import sys'").ok();
    repl.run("sys.prefix").ok().prints(&prefix);
    repl.with(&["--interpreter", "./env/bin/python3", "sys.prefix"]).ok().prints(&prefix);
    repl.with(&["--interpreter", "python3", "1"]).exits(125).says("env/bin/python3").says("reset");
    let named = ["--name", "b", "--interpreter", "env/bin/python", "import sys; sys.prefix"];
    repl.with(&named).ok().prints(&prefix);
}

#[test]
fn what_cannot_start_says_why() {
    let home = Home::new();
    home.shx(&["repl", "ruby", "1"]).exits(125).says("python or node");
    home.bash("shx=$(type -P shx); PATH=/nowhere $shx repl python 1")
        .exits(127)
        .says("python3 is not on PATH");
    home.shx(&["repl", "node", "--interpreter", "/no/node", "1"]).exits(127).says("/no/node");
    home.write_program("broken", "#!/bin/sh\necho no such version >&2; exit 9");
    let outcome = home.shx(&["repl", "python", "--interpreter", "./broken", "1"]);
    outcome.exits(9).shows("no such version").says("before the code ran");
}

#[test]
fn waiting_starts_nothing() {
    let home = Home::new();
    for flag in ["--wait", "--interrupt"] {
        home.shx(&["repl", "python", flag]).exits(125).says("no REPL named python");
    }
    assert!(home.jobs().is_empty());
}
