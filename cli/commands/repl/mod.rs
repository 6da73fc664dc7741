//! `shx repl`.

mod prompt;
mod reply;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read};
use std::time::Duration;

use clap::ValueHint;
use shx::client::{Client, report};
use shx::job::{Context, Failure, Name};
use shx::policy::Mode;
use shx::repl::{Action, Call, Language, Launch};
use shx::units::{Size, TimeLimit};

use super::run;
use crate::error::Result;
use reply::Format;

/// Code travels to the supervisor in one request, to be judged.
const LONGEST_CODE: Size = Size(4 << 20);
/// Code that ignores an interrupt for this long is not going to stop.
const INTERRUPT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Options {
    /// python or node
    language: Language,
    /// What to run, as one unit [default: stdin, or a prompt on a terminal]
    #[arg(allow_negative_numbers = true)]
    code: Option<String>,
    /// Use a separate REPL of this name, not the project's own
    #[arg(short, long)]
    name: Option<Name>,
    /// The program to start [default: python3 or node, from PATH]
    #[arg(long, value_name = "PATH", value_hint = ValueHint::CommandName)]
    interpreter: Option<OsString>,
    /// How long to stay, or `none`; the code carries on after it
    /// [default: $SHX_TIMEOUT; else 2m, or none when stdout is a file or a pipe]
    #[arg(short, long, value_name = "DUR")]
    timeout: Option<TimeLimit>,
    /// Collect the result of code that carried on after its timeout
    #[arg(long, conflicts_with_all = ["code", "interrupt", "reset"])]
    wait: bool,
    /// Stop the code that is running, and keep the state
    #[arg(long, conflicts_with_all = ["code", "reset"])]
    interrupt: bool,
    /// Start afresh with a new interpreter, and then run CODE if it is given
    #[arg(long)]
    reset: bool,
    /// Print one object when it returns: the job, with `output`, `value` and `error`
    #[arg(long)]
    json: bool,
    /// The most characters in each of those [default: 30000]
    #[arg(long, value_name = "N", requires = "json")]
    max_output: Option<usize>,

    /// Judge the code as an agent's: manual, strict, auto or bypass [env: SHX_MODE]
    #[arg(long, help_heading = "Permissions")]
    mode: Option<Mode>,
    /// Confine the interpreter to its project
    #[arg(long, overrides_with = "no_sandbox", help_heading = "Permissions")]
    sandbox: bool,
    /// Run an agent's interpreter outside the sandbox, which needs approval
    #[arg(long, help_heading = "Permissions")]
    no_sandbox: bool,
}

pub fn run(options: Options) -> Result {
    let mut client = Client::from_env()?;
    client.caller.mode = options.mode.or(client.caller.mode);
    let (context, cwd) = (Context::capture(), shx::paths::working_directory(None)?);
    let asked = options.timeout.or(options.interrupt.then_some(TimeLimit(Some(INTERRUPT_TIMEOUT))));
    let call = Call {
        language: options.language,
        name: options.name.as_ref(),
        action: if options.interrupt { Action::Interrupt } else { Action::Wait },
        timeout: run::call_timeout(asked, options.json, &client)?,
        launch: Launch {
            interpreter: options.interpreter.as_deref(),
            sandbox: (options.sandbox || options.no_sandbox).then_some(options.sandbox),
            cwd: &cwd,
            context: &context,
        },
    };
    let format = match options.json {
        true => Format::Json(options.max_output.unwrap_or(report::DEFAULT_MAX_CHARS)),
        false => Format::Live,
    };
    let mut make = |action, format| reply::make(&mut client, &Call { action, ..call }, format);
    let piped;
    let action = match &options.code {
        Some(code) if options.reset => {
            make(Action::Reset, Format::Live)?;
            Action::Run(code)
        }
        Some(code) => Action::Run(code),
        None if options.reset => Action::Reset,
        None if options.wait || options.interrupt => call.action,
        None if io::stdin().is_terminal() => {
            let timeout = asked.and_then(|asked| asked.0);
            return prompt::run(&mut client, &Call { timeout, ..call }, format);
        }
        None => {
            piped = read_code()?;
            Action::Run(&piped)
        }
    };
    Ok(make(action, format)?.conclude())
}

fn read_code() -> Result<String> {
    let mut code = Vec::new();
    io::stdin()
        .take(LONGEST_CODE.0 + 1)
        .read_to_end(&mut code)
        .map_err(|error| Failure::cannot("read the code from stdin", &error))?;
    if code.len() as u64 > LONGEST_CODE.0 {
        return Err(Failure::new(format!(
            "code can be at most {LONGEST_CODE}; have it read its data from a file"
        ))
        .into());
    }
    String::from_utf8(code).map_err(|error| {
        let at = error.utf8_error().valid_up_to();
        Failure::new(format!("the code is not UTF-8 at byte {at}; save it as UTF-8")).into()
    })
}
