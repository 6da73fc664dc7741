//! The conversation between a client and a driver.
//!
//! A driver has one thread, so it says nothing while code runs: the listening socket's backlog is
//! the queue, and what a client said before it left is read later. Output does not travel here.
//! The driver only keeps the offsets into the job's output that clients report, so that each byte
//! belongs to one reply.
//!
//! A frame is the line `WORD NUMBER... LENGTH`, and then that many bytes of UTF-8.
//!
//! ```text
//! run CODE ─>                          wait ─>
//!          <─ mark    at END ─>             <─ RESULT   got END ─>    each that nobody has had
//!          <─ turn    go ─>                 <─ busy                   while left calls remain
//!          <─ RESULT  got END ─>            <─ idle     got END ─>
//! ```
//!
//! The next call starts only after `got`, so END is before any of its output. A client that owes
//! an answer for two seconds is dropped, and its result kept.

use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::net::SendFlags;

use crate::job::JobId;

/// Above what a driver sends: it cuts a text to a million characters.
const LONGEST_FRAME: usize = 16 << 20;

#[derive(Clone, Copy, Debug)]
pub enum Request<'a> {
    Run(&'a str),
    /// Run this unless more lines would complete it.
    Try(&'a str),
    Wait,
    /// The output ends here at present.
    At(u64),
    Go,
    /// Forget the call, which has not had its turn.
    Withdraw,
    /// The result has arrived, and the client shows the output up to here.
    Got(u64),
    /// The client leaves without the result, having shown the output up to here.
    Left(u64),
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Its last statement had no value to show.
    Nothing,
    Value(String),
    Error(String),
    Interrupted(String),
    /// It was only tried, and needs more lines.
    Unfinished,
}

impl Outcome {
    pub fn value(&self) -> Option<&str> {
        match self {
            Self::Value(text) => Some(text),
            _ => None,
        }
    }

    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Error(text) | Self::Interrupted(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Message {
    /// An earlier call's result is waiting for somebody: where does its output end?
    Mark,
    /// The call is next, and its reply opens with the output at `from`.
    Turn {
        from: u64,
        /// The job whose state was lost, until a client has been there to hear of it.
        predecessor: Option<JobId>,
    },
    /// `to` is known if a later call has run since.
    Result { outcome: Outcome, from: u64, to: Option<u64> },
    /// A call that its client left has yet to run.
    Busy,
    /// There is nothing more to wait for.
    Idle { from: u64 },
    /// The client was too slow. `heard` tells whether its request had arrived.
    Dropped { heard: bool },
    /// The connection has ended, and with it probably the interpreter.
    Closed,
}

/// Never blocks: a busy driver reads nothing, and the client has a timeout to keep.
pub struct Channel {
    socket: UnixStream,
    outgoing: Vec<u8>,
    sent: usize,
    incoming: Vec<u8>,
    next: Option<Message>,
    closed: bool,
}

impl Channel {
    /// With no socket, it is closed from the start.
    pub fn new(socket: Option<OwnedFd>) -> io::Result<Self> {
        let socket = match socket {
            Some(socket) => UnixStream::from(socket),
            None => UnixStream::pair()?.0,
        };
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket,
            outgoing: Vec::new(),
            sent: 0,
            incoming: Vec::new(),
            next: None,
            closed: false,
        })
    }

    pub fn send(&mut self, request: Request) {
        let (word, number, text) = match request {
            Request::Run(code) => ("run", 0, code),
            Request::Try(code) => ("try", 0, code),
            Request::Wait => ("wait", 0, ""),
            Request::At(end) => ("at", end, ""),
            Request::Go => ("go", 0, ""),
            Request::Withdraw => ("withdraw", 0, ""),
            Request::Got(end) => ("got", end, ""),
            Request::Left(end) => ("left", end, ""),
        };
        self.outgoing.extend(format!("{word} {number} {}\n", text.len()).as_bytes());
        self.outgoing.extend(text.as_bytes());
        self.flush();
    }

    /// False while the socket has no room for the rest of what was sent.
    pub fn is_flushed(&self) -> bool {
        self.sent == self.outgoing.len()
    }

    fn flush(&mut self) {
        while !self.is_flushed() {
            match rustix::net::send(&self.socket, &self.outgoing[self.sent..], SendFlags::NOSIGNAL)
            {
                Ok(count) => self.sent += count,
                Err(Errno::AGAIN) => return,
                // The driver has closed its end; what it said first is still there to read.
                Err(_) => self.sent = self.outgoing.len(),
            }
        }
    }

    /// What to poll before calling `receive` again.
    pub fn interest(&self) -> PollFd<'_> {
        let writing = if self.is_flushed() { PollFlags::empty() } else { PollFlags::OUT };
        PollFd::new(&self.socket, PollFlags::IN | writing)
    }

    /// The next message, if all of it has arrived.
    pub fn receive(&mut self) -> io::Result<Option<Message>> {
        self.peek()?;
        Ok(self.next.take())
    }

    pub fn peek(&mut self) -> io::Result<Option<&Message>> {
        if self.next.is_none() {
            self.next = self.read()?;
        }
        Ok(self.next.as_ref())
    }

    /// Expects nothing more than what has arrived.
    pub fn close(&mut self) {
        self.closed = true;
    }

    fn read(&mut self) -> io::Result<Option<Message>> {
        self.flush();
        let room = LONGEST_FRAME.saturating_sub(self.incoming.len()) as u64;
        match (&self.socket).take(room).read_to_end(&mut self.incoming) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            _ => self.closed = true,
        }
        Ok(match parse(&self.incoming)? {
            Some((message, length)) => {
                self.incoming.drain(..length);
                Some(message)
            }
            None if !self.closed => None,
            None if self.incoming.is_empty() => Some(Message::Closed),
            // The driver gave up on a frame that this client was not reading.
            None => Some(Message::Dropped { heard: true }),
        })
    }
}

