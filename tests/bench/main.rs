//! Times shx beside the limit and whichever peers are installed, and prints Markdown tables.
//!
//! `cargo bench` runs every section, `cargo bench -- run capture` the named ones.
//! `SHX_BENCH_BINARY=PATH` times another build of shx.

mod rig;
mod sections;

use std::env;
use std::process::ExitCode;

use rig::{puppet, runner, terminal};

fn main() -> ExitCode {
    // Cargo adds `--bench`.
    let args: Vec<String> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    match args[..] {
        [runner::ROLE, section] => runner::perform(section),
        [puppet::ROLE, socket] => puppet::perform(socket),
        [terminal::ROLE, program, ref args @ ..] => terminal::perform(program, args),
        _ => return runner::run(&args),
    }
    ExitCode::SUCCESS
}
