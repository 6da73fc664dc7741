//! The tools, as one table from which come both the definitions and the checks on arguments.
//!
//! Every word here is read by a model at every turn, so each has to earn its place.

use std::time::Duration;

use rmcp::model::{JsonObject, ToolAnnotations};
use serde_json::{Value, json};

use super::agent::{Step, Turn};
use super::arguments::Arguments;
use super::{bash, control, read, repl};
use crate::client::Result;

pub const INSTRUCTIONS: &str = "Run shell commands with `bash`. Never end a command with `&` or \
    poll with `sleep`: use run_in_background, until_output or until_port, then `wait`. Jobs outlive \
    this conversation and the user can watch them, so `kill` those that are no longer needed.";

pub struct Tool {
    pub name: &'static str,
    pub run: fn(&mut Turn, &Arguments) -> Result<Step>,
    description: &'static str,
    effect: Effect,
    pub parameters: &'static [Parameter],
    /// How many of the first parameters are required.
    pub required: usize,
}

enum Effect {
    Reads,
    /// Ends processes, and does nothing more when repeated.
    Stops,
    /// Whatever code can do.
    Anything,
}

/// A name, a kind and a description, which is empty where the name says it all.
pub struct Parameter(pub &'static str, pub Kind, pub &'static str);

pub enum Kind {
    Text,
    Texts,
    Flag,
    Count,
    /// A count whose default is the server's.
    Timeout,
    NumberOrText,
    OneOf(&'static [&'static str]),
}

const JOB: Parameter = Parameter("job", Kind::NumberOrText, "Id or name");
const TIMEOUT: Parameter = Parameter("timeout", Kind::Timeout, "Milliseconds to wait");
const UNTIL_OUTPUT: Parameter =
    Parameter("until_output", Kind::Text, "Return once the output matches this regex");
const UNTIL_PORT: Parameter =
    Parameter("until_port", Kind::NumberOrText, "Return once it listens on this port, or \"any\"");

pub const ALL: &[Tool] = &[
    Tool {
        name: "bash",
        run: bash::run,
        description: "Run a command in a fresh bash; cd and variables do not persist. Returns \
            stdout and stderr combined, and the exit code. At the timeout it is not killed but \
            carries on as a background job. For a server, set until_port or until_output. \
            Sandboxed by default: write in the project or $TMPDIR, not /tmp.",
        effect: Effect::Anything,
        required: 1,
        parameters: &[
            Parameter("command", Kind::Text, ""),
            TIMEOUT,
            Parameter("description", Kind::Text, "What it does, in a few words, for the user"),
            Parameter("workdir", Kind::Text, "Absolute directory to run in"),
            Parameter("run_in_background", Kind::Flag, "Return the job id at once"),
            Parameter("name", Kind::Text, "Name for the job; the same running job is reused"),
            Parameter("pty", Kind::Flag, "Give it a terminal, for programs that prompt"),
            UNTIL_OUTPUT,
            UNTIL_PORT,
            Parameter("deadline", Kind::Count, "Kill it after this many milliseconds"),
            Parameter("disable_sandbox", Kind::Flag, "Only after a denial; asks the user"),
        ],
    },
    Tool {
        name: "repl",
        run: repl::run,
        description: "Run code in a persistent interpreter: variables and imports last between \
            calls. Returns the output and the last expression's value. At the timeout it carries on.",
        effect: Effect::Anything,
        required: 1,
        parameters: &[
            Parameter("language", Kind::OneOf(&["python", "node"]), ""),
            Parameter("code", Kind::Text, ""),
            Parameter("name", Kind::Text, "Selects a separate interpreter"),
            TIMEOUT,
            Parameter(
                "action",
                Kind::OneOf(&["eval", "wait", "interrupt", "reset"]),
                "Default eval. wait and interrupt act on running code; reset clears the state",
            ),
        ],
    },
    Tool {
        name: "output",
        run: read::output,
        description: "Read a job's output without waiting: by default, what you have not yet seen.",
        effect: Effect::Reads,
        required: 1,
        parameters: &[
            JOB,
            Parameter("lines", Kind::Count, "The last N lines"),
            Parameter("offset", Kind::Count, "A page from this byte on; 0 is the start"),
            Parameter("grep", Kind::Text, "Search all of it for lines that match this regex"),
            Parameter("screen", Kind::Flag, "A pty job's screen as it looks now"),
        ],
    },
    Tool {
        name: "wait",
        run: control::wait,
        description: "Wait until a job ends or is ready. Returns its state and new output. Earlier \
            output counts for until_output.",
        effect: Effect::Reads,
        required: 1,
        parameters: &[JOB, TIMEOUT, UNTIL_OUTPUT, UNTIL_PORT],
    },
    Tool {
        name: "send",
        run: control::send,
        description: "Type to a background or pty job. Returns the output that follows.",
        effect: Effect::Anything,
        required: 1,
        parameters: &[
            JOB,
            Parameter("text", Kind::Text, "Followed by Enter, unless keys are given"),
            Parameter("keys", Kind::Texts, "Pressed after the text: Enter, Down, Tab, C-c, y, ..."),
            Parameter("eof", Kind::Flag, "Then end its input"),
        ],
    },
    Tool {
        name: "kill",
        run: control::kill,
        description: "Stop a job and every process it started. Its ports are free on return.",
        effect: Effect::Stops,
        required: 1,
        parameters: &[JOB],
    },
    Tool {
        name: "jobs",
        run: control::jobs,
        description: "List this project's running and recently ended background jobs, with ports.",
        effect: Effect::Reads,
        required: 0,
        parameters: &[],
    },
];

impl Tool {
    pub fn definition(&self, timeout: Duration) -> rmcp::model::Tool {
        let properties = self.parameters.iter().map(|each| (each.0.into(), each.schema(timeout)));
        let mut schema = JsonObject::new();
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), Value::Object(properties.collect()));
        if self.required > 0 {
            let required = self.parameters[..self.required].iter().map(|each| each.0);
            schema.insert("required".into(), required.collect());
        }
        let hints = ToolAnnotations::new();
        let hints = match self.effect {
            Effect::Reads => hints.read_only(true).open_world(false),
            Effect::Stops => hints.destructive(true).idempotent(true).open_world(false),
            Effect::Anything => hints.destructive(true).open_world(true),
        };
        rmcp::model::Tool::new(self.name, self.description, schema).with_annotations(hints)
    }
}

impl Parameter {
    fn schema(&self, timeout: Duration) -> Value {
        let Self(_, kind, description) = self;
        let mut schema = match kind {
            Kind::Text => json!({"type": "string"}),
            Kind::Texts => json!({"type": "array", "items": {"type": "string"}}),
            Kind::Flag => json!({"type": "boolean"}),
            Kind::Count => json!({"type": "integer"}),
            Kind::Timeout => json!({"type": "integer", "default": timeout.as_millis() as u64}),
            Kind::NumberOrText => json!({"type": ["integer", "string"]}),
            Kind::OneOf(choices) => json!({"type": "string", "enum": choices}),
        };
        if !description.is_empty() {
            schema["description"] = (*description).into();
        }
        schema
    }
}
