//! Each mistake gets an error that names it, and the server carries on.

use serde_json::json;

use crate::support::Home;

#[test]
fn bad_arguments_are_named() {
    let home = Home::trusting();
    let file = home.write("file", "");
    let mut client = home.mcp();
    for (tool, arguments, expected) in [
        ("bash", json!({}), "bash needs `command`"),
        ("bash", json!({"cmd": "ls"}), "no parameter `cmd`; it takes command, timeout"),
        ("bash", json!({"command": ["ls"]}), "`command` must be a string"),
        ("bash", json!({"command": " "}), "`command` is empty"),
        ("bash", json!({"command": "echo a\0b"}), "zero byte"),
        ("bash", json!({"command": "ls", "timeout": "30s"}), "milliseconds"),
        ("bash", json!({"command": "ls", "timeout": -1}), "milliseconds"),
        ("bash", json!({"command": "ls", "pty": "yes"}), "`pty` must be true or false"),
        ("bash", json!({"command": "ls", "workdir": "src"}), "`workdir` must be an absolute path"),
        ("bash", json!({"command": "ls", "workdir": "/no/such"}), "/no/such"),
        ("bash", json!({"command": "ls", "workdir": file}), "ot a directory"),
        ("bash", json!({"command": "ls", "name": "7"}), "`name`: "),
        ("bash", json!({"command": "ls", "until_port": 70000}), "`until_port`: a port is"),
        ("bash", json!({"command": "ls", "until_output": "("}), "not a valid regular expression"),
        ("output", json!({"job": 99}), "there is no job 99; the jobs tool"),
        ("wait", json!({"job": "a b"}), "id or name"),
        ("kill", json!({"job": 1.5}), "`job` must be"),
        ("send", json!({"job": 1}), "needs `text`, `keys` or `eof`"),
        ("send", json!({"job": 1, "keys": "Enter"}), "an array of strings"),
        ("send", json!({"job": 1, "keys": ["Entre"]}), "Entre"),
        ("repl", json!({"language": "ruby", "code": "1"}), "one of python, node"),
        ("jobs", json!({"all": true}), "it takes none"),
    ] {
        client.call(tool, arguments).fails(expected);
    }
    assert!(home.jobs().is_empty());
}

#[test]
fn unused_parameters_may_be_null_or_empty() {
    let home = Home::trusting();
    let arguments = json!({
        "command": "echo hi", "timeout": 60000.0, "description": null, "workdir": "", "name": "",
        "until_output": "", "until_port": null, "deadline": 0, "pty": false,
    });
    home.mcp().call("bash", arguments).prints("hi\n").has("exit_code", 0);
}

#[test]
fn bad_messages_leave_the_server_working() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let unknown = client.ask("tools/call", json!({"name": "shell"}));
    assert!(unknown["error"]["message"].as_str().unwrap().contains("the tools are bash"));
    assert!(
        client.ask("tools/call", json!({"name": "bash", "arguments": "ls"}))["error"].is_object()
    );
    assert_eq!(client.ask("no/such", json!({}))["error"]["code"], -32601);

    client.server.send(b"{not json\n\xff\xfe\n\n");
    client.server.send("[1, 2]\n");
    client.receive(|message| message["error"]["code"] == -32600);

    let huge = client.begin("bash", json!({"command": "x".repeat(17 << 20)}));
    assert!(client.response(huge)["error"].is_object());
    client.bash(&"true\n".repeat(2_000_000)).fails("");
    client.bash("echo on").prints("on\n");
}

#[test]
fn broken_settings_are_reported_and_jobs_can_still_be_stopped() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let job = client.start("sleep 90");
    home.configure("nonsense = 1");
    client.bash("true").fails("config.toml, line 1");
    client.call("wait", json!({"job": job, "timeout": 1})).ok();
    client.call("kill", json!({"job": job})).ok().has("state", "killed");
}
