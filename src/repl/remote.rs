//! Steering a call from another thread, or from a signal handler.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags};

use crate::job::Failure;

const LEAVE: u8 = 0;
const INTERRUPT: u8 = 1;

/// One for each call. What it is told before the call begins takes effect then.
#[derive(Clone)]
pub struct Remote(Arc<(UnixStream, UnixStream)>);

pub(super) enum Order {
    Interrupt,
    Leave,
}

impl Remote {
    pub fn new() -> Result<Self, Failure> {
        let pair = || {
            let (sender, receiver) = UnixStream::pair()?;
            receiver.set_nonblocking(true)?;
            Ok(Self(Arc::new((sender, receiver))))
        };
        pair().map_err(|error| Failure::cannot("prepare the call", &error))
    }

    /// Stops the code, or withdraws it if it is still queued. The second time, it is `leave`.
    pub fn interrupt(&self) {
        self.tell(INTERRUPT);
    }

    /// Ends the call as its timeout would.
    pub fn leave(&self) {
        self.tell(LEAVE);
    }

    /// A signal handler may write any byte but zero here, in place of calling `interrupt`.
    pub fn interrupter(&self) -> &UnixStream {
        &self.0.0
    }

    fn tell(&self, order: u8) {
        // It fails only when so many orders are waiting that one more changes nothing.
        let _ = rustix::net::send(&self.0.0, &[order], rustix::net::SendFlags::DONTWAIT);
    }

    pub(super) fn interest(&self) -> PollFd<'_> {
        PollFd::new(&self.0.1, PollFlags::IN)
    }

    pub(super) fn order(&self) -> Option<Order> {
        let mut order = [0];
        (&self.0.1).read_exact(&mut order).ok()?;
        Some(if order == [LEAVE] { Order::Leave } else { Order::Interrupt })
    }
}
