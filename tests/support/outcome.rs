//! What a finished command left, and assertions that show all of it when they fail.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde_json::Value;

pub struct Outcome {
    label: String,
    /// As a shell reports it: 128+N after signal N.
    pub code: i32,
    pub stdout: String,
    pub stdout_bytes: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    pub(super) fn new(label: &str, status: ExitStatus, stdout: Vec<u8>, stderr: String) -> Self {
        Self {
            label: label.to_owned(),
            code: status.code().or(status.signal().map(|signal| 128 + signal)).unwrap(),
            stdout: String::from_utf8_lossy(&stdout).into_owned(),
            stdout_bytes: stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected status {code} from {self:?}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Stdout is exactly this.
    #[track_caller]
    pub fn prints(self, expected: impl AsRef<[u8]>) -> Self {
        let expected = expected.as_ref();
        let same = self.stdout_bytes.iter().zip(expected).take_while(|(a, b)| a == b).count();
        assert!(
            self.stdout_bytes == expected,
            "stdout ({} bytes) departs at byte {same} from the expected {} bytes\n{}\nin {self:?}",
            self.stdout_bytes.len(),
            expected.len(),
            excerpt(&String::from_utf8_lossy(expected)),
        );
        self
    }

    /// Stdout contains this.
    #[track_caller]
    pub fn shows(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} on stdout of {self:?}");
        self
    }

    /// Stderr contains this.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr of {self:?}");
        self
    }

    /// shx failed with `code`, and said why in one line that contains `cause`.
    #[track_caller]
    pub fn refuses(self, code: i32, cause: &str) -> Self {
        let one_line = self.stderr.starts_with("shx: ") && self.stderr.lines().count() == 1;
        assert!(one_line, "expected one line from shx on stderr of {self:?}");
        self.exits(code).says(cause).prints("")
    }

    /// Stderr is empty.
    #[track_caller]
    pub fn quiet(self) -> Self {
        assert!(self.stderr.is_empty(), "expected nothing on stderr of {self:?}");
        self
    }

    /// Stdout as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_slice(&self.stdout_bytes) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON ({error}) in {self:?}"),
        }
    }

    /// Stdout as a job's id, alone on its line.
    #[track_caller]
    pub fn id(&self) -> String {
        match self.stdout.strip_suffix('\n').filter(|id| id.parse::<u64>().is_ok()) {
            Some(id) => id.to_owned(),
            None => panic!("expected an id alone on stdout of {self:?}"),
        }
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (label, stdout, stderr) =
            (excerpt(&self.label), excerpt(&self.stdout), excerpt(&self.stderr));
        write!(f, "`{label}`: status {}\n--- stdout\n{stdout}\n--- stderr\n{stderr}", self.code)
    }
}

/// Both ends of `text`, safe to print on the terminal that runs the tests.
pub(super) fn excerpt(text: &str) -> String {
    const END: usize = 600;
    let text = if text.len() > 3 * END {
        let head = &text[..text.floor_char_boundary(END)];
        let tail = &text[text.floor_char_boundary(text.len() - END)..];
        format!("{head}\n[...]\n{tail}")
    } else {
        text.to_owned()
    };
    text.replace('\x1b', "\\e").replace('\r', "\\r")
}
