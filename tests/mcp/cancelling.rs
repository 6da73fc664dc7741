//! What becomes of a job when its call is given up.

use serde_json::json;

use super::client::Client;
use crate::support::{Home, Signal, eventually};

/// Begins a call whose job, `x`, has printed and will not end.
fn begin(home: &Home, client: &mut Client, mut arguments: serde_json::Value) -> u64 {
    arguments["command"] = "echo up; sleep 90".into();
    arguments["name"] = "x".into();
    let call = client.begin("bash", arguments);
    home.await_process("sleep 90");
    call
}

#[test]
fn cancelling_stops_the_command() {
    let home = Home::trusting();
    let mut client = home.mcp();
    for (arguments, reason) in [
        (json!({}), None),
        (json!({"pty": true}), Some("AbortError: The operation was aborted")),
        (json!({"until_output": "never"}), Some("caller cancelled")),
    ] {
        let call = begin(&home, &mut client, arguments);
        client.cancel(call, reason);
        home.await_state("x", "killed");
        assert!(home.processes_running("sleep 90").is_empty());
    }
    client.bash("echo on").prints("on\n");
}

#[test]
fn the_clients_own_timeout_promotes_and_the_next_result_names_the_job() {
    for reason in
        ["timed out after 60s", "McpError: MCP error -32001: Request timed out", "Request timeout"]
    {
        let home = Home::trusting();
        let mut client = home.mcp();
        let call = begin(&home, &mut client, json!({}));
        client.cancel(call, Some(reason));
        eventually("the job is named", || client.bash("true").text.contains("(x) is running"));
        assert_eq!(home.job("x")["background"], true);
        client.call("output", json!({"job": "x"})).prints("up\n").omits("earlier call");
    }
}

#[test]
fn a_closed_connection_promotes() {
    let endings: [fn(&mut Client); 3] = [
        |client| client.server.close_stdin(),
        |client| client.server.signal(Signal::TERM),
        |client| client.server.signal(Signal::KILL),
    ];
    for end in endings {
        let home = Home::trusting();
        let mut client = home.mcp();
        begin(&home, &mut client, json!({}));
        end(&mut client);
        eventually("the server has gone", || !client.server.is_running());
        assert_eq!(home.await_job("x", |job| job["background"] == true)["state"], "running");
    }
}

#[test]
fn cancelling_a_wait_or_a_reuse_leaves_the_job_and_its_output() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let arguments = json!({"command": "echo up; sleep 90", "name": "x", "until_output": "never"});
    let owner = client.begin("bash", arguments.clone());
    home.await_process("sleep 90");
    for (tool, arguments) in [("wait", json!({"job": "x"})), ("bash", arguments)] {
        let params =
            json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": tool}});
        let call = client.request("tools/call", params);
        client.receive(|message| message["params"]["progressToken"] == tool);
        client.cancel(call, None);
    }
    client.call("wait", json!({"job": "x", "timeout": 300})).prints("up\n").has("state", "running");
    client.cancel(owner, None);
    home.await_state("x", "killed");
}
