//! Rules, modes and approval.

mod agents;
mod approval;
mod classifier;
mod commands;
mod enforcement;

use serde_json::Value;

use crate::support::{Home, Outcome};

/// These tests are about rules, and pass whatever sandbox this system has.
fn home_with(permissions: &str) -> Home {
    let home = Home::new();
    home.permit(permissions);
    home
}

impl Home {
    fn permit(&self, permissions: &str) {
        self.configure(&format!("[sandbox]\nenabled = false\n[permissions]\n{permissions}\n"));
    }

    /// Runs a script as an agent in manual mode.
    #[track_caller]
    fn manually(&self, script: &str) -> Outcome {
        self.shx(&["run", "--mode", "manual", script])
    }

    /// The questions that wait for a person.
    #[track_caller]
    fn questions(&self) -> Vec<Value> {
        serde_json::from_value(self.shx(&["approve", "--json"]).ok().json()).unwrap()
    }

    #[track_caller]
    fn latest_question(&self) -> String {
        self.questions().last().expect("something waits for approval")["id"].to_string()
    }

    fn is_marked(&self) -> bool {
        self.path("m").exists()
    }
}
