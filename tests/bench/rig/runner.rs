//! Gives each section a process, a home and a scrubbed environment of its own.
//!
//! The runner is a subreaper, so every daemon that a section starts stays its descendant, and is
//! ended however the section ends.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, WaitOptions, getpid, getuid, wait};
use signal_hook::consts::{SIGINT, SIGTERM};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use super::process::Process;
use super::report::{self, Report};
use crate::sections::{self, Section};

pub const ROLE: &str = "__section";

/// Root is exempt from the pipe quota and needs no user namespace, so its figures flatter.
const ORDINARY_USER: u32 = 65534;
const SECTION_LIMIT: Duration = Duration::from_secs(900);
const REPORT_FILE: &str = "report.md";

pub fn run(names: &[&str]) -> ExitCode {
    if let Some(unknown) = names.iter().find(|name| sections::named(name).is_none()) {
        let known: Vec<_> = sections::ALL.iter().map(|section| section.name).collect();
        eprintln!("there is no section `{unknown}`; choose from: {}", known.join(" "));
        return ExitCode::FAILURE;
    }
    rustix::process::set_child_subreaper(Some(getpid())).unwrap();
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone()).unwrap();
    }
    let root = tempfile::Builder::new().prefix("shx-bench-").tempdir().unwrap();
    install(root.path());
    println!("{}\n", machine());
    println!("Figures are medians. In brackets: shx's figure as a multiple of that one.\n");

    let mut reports = String::new();
    let mut status = ExitCode::SUCCESS;
    for section in sections::ALL.iter().filter(|s| names.is_empty() || names.contains(&s.name)) {
        let start = Instant::now();
        let report = isolate(section, root.path()).unwrap_or_else(|| {
            status = ExitCode::FAILURE;
            "This section failed.\n".to_owned()
        });
        println!("## {}\n\n{report}", section.title);
        eprintln!("`{}` took {:.0?}\n", section.name, start.elapsed());
        reports += &report;
        if interrupted.load(Ordering::Relaxed) {
            return ExitCode::FAILURE;
        }
    }
    let [met, missed, unmeasured] =
        [report::MET, report::MISSED, report::UNMEASURED].map(|mark| reports.matches(mark).count());
    println!("Goals: {met} met, {missed} missed, {unmeasured} not measured for want of a program.");
    status
}

/// Copies this program and shx to where any user can run them.
fn install(root: &Path) {
    let shx = env::var_os("SHX_BENCH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_shx").into());
    for (source, name) in [(env::current_exe().unwrap(), "bench"), (PathBuf::from(shx), "shx")] {
        fs::copy(&source, root.join(name))
            .unwrap_or_else(|error| panic!("cannot copy {}: {error}", source.display()));
    }
    for path in [root, &root.join("bench"), &root.join("shx")] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn machine() -> String {
    let system = System::new_with_specifics(
        RefreshKind::nothing()
            .with_cpu(CpuRefreshKind::nothing())
            .with_memory(MemoryRefreshKind::nothing().with_ram()),
    )
    .unwrap();
    format!(
        "{} x {}, {} GiB, {}, kernel {}. Load before the run: {:.1}.",
        thread::available_parallelism().unwrap(),
        system.cpus()[0].brand(),
        system.total_memory() >> 30,
        System::long_os_version().unwrap_or_default(),
        System::kernel_version().unwrap_or_default(),
        System::load_average().unwrap().one,
    )
}

/// The section's report, if it ran to its end.
fn isolate(section: &Section, root: &Path) -> Option<String> {
    let room = root.join(section.name);
    let [home, temp, project] = ["home", "tmp", "project"].map(|name| room.join(name));
    let user = getuid().is_root().then_some(ORDINARY_USER);
    for dir in [&home, &temp, &project] {
        fs::create_dir_all(dir).unwrap();
        chown(dir, user, user).unwrap();
    }
    let mut command = Command::new(root.join("bench"));
    command.args([ROLE, section.name]).current_dir(&project).stdin(Stdio::null()).env_clear();
    command.env("HOME", &home).env("TMPDIR", &temp).env("PATH", env::var_os("PATH")?);
    command.env("LANG", "C.UTF-8").env("TERM", "xterm-256color");
    if let Some(user) = user {
        command.uid(user).gid(user);
    }
    let child = command.spawn().map(|child| Pid::from_child(&child)).unwrap();
    while wait(WaitOptions::empty()).unwrap().is_none_or(|(pid, _)| pid != child) {}
    end_descendants();
    let report = fs::read_to_string(project.join(REPORT_FILE)).ok();
    fs::remove_dir_all(room).unwrap();
    report
}

/// Signals only unreaped children, whose ids cannot have been reused. Theirs then become ours.
fn end_descendants() {
    loop {
        let children: Vec<_> = Process::all().filter(|p| p.parent() == Some(getpid())).collect();
        children.iter().for_each(|child| child.signal(Signal::KILL));
        for _ in 0..children.len().max(1) {
            if wait(WaitOptions::empty()).is_err() {
                return;
            }
        }
    }
}

/// The section's own process.
pub fn perform(name: &str) {
    thread::spawn(|| {
        thread::sleep(SECTION_LIMIT);
        eprintln!("no end after {SECTION_LIMIT:?}");
        std::process::exit(1);
    });
    let mut report = Report::default();
    (sections::named(name).unwrap().measure)(&mut report);
    fs::write(REPORT_FILE, report.to_string()).unwrap();
}
