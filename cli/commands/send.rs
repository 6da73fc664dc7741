//! `shx send`.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read};
use std::time::Duration;

use rustix::fs::{FileType, fstat};
use shx::client::Client;
use shx::job::{Failure, JobRef};
use shx::protocol::{Request, Stroke};
use shx::terminal::Key;
use shx::units::TimeLimit;

use super::approve;
use crate::console::notice;
use crate::error::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(10);
const PIECE: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "JOB", required_unless_present = "keys")]
    job: Option<JobRef>,
    /// Sent with Enter after it. With no text and no keys, stdin is sent as it is
    #[arg(value_name = "TEXT", allow_hyphen_values = true)]
    text: Option<OsString>,
    /// Send no Enter after the text
    #[arg(short, long)]
    no_enter: bool,
    /// Keys to press after the text, such as C-c, M-x, Up, Enter or F5
    #[arg(short, long = "key", value_name = "KEY", num_args = 1..)]
    keys: Vec<String>,
    /// End the job's input afterwards, as Ctrl+D does
    #[arg(long)]
    eof: bool,
    /// How long to wait for a job whose input is full to read more, or `none` [default: 10s]
    #[arg(short, long, value_name = "DUR")]
    timeout: Option<TimeLimit>,
}

pub fn run(mut options: Options) -> Result {
    // In `--key C-c JOB`, the job has been taken for one more key.
    let job = match options.job.take() {
        Some(job) => job,
        None => options
            .keys
            .split_off(options.keys.len().max(2) - 1)
            .pop()
            .ok_or_else(|| Failure::new("name the job to send to, as in `shx send 7 --key C-c`"))?
            .parse()
            .map_err(Failure::new)?,
    };
    let keys: Vec<Key> = options
        .keys
        .iter()
        .map(|key| key.parse().map_err(Failure::new))
        .collect::<shx::client::Result<_>>()?;
    let mut client = Client::from_env()?;
    let patience = options.timeout.map_or(Some(PATIENCE), |limit| limit.0);
    let mut send = |strokes| {
        let request = Request::Send { job: job.clone(), strokes, patience };
        approve::asking(&mut client, |client| Ok(client.call(&request)?)).map(drop)
    };

    let mut strokes = Vec::new();
    if let Some(text) = options.text {
        strokes.push(Stroke::Text(text.into_encoded_bytes()));
        strokes.extend((!options.no_enter).then_some(Stroke::Enter));
    } else if keys.is_empty() && (!options.eof || stdin_brings_data()) {
        // A job that takes no input is better refused before anything is typed or consumed.
        send(Vec::new())?;
        copy_stdin(&mut send)?;
    }
    strokes.extend(keys.into_iter().map(Stroke::Key));
    strokes.extend(options.eof.then_some(Stroke::EndOfInput));
    if !strokes.is_empty() {
        send(strokes)?;
    }
    Ok(0)
}

/// Whether stdin was redirected for this command, as opposed to merely being there.
fn stdin_brings_data() -> bool {
    let is_pipe = fstat(io::stdin())
        .is_ok_and(|file| FileType::from_raw_mode(file.st_mode) == FileType::Fifo);
    !io::stdin().is_terminal() && (is_pipe || shx::sys::pipe::unread(io::stdin()) > 0)
}

fn copy_stdin(mut send: impl FnMut(Vec<Stroke>) -> Result<()>) -> Result<()> {
    if io::stdin().is_terminal() {
        notice("sending each line that you type; Ctrl+D ends");
    }
    let (mut buffer, mut sent) = (vec![0; PIECE], 0);
    loop {
        let count =
            io::stdin().read(&mut buffer).map_err(|error| Failure::cannot("read stdin", &error))?;
        if count == 0 {
            return Ok(());
        }
        match send(vec![Stroke::Text(buffer[..count].to_vec())]) {
            Err(Error::Failed(failure)) if sent > 0 => {
                let whole = format!("{failure}, after {sent} bytes of earlier pieces");
                return Err(failure.kind.because(whole).into());
            }
            other => other?,
        }
        sent += count;
    }
}
