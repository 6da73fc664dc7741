//! `shx events`.

use shx::job::Failure;

use crate::error::Result;

#[derive(clap::Args)]
pub struct Options {}

pub fn run(_: Options) -> Result {
    Err(Failure::new("this command is not available yet").into())
}
