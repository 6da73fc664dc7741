//! Reads a pipe or a terminal on a thread, so that its writer never blocks on the test.

use std::io::{self, PipeWriter};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::waiting::{PATIENCE, within};

/// Dropping it closes the descriptor.
pub(super) struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<(JoinHandle<()>, PipeWriter)>,
    /// Where the last `expect` matched up to.
    seen: usize,
}

impl Capture {
    pub fn new(source: impl Into<OwnedFd>) -> Self {
        let source = source.into();
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let (stopped, stop) = io::pipe().unwrap();
        let sink = Arc::clone(&bytes);
        let thread = thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            loop {
                let mut fds =
                    [PollFd::new(&source, PollFlags::IN), PollFd::new(&stopped, PollFlags::IN)];
                if poll(&mut fds, None).is_err() {
                    continue;
                }
                if !fds[1].revents().is_empty() {
                    return;
                }
                match rustix::io::read(&source, &mut chunk) {
                    // A terminal ends with EIO.
                    Ok(0) | Err(Errno::IO) => return,
                    Ok(count) => sink.lock().unwrap().extend_from_slice(&chunk[..count]),
                    Err(Errno::INTR | Errno::AGAIN) => {}
                    Err(error) => panic!("cannot read the output: {error}"),
                }
            }
        });
        Self { bytes, reader: Some((thread, stop)), seen: 0 }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.bytes.lock().unwrap().clone()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }

    pub fn ended(&self) -> bool {
        self.reader.as_ref().is_none_or(|(thread, _)| thread.is_finished())
    }

    /// Waits for `needle` after the last match, and returns what came up to and including it.
    /// `None` if the stream ends or hangs first.
    pub fn expect(&mut self, needle: &str) -> Option<String> {
        let text = within(PATIENCE, || {
            let ended = self.ended();
            let bytes = self.bytes.lock().unwrap();
            let unseen = &bytes[self.seen..];
            let found = memchr::memmem::find(unseen, needle.as_bytes())
                .map(|at| unseen[..at + needle.len()].to_vec());
            (found.is_some() || ended).then_some(found)
        })??;
        self.seen += text.len();
        Some(String::from_utf8_lossy(&text).into_owned())
    }

    pub fn close(&mut self) {
        if let Some((thread, stop)) = self.reader.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.close();
    }
}
