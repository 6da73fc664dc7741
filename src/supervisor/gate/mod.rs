//! Where permission rules and the sandbox meet requests.
//!
//! - Who a caller is follows from where its process stands, and only then from what it claims.
//! - Scripts are analysed off the supervisor's thread, so none can stall or end it.
//! - A person's run, with no deny or ask rules and no sandbox, costs two `stat` calls.

mod approval;
mod judging;
mod standing;
mod typing;

use std::cell::RefCell;

pub use approval::answer;
use approval::{Act as Asked, Questions};
use judging::{Case, Placement, Ruling};
use standing::standing;

use super::Supervisor;
use super::job::Job;
use crate::job::{Command, Environment, Failure, FailureKind, OsText, Owner};
use crate::policy::{Decision, Sources, Subject};
use crate::protocol::{Caller, Role, Run, Stroke};
use crate::repl::Language;
use crate::sandbox::Profile;
use crate::shell;

/// Who is asking.
pub struct Peer {
    pub pid: u32,
    pub caller: Caller,
}

#[derive(Default)]
pub struct Gate {
    sources: RefCell<Option<Sources>>,
    questions: RefCell<Questions>,
}

pub struct Admission {
    pub owner: Owner,
    /// Why a person must approve it before it starts, if one must.
    pub approval: Option<String>,
    pub sandbox: Option<Profile>,
}

/// What a peer wants to do to a job that exists.
pub enum Act<'a> {
    /// Kill, signal, restart, replace or forget it.
    Change,
    /// Watch it in a role that can type, signal and stop.
    Attach(Role),
    Send(&'a [Stroke]),
    /// Open a REPL's channel, to send this code, or with none to wait or interrupt.
    Evaluate(Option<&'a str>),
    /// Run this command as a check, in the job's directory, environment and sandbox.
    Check(&'a Command),
}

/// Decides whether, and how, a new job runs. It may change the request's environment.
pub async fn admit(
    supervisor: Supervisor,
    peer: &Peer,
    run: &mut Run,
) -> Result<Admission, Failure> {
    let owner = standing(supervisor, peer).owner;
    let command = async { Ok(subjects(run, &run.spec.command)) };
    let case = Case::of(owner, &run.spec, &run.context, Placement::New(run.sandbox));
    let Some(mut ruling) = case.judge(supervisor, command).await? else {
        return Ok(Admission { owner, approval: None, sandbox: None });
    };
    // A REPL's caller needs its channel at once, so it cannot be left pending.
    let approval = if ruling.verdict.decision == Decision::Ask && run.spec.repl.is_none() {
        Some(approval::hold(supervisor, peer, run.mark, &ruling))
    } else {
        approval::require(supervisor, peer, Asked::Start, &ruling)?;
        None
    };
    Ok(Admission { owner, approval, sandbox: confine(run, &mut ruling) })
}

/// As `admit`, for a restart. The owner stays, and no approval can be awaited.
pub async fn readmit(
    supervisor: Supervisor,
    peer: &Peer,
    job: &Job,
    run: &mut Run,
) -> Result<Admission, Failure> {
    let (owner, sandboxed) = (job.record.borrow().owner, job.record.borrow().sandboxed);
    let command = async { Ok(subjects(run, &whole_command(job))) };
    let placement = Placement::Again { owner, sandboxed };
    let case = Case::of(standing(supervisor, peer).owner, &run.spec, &run.context, placement);
    let Some(mut ruling) = case.judge(supervisor, command).await? else {
        return Ok(Admission { owner, approval: None, sandbox: None });
    };
    approval::require(supervisor, peer, Asked::Restart(job.id), &ruling)?;
    Ok(Admission { owner, approval: None, sandbox: confine(run, &mut ruling) })
}

pub async fn permit(
    supervisor: Supervisor,
    peer: &Peer,
    job: &Job,
    act: Act<'_>,
) -> Result<(), Failure> {
    let (id, caller) = (job.id, standing(supervisor, peer).owner);
    let refuse = |why: &str| Err(FailureKind::Refused.because(format!("job {id} {why}")));
    // Claude Code has judged its own check, which changes nothing about the job.
    let only_checks = caller == Owner::ClaudeCode && matches!(act, Act::Check(_));
    if caller != Owner::Person && job.record.borrow().owner == Owner::Person && !only_checks {
        return refuse("is a person's; an agent may read it, but change only the jobs of agents");
    }
    let asked = match act {
        Act::Attach(Role::Attached)
            if matches!(caller, Owner::Agent(_)) && !typing::readers(job).await?.is_empty() =>
        {
            return refuse(
                "runs what is typed to it; use `shx send`, so that the rules can judge it",
            );
        }
        Act::Change | Act::Attach(_) | Act::Evaluate(None) => return Ok(()),
        Act::Send(_) => Asked::Send(id),
        Act::Evaluate(Some(_)) => Asked::Evaluate(id),
        Act::Check(_) => Asked::Check(id),
    };
    let (spec, sandboxed) = (job.record.borrow().spec.clone(), job.record.borrow().sandboxed);
    let exec = job.exec.borrow().clone();
    let context = exec.map(|exec| exec.context.clone()).unwrap_or_default();
    let subjects = async {
        Ok(match (act, spec.repl) {
            (Act::Send(strokes), _) => typing::subjects(&typing::readers(job).await?, strokes),
            (Act::Check(command), _) => vec![subject(command, &context.environment)],
            (Act::Evaluate(Some(text)), Some(language)) => vec![code(language, text)],
            _ => Vec::new(),
        })
    };
    let case = Case::of(caller, &spec, &context, Placement::Within { sandboxed });
    match case.judge(supervisor, subjects).await? {
        Some(ruling) => approval::require(supervisor, peer, asked, &ruling),
        None => Ok(()),
    }
}

fn confine(run: &mut Run, ruling: &mut Ruling) -> Option<Profile> {
    let profile = ruling.profile.take()?;
    if !run.spec.variables.iter().any(|name| name == "TMPDIR") {
        run.context.environment.set("TMPDIR", profile.temp());
    }
    Some(profile)
}

/// The record's command may be abridged, and the words that are executed never are.
fn whole_command(job: &Job) -> Command {
    match (job.record.borrow(), job.exec.borrow().as_ref()) {
        (record, Some(exec)) if record.abridged => Command::Words(exec.arguments.clone()),
        (record, _) => record.spec.command.clone(),
    }
}

/// All that starting `run` would run.
fn subjects(run: &Run, command: &Command) -> Vec<Subject> {
    let subject = |command| subject(command, &run.context.environment);
    let main = match run.spec.repl {
        Some(language) if is_usual_interpreter(language, command, run) => code(language, ""),
        _ => subject(command),
    };
    [main].into_iter().chain(run.spec.check().map(subject)).collect()
}

/// Any other is a program of the caller's choice, and is judged as one.
fn is_usual_interpreter(language: Language, command: &Command, run: &Run) -> bool {
    let usual = shell::find_program(language.program().as_ref(), &run.context.environment);
    let arguments = language.arguments().iter().map(OsText::new);
    usual.is_some_and(|usual| {
        *command == Command::Words([usual].into_iter().chain(arguments).collect())
    })
}

fn code(language: Language, text: &str) -> Subject {
    Subject::Code { language: language.name().to_owned(), text: text.to_owned() }
}

fn subject(command: &Command, environment: &Environment) -> Subject {
    match command {
        Command::Script { shell, text } => {
            Subject::script(shell.path(), &text.lossy(), environment)
        }
        Command::Words(words) => {
            Subject::Arguments(words.iter().map(|word| word.lossy().into_owned()).collect())
        }
    }
}
