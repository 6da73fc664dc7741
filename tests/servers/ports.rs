//! `--until-port`, ports in listings, and who holds a port that is taken.

use std::net::TcpListener;

use super::{fetch, taken_port};
use crate::support::{Home, skip};

#[test]
fn the_address_that_is_printed_serves_and_is_listed() {
    let home = Home::new();
    if home.lacks("python3") {
        return;
    }
    let run = home.serve(&["--name", "web"]);
    let port = home.port_of("web");
    run.says(&format!("is ready at http://localhost:{port}\n"));
    assert!(fetch(port).starts_with("HTTP/1.0 200"));
    home.shx(&["ls"]).shows(&format!(" {port} "));
    home.shx(&["show", "web"]).shows(&format!("http://localhost:{port}"));
    home.shx(&["wait", "web", "--until-port", &port.to_string()]).ok();
}

#[test]
fn an_ipv6_port_of_a_daemonised_child_counts() {
    let home = Home::ordinary_user();
    if home.lacks("python3") {
        return;
    }
    if TcpListener::bind("[::1]:0").is_err() {
        return skip("this machine has no IPv6");
    }
    let script = "(setsid python3 -m http.server -b ::1 0 &); sleep 600";
    let id = home.shx(&["run", "--until-port", "any", script]).ok().id();
    std::net::TcpStream::connect(("::1", home.port_of(&id))).unwrap();
}

#[test]
fn a_port_that_another_process_holds_is_not_readiness() {
    let home = Home::new();
    if home.lacks("python3") {
        return;
    }
    let (_socket, port) = taken_port();
    home.shx(&["run", "-t", "200ms", "--until-port", &port, "cat"]).exits(75);
    // As Vite does, it has moved to another port.
    let id = home.serve(&[]).id();
    let wait = home.shx(&["wait", &id, "-t", "200ms", "--until-port", &port]).exits(75);
    wait.says(&format!("listens at http://localhost:{}", home.port_of(&id)));
}

#[test]
fn trying_whether_a_port_is_free_is_not_readiness() {
    let home = Home::new();
    if home.lacks("python3") {
        return;
    }
    // Most looks find it listening, but never on a socket that it keeps.
    let probe = "
import socket, time
print('probing')
while True:
    with socket.create_server(('127.0.0.1', 0)):
        start = time.process_time()
        while time.process_time() - start < 0.001: pass";
    let id = home.start(&["python3", "-c", probe]);
    home.await_output(&id, "probing");
    home.shx(&["wait", &id, "-t", "1s", "--until-port", "any"]).exits(75);
}

#[test]
fn the_job_that_holds_a_port_is_named_even_if_the_error_names_no_port() {
    let home = Home::new();
    if home.lacks("python3") {
        return;
    }
    let first = home.serve(&[]).id();
    let port = home.port_of(&first).to_string();
    let held = format!("port {port} is held by job {first} (python3 -m http.server");
    home.shx(&["run", "python3", "-m", "http.server", "-b", "127.0.0.1", &port])
        .exits(1)
        .says(&held);

    home.write("app.sh", format!("exec python3 -m http.server -b 127.0.0.1 {port}"));
    home.call(&["run", "sh app.sh"]).env("PORT", &port).run().exits(1).says(&held);
    home.shx(&["run", "--until-port", &port, "sh app.sh"]).exits(1).says(&held);

    home.shx(&["kill", &first]).ok();
    let twin = home.shx(&["run", "--until-port", "any", "sh app.sh"]).ok().id();
    home.shx(&["run", "sh app.sh"]).exits(1).says(&format!("held by job {twin} (sh app.sh)"));
}

#[test]
fn a_holder_that_is_no_job_is_named_with_its_pid() {
    let home = Home::new();
    if home.lacks("node") {
        return;
    }
    let (_socket, port) = taken_port();
    let code = format!("net.createServer().listen({port}, '127.0.0.1')");
    let run = home.shx(&["run", "--until-port", "any", "node", "-e", &code]).exits(1);
    run.says(&format!("port {port} is held by ")).says(&format!("(pid {})", std::process::id()));
}

#[test]
fn a_stack_starts_in_order_and_its_tests_reach_it() {
    let home = Home::ordinary_user();
    if home.lacks("python3") || home.lacks("redis-server") {
        return;
    }
    let redis = "redis-server --port 0 --unixsocket db.sock --save ''";
    let ping = "redis-cli -s db.sock ping";
    home.shx(&["run", "-n", "db", "--until-cmd", ping, redis]).ok();
    home.serve(&["-n", "api", "--after", "db"]);
    let url = format!("http://127.0.0.1:{}", home.port_of("api"));
    let get =
        format!("python3 -c 'import urllib.request as r; print(r.urlopen(\"{url}\").status)'");
    let tests = format!("{ping} && {get}");
    home.shx(&["run", "--after", "db", "--after", "api", &tests]).ok().prints("PONG\n200\n");
    home.shx(&["tail", "db", "api"]).ok().shows("db  | ").shows("api | Serving HTTP");
}
