//! `shx kill`.

use std::time::Duration;

use shx::client::Client;
use shx::job::JobRef;
use shx::job::life::GRACE;
use shx::protocol::{Reach, Request, Selection};
use shx::sys::signal::Signal;
use shx::units::parse_duration;

use crate::error::Result;
use crate::render;

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "JOB", required_unless_present = "all")]
    jobs: Vec<JobRef>,
    /// Every job of this project
    #[arg(short, long, conflicts_with = "jobs")]
    all: bool,
    /// How long between TERM and KILL [default: 5s]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    grace: Option<Duration>,
    /// Only send this signal to each process, and return; STOP and CONT pause and resume
    #[arg(short, long, value_name = "SIG", conflicts_with = "grace")]
    signal: Option<Signal>,
    /// Print the job object, or an array for several jobs
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options) -> Result {
    let several = options.jobs.len() != 1;
    let jobs = if options.all { Selection::Project } else { Selection::Jobs(options.jobs) };
    let jobs = Client::from_env()?.jobs(&match options.signal {
        Some(signal) => Request::Signal { jobs, signal, reach: Reach::Tree },
        None => Request::Kill { jobs, grace: options.grace.unwrap_or(GRACE) },
    })?;
    if options.json {
        render::print_jobs(&jobs, several)?;
    } else if jobs.is_empty() {
        crate::console::notice("no job is running in this project");
    }
    Ok(0)
}
