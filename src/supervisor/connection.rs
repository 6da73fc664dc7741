//! One connection: who it is from, and which handler each request goes to.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::time::Duration;

use super::gate::{self, Peer};
use super::link::Link;
use super::{
    Clients, Stage, Supervisor, boot, control, goal, input, launch, query, recovery, until, watch,
    within,
};
use crate::job::Failure;
use crate::protocol::frame::Outbox;
use crate::protocol::preamble::{self, Purpose, Version};
use crate::protocol::{Message, Reply, Request};
use crate::sys::socket::{self, Patience};
use crate::{sandbox, startup};

/// How long a new connection may take to say what it wants.
const OPENING: Option<Duration> = Some(Duration::from_secs(5));

/// A failure is answered, and the connection carries on. A broken link ends it.
pub enum Trouble {
    Failed(Failure),
    Broken,
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<io::Error> for Trouble {
    fn from(_: io::Error) -> Self {
        Self::Broken
    }
}

pub async fn serve(supervisor: Supervisor, socket: OwnedFd) -> Option<()> {
    let refuse =
        |error: &io::Error| supervisor.log.say(format_args!("refused a connection: {error}"));
    let pid = socket::own_users_peer(socket.as_fd()).inspect_err(refuse).ok()?;
    let link = Link::new(socket).inspect_err(refuse).ok()?;
    link.pull().ok()?;
    let (version, purpose) = preamble::read(within(OPENING, link.receive_raw()).await?.ok()?)?;
    if purpose == Purpose::Keeper {
        return within(OPENING, recovery::adopt(supervisor, link, pid))
            .await?
            .inspect_err(refuse)
            .ok();
    }
    link.outbox().push_raw(&preamble::write(Purpose::Supervisor));
    let _counted = Counted::new(supervisor);
    until(&supervisor.changed, || (supervisor.stage.get() != Stage::Recovering).then_some(()))
        .await;
    match purpose {
        Purpose::Client if Version::own().serves(version) => converse(supervisor, &link, pid).await,
        Purpose::Handover => {
            let binary =
                if version < Version::own() { startup::OWN_BINARY.into() } else { binary_of(pid) };
            link.flush().await.ok()?;
            boot::hand_over(supervisor, &binary)
        }
        // The preamble tells the client which of us is out of date.
        _ => link.flush().await.ok(),
    }
}

fn binary_of(pid: u32) -> PathBuf {
    format!("/proc/{pid}/exe").into()
}

/// Answers a client for which there is no descriptor to spare.
pub fn turn_away(socket: OwnedFd, error: &io::Error) {
    let mut outbox = Outbox::default();
    outbox.push_raw(&preamble::write(Purpose::Supervisor));
    outbox.push(
        &Reply::Failed(Failure::cannot("take another connection to the supervisor", error)),
        &[],
    );
    let _ = outbox.flush(socket.as_fd(), Patience::Never);
}

async fn converse(supervisor: Supervisor, link: &Link, pid: u32) -> Option<()> {
    let mut message: Message = within(OPENING, link.receive()).await?.ok()?;
    loop {
        if let Message::Call(caller, request) = message {
            match answer(supervisor, link, &Peer { pid, caller }, *request).await {
                Ok(reply) => link.queue(&reply),
                Err(Trouble::Failed(failure)) => link.queue(&Reply::Failed(failure)),
                Err(Trouble::Broken) => return None,
            }
            // A client that asks and never listens waits here, instead of filling memory.
            link.flush().await.ok()?;
        }
        message = link.receive().await.ok()?;
    }
}

/// Gives the last reply to a request, having queued any that come before it.
async fn answer(
    supervisor: Supervisor,
    link: &Link,
    peer: &Peer,
    request: Request,
) -> Result<Reply, Trouble> {
    // Boxed, so that no request's future weighs on the others' connections.
    match request {
        Request::Run(run) => Box::pin(launch::run(supervisor, link, peer, *run)).await,
        Request::Watch(job, watch) => {
            Box::pin(watch::request(supervisor, link, peer, &job, watch)).await
        }
        Request::Events => Box::pin(query::events(supervisor, link, peer)).await,
        other => Ok(attended(link, Box::pin(call(supervisor, link, peer, other))).await??),
    }
}

async fn call(
    supervisor: Supervisor,
    link: &Link,
    peer: &Peer,
    request: Request,
) -> Result<Reply, Failure> {
    let jobs = match request {
        Request::Kill { jobs, grace } => control::kill(supervisor, peer, &jobs, grace).await?,
        Request::Signal { jobs, signal, reach } => {
            control::signal(supervisor, peer, &jobs, signal, reach).await?
        }
        Request::Remove(jobs) => control::remove(supervisor, peer, &jobs).await?,
        Request::List(scope) => query::list(supervisor, peer, scope).await,
        Request::Find(jobs) => query::find(supervisor, peer, &jobs)?,
        Request::Restart { job, context, grace } => {
            vec![launch::restart(supervisor, peer, &job, context, grace).await?]
        }
        Request::Wait { jobs, goal, quorum, timeout } => {
            return goal::wait(supervisor, peer, &jobs, &goal, quorum, timeout).await;
        }
        Request::Show(job) => return query::show(supervisor, peer, &job).await,
        Request::Screen(job) => return query::screen(supervisor, peer, &job),
        Request::Sandbox => {
            let settings = &supervisor.settings()?.sandbox;
            return Ok(Reply::Sandbox {
                level: sandbox::level(settings),
                notes: sandbox::describe(settings),
            });
        }
        Request::Status => return Ok(query::status(supervisor)),
        Request::Send { job, strokes, patience } => {
            return input::send(supervisor, peer, &job, &strokes, patience).await;
        }
        Request::Channel { job, code } => {
            return input::channel(supervisor, link, peer, &job, code.as_deref()).await;
        }
        Request::Advance { job, reader, offset } => {
            return control::advance(supervisor, peer, job, &reader, offset);
        }
        Request::Shutdown { kill } => return control::shut_down(supervisor, peer, kill).await,
        Request::Permission(request) => {
            return gate::answer(supervisor, peer, request).await.map(Reply::Permission);
        }
        Request::Run(_) | Request::Watch(..) | Request::Events => {
            unreachable!("`answer` takes these")
        }
    };
    jobs.into_iter().for_each(|job| link.queue(&Reply::Job(Box::new(job))));
    Ok(Reply::Done)
}

/// Runs `work` for as long as the client is there to hear the result.
pub async fn attended<T>(link: &Link, work: impl Future<Output = T>) -> Result<T, Trouble> {
    let gone = async { while let Ok(Message::Control(_)) = link.receive::<Message>().await {} };
    tokio::select! {
        biased;
        result = work => Ok(result),
        () = gone => Err(Trouble::Broken),
    }
}

struct Counted(Supervisor);

impl Counted {
    fn new(supervisor: Supervisor) -> Self {
        supervisor.clients.update(|clients| Clients { now: clients.now + 1, ever: true });
        Self(supervisor)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.clients.update(|clients| Clients { now: clients.now - 1, ..clients });
        self.0.changed.notify_waiters();
        super::keepers::replenish(self.0);
    }
}
