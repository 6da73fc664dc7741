//! The `shx` binary: the command line, and the supervisor's own processes behind it.

mod args;
mod commands;
mod console;
mod error;
mod foreground;
mod internal;
mod render;

use std::process::ExitCode;

use clap::Parser;
use error::Error;
use shx::job::exit;

fn main() -> ExitCode {
    shx::sys::process::tune_allocator();
    if let Some(status) = shx::sandbox::probe_if_asked().or_else(internal::run_if_asked) {
        return status;
    }
    commands::generate::complete_if_asked();
    let status = args::Cli::try_parse().map_err(Error::Usage).and_then(commands::dispatch);
    ExitCode::from(status.unwrap_or_else(report))
}

/// The one place where an error becomes words and an exit status.
fn report(error: Error) -> u8 {
    match error {
        Error::Failed(failure) => {
            console::notice(&failure);
            failure.kind.exit_status()
        }
        Error::ReaderGone => 0,
        Error::Usage(help) if !help.use_stderr() => {
            let _ = help.print();
            0
        }
        Error::Usage(error) => {
            console::notice(args::one_line(&error));
            exit::FAILED
        }
    }
}
