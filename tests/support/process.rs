//! The processes that belong to a home, read from `/proc` without asking shx.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::{Home, eventually, eventually_some};

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    /// As `ps` shows it: `Z` for a zombie, `T` when stopped.
    pub state: char,
    pub name: String,
    pub args: Vec<String>,
    /// In clock ticks since boot. It tells this process from a later one with its pid.
    started: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Supervisor,
    Zygote,
    Keeper,
    /// A job's process, or a command that the test started.
    Other,
}

impl Process {
    /// The process with this pid, even a zombie.
    pub fn find(pid: u32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<_> = fields.split(' ').collect();
        let args = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        Some(Self {
            pid,
            parent: fields[1].parse().ok()?,
            state: fields[0].chars().next()?,
            name: name.to_owned(),
            args: String::from_utf8_lossy(&args).split_terminator('\0').map(Into::into).collect(),
            started: fields[19].parse().ok()?,
        })
    }

    pub fn role(&self) -> Role {
        match self.args.get(1).map(String::as_str) {
            _ if self.name == "shx-keeper" => Role::Keeper,
            Some("__supervisor") => Role::Supervisor,
            Some("__zygote") => Role::Zygote,
            _ => Role::Other,
        }
    }

    /// The same process as it is now; `None` once it is reaped.
    pub fn now(&self) -> Option<Self> {
        Self::find(self.pid).filter(|now| now.started == self.started)
    }

    pub fn is_alive(&self) -> bool {
        self.now().is_some_and(|now| !matches!(now.state, 'Z' | 'X'))
    }

    /// Signals this very process, if it is still there.
    pub fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.pid as i32).unwrap();
        if let Ok(handle) = pidfd_open(pid, PidfdFlags::empty())
            && self.now().is_some()
        {
            let _ = pidfd_send_signal(handle, signal);
        }
    }

    /// Sends SIGKILL and waits for it to take effect.
    #[track_caller]
    pub fn kill(&self) {
        self.signal(Signal::KILL);
        eventually("the killed process is dead", || !self.is_alive());
    }

    /// Whether its command line, environment or directory holds `mark`.
    fn bears(&self, mark: &str) -> bool {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, mark.as_bytes()).is_some();
        self.role() != Role::Other && self.args.iter().any(|arg| arg.contains(mark))
            || fs::read(format!("/proc/{}/environ", self.pid)).is_ok_and(|bytes| holds(&bytes))
            || fs::read_link(format!("/proc/{}/cwd", self.pid))
                .is_ok_and(|dir| holds(dir.as_os_str().as_bytes()))
    }
}

impl Home {
    /// Every process that was started in this home, with its descendants and their zombies.
    pub fn processes(&self) -> Vec<Process> {
        let tests = Process::find(std::process::id()).unwrap();
        let mark = format!("{}/", self.root().display());
        let (mut ours, mut rest): (Vec<_>, Vec<_>) = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| Process::find(entry.ok()?.file_name().to_str()?.parse().ok()?))
            // Spares a person's shell that has changed into the home to look around.
            .filter(|process| process.started >= tests.started)
            .partition(|process| process.bears(&mark));
        loop {
            let parents: HashSet<_> = ours.iter().map(|process| process.pid).collect();
            ours.extend(rest.extract_if(.., |process| parents.contains(&process.parent)));
            if ours.len() == parents.len() {
                return ours;
            }
        }
    }

    pub fn processes_in(&self, role: Role) -> Vec<Process> {
        self.processes().into_iter().filter(|process| process.role() == role).collect()
    }

    /// This home's processes whose command line is `command`, such as `sleep 30`.
    pub fn processes_running(&self, command: &str) -> Vec<Process> {
        self.processes().into_iter().filter(|process| process.args.join(" ") == command).collect()
    }

    /// Waits for a process whose command line is `command`.
    #[track_caller]
    pub fn await_process(&self, command: &str) -> Process {
        eventually_some(&format!("`{command}` runs"), || self.processes_running(command).pop())
    }
}
