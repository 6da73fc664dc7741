//! The socket goes missing, cannot be opened, or is misused.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use shx::protocol::frame::Outbox;
use shx::protocol::preamble::{self, Purpose};
use shx::protocol::{Caller, Message, Request, Via};

use crate::support::{Home, PATIENCE, Role, eventually, skip};

fn socket(home: &Home) -> PathBuf {
    home.state().join("run/socket")
}

fn connect(home: &Home, sending: &[u8]) -> UnixStream {
    let mut stream = UnixStream::connect(socket(home)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    // It may be dropped before all is sent.
    let _ = stream.write_all(sending);
    stream
}

#[track_caller]
fn assert_dropped(mut stream: UnixStream) {
    if let Err(error) = stream.read_to_end(&mut Vec::new()) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
}

#[test]
fn the_same_jobs_are_listed_after_the_socket_or_its_directory_is_deleted() {
    let home = Home::new();
    let gate = home.gate();
    let mut run = home.call(&["run", &format!("echo a; {gate}; echo b; exit 42")]).spawn();
    run.expect("a\n");
    let id = home.newest_job();
    for path in ["run/socket", "run", "run/socket", "lock"] {
        home.bash(&format!("rm -r $SHX_HOME/state/{path}")).ok();
        assert_eq!(home.job(&id)["state"], "running");
        eventually("there is one supervisor", || home.processes_in(Role::Supervisor).len() == 1);
    }
    home.supervisor().kill();
    assert_eq!(home.job(&id)["state"], "running");
    gate.release();
    run.finish().exits(42).prints("a\nb\n");
}

#[test]
fn a_running_job_is_still_listed_after_all_state_is_deleted() {
    let home = Home::new();
    let id = home.start(&["sleep", "600"]);
    // Moved and not removed, since the supervisor may be writing there meanwhile.
    fs::rename(home.state(), home.path("old")).unwrap();
    fs::remove_dir_all(home.path("old")).unwrap();
    eventually("the job is listed", || home.shx(&["show", &id]).stdout.contains("sleep 600"));
    home.shx(&["kill", &id]).ok();
    assert!(home.processes_running("sleep 600").is_empty());
}

#[test]
fn a_very_long_home_works() {
    let mut home = Home::new();
    home.set_env("SHX_HOME", home.root().join("long é ".repeat(25)).join("x".repeat(200)));
    let id = home.start(&["sleep", "600"]);
    home.supervisor().kill();
    home.shx(&["run", "echo hi"]).ok().prints("hi\n");
    assert_eq!(home.job(&id)["state"], "running");
}

#[test]
fn a_socket_that_cannot_be_opened_is_not_taken_for_no_supervisor() {
    let home = Home::ordinary_user();
    let id = home.start(&["sleep", "600"]);
    let supervisor = home.supervisor();
    for path in [socket(&home), home.state().join("run")] {
        let permissions = fs::metadata(&path).unwrap().permissions();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o0)).unwrap();
        let attempts =
            [&["run", "touch m"][..], &["ls"], &["daemon", "status"]].map(|words| home.shx(words));
        fs::set_permissions(&path, permissions).unwrap();
        for attempt in attempts {
            attempt.refuses(125, "ermission denied").says("state/run");
        }
    }
    assert_eq!(home.supervisor().pid, supervisor.pid);
    assert_eq!(home.processes_in(Role::Supervisor).len(), 1);
    assert_eq!((home.jobs().len(), &home.job(&id)["state"]), (1, &"running".into()));
}

#[test]
fn a_connection_that_talks_nonsense_is_dropped() {
    let home = Home::new();
    let id = home.start(&["sleep", "600"]);
    let supervisor = home.supervisor();
    let mut random = fastrand::Rng::with_seed(1);
    let garbage: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(100_000).collect();
    let huge_frame = [0xff; 8];
    // A call whose first text claims to be 2^63 bytes long.
    let huge_field = [10, 0, 0, 0, 0, 0, 0, 0, 0, 253, 0, 0, 0, 0, 0, 0, 0, 128];
    assert_dropped(connect(&home, b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"));
    for purpose in [Purpose::Client, Purpose::Keeper] {
        for nonsense in [&garbage[..], &huge_frame, &huge_field] {
            assert_dropped(connect(&home, &[&preamble::write(purpose), nonsense].concat()));
        }
    }
    assert_eq!(home.job(&id)["state"], "running");
    assert_eq!(home.supervisor().pid, supervisor.pid);
}

#[test]
fn silent_connections_delay_nobody_and_are_dropped() {
    let home = Home::new();
    home.shx(&["daemon", "start"]).ok();
    let half_a_frame =
        [&preamble::write(Purpose::Client)[..], &[100, 0, 0, 0, 0, 0, 0, 0, 0]].concat();
    let openings = [&b""[..], b"shx", &half_a_frame];
    let silent: Vec<_> =
        openings.iter().cycle().take(150).map(|bytes| connect(&home, bytes)).collect();
    home.shx(&["run", "echo hi"]).ok().prints("hi\n");
    silent.into_iter().for_each(assert_dropped);
}

#[test]
fn the_supervisors_log_is_capped() {
    let home = Home::new();
    home.write(home.state().join("supervisor.log"), "an old line\n".repeat(1_000_000));
    home.shx(&["daemon", "start"]).ok();
    for _ in 0..2000 {
        assert_dropped(connect(&home, &[b'x'; 64]));
    }
    assert!(fs::metadata(home.state().join("supervisor.log")).unwrap().len() < 2 << 20);
}

#[test]
fn another_user_can_neither_read_nor_connect() {
    if !rustix::process::geteuid().is_root() {
        return skip("acting as two users needs root");
    }
    let (mine, theirs) = (Home::new(), Home::ordinary_user());
    mine.bash("chmod 755 .. $SHX_HOME").ok();
    let id = mine.start(&["echo secret; sleep 600"]);
    mine.await_output(&id, "secret");
    let intrude = |words: &[&str]| theirs.call(words).env("SHX_HOME", mine.shx_home()).run();
    theirs.program("grep", &["-rl", "secret"]).arg(mine.shx_home()).run().prints("");
    intrude(&["tail", &id]).exits(125).prints("");

    // With the files' modes out of the way, each end still checks who the other is.
    mine.bash("chmod -R a+rwX $SHX_HOME").ok();
    intrude(&["tail", &id]).refuses(125, "user");
    if !theirs.lacks("python3") {
        let ask = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1])\n\
                   try: s.send(sys.stdin.buffer.read()); print(s.recv(99))\n\
                   except ConnectionError: print(b'')";
        let python = theirs.program("python3", &["-c", ask]).arg(socket(&mine));
        python.feed(preamble::write(Purpose::Client)).prints("b''\n");
    }
    assert_eq!(mine.job(&id)["state"], "running");
}

#[test]
fn a_client_that_asks_and_never_listens_is_made_to_wait() {
    let home = Home::new();
    home.start(&["sleep", "600"]);
    let mut asking = Outbox::default();
    let caller = Caller { project: Default::default(), via: Via::Cli, mode: None };
    (0..1000).for_each(|_| asking.push(&Message::Call(caller.clone(), Request::Status), &[]));
    let mut deaf = connect(&home, &preamble::write(Purpose::Client));
    deaf.set_write_timeout(Some(Duration::from_secs(1))).unwrap();
    // Far more answers than a socket holds. A supervisor that takes every question is hoarding them.
    assert!((0..300).any(|_| deaf.write_all(asking.unsent()).is_err()));
    home.shx(&["run", "echo hi"]).ok().prints("hi\n");
}
