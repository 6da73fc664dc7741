//! The job's own view of the file system, at the full level.
//!
//! Everything becomes read-only, which also stops the changes of mode, owner and time that Landlock
//! does not see. Then the writable directories are put back, and the covers go on top.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, OFlags};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags,
    OpenTreeFlags,
};

use super::layout::Cover;
use super::{Context, Layout, open_exactly};
use crate::sys::sandbox::{make_read_only, unshare_mounts, unshare_user_and_mounts};

pub const SHARED_MEMORY: &str = "/dev/shm";
pub const TERMINALS: &str = "/dev/pts";

pub fn unshare() -> io::Result<()> {
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    // In a user namespace root would lose its power over other users' files.
    if user.is_root() && unshare_mounts().is_ok() {
        let one_way = MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC;
        return rustix::mount::mount_change("/", one_way).context("separating the mounts");
    }
    unshare_user_and_mounts().context("creating a user namespace")?;
    let own = rustix::fs::open("/proc/self", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
        .context("/proc/self")?;
    [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{0} {0} 1", user.as_raw())),
        ("gid_map", format!("{0} {0} 1", group.as_raw())),
    ]
    .iter()
    .try_for_each(|(file, text)| write(&own, file, OFlags::empty(), Mode::empty(), text))
    .context("setting up a user namespace")
}

/// `writable` holds a handle on each of the layout's writable paths.
pub fn arrange(
    layout: &Layout,
    writable: &[OwnedFd],
    terminal: Option<BorrowedFd<'_>>,
) -> io::Result<()> {
    let copies: Vec<OwnedFd> =
        writable.iter().map(|dir| copy(dir, "")).collect::<Result<_, _>>().context("mounting")?;
    make_read_only(CWD, c"/").context("making the file system read-only")?;
    // The temporary directory is about to be mounted over, which puts the stock out of sight.
    let stock = Stock::new(layout).context("mounting a tmpfs")?;
    // A fresh one would hide a project that is kept there.
    if !layout.writable.iter().any(|dir| dir.starts_with(SHARED_MEMORY))
        && let Ok(place) = open_exactly(Path::new(SHARED_MEMORY))
    {
        attach(&stock.shared_memory, &place).context(SHARED_MEMORY)?;
    }
    separate_terminals(terminal).context(TERMINALS)?;
    for ((copy, place), path) in copies.iter().zip(writable).zip(&layout.writable) {
        attach(copy, place).context(path.display())?;
    }
    for (index, (path, cover)) in layout.covers.iter().enumerate() {
        let apply = || {
            let place = open_exactly(path)?;
            let mount = stock.mount_for(index, cover, &place);
            mount.and_then(|mount| attach(&mount, &place)).context(path.display())
        };
        // It fails if the file's owner saves a new version at that very moment.
        apply().or_else(|_| apply())?;
    }
    Ok(())
}

/// A small file system that holds what is shown in place of covered paths.
struct Stock {
    root: OwnedFd,
    shared_memory: OwnedFd,
}

impl Stock {
    fn new(layout: &Layout) -> io::Result<Self> {
        let context = rustix::mount::fsopen("tmpfs", FsOpenFlags::FSOPEN_CLOEXEC)?;
        rustix::mount::fsconfig_create(&context)?;
        let plain = MountAttrFlags::MOUNT_ATTR_NODEV | MountAttrFlags::MOUNT_ATTR_NOSUID;
        let root = rustix::mount::fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, plain)?;
        // Before Linux 6.15, only what is attached somewhere can be copied.
        attach(&root, &open_exactly(&layout.temp)?)?;

        let umask = rustix::process::umask(Mode::empty());
        let create = |name: &str, mode, text| write(&root, name, OFlags::CREATE, mode, text);
        rustix::fs::mkdirat(&root, "shm", Mode::from(0o1777))?;
        rustix::fs::mkdirat(&root, "directory", Mode::empty())?;
        create("file", Mode::empty(), "")?;
        for (index, cover) in layout.covers.values().enumerate() {
            match cover {
                Cover::Redacted(text) => create(&index.to_string(), Mode::RUSR, text)?,
                Cover::Vacant => {
                    // `git clean` and `git stash -u` would fail to remove an empty directory.
                    rustix::fs::mkdirat(&root, index.to_string(), Mode::from(0o755))?;
                    create(&format!("{index}/.gitignore"), Mode::RUSR, "*\n")?;
                }
                _ => {}
            }
        }
        rustix::process::umask(umask);
        let shared_memory = copy(&root, "shm")?;
        make_read_only(root.as_fd(), c"")?;
        Ok(Self { root, shared_memory })
    }

    /// The mount that gives `place` the layout's cover number `index`.
    fn mount_for(&self, index: usize, cover: &Cover, place: &OwnedFd) -> io::Result<OwnedFd> {
        match cover {
            Cover::Pinned => copy(place, ""),
            Cover::ReadOnly => {
                let mount = copy(place, "")?;
                make_read_only(mount.as_fd(), c"")?;
                Ok(mount)
            }
            Cover::Vacant | Cover::Redacted(_) => copy(&self.root, &index.to_string()),
            Cover::Hidden => match FileType::from_raw_mode(rustix::fs::fstat(place)?.st_mode) {
                FileType::Directory => copy(&self.root, "directory"),
                _ => copy(&self.root, "file"),
            },
        }
    }
}

/// Lets the job make terminals of its own without reaching the user's, where it could read keys.
fn separate_terminals(own: Option<BorrowedFd<'_>>) -> io::Result<()> {
    // ttyname(3) searches /dev for a terminal that is not where /proc says.
    if let Some(own) = own
        && let Ok(console) = open_exactly(Path::new("/dev/console"))
        && let Ok(name) = std::fs::read_link(format!("/proc/self/fd/{}", own.as_raw_fd()))
        && let Ok(device) = open_exactly(&name)
    {
        attach(&copy(&device, "")?, &console)?;
    }
    let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
    Ok(rustix::mount::mount("devpts", TERMINALS, "devpts", flags, c"ptmxmode=0666")?)
}

/// A new mount, not yet attached, that shows `name` in `dir` and all mounts beneath it.
fn copy(dir: &OwnedFd, name: &str) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_EMPTY_PATH
        | OpenTreeFlags::AT_RECURSIVE;
    Ok(rustix::mount::open_tree(dir, name, flags)?)
}

fn attach(mount: &OwnedFd, place: &OwnedFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(rustix::mount::move_mount(mount, "", place, "", flags)?)
}

fn write(dir: &OwnedFd, name: &str, flags: OFlags, mode: Mode, text: &str) -> io::Result<()> {
    let file = rustix::fs::openat(dir, name, flags | OFlags::WRONLY | OFlags::CLOEXEC, mode)?;
    io::Write::write_all(&mut std::fs::File::from(file), text.as_bytes())
}
