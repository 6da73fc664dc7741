//! Jobs in words and tables.

pub mod ending;
pub mod table;

use std::time::Duration;

use clap::builder::styling::{AnsiColor, Style};
use rustix::event::{PollFd, PollFlags, poll};
use shx::job::{JobInfo, State};
use shx::units::Timestamp;

pub const DIM: Style = Style::new().dimmed();

/// A server that reads key commands, as Vite does on a terminal, is not held up for lack of them.
pub fn is_prompting(job: &JobInfo) -> bool {
    job.waiting_for_input && job.ports.is_empty()
}

/// The state, with what a glance needs to know about it.
pub fn state(job: &JobInfo) -> String {
    match (job.state, job.exit_code, job.signal) {
        (State::Pending, ..) if job.approval.is_some() => "pending approval".to_owned(),
        (State::Running, ..) if is_prompting(job) => "running, waiting for input".to_owned(),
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
        (State::Running, _) if !is_prompting(job) => AnsiColor::Green.on_default(),
        (_, None) => AnsiColor::Yellow.on_default(),
        _ if has_failed(job) => AnsiColor::Red.on_default(),
        _ => DIM,
    }
}

/// It ended badly, and not because somebody asked it to. A note says why shx killed it unasked.
pub fn has_failed(job: &JobInfo) -> bool {
    job.status.is_some_and(|status| status != 0)
        && (job.state != State::Killed || !job.notes.is_empty())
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

/// Where the job listens, as links that a terminal can open, except for servers known not to speak
/// HTTP. Asking the server would leave a strange request in its log.
pub fn addresses(job: &JobInfo) -> Option<String> {
    const PROGRAMS: [&str; 7] =
        ["redis", "valkey", "postgres", "mysqld", "mariadbd", "mongod", "memcached"];
    const PORTS: [u16; 9] = [1025, 1883, 3306, 5432, 5672, 6379, 9092, 11211, 27017];
    let program = job.command.split(' ').find(|word| !word.contains('=')).unwrap_or_default();
    let program = program.rsplit('/').next().unwrap_or_default();
    let is_other = PROGRAMS.iter().any(|name| program.starts_with(name));
    let address = |port: &u16| {
        let scheme = if is_other || PORTS.contains(port) { "" } else { "http://" };
        format!("{scheme}localhost:{port}")
    };
    job.ports.iter().map(address).reduce(|all, next| format!("{all} and {next}"))
}

/// What the job is for, if it says, and its command.
pub fn purpose(job: &JobInfo) -> String {
    match &job.description {
        Some(description) => format!("{description}: {}", job.command),
        None => job.command.clone(),
    }
}

/// The last part of the project's path, which tells two worktrees' `web` apart.
pub fn project(job: &JobInfo) -> &str {
    job.project.rsplit('/').find(|part| !part.is_empty()).unwrap_or(&job.project)
}

/// For a command that can be silent for long: ends it as soon as its pipe or terminal is closed.
pub fn exit_when_unread() {
    let watch = || {
        // Asking for nothing still reports a hang-up, and never returns for a file.
        let mut stdout = [PollFd::from_borrowed_fd(rustix::stdio::stdout(), PollFlags::empty())];
        if rustix::io::retry_on_intr(|| poll(&mut stdout, None)).is_ok() {
            std::process::exit(0);
        }
    };
    // Without it, the next write finds out.
    let _ = std::thread::Builder::new().spawn(watch);
}

/// An array where several jobs could have been meant, and otherwise the one job's object.
pub fn print_jobs(jobs: &[JobInfo], several: bool) -> crate::error::Result<()> {
    match jobs {
        [job] if !several => crate::console::print_json(job),
        jobs => crate::console::print_json(&jobs),
    }
}
