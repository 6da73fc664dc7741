//! Rules, questions and the sandbox.

use serde_json::{Value, json};

use super::client::{Answer, Client, Generation};
use crate::support::{Home, skip};

fn strict_home() -> Home {
    let home = Home::new();
    home.configure("[permissions]\nallow = ['Bash(bash)']\ndeny = ['Bash(rmdir *)']\n[sandbox]\nenabled = false");
    home
}

fn asking(home: &Home, generation: Generation) -> Client {
    Client::connect(home.call(&["mcp"]), generation, json!({"elicitation": {}}))
}

/// Makes a call that raises a question, and replies with what `decide` makes of its text.
fn call_and_reply(
    client: &mut Client,
    (tool, arguments): (&str, Value),
    decide: impl FnOnce(&str) -> &'static str,
) -> Answer {
    let call = client.begin(tool, arguments.clone());
    let message = client
        .receive(|message| message["id"] == call || message["method"] == "elicitation/create");
    let reply = |question: &Value| json!({"action": decide(question["params"]["message"].as_str().unwrap())});
    if message["method"].is_string() {
        client.send(json!({"id": message["id"], "result": reply(&message)}));
        return client.finish(call);
    }
    let result = &message["result"];
    assert_eq!(result["resultType"], "input_required", "{message}");
    let (key, question) = result["inputRequests"].as_object().unwrap().iter().next().unwrap();
    let again = json!({
        "name": tool, "arguments": arguments,
        "requestState": result["requestState"], "inputResponses": {key: reply(question)},
    });
    let call = client.request("tools/call", again.clone());
    let answer = client.finish(call);
    assert!(client.ask("tools/call", again)["error"].is_object(), "a reply counted twice");
    answer
}

fn touch() -> (&'static str, Value) {
    ("bash", json!({"command": "touch m; echo done"}))
}

#[test]
fn a_yes_runs_the_command_and_a_no_does_not() {
    for generation in Generation::BOTH {
        let home = strict_home();
        let mut client = asking(&home, generation);
        call_and_reply(&mut client, touch(), |_| "decline").fails("declined");
        let answer = call_and_reply(&mut client, touch(), |question| {
            assert!(
                question.contains("touch m; echo done") && question.contains("without the sandbox")
            );
            assert!(!home.path("m").exists());
            "accept"
        });
        answer.prints("done\n").has("exit_code", 0).omits("meanwhile");
        assert!(home.path("m").exists());
    }
}

#[test]
fn an_approved_job_keeps_its_options() {
    let home = strict_home();
    let mut client = asking(&home, Generation::Handshake);
    let until = json!({"command": "touch m; echo up; sleep 90", "until_output": "up"});
    call_and_reply(&mut client, ("bash", until), |_| "accept").prints("up\n").has("ready", true);
    let background = json!({"command": "touch m; sleep 90", "run_in_background": true});
    call_and_reply(&mut client, ("bash", background), |_| "accept").ok().has("state", "running");
}

#[test]
fn a_question_hides_nothing() {
    let home = strict_home();
    let sly = json!({"command": "touch m #\r\x1b[2Kls\ntouch n"});
    call_and_reply(&mut asking(&home, Generation::Handshake), ("bash", sly), |question| {
        assert!(!question.contains(['\r', '\x1b']) && question.contains("touch n"), "{question:?}");
        "decline"
    });
}

#[test]
fn without_an_answer_the_job_waits_for_a_person() {
    let home = strict_home();
    let mut client = asking(&home, Generation::Handshake);
    let dismissed = call_and_reply(&mut client, touch(), |_| "cancel");
    let unasked = home.mcp().call(touch().0, touch().1);
    assert!(!home.path("m").exists());
    for answer in [dismissed, unasked] {
        let job = answer.id();
        answer.fails(&format!("shx approve {job}")).has("state", "pending");
        let call = client.begin("wait", json!({"job": job}));
        home.shx(&["approve", &job]).ok();
        client.finish(call).prints("done\n");
    }
}

