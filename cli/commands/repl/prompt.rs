//! The prompt: each statement typed is a call like any other.

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{CompletionType, Config, Editor};
use shx::client::Client;
use shx::job::{Failure, FailureKind};
use shx::repl::{Action, Call, Ending, Language, Outcome};

use super::reply::{self, Format};
use crate::console::notice;
use crate::error::{Error, Result};

/// Makes Tab indent.
struct Indent;

impl Completer for Indent {
    type Candidate = &'static str;

    fn complete(
        &self,
        _: &str,
        at: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<&'static str>)> {
        Ok((at, vec!["    "]))
    }
}

impl rustyline::hint::Hinter for Indent {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Indent {}
impl rustyline::validate::Validator for Indent {}
impl rustyline::Helper for Indent {}

pub fn run(client: &mut Client, call: &Call, format: Format) -> Result {
    let broken = |error| Failure::new(format!("cannot read from the terminal: {error}"));
    let config = Config::builder().completion_type(CompletionType::List).build();
    let mut editor = Editor::with_history(config, MemHistory::new()).map_err(broken)?;
    editor.set_helper(Some(Indent));
    let first = match call.language {
        Language::Python => ">>> ",
        Language::Node => "> ",
    };
    notice("Ctrl+D leaves this prompt, and the state stays");
    let mut code = String::new();
    loop {
        match editor.readline(if code.is_empty() { first } else { "... " }) {
            // Python takes only an empty line for the end of a block.
            Ok(line) if line.trim().is_empty() => {}
            Ok(line) => code.push_str(&line),
            Err(ReadlineError::Interrupted) => code.clear(),
            Err(ReadlineError::Eof) => return Ok(0),
            Err(error) => return Err(broken(error).into()),
        }
        if code.is_empty() {
            continue;
        }
        match reply::make(client, &Call { action: Action::Try(&code), ..*call }, format) {
            Ok(made) if made.ending == Ending::Done(Outcome::Unfinished) => {
                code.push('\n');
                continue;
            }
            Ok(made) if matches!(made.ending, Ending::Died | Ending::DiedFirst) => {
                return Ok(made.conclude());
            }
            Ok(_) => {}
            Err(Error::Failed(failure)) if failure.kind == FailureKind::Refused => notice(failure),
            Err(error) => return Err(error),
        }
        editor.add_history_entry(std::mem::take(&mut code).trim_end()).map_err(broken)?;
    }
}
