//! The requests that concern approval.

use serde::{Deserialize, Serialize};

use crate::job::{Failure, JobId, JobRef};
use crate::policy::Rule;
use crate::text::escape;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Answered by `Done`. A person may answer any question. The process that caused one may pass on
    /// its own user's answer, unless it runs inside an agent's job.
    Approve(JobRef),
    Reject(JobRef),
    /// Answered by `Questions`.
    Questions,
    /// Answered by `Done` if the caller is a person, who may change rules and trust projects.
    Authority,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Questions(Vec<Question>),
}

/// Something that waits for a person's yes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// A pending job's id. Anything else gets a number that no job will have, and once approved may
    /// be asked for again, once.
    pub id: JobId,
    /// Such as "run this" or "send this to job 7".
    pub action: String,
    /// Exactly what would run.
    pub text: String,
    pub directory: String,
    pub description: Option<String>,
    pub sandboxed: bool,
    pub reason: String,
    /// The narrowest allow rules that would spare this question.
    pub always: Vec<Rule>,
}

impl Question {
    /// How the refusal of anything but a job ends.
    pub fn advice(id: JobId) -> String {
        format!("once a person has run `shx approve {id}`, make the same call again")
    }

    /// Whether this is what stood in the way of the request that ended in `failure`.
    pub fn caused(&self, failure: &Failure) -> bool {
        failure.message.ends_with(&Self::advice(self.id))
    }

    /// The question for a person to read. Nothing in it can drive a terminal or pass for shx's words.
    pub fn lines(&self) -> Vec<String> {
        let place = if self.sandboxed { "in the sandbox" } else { "without the sandbox" };
        let heading = format!("{} in {}, {place}:", self.action, escape(&self.directory));
        let text = self.text.strip_suffix('\n').unwrap_or(&self.text);
        let quoted = text.split('\n').map(|line| format!("  | {}", escape(line)));
        let description =
            self.description.iter().map(|text| format!("described as: {}", escape(text)));
        let reason = format!("asked because {}", escape(&self.reason));
        [heading].into_iter().chain(quoted).chain(description).chain([reason]).collect()
    }
}
