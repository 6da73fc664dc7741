//! Jobs in words and tables.

pub mod ending;
pub mod table;

use std::time::Duration;

use clap::builder::styling::{AnsiColor, Style};
use shx::job::{JobInfo, State};
use shx::units::Timestamp;

pub const DIM: Style = Style::new().dimmed();

/// The state, with what a glance needs to know about it.
pub fn state(job: &JobInfo) -> String {
    match (job.state, job.exit_code, job.signal) {
        (State::Pending, ..) if job.approval.is_some() => "pending approval".to_owned(),
        (State::Running, ..) if job.waiting_for_input => "running, waiting for input".to_owned(),
        (State::Running, ..) if job.ready == Some(false) => "running, not ready".to_owned(),
        (State::Exited | State::Failed, Some(code), _) => {
            format!("{} {code}{}", job.state, left(job))
        }
        (State::Exited | State::Failed, _, Some(signal)) => {
            format!("{} {signal}{}", job.state, left(job))
        }
        _ => format!("{}{}", job.state, left(job)),
    }
}

fn left(job: &JobInfo) -> String {
    if job.has_ended() && job.processes > 0 {
        format!(", {} left", job.processes)
    } else {
        String::new()
    }
}

pub fn state_style(job: &JobInfo) -> Style {
    match (job.state, job.status) {
        (State::Running, _) if !job.waiting_for_input => AnsiColor::Green.on_default(),
        (_, None) => AnsiColor::Yellow.on_default(),
        (State::Killed, _) | (_, Some(0)) => DIM,
        _ => AnsiColor::Red.on_default(),
    }
}

/// How long the latest run has taken, or took.
pub fn run_time(job: &JobInfo) -> Option<Duration> {
    Some(job.ended_at.unwrap_or_else(Timestamp::now).since(job.started_at?))
}

/// A duration for a column: `0.2s`, `45s`, `12m05s`, `3h20m`, `2d04h`.
pub fn compact(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1}s", duration.as_secs_f32()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ 3600..86400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d{:02}h", seconds / 86400, seconds / 3600 % 24),
    }
}

pub fn ports(job: &JobInfo) -> String {
    job.ports.iter().map(u16::to_string).collect::<Vec<_>>().join(",")
}

/// An array where several jobs could have been meant, and otherwise the one job's object.
pub fn print_jobs(jobs: &[JobInfo], several: bool) -> crate::error::Result<()> {
    match jobs {
        [job] if !several => crate::console::print_json(job),
        jobs => crate::console::print_json(&jobs),
    }
}
