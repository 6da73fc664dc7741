//! Ordinary work goes on. None of it needs a registry.

use std::io::Read;
use std::net::TcpStream;
use std::process::Command;

use super::lab::{Lab, Tier};
use crate::support::{Home, skip};

at_every_level!(
    npm_ci_installs,
    a_virtualenv_runs_tests,
    a_job_has_a_terminal_and_can_make_more,
    a_repl_keeps_its_state,
    a_server_is_seen_and_reached,
    jobs_talk_over_their_own_unix_sockets,
    a_restart_is_sandboxed_afresh,
);

fn npm_ci_installs(lab: &Lab) {
    if lab.lacks("node") || lab.lacks("npm") {
        return;
    }
    lab.write(lab.user_home().join(".npmrc"), "//npm.example.invalid/:_authToken=made-up\n");
    lab.write(".npmrc", "offline=true\naudit=false\nupdate-notifier=false\n");
    lab.write("dep/package.json", r#"{"name": "dep", "version": "1.0.0"}"#);
    lab.write("dep/index.js", "module.exports = 42");
    lab.write("package.json", r#"{"scripts": {"test": "node -p \"require('dep')\""}}"#);
    let script =
        "npm pack ./dep && npm i ./dep-1.0.0.tgz && rm -r node_modules && npm ci && npm test";
    lab.inside(script).ok().shows("\n42\n");
    assert!(lab.user_home().join(".npm/_cacache").exists());
}

fn a_virtualenv_runs_tests(lab: &Lab) {
    if lab.lacks("python3") {
        return;
    }
    if lab.bash("python3 -c 'import pytest'").code != 0 {
        return skip("pytest is not installed");
    }
    lab.write("test_a.py", "def test_a(tmp_path):\n    assert (tmp_path / 'a').write_text('x')\n");
    let script = "python3 -m venv --without-pip --system-site-packages v && v/bin/python -m pytest";
    lab.inside(script).ok().shows("1 passed");
}

/// As the user who runs the tests, since the toolchain may be closed to any other.
#[test]
fn cargo_builds() {
    let Ok(rustc) = Command::new("rustc").args(["--print", "sysroot"]).output() else {
        return skip("rustc is not installed");
    };
    let sysroot = rustc.stdout;
    let path = format!("{}/bin:$PATH", String::from_utf8(sysroot).unwrap().trim());
    for tier in [Tier::FULL, Tier::FULL_ABI_4, Tier::BASIC_ABI_4] {
        let Some(lab) = Lab::in_home(Home::new(), tier) else { continue };
        let build = "cargo init --vcs none --name app && cargo run --offline";
        let script = format!("PATH={path} shx run --sandbox '{build}'");
        lab.bash(&script).ok().prints("Hello, world!\n");
    }
}

fn a_job_has_a_terminal_and_can_make_more(lab: &Lab) {
    let script = "stty size <$(tty); read -p 'name? ' name </dev/tty; echo hi $name >/dev/stdout";
    let mut terminal = lab.call(&["run", "--sandbox", script]).terminal();
    terminal.expect("24 80");
    terminal.expect("name? ");
    terminal.send("you\r");
    terminal.expect("hi you");
    terminal.finish().ok();
    if !lab.lacks("script") {
        lab.inside("script -qec 'tty' /dev/null").ok().shows("/dev/pts/");
    }
}

fn a_repl_keeps_its_state(lab: &Lab) {
    for (language, program, set, write) in [
        ("python", "python3", "x = 6", "open('../home/m', 'w')"),
        ("node", "node", "let x = 6", "require('fs').writeFileSync('../home/m', '')"),
    ] {
        if lab.lacks(program) {
            continue;
        }
        let eval = |code| lab.shx(&["repl", "--sandbox", language, code]);
        eval(set).ok();
        eval(write).exits(1);
        eval("x * 7").ok().prints("42\n");
    }
    assert!(!lab.user_home().join("m").exists());
}

fn a_server_is_seen_and_reached(lab: &Lab) {
    if lab.lacks("node") {
        return;
    }
    lab.write(
        "server.js",
        "require('net').createServer(c => c.end('page')).listen(0, '127.0.0.1')",
    );
    let id = lab.shx(&["run", "--sandbox", "--until-port", "any", "node server.js; :"]).ok().id();
    let job = lab.await_job(&id, |job| job["ports"][0].is_u64());
    let address = format!("127.0.0.1:{}", job["ports"][0]);
    let mut page = String::new();
    TcpStream::connect(&address).unwrap().read_to_string(&mut page).unwrap();
    assert_eq!(page, "page");
    lab.shx(&["kill", &id]).ok();
    assert_eq!(lab.job(&id)["state"], "killed");
}

fn jobs_talk_over_their_own_unix_sockets(lab: &Lab) {
    if lab.lacks("node") || lab.lacks("python3") {
        return;
    }
    let (net, path) = ("require('net')", "process.env.TMPDIR + '/s'");
    let serve =
        format!("{net}.createServer(c => c.end('hi')).listen({path}, () => console.log('up'))");
    lab.shx(&["run", "--sandbox", "--until-output", "up", "node", "-e", &serve]).ok();
    let fetch = format!("{net}.connect({path}).pipe(process.stdout)");
    lab.shx(&["run", "--sandbox", "node", "-e", &fetch]).ok().prints("hi");

    let pool = "import multiprocessing as m\n\
        with m.get_context('forkserver').Pool(2) as pool: print(pool.map(abs, [-1, -2]))";
    lab.shx(&["run", "--sandbox", "python3", "-c", pool]).ok().prints("[1, 2]\n");
}

fn a_restart_is_sandboxed_afresh(lab: &Lab) {
    let id = lab.start(&["--sandbox", "cat ~/.netrc; touch ~/m; echo tried $(ls); cat"]);
    lab.await_output(&id, "tried\n");
    lab.write(lab.user_home().join(".netrc"), "made-up\n");
    lab.write("again", "");
    lab.shx(&["restart", &id]).ok();
    assert!(!lab.await_output(&id, "tried again").contains("made-up"));
    assert!(!lab.user_home().join("m").exists());
}
