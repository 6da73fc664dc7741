//! `shx top`.
//!
//! The main thread only draws. Keys, signals, the supervisor's answers and slow actions each come
//! from a thread of their own, so the view answers to `q` whatever the supervisor is doing.

mod action;
mod app;
mod feed;
mod frame;
mod list;
mod output;
mod search;

use std::io::{self, IsTerminal};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use action::Action;
use app::{App, Effect};
use feed::{Focus, News};
use ratatui::crossterm::event::{self, Event};
use ratatui::crossterm::{execute, terminal};
use ratatui::prelude::CrosstermBackend;
use shx::client::Client;
use shx::job::{Failure, JobId, JobRef};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

use crate::error::Result;

/// While the view is away, as during an attach, the feed stops after this many messages.
const BACKLOG: usize = 8;
/// How long after an attach a signal can still be one that was sent during it.
const ECHO: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(after_help = "Press ? for the keys, and q to quit.")]
pub struct Options {
    /// The job to select first
    #[arg(value_name = "JOB")]
    job: Option<JobRef>,
}

enum Message {
    Input(Event),
    Signal(i32),
    News(News),
    /// How an action came out.
    Done(std::result::Result<String, Failure>),
}

pub fn run(options: Options) -> Result {
    if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        let advice = "top needs a terminal; `shx ls` and `shx events` work without one";
        return Err(Failure::new(advice).into());
    }
    let mut client = Client::from_env()?;
    client.status()?;
    let selected = options.job.map(|job| client.find(job)).transpose()?.map(|job| job.id);
    // A clone has no connection, and an idle one would hold up `daemon stop`.
    client = client.clone();
    let app = App::new(client.caller.project.lossy().into_owned(), selected);
    show(app, &client).map_err(|error| Failure::cannot("use the terminal", &error).into())
}

fn show(mut app: App, client: &Client) -> io::Result<u8> {
    let (post, inbox) = mpsc::sync_channel(BACKLOG);
    // The key reader spins on a terminal that has hung up.
    crate::render::exit_when_unread();
    relay_signals(post.clone())?;
    let mut screen = Screen::enter()?;
    let (next_key, turn) = mpsc::channel();
    relay_keys(post.clone(), turn)?;
    let focus = feed::start(client.clone(), post.clone())?;
    let (mut focused, mut back_at) = (None, None::<Instant>);
    loop {
        screen.0.draw(|frame| frame::draw(frame, &mut app))?;
        if focused.replace(app.focus()) != Some(app.focus()) {
            let _ = focus.send(app.focus());
        }
        let message = inbox.recv().expect("this thread holds a sender");
        let is_input = matches!(message, Message::Input(_));
        let effect = match message {
            Message::Input(Event::Key(key)) => app.press(key),
            Message::Input(Event::Paste(text)) => app.paste(&text),
            Message::Input(_) => None,
            // These keys were for the attached job, and reached the whole process group.
            Message::Signal(SIGINT | SIGQUIT) if back_at.is_some_and(|at| at.elapsed() < ECHO) => {
                None
            }
            Message::Signal(signal) => return Ok(128 + signal as u8),
            Message::News(news) => app.hear(news),
            Message::Done(outcome) => app.finish(outcome),
        };
        match effect {
            None => {}
            Some(Effect::Quit) => return Ok(0),
            Some(Effect::Suspend) => {
                screen = screen.leave_for(|| signal_hook::low_level::raise(SIGTSTP))?.0
            }
            Some(Effect::Attach(job)) => {
                let outcome;
                (screen, outcome) = screen.leave_for(|| attach(job))?;
                back_at = Some(Instant::now());
                app.finish(outcome);
            }
            Some(Effect::Act(action, job)) => start(action, job, client.clone(), post.clone())?,
            Some(Effect::Refresh) => focused = None::<Focus>,
        }
        if is_input {
            let _ = next_key.send(());
        }
    }
}

/// The terminal, in raw mode on its alternate screen until this is dropped.
struct Screen(ratatui::DefaultTerminal);

impl Screen {
    fn enter() -> io::Result<Self> {
        let screen = Self(ratatui::Terminal::new(CrosstermBackend::new(io::stdout()))?);
        terminal::enable_raw_mode()?;
        execute!(
            io::stdout(),
            terminal::EnterAlternateScreen,
            // So that pasted text is not taken for commands.
            event::EnableBracketedPaste,
            terminal::Clear(terminal::ClearType::All)
        )?;
        Ok(screen)
    }

    fn leave_for<T>(self, errand: impl FnOnce() -> io::Result<T>) -> io::Result<(Self, T)> {
        drop(self);
        let result = errand()?;
        Ok((Self::enter()?, result))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = execute!(io::stdout(), event::DisableBracketedPaste);
        let _ = ratatui::try_restore();
    }
}

/// Reads one event a turn. While a key is being acted on, nothing here reads the terminal, so an
/// attached job gets every key.
fn relay_keys(post: SyncSender<Message>, turn: Receiver<()>) -> io::Result<()> {
    let relay = move || {
        while let Ok(event) = event::read() {
            if post.send(Message::Input(event)).is_err() || turn.recv().is_err() {
                return;
            }
        }
        let _ = post.send(Message::Signal(SIGHUP));
    };
    thread::Builder::new().spawn(relay).map(drop)
}

fn relay_signals(post: SyncSender<Message>) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let relay = move || signals.forever().try_for_each(|signal| post.send(Message::Signal(signal)));
    thread::Builder::new().spawn(relay).map(drop)
}

fn start(
    action: Action,
    job: JobId,
    mut client: Client,
    post: SyncSender<Message>,
) -> io::Result<()> {
    let act = move || post.send(Message::Done(action.perform(&mut client, job)));
    thread::Builder::new().spawn(act).map(drop)
}

/// In a process of its own, since `attach` takes over the signals and the input for good.
fn attach(job: JobId) -> io::Result<std::result::Result<String, Failure>> {
    let mut attach = Command::new(shx::startup::OWN_BINARY);
    let status = attach.args(["attach", &job.to_string()]).status()?;
    Ok(match status.code().map(|code| code as u8) {
        Some(shx::job::exit::STILL_RUNNING) => Ok(format!("detached from job {job}")),
        Some(code) => Ok(format!("`shx attach {job}` ended with status {code}")),
        None => Err(Failure::new(format!("`shx attach {job}` ended with {status}"))),
    })
}
