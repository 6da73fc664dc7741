//! `shx doctor`. It starts no supervisor and changes nothing.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use clap::builder::styling::AnsiColor;
use rustix::fs::Access;
use serde::Serialize;
use shx::client::Client;
use shx::config::{Config, PROJECT_FILE, ProjectConfig};
use shx::job::{Context, Environment};
use shx::protocol::{Reply, Request};
use shx::sandbox::{self, Level};
use shx::shell;
use shx::sys::inspect::{input_obstacle, tree_obstacle};
use shx::sys::reason;
use shx::units::{Size, count};

use crate::console;
use crate::error::Result;
use crate::render::table::{self, Cell};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const FOUND_PROBLEMS: u8 = 1;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 1 if any check finds a problem; a warning alone gives 0.")]
pub struct Options {
    /// Print one object, with the checks under `checks`
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    /// shx works, with less than it could do.
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    verdict: Verdict,
    detail: String,
}

#[derive(Serialize)]
struct Report {
    version: &'static str,
    sandbox: Confinement,
    checks: Vec<Check>,
}

#[derive(Default, Serialize)]
struct Confinement {
    level: String,
    notes: Vec<String>,
}

impl Report {
    fn add(&mut self, name: &'static str, verdict: Verdict, detail: impl ToString) {
        self.checks.push(Check { name, verdict, detail: detail.to_string() });
    }
}

pub fn run(options: Options) -> Result {
    let mut client = Client::from_env()?;
    let environment = Context::capture().environment;
    let mut report =
        Report { version: VERSION, sandbox: Confinement::default(), checks: Vec::new() };
    binary(&mut report, &environment);
    supervisor(&mut report, &mut client);
    let config = settings(&mut report, &client);
    state(&mut report, &client.paths.state, &config);
    programs(&mut report, &environment, &config);
    kernel(&mut report);
    confinement(&mut report, &mut client, &config);
    if options.json {
        console::print_json(&report)?;
    } else {
        let rows: Vec<_> = report.checks.iter().map(row).collect();
        console::write(table::render(None, &rows).as_bytes())?;
    }
    let is_sound = report.checks.iter().all(|check| check.verdict != Verdict::Problem);
    Ok(if is_sound { 0 } else { FOUND_PROBLEMS })
}

fn row(check: &Check) -> [Cell; 3] {
    let (word, colour) = match check.verdict {
        Verdict::Ok => ("ok", AnsiColor::Green),
        Verdict::Warning => ("warning", AnsiColor::Yellow),
        Verdict::Problem => ("problem", AnsiColor::Red),
    };
    [Cell::styled(word, colour.on_default()), Cell::new(check.name), Cell::new(&check.detail)]
}

fn binary(report: &mut Report, environment: &Environment) {
    let own = std::env::current_exe().unwrap_or_default();
    report.add("shx", Verdict::Ok, format!("{VERSION}, {}", own.display()));
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    match shell::find_program("shx".as_ref(), environment) {
        None => report.add("PATH", Verdict::Warning, "has no shx, and completions need it there"),
        Some(first) if identity(first.path()) != identity(&own) => {
            let detail = format!(
                "finds {} first; an npm package is also called shx",
                first.path().display()
            );
            report.add("PATH", Verdict::Warning, detail);
        }
        Some(_) => {}
    }
}

fn supervisor(report: &mut Report, client: &mut Client) {
    let mut add = |verdict, detail: String| report.add("supervisor", verdict, detail);
    match client.connect_if_running().and_then(|runs| runs.then(|| client.status()).transpose()) {
        Err(failure) => add(Verdict::Problem, failure.message),
        Ok(None) => {
            add(Verdict::Ok, "not running; the first command that needs it starts it".into())
        }
        Ok(Some(status)) => {
            let jobs = count(status.live_jobs, "live job", "live jobs");
            add(Verdict::Ok, format!("{}, pid {}, {jobs}", status.version, status.pid));
            status.problems.into_iter().for_each(|problem| add(Verdict::Problem, problem));
        }
    }
}

