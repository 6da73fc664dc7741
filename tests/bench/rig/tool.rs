//! shx and its peers behind the same verbs, each used the quickest way it documents, with a daemon,
//! socket and directory of its own.

use std::cell::Cell;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use tempfile::TempDir;

use super::figure::Figure;
use super::process::Process;
use super::program::{self, Checked, until};
use super::report::SHX;

pub const TASK_SPOOLER: &str = "task-spooler";
pub const TMUX: &str = "tmux";
pub const PUEUE: &str = "pueue";

const TMUX_SETTINGS: &str =
    "set -g exit-empty off\nset -g history-limit 100000\nset -g status off\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Shx,
    TaskSpooler,
    Tmux,
    Pueue,
    Pm2,
}

impl Kind {
    pub fn installed() -> impl Iterator<Item = Self> {
        [Self::Shx, Self::TaskSpooler, Self::Tmux, Self::Pueue, Self::Pm2]
            .into_iter()
            .filter(|kind| kind.program().is_some())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Shx => SHX,
            Self::TaskSpooler => TASK_SPOOLER,
            Self::Tmux => TMUX,
            Self::Pueue => PUEUE,
            Self::Pm2 => "pm2",
        }
    }

    fn program(self) -> Option<PathBuf> {
        match self {
            Self::Shx => Some(program::this().with_file_name("shx")),
            Self::TaskSpooler => program::find("tsp"),
            _ => program::find(self.name()),
        }
    }
}

/// A running daemon, stopped when dropped.
pub struct Tool {
    pub kind: Kind,
    program: PathBuf,
    dir: TempDir,
    started: Cell<usize>,
}

impl Tool {
    pub fn installed() -> Vec<Self> {
        Kind::installed().map(Self::open).collect()
    }

    pub fn shx() -> Self {
        Self::open(Kind::Shx)
    }

    pub fn shx_with(settings: &str) -> Self {
        let shx = Self::new(Kind::Shx);
        fs::write(shx.path("config.toml"), settings).unwrap();
        shx.start_daemon();
        shx
    }

    pub fn open(kind: Kind) -> Self {
        let tool = Self::new(kind);
        tool.start_daemon();
        tool
    }

    fn new(kind: Kind) -> Self {
        // Not in the temporary directory, which a sandboxed job may write to.
        let dir = TempDir::new_in(std::env::home_dir().unwrap()).unwrap();
        Self { kind, program: kind.program().unwrap(), dir, started: Cell::new(0) }
    }

    fn start_daemon(&self) {
        let settings = self.path("settings").display().to_string();
        let args: &[&str] = match self.kind {
            Kind::Shx => &["daemon", "start"],
            Kind::TaskSpooler => &["-S", "500"],
            Kind::Tmux => {
                fs::write(&settings, TMUX_SETTINGS).unwrap();
                &["-f", &settings, "start-server"]
            }
            Kind::Pueue => {
                let dir = self.dir.path().display();
                let text = format!("shared:\n  pueue_directory: {dir}\n  runtime_directory: {dir}");
                fs::write(&settings, text).unwrap();
                let mut daemon = program::command("pueued", ["--daemonize", "--config", &settings]);
                daemon.stdout(Stdio::null()).stderr(Stdio::null()).text();
                until(|| self.list().output().unwrap().status.success());
                &["parallel", "0"]
            }
            Kind::Pm2 => &["ping"],
        };
        self.command(args).text();
    }

