//! Short forms of the shx commands that most tests need.

use serde_json::Value;

use super::waiting::{PATIENCE, within};
use super::{Home, Process, eventually_some};

impl Home {
    /// `shx run --bg ARGS`; returns the id.
    #[track_caller]
    pub fn start(&self, args: &[&str]) -> String {
        self.shx(&[&["run", "--bg"], args].concat()).ok().id()
    }

    /// `shx show --json JOB`.
    #[track_caller]
    pub fn job(&self, job: &str) -> Value {
        self.shx(&["show", "--json", job]).ok().json()
    }

    /// `shx ls --all --json`.
    #[track_caller]
    pub fn jobs(&self) -> Vec<Value> {
        serde_json::from_value(self.shx(&["ls", "--all", "--json"]).ok().json()).unwrap()
    }

    /// `shx tail --all JOB`.
    #[track_caller]
    pub fn output(&self, job: &str) -> String {
        self.shx(&["tail", "--all", job]).ok().stdout
    }

    /// Waits until the job's object satisfies `condition`, and returns it.
    #[track_caller]
    pub fn await_job(&self, job: &str, condition: impl Fn(&Value) -> bool) -> Value {
        match within(PATIENCE, || Some(self.job(job)).filter(&condition)) {
            Some(job) => job,
            None => panic!("gave up waiting for a change in {:#}", self.job(job)),
        }
    }

    #[track_caller]
    pub fn await_state(&self, job: &str, state: &str) -> Value {
        self.await_job(job, |job| job["state"] == state)
    }

    /// Waits until the job's output contains `text`, and returns all of it.
    #[track_caller]
    pub fn await_output(&self, job: &str, text: &str) -> String {
        within(PATIENCE, || self.output(job).contains(text).then_some(()));
        self.shx(&["tail", "--all", job]).shows(text).stdout
    }

    /// Waits until a supervisor answers, without starting one.
    #[track_caller]
    pub fn supervisor(&self) -> Process {
        eventually_some("a supervisor answers", || {
            let status = self.shx(&["daemon", "status", "--json"]).json();
            Process::find(status["pid"].as_u64()? as u32).filter(Process::is_alive)
        })
    }
}
