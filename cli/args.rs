//! The command line as a whole, and the options that several commands share.

use std::ffi::OsString;

use clap::{Args, Parser, Subcommand};
use shx::job::{Command, Failure, OsText, Port, Until};

use crate::commands::*;

/// Run commands in the background, and never lose a process, a byte or an exit code
///
/// A resident supervisor owns the processes and keeps their output, so any terminal can follow, wait for or kill a
/// job. The first command that needs the supervisor starts it. JOB is an id, or a name given with `run --name`.
#[derive(Parser)]
#[command(name = "shx", bin_name = "shx", version, max_term_width = 110, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub verb: Option<Verb>,
}

pub const EXAMPLES: &str = "\
Examples:
  shx run --bg npm run dev       Start a job, and print its id
  shx tail -f 1                  Follow its output, from any terminal
  shx kill 1                     End it, with every process that it started
  shx run -t 30s npm test        Run in the foreground; past 30 s it carries on in the background";

// Deferred, so that a call builds the options of one command and not of all.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Run a command as a job; at its timeout it moves to the background
    Run(Box<run::Options>),
    /// List running jobs, and background jobs that ended lately
    #[command(visible_alias = "ps")]
    Ls(ls::Options),
    /// Print or follow a job's output
    #[command(visible_alias = "logs")]
    Tail(Box<tail::Options>),
    /// Wait for jobs to end or become ready, and exit with their status
    Wait(wait::Options),
    /// End jobs, with every process that they started
    Kill(kill::Options),
    /// Show all that is known about a job, with its processes
    Show(show::Options),
    /// Stop a job and start it again, under the same id
    Restart(restart::Options),
    /// Connect this terminal to a job
    Attach(attach::Options),
    /// Type text or keys into a job
    Send(send::Options),
    /// Watch jobs and their output, full-screen
    Top(top::Options),
    /// Print jobs' changes of state as JSON Lines
    Events(events::Options),
    /// Forget finished jobs, and their output
    Rm(rm::Options),
    /// Forget every finished job
    Clean(clean::Options),
    /// Evaluate code in a Python or Node interpreter that keeps its state
    Repl(repl::Options),
    /// List, edit and try the rules that agents' commands run under
    Permissions(permissions::Options),
    /// Let a job that awaits approval run
    Approve(approve::Options),
    /// Refuse a job that awaits approval
    Reject(approve::Options),
    /// Serve shell tools to a coding agent, over MCP on stdio
    Mcp(mcp::Options),
    /// Look at, start, stop or restart the supervisor
    Daemon(daemon::Options),
    /// Check the installation, and what this system can guarantee
    Doctor(doctor::Options),
    /// Write shell completions or man pages
    Generate(generate::Options),
}

// A doc comment here would become the description of every command that uses it.
#[derive(Args, Default)]
#[command(next_help_heading = "Readiness")]
pub struct UntilOptions {
    /// Wait until the output matches this regular expression
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    until_output: Option<String>,
    /// Wait until one of the job's processes listens on this TCP port, or on `any`
    #[arg(long, value_name = "PORT")]
    until_port: Option<Port>,
    /// Wait until this script succeeds, run in the job's directory and environment
    #[arg(long, value_name = "SCRIPT")]
    until_cmd: Option<OsString>,
}

impl UntilOptions {
    pub fn resolve(
        self,
        shell: impl FnOnce() -> Result<OsText, Failure>,
    ) -> Result<Option<Until>, Failure> {
        let command = self
            .until_cmd
            .map(|text| shell().map(|shell| Command::Script { shell, text: OsText(text) }));
        Ok(Until {
            output: self.until_output,
            port: self.until_port,
            command: command.transpose()?,
        }
        .if_any())
    }
}

/// clap's error and its tips on one line, without the usage that it appends.
pub fn one_line(error: &clap::Error) -> String {
    let text = error.render().to_string();
    let is_advice =
        |part: &&str| !part.starts_with("Usage:") && !part.starts_with("For more information");
    let parts = text.trim_start_matches("error: ").split("\n\n").filter(is_advice);
    let parts: Vec<_> =
        parts.map(|part| part.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    format!("{}; see --help", parts.join("; "))
}
