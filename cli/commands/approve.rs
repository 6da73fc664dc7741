//! `shx approve`.

use shx::job::Failure;

use crate::error::Result;

#[derive(clap::Args)]
pub struct Options {}

pub fn approve(_: Options) -> Result {
    Err(Failure::new("this command is not available yet").into())
}

pub fn reject(options: Options) -> Result {
    approve(options)
}

/// Asks about a pending job, if there is a person at a terminal to ask, and says whether it may now run.
pub fn ask(_: &mut shx::client::Client, _: &shx::job::JobInfo) -> Result<bool> {
    Ok(false)
}
