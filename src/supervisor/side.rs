//! Commands that the supervisor runs for its own purposes, such as a readiness check. They have a
//! keeper like any job, but no record: dropping the future, or a crash, ends their whole tree.

use std::io;

use rustix::pipe::{PipeFlags, pipe_with};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};

use super::Supervisor;
use super::keepers::hold;
use super::link::Link;
use crate::job::life::{Progress, Tree};
use crate::job::{Command, Failure, Mark, Status};
use crate::keeper::wire::{Answer, Exec, Order, Slot};

const MOST_OUTPUT: usize = 64 << 10;

pub struct Finished {
    pub status: Status,
    /// The start of its stdout. Its stderr is discarded.
    pub output: Vec<u8>,
}

/// `command`, in the directory, environment and sandbox of `exec`.
pub fn like(exec: &Exec, command: &Command) -> Exec {
    let (program, arguments) = crate::shell::invocation(command);
    Exec { program, arguments, mark: Mark::draw(), ..exec.clone() }
}

pub async fn run(supervisor: Supervisor, exec: &Exec, input: &[u8]) -> Result<Finished, Failure> {
    let keeper = supervisor.keepers.take(&supervisor.paths)?;
    let broken = |error| Failure::cannot(format_args!("run {}", exec.program.lossy()), &error);
    let (mut stdin, mut stdout) = connect(&keeper).map_err(broken)?;
    keeper.queue(&Order::Assign(exec));
    keeper.post(&Order::<()>::Start { run: 1, deadline: None });

    let mut output = Vec::new();
    let mut keep =
        |bytes: &[u8]| output.extend(&bytes[..bytes.len().min(MOST_OUTPUT - output.len())]);
    let mut buffer = vec![0; 4 << 10];
    let talk = async {
        let write = async move { stdin.write_all(input).await };
        let read = async {
            while let Ok(read @ 1..) = stdout.read(&mut buffer).await {
                keep(&buffer[..read]);
            }
        };
        let _ = tokio::join!(write, read);
        std::future::pending().await
    };
    let (status, tree) = tokio::select! {
        ended = end(&keeper, exec.mark) => ended.map_err(broken)??,
        never = talk => never,
    };
    for _ in 0..MOST_OUTPUT / buffer.len() {
        let Ok(read @ 1..) = rustix::io::read(&stdout, &mut buffer[..]) else { break };
        keep(&buffer[..read]);
    }
    if tree == Tree::Empty {
        supervisor.keepers.release(keeper);
    }
    Ok(Finished { status, output })
}

fn connect(keeper: &Link) -> io::Result<(Sender, Receiver)> {
    let (its_stdin, stdin) = pipe_with(PipeFlags::CLOEXEC)?;
    let (stdout, its_stdout) = pipe_with(PipeFlags::CLOEXEC)?;
    hold(keeper, Slot::Stdin, its_stdin);
    hold(keeper, Slot::Stdout, its_stdout);
    hold(keeper, Slot::Stderr, std::fs::File::options().write(true).open("/dev/null")?.into());
    Ok((Sender::from_owned_fd(stdin)?, Receiver::from_owned_fd(stdout)?))
}

async fn end(keeper: &Link, own: Mark) -> io::Result<Result<(Status, Tree), Failure>> {
    loop {
        match keeper.receive().await? {
            Answer::Report { mark, progress, .. } if mark == own => match progress {
                Progress::NotStarted(failure) => return Ok(Err(failure)),
                Progress::Started { exit: Some(exit), tree, .. } => {
                    return Ok(Ok((exit.status, tree)));
                }
                Progress::Started { .. } => {}
            },
            Answer::Unborn(reason) => return Ok(Err(crate::keeper::out_of_processes(&reason))),
            _ => {}
        }
    }
}
