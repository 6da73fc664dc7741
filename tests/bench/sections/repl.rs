//! REPLs, beside the bare interpreter and a Jupyter kernel.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use crate::rig::figure::Figure;
use crate::rig::footprint;
use crate::rig::process::Process;
use crate::rig::program::{self, Checked};
use crate::rig::race::Race;
use crate::rig::report::Bound::AtMost;
use crate::rig::report::{Report, SHX};
use crate::rig::tool::Tool;

const BARE: &str = "bare interpreter";
const JUPYTER: &str = "Jupyter";
const START_UP: &str = "`shx --version`";

struct Language {
    name: &'static str,
    interpreter: &'static str,
    /// Arguments that print 2.
    sum: [&'static str; 2],
    /// Arguments that print a line, then wait for the end of input.
    idle: [&'static str; 2],
    own_pid: &'static str,
    /// Prints 1 GB.
    flood: &'static str,
}

const LANGUAGES: [Language; 2] = [
    Language {
        name: "python",
        interpreter: "python3",
        sum: ["-c", "print(1+1)"],
        idle: ["-c", "import sys; print(flush=True); sys.stdin.read()"],
        own_pid: "import os; os.getpid()",
        flood: "for _ in range(10_000): print('x' * 99_999)",
    },
    Language {
        name: "node",
        interpreter: "node",
        sum: ["-p", "1+1"],
        idle: ["-e", "console.log(); process.stdin.resume()"],
        own_pid: "process.pid",
        flood: "for (let i = 0; i < 10000; i++) console.log('x'.repeat(99999))",
    },
];

pub fn measure(report: &mut Report) {
    for language in &LANGUAGES {
        match program::find(language.interpreter) {
            Some(_) => measure_language(report, language),
            None => report.goal(language.name, None, AtMost(Figure::count(0))),
        }
    }
}

fn measure_language(report: &mut Report, language: &Language) {
    let Language { name, interpreter, .. } = *language;
    let shx = Tool::shx();
    let eval = |code| shx.command(&["repl", name, code]);
    let mut kernel = (name == "python").then(Kernel::start).flatten();

    let mut race = Race::default();
    race.enter(BARE, || program::command(interpreter, language.sum).prints("2\n"));
    race.enter(SHX, || {
        shx.command(&["kill", "--all"]).text();
        eval("1+1").prints("2\n")
    });
    if let Some(&Kernel { first_result, .. }) = kernel.as_ref() {
        race.enter(JUPYTER, move || first_result);
    }
    let row = report.row(&format!("{name}: first call"), race.run(20));
    let what = format!("{name}: first call, over the bare interpreter");
    report.goal(&what, row[SHX] - row[BARE], AtMost(Figure::millis(20.0)));

    let mut bare = Dialogue::open(program::command(interpreter, language.idle));
    bare.line();
    let mut processes = vec![(SHX, Process::new(eval(language.own_pid).text()))];
    processes.push((BARE, Process::new(bare.child.id())));
    processes.extend(kernel.as_ref().map(|kernel| (JUPYTER, kernel.process)));
    let memory = processes.iter().map(|&(name, p)| (name, Figure::bytes(p.memory().unwrap())));
    let row = report.row(&format!("{name}: memory"), memory.collect());
    let what = format!("{name}: memory, over the bare interpreter");
    report.goal(&what, row[SHX] - row[BARE], AtMost(Figure::bytes(5_000_000)));

    let mut race = Race::default();
    race.enter(SHX, || eval("1+1").prints("2\n"));
    race.enter(START_UP, || shx.command(&["--version"]).timed().0);
    if let Some(kernel) = &mut kernel {
        race.enter(JUPYTER, || kernel.evaluate());
    }
    let row = report.row(&format!("{name}: warm `1+1`"), race.run(300));
    // Either bound meets this goal.
    let half = AtMost(Figure::ratio(0.5));
    match row.against(JUPYTER).filter(|&ratio| half.holds(ratio)) {
        Some(ratio) => report.goal(&format!("{name}: warm call against Jupyter"), ratio, half),
        None => report.goal(
            &format!("{name}: warm call, over the CLI's start-up"),
            row[SHX] - row[START_UP],
            AtMost(Figure::millis(0.3)),
        ),
    }

    let mut flood = shx.command(&["repl", "--json", name, language.flood]);
    footprint::judge(report, &format!("{name} prints 1 GB"), &shx, || {
        let output = flood.json()["output"].as_str().unwrap().len();
        assert!((10_000..40_000).contains(&output), "the result holds {output} bytes");
    });
}

/// A program that answers in lines, and ends with its input.
struct Dialogue {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Dialogue {
    fn open(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn line(&mut self) -> String {
        self.lines.next().unwrap().unwrap()
    }

    fn seconds(&mut self) -> Duration {
        Duration::from_secs_f64(self.line().parse().unwrap())
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        self.child.wait().unwrap();
    }
}

struct Kernel {
    driver: Dialogue,
    /// From one start, since it takes long.
    first_result: Duration,
    process: Process,
}

impl Kernel {
    /// Uses the Python that `jupyter-kernel` was installed with.
    fn start() -> Option<Self> {
        let python =
            program::find("jupyter-kernel")?.canonicalize().ok()?.with_file_name("python3");
        let mut driver =
            Dialogue::open(program::command(python, ["-c", include_str!("kernel.py")]));
        Some(Self { first_result: driver.seconds(), process: Process::new(driver.line()), driver })
    }

    fn evaluate(&mut self) -> Duration {
        writeln!(self.driver.child.stdin.as_ref().unwrap()).unwrap();
        self.driver.seconds()
    }
}
