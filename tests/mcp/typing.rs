//! Prompts, and the `send` tool.

use serde_json::json;

use crate::support::Home;

#[test]
fn a_prompt_ends_the_call_and_can_be_answered() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let command =
        "read -p 'Name? ' name; read -sp 'Password? ' secret; echo; echo hello $name ${#secret}";
    let asked = client.call("bash", json!({"command": command, "pty": true, "timeout": 600_000}));
    let job = asked.id();
    asked.ok().says("Name?").has("waiting_for_input", true).says(&format!("send(job={job}"));
    client.call("send", json!({"job": job, "text": "Ada"})).ok().says("Password?").omits("Name?");
    client.call("output", json!({"job": job, "screen": true})).says("Name? Ada\nPassword?");
    client
        .call("send", json!({"job": job, "text": "hunter2"}))
        .says("hello Ada 7")
        .omits("hunter2");
}

#[test]
fn text_keys_and_the_end_of_input_arrive_as_described() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let job = client.start("cat");
    for mut arguments in [
        json!({"text": "a"}),
        json!({"text": "b\n"}),
        json!({"text": ""}),
        json!({"text": "c", "keys": ["Tab", "d"]}),
        json!({"eof": true}),
    ] {
        arguments["job"] = job.clone().into();
        client.call("send", arguments).ok();
    }
    home.shx(&["wait", &job]).ok();
    assert_eq!(home.output(&job), "a\nb\n\nc\td");
    client.call("send", json!({"job": job, "text": "late"})).fails(&job);
}

#[test]
fn ctrl_c_reaches_a_job_on_a_terminal() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let job = client
        .call(
            "bash",
            json!({"command": "echo up; exec sleep 90", "pty": true, "until_output": "up"}),
        )
        .id();
    client.call("send", json!({"job": job, "keys": ["C-c"]})).ok();
    client.call("wait", json!({"job": job})).says("SIGINT");
}

#[test]
fn a_job_with_no_input_says_how_to_get_one() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let job = client.call("bash", json!({"command": "true; sleep 90", "timeout": 1})).id();
    client.call("send", json!({"job": job, "text": "x"})).fails("run_in_background").omits("--");
}
