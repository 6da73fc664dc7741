//! The socket: accepting, and putting it back when somebody deletes it.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use crate::sys::watched::Watched;
use interprocess::local_socket::ListenerNonblockingMode;
use interprocess::local_socket::traits::Listener as _;
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;
use tokio::io::Interest;
use tokio::task::spawn_local;

use super::{Supervisor, Task, boot, connection};
use crate::paths::create_private_dir;
use crate::sys::socket::{self, Listener};

/// Lets an `rm -r` finish before anything is put back in its way.
const SETTLE: Duration = Duration::from_millis(50);
const RETRY_ACCEPT: Duration = Duration::from_millis(20);

pub fn start(supervisor: Supervisor) -> io::Result<()> {
    let mut bound = bind(supervisor)?;
    let deletions = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)
        .map_err(io::Error::from)
        .and_then(|fd| Watched::new(fd, Interest::READABLE))
        .inspect_err(|error| {
            supervisor.log.say(format_args!("cannot watch the socket's directory: {error}"))
        });
    spawn_local(async move {
        let Ok(deletions) = deletions else { return std::future::pending().await };
        loop {
            for dir in [&supervisor.paths.state, &supervisor.paths.runtime()] {
                let changes = WatchFlags::DELETE | WatchFlags::MOVED_FROM | WatchFlags::MOVE_SELF;
                let _ = inotify::add_watch(deletions.get_ref(), dir, changes);
            }
            if !mend(supervisor, &mut bound) {
                let read = |fd: &std::rc::Rc<OwnedFd>| Ok(rustix::io::read(fd, &mut [0; 512])?);
                let _ = deletions.async_io(Interest::READABLE, read).await;
                tokio::time::sleep(SETTLE).await;
                while read(deletions.get_ref()).is_ok() {}
            }
        }
    });
    Ok(())
}

pub fn is_at(file: &File, path: &Path) -> bool {
    file.metadata().is_ok_and(|open| inode(path) == Some(open.ino()))
}

fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|file| file.ino())
}

struct Bound {
    _accepting: Task,
    inode: Option<u64>,
}

/// Says whether it made a new socket.
fn mend(supervisor: Supervisor, bound: &mut Bound) -> bool {
    let paths = &supervisor.paths;
    let lock_is_gone =
        paths.lock().try_exists().is_ok() && !is_at(&supervisor.lock.0, &paths.lock());
    if lock_is_gone {
        // Nothing now keeps a second supervisor out, so this one makes way for it.
        boot::exit(supervisor, "its lock was deleted");
    }
    if paths.output().try_exists().is_ok_and(|exists| !exists)
        && create_private_dir(&paths.output()).is_ok()
    {
        // Or they would go on writing to files that nobody can open.
        supervisor.registry.borrow().all().for_each(|job| job.output.borrow_mut().forget_files());
    }
    if inode(&paths.socket()) == bound.inode {
        return false;
    }
    let rebound = create_private_dir(&paths.runtime()).and_then(|()| bind(supervisor));
    supervisor.log.say(format_args!(
        "the socket was deleted; listening again: {:?}",
        rebound.as_ref().map(drop)
    ));
    rebound.map(|rebound| *bound = rebound).is_ok()
}

fn bind(supervisor: Supervisor) -> io::Result<Bound> {
    let path = supervisor.paths.socket();
    let listener = socket::listen(&path).map_err(|error| {
        io::Error::other(format!(
            "cannot listen at {}: {}",
            path.display(),
            crate::sys::reason(&error)
        ))
    })?;
    listener.set_nonblocking(ListenerNonblockingMode::Accept)?;
    let readiness = Watched::new(listener.as_fd().try_clone_to_owned()?, Interest::READABLE)?;
    Ok(Bound {
        _accepting: Task::spawn(accept(supervisor, listener, readiness)),
        inode: inode(&path),
    })
}

async fn accept(supervisor: Supervisor, listener: Listener, readiness: Watched) {
    loop {
        match readiness.async_io(Interest::READABLE, |_| listener.accept()).await {
            Ok(stream) => drop(spawn_local(connection::serve(supervisor, stream.into()))),
            Err(error) => {
                if matches!(Errno::from_io_error(&error), Some(Errno::MFILE | Errno::NFILE)) {
                    // The client is told so, instead of being left waiting.
                    let turn_away =
                        |stream: socket::Stream| connection::turn_away(stream.into(), &error);
                    let _ =
                        supervisor.storage.with_reserved_fd(|| listener.accept().map(turn_away));
                }
                tokio::time::sleep(RETRY_ACCEPT).await;
            }
        }
    }
}
