//! `shx mcp`.

use std::path::PathBuf;

use clap::ValueHint;
use shx::units::TimeLimit;

use crate::error::Result;

#[derive(clap::Args)]
pub struct Options {
    /// How long a call waits before its job moves to the background, by default and at most
    #[arg(short, long, value_name = "DUR")]
    timeout: Option<TimeLimit>,
    /// The directory to serve, for a client that starts its servers elsewhere
    #[arg(short = 'C', long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    workdir: Option<PathBuf>,
}

pub fn run(options: Options) -> Result {
    shx::mcp::serve(options.workdir.as_deref(), options.timeout.and_then(|limit| limit.0))?;
    Ok(0)
}