    pub fn name(&self) -> &'static str {
        self.kind.name()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = program::command(&self.program, [""; 0]);
        match self.kind {
            Kind::Shx => command.env("SHX_HOME", self.dir.path()),
            // The name marks its processes as this tool's.
            Kind::TaskSpooler => command
                .arg0(self.path("tsp"))
                .env("TS_SOCKET", self.path("socket"))
                .env("TMPDIR", self.dir.path()),
            Kind::Tmux => command.arg("-S").arg(self.path("socket")),
            Kind::Pueue => command.env("PUEUE_CONFIG_PATH", self.path("settings")),
            Kind::Pm2 => command.env("PM2_HOME", self.dir.path()),
        };
        command.args(args);
        command
    }

    /// Runs a script and prints its output, where the tool can.
    pub fn run(&self, script: &str) -> Option<Command> {
        match self.kind {
            Kind::Shx => Some(self.command(&["run", script])),
            Kind::TaskSpooler => Some(self.command(&["-nf", "bash", "-c", script])),
            Kind::Pueue => Some(self.command(&["add", "--immediate", "--follow", script])),
            Kind::Tmux | Kind::Pm2 => None,
        }
    }

    /// Starts a background job. Returns the time taken and the job's id.
    pub fn start(&self, words: &[&str]) -> (Duration, String) {
        let name = format!("job{}", self.started.replace(self.started.get() + 1));
        let args = match self.kind {
            Kind::Shx => [&["run", "--bg"], words].concat(),
            Kind::TaskSpooler => words.to_vec(),
            Kind::Tmux => [&["new-session", "-d", "-s", &name], words].concat(),
            Kind::Pueue => {
                [&["add", "--immediate", "--print-task-id", "--escape", "--"], words].concat()
            }
            Kind::Pm2 => {
                let options = ["start", "--no-autorestart", "--interpreter", "none", "--name"];
                [&options[..], &[&name, words[0], "--"], &words[1..]].concat()
            }
        };
        let (time, printed) = self.command(&args).timed();
        match self.kind {
            Kind::Tmux | Kind::Pm2 => (time, name),
            _ => (time, printed.trim().to_owned()),
        }
    }

    /// Starts a background job on a terminal, in shx or tmux.
    pub fn start_on_terminal(&self, words: &[&str]) -> String {
        let option: &[&str] = if self.kind == Kind::Shx { &["--pty"] } else { &[] };
        self.start(&[option, words].concat()).1
    }

    pub fn start_sleepers(&self, count: usize) -> Vec<String> {
        let sleep = program::find("sleep").unwrap();
        (0..count).map(|_| self.start(&[sleep.to_str().unwrap(), "900"]).1).collect()
    }

    /// Prints at least the last 20 lines.
    pub fn tail(&self, job: &str) -> Command {
        match self.kind {
            Kind::Shx => self.command(&["tail", "-n", "20", job]),
            // Its own `-t` waits for the job's end, so it gets plain tail(1) on its file.
            Kind::TaskSpooler => {
                program::command("tail", ["-n", "20", self.command(&["-o", job]).text().trim()])
            }
            Kind::Tmux => self.command(&["capture-pane", "-p", "-t", &format!("={job}:")]),
            Kind::Pueue => self.command(&["log", "--lines", "20", job]),
            Kind::Pm2 => {
                self.command(&["logs", job, "--raw", "--nostream", "--out", "--lines", "20"])
            }
        }
    }

    pub fn list(&self) -> Command {
        self.command(match self.kind {
            Kind::Shx => &["ls"],
            Kind::TaskSpooler => &["-l"],
            Kind::Tmux => &["list-sessions"],
            Kind::Pueue => &["status"],
            Kind::Pm2 => &["list", "--mini-list"],
        })
    }

    /// Waits for a job's end, where the tool can.
    pub fn wait(&self, job: &str) -> Option<Command> {
        match self.kind {
            Kind::Shx | Kind::Pueue => Some(self.command(&["wait", job])),
            Kind::TaskSpooler => Some(self.command(&["-w", job])),
            Kind::Tmux | Kind::Pm2 => None,
        }
    }

    /// shx's supervisor, if one is up.
    pub fn supervisor(&self) -> Option<Process> {
        let status = self.command(&["daemon", "status", "--json"]).output().unwrap().stdout;
        serde_json::from_slice::<serde_json::Value>(&status).ok()?["pid"].as_u64().map(Process::new)
    }

    /// The daemon and whatever it runs beside each job, without the jobs.
    pub fn processes(&self) -> Vec<Process> {
        if self.kind == Kind::Pm2 {
            return vec![Process::new(fs::read_to_string(self.path("pm2.pid")).unwrap())];
        }
        let dir = self.dir.path().to_str().unwrap();
        let own = |process: &Process| process.command_line().is_some_and(|line| line.contains(dir));
        let processes: Vec<_> = Process::all().filter(own).collect();
        assert!(!processes.is_empty(), "{} has no process", self.name());
        processes
    }

    /// The memory of [`Self::processes`], once they have finished what they were doing.
    pub fn memory(&self) -> Figure {
        thread::sleep(Duration::from_millis(300));
        Figure::bytes(self.processes().into_iter().filter_map(Process::memory).sum())
    }
}

impl Drop for Tool {
    fn drop(&mut self) {
        let stop: &[&str] = match self.kind {
            Kind::Shx => &["daemon", "stop", "--kill"],
            Kind::TaskSpooler => &["-K"],
            Kind::Tmux => &["kill-server"],
            Kind::Pueue => &["shutdown"],
            Kind::Pm2 => &["kill"],
        };
        if !thread::panicking() {
            self.command(stop).text();
        }
    }
}
