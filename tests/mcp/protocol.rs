//! The greeting, the definitions, parallel calls and progress.

use serde_json::json;

use super::client::{Client, Generation};
use crate::support::Home;

#[test]
fn both_generations_are_served() {
    let home = Home::trusting();
    for generation in Generation::BOTH {
        let mut client = Client::connect(home.call(&["mcp"]), generation, json!({}));
        assert!(client.greeting.to_string().contains(generation.version()), "{}", client.greeting);
        assert!(client.greeting["capabilities"]["tools"].is_object());
        client.bash("echo hi").prints("hi\n");
        client.server.close_stdin();
        client.server.finish().ok().quiet();
    }
}

#[test]
fn the_definitions_are_short_and_their_hints_true() {
    let home = Home::new();
    let listing = home.mcp().ask("tools/list", json!({}));
    let tools = listing["result"]["tools"].as_array().unwrap();
    let reads = |tool: &serde_json::Value| tool["annotations"]["readOnlyHint"] == true;
    let hints: Vec<_> =
        tools.iter().map(|tool| (tool["name"].as_str().unwrap(), reads(tool))).collect();
    assert_eq!(
        hints,
        [
            ("bash", false),
            ("repl", false),
            ("output", true),
            ("wait", true),
            ("send", false),
            ("kill", false),
            ("jobs", true)
        ]
    );
    assert_eq!(tools[0]["inputSchema"]["properties"]["timeout"]["default"], 120_000);
    // 1,500 tokens, at a cautious 3.4 characters a token.
    let length = json!(tools).to_string().len();
    assert!(length < 5100, "{length} characters");
    assert_eq!(home.shx(&["daemon", "status", "--json"]).json()["running"], false);
}

#[test]
fn a_hundred_calls_run_at_once_and_none_is_mixed_up() {
    let home = Home::trusting();
    let (mut client, gate) = (home.mcp(), home.gate());
    let command = |n| json!({"command": format!("echo {n}; {gate}; exit {n}")});
    let calls: Vec<_> = (0..100).map(|n| client.begin("bash", command(n))).collect();
    crate::support::eventually("all are running", || home.jobs().len() == 100);
    gate.release();
    for (n, call) in calls.into_iter().enumerate().rev() {
        client.finish(call).prints(&format!("{n}\n")).has("exit_code", n);
    }
}

#[test]
fn a_long_call_sends_progress_with_its_description() {
    let home = Home::trusting();
    for generation in Generation::BOTH {
        let mut client = Client::connect(home.call(&["mcp"]), generation, json!({}));
        let gate = home.gate();
        let arguments = json!({"command": gate.to_string(), "description": "Run test suite"});
        let params =
            json!({"name": "bash", "arguments": arguments, "_meta": {"progressToken": "t"}});
        let call = client.request("tools/call", params);
        let [first, second] = [(); 2].map(|()| {
            client.receive(|message| message["method"] == "notifications/progress")["params"].take()
        });
        assert_eq!(first["progressToken"], "t");
        assert!(first["message"].as_str().unwrap().starts_with("Run test suite"));
        assert!(first["progress"].as_f64() < second["progress"].as_f64());
        gate.release();
        client.finish(call).has("exit_code", 0);
    }
}

#[test]
fn a_client_that_never_speaks_is_no_error() {
    Home::new().shx(&["mcp"]).ok().prints("").quiet();
}

#[test]
fn a_call_outlasts_the_supervisor() {
    let home = Home::trusting();
    let (mut client, gate) = (home.mcp(), home.gate());
    let call = client
        .begin("bash", json!({"command": format!("echo a; {gate}; echo b; exit 4"), "name": "x"}));
    crate::support::eventually("it has printed", || home.shx(&["tail", "x"]).stdout == "a\n");
    home.supervisor().kill();
    gate.release();
    client.finish(call).prints("a\nb\n").has("exit_code", 4);

    // The connection that the server keeps for its next call is now dead too.
    let job = client.start("cat");
    home.shx(&["daemon", "restart"]).ok();
    client.call("send", json!({"job": job, "text": "once", "eof": true})).ok();
    home.shx(&["wait", &job]).ok();
    assert_eq!(home.output(&job), "once\n");
}
