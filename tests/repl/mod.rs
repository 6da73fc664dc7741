//! `shx repl`, with the real interpreters.
//!
//! `SHX_TEST_PYTHON` and `SHX_TEST_NODE` name other versions to test, by absolute path.

mod agents;
mod calls;
mod endings;
mod node;
mod prompt;
mod python;
mod starting;

use crate::support::{Call, Gate, Home, Outcome, Running};

/// A home, and one language's default REPL in it.
struct Repl {
    home: Home,
    language: &'static str,
}

impl Repl {
    /// `None` if the interpreter is not installed.
    fn of(language: &'static str) -> Option<Self> {
        let repl = Self { home: Home::new(), language };
        let (program, variable) =
            repl.pick(("python3", "SHX_TEST_PYTHON"), ("node", "SHX_TEST_NODE"));
        if let Some(path) = std::env::var_os(variable) {
            std::os::unix::fs::symlink(path, repl.home.bin().join(program)).unwrap();
        }
        (!repl.home.lacks(program)).then_some(repl)
    }

    /// For what holds in every language.
    fn each(test: impl Fn(&Self)) {
        ["python", "node"].into_iter().filter_map(Self::of).for_each(|repl| test(&repl));
    }

    fn pick<T>(&self, python: T, node: T) -> T {
        if self.language == "python" { python } else { node }
    }

    fn call(&self, args: &[&str]) -> Call {
        self.home.call(&[&["repl", self.language], args].concat())
    }

    #[track_caller]
    fn with(&self, args: &[&str]) -> Outcome {
        self.call(args).run()
    }

    #[track_caller]
    fn run(&self, code: &str) -> Outcome {
        self.with(&[code])
    }

    /// Code that prints a line.
    fn print(&self, line: &str) -> String {
        format!("{}({line:?})", self.pick("print", "console.log"))
    }

    /// Code that runs a shell command.
    fn system(&self, command: &str) -> String {
        self.pick(
            format!("__import__('os').system({command:?})"),
            format!("require('child_process').execSync({command:?}, {{stdio: 'inherit'}})"),
        )
    }

    /// Code that prints `NAME begins`, waits at the gate, prints `NAME ends`, and has this value.
    fn gated(&self, name: &str, gate: &Gate, value: u32) -> String {
        let [begins, ends] = ["begins", "ends"].map(|what| self.print(&format!("{name} {what}")));
        format!("{begins}; {}; {ends}; {value}", self.system(&gate.to_string()))
    }

    fn spin(&self) -> String {
        format!("{}\n{}", self.print("spinning"), self.pick("while True: pass", "while (true) {}"))
    }

    /// Leaves a call at its timeout, waits until it has printed `text`, and gives what the client showed.
    #[track_caller]
    fn leave(&self, code: &str, text: &str) -> String {
        let shown = self.with(&["-t", "200ms", code]).exits(75).says("--wait").stdout;
        self.home.await_output(self.language, text);
        shown
    }

    /// Starts a call, and waits until it has printed `text`.
    #[track_caller]
    fn begin(&self, code: &str, text: &str) -> Running {
        let mut running = self.call(&[code]).spawn();
        running.expect(text);
        running
    }
}
