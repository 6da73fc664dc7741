//! The roles in which shx runs its own binary. They come before clap, which they never need.

use std::process::ExitCode;

use shx::paths::Paths;
use shx::startup::{SUPERVISOR, ZYGOTE};
use shx::supervisor::Arrival;

pub fn run_if_asked() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let role = words.next().filter(|role| role == SUPERVISOR || role == ZYGOTE)?;
    let paths = Paths { state: words.next()?.into(), config: words.next()?.into() };
    let result = if role == ZYGOTE {
        shx::keeper::zygote::main(&paths)
    } else {
        let handed_over = words.next().is_some_and(|word| word == Arrival::HANDOVER);
        shx::supervisor::main(paths, if handed_over { Arrival::Handover } else { Arrival::Unknown })
    };
    // Whoever started this process reads its stdout, and tells the user.
    let said = result.map_err(|error| crate::console::print(shx::sys::reason(&error)));
    Some(if said.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
