//! From options, settings and the caller's surroundings to a request.

use std::ffi::OsString;
use std::time::Duration;

use shx::client::{Client, report};
use shx::config::{Config, ProjectConfig};
use shx::job::{self, Command, Context, Failure, OsText, RestartWhen, Spec, Streams};
use shx::policy::Mode;
use shx::protocol::{Delivery, Goal, Run, Via, Watch};
use shx::shell;
use shx::units::{TimeLimit, brief};

use super::options::{Options, Restart};
use super::plumbing;
use crate::console::notice;
use crate::error::Result;
use crate::foreground::{self, Keyboard};

const TIMEOUT: Duration = Duration::from_secs(120);
/// Claude Code kills a command at two minutes, and the job's id must reach it before that.
const CLAUDE_CODE_TIMEOUT: Duration = Duration::from_secs(110);

/// Why, and whether, the CLI stays with the job.
#[derive(Clone, Copy, PartialEq)]
pub enum Stay {
    Background,
    UntilReady,
    ForResult,
    Live,
    /// Live, with stdout going to a file or a pipe, which promotion would cut short.
    Redirected,
}

pub struct Plan {
    pub run: Run,
    pub stay: Stay,
    /// The most characters in the result, if it is to be JSON.
    pub json: Option<usize>,
    pub keyboard: Keyboard,
}

pub fn plan(mut options: Options, client: &mut Client) -> Result<Plan> {
    client.caller.mode = options.mode.or(client.caller.mode);
    let config = Config::load(&client.paths.config)?;
    let project = ProjectConfig::load(client.caller.project.path())?;
    let mut context = Context::capture();
    let cwd = shx::paths::working_directory(options.workdir.as_deref())?;
    if options.workdir.is_some() {
        context.environment.set("PWD", &cwd);
    }

    let mut words = std::mem::take(&mut options.command);
    // One word is a script, assignments and all.
    let leading = if words.len() > 1 {
        words.iter().map_while(|word| shell::assignment(word)).collect()
    } else {
        Vec::new()
    };
    let is_script = words.len() == 1;
    words.drain(..leading.len());
    let mut variables = Vec::new();
    let wanted_shell = options
        .shell
        .clone()
        .or(project.shell.map(|shell| shell.name().into()))
        .or(config.shell.clone().map(OsString::from));
    // The caller's PATH finds the shell, whatever the job's own is set to.
    let callers = context.environment.clone();
    let find_shell = || shell::find(wanted_shell.as_deref(), &callers);
    for (name, value) in std::mem::take(&mut options.env).into_iter().chain(leading) {
        context.environment.set(&name, value);
        if !variables.contains(&name) {
            variables.push(name);
        }
    }
    let command = match words.pop() {
        Some(text) if is_script => Command::Script { shell: find_shell()?, text: OsText(text) },
        Some(_) if options.shell.is_some() => {
            return Err(Failure::new("--shell needs a script, and several words are run without a shell; quote them as one").into());
        }
        last => Command::Words(words.into_iter().chain(last).map(OsText).collect()),
    };

    let until = std::mem::take(&mut options.until).resolve(find_shell)?;
    let stay = match (&until, options.bg, options.json) {
        (Some(_), ..) => Stay::UntilReady,
        (None, true, _) => Stay::Background,
        (None, false, true) => Stay::ForResult,
        (None, false, false) if plumbing::stdout_keeps_data() => Stay::Redirected,
        (None, false, false) => Stay::Live,
    };
    let streams = plumbing::streams(&options, stay);
    let (input, relayed) = plumbing::input(options.stdin, stay);
    let after = options
        .after
        .iter()
        .map(|job| client.find(job.clone()).map(|job| job.id))
        .collect::<std::result::Result<_, _>>()?;
    let when = |when| match when {
        Restart::OnFailure => RestartWhen::OnFailure,
        Restart::Always => RestartWhen::Always,
    };
    let spec = Spec {
        name: options.name,
        description: options.description,
        variables,
        streams,
        input,
        deadline: options.deadline.and_then(|limit| limit.0),
        until,
        restart: options
            .restart
            .map(|restart| job::Restart { when: when(restart), max: options.max_restarts }),
        after,
        max_memory: options.max_memory.map(|size| size.0),
        ..Spec::new(command, OsText::new(cwd), client.caller.project.clone())
    };

    let terminal = foreground::terminal_size().filter(|_| streams == Streams::Terminal);
    let asked = or_from_env(options.timeout)?;
    let watch = (stay != Stay::Background).then(|| Watch {
        delivery: if streams == Streams::Split { Delivery::Stamped } else { Delivery::Bytes },
        terminal: terminal.filter(|_| stay == Stay::Live && relayed),
        goal: if stay == Stay::UntilReady { Goal::Ready } else { Goal::Exit },
        ..Watch::foreground(timeout(
            asked,
            project.timeout.or(config.timeout),
            &config,
            stay,
            client,
        ))
    });
    let sandbox = (options.sandbox || options.no_sandbox).then_some(options.sandbox);
    Ok(Plan {
        run: Run {
            size: terminal.unwrap_or_default(),
            replace: options.replace,
            sandbox,
            watch,
            ..Run::new(spec, context)
        },
        stay,
        json: options.json.then_some(options.max_output.unwrap_or(report::DEFAULT_MAX_CHARS)),
        keyboard: Keyboard {
            relayed,
            detach_key: options.detach_key.or(config.detach_key).unwrap_or_default(),
        },
    })
}

/// The timeout of a call that is not a run, by the same rules.
pub fn call_timeout(
    asked: Option<TimeLimit>,
    json: bool,
    client: &Client,
) -> Result<Option<Duration>> {
    let config = Config::load(&client.paths.config)?;
    let setting = ProjectConfig::load(client.caller.project.path())?.timeout.or(config.timeout);
    let stay = if !json && plumbing::stdout_keeps_data() { Stay::Redirected } else { Stay::Live };
    Ok(timeout(or_from_env(asked)?, setting, &config, stay, client))
}

/// clap could read the variable, but it refuses an empty one, and blames the option for a bad one.
fn or_from_env(asked: Option<TimeLimit>) -> Result<Option<TimeLimit>> {
    match std::env::var("SHX_TIMEOUT") {
        Ok(text) if asked.is_none() && !text.is_empty() => {
            Ok(Some(text.parse().map_err(|error| Failure::new(format!("SHX_TIMEOUT: {error}")))?))
        }
        _ => Ok(asked),
    }
}

fn timeout(
    asked: Option<TimeLimit>,
    setting: Option<TimeLimit>,
    config: &Config,
    stay: Stay,
    client: &Client,
) -> Option<Duration> {
    let under_rules = client.caller.mode.is_some_and(|mode| mode != Mode::Bypass);
    let timeout = match (asked, client.caller.via) {
        (Some(asked), _) => asked.0,
        (None, Via::ClaudeCode) => setting.map_or(Some(CLAUDE_CODE_TIMEOUT), |setting| setting.0),
        // An agent's stdout is always a pipe, and it can ask for the rest.
        (None, _) if stay == Stay::Redirected && !under_rules => None,
        (None, _) => setting.map_or(Some(TIMEOUT), |setting| setting.0),
    };
    match config
        .limits
        .max_timeout
        .0
        .filter(|&most| under_rules && timeout.is_none_or(|timeout| timeout > most))
    {
        Some(most) => {
            notice(format_args!(
                "the timeout is {}, the most that an agent's call may have",
                brief(most)
            ));
            Some(most)
        }
        None => timeout,
    }
}
