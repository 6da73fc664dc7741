//! Crashes, upgrades, full disks and bad peers: no process, byte or exit code is lost.

mod chaos;
mod crash_points;
mod disk;
mod exhaustion;
mod formats;
mod keeper;
mod records;
mod socket;
mod supervisor;
mod upgrade;

use crate::support::{Home, Process, Signal, eventually};

impl Home {
    #[track_caller]
    fn keeper_of(&self, job: &str) -> Process {
        Process::find(self.job(job)["keeper_pid"].as_u64().unwrap() as u32).unwrap()
    }

    /// Ends every process at one moment, as a power cut does: none gets to react to another's end.
    fn reboot(&self) {
        eventually("everything is frozen", || {
            let processes = self.processes();
            processes.iter().for_each(|process| process.signal(Signal::STOP));
            processes.iter().all(|process| matches!(process.state, 'T' | 'Z'))
        });
        let processes = self.processes();
        processes.iter().for_each(|process| process.signal(Signal::KILL));
        eventually("everything is dead", || !processes.iter().any(Process::is_alive));
    }

    #[track_caller]
    fn assert_lost(&self, job: &str) {
        let lost = self.await_state(job, "lost");
        assert!(lost["exit_code"].is_null() && lost["signal"].is_null(), "{lost:#}");
        self.shx(&["wait", job]).exits(125).says("lost");
    }
}
