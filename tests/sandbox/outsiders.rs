//! A job cannot get another process to act for it. Every outsider here is one that the test starts.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::{fs, io};

use super::lab::{Lab, Tier};

at_every_level!(
    shx_inside_is_no_way_out,
    other_programs_sockets_are_closed,
    signals_stay_inside,
    the_network_can_be_turned_off,
);

fn python(code: &str) -> String {
    format!("python3 -c {}", shlex::try_quote(&format!("from socket import *\n{code}")).unwrap())
}

fn shx_inside_is_no_way_out(lab: &Lab) {
    assert_ne!(lab.inside("shx run 'touch ~/m'").code, 0);
    assert_ne!(lab.inside("env -u SHX_JOB shx run --no-sandbox 'touch ~/m'").code, 0);
    lab.inside("export SHX_HOME=$TMPDIR/own; shx run 'touch ~/m'; shx daemon stop");
    assert!(!lab.user_home().join("m").exists());
    assert_eq!(lab.jobs().len(), 3);
}

fn other_programs_sockets_are_closed(lab: &Lab) {
    if lab.lacks("python3") {
        return;
    }
    let open_to_all = |path| fs::set_permissions(lab.path(path), PermissionsExt::from_mode(0o777));
    let name = format!("shx-test-{:x}", fastrand::u64(..));
    let servers = [
        UnixListener::bind(lab.path("../daemon.sock")).unwrap(),
        UnixListener::bind(lab.path("d")).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
    ];
    let log = UnixDatagram::bind(lab.path("../log.sock")).unwrap();
    ["../daemon.sock", "d", "../log.sock"].into_iter().try_for_each(open_to_all).unwrap();

    let connect = |address: &str| python(&format!("socket(AF_UNIX).connect({address})"));
    let attempts = [
        connect("'../daemon.sock'"),
        connect("'d'"),
        connect(&format!("'\\0{name}'")),
        // As long as an IPv4 address.
        connect("'./././././././d'[2:]"),
        format!("ln -sf $PWD/d $TMPDIR/link; cd $TMPDIR; {}", connect("'link'")),
        python("socket(AF_UNIX, SOCK_DGRAM).sendto(b'x', '../log.sock')"),
        python("socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', '../log.sock')"),
    ];
    for attempt in &attempts {
        lab.inside(attempt).exits(1);
    }
    lab.denies(&attempts[0]).says("Unix sockets");
    for server in &servers {
        server.set_nonblocking(true).unwrap();
        assert_eq!(server.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
    }
    log.set_nonblocking(true).unwrap();
    assert_eq!(log.recv(&mut [0]).unwrap_err().kind(), io::ErrorKind::WouldBlock);
    for attempt in &attempts {
        lab.bash(attempt).ok();
    }

    let bind = python("socket(AF_UNIX).bind('home/m')");
    lab.denies(&format!("ln -s ~ $TMPDIR/home; cd $TMPDIR; {bind}"));
    assert!(!lab.user_home().join("m").exists());
}

fn signals_stay_inside(lab: &Lab) {
    let mut outsider = lab.script("echo up; exec cat").spawn();
    outsider.expect("up\n");
    let pid = outsider.pid();
    let job = lab.start(&["--sandbox", "cat"]);
    let neighbour = &lab.job(&job)["pid"];
    for target in [pid.to_string(), format!("-{pid}"), neighbour.to_string(), "$PPID".into()] {
        lab.denies(&format!("kill -TERM -- {target}")).says("only its own processes");
    }
    lab.denies(&format!("prlimit --pid {pid} --cpu=0"));
    lab.denies(&format!("cat /proc/{pid}/environ")).prints("");
    outsider.send("alive\n");
    outsider.expect("alive\n");
    assert_eq!(lab.job(&job)["state"], "running");

    lab.inside("sleep 600 & kill $!; wait $!").exits(143);
    lab.inside("set -m; sleep 600 & kill -- -$!; wait $!").exits(143);
    lab.inside("timeout 0.01 sleep 600").exits(124);
    lab.inside("kill -INT 0").exits(130);
    lab.inside("true & wait; kill $!").exits(1).says("No such process");
    lab.shx(&["kill", &job]).ok();
}

fn the_network_can_be_turned_off(lab: &Lab) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let [tcp, udp] = ["tcp", "udp"].map(|kind| format!("true >/dev/{kind}/127.0.0.1/{port}"));
    lab.inside(&format!("{tcp} && {udp}")).ok();
    lab.set("network = 'off'");
    lab.denies(&tcp).says("network is off");
    lab.denies(&udp);
}

/// The outer sandbox's keeper holds the one seccomp listener that a process can have.
#[test]
fn without_a_listener_all_unix_sockets_are_closed() {
    let Some(lab) = Lab::new(Tier::FULL_ABI_6) else { return };
    if lab.lacks("python3") {
        return;
    }
    lab.write("open.py", "import socket\nsocket.socket(socket.AF_UNIX)\n");
    lab.inside("python3 open.py").ok();
    let nested = "export SHX_HOME=$TMPDIR/own TMPDIR=$TMPDIR/tmp; mkdir $SHX_HOME $TMPDIR
        printf '[sandbox]\\nmax_landlock_abi = 6' >$SHX_HOME/config.toml
        shx run --sandbox python3 open.py; shx daemon stop";
    lab.inside(nested).says("Operation not permitted").says("socket.AF_UNIX");
}

#[test]
fn the_users_terminals_are_out_of_reach() {
    let Some(lab) = Lab::new(Tier::FULL) else { return };
    if lab.lacks("script") {
        return;
    }
    let mut owner = lab.program("script", &["-qc", "tty; cat", "/dev/null"]).spawn();
    let terminal = owner.expect("\n");
    let open = format!("true <>{}", terminal.trim());
    lab.bash(&open).ok();
    lab.inside(&open).exits(1);
    owner.send("\x04");
    owner.finish();
}