#[test]
fn a_decision_at_a_terminal_stands() {
    let home = strict_home();
    let mut client = asking(&home, Generation::Handshake);
    let decide = |verb, reply| {
        let job = home.jobs().pop().unwrap()["id"].to_string();
        home.shx(&[verb, &job]).ok();
        reply
    };
    call_and_reply(&mut client, touch(), |_| decide("reject", "accept")).fails("");
    assert!(!home.path("m").exists());
    call_and_reply(&mut client, touch(), |_| decide("approve", "accept")).prints("done\n");
}

#[test]
fn cancelling_a_call_withdraws_its_question_and_its_job() {
    let home = strict_home();
    let mut client = asking(&home, Generation::Handshake);
    let call = client.begin("bash", json!({"command": "touch m", "name": "x"}));
    let question = client.receive(|message| message["method"] == "elicitation/create");
    client.cancel(call, None);
    client.receive(|message| message["params"]["requestId"] == question["id"]);
    home.await_state("x", "killed");
    assert!(!home.path("m").exists());
}

#[test]
fn what_is_read_only_or_denied_is_never_asked_about() {
    let home = strict_home();
    let mut client = asking(&home, Generation::Handshake);
    client.bash("echo hi").prints("hi\n");
    client.bash("echo $(rmdir none)").fails("rmdir");
}

#[test]
fn typing_to_a_shell_is_asked_about_too() {
    for generation in Generation::BOTH {
        let home = strict_home();
        let mut client = asking(&home, generation);
        let job = client.start("bash");
        let send = |file| ("send", json!({"job": job, "text": format!("touch {file}; echo made")}));
        home.mcp().call("send", send("unasked").1).fails("approv");
        call_and_reply(&mut client, send("declined"), |_| "decline").fails("declined");
        call_and_reply(&mut client, send("accepted"), |question| {
            assert!(question.contains("touch accepted"));
            "accept"
        });
        home.await_output(&job, "made");
        assert_eq!(
            ["unasked", "declined", "accepted"].map(|file| home.path(file).exists()),
            [false, false, true]
        );
    }
}

#[test]
fn the_sandbox_is_on_explains_itself_and_is_left_only_by_asking() {
    let home = Home::new();
    home.configure("[permissions]\nallow = ['Bash(touch *)']");
    if home.shx(&["run", "--sandbox", "true"]).code != 0 {
        return skip("this system cannot enforce the sandbox");
    }
    let mut client = asking(&home, Generation::Handshake);
    let outside = home.user_home().join("m");
    let command = format!("touch {}", outside.display());
    client.bash("touch inside").ok().has("exit_code", 0).has("sandboxed", true);
    client.bash(&command).has("exit_code", 1).says("disable_sandbox").omits("--no-sandbox");
    assert!(!outside.exists());
    let unconfined = ("bash", json!({"command": command, "disable_sandbox": true}));
    call_and_reply(&mut client, unconfined, |_| "accept")
        .has("exit_code", 0)
        .has("sandboxed", false);
    assert!(outside.exists());
}

#[test]
fn repl_code_is_asked_about_or_approved_at_a_terminal() {
    let home = strict_home();
    if home.lacks("python3") {
        return;
    }
    let code = |code| json!({"language": "python", "code": code});
    let mut client = asking(&home, Generation::Handshake);
    let answer = call_and_reply(&mut client, ("repl", code("x = 6 * 7")), |question| {
        assert!(question.contains("x = 6 * 7"), "{question}");
        "accept"
    });
    answer.ok();

    let mut unable = home.mcp();
    let refusal = unable.call("repl", code("x")).fails("shx approve ").text;
    let number = refusal.split("shx approve ").nth(1).unwrap().split('`').next().unwrap();
    home.shx(&["approve", number]).ok();
    unable.call("repl", code("x")).has("value", "42");
}
