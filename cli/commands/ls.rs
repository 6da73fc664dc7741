//! `shx ls`, and a bare `shx`.

use shx::client::Client;
use shx::job::JobInfo;
use shx::protocol::{Request, Scope};
use shx::units::Size;

use crate::console::{self, notice};
use crate::error::Result;
use crate::render::table::{self, Cell};
use crate::render::{self, compact};

#[derive(clap::Args)]
pub struct Options {
    /// Add foreground runs and older jobs
    #[arg(short, long)]
    all: bool,
    /// Print an array of job objects
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options) -> Result {
    let mut client = Client::from_env()?;
    let jobs = client.jobs(&Request::List(if options.all { Scope::All } else { Scope::Recent }))?;
    if options.json {
        console::print_json(&jobs)?;
    } else if jobs.is_empty() {
        notice("no jobs; `shx run --bg COMMAND` starts one");
    } else {
        print(&client, &jobs)?;
    }
    Ok(0)
}

pub fn welcome() -> Result {
    let mut client = Client::from_env()?;
    match &client.jobs(&Request::List(Scope::Recent))?[..] {
        [] => console::print(format_args!(
            "No jobs yet.\n\n{}\n\n`shx --help` lists every command.",
            crate::args::EXAMPLES
        ))?,
        jobs => print(&client, jobs)?,
    }
    Ok(0)
}

fn print(client: &Client, jobs: &[JobInfo]) -> Result<()> {
    let here = client.caller.project.lossy();
    let is_all_here = jobs.iter().all(|job| job.project == here);
    let row = |job: &JobInfo| {
        let if_alive =
            |text: String| Cell::new(if job.processes > 0 { text } else { String::new() });
        [
            Cell::new(job.id),
            Cell::new(job.name.as_ref().map_or("", |name| name.as_str())),
            Cell::new(if is_all_here { "" } else { render::project(job) }),
            Cell::styled(render::state(job), render::state_style(job)),
            Cell::new(render::run_time(job).map(compact).unwrap_or_default()),
            if_alive(format!("{:.0}%", job.cpu_percent)),
            if_alive(Size(job.memory_bytes).to_string()),
            Cell::new(render::ports(job)),
            Cell::new(render::purpose(job)),
        ]
    };
    let headings = ["ID", "NAME", "PROJECT", "STATE", "TIME", "CPU", "MEMORY", "PORTS", "COMMAND"];
    console::write(
        table::render(Some(headings), &jobs.iter().map(row).collect::<Vec<_>>()).as_bytes(),
    )
}
