//! `shx restart`.

use std::time::Duration;

use shx::client::Client;
use shx::job::life::GRACE;
use shx::job::{Context, JobRef, State};
use shx::protocol::{Goal, Quorum, Request};
use shx::units::{TimeLimit, parse_duration};

use crate::console;
use crate::error::Result;
use crate::render::ending;

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "JOB")]
    job: JobRef,
    /// Give the job this shell's environment, in place of its original one
    #[arg(long)]
    update_env: bool,
    /// How long between TERM and KILL [default: 5s]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    grace: Option<Duration>,
    /// How long to wait for the job's readiness check, or `none`
    #[arg(short, long, value_name = "DUR", default_value = "2m")]
    timeout: TimeLimit,
    /// Print the job object
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options) -> Result {
    let mut client = Client::from_env()?;
    let (context, grace) =
        (options.update_env.then(Context::capture), options.grace.unwrap_or(GRACE));
    let request = Request::Restart { job: options.job, context, grace };
    let mut job = super::approve::asking(&mut client, |client| Ok(client.job(&request)?))?;
    let status = match job.state {
        State::Failed | State::Lost | State::Restarting => ending::ended(&job),
        _ if job.ready.is_none() => 0,
        _ => {
            let (waited, how) = client
                .wait(&[job.id.into()], &Goal::Ready, Quorum::All, options.timeout.0)?
                .swap_remove(0);
            job = waited;
            super::wait::conclude(&mut client, &job, how, &Goal::Ready)?
        }
    };
    if options.json {
        console::print_json(&job)?;
    }
    Ok(status)
}