/// The first frame and its size, if it is whole. User code shares the driver's process, so nothing
/// about it is trusted.
fn parse(bytes: &[u8]) -> io::Result<Option<(Message, usize)>> {
    let garbled = || io::Error::new(ErrorKind::InvalidData, "the interpreter's answer is garbled");
    let Some(line_end) = memchr::memchr(b'\n', bytes) else {
        return if bytes.len() < LONGEST_FRAME { Ok(None) } else { Err(garbled()) };
    };
    let header = String::from_utf8_lossy(&bytes[..line_end]);
    let mut words = header.split(' ');
    let word = words.next().unwrap_or_default();
    let mut numbers =
        words.map(str::parse).collect::<Result<Vec<u64>, _>>().map_err(|_| garbled())?;
    let length = numbers.pop().and_then(|length| (length as usize).checked_add(line_end + 1));
    let end = length.filter(|&end| end <= LONGEST_FRAME).ok_or_else(garbled)?;
    let Some(text) = bytes.get(line_end + 1..end) else { return Ok(None) };
    let text = String::from_utf8_lossy(text).into_owned();

    let message = match (word, numbers.as_slice()) {
        ("mark", []) => Message::Mark,
        ("turn", &[from, job]) => {
            Message::Turn { from, predecessor: (job > 0).then_some(JobId(job)) }
        }
        ("busy", []) => Message::Busy,
        ("idle", &[from]) => Message::Idle { from },
        ("dropped", &[heard]) => Message::Dropped { heard: heard != 0 },
        (_, &[from] | &[from, _]) => {
            let outcome = match word {
                "nothing" => Outcome::Nothing,
                "value" => Outcome::Value(text),
                "error" => Outcome::Error(text),
                "interrupted" => Outcome::Interrupted(text),
                "unfinished" => Outcome::Unfinished,
                _ => return Err(garbled()),
            };
            Message::Result { outcome, from, to: numbers.get(1).copied() }
        }
        _ => return Err(garbled()),
    };
    Ok(Some((message, end)))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn pair() -> (Channel, UnixStream) {
        let (client, driver) = UnixStream::pair().unwrap();
        (Channel::new(Some(client.into())).unwrap(), driver)
    }

    #[test]
    fn a_frame_may_arrive_a_byte_at_a_time() {
        let (mut channel, mut driver) = pair();
        for byte in "value 3 9 4\n€\n".bytes() {
            assert_eq!(channel.receive().unwrap(), None);
            driver.write_all(&[byte]).unwrap();
        }
        let outcome = Outcome::Value("€\n".into());
        assert_eq!(
            channel.receive().unwrap(),
            Some(Message::Result { outcome, from: 3, to: Some(9) })
        );
    }

    #[test]
    fn last_words_are_read_before_the_end() {
        let (mut channel, mut driver) = pair();
        driver.write_all(b"turn 5 0 0\ndropped 1 0\n").unwrap();
        drop(driver);
        channel.send(Request::Go);
        for message in [
            Message::Turn { from: 5, predecessor: None },
            Message::Dropped { heard: true },
            Message::Closed,
        ] {
            assert_eq!(channel.receive().unwrap(), Some(message));
        }
    }

    #[test]
    fn nonsense_and_huge_lengths_are_errors() {
        for frame in ["hello\n", "turn x 0\n", "value 0 18446744073709551615\n", "what 1 0\n"] {
            assert!(parse(frame.as_bytes()).is_err(), "{frame}");
        }
    }

    #[test]
    fn sending_to_a_busy_driver_does_not_block() {
        let (mut channel, _driver) = pair();
        channel.send(Request::Run(&"x".repeat(8 << 20)));
        assert!(!channel.is_flushed());
    }
}
