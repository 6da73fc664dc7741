//! Tests on real processes, under a small stand-in for the keeper.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

use super::*;
use crate::sys::inspect::Stat;

/// Becomes a subreaper, runs a script in a session of its own, and reaps until nothing is left.
const KEEPER: &str = r#"
import ctypes, fcntl, os, sys, termios
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
if os.fork() == 0:
    os.setsid()
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        os.dup2(0, 1)
        os.dup2(0, 2)
    os.execvp("bash", ["bash", "-c", sys.argv[1]])
try:
    while True:
        os.wait()
except ChildProcessError:
    pass
"#;

struct Job {
    keeper: Child,
    input: InputId,
    typed: File,
    output: BufReader<ChildStdout>,
    _home: tempfile::TempDir,
}

impl Job {
    fn on_pipes(script: &str) -> Self {
        let (read, write) = std::io::pipe().unwrap();
        Self::start(script, read.into(), write.into())
    }

    fn on_terminal(script: &str) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = openpt(flags).unwrap();
        unlockpt(&master).unwrap();
        Self::start(script, ioctl_tiocgptpeer(&master, flags).unwrap(), master)
    }

    fn start(script: &str, stdin: OwnedFd, typed: OwnedFd) -> Self {
        let home = tempfile::tempdir().unwrap();
        let input = InputId::of(stdin.as_fd()).unwrap();
        // The system's programs come first: a version manager's wrapper would add processes.
        let path = format!("/usr/bin:/bin:{}", std::env::var("PATH").unwrap());
        let mut keeper = Command::new("python3")
            .args(["-c", KEEPER, script])
            .env_clear()
            .envs([("PATH", path.as_str()), ("TERM", "xterm"), ("PYTHONUNBUFFERED", "1")])
            .env("HOME", home.path())
            .current_dir(home.path())
            .stdin(stdin)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(keeper.stdout.take().unwrap());
        Self { keeper, input, typed: typed.into(), output, _home: home }
    }

    fn pid(&self) -> u32 {
        self.keeper.id()
    }

    /// The next line that a job on pipes prints, as a number.
    fn number<T: std::str::FromStr>(&mut self) -> T {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim().parse().unwrap_or_else(|_| panic!("not a number: {line:?}"))
    }

    /// Waits until a job on a terminal has printed `text`.
    fn shows(&mut self, text: &str) {
        let mut seen = Vec::new();
        while !seen.ends_with(text.as_bytes()) {
            let mut byte = [0];
            self.typed.read_exact(&mut byte).unwrap();
            seen.extend(byte);
        }
    }

    fn press_enter(&mut self) {
        self.typed.write_all(b"\n").unwrap();
    }

    /// As the supervisor and the keeper work it out between them.
    fn waits(&self) -> bool {
        let (mut sampler, mut watch) = (Sampler::default(), Watch::default());
        sampler.sample(self.pid(), &mut watch);
        sampler.may_be_reading(&watch) && waiting_for_input(self.pid(), self.input)
    }

    fn signal(&self, signal: Signal) {
        for member in descendants(self.pid()) {
            let _ = kill_process(Pid::from_raw(member.pid as i32).unwrap(), signal);
        }
    }

    /// Samples until no process has run for a while.
    fn settle(&self, sampler: &mut Sampler, watch: &mut Watch) -> Usage {
        let mut quiet = 0;
        until("the job is idle", || {
            let is_asleep = |member: &Member| {
                let status = std::fs::read_to_string(format!("/proc/{}/status", member.pid));
                status.is_ok_and(|status| !status.contains("State:\tR"))
            };
            let sample = sampler.sample(self.pid(), watch);
            let is_idle = !sample.changed && descendants(self.pid()).iter().all(is_asleep);
            quiet = if is_idle && sample.usage.processes > 0 { quiet + 1 } else { 0 };
            quiet == 5
        });
        sampler.sample(self.pid(), watch).usage
    }

    fn is_idle_without_waiting(&self) -> bool {
        self.settle(&mut Sampler::default(), &mut Watch::default());
        !waiting_for_input(self.pid(), self.input)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        while self.keeper.try_wait().unwrap().is_none() {
            self.signal(Signal::KILL);
            thread::sleep(Duration::from_millis(2));
        }
    }
}

#[track_caller]
fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "never true: {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

fn ports(keeper: u32) -> Vec<u16> {
    let ports: BTreeSet<u16> = listening(keeper).iter().map(Listening::port).collect();
    ports.into_iter().collect()
}

fn is_installed(program: &str) -> bool {
    let found = Command::new(program).arg("--version").output().is_ok();
    if !found {
        assert!(std::env::var_os("CI").is_none(), "{program} is not installed");
        let _ = writeln!(std::io::stderr(), "skipped: {program} is not installed");
    }
    found
}

