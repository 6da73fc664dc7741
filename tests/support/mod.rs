//! The harness for the black-box tests.
//!
//! ```ignore
//! let home = Home::new();
//! let gate = home.gate();
//! let id = home.start(&[&format!("echo up; {gate}; exit 3")]);
//! home.await_output(&id, "up");
//! gate.release();
//! home.shx(&["wait", &id]).exits(3);
//! home.bash("echo hi | shx run cat").ok().prints("hi\n");
//! ```
//!
//! Every wait has a guard against hanging, far longer than a busy machine needs. When a [`Home`] is
//! dropped it stops its supervisor and jobs, and fails the test if any process outlives that.

mod call;
mod capture;
mod gate;
mod home;
mod jobs;
mod outcome;
mod own_tests;
mod process;
mod resources;
mod scripts;
mod terminal;
mod tools;
mod waiting;

pub use call::{Call, Running};
pub use gate::Gate;
pub use home::Home;
pub use outcome::Outcome;
pub use process::{Process, Role};
pub use resources::{bytes_under, entries_under};
pub use rustix::process::Signal;
pub use scripts::{AWKWARD_TREE, sequence};
pub use terminal::Terminal;
pub use tools::skip;
pub use waiting::{PATIENCE, eventually, eventually_some};
