//! `shx approve` and `shx reject`, and asking at a terminal.

use std::fs::File;
use std::io::{self, IsTerminal, Write};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{
    InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcgetpgrp,
    tcsetattr,
};
use shx::client::{Client, unexpected};
use shx::job::{Failure, FailureKind, JobId, JobInfo, JobRef};
use shx::policy::{Decision, edit};
use shx::protocol::permission::{self, Question};
use shx::protocol::{Reply, Request, Via};
use shx::text::escape;

use crate::console::{self, notice};
use crate::error::{Error, Result};

/// How often a prompt looks whether its question was answered elsewhere.
const RECHECK: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

#[derive(clap::Args)]
pub struct Options {
    /// Pending jobs or other requests; without any, show exactly what each would run
    #[arg(value_name = "ID")]
    ids: Vec<JobRef>,
    /// With approve: also save the narrowest rules that allow it
    #[arg(long, requires = "ids")]
    always: bool,
    /// Print the requests that wait as an array
    #[arg(long, conflicts_with = "ids")]
    json: bool,
}

pub fn approve(options: Options) -> Result {
    let mut client = Client::from_env()?;
    if options.ids.is_empty() {
        return list(&mut client, options.json);
    }
    let questions = questions(&mut client)?;
    for wanted in options.ids {
        let id = match wanted {
            JobRef::Id(id) => id,
            JobRef::Name(_) => client.find(wanted.clone())?.id,
        };
        call(&mut client, permission::Request::Approve(wanted))?;
        if let Some(question) = questions.iter().find(|question| question.id == id) {
            notice(format_args!("approved {id}: {}", question.text.trim_end()));
            if options.always {
                save(&client, question)?;
            }
        }
    }
    Ok(0)
}

pub fn reject(options: Options) -> Result {
    let mut client = Client::from_env()?;
    if options.always {
        return Err(
            Failure::new("to refuse it always, add a rule with `shx permissions deny`").into()
        );
    }
    if options.ids.is_empty() {
        return list(&mut client, options.json);
    }
    for wanted in options.ids {
        call(&mut client, permission::Request::Reject(wanted.clone()))?;
        notice(format_args!("rejected {wanted}"));
    }
    Ok(0)
}

pub fn call(client: &mut Client, request: permission::Request) -> Result<permission::Reply> {
    match client.call(&Request::Permission(request))? {
        Reply::Permission(reply) => Ok(reply),
        other => Err(unexpected(&other).into()),
    }
}

pub fn questions(client: &mut Client) -> Result<Vec<Question>> {
    match call(client, permission::Request::Questions)? {
        permission::Reply::Questions(questions) => Ok(questions),
        other => Err(unexpected(&Reply::Permission(other)).into()),
    }
}

fn list(client: &mut Client, json: bool) -> Result {
    let questions = if client.connect_if_running()? { questions(client)? } else { Vec::new() };
    if json {
        console::print_json(&questions)?;
    } else if questions.is_empty() {
        notice("nothing waits for approval");
    } else {
        for question in &questions {
            console::print(format_args!("{}: {}\n", question.id, question.lines().join("\n")))?;
        }
        notice("answer with `shx approve ID` or `shx reject ID`");
    }
    Ok(0)
}

fn save(client: &Client, question: &Question) -> Result<()> {
    for rule in &question.always {
        edit::add(&client.paths.config, Decision::Allow, rule)?;
        notice(format_args!("saved {rule} in {}", client.paths.config.display()));
    }
    if question.always.is_empty() {
        notice("no allow rule would spare this question, so none is saved");
    }
    Ok(())
}

/// Asks about a pending job, if there is a person at a terminal to ask, and says whether it has
/// been answered. After a no, the job has ended as refused.
pub fn ask(client: &mut Client, job: &JobInfo) -> Result<bool> {
    match settle(client, |question| question.id == job.id)? {
        Some(false) => Err(rejected(job.id)),
        answer => Ok(answer.is_some()),
    }
}

/// Makes a request, and again if it needed an approval that a person at the terminal gives.
pub fn asking<T>(
    client: &mut Client,
    mut request: impl FnMut(&mut Client) -> Result<T>,
) -> Result<T> {
    loop {
        match request(client) {
            Err(Error::Failed(failure)) if failure.kind == FailureKind::Refused => {
                match settle(client, |question| question.caused(&failure))? {
                    Some(true) => {}
                    Some(false) => return Err(FailureKind::Refused.because("rejected").into()),
                    None => return Err(failure.into()),
                }
            }
            other => return other,
        }
    }
}

