//! Reading the user's terminal for a job, without taking what is meant for another program.
//!
//! What has been read cannot be put back. So lines typed at a job without a terminal, and anything
//! typed before the job began, stay where they are until the job is seen to wait for input. What it
//! never asks for is still there for the shell, or for a pager.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::OFlags;
use rustix::io::Errno;
use rustix::stdio::stdin;
use rustix::termios::{LocalModes, tcgetattr, tcgetpgrp};
use shx::client::Client;
use shx::protocol::{Control, Role};
use shx::sys::pipe::unread;
use shx::terminal::DetachWatch;

use super::Keyboard;
use super::hint::Hint;
use super::seat::{Hold, Seat};
use super::tty::{INTERRUPT, Mode};

/// A shell's `fg` tells a running process nothing, so it has to look.
const IN_BACKGROUND: Duration = Duration::from_millis(100);
/// How often to look for more keys behind those that are being left alone.
const GLANCE: Duration = Duration::from_millis(20);
/// The job is asked about often at first, and then less and less.
const FIRST_ASKING: Duration = Duration::from_millis(2);
const RAREST_ASKING: Duration = Duration::from_millis(250);
/// Up to this many bytes are read singly, so that those after the detach key stay for the shell.
const TYPED: usize = 256;
const CHUNK: usize = 4096;

struct Reader<'a> {
    seat: &'a Seat,
    relayed: bool,
    /// The terminal opened anew, so that reads can be non-blocking without others being affected.
    own: Option<OwnedFd>,
    detach: DetachWatch,
    /// How many bytes are being left unread.
    left: usize,
    client: Option<Client>,
    asked: Instant,
    interval: Duration,
}

/// Returns when the seat is left, or the terminal is gone.
pub fn relay(seat: &Seat, keyboard: Keyboard, typed_ahead: usize) {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let own = tcgetpgrp(stdin())
        .and_then(|_| rustix::fs::open("/dev/tty", flags, rustix::fs::Mode::empty()));
    let mut reader = Reader {
        seat,
        relayed: keyboard.relayed && seat.role != Role::Reader,
        own: own.ok(),
        detach: DetachWatch::new(keyboard.detach_key),
        left: typed_ahead,
        client: None,
        asked: Instant::now(),
        interval: FIRST_ASKING,
    };
    let mut hint = Hint::new(seat, keyboard.detach_key);
    loop {
        let hold = seat.hold(&mut seat.state());
        match hold {
            Hold::Over => return,
            Hold::InBackground => std::thread::sleep(IN_BACKGROUND),
            Hold::Held(mode) => reader.attend(mode, hint.update(seat, mode)),
        }
    }
}

impl Reader<'_> {
    fn fd(&self) -> BorrowedFd<'_> {
        self.own.as_ref().map_or(stdin(), AsFd::as_fd)
    }

    /// Waits for keys, no longer than `patience`, and deals with them.
    fn attend(&mut self, mode: Mode, patience: Option<Duration>) {
        let by_line = matches!(mode, Mode::Lines(_));
        // A prompt on the job's own terminal may be for a password, which must not be echoed here.
        let awaits_prompt = by_line && self.relayed && self.seat.job_has_terminal;
        if awaits_prompt && self.job_waits() {
            return self.seat.pass_each_key();
        }
        let patience = if awaits_prompt { Some(self.interval) } else { patience };
        let fd = self.fd();
        let mut polled = [PollFd::new(&fd, PollFlags::IN)];
        let timeout = patience.and_then(|patience| Timespec::try_from(patience).ok());
        if poll(&mut polled, timeout.as_ref()) != Ok(1) {
            self.left = 0;
            return;
        }
        if polled[0].revents() != PollFlags::IN {
            return self.seat.lose_terminal();
        }
        let waiting = unread(fd);
        let before = std::mem::replace(&mut self.left, waiting);
        let is_for_now = match mode {
            Mode::Raw | Mode::Keys => waiting != before,
            // One byte more is the detach key, or Enter by itself, which also serves for a job that
            // cannot be seen to wait. There is no telling which without reading it.
            Mode::Lines(_) => {
                self.seat.role == Role::Attached || (waiting == before + 1 && self.edits_lines())
            }
        };
        if is_for_now {
            while self.read(mode) && by_line && unread(self.fd()) > 0 {}
        } else if self.relayed && !awaits_prompt && self.job_waits() {
            self.read(mode);
        } else {
            return std::thread::sleep(self.interval.min(GLANCE));
        }
        self.left = if by_line { unread(self.fd()) } else { 0 };
        (self.asked, self.interval) = (Instant::now(), FIRST_ASKING);
    }

    /// False while a pager has the terminal.
    fn edits_lines(&self) -> bool {
        tcgetattr(self.fd()).is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON))
    }

    /// Also false when it is too soon to ask again.
    fn job_waits(&mut self) -> bool {
        // Until the last line has reached it, the job would still be waiting for that one.
        if self.asked.elapsed() < self.interval || !self.seat.remote.is_heard() {
            return false;
        }
        self.client = self.client.take().or_else(|| Client::from_env().ok());
        let detail = self.client.as_mut().and_then(|client| client.show(self.seat.job.into()).ok());
        (self.asked, self.interval) = (Instant::now(), RAREST_ASKING.min(2 * self.interval));
        detail.is_some_and(|detail| detail.job.waiting_for_input)
    }

    /// Passes on one line, or one burst of keys. Returns whether more may be read.
    fn read(&mut self, mode: Mode) -> bool {
        // Under this lock, so that nothing is read once the terminal has been given back.
        let mut state = self.seat.state();
        if !matches!(self.seat.hold(&mut state), Hold::Held(_)) {
            return false;
        }
        let by_line = matches!(mode, Mode::Lines(_));
        let waiting = unread(self.fd());
        let (reads, size) = if by_line || waiting > TYPED { (1, CHUNK) } else { (waiting, 1) };
        let (mut keys, mut buffer) = (Vec::new(), [0; CHUNK]);
        let mut detaches = false;
        for _ in 0..reads {
            let bytes = match rustix::io::read(self.fd(), &mut buffer[..size]) {
                Ok(0) if by_line && self.relayed => {
                    self.seat.remote.send(Control::EndOfInput);
                    break;
                }
                Ok(count) => &buffer[..count],
                Err(Errno::AGAIN | Errno::INTR) => break,
                Err(_) => return false,
            };
            detaches = bytes.iter().any(|&byte| self.ends_in_detach(byte, &mut keys));
            if detaches {
                break;
            }
        }
        drop(state);
        if let Some(mut display) = self.seat.idle_display().filter(|_| by_line) {
            display.echoed(if detaches { b"^" } else { &keys });
        }
        if self.relayed && !keys.is_empty() {
            self.seat.typed(keys);
        }
        if detaches {
            self.seat.detach();
        }
        !detaches
    }

    /// Adds a byte to `keys`, unless it completes the detach key, which is then taken out.
    fn ends_in_detach(&mut self, byte: u8, keys: &mut Vec<u8>) -> bool {
        keys.push(byte);
        // With nothing else to do, Ctrl+C is one more way out of a read-only view.
        let interrupts = byte == INTERRUPT && self.seat.role == Role::Reader;
        let length = self.detach.take(byte).or(interrupts.then_some(1));
        length.inspect(|&length| keys.truncate(keys.len().saturating_sub(length))).is_some()
    }
}
