//! `shx permissions check`: the supervisor's judgement, made here, with nothing run.

use std::ffi::OsString;
use std::path::Path;

use shx::client::Client;
use shx::config::{Config, ProjectConfig};
use shx::job::{Context, Failure, exit};
use shx::policy::{self, Audience, Decision, Dialect, Mode, Request, Subject, Wish};
use shx::protocol::Via;
use shx::shell;
use shx::text::escape;

use super::{decision_cell, load};
use crate::console;
use crate::error::Result;
use crate::render::table::{self, Cell};

#[derive(clap::Args)]
pub struct Options {
    /// manual, strict, auto or bypass
    #[arg(long, default_value = "manual")]
    mode: Mode,
    /// The shell that would run the script
    #[arg(long)]
    shell: Option<OsString>,
    /// A variable that the call would set
    #[arg(short, long, value_name = "K=V", value_parser = variable)]
    env: Vec<(String, String)>,
    /// As if the call asked to run outside the sandbox
    #[arg(long)]
    no_sandbox: bool,
    /// One word is a script; several are a program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

fn variable(word: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = shell::assignment(word.as_ref()).ok_or("write NAME=value")?;
    Ok((name, value.to_string_lossy().into_owned()))
}

pub fn run(client: &Client, options: Options, json: bool) -> Result {
    let audience = match (options.mode, client.caller.via) {
        (Mode::Bypass, Via::ClaudeCode) => Audience::ClaudeCode,
        (Mode::Bypass, _) => Audience::Person,
        _ => Audience::Agent,
    };
    let policy = load(client, audience)?;
    let config = Config::load(&client.paths.config)?;
    let wish = if options.no_sandbox { Wish::Outside } else { Wish::Default };
    let mut requests =
        [Request { mode: policy.mode(options.mode), ..request(client, &config, options)? }];
    let sandboxed =
        policy::place(&mut requests, audience == Audience::Agent, wish, &config.sandbox);
    let verdict = policy.judge(&requests[0]);
    if json {
        console::print_json(&serde_json::json!({
            "decision": verdict.decision,
            "reason": verdict.reason,
            "parts": verdict.parts,
            "mode": requests[0].mode,
            "sandboxed": sandboxed,
            "always": verdict.always,
        }))?;
    } else {
        let row = |part: &policy::Part| {
            [decision_cell(part.decision), Cell::new(&part.command), Cell::new(part.explanation())]
        };
        console::print(format_args!("{}: {}", verdict.decision, escape(&verdict.reason)))?;
        if verdict.parts.len() > 1 {
            let table = table::render(None, &verdict.parts.iter().map(row).collect::<Vec<_>>());
            table.lines().try_for_each(|line| console::print(format_args!("  {line}")))?;
        }
    }
    Ok(if verdict.decision == Decision::Allow { 0 } else { exit::REFUSED })
}

fn request(client: &Client, config: &Config, options: Options) -> Result<Request> {
    let Options { command: mut words, env: mut variables, shell: wanted, .. } = options;
    let environment = Context::capture().environment;
    let subject = if let [text] = words.as_slice() {
        let project = ProjectConfig::load(client.caller.project.path())?;
        let wanted = wanted
            .or(project.shell.map(|shell| shell.name().into()))
            .or(config.shell.clone().map(OsString::from));
        match (shell::find(wanted.as_deref(), &environment), wanted) {
            (Ok(shell), _) => Subject::script(shell.path(), text, &environment),
            // Rules can be tried for a shell that is not installed here.
            (Err(_), Some(name)) if Dialect::of(Path::new(&name)) == Dialect::PowerShell => {
                Subject::Script { text: text.clone(), dialect: Dialect::PowerShell }
            }
            (Err(failure), _) => return Err(failure.into()),
        }
    } else {
        let leading: Vec<_> = words.iter().map_while(|word| variable(word).ok()).collect();
        words.drain(..leading.len());
        variables.extend(leading);
        if words.is_empty() {
            return Err(Failure::new("there is no command to check").into());
        }
        Subject::Arguments(words)
    };
    Ok(Request {
        variables,
        inherited: std::env::vars_os()
            .map(|(name, _)| name.to_string_lossy().into_owned())
            .collect(),
        directory: shx::paths::working_directory(None)?,
        project: client.caller.project.path().to_owned(),
        home: policy::home(),
        ..Request::of(subject)
    })
}
