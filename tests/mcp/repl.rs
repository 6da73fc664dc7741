//! The `repl` tool.

use serde_json::{Value, json};

use crate::support::{Home, eventually};

fn python(code: &str) -> Value {
    json!({"language": "python", "code": code})
}

fn action(action: &str) -> Value {
    json!({"language": "python", "action": action})
}

#[test]
fn state_lasts_between_calls_and_servers_but_is_not_the_users() {
    let home = Home::trusting();
    if home.lacks("python3") {
        return;
    }
    let mut client = home.mcp();
    client.call("repl", python("x = 20")).ok().says("no output");
    let answer = home.mcp().call("repl", python("print('a', end=''); x + 1")).has("value", "21");
    assert_eq!(answer.text, "a\n21");
    client.call("repl", python("1 / 0")).ok().says("ZeroDivisionError");
    client
        .call("repl", json!({"language": "python", "name": "other", "code": "x"}))
        .says("NameError");
    home.shx(&["repl", "python", "x"]).exits(1);
    client.call("repl", action("reset")).ok().says("cleared");
    client.call("repl", python("x")).says("NameError");
}

#[test]
fn node_awaits_at_the_top_level() {
    let home = Home::trusting();
    if home.lacks("node") {
        return;
    }
    home.mcp()
        .call("repl", json!({"language": "node", "code": "await Promise.resolve(2)"}))
        .has("value", "2");
}

#[test]
fn slow_code_carries_on_and_can_be_collected_or_interrupted() {
    let home = Home::trusting();
    if home.lacks("python3") {
        return;
    }
    let (mut client, gate) = (home.mcp(), home.gate());
    client.call("repl", python("import os, time")).ok();
    let slowly = |code: &str| json!({"language": "python", "code": code, "timeout": 100});
    client
        .call("repl", slowly(&format!("os.system({:?}); 42", gate.to_string())))
        .has("promoted", true)
        .says("action=wait");
    gate.release();
    client.call("repl", action("wait")).has("value", "42");

    client.call("repl", slowly("open('began', 'w'); time.sleep(90)")).has("promoted", true);
    eventually("it has begun", || home.path("began").exists());
    client.call("repl", action("interrupt")).ok().says("KeyboardInterrupt");
    client.call("repl", action("wait")).says("no code is running");
}

#[test]
fn cancelling_interrupts_the_code_and_keeps_the_state() {
    let home = Home::trusting();
    if home.lacks("python3") {
        return;
    }
    let mut client = home.mcp();
    let call =
        client.begin("repl", python("import time; x = 1; open('began', 'w'); time.sleep(900)"));
    eventually("it has begun", || home.path("began").exists());
    client.cancel(call, None);
    client.call("repl", python("x")).has("value", "1");
}

#[test]
fn a_death_is_reported() {
    let home = Home::trusting();
    if home.lacks("python3") {
        return;
    }
    let mut client = home.mcp();
    client.call("repl", python("import os; os._exit(3)")).has("state_lost", true).says("status 3");
    client.call("repl", python("1")).has("value", "1").says("state was lost");
}

#[test]
fn code_and_action_must_agree() {
    let home = Home::trusting();
    let mut client = home.mcp();
    client.call("repl", json!({"language": "python"})).fails("needs `code`");
    client
        .call("repl", json!({"language": "python", "action": "reset", "code": "1"}))
        .fails("two calls");
}
