//! The `bash` tool.

use serde_json::json;

use super::client::{Client, Generation};
use crate::support::Home;

#[test]
fn a_failed_command_is_a_result_with_combined_output() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let answer = client.bash("echo a; echo b >&2; printf c; exit 3").prints("a\nb\nc");
    assert_eq!(answer.text, format!("a\nb\nc\n[job {} exited with code 3]", answer.id()));
    answer.has("exit_code", 3).has("state", "exited").has("promoted", false);
    client.bash("no-such-program").ok().has("exit_code", 127).says("no-such-program");
    client.bash("kill -SEGV $$").ok().says("died of SIGSEGV");
}

#[test]
fn each_call_is_a_fresh_unattended_shell() {
    let home = Home::trusting();
    let mut client =
        Client::connect(home.call(&["mcp"]).env("PAGER", "less"), Generation::Handshake, json!({}));
    client.bash("cd /; export X=1").ok();
    let expected = format!("{} unset cat cat 0\n", home.project().display());
    client
        .bash("cat; echo $PWD ${X-unset} $PAGER $GIT_PAGER $GIT_TERMINAL_PROMPT")
        .prints(&expected);
}

#[test]
fn it_runs_in_the_workdir_and_shows_its_description() {
    let home = Home::trusting();
    let dir = home.mkdir("a b");
    let arguments =
        json!({"command": "pwd", "workdir": dir, "timeout": 60000, "description": "Where"});
    let answer = home.mcp().call("bash", arguments).prints(&format!("{}\n", dir.display()));
    assert_eq!(home.job(&answer.id())["description"], "Where");
}

#[test]
fn the_server_can_be_pointed_at_a_project() {
    let home = Home::trusting();
    let dir = home.mkdir("elsewhere");
    let mut client =
        Client::connect(home.call(&["mcp", "-C", "elsewhere"]), Generation::Handshake, json!({}));
    client.bash("pwd").prints(&format!("{}\n", dir.display())).has("project", dir.to_str());
}

#[test]
fn at_its_timeout_a_command_is_promoted_and_nothing_is_lost_or_repeated() {
    let home = Home::trusting();
    let (mut client, gate) = (home.mcp(), home.gate());
    let command = format!("echo a; {gate}; echo b; exit 7");
    let first = client.call("bash", json!({"command": command, "timeout": 300})).ok();
    let id = first.id();
    let first =
        first.has("promoted", true).has("state", "running").says(&format!("wait(job={id})"));
    gate.release();
    let second = client.call("wait", json!({"job": id})).has("exit_code", 7);
    assert_eq!([first.output(), second.output()].concat(), "a\nb\n");
}

#[test]
fn a_sleep_and_a_deadline_end_in_a_kill() {
    let home = Home::trusting();
    let mut client = home.mcp();
    for arguments in [
        json!({"command": "sleep 90", "timeout": 100}),
        json!({"command": "true; sleep 90", "deadline": 100}),
    ] {
        client
            .call("bash", arguments)
            .ok()
            .has("state", "timed_out")
            .has("promoted", false)
            .says("killed")
            .omits("--");
    }
}

#[test]
fn a_timeout_is_clamped_to_the_setting_as_it_now_stands() {
    let home = Home::trusting();
    let mut client = home.mcp();
    client
        .call("bash", json!({"command": "true", "timeout": u64::MAX}))
        .says("clamped to the maximum, 600000 ms");
    client.call("bash", json!({"command": "true", "timeout": 600_000})).omits("clamped");
    let settings = home.read(home.shx_home().join("config.toml"));
    home.configure(&format!("{settings}\n[limits]\nmax_timeout = '200ms'"));
    for timeout in [0, 90_000] {
        let arguments = json!({"command": "true; sleep 90", "timeout": timeout});
        client.call("bash", arguments).has("promoted", true).says("200 ms");
    }
}

#[test]
fn the_servers_timeout_is_the_default_and_the_most() {
    let home = Home::trusting();
    let mut client =
        Client::connect(home.call(&["mcp", "-t", "200ms"]), Generation::Handshake, json!({}));
    let job = client.bash("true; sleep 90").has("promoted", true).omits("clamped").id();
    client
        .call("wait", json!({"job": job, "timeout": 90_000}))
        .has("state", "running")
        .says("clamped");
}

#[test]
fn it_returns_once_ready_or_says_why_not() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let until =
        |command, timeout| json!({"command": command, "until_output": "^up$", "timeout": timeout});
    client
        .call("bash", until("echo up; exec sleep 90", 60_000))
        .prints("up\n")
        .has("ready", true)
        .says("is ready");
    client
        .call("bash", until("echo down; exit 2", 60_000))
        .prints("down\n")
        .says("ended before it was ready");

    let gate = home.gate();
    let late = format!("{gate}; echo up; exec sleep 90");
    let job = client.call("bash", until(&late, 100)).has("ready", false).says("not ready").id();
    gate.release();
    client.call("wait", json!({"job": job, "until_output": "up"})).prints("up\n").says("is ready");
}

#[test]
fn a_server_is_reported_with_its_port_and_reused_by_name() {
    let home = Home::trusting();
    if home.lacks("python3") {
        return;
    }
    let mut client = home.mcp();
    let web = json!({"command": "python3 -m http.server -b 127.0.0.1 0", "name": "web", "until_port": "any"});
    let first = client.call("bash", web.clone()).ok();
    let port = first["ports"][0].as_u64().unwrap() as u16;
    let id = first.says(&format!("listening on port {port}")).id();
    assert_eq!(client.call("bash", web).ok().says("reused").id(), id);
    client.call("bash", json!({"command": "true", "name": "web"})).fails("kill it first");
    let rival = client.bash(&format!("python3 -m http.server -b 127.0.0.1 {port}"));
    rival.has("exit_code", 1).says(&format!("kill(job={id}) frees it"));
    client.call("wait", json!({"job": "web", "until_port": port})).says("is ready");
    client.call("kill", json!({"job": "web"})).ok().has("state", "killed");
    std::net::TcpStream::connect(("127.0.0.1", port)).unwrap_err();
}

#[test]
fn processes_left_behind_are_reported() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let job = client.bash("sleep 90 & echo hi").prints("hi\n").says("still running").id();
    client.call("kill", json!({"job": job})).ok().omits("still running");
    assert!(home.processes_running("sleep 90").is_empty());
}
