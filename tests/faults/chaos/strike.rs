//! What can happen in a round.

use fastrand::Rng;

use super::subject::Subject;
use crate::support::{Home, Process, Role, Signal};

#[derive(Clone, Copy, Debug)]
pub enum Strike {
    /// One process of each of these roles, at once.
    Kill(&'static [Role]),
    KillClient,
    Restart,
    DeleteSocket,
}

impl Strike {
    pub fn draw(random: &mut Rng) -> Self {
        match random.u8(..16) {
            0..6 => Self::Kill(&[Role::Supervisor]),
            6..8 => Self::Kill(&[Role::Zygote]),
            8..10 => Self::Kill(&[Role::Keeper]),
            10 => Self::Kill(&[Role::Supervisor, Role::Keeper]),
            11 => Self::Kill(&[Role::Supervisor, Role::Zygote]),
            12..14 => Self::KillClient,
            14 => Self::Restart,
            _ => Self::DeleteSocket,
        }
    }

    /// `choice` picks among the possible victims. Returns those of shx's own processes it killed.
    pub fn deliver(self, home: &Home, subjects: &mut [Subject], choice: usize) -> Vec<Process> {
        match self {
            Self::Kill(roles) => {
                let processes = home.processes();
                let pick = |role: &Role| {
                    let all: Vec<_> = processes.iter().filter(|one| one.role() == *role).collect();
                    Some(all[choice.checked_rem(all.len())?].clone())
                };
                let victims: Vec<_> = roles.iter().filter_map(pick).collect();
                victims.iter().for_each(|victim| victim.signal(Signal::KILL));
                return victims;
            }
            Self::KillClient => subjects[choice % subjects.len()].kill_client(),
            Self::Restart => drop(home.shx(&["daemon", "restart"]).ok()),
            Self::DeleteSocket => drop(std::fs::remove_file(home.state().join("run/socket"))),
        }
        Vec::new()
    }
}
