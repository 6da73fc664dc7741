//! A connection to a client or a keeper. Sending queues, and never waits.

use std::cell::{Cell, RefCell, RefMut};
use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::task::{Context, Poll, Waker, ready};

use crate::sys::watched::Watched;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::protocol::frame::{Inbox, Outbox};
use crate::sys::socket::Patience;

pub struct Link {
    socket: Watched,
    inbox: RefCell<Inbox>,
    outbox: RefCell<Outbox>,
    /// The task that waits to receive, which also sends what did not fit at once.
    receiver: Cell<Option<Waker>>,
}

impl Link {
    pub fn new(socket: OwnedFd) -> io::Result<Self> {
        Ok(Self {
            socket: Watched::new(
                socket,
                tokio::io::Interest::READABLE | tokio::io::Interest::WRITABLE,
            )?,
            inbox: RefCell::default(),
            outbox: RefCell::default(),
            receiver: Cell::default(),
        })
    }

    pub fn inbox(&self) -> RefMut<'_, Inbox> {
        self.inbox.borrow_mut()
    }

    pub fn outbox(&self) -> RefMut<'_, Outbox> {
        self.outbox.borrow_mut()
    }

    pub fn queue(&self, message: &impl Serialize) {
        self.outbox().push(message, &[]);
    }

    pub fn backlog(&self) -> usize {
        self.outbox.borrow().unsent().len()
    }

    /// Sends what is queued, as far as the socket takes it. A broken link shows when receiving.
    pub fn push(&self) {
        if self.outbox().flush(self.socket.as_fd(), Patience::Never).is_err() {
            self.receiver.take().into_iter().for_each(Waker::wake);
        }
    }

    pub fn post(&self, message: &impl Serialize) {
        self.queue(message);
        self.push();
    }

    /// Reads what has arrived without asking the runtime first, which saves a turn of its loop.
    pub fn pull(&self) -> io::Result<()> {
        match self.inbox().fill(self.socket.as_fd(), Patience::Never) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
            filled => filled,
        }
    }

    pub async fn flush(&self) -> io::Result<()> {
        poll_fn(|context| self.poll_flush(context)).await
    }

    fn poll_flush(&self, context: &mut Context) -> Poll<io::Result<()>> {
        loop {
            match self.outbox().flush(self.socket.as_fd(), Patience::Never) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    ready!(self.socket.poll_write_ready(context))?.clear_ready();
                }
                flushed => return Poll::Ready(flushed),
            }
        }
    }

    /// Loses nothing when cancelled. The payload is in the inbox until the next call.
    pub async fn receive<T: DeserializeOwned>(&self) -> io::Result<T> {
        self.take_with(Inbox::take).await
    }

    pub async fn receive_raw<const N: usize>(&self) -> io::Result<[u8; N]> {
        self.take_with(|inbox| Ok(inbox.take_raw())).await
    }

    async fn take_with<T>(
        &self,
        take: impl Fn(&mut Inbox) -> io::Result<Option<T>>,
    ) -> io::Result<T> {
        poll_fn(|context| {
            loop {
                if let Some(taken) = take(&mut self.inbox())? {
                    return Poll::Ready(Ok(taken));
                }
                let Poll::Ready(readable) = self.socket.poll_read_ready(context) else {
                    self.inbox().trim();
                    self.receiver.set(Some(context.waker().clone()));
                    // A peer that hung up may have left something to read, so only reading reports it.
                    let _ = self.poll_flush(context);
                    return Poll::Pending;
                };
                if let Ok(filled) =
                    readable?.try_io(|socket| self.inbox().fill(socket.as_fd(), Patience::Never))
                {
                    filled?;
                }
            }
        })
        .await
    }
}