fn rejected(job: JobId) -> Error {
    FailureKind::Refused.because(format!("job {job} was rejected, and has not run")).into()
}

/// The terminal of a person who is watching this command.
fn terminal(client: &Client) -> Option<File> {
    // An agent's job may have a terminal too, but the supervisor takes no answer from there.
    if client.caller.via == Via::ClaudeCode || !io::stderr().is_terminal() {
        return None;
    }
    let terminal = File::options().read(true).write(true).open("/dev/tty").ok()?;
    (tcgetpgrp(&terminal).ok()? == rustix::process::getpgrp()).then_some(terminal)
}

/// Whether the answer is yes, or was given elsewhere; `None` if there is nobody to ask.
fn settle(client: &mut Client, is_it: impl Fn(&Question) -> bool) -> Result<Option<bool>> {
    let Some(terminal) = terminal(client) else { return Ok(None) };
    if !may_answer(client)? {
        return Ok(None);
    }
    let Some(question) = questions(client)?.into_iter().find(is_it) else { return Ok(None) };
    let broken = |error: io::Error| Failure::cannot("ask at the terminal", &error);
    let mut text = format!("shx: {}\n", question.lines().join("\n"));
    for rule in &question.always {
        text += &format!("always saves {}\n", escape(rule.as_str()));
    }
    let choices =
        if question.always.is_empty() { "[y]es once, [n]o" } else { "[y]es once, [a]lways, [n]o" };
    let prompt = Prompt::open(terminal).map_err(broken)?;
    let always = loop {
        write!(&prompt.terminal, "{}Allow it? {choices}: ", std::mem::take(&mut text))
            .map_err(broken)?;
        let line = loop {
            if let Some(line) = prompt.line() {
                break line;
            }
            if !questions(client)?.iter().any(|open| open.id == question.id) {
                writeln!(&prompt.terminal, "(settled elsewhere)").map_err(broken)?;
                return Ok(Some(true));
            }
        };
        match line.as_str() {
            "y" | "yes" | "o" | "once" => break false,
            "a" | "always" if !question.always.is_empty() => break true,
            "" | "n" | "no" => {
                call(client, permission::Request::Reject(question.id.into()))?;
                return Ok(Some(false));
            }
            _ => {}
        }
    };
    drop(prompt);
    call(client, permission::Request::Approve(question.id.into()))?;
    if always {
        save(client, &question)?;
    }
    Ok(Some(true))
}

/// A terminal that reads lines, on which Ctrl+C is a no. As a signal, it would leave the job pending.
struct Prompt {
    terminal: File,
    before: Termios,
}

impl Prompt {
    fn open(terminal: File) -> io::Result<Self> {
        let before = tcgetattr(&terminal)?;
        let mut modes = before.clone();
        modes.input_modes |= InputModes::ICRNL;
        modes.local_modes =
            (modes.local_modes | LocalModes::ICANON | LocalModes::ECHO) - LocalModes::ISIG;
        modes.special_codes[SpecialCodeIndex::VEOL] = modes.special_codes[SpecialCodeIndex::VINTR];
        // Flushed, because what was typed before the question cannot be its answer.
        tcsetattr(&terminal, OptionalActions::Flush, &modes)?;
        Ok(Self { terminal, before })
    }

    /// `None` if nothing is typed for a moment; empty if the line is ended by anything but Enter.
    fn line(&self) -> Option<String> {
        poll(&mut [PollFd::new(&self.terminal, PollFlags::IN)], Some(&RECHECK))
            .ok()
            .filter(|&ready| ready > 0)?;
        let mut line = [0; 4096];
        let length = rustix::io::read(&self.terminal, &mut line).unwrap_or(0);
        if !line[..length].ends_with(b"\n") {
            let _ = writeln!(&self.terminal);
            return Some(String::new());
        }
        Some(String::from_utf8_lossy(&line[..length]).trim().to_lowercase())
    }
}

impl Drop for Prompt {
    fn drop(&mut self) {
        let _ = tcsetattr(&self.terminal, OptionalActions::Now, &self.before);
    }
}

/// Whether this process would be a person's, but for its `--mode`.
fn may_answer(client: &mut Client) -> Result<bool> {
    let mode = client.caller.mode.take();
    let authority = call(client, permission::Request::Authority);
    client.caller.mode = mode;
    match authority {
        Err(Error::Failed(failure)) if failure.kind == FailureKind::Refused => Ok(false),
        other => other.map(|_| true),
    }
}
