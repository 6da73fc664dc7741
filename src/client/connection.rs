//! One blocking connection to a supervisor.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use crate::job::Failure;
use crate::protocol::frame::{Inbox, LONGEST_FRAME, Outbox};
use crate::protocol::preamble::{self, Purpose, Version};
use crate::protocol::{Caller, Message, Reply, Request};
use crate::sys::socket::Patience;
use crate::units::Size;

/// Why there is no reply to act on.
pub enum Lapse {
    Failed(Failure),
    /// The supervisor is older than this client, and did nothing.
    Outdated(Version),
    Broken,
}

#[derive(PartialEq)]
enum Greeting {
    Unsent,
    Sent,
    Answered,
}

pub struct Connection {
    pub socket: Arc<OwnedFd>,
    pub inbox: Inbox,
    greeting: Greeting,
}

impl Connection {
    pub fn new(socket: OwnedFd) -> Self {
        Self { socket: Arc::new(socket), inbox: Inbox::default(), greeting: Greeting::Unsent }
    }

    /// Says whether the request may have arrived. If not, the supervisor may still have left word why.
    pub fn send(
        &mut self,
        caller: &Caller,
        request: &Request,
        fd: Option<&OwnedFd>,
    ) -> Result<bool, Failure> {
        let mut outbox = Outbox::default();
        if self.greeting == Greeting::Unsent {
            outbox.push_raw(&preamble::write(Purpose::Client));
            self.greeting = Greeting::Sent;
        }
        outbox.push(&Message::Call(caller.clone(), request), &[]);
        if outbox.unsent().len() > LONGEST_FRAME {
            return Err(Failure::new(format!(
                "the request is larger than {}",
                Size(LONGEST_FRAME as u64)
            )));
        }
        if let Some(fd) = fd {
            outbox.push_fd(
                fd.try_clone().map_err(|error| Failure::cannot("pass stdin to the job", &error))?,
            );
        }
        Ok(outbox.flush(self.socket.as_fd(), Patience::Block).is_ok())
    }

    pub fn receive(&mut self) -> Result<Reply, Lapse> {
        loop {
            if let Some(reply) = self.take()? {
                return Ok(reply);
            }
            self.fill(Patience::Block)?;
        }
    }

    /// Says whether anything had arrived.
    pub fn fill(&mut self, patience: Patience) -> Result<bool, Lapse> {
        match self.inbox.fill(self.socket.as_fd(), patience) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
            Err(_) => Err(Lapse::Broken),
        }
    }

    /// The next reply among those that have arrived.
    pub fn take(&mut self) -> Result<Option<Reply>, Lapse> {
        let garbled =
            || Lapse::Failed(Failure::new("what answers on the socket is not a shx supervisor"));
        if self.greeting != Greeting::Answered {
            let Some(bytes) = self.inbox.take_raw() else { return Ok(None) };
            let (theirs, _) = preamble::read(bytes).ok_or_else(garbled)?;
            let ours = Version::own();
            if theirs < ours {
                return Err(Lapse::Outdated(theirs));
            }
            if !theirs.serves(ours) {
                return Err(Lapse::Failed(Failure::new(format!(
                    "this is shx {ours}, and the supervisor is {theirs}, which it cannot talk to; use the newer shx"
                ))));
            }
            self.greeting = Greeting::Answered;
        }
        match self.inbox.take().map_err(|_| garbled())? {
            Some(Reply::Failed(failure)) => Err(Lapse::Failed(failure)),
            reply => Ok(reply),
        }
    }

    pub fn take_fd(&mut self) -> Result<OwnedFd, Lapse> {
        self.inbox.take_fd().map_err(|error| {
            Lapse::Failed(Failure::cannot("take a file from the supervisor", &error))
        })
    }
}

pub fn not_upgraded(theirs: Version) -> Failure {
    let ours = Version::own();
    Failure::new(format!(
        "this is shx {ours}, and the supervisor, which is {theirs}, could not hand over to it"
    ))
}
