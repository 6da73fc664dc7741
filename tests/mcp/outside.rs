//! A whole task through the official SDKs, which `.ci/mcp-clients` installs.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::client::{Answer, Generation};
use crate::support::{Call, Home, Running, eventually};

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mcp/clients")
}

fn installed() -> PathBuf {
    std::env::var_os("SHX_TEST_MCP_CLIENTS").expect("run this through .ci/mcp-clients").into()
}

#[test]
#[ignore = "run by .ci/mcp-clients"]
fn python_sdk() {
    for generation in Generation::BOTH {
        walk(generation, |home| {
            home.program(installed().join("python/bin/python"), &[])
                .arg(sources().join("bridge.py"))
        });
    }
}

#[test]
#[ignore = "run by .ci/mcp-clients"]
fn typescript_sdk() {
    // Node looks for packages beside the script.
    let script = installed().join("typescript/bridge.mjs");
    std::fs::copy(sources().join("bridge.mjs"), &script).unwrap();
    for generation in Generation::BOTH {
        walk(generation, |home| home.program("node", &[]).arg(&script));
    }
}

struct Bridge {
    program: Running,
    /// The last reply, with the questions and the progress that came before it.
    last: Value,
}

impl Bridge {
    fn read(&mut self) -> &mut Value {
        self.last = serde_json::from_str(&self.program.expect("\n")).unwrap();
        &mut self.last
    }

    fn call_within(&mut self, seconds: u32, tool: &str, arguments: Value) -> &mut Value {
        self.program.send(format!(
            "{}\n",
            json!({"name": tool, "arguments": arguments, "seconds": seconds})
        ));
        self.read()
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let reply = self.call_within(120, tool, arguments);
        assert!(reply["result"].is_object(), "{reply}");
        Answer::new(reply["result"].take())
    }

    fn heard(&self, kind: &str) -> String {
        self.last[kind].to_string()
    }
}

fn walk(generation: Generation, bridge: impl Fn(&Home) -> Call) {
    let home = Home::new();
    assert!(!home.lacks("node") && !home.lacks("npm"));
    home.configure("[permissions]\nallow = ['Bash(npm run *)', 'Bash(npm test *)']");
    home.program("cp", &["-r"])
        .arg(sources().join("app/."))
        .arg(installed().join("app/package-lock.json"))
        .arg(".")
        .run()
        .ok();
    home.program("cp", &["-r"])
        .arg(installed().join("npm-cache"))
        .arg(home.user_home().join(".npm"))
        .run()
        .ok();

    let program = bridge(&home).arg(format!("{generation:?}").to_lowercase()).spawn();
    let mut agent = Bridge { program, last: Value::Null };
    let tools = ["bash", "repl", "output", "wait", "send", "kill", "jobs"];
    assert_eq!(*agent.read(), json!({"version": generation.version(), "tools": tools}));

    // No rule allows the install, so the user is asked.
    agent
        .call("bash", json!({"command": "npm ci --offline --no-audit"}))
        .has("exit_code", 0)
        .has("sandboxed", true);
    assert!(agent.heard("questions").contains("npm ci --offline"));

    let dev = "npm run dev -- --host 127.0.0.1 --port 0";
    agent.call("bash", json!({"command": dev, "name": "web", "run_in_background": true})).ok();
    assert_eq!(agent.heard("questions"), "[]");
    let ready =
        agent.call("wait", json!({"job": "web", "until_port": "any", "until_output": "Local:"}));
    let address = ("127.0.0.1", ready["ports"][0].as_u64().unwrap() as u16);
    ready.says(&format!("http://127.0.0.1:{}", address.1));
    assert!(fetch(address).contains("Hello from the app"));

    let suite = json!({
        "command": "npm test -- --reporter=verbose", "workdir": home.project(), "timeout": 2500,
        "description": "Run test suite",
    });
    let tests = agent.call("bash", suite).ok().has("promoted", true)["id"].clone();
    assert!(agent.heard("progress").contains("Run test suite"));
    home.write("go", "");
    agent.call("wait", json!({"job": tests})).ok().has("exit_code", 1).says("the sum is wrong");
    agent
        .call("output", json!({"job": tests, "grep": "^suite"}))
        .prints("suite started with --reporter=verbose\n");

    let prompt = json!({"command": "read -p 'Deploy? ' reply; echo chose $reply", "pty": true});
    let asking = agent.call("bash", prompt).says("Deploy?").has("waiting_for_input", true).id();
    agent.call("send", json!({"job": asking, "text": "no"})).says("chose no");

    agent
        .call(
            "repl",
            json!({"language": "node", "code": "const { version } = await import('vite')"}),
        )
        .ok();
    agent.call("repl", json!({"language": "node", "code": "version"})).says("'8.");

    // The SDK's own timeout must not cost the job.
    let slow = agent.call_within(1, "bash", json!({"command": "tail -f go", "name": "slow"}));
    assert!(slow["error"].as_str().unwrap().contains("timed out"), "{slow}");
    eventually("it is promoted", || {
        home.shx(&["show", "--json", "slow"]).stdout.contains("\"background\":true")
    });
    agent.call("jobs", json!({})).says("(web) is running").says("(slow) is running");

    agent.call("kill", json!({"job": "web"})).ok().has("state", "killed");
    TcpStream::connect(address).unwrap_err();
    agent.call("output", json!({"job": 999})).fails("there is no job 999");
    agent.program.close_stdin();
    agent.program.finish().ok();
}

fn fetch(address: (&str, u16)) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
    let mut page = String::new();
    stream.read_to_string(&mut page).unwrap();
    page
}
