//! Starting a command in a home, and talking to it while it runs.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::thread;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::capture::Capture;
use super::outcome::{Outcome, excerpt};
use super::waiting::{PATIENCE, within};
use super::{Home, Terminal};

/// A command that has not started yet.
#[must_use]
pub struct Call {
    /// `setsid`, with all but its arguments set.
    command: Command,
    words: Vec<std::ffi::OsString>,
}

impl Home {
    /// Runs `shx ARGS` to its end, with no input.
    #[track_caller]
    pub fn shx(&self, args: &[&str]) -> Outcome {
        self.call(args).run()
    }

    /// Runs a bash script to its end, with no input.
    #[track_caller]
    pub fn bash(&self, script: &str) -> Outcome {
        self.script(script).run()
    }

    /// Prepares `shx ARGS`.
    pub fn call(&self, args: &[&str]) -> Call {
        self.program("shx", args)
    }

    /// Prepares a bash script.
    pub fn script(&self, script: &str) -> Call {
        self.program("bash", &["-c", script])
    }

    /// Prepares any program, to run in the project directory with the home's environment and user.
    pub fn program(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Call {
        // A session of its own keeps it away from the terminal that runs the tests.
        let mut command = Command::new("setsid");
        command.env_clear().envs(self.environment()).current_dir(self.project());
        if let Some(user) = self.other_user() {
            command.uid(user).gid(user);
        }
        let words = [program.as_ref()].into_iter().chain(args.iter().map(OsStr::new));
        Call { command, words: words.map(OsStr::to_owned).collect() }
    }
}

impl Call {
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.words.push(arg.as_ref().to_owned());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn cwd(mut self, dir: impl AsRef<Path>) -> Self {
        self.command.current_dir(dir);
        self
    }

    /// Runs it to its end with `/dev/null` for input.
    #[track_caller]
    pub fn run(self) -> Outcome {
        self.start(Stdio::null()).finish()
    }

    /// Runs it to its end with `input` piped in.
    #[track_caller]
    pub fn feed(self, input: impl Into<Vec<u8>>) -> Outcome {
        let mut running = self.spawn();
        let (mut stdin, input) = (running.stdin.take().unwrap(), input.into());
        // The command need not read all of it.
        thread::spawn(move || stdin.write_all(&input));
        running.finish()
    }

    /// Starts it with three pipes.
    pub fn spawn(self) -> Running {
        self.start(Stdio::piped())
    }

    /// Starts it on a new terminal of 24 rows and 80 columns.
    pub fn terminal(self) -> Terminal {
        Terminal::open(self.env("TERM", "xterm-256color"))
    }

    fn start(self, stdin: Stdio) -> Running {
        let mut session = self.session(&[], [stdin, Stdio::piped(), Stdio::piped()]);
        Running {
            stdin: session.leader.stdin.take(),
            stdout: Capture::new(session.leader.stdout.take().unwrap()),
            stderr: Capture::new(session.leader.stderr.take().unwrap()),
            session,
        }
    }

    pub(super) fn session(mut self, options: &[&str], stdio: [Stdio; 3]) -> Session {
        let [stdin, stdout, stderr] = stdio;
        // Signals that the test runner ignores would otherwise stay ignored.
        self.command.args(options).args(["env", "--default-signal"]).args(&self.words);
        let leader = self.command.stdin(stdin).stdout(stdout).stderr(stderr).spawn();
        Session {
            leader: leader.expect("cannot start setsid, which is part of util-linux"),
            label: self.words.join(OsStr::new(" ")).to_string_lossy().into_owned(),
        }
    }
}

/// A started command. If it still runs when this is dropped, its process group is killed.
pub(super) struct Session {
    pub leader: Child,
    pub label: String,
}

impl Session {
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.leader.try_wait().unwrap()
    }

    /// Does nothing once the leader is reaped, when its pid may be another's.
    pub fn signal(&mut self, signal: Signal) {
        if self.status().is_none() {
            kill_process(Pid::from_child(&self.leader), signal).unwrap();
        }
    }

    /// Waits for the leader's exit and for the end of its output.
    #[track_caller]
    pub fn finish(&mut self, streams: &[&Capture]) -> ExitStatus {
        let ended = || streams.iter().all(|stream| stream.ended());
        if let Some(status) = within(PATIENCE, || self.status().filter(|_| ended())) {
            return status;
        }
        let fault = match self.status() {
            Some(_) => "exited, but something holds its output open",
            None => "hangs",
        };
        let output: Vec<_> = streams.iter().map(|stream| excerpt(&stream.text())).collect();
        panic!("`{}` {fault}\n---\n{}", excerpt(&self.label), output.join("\n---\n"));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.status().is_none() {
            // The group does not exist until `setsid` has run.
            let _ = self.leader.kill();
            let _ = kill_process_group(Pid::from_child(&self.leader), Signal::KILL);
            let _ = self.leader.wait();
        }
    }
}

/// A command that runs beside the test, on pipes. Dropping it kills it.
pub struct Running {
    session: Session,
    stdin: Option<ChildStdin>,
    stdout: Capture,
    stderr: Capture,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.session.leader.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.session.status().is_none()
    }

    pub fn signal(&mut self, signal: Signal) {
        self.session.signal(signal);
    }

    #[track_caller]
    pub fn send(&mut self, input: impl AsRef<[u8]>) {
        self.stdin.as_mut().expect("stdin is closed").write_all(input.as_ref()).unwrap();
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// Waits for `text` on stdout, after the last match. Returns what came up to and including it,
    /// so `expect("\n")` reads a line.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        let found = self.stdout.expect(text);
        self.found(found, text)
    }

    /// As [`Self::expect`], on stderr.
    #[track_caller]
    pub fn expect_stderr(&mut self, text: &str) -> String {
        let found = self.stderr.expect(text);
        self.found(found, text)
    }

    #[track_caller]
    fn found(&self, found: Option<String>, text: &str) -> String {
        let Some(found) = found else {
            let (stdout, stderr) = (excerpt(&self.stdout.text()), excerpt(&self.stderr.text()));
            let label = excerpt(&self.session.label);
            panic!("no {text:?} from `{label}`\n--- stdout\n{stdout}\n--- stderr\n{stderr}");
        };
        found
    }

    /// Waits for it to exit and close its output. Its stdin stays open meanwhile.
    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        let status = self.session.finish(&[&self.stdout, &self.stderr]);
        Outcome::new(&self.session.label, status, self.stdout.bytes(), self.stderr.text())
    }
}
