//! Writing a job's output, and keeping count of what it does to the user's terminal.

use std::io::{self, IsTerminal};
use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::stdio::{stderr, stdout};
use shx::output::Stream;
use shx::terminal::Modes;
use shx::text::Replay;

use crate::console::write_all;

/// Both start from the saved cursor. Going down and up first makes room at the foot of the screen.
const DRAW_BELOW: &str = "\x1bD\x1bM\x1b7\x1b[B\r\x1b[0m\x1b(B\x0f\x1b[K";
const WIPE_BELOW: &str = "\x1b7\x1b[B\r\x1b[0m\x1b[K\x1b8";

pub struct Display {
    stdout_is_terminal: bool,
    stderr_is_terminal: bool,
    modes: Modes,
    /// For output that was not written for this terminal, and must not take it over.
    replay: Option<Replay>,
    /// A line that is kept below the cursor whenever there is room for it.
    footer: Option<String>,
    footer_shows: bool,
    leaves_cursor: bool,
}

impl Display {
    pub fn new(replays: bool) -> Self {
        Self {
            stdout_is_terminal: io::stdout().is_terminal(),
            stderr_is_terminal: io::stderr().is_terminal(),
            modes: Modes::default(),
            replay: replays.then(Replay::default),
            footer: None,
            footer_shows: false,
            leaves_cursor: false,
        }
    }

    pub fn is_terminal(&self, stream: Stream) -> bool {
        if stream == Stream::Stdout { self.stdout_is_terminal } else { self.stderr_is_terminal }
    }

    fn terminal(&self) -> BorrowedFd<'static> {
        if self.stdout_is_terminal { stdout() } else { stderr() }
    }

    pub fn write(&mut self, to: Stream, bytes: &[u8]) -> io::Result<()> {
        let fd = if to == Stream::Stdout { stdout() } else { stderr() };
        if !self.is_terminal(to) {
            return write_all(fd, bytes);
        }
        let Some(replay) = &mut self.replay else { return self.draw(fd, bytes) };
        let mut safe = Vec::new();
        replay.push(bytes, &mut safe);
        self.draw(fd, &safe)
    }

    fn draw(&mut self, fd: BorrowedFd, bytes: &[u8]) -> io::Result<()> {
        self.modes.watch(bytes);
        let footer = self.footer.as_ref().filter(|_| self.modes.has_room_below());
        let wipe = std::mem::replace(&mut self.footer_shows, footer.is_some());
        if !wipe && footer.is_none() {
            return write_all(fd, bytes);
        }
        // In one write, so that it does not flicker.
        let wipe = if wipe { WIPE_BELOW } else { "" };
        let footer = footer.map_or(String::new(), |text| format!("{DRAW_BELOW}{text}\x1b8"));
        write_all(fd, &[wipe.as_bytes(), bytes, footer.as_bytes()].concat())
    }

    pub fn redraw(&mut self, drawing: &[u8]) -> io::Result<()> {
        self.reset();
        self.write(Stream::Stdout, drawing)
    }

    pub fn set_footer(&mut self, footer: Option<String>) {
        if self.footer != footer {
            self.footer = footer;
            let _ = self.draw(self.terminal(), b"");
        }
    }

    pub fn is_on_fresh_line(&self) -> bool {
        self.modes.undo().is_empty() && self.modes.fresh_line().is_empty()
    }

    /// Notes something that the terminal has shown by itself.
    pub fn echoed(&mut self, bytes: &[u8]) {
        self.modes.watch(bytes);
    }

    /// Has `reset` leave the cursor where the job did.
    pub fn leave_cursor(&mut self) {
        self.leaves_cursor = true;
    }

    /// Undoes what the job changed, and goes to a fresh line. Returns whether anything was undone.
    pub fn reset(&mut self) -> bool {
        self.set_footer(None);
        let modes = std::mem::take(&mut self.modes);
        let undo = modes.undo();
        let fresh_line = if self.leaves_cursor { Vec::new() } else { modes.fresh_line() };
        let _ = write_all(self.terminal(), &[&undo[..], &fresh_line].concat());
        !undo.is_empty()
    }

    /// Whether a write would go through now.
    pub fn has_room(&self) -> bool {
        let terminal = self.terminal();
        poll(&mut [PollFd::new(&terminal, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1)
    }
}
