//! `shx clean`.

use shx::client::Client;
use shx::protocol::{Request, Selection};
use shx::units::count;

use crate::console;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Options {
    /// Print an array of the jobs that were forgotten
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options) -> Result {
    let jobs = Client::from_env()?.jobs(&Request::Remove(Selection::Everything))?;
    if options.json {
        console::print_json(&jobs)?;
    } else {
        console::notice(format_args!(
            "forgot {}",
            count(jobs.len(), "finished job", "finished jobs")
        ));
    }
    Ok(0)
}
