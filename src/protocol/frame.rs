//! Frames, and the only use of bincode.
//!
//! A frame is two little-endian `u32` lengths, a bincode message, and a payload of raw bytes.
//! Descriptors arrive no later than the frame that claims them, in the order they were queued.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sys::socket::{self, Patience};

pub const LONGEST_FRAME: usize = 16 << 20;
const HEADER: usize = 8;
const FIRST_BUFFER: usize = 2 << 10;

fn invalid(what: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what.to_string())
}

pub fn encode(message: &impl Serialize, out: &mut Vec<u8>) {
    bincode::serde::encode_into_std_write(message, out, bincode::config::standard())
        .expect("messages are plain data, and a vector takes any write");
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    // Without the limit, a few bytes that claim a huge length abort the process.
    let config = bincode::config::standard().with_limit::<{ 2 * LONGEST_FRAME }>();
    bincode::serde::decode_from_slice(bytes, config).map(|(message, _)| message).map_err(invalid)
}

/// What has been received and not yet used.
#[derive(Default)]
pub struct Inbox {
    buffer: Vec<u8>,
    unread: Range<usize>,
    payload: Range<usize>,
    fds: VecDeque<OwnedFd>,
}

impl From<Vec<u8>> for Inbox {
    fn from(buffer: Vec<u8>) -> Self {
        Self { unread: 0..buffer.len(), buffer, ..Self::default() }
    }
}

impl Inbox {
    /// Reads once. The end of input is an error, since no conversation ends unasked.
    pub fn fill(&mut self, socket: BorrowedFd, patience: Patience) -> io::Result<()> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        // It grows with what arrives, not with what a header claims.
        if self.unread.end == self.buffer.len() {
            self.buffer.resize((2 * self.buffer.len()).max(FIRST_BUFFER), 0);
        }
        self.payload = 0..0;
        let received =
            socket::receive(socket, &mut self.buffer[self.unread.end..], &mut self.fds, patience)?;
        if received.lost_fds {
            // The frames still arrive, and the one that claims a descriptor gets an error.
            self.fds.clear();
        }
        self.unread.end += received.bytes;
        if received.bytes == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    /// The next `N` bytes, outside any frame.
    pub fn take_raw<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes = *self.buffer[self.unread.clone()].first_chunk()?;
        self.unread.start += N;
        Some(bytes)
    }

    /// The next message, if all of its frame is here.
    pub fn take<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let unread = &self.buffer[self.unread.clone()];
        let Some((&[a, b, c, d, e, f, g, h], body)) = unread.split_first_chunk::<HEADER>() else {
            return Ok(None);
        };
        let [message, payload] =
            [[a, b, c, d], [e, f, g, h]].map(|bytes| u32::from_le_bytes(bytes) as usize);
        if message.saturating_add(payload) > LONGEST_FRAME {
            return Err(invalid("a frame is too long"));
        }
        if body.len() < message + payload {
            return Ok(None);
        }
        let decoded = decode(&body[..message])?;
        let start = self.unread.start + HEADER + message;
        self.payload = start..start + payload;
        self.unread.start = self.payload.end;
        Ok(Some(decoded))
    }

    /// Waits for the next message.
    pub fn receive<T: DeserializeOwned>(&mut self, socket: BorrowedFd) -> io::Result<T> {
        loop {
            match self.take()? {
                Some(message) => return Ok(message),
                None => self.fill(socket, Patience::Block)?,
            }
        }
    }

    /// The payload of the message taken last.
    pub fn payload(&self) -> &[u8] {
        &self.buffer[self.payload.clone()]
    }

    /// The next descriptor. One that was sent and is not here found no room in this process.
    pub fn take_fd(&mut self) -> io::Result<OwnedFd> {
        self.fds.pop_front().ok_or_else(|| rustix::io::Errno::MFILE.into())
    }

    /// Frees the buffer if nothing waits in it, for a peer that may now be quiet for days.
    pub fn trim(&mut self) {
        if self.unread.is_empty() && self.buffer.len() > FIRST_BUFFER {
            (self.buffer, self.unread, self.payload) = (Vec::new(), 0..0, 0..0);
        }
    }
}

/// What is waiting to be sent.
#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    sent: usize,
    fds: Vec<OwnedFd>,
}

impl Outbox {
    pub fn push_raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn push(&mut self, message: &impl Serialize, payload: &[u8]) {
        let start = self.bytes.len();
        self.push_raw(&[0; HEADER]);
        encode(message, &mut self.bytes);
        let lengths = [self.bytes.len() - start - HEADER, payload.len()];
        let header = lengths.map(|length| u32::try_from(length).unwrap_or(u32::MAX).to_le_bytes());
        self.bytes[start..start + HEADER].copy_from_slice(header.as_flattened());
        self.push_raw(payload);
    }

    /// Queues a descriptor for a frame that is pushed before the next flush.
    pub fn push_fd(&mut self, fd: OwnedFd) {
        self.fds.push(fd);
    }

    pub fn unsent(&self) -> &[u8] {
        &self.bytes[self.sent..]
    }

    /// Sends everything, or fails with `WouldBlock` and keeps the rest.
    pub fn flush(&mut self, socket: BorrowedFd, patience: Patience) -> io::Result<()> {
        while self.sent < self.bytes.len() {
            let fds: Vec<_> = self.fds.iter().map(AsFd::as_fd).collect();
            self.sent += socket::send(socket, self.unsent(), &fds, patience)?;
            self.fds.clear();
        }
        (self.bytes, self.sent) = (Vec::new(), 0);
        Ok(())
    }
}
