//! One blocking connection to a supervisor.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use rustix::net::sockopt::{Timeout, set_socket_timeout};

use crate::job::Failure;
use crate::protocol::frame::{Inbox, LONGEST_FRAME, Outbox};
use crate::protocol::preamble::{self, Purpose, Version};
use crate::protocol::{Caller, Message, Reply, Request};
use crate::sys::socket::{self, Patience};
use crate::units::Size;

const UNANSWERED: Duration = Duration::from_secs(10);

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
    /// How long a read waits.
    limit: Option<Duration>,
}

impl Connection {
    pub fn new(socket: OwnedFd) -> Self {
        Self {
            socket: Arc::new(socket),
            inbox: Inbox::default(),
            greeting: Greeting::Unsent,
            limit: None,
        }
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
        // Other requests may rightly take for ever, and this is the one that people try next.
        let limit = matches!(request, Request::Status).then_some(UNANSWERED);
        if std::mem::replace(&mut self.limit, limit) != limit {
            let _ = set_socket_timeout(&self.socket, Timeout::Recv, limit);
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
            if !self.fill(Patience::Block)? {
                let pid = socket::own_users_peer(self.socket.as_fd()).unwrap_or(0);
                return Err(Lapse::Failed(Failure::new(format!(
                    "the supervisor (pid {pid}) does not answer; it may be stopped, and killing it loses no job"
                ))));
            }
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
