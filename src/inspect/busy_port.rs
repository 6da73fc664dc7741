//! Recognises, in a failed job's last output, that its port was taken.

use regex::Regex;

/// The job could not listen. Not every program says on which port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BusyPort(pub Option<u16>);

/// Each says that a port is taken, if all its parts are in one line.
const COMPLAINTS: [&[&str]; 8] = [
    &["address already in use"],
    &["address in use"],
    &["addrinuse"],
    &["connection in use"],
    &["port ", " already in use"],
    &["port ", " is in use"],
    &["port is already allocated"],
    &["already running on port"],
];

/// What may stand before a port. A bare colon may not: times and line numbers have one too.
const PORT: &str =
    r"(?-u)(?:\bport[ :=]+|(?:\d+\.\d+\.\d+\.\d+|localhost| ::1?|[\]* ]):|', )(\d+)\b";

/// Some programs name the port on a line of its own, just after the complaint.
const LINES_AFTER: usize = 2;

pub fn busy_port(output: &str) -> Option<BusyPort> {
    let output = output.to_ascii_lowercase();
    let lines: Vec<&str> = output.lines().collect();
    let mut complaints = (0..lines.len()).rev().filter(|&at| complains(lines[at])).peekable();
    complaints.peek()?;
    let pattern = Regex::new(PORT).expect("the pattern is valid");
    let port_in = |line: &&str| {
        let mut numbers = pattern.captures_iter(line).flat_map(|found| found[1].parse::<u16>());
        numbers.find(|&port| port != 0)
    };
    let near = |at: usize| lines[at..].iter().take(1 + LINES_AFTER).find_map(port_in);
    Some(BusyPort(complaints.find_map(near)))
}

fn complains(line: &str) -> bool {
    // Vite and Next.js move on to another port, so this is not why they failed.
    let moved_on =
        line.contains("trying") && !line.contains("retrying") || line.contains("instead");
    !moved_on && COMPLAINTS.iter().any(|parts| parts.iter().all(|part| line.contains(part)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_is_found_among_times_and_line_numbers() {
        for output in [
            "Error: listen EADDRINUSE: address already in use :::8123\n    at Server (node:net:1908:16)",
            "Error: listen EADDRINUSE: address already in use ::1:8123",
            "listen EADDRINUSE: address already in use 127.0.0.1:8123\n  code: 'EADDRINUSE',",
            "error when starting dev server:\nError: Port 8123 is already in use",
            "[Errno 98] error while attempting to bind on address ('::1', 8123, 0, 0): address already in use",
            "Address already in use\nPort 8123 is in use by another program.",
            "[2027-01-02 10:11:12 +0000] [77] [ERROR] Connection in use: ('127.0.0.1', 8123)",
            "77:M 02 Jan 2027 10:11:12.123 # Warning: Could not create server TCP listening socket *:8123: bind: Address already in use",
            "2027/01/02 10:11:12 listen tcp :8123: bind: address already in use",
            "nginx: [emerg] bind() to [::]:8123 failed (98: Address already in use)",
            "binder.rb:334:in `initialize': Address already in use - bind(2) for \"127.0.0.1\" port 8123 (Errno::EADDRINUSE)",
            "Web server failed to start. Port 8123 was already in use.",
            "Bind for 0.0.0.0:8123 failed: port is already allocated",
            "could not bind IPv4 address \"127.0.0.1\": Address already in use\nHINT:  Is another postmaster already running on port 8123?",
            "Failed to listen on localhost:8123 (reason: Address already in use)",
        ] {
            assert_eq!(busy_port(output), Some(BusyPort(Some(8123))), "{output}");
        }
    }

    #[test]
    fn a_port_that_is_not_named_is_not_guessed() {
        for output in [
            "  File \"socketserver.py\", line 472, in server_bind\nOSError: [Errno 98] Address already in use",
            "panicked at src/main.rs:10:5: Os { code: 98, kind: AddrInUse, message: \"Address already in use\" }",
            "Error: That port is already in use.",
            "10:11:12 bind 127.0.0.1:99999: Address in use",
        ] {
            assert_eq!(busy_port(output), Some(BusyPort(None)), "{output}");
        }
    }

    #[test]
    fn other_failures_are_not_a_busy_port() {
        for output in [
            "",
            "Port 5173 is in use, trying another one...\nSyntaxError: Unexpected token",
            "Port 3000 is in use by process 7, using available port 3001 instead.",
            "connect ECONNREFUSED 127.0.0.1:5432",
            "The container name \"/db\" is already in use",
        ] {
            assert_eq!(busy_port(output), None, "{output}");
        }
    }
}
