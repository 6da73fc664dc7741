//! An MCP client that hides nothing of the wire.

use std::collections::VecDeque;
use std::ops::Index;

use serde_json::{Value, json};

use crate::support::{Call, Home, Running};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generation {
    Handshake,
    Stateless,
}

impl Generation {
    pub const BOTH: [Self; 2] = [Self::Handshake, Self::Stateless];

    pub fn version(self) -> &'static str {
        match self {
            Self::Handshake => "2025-11-25",
            Self::Stateless => "2026-07-28",
        }
    }
}

impl Home {
    /// A home where agents may run anything, with no sandbox.
    pub fn trusting() -> Self {
        Self::trusting_with("")
    }

    pub fn trusting_with(settings: &str) -> Self {
        let home = Self::new();
        home.configure(&format!(
            "[permissions]\nmode = 'bypass'\n[sandbox]\nenabled = false\n{settings}"
        ));
        home
    }

    pub fn mcp(&self) -> Client {
        Client::connect(self.call(&["mcp"]), Generation::Handshake, json!({}))
    }
}

pub struct Client {
    pub server: Running,
    /// The result of `initialize` or `server/discover`.
    pub greeting: Value,
    /// What the stateless generation puts in every request.
    meta: Value,
    unclaimed: VecDeque<Value>,
    last_id: u64,
}

impl Client {
    pub fn connect(server: Call, generation: Generation, capabilities: Value) -> Self {
        let (server, unclaimed) = (server.spawn(), VecDeque::new());
        let mut client =
            Self { server, greeting: Value::Null, meta: json!({}), unclaimed, last_id: 0 };
        let (version, info) = (generation.version(), json!({"name": "test", "version": "0"}));
        if generation == Generation::Handshake {
            let hello = json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": info});
            client.greeting = client.ask("initialize", hello)["result"].take();
            client.send(json!({"method": "notifications/initialized"}));
        } else {
            client.meta = json!({
                "io.modelcontextprotocol/protocolVersion": version,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
                "io.modelcontextprotocol/clientInfo": info,
            });
            client.greeting = client.ask("server/discover", json!({}))["result"].take();
        }
        client
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.server.send(format!("{message}\n"));
    }

    /// Sends a request, and returns its id.
    pub fn request(&mut self, method: &str, mut params: Value) -> u64 {
        for (key, value) in self.meta.as_object().unwrap() {
            params["_meta"][key] = value.clone();
        }
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    /// The first message that satisfies `wanted`. Every line on stdout must be protocol.
    #[track_caller]
    pub fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.unclaimed.iter().position(&wanted) {
                return self.unclaimed.remove(at).unwrap();
            }
            let message: Value = serde_json::from_str(&self.server.expect("\n")).unwrap();
            assert_eq!(message["jsonrpc"], "2.0");
            self.unclaimed.push_back(message);
        }
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.receive(|message| message["id"] == id && message.get("method").is_none())
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        self.response(id)
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    #[track_caller]
    pub fn finish(&mut self, id: u64) -> Answer {
        let mut response = self.response(id);
        assert!(response["result"].is_object(), "{response}");
        Answer::new(response["result"].take())
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let id = self.begin(tool, arguments);
        self.finish(id)
    }

    #[track_caller]
    pub fn bash(&mut self, command: &str) -> Answer {
        self.call("bash", json!({"command": command}))
    }

    /// Starts a background job, and returns its id.
    #[track_caller]
    pub fn start(&mut self, command: &str) -> String {
        self.call("bash", json!({"command": command, "run_in_background": true})).ok().id()
    }

    pub fn cancel(&mut self, id: u64, reason: Option<&str>) {
        self.send(json!({"method": "notifications/cancelled", "params": {"requestId": id, "reason": reason}}));
    }
}

/// A tool's result. Indexing reads its structured content.
#[derive(Debug)]
pub struct Answer {
    pub text: String,
    pub fields: Value,
    is_error: bool,
}

impl Answer {
    /// Checks that a client which shows only the text loses nothing.
    #[track_caller]
    pub fn new(mut result: Value) -> Self {
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        let fields = result["structuredContent"].take();
        let notes = fields["notes"].as_array().unwrap().iter();
        for part in notes.chain(["output", "error", "value"].map(|name| &fields[name])) {
            assert!(text.contains(part.as_str().unwrap_or_default()), "{part} is not in {text:?}");
        }
        Self { text, fields, is_error: result["isError"] == true }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(!self.is_error, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn fails(self, text: &str) -> Self {
        assert!(self.is_error, "{self:#?}");
        self.says(text)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.text.contains(text), "{text:?} is in {self:#?}");
        self
    }

    #[track_caller]
    pub fn has(self, field: &str, value: impl Into<Value>) -> Self {
        assert_eq!(self[field], value.into(), "`{field}` of {self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, output: &str) -> Self {
        self.ok().has("output", output)
    }

    pub fn output(&self) -> &str {
        self["output"].as_str().unwrap()
    }

    pub fn id(&self) -> String {
        self["id"].as_u64().unwrap().to_string()
    }
}

impl Index<&str> for Answer {
    type Output = Value;

    fn index(&self, field: &str) -> &Value {
        &self.fields[field]
    }
}
