//! `shx daemon`.

use serde_json::json;
use shx::client::Client;
use shx::protocol::Status;
use shx::units::{Size, count};

use crate::console::{self, notice};
use crate::error::Result;

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the supervisor's status afterwards, as an object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Say whether a supervisor is running, and how it is; this starts none
    Status,
    /// Start the supervisor, which any other command would also do
    Start,
    /// Stop the supervisor, if no job is running
    Stop {
        /// End every job first
        #[arg(long)]
        kill: bool,
    },
    /// Replace the supervisor with this binary; every job carries on
    Restart,
}

pub fn run(options: Options) -> Result {
    let mut client = Client::from_env()?;
    let action = options.action.unwrap_or(Action::Status);
    let status = match action {
        Action::Status => client.connect_if_running()?.then(|| client.status()).transpose()?,
        Action::Start => Some(client.status()?),
        Action::Restart => Some(client.restart_supervisor()?),
        Action::Stop { kill } => {
            if client.connect_if_running()? {
                client.stop_supervisor(kill)?;
            }
            None
        }
    };
    match (&status, action) {
        (Some(status), _) if options.json => {
            let mut object = json!(status);
            object["running"] = true.into();
            console::print_json(&object)?;
        }
        (None, _) if options.json => {
            console::print_json(&json!({"running": false, "pid": null, "version": null}))?
        }
        (_, Action::Status) => {
            console::print(status.as_ref().map_or("not running".to_owned(), summary))?
        }
        _ => {}
    }
    status.iter().flat_map(|status| &status.problems).for_each(notice);
    Ok(0)
}

fn summary(status: &Status) -> String {
    format!(
        "running: shx {}, pid {}, since {}; {}, {} finished, {} of output",
        status.version,
        status.pid,
        status.started_at,
        count(status.live_jobs, "live job", "live jobs"),
        status.finished_jobs,
        Size(status.disk_bytes)
    )
}
