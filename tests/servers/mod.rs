//! Dev servers and daily use: readiness, ports, restarts, names, and the views of them.

mod completions;
mod doctor;
mod events;
mod logs;
mod names;
mod ports;
mod readiness;
mod supervision;
mod top;
mod vite;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::support::{Home, Outcome};

/// A web server on a port of the system's choice.
const SERVER: [&str; 6] = ["python3", "-m", "http.server", "-b", "127.0.0.1", "0"];

impl Home {
    /// `shx run OPTIONS` of [`SERVER`], until it listens.
    #[track_caller]
    fn serve(&self, options: &[&str]) -> Outcome {
        self.shx(&[&["run", "--until-port", "any"], options, &SERVER].concat()).ok()
    }

    /// The one port that a job listens on.
    #[track_caller]
    fn port_of(&self, job: &str) -> u16 {
        let [port] = serde_json::from_value(self.job(job)["ports"].take()).unwrap();
        port
    }
}

/// A port that the test itself listens on, for as long as it keeps the socket.
fn taken_port() -> (TcpListener, String) {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = socket.local_addr().unwrap().port().to_string();
    (socket, port)
}

#[track_caller]
fn fetch(port: u16) -> String {
    let mut stream = TcpStream::connect(("localhost", port)).unwrap();
    stream.write_all(b"GET / HTTP/1.0\r\nHost: localhost\r\nAccept: text/html\r\n\r\n").unwrap();
    let mut page = String::new();
    stream.read_to_string(&mut page).unwrap();
    page
}
