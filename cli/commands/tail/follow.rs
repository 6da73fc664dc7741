//! `tail -f`: printing several jobs' output as it comes.

use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use shx::client::Client;
use shx::protocol::{Goal, Origin, Watch};

use super::Options;
use super::printer::Printer;
use crate::error::{Error, Result};
use shx::client::feed::Feed;

/// A follower is usually ended by Ctrl+C, so its place is saved whenever the output pauses this long.
const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// How many events one job may have before the others get a turn.
const TURN: usize = 16;

pub fn follow(
    options: &Options,
    clients: &mut [Client],
    feeds: &mut [Feed],
    printer: &mut Printer,
) -> Result<()> {
    let mut bookmark = clients[0].clone();
    let mut sessions = Vec::new();
    for (client, feed) in clients.iter_mut().zip(&mut *feeds) {
        feed.is_finished = false;
        let watch = Watch { goal: Goal::Exit, ..options.watch(Origin::Offset(feed.offset)) };
        sessions.push(client.watch(feed.job.id.into(), watch)?);
    }
    let mut unsaved = options.new;
    loop {
        let mut is_busy = false;
        for (index, (feed, session)) in feeds.iter_mut().zip(&mut sessions).enumerate() {
            for _ in 0..TURN {
                let event = if feed.is_finished { None } else { session.try_next()? };
                let Some(event) = event else { break };
                feed.take(event, false);
                feed.ready.drain(..).try_for_each(|item| printer.print(index, item))?;
                (is_busy, unsaved) = (true, options.new);
            }
        }
        printer.flush()?;
        let unfinished = feeds.iter().zip(&sessions).filter(|(feed, _)| !feed.is_finished);
        let sockets: Vec<_> = unfinished.filter_map(|(_, session)| session.socket()).collect();
        if sockets.is_empty() {
            return Ok(());
        }
        if is_busy {
            continue;
        }
        // Asking nothing of stdout still reports its reader gone, so `| head` ends this at once.
        let stdout = PollFd::from_borrowed_fd(rustix::stdio::stdout(), PollFlags::empty());
        let mut fds: Vec<_> = [stdout]
            .into_iter()
            .chain(
                sockets
                    .iter()
                    .map(|socket| PollFd::from_borrowed_fd(socket.as_fd(), PollFlags::IN)),
            )
            .collect();
        if poll(&mut fds, unsaved.then_some(&PAUSE)) == Ok(0) {
            super::advance(options, &mut bookmark, feeds)?;
            unsaved = false;
        }
        if !fds[0].revents().is_empty() {
            return Err(Error::ReaderGone);
        }
    }
}
