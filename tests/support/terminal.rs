//! A real terminal with a command on it, and the test at the keyboard.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use rustix::process::Signal;
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Termios, Winsize, tcgetattr, tcsetwinsize};

use super::call::Session;
use super::capture::Capture;
use super::outcome::excerpt;
use super::waiting::{PATIENCE, within};
use super::{Call, Home, Outcome};

/// The command leads the terminal's session. Dropping this kills it and closes the terminal.
pub struct Terminal {
    session: Session,
    master: Option<File>,
    output: Capture,
    emulator: avt::Terminal,
    /// How much of the output's text the emulator has had.
    emulated: usize,
}

impl Home {
    /// An interactive bash with job control, waiting at its prompt, [`Terminal::PROMPT`].
    pub fn interactive_shell(&self) -> Terminal {
        let shell = self.program("bash", &["--norc", "--noprofile", "--noediting", "-i"]);
        let mut terminal = shell.env("PS1", Terminal::PROMPT).env("HISTFILE", "").terminal();
        terminal.expect(Terminal::PROMPT);
        terminal
    }
}

impl Terminal {
    pub const PROMPT: &str = "prompt$ ";

    pub(super) fn open(call: Call) -> Self {
        let (rows, columns) = (24, 80);
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = File::from(openpt(flags).unwrap());
        unlockpt(&master).unwrap();
        set_size(&master, rows, columns);
        let slave = ioctl_tiocgptpeer(&master, flags).unwrap();
        let stdio = [(); 3].map(|()| Stdio::from(slave.try_clone().unwrap()));
        Self {
            session: call.session(&["--ctty"], stdio),
            output: Capture::new(master.try_clone().unwrap()),
            master: Some(master),
            emulator: avt::Terminal::new(columns.into(), rows.into()).unwrap(),
            emulated: 0,
        }
    }

    fn master(&self) -> &File {
        self.master.as_ref().expect("the terminal is closed")
    }

    pub fn signal(&mut self, signal: Signal) {
        self.session.signal(signal);
    }

    /// Types `keys`: Enter is `\r`, Ctrl+B `\x02`, Ctrl+C `\x03`, Ctrl+Z `\x1a`.
    pub fn send(&mut self, keys: impl AsRef<[u8]>) {
        self.master().write_all(keys.as_ref()).unwrap();
    }

    /// Waits for `text` in the raw output, after the last match. Returns what came up to and
    /// including it.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        let Some(found) = self.output.expect(text) else {
            panic!("no {text:?} from `{}`\n{}", self.session.label, excerpt(&self.output()));
        };
        found
    }

    /// Everything written to the terminal so far, escape sequences included.
    pub fn output(&self) -> String {
        self.output.text()
    }

    /// An emulator that has been fed the output so far.
    pub fn emulator(&mut self) -> &avt::Terminal {
        let output = self.output();
        // The rest of a character may be on its way.
        let whole = output.trim_end_matches(char::REPLACEMENT_CHARACTER);
        self.emulator.feed(&whole[self.emulated..]);
        self.emulated = whole.len();
        &self.emulator
    }

    /// What a person would see now: a line a row, without trailing blanks.
    pub fn screen(&mut self) -> String {
        let rows: Vec<_> = self
            .emulator()
            .screen()
            .visible_rows()
            .map(|row| row.text().trim_end().to_owned())
            .collect();
        rows.join("\n").trim_end().to_owned()
    }

    /// Waits until the screen shows `text`, and returns the screen.
    #[track_caller]
    pub fn expect_screen(&mut self, text: &str) -> String {
        match within(PATIENCE, || Some(self.screen()).filter(|screen| screen.contains(text))) {
            Some(screen) => screen,
            None => panic!("no {text:?} on this screen:\n{}", self.screen()),
        }
    }

    pub fn resize(&mut self, rows: u16, columns: u16) {
        self.emulator();
        self.emulator.resize(columns.into(), rows.into());
        set_size(self.master(), rows, columns);
    }

    /// The line settings, also after the command has ended.
    pub fn termios(&self) -> Termios {
        tcgetattr(self.master()).unwrap()
    }

    /// Closes the terminal's window.
    pub fn hang_up(&mut self) {
        self.output.close();
        self.master = None;
    }

    /// Waits for the command to exit and for all to let go of the terminal. The outcome's stdout
    /// is the raw output.
    #[track_caller]
    pub fn finish(&mut self) -> Outcome {
        let status = self.session.finish(&[&self.output]);
        Outcome::new(&self.session.label, status, self.output.bytes(), String::new())
    }
}

fn set_size(master: &File, ws_row: u16, ws_col: u16) {
    tcsetwinsize(master, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}