fn settings(report: &mut Report, client: &Client) -> Config {
    let (file, project) = (&client.paths.config, client.caller.project.path());
    let config = Config::load(file);
    match &config {
        Ok(_) if file.exists() => report.add("settings", Verdict::Ok, file.display()),
        Ok(_) => report.add("settings", Verdict::Ok, format!("defaults; no {}", file.display())),
        Err(error) => report.add("settings", Verdict::Problem, error),
    }
    match ProjectConfig::load(project) {
        Ok(_) if project.join(PROJECT_FILE).exists() => report.add(
            "project",
            Verdict::Ok,
            format!("{}, with {PROJECT_FILE}", project.display()),
        ),
        Ok(_) => report.add("project", Verdict::Ok, project.display()),
        Err(error) => report.add("project", Verdict::Problem, error),
    }
    config.unwrap_or_default()
}

fn state(report: &mut Report, state: &Path, config: &Config) {
    // It is made when first needed, in the nearest directory that is there.
    let nearest = state.ancestors().find(|dir| dir.exists()).unwrap_or(state);
    let free = rustix::fs::access(nearest.join("."), Access::WRITE_OK)
        .and_then(|()| rustix::fs::statvfs(nearest))
        .map(|disk| Size(disk.f_bavail.saturating_mul(disk.f_frsize)));
    let is_open = state.metadata().is_ok_and(|dir| dir.mode() & 0o077 != 0);
    let (verdict, detail) = match free {
        Err(errno) => (Verdict::Problem, format!("cannot be written: {}", reason(&errno.into()))),
        Ok(_) if is_open => (Verdict::Problem, "is open to other users; chmod it to 700".into()),
        Ok(free) if free < config.limits.disk_total => {
            let most = config.limits.disk_total;
            (Verdict::Warning, format!("has {free} free, and output may take {most}"))
        }
        Ok(free) => (Verdict::Ok, format!("has {free} free")),
    };
    report.add("state", verdict, format!("{} {detail}", state.display()));
}

fn programs(report: &mut Report, environment: &Environment, config: &Config) {
    match shell::find(config.shell.as_deref().map(AsRef::as_ref), environment) {
        Ok(shell) => report.add("scripts", Verdict::Ok, format!("run in {}", shell.lossy())),
        Err(failure) => report.add("scripts", Verdict::Problem, failure),
    }
    let find = |name: &&str| match shell::find_program(name.as_ref(), environment) {
        Some(path) => path.lossy().into_owned(),
        None => format!("no {name}"),
    };
    let list = |names: &[&str]| names.iter().map(find).collect::<Vec<_>>().join(", ");
    report.add("shells", Verdict::Ok, list(&["bash", "sh", "zsh", "pwsh"]));
    report.add("REPLs", Verdict::Ok, list(&["python3", "node"]));
}

fn kernel(report: &mut Report) {
    let system = rustix::system::uname();
    let names = [system.sysname(), system.release(), system.machine()];
    report.add("kernel", Verdict::Ok, names.map(|name| name.to_string_lossy()).join(" "));
    match tree_obstacle() {
        None => {
            report.add("kill", Verdict::Ok, "reaches every descendant, even one that daemonises")
        }
        Some(why) => report.add("kill", Verdict::Problem, format!("may miss processes: {why}")),
    }
    match input_obstacle() {
        None => report.add("prompts", Verdict::Ok, "a job that waits for input is noticed"),
        Some(why) => report.add("prompts", Verdict::Warning, format!("may go unnoticed: {why}")),
    }
}

/// A supervisor's answer is the one that counts: it may have been started under other restrictions.
fn confinement(report: &mut Report, client: &mut Client, config: &Config) {
    let runs = client.connect_if_running() == Ok(true);
    let (level, notes) = match runs.then(|| client.call(&Request::Sandbox)) {
        Some(Ok(Reply::Sandbox { level, notes })) => (level, notes),
        _ => (sandbox::level(&config.sandbox), sandbox::describe(&config.sandbox)),
    };
    let verdict = if level == Level::Full { Verdict::Ok } else { Verdict::Warning };
    report.add("sandbox", verdict, format!("{level}: {}", notes.join("; ")));
    report.sandbox = Confinement { level: level.to_string(), notes };
}
