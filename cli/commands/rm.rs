//! `shx rm`.

use shx::client::Client;
use shx::job::JobRef;
use shx::protocol::{Request, Selection};

use crate::error::Result;

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "JOB", required = true)]
    jobs: Vec<JobRef>,
    /// Print the job object, or an array for several jobs
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options) -> Result {
    let several = options.jobs.len() > 1;
    let jobs = Client::from_env()?.jobs(&Request::Remove(Selection::Jobs(options.jobs)))?;
    if options.json {
        crate::render::print_jobs(&jobs, several)?;
    }
    Ok(0)
}
