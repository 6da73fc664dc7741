//! stdout, which carries answers and jobs' output, and stderr, which carries shx's own words.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};

use clap::builder::styling::Style;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use serde::Serialize;

use crate::error::{Error, Result};

/// Writes everything, unbuffered. The descriptor may have been left non-blocking by whoever shares it.
pub fn write_all(fd: BorrowedFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(fd, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => drop(poll(&mut [PollFd::new(&fd, PollFlags::OUT)], None)),
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(())
}

pub fn write(bytes: &[u8]) -> Result<()> {
    write_all(rustix::stdio::stdout(), bytes).map_err(Error::writing)
}

/// One line on stdout.
pub fn print(line: impl Display) -> Result<()> {
    write(format!("{line}\n").as_bytes())
}

/// One value on one line.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(value).expect("what shx reports is plain data");
    line.push(b'\n');
    write(&line)
}

/// One line on stderr. It may quote a job, so nothing in it can drive the terminal.
pub fn notice(message: impl Display) {
    let line = format!("shx: {}\n", shx::text::escape(&message.to_string()));
    let _ = write_all(io::stderr().as_fd(), line.as_bytes());
}

/// Whether stdout gets colour.
#[derive(Clone, Copy)]
pub struct Palette(bool);

impl Palette {
    pub fn of_stdout() -> Self {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Self(
            !refused
                && io::stdout().is_terminal()
                && std::env::var_os("TERM").is_none_or(|term| term != "dumb"),
        )
    }

    pub fn paint(self, style: Style, text: &str) -> String {
        if self.0 { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}

/// How many columns stdout has, if it is a terminal.
pub fn width() -> Option<usize> {
    rustix::termios::tcgetwinsize(io::stdout())
        .ok()
        .map(|size| size.ws_col.into())
        .filter(|&width| width > 0)
}
