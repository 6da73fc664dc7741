//! `shx attach`.

use std::io::{self, IsTerminal};

use shx::client::Client;
use shx::config::Config;
use shx::job::{Failure, Input, JobInfo, JobRef, State, Streams, exit};
use shx::protocol::{Control, Ending, Goal, Origin, Role, Watch};
use shx::sys::signal::Signal;
use shx::terminal::DetachKey;

use crate::console::notice;
use crate::error::Result;
use crate::foreground::{self, Destination, Foreground, Keyboard};
use crate::render::ending;

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "JOB")]
    job: JobRef,
    /// Only watch: no key reaches the job, and its size stays as it is
    #[arg(short, long)]
    read_only: bool,
    /// The key that detaches, or `none` [default: C-b]
    #[arg(long, value_name = "KEY")]
    detach_key: Option<DetachKey>,
}

pub fn run(Options { job, read_only, detach_key }: Options) -> Result {
    let mut client = Client::from_env()?;
    let Some(size) = foreground::terminal_size().filter(|_| io::stdin().is_terminal()) else {
        let id = client.find(job)?.id;
        return Err(Failure::new(format!(
            "attach needs a terminal on stdin and stdout; without one, use `shx tail -f {id}` and `shx send {id}`"
        ))
        .into());
    };
    let detach_key = match detach_key {
        Some(key) => key,
        None => Config::load(&client.paths.config)?.detach_key.unwrap_or_default(),
    };
    let found = client.find(job.clone())?;
    refuse_own_job(&found)?;
    let takes_input = found.streams == Streams::Terminal
        || client.show(found.id.into())?.spec.input == Input::Open;
    let keyboard = Keyboard { relayed: takes_input && !read_only, detach_key };
    let foreground = Foreground::prepare(keyboard)?;
    let role = if read_only { Role::Reader } else { Role::Attached };
    let watch =
        Watch { role, terminal: Some(size), goal: Goal::Exit, ..Watch::read(Origin::Screen) };
    let mut session = client.watch(job, watch)?;

    let (id, state) = (session.job().id, session.job().state);
    if !session.job().has_ended() {
        let how = match (read_only, takes_input) {
            (true, _) => ", read-only",
            (false, false) => ", which takes no input",
            (false, true) => "",
        };
        let way_out = detach_key.0.map(|_| format!("; {} detaches", foreground::press(detach_key)));
        notice(format_args!("attached to job {id}{how}{}", way_out.unwrap_or_default()));
    }
    // Coming back to a suspended job resumes it, as `fg` does.
    if state == State::Paused && !read_only {
        session.remote().send(Control::Signal(Signal::CONT));
    }
    let finished = foreground.show(&mut session, Destination::Own)?;
    if finished.ending == Ending::Exited {
        return Ok(ending::ended(&finished.job));
    }
    notice(format_args!("detached from job {id}, which is still running"));
    Ok(exit::STILL_RUNNING)
}

/// The job would be shown its own output, and that again, without end.
fn refuse_own_job(job: &JobInfo) -> Result<()> {
    let session = rustix::process::getsid(None).ok().map(|leader| leader.as_raw_pid() as u32);
    if job.keeper_pid.is_some() && job.keeper_pid == session {
        let id = job.id;
        return Err(
            Failure::new(format!("this is job {id}'s own terminal; attach from another")).into()
        );
    }
    Ok(())
}
