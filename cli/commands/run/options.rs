//! The options of `shx run`.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{ValueEnum, ValueHint};
use shx::job::{JobRef, Name};
use shx::policy::Mode;
use shx::terminal::DetachKey;
use shx::units::{Size, TimeLimit};

use crate::args::UntilOptions;

#[derive(clap::Args)]
#[command(after_help = "\
Exit status: the job's own, or 128+N after signal N; 75 if it is still running; 77 if it was refused; 124 if it was \
stopped at a time limit; 125 if shx failed; 126 or 127 if the program cannot be executed or found.")]
pub struct Options {
    /// One word is a script for a fresh shell; several are a program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,

    /// Start in the background, print the job's id and return
    #[arg(short, long)]
    pub bg: bool,
    /// How long to stay in the foreground, or `none`; a command that starts with `sleep` is stopped then
    /// [default: $SHX_TIMEOUT; else 2m, or none when stdout is a file or a pipe]
    #[arg(short, long, value_name = "DUR")]
    pub timeout: Option<TimeLimit>,
    /// Stop the job this long after its start, in the foreground or not
    #[arg(long, value_name = "DUR")]
    pub deadline: Option<TimeLimit>,
    /// Run in this directory
    #[arg(short = 'C', long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub workdir: Option<PathBuf>,
    /// Set a variable for the job; its value is never stored or shown
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = OsStringValueParser::new().try_map(|word| variable(&word)))]
    pub env: Vec<(String, OsString)>,
    /// Say what the job is for, in listings
    #[arg(short, long, value_name = "TEXT")]
    pub description: Option<String>,
    /// Name the job within this project; if the same job already runs under the name, it is reused
    #[arg(short, long)]
    pub name: Option<Name>,
    /// Stop whatever runs under the name first
    #[arg(long, requires = "name")]
    pub replace: bool,
    /// The shell for a script: bash, sh, zsh, pwsh or a path [default: bash, or sh without it]
    #[arg(long, value_name = "SHELL")]
    pub shell: Option<OsString>,

    /// Give the job a terminal [default: in the foreground, if stdin, stdout and stderr are terminals]
    #[arg(
        long,
        overrides_with = "no_pty",
        conflicts_with = "split",
        help_heading = "Input and output"
    )]
    pub pty: bool,
    /// Give the job pipes
    #[arg(long, help_heading = "Input and output")]
    pub no_pty: bool,
    /// What the job reads [default: inherit in the foreground, open in the background]
    #[arg(long, value_name = "FROM", help_heading = "Input and output")]
    pub stdin: Option<Stdin>,
    /// Keep stdout and stderr apart where they would be merged
    #[arg(long, help_heading = "Input and output")]
    pub split: bool,
    /// The key that moves the job to the background, or `none` [default: C-b]
    #[arg(long, value_name = "KEY", help_heading = "Input and output")]
    pub detach_key: Option<DetachKey>,
    /// Print one object when it returns: the job, with its output as plain text
    #[arg(long, help_heading = "Input and output")]
    pub json: bool,
    /// The most characters of output in that object; the head and the tail are kept [default: 30000]
    #[arg(long, value_name = "N", requires = "json", help_heading = "Input and output")]
    pub max_output: Option<usize>,

    #[command(flatten)]
    pub until: UntilOptions,

    /// Start the job again when it ends, with a growing pause
    #[arg(long, value_name = "WHEN", help_heading = "Supervision")]
    pub restart: Option<Restart>,
    /// Give up after this many restarts [default: after five short runs in a row]
    #[arg(long, value_name = "N", requires = "restart", help_heading = "Supervision")]
    pub max_restarts: Option<u32>,
    /// Start when this job is ready, or has succeeded; fail if it fails
    #[arg(long, value_name = "JOB", help_heading = "Supervision")]
    pub after: Vec<JobRef>,
    /// Stop the job if its processes together use more memory than this
    #[arg(long, value_name = "SIZE", help_heading = "Supervision")]
    pub max_memory: Option<Size>,

    /// Judge the command as an agent's: manual, strict, auto or bypass [env: SHX_MODE]
    #[arg(long, help_heading = "Permissions")]
    pub mode: Option<Mode>,
    /// Confine the job to its project
    #[arg(long, overrides_with = "no_sandbox", help_heading = "Permissions")]
    pub sandbox: bool,
    /// Run an agent's command outside the sandbox, which needs approval
    #[arg(long, help_heading = "Permissions")]
    pub no_sandbox: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Stdin {
    /// The caller's own; a terminal is relayed
    Inherit,
    /// What `shx send` and `shx attach` write
    Open,
    /// Nothing
    Null,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Restart {
    OnFailure,
    Always,
}

fn variable(word: &OsStr) -> Result<(String, OsString), &'static str> {
    shx::shell::assignment(word).ok_or("write it as NAME=value")
}