#[test]
fn descendants_include_orphans_and_the_children_of_threads() {
    let mut job = Job::on_pipes(
        r#"(setsid sleep 600 & echo $!)
        python3 -c '
import subprocess, threading
def spawn():
    child = subprocess.Popen(["sleep", "600"])
    print(child.pid)
    child.wait()
threading.Thread(target=spawn).start()'; true"#,
    );
    let (orphan, of_thread): (u32, u32) = (job.number(), job.number());
    let members = descendants(job.pid());
    assert_eq!(members.len(), 4, "{members:?}");
    assert!(members.contains(&Member { pid: orphan, parent: job.pid() }));
    for (at, member) in members.iter().enumerate() {
        let parent_came_first = members[..at].iter().any(|earlier| earlier.pid == member.parent);
        assert!(member.parent == job.pid() || parent_came_first, "{members:?}");
    }
    let above: Vec<u32> = ancestors(of_thread).collect();
    assert_eq!(above[2..4], [job.pid(), std::process::id()]);
}

#[test]
fn a_list_of_children_longer_than_a_page_is_read_whole() {
    let mut job = Job::on_pipes(
        "python3 -c '
import os
for _ in range(1200):
    os.posix_spawnp(\"true\", [\"true\"], {})
print(0); input()'",
    );
    job.number::<u8>();
    assert_eq!(descendants(job.pid()).len(), 1201);
    // They are all zombies, which hold nothing.
    assert_eq!(job.settle(&mut Sampler::default(), &mut Watch::default()).processes, 1);
}

#[test]
fn a_process_that_is_gone_has_nothing() {
    let gone = i32::MAX as u32 >> 4;
    assert_eq!((descendants(gone), ancestors(gone).count(), ports(gone)), (vec![], 0, vec![]));
    assert_eq!(Sampler::default().sample(gone, &mut Watch::default()).usage, Usage::default());
}

#[test]
fn an_idle_job_is_unchanged_until_it_forks_grows_or_listens() {
    let mut job = Job::on_pipes(
        "python3 -c '
import socket, subprocess
print(0); input()
held = b\"x\" * (64 << 20)
server = socket.create_server((\"127.0.0.1\", 0))
child = subprocess.Popen([\"sleep\", \"600\"])
print(server.getsockname()[1]); input()
server.close(); child.kill(); child.wait()
print(0); input()'",
    );
    let (mut sampler, mut watch) = (Sampler::default(), Watch::default());
    job.number::<u8>();
    let before = job.settle(&mut sampler, &mut watch);
    assert_eq!((before.processes, &before.ports[..]), (1, &[][..]));

    job.press_enter();
    let port: u16 = job.number();
    until("the change is seen", || sampler.sample(job.pid(), &mut watch).changed);
    let grown = job.settle(&mut sampler, &mut watch);
    assert_eq!((grown.processes, grown.ports), (2, vec![port]));
    assert!(grown.memory_bytes > before.memory_bytes + (60 << 20));

    job.press_enter();
    job.number::<u8>();
    let after = job.settle(&mut sampler, &mut watch);
    assert_eq!((after.processes, after.ports), (1, vec![]));
    until("the share falls to nothing", || {
        sampler.sample(job.pid(), &mut watch).usage.cpu_percent == 0.0
    });
}

#[test]
fn the_first_sample_counts_the_time_of_children_that_are_gone() {
    let mut job = Job::on_pipes(
        "python3 -c 'import time\nwhile time.process_time() < 0.3: pass'; echo $$; read",
    );
    let started = Stat::of(job.number()).unwrap().started;
    let percent = Sampler::default().sample(job.pid(), &mut Watch::default()).usage.cpu_percent;
    let spent = (crate::sys::inspect::uptime() - started).as_secs_f32() * percent / 100.0;
    assert!(spent > 0.25 && percent < 120.0, "{percent}% is {spent} s");
}

#[test]
fn dead_processes_are_forgotten() {
    let mut job = Job::on_pipes("while :; do head -n 1 <&0 >/dev/null & echo $!; wait; done");
    let (mut sampler, mut watch) = (Sampler::default(), Watch::default());
    for _ in 0..200 {
        job.number::<u32>();
        assert_eq!(sampler.sample(job.pid(), &mut watch).usage.processes, 2);
        job.press_enter();
    }
    assert!(sampler.remembered() < 140, "{}", sampler.remembered());
}

#[test]
fn the_tree_shows_commands_without_the_values_of_variables() {
    let job = Job::on_pipes("TOKEN=canary sleep 600; true");
    let mut sampler = Sampler::default();
    until("sleep runs", || sampler.tree(job.pid()).iter().any(|p| p.command == "sleep 600"));
    let tree = sampler.tree(job.pid());
    assert_eq!(tree[0].command, "bash -c 'TOKEN=*** sleep 600; true'");
    assert_eq!((tree[0].parent, tree[1].parent), (job.pid(), tree[0].pid));
    assert!(tree[0].memory_bytes > 0);
}

#[test]
fn ports_are_the_jobs_own_tcp_listeners() {
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let other_port = other.local_addr().unwrap().port();
    let second = if TcpListener::bind("[::1]:0").is_ok() { "AF_INET6" } else { "AF_INET" };
    let mut job = Job::on_pipes(&format!(
        "python3 -c '
import os
from socket import *
client = create_connection((\"127.0.0.1\", {other_port}))
bound = socket(); bound.bind((\"127.0.0.1\", 0))
udp = socket(AF_INET, SOCK_DGRAM); udp.bind((\"127.0.0.1\", 0))
host = dict(AF_INET=\"127.0.0.1\", AF_INET6=\"::1\")[\"{second}\"]
servers = [create_server((\"127.0.0.1\", 0)), create_server((host, 0), family={second})]
if os.fork():
    for number in [os.getpid()] + [server.getsockname()[1] for server in servers]: print(number)
input()'"
    ));
    let pid: u32 = job.number();
    let mut expected: Vec<u16> = vec![job.number(), job.number()];
    TcpStream::connect(("127.0.0.1", expected[0])).unwrap();
    assert_eq!(listener(expected[0]), Some(Holder::Process { pid, name: "python3".into() }));
    expected.sort_unstable();
    expected.dedup();
    assert_eq!(ports(job.pid()), expected);
    assert_eq!(listener(0), None);
}

#[test]
fn real_servers_on_a_taken_port_are_recognised() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let node = format!("node -e 'net.createServer().listen({port}, \"127.0.0.1\")'");
    for (program, script, named) in [
        ("python3", format!("python3 -m http.server -b 127.0.0.1 {port}"), None),
        ("node", node, Some(port)),
        ("redis-server", format!("redis-server --bind 127.0.0.1 --port {port}"), Some(port)),
    ] {
        if is_installed(program) {
            let mut output = String::new();
            Job::on_pipes(&format!("{script} 2>&1")).output.read_to_string(&mut output).unwrap();
            assert_eq!(busy_port(&output), Some(BusyPort(named)), "{output}");
        }
    }
}

const READERS: [&str; 9] = [
    "read x",
    "read -t 600 x",
    "cat | cat",
    "cat /dev/stdin",
    "python3 -c 'input()'",
    "python3 -c 'import select; p = select.poll(); p.register(0, select.POLLIN); p.poll()'",
    "python3 -c 'import select as s; e = s.epoll(); e.register(0, s.EPOLLIN); s.select([e], [], [])'",
    "python3 -c 'import threading; threading.Thread(target=input).start()'",
    "node -e 'readline.createInterface(process.stdin).question(\"\", () => {})'",
];

#[test]
fn every_way_of_reading_the_input_is_waiting() {
    for script in READERS.iter().filter(|s| !s.starts_with("node") || is_installed("node")) {
        for job in [Job::on_pipes(script), Job::on_terminal(script)] {
            until(script, || job.waits());
        }
    }
}

#[test]
fn prompts_and_full_screen_programs_are_waiting() {
    for (program, script) in [
        ("python3", "python3 -c 'import getpass; getpass.getpass()' </dev/null"),
        // As sudo does, it makes itself untraceable.
        (
            "python3",
            "python3 -c 'import ctypes, getpass; ctypes.CDLL(None).prctl(4, 0); getpass.getpass()'",
        ),
        ("less", "seq 1000 | less"),
        ("vim", "vim -u NONE -n"),
    ] {
        if is_installed(program) {
            let job = Job::on_terminal(script);
            until(script, || job.waits());
        }
    }
}

#[test]
fn waiting_for_anything_else_is_not_waiting_for_input() {
    for script in [
        "echo 0; sleep 600",
        "echo 0; sleep 600 | cat",
        "python3 -c 'import select as s, os; r, w = os.pipe(); print(0); s.select([r], [], [0])'",
        "python3 -c 'import select as s; p = s.poll(); p.register(0, 0); print(0); p.poll()'",
        "python3 -c 'import socket; s = socket.create_server((\"127.0.0.1\", 0)); print(0); s.accept()'",
        "node -e 'process.stdin; net.createServer().listen(0, \"127.0.0.1\", () => console.log(\"0\"))'",
    ] {
        if script.starts_with("node") && !is_installed("node") {
            continue;
        }
        let (mut piped, mut terminal) = (Job::on_pipes(script), Job::on_terminal(script));
        piped.number::<u8>();
        terminal.shows("0");
        assert!(piped.is_idle_without_waiting() && terminal.is_idle_without_waiting(), "{script}");
    }
}

#[test]
fn an_answered_prompt_followed_by_a_busy_loop_is_not_waiting() {
    let mut job = Job::on_pipes("read x; echo 0; while :; do :; done");
    until("it reads", || job.waits());
    job.press_enter();
    job.number::<u8>();
    assert!(!job.waits());
}

#[test]
fn only_the_foreground_group_of_a_terminal_is_waiting() {
    let mut job = Job::on_terminal(
        "set -m; python3 -c 'import select; print(\"up\"); select.select([0], [], [])' & sleep 600",
    );
    job.shows("up");
    assert!(job.is_idle_without_waiting());
}

#[test]
fn a_paused_reader_waits_again_once_resumed() {
    let job = Job::on_pipes(READERS[5]);
    until("it reads", || job.waits());
    job.signal(Signal::STOP);
    assert!(job.is_idle_without_waiting());
    job.signal(Signal::CONT);
    until("it reads again", || job.waits());
}
