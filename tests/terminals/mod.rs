//! Jobs on terminals, and people at them. Every test here types at a real pty.

mod attach;
mod foreground;
mod job_control;
mod lines;
mod restoring;
mod screen;
mod send;

use rustix::termios::LocalModes;

use crate::support::{Home, Terminal, eventually};

const CTRL_B: &str = "\x02";
const CTRL_C: &str = "\x03";
const CTRL_Z: &str = "\x1a";
/// A script that asks the terminal where its cursor is, and prints the answer.
const ASK_POSITION: &str = r#"IFS=[ read -rsdR -p $'\e[6n' _ at; echo "at $at.""#;

impl Home {
    #[track_caller]
    fn await_prompt(&self, job: &str) {
        self.await_job(job, |job| job["waiting_for_input"] == true);
    }

    /// Attaches, and waits until keys go to the job.
    #[track_caller]
    fn attach(&self, args: &[&str]) -> Terminal {
        let terminal = self.call(&[&["attach"], args].concat()).terminal();
        terminal.await_raw();
        terminal
    }

    #[track_caller]
    fn await_screen(&self, job: &str, text: &str) {
        eventually(&format!("the screen of job {job} shows {text:?}"), || {
            self.shx(&["tail", "--screen", job]).ok().stdout.contains(text)
        });
    }
}

impl Terminal {
    fn is_raw(&self) -> bool {
        !self.termios().local_modes.contains(LocalModes::ICANON)
    }

    #[track_caller]
    fn await_raw(&self) {
        eventually("the terminal is raw", || self.is_raw());
    }

    fn settings(&self) -> String {
        format!("{:?}", self.termios())
    }

    /// Waits for the shell's prompt, and checks the status of the command before it.
    #[track_caller]
    fn expect_status(&mut self, status: u8) {
        self.expect(Self::PROMPT);
        self.send("echo \"<$?>\"\r");
        let shown = self.expect(&format!(">\r\n{}", Self::PROMPT));
        assert!(shown.contains(&format!("<{status}>")), "{shown:?}");
    }
}
