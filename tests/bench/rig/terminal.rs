//! A program on an 80x24 pseudo-terminal, as a terminal emulator would hold it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use memchr::memmem;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

use super::process::Process;
use super::program;

pub const ROLE: &str = "__terminal";

/// Kills the program when dropped.
pub struct Terminal {
    master: File,
    child: Child,
    buffer: Vec<u8>,
}

impl Terminal {
    pub fn open(inner: &Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = pty::openpt(flags).unwrap();
        pty::unlockpt(&master).unwrap();
        tcsetwinsize(&master, Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
        let slave = || pty::ioctl_tiocgptpeer(&master, flags).unwrap();
        let child = program::command(program::this(), [ROLE])
            .arg(inner.get_program())
            .args(inner.get_args())
            .envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .stdin(slave())
            .stdout(slave())
            .stderr(slave())
            .spawn()
            .unwrap();
        Self { master: master.into(), child, buffer: vec![0; 64 << 10] }
    }

    pub fn process(&self) -> Process {
        Process::new(self.child.id())
    }

    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Reads until the program has written `text`.
    pub fn expect(&mut self, text: &str) {
        let mut kept = 0;
        loop {
            let read = self.master.read(&mut self.buffer[kept..]);
            let end = kept + read.unwrap_or_else(|_| panic!("the program ended before `{text}`"));
            if memmem::find(&self.buffer[..end], text.as_bytes()).is_some() {
                return;
            }
            kept = end.min(text.len());
            self.buffer.copy_within(end - kept..end, 0);
        }
    }

    /// Discards output from now on, so that the program never blocks.
    pub fn drain(&self) {
        let mut master = self.master.try_clone().unwrap();
        std::thread::spawn(move || io::copy(&mut master, &mut io::sink()));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// Takes stdin as the controlling terminal, then becomes `program`.
pub fn perform(program: &str, args: &[&str]) {
    rustix::process::setsid().unwrap();
    rustix::process::ioctl_tiocsctty(io::stdin()).unwrap();
    panic!("{}", Command::new(program).args(args).exec());
}
