//! The `bash` tool.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::agent::{Step, Turn};
use super::answer::Answer;
use super::arguments::Arguments;
use super::elicitation::{Question, Verdict};
use super::tether::{Release, Tether};
use super::{approval, control, read};
use crate::client::report::Report;
use crate::client::{Client, Result, Session};
use crate::job::{Command, Failure, Input, JobId, JobInfo, OsText, Spec, Streams};
use crate::paths::working_directory;
use crate::protocol::{Control, Ending, Goal, Origin, Run, Watch};
use crate::shell;

/// A job that is blocked on its terminal, and silent, for this long has asked something.
const PROMPT_PAUSE: Duration = Duration::from_millis(500);

pub fn run(turn: &mut Turn, arguments: &Arguments) -> Result<Step> {
    let run = request(turn, arguments)?;
    if turn.tether.is_unheard() {
        return Err(Failure::new("the call was cancelled before it started"));
    }
    let started = turn.client.start(&run, None)?;
    turn.notes.extend(started.notices.iter().cloned());
    let lookout = lookout(turn, &run.spec);
    let session = run.watch.clone().map(|watch| turn.client.follow(&started, watch));
    if started.job.approval.is_some() {
        drop(session);
        let id = started.job.id;
        return match approval::find(&mut turn.client, |open| open.id == id)? {
            Some(open) => {
                let sequel = move |turn: &mut Turn, verdict| settle(turn, id, run, verdict);
                Ok(Step::Ask(Question::new(approval::wording(&open), sequel)))
            }
            None => settle(turn, id, run, Verdict::Unanswered),
        };
    }
    let report = session.map(|session| attend(session, &turn.tether, lookout)).transpose()?;
    conclude(turn, &started.job, report, !started.reused)
}

fn request(turn: &mut Turn, arguments: &Arguments) -> Result<Run> {
    let script = arguments.text("command").unwrap_or_default();
    if script.trim().is_empty() {
        return Err(Failure::new("`command` is empty"));
    }
    if script.contains('\0') {
        return Err(Failure::new(r"`command` cannot hold a zero byte; write it as printf '\0'"));
    }
    let cwd =
        arguments.filled("workdir").map_or(Ok(turn.agent.cwd.clone()), |dir| workdir(turn, dir))?;
    let mut context = turn.agent.context.clone();
    context.environment.set("PWD", &cwd);
    let command = Command::Script {
        shell: shell::find(None, &context.environment)?,
        text: OsText::new(script),
    };
    let (until, pty) = (arguments.until()?, arguments.flag("pty"));
    let in_background = arguments.flag("run_in_background") || until.is_some();
    let watch = match until {
        Some(_) => Some(Watch {
            goal: Goal::Ready,
            timeout: turn.timeout(arguments),
            ..Watch::read(Origin::Offset(0))
        }),
        None if in_background => None,
        None => Some(Watch::foreground(turn.timeout(arguments))),
    };
    if pty && context.environment.get("TERM").is_none_or(|name| name == "dumb") {
        context.environment.set("TERM", "xterm-256color");
    }
    let spec = Spec {
        name: arguments.parsed("name")?,
        description: arguments.filled("description").map(str::to_owned),
        streams: if pty { Streams::Terminal } else { Streams::Merged },
        input: if pty || in_background { Input::Open } else { Input::Null },
        deadline: arguments.millis("deadline").filter(|deadline| !deadline.is_zero()),
        until,
        ..Spec::new(command, OsText::new(cwd), turn.client.caller.project.clone())
    };
    Ok(Run {
        watch,
        sandbox: arguments.flag("disable_sandbox").then_some(false),
        ..Run::new(spec, context)
    })
}

fn workdir(turn: &Turn, given: &str) -> Result<PathBuf> {
    let dir = Path::new(given);
    if dir.is_relative() {
        let here = turn.agent.cwd.display();
        return Err(Failure::new(format!(
            "`workdir` must be an absolute path, not `{given:.200}`; the default is {here}"
        )));
    }
    working_directory(Some(dir))
        .map_err(|failure| Failure::new(format!("`workdir`: {:.400}", failure.message)))
}

/// A connection with which to watch for a prompt, where waiting on would be of no use.
fn lookout(turn: &Turn, spec: &Spec) -> Option<Client> {
    (spec.streams == Streams::Terminal && spec.until.is_none()).then(|| turn.client.clone())
}

fn attend(mut session: Session, tether: &Tether, lookout: Option<Client>) -> Result<Report> {
    let Some(mut client) = lookout else { return read::collect(&mut session, tether) };
    let (id, remote) = (session.job().id, session.remote());
    let (done, until_done) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut prompt = control::Prompt::default();
            while until_done.recv_timeout(PROMPT_PAUSE) == Err(RecvTimeoutError::Timeout) {
                if client.show(id.into()).is_ok_and(|detail| prompt.stands(&detail.job)) {
                    return remote.send(Control::Detach);
                }
            }
        });
        let report = read::collect(&mut session, tether);
        drop(done);
        report
    })
}

fn conclude(turn: &mut Turn, job: &JobInfo, report: Option<Report>, is_own: bool) -> Result<Step> {
    let id = job.id;
    if is_own && turn.tether.released() == Some(Release::Cancelled) {
        control::stop(&mut turn.client, id.into())?;
        return Err(Failure::new("the call was cancelled"));
    }
    let (ending, job) =
        report.as_ref().map_or((None, job), |report| (Some(report.ending), &report.job));
    let is_live = !job.has_ended() && job.approval.is_none();
    let promoted = is_live && matches!(ending, Some(Ending::TimedOut | Ending::Detached));
    let outcome = match ending {
        Some(Ending::Ready) => Some("it is ready".to_owned()),
        Some(Ending::Exited) if job.ready.is_some() => {
            Some("it ended before it was ready".to_owned())
        }
        Some(Ending::TimedOut) if job.ready.is_some() => Some(format!(
            "it was not ready at the timeout, and carries on; wait(job={id}, until_...) or kill(job={id})"
        )),
        Some(Ending::TimedOut) if is_live => Some(format!(
            "it passed the timeout and carries on in the background; wait(job={id}) or kill(job={id})"
        )),
        None if is_live => {
            Some(format!("a later result will report its end; wait(job={id}) blocks until then"))
        }
        _ => None,
    };
    let is_pending = job.approval.is_some();
    let mut answer = match report {
        Some(report) => Answer::of(report),
        // No later result will mention it. `output` still gives the same, however soon it ended.
        None if job.has_ended() => Answer { read_to: None, ..read::news(turn, id)? },
        None => Answer::about(job, String::new()),
    };
    answer.notes.extend(outcome);
    answer.set("promoted", promoted);
    Ok(Answer { started: Some(id), is_error: answer.is_error || is_pending, ..answer }.into())
}

fn settle(turn: &mut Turn, id: JobId, run: Run, verdict: Verdict) -> Result<Step> {
    let decided = approval::pass_on(&mut turn.client, id, verdict);
    // Someone may have decided at a terminal meanwhile, so the job's state counts, not the verdict.
    let job = turn.client.find(id.into())?;
    if job.approval.is_some() {
        decided?;
        return conclude(turn, &job, None, true);
    }
    if verdict == Verdict::No && job.has_ended() && job.pid.is_none() {
        return Err(approval::declined());
    }
    let lookout = lookout(turn, &run.spec);
    let session = run.watch.map(|watch| turn.client.watch(id.into(), watch)).transpose()?;
    let report = session.map(|session| attend(session, &turn.tether, lookout)).transpose()?;
    conclude(turn, &job, report, true)
}
