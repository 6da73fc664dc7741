//! Finding a REPL's job, or starting it.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Duration;

use super::language::DRIVER_VARIABLE;
use super::{Action, Call, Event, Notice};
use crate::client::{Client, Result};
use crate::job::{Command, Failure, FailureKind, JobId, JobInfo, JobRef, Name, OsText, Spec};
use crate::policy::Mode;
use crate::protocol::{Goal, Quorum, Run, Via};
use crate::shell;

/// Keeps agents' REPLs apart from a person's.
const AGENT_PREFIX: &str = "agent/";
const PREDECESSOR_VARIABLE: &str = "SHX_REPL_PREDECESSOR";
/// How long an interpreter that takes no more calls may need to exit.
const EXITING: Duration = Duration::from_secs(5);

pub enum Reached {
    Open(Open),
    /// It has ended, and this call is no reason to start another.
    Ended(JobInfo),
}

pub struct Open {
    pub job: JobInfo,
    /// `None` if it ended as soon as it had started.
    pub socket: Option<OwnedFd>,
    pub is_new: bool,
}

pub fn reach(client: &mut Client, call: &Call, hear: &mut dyn FnMut(Event)) -> Result<Reached> {
    let (name, code) = (job_name(client, call)?, call.action.code());
    let mut known = find(client, call, &name)?;
    if let Some(job) = known.take_if(|job| !job.has_ended() && call.action != Action::Reset) {
        check_launch(client, call, &job)?;
        match connect(client, job.id, code)? {
            Ok(socket) => {
                return Ok(Reached::Open(Open { job, socket: Some(socket), is_new: false }));
            }
            Err(ended) => known = Some(ended),
        }
    }
    if matches!(call.action, Action::Wait | Action::Interrupt) {
        let none =
            || FailureKind::NoSuchJob.because(format!("no REPL named {name} runs in this project"));
        return known.map(Reached::Ended).ok_or_else(none);
    }
    let mut run = request(client, call, name)?;
    if let Some(job) = known.filter(|_| code.is_some()) {
        // The driver passes it on, since this call may yet be refused, or leave before its turn.
        run.context.environment.set(PREDECESSOR_VARIABLE, job.id.to_string());
    }
    let started = client.start(&run, None)?;
    started.notices.into_iter().for_each(|words| hear(Event::Notice(Notice::Launch(words))));
    let socket = connect(client, started.job.id, code)?.ok();
    Ok(Reached::Open(Open { job: started.job, socket, is_new: true }))
}

/// A connection to the driver, or else the job that turns out to have ended.
fn connect(
    client: &mut Client,
    job: JobId,
    code: Option<&str>,
) -> Result<std::result::Result<OwnedFd, JobInfo>> {
    match client.channel(job.into(), code) {
        Ok((socket, _)) => Ok(Ok(socket)),
        Err(failure) if failure.kind == FailureKind::Refused => Err(failure),
        Err(failure) => {
            Some(await_exit(client, job)?).filter(JobInfo::has_ended).map(Err).ok_or(failure)
        }
    }
}

/// The job once it has ended, or as it is when it has had time enough.
pub fn await_exit(client: &mut Client, job: JobId) -> Result<JobInfo> {
    client.wait(&[job.into()], &Goal::Exit, Quorum::All, Some(EXITING))?;
    client.find(job.into())
}

fn job_name(client: &Client, call: &Call) -> Result<Name> {
    let name = call.name.map_or(call.language.name(), Name::as_str);
    let caller = &client.caller;
    let is_agent = caller.via != Via::Cli || caller.mode.is_some_and(|mode| mode != Mode::Bypass);
    let prefix = if is_agent && !name.starts_with(AGENT_PREFIX) { AGENT_PREFIX } else { "" };
    format!("{prefix}{name}").parse().map_err(Failure::new)
}

/// The REPL that has the name in this project, or that had it last.
fn find(client: &mut Client, call: &Call, name: &Name) -> Result<Option<JobInfo>> {
    let job = match client.find(JobRef::Name(name.clone())) {
        Ok(job) if job.project == client.caller.project.lossy() => job,
        Err(failure) if failure.kind != FailureKind::NoSuchJob => return Err(failure),
        _ => return Ok(None),
    };
    if job.repl == Some(call.language) {
        Ok(Some(job))
    } else if job.has_ended() {
        Ok(None)
    } else {
        Err(Failure::new(format!(
            "job {} has the name {name} and is not a {} REPL; choose another name",
            job.id, call.language
        )))
    }
}

/// Code that asks for an interpreter or for the sandbox must not run without it.
fn check_launch(client: &mut Client, call: &Call, job: &JobInfo) -> Result<()> {
    let differs = |how: &str| {
        Err(Failure::new(format!(
            "the REPL in job {} {how}; reset it, or choose another name",
            job.id
        )))
    };
    if call.launch.sandbox.is_some_and(|wanted| wanted != job.sandboxed) {
        return differs(if job.sandboxed { "is sandboxed" } else { "is not sandboxed" });
    }
    if call.launch.interpreter.is_some()
        && let Command::Words(words) = client.show(job.id.into())?.spec.command
        && let Some(running) = words.first()
        && *running != program(call)?
    {
        return differs(&format!("runs {}", running.lossy()));
    }
    Ok(())
}

fn program(call: &Call) -> Result<OsText> {
    let wanted = call.launch.interpreter.unwrap_or(OsStr::new(call.language.program()));
    let environment = &call.launch.context.environment;
    if wanted.as_encoded_bytes().contains(&b'/') {
        // Links stay unresolved: a virtualenv's python is one.
        return Ok(OsText::new(
            call.launch.cwd.join(wanted).components().collect::<std::path::PathBuf>(),
        ));
    }
    // The system's own python3 is no stand-in for one that PATH lacks.
    let on_path = |dir: &Path| {
        std::env::split_paths(environment.get("PATH").unwrap_or_default()).any(|each| each == dir)
    };
    shell::find_program(wanted, environment)
        .filter(|found| found.path().parent().is_some_and(on_path))
        .ok_or_else(|| {
            let wanted = wanted.display();
            FailureKind::NotFound.because(format!(
                "{wanted} is not on PATH; install it, or name another interpreter"
            ))
        })
}

fn request(client: &Client, call: &Call, name: Name) -> Result<Run> {
    let Call { language, launch, .. } = call;
    let words =
        [program(call)?].into_iter().chain(language.arguments().iter().map(OsText::new)).collect();
    let spec = Spec {
        name: Some(name),
        repl: Some(*language),
        ..Spec::new(Command::Words(words), OsText::new(launch.cwd), client.caller.project.clone())
    };
    let mut context = launch.context.clone();
    context.environment.set(DRIVER_VARIABLE, language.driver());
    Ok(Run {
        replace: call.action == Action::Reset,
        sandbox: launch.sandbox,
        ..Run::new(spec, context)
    })
}
