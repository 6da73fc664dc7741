//! The least MCP client, so that the time measured is the server's.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::process::Process;
use super::tool::Tool;

pub struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    /// Returns once the server has listed its tools.
    pub fn connect(shx: &Tool) -> Self {
        let mut server =
            shx.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, replies, last_id: 0 };
        let info = json!({"name": "bench", "version": "0"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
        client.request("initialize", hello);
        client.reply();
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client.request("tools/list", json!({}));
        assert_eq!(client.reply().1["tools"][0]["name"], "bash");
        client
    }

    pub fn server(&self) -> Process {
        Process::new(self.server.id())
    }

    /// Calls `bash` and does not wait. Returns the request's id.
    pub fn start(&mut self, command: &str) -> u64 {
        self.request("tools/call", json!({"name": "bash", "arguments": {"command": command}}))
    }

    /// Calls `bash`. Returns the time taken and the result.
    pub fn bash(&mut self, command: &str) -> (Duration, Value) {
        let start = Instant::now();
        self.start(command);
        let (_, result) = self.reply();
        (start.elapsed(), result)
    }

    /// The next result, with its request's id.
    pub fn reply(&mut self) -> (u64, Value) {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        let mut reply: Value = serde_json::from_str(&line).unwrap();
        assert!(reply["result"].is_object(), "{line}");
        (reply["id"].as_u64().unwrap(), reply["result"].take())
    }

    fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    fn send(&mut self, message: Value) {
        self.server.stdin.as_ref().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Closes the server's stdin first.
        self.server.wait().unwrap();
    }
}
