//! Jobs whose behaviour is known.

use std::fmt::Write;

use super::{Home, Process, eventually_some};

/// Starts four children that try to get away: by a new session, a double fork, ignoring TERM, and
/// clearing the environment.
pub const AWKWARD_TREE: &str = "setsid sleep 601 & (sleep 602 &); (trap '' TERM; exec sleep 603) & \
                                (env -i setsid sleep 604 &);";

/// What `seq FIRST LAST` prints.
pub fn sequence(first: u64, last: u64) -> String {
    (first..=last).fold(String::new(), |mut text, number| {
        writeln!(text, "{number}").unwrap();
        text
    })
}

impl Home {
    /// Waits for the children of one [`AWKWARD_TREE`].
    #[track_caller]
    pub fn await_awkward_tree(&self) -> Vec<Process> {
        (601..=604).map(|seconds| self.await_process(&format!("sleep {seconds}"))).collect()
    }

    /// Waits until there is a job, and returns the newest one's id.
    #[track_caller]
    pub fn newest_job(&self) -> String {
        let newest = || self.jobs().iter().filter_map(|job| job["id"].as_u64()).max();
        eventually_some("there is a job", newest).to_string()
    }
}
