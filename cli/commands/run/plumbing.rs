//! What the caller's own stdin, stdout and stderr mean for the job's.

use std::io::{self, IsTerminal};

use rustix::fs::{FileType, fstat};
use shx::job::{Input, Streams};

use super::options::{Options, Stdin};
use super::request::Stay;
use crate::console::notice;

pub fn stdout_keeps_data() -> bool {
    fstat(io::stdout())
        .is_ok_and(|file| FileType::from_raw_mode(file.st_mode) != FileType::CharacterDevice)
}

pub fn streams(options: &Options, stay: Stay) -> Streams {
    let is_live = matches!(stay, Stay::Live | Stay::Redirected);
    let all_terminals =
        || io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal();
    let same_place = || {
        fstat(io::stdout())
            .ok()
            .zip(fstat(io::stderr()).ok())
            .is_some_and(|(out, err)| (out.st_dev, out.st_ino) == (err.st_dev, err.st_ino))
    };
    if options.split {
        Streams::Split
    } else if options.pty || (is_live && !options.no_pty && all_terminals()) {
        Streams::Terminal
    } else if is_live && !same_place() {
        Streams::Split
    } else {
        Streams::Merged
    }
}

/// The job's input, and whether what is typed here is relayed to it.
pub fn input(asked: Option<Stdin>, stay: Stay) -> (Input, bool) {
    let is_background = matches!(stay, Stay::Background | Stay::UntilReady);
    let stdin = asked.unwrap_or(if is_background { Stdin::Open } else { Stdin::Inherit });
    let is_terminal = io::stdin().is_terminal();
    if is_background && asked.is_none() && !is_terminal && shx::sys::pipe::unread(io::stdin()) > 0 {
        notice(
            "a background job does not get this stdin, which has data waiting; --stdin inherit passes it on",
        );
    }
    match stdin {
        // A job that held the terminal would steal keys once it was promoted.
        Stdin::Inherit if is_terminal => (Input::Open, true),
        Stdin::Inherit => (Input::Inherited, false),
        Stdin::Open => (Input::Open, false),
        Stdin::Null => (Input::Null, false),
    }
}
