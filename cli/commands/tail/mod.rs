//! `shx tail`: first what the jobs have written, and then, with `-f`, what they go on to write.

mod follow;
mod printer;

use std::collections::VecDeque;
use std::time::Duration;

use printer::Printer;
use shx::client::Client;
use shx::client::feed::Feed;
use shx::client::lines::Grep;
use shx::job::{Failure, JobRef, Streams};
use shx::output::Stream;
use shx::protocol::{DEFAULT_READER, Delivery, Origin, Watch};
use shx::units::{Timestamp, parse_duration};

use crate::console;
use crate::error::Result;

const DEFAULT_LINES: u64 = 20;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("start").args(["all", "new", "offset", "since", "screen"]))]
pub struct Options {
    /// Several jobs are interleaved by line, each with a prefix
    #[arg(value_name = "JOB", required = true)]
    jobs: Vec<JobRef>,
    /// The last N lines [default: 20, or all that --grep, --new, --offset or --since select]
    #[arg(short = 'n', long, value_name = "N", conflicts_with_all = ["all", "screen"])]
    lines: Option<u64>,
    /// All the output that is kept
    #[arg(short, long)]
    all: bool,
    /// Go on printing until the job ends
    #[arg(short, long, conflicts_with = "screen")]
    follow: bool,
    /// What this reader has not yet seen; the default reader starts where `run` left off
    #[arg(long)]
    new: bool,
    /// Keep a separate place for --new, under this name
    #[arg(long, value_name = "NAME", requires = "new")]
    reader: Option<String>,
    /// From this byte of the output on
    #[arg(long, value_name = "BYTES")]
    offset: Option<u64>,
    /// What was written in the last DUR
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    since: Option<Duration>,
    /// A terminal job's screen as it is now, as text
    #[arg(long)]
    screen: bool,
    /// Only the lines whose plain text matches this regular expression
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, conflicts_with = "screen")]
    grep: Option<String>,
    /// Start each line with the time at which it was written, in UTC
    #[arg(long)]
    timestamps: bool,
    /// Only the stdout of a split job
    #[arg(long, conflicts_with = "stderr")]
    stdout: bool,
    /// Only the stderr of a split job
    #[arg(long)]
    stderr: bool,
    /// The exact bytes [default: to a file or a pipe, unless the job has a terminal]
    #[arg(long, conflicts_with_all = ["plain", "json"])]
    raw: bool,
    /// Plain text: no escapes, and progress bars collapsed
    #[arg(long)]
    plain: bool,
    /// Print the job object with `output`; with -f, an object for each line
    #[arg(long)]
    json: bool,
}

impl Options {
    fn only(&self) -> Option<Stream> {
        self.stdout.then_some(Stream::Stdout).or(self.stderr.then_some(Stream::Stderr))
    }

    fn reader(&self) -> Option<&str> {
        self.new.then(|| self.reader.as_deref().unwrap_or(DEFAULT_READER))
    }

    /// Where to start, and how many lines to keep of what comes if the supervisor cannot count them.
    fn start(&self) -> (Origin, Option<u64>) {
        let chosen = self.reader().map(|reader| Origin::Reader(reader.to_owned()));
        let chosen = chosen
            .or(self.offset.map(Origin::Offset))
            .or(self.since.map(|age| Origin::Since(Timestamp::now().minus(age))));
        let lines = self.lines.unwrap_or(DEFAULT_LINES);
        match chosen {
            Some(origin) => (origin, self.lines),
            None if self.all || self.grep.is_some() => (Origin::Offset(0), self.lines),
            None if self.only().is_some() => (Origin::Offset(0), Some(lines)),
            None => (Origin::Lines(lines), None),
        }
    }

    /// Whether each line is printed with something of its own, such as its time.
    fn marks_lines(&self) -> bool {
        self.timestamps || self.jobs.len() > 1 || (self.json && self.follow)
    }

    fn watch(&self, from: Origin) -> Watch {
        let delivery = if self.marks_lines() || self.only().is_some() {
            Delivery::Stamped
        } else {
            Delivery::Bytes
        };
        Watch { delivery, ..Watch::read(from) }
    }
}

pub fn run(options: Options) -> Result {
    let mut client = Client::from_env()?;
    if options.screen {
        return screens(&mut client, &options);
    }
    let grep = options.grep.as_deref().map(Grep::new).transpose()?;
    let (from, keep) = options.start();
    let mut clients = vec![client; options.jobs.len()];
    let mut sessions = Vec::new();
    for (client, job) in clients.iter_mut().zip(&options.jobs) {
        let session = client.watch(job.clone(), options.watch(from.clone()))?;
        if options.only().is_some() && session.job().streams != Streams::Split {
            return Err(Failure::new(format!(
                "job {} has stdout and stderr merged; run it with --split",
                session.job().id
            ))
            .into());
        }
        sessions.push(session);
    }
    let by_line = options.marks_lines() || grep.is_some() || keep.is_some();
    let mut feeds: Vec<_> = sessions
        .iter()
        .map(|session| Feed::new(session.job(), options.only(), by_line, grep.as_ref()))
        .collect();
    let mut printer = Printer::new(&options, feeds.iter().map(|feed| &feed.job));

    for (feed, session) in feeds.iter_mut().zip(&mut sessions) {
        if let Some(keep) = keep {
            feed.keep_last(session, keep, options.follow)?;
        }
    }
    // A merge by time, which holds only a chunk of each job at once.
    loop {
        for (feed, session) in feeds.iter_mut().zip(&mut sessions) {
            feed.fill(session, options.follow)?;
        }
        let waiting = feeds
            .iter()
            .enumerate()
            .filter_map(|(index, feed)| Some((feed.ready.front()?.at(), index)));
        let Some((_, index)) = waiting.min() else { break };
        let count = if feeds.len() == 1 { usize::MAX } else { 1 };
        let ready: &mut VecDeque<_> = &mut feeds[index].ready;
        ready.drain(..count.min(ready.len())).try_for_each(|item| printer.print(index, item))?;
    }
    drop(sessions);
    if options.follow {
        follow::follow(&options, &mut clients, &mut feeds, &mut printer)?;
    }
    printer.finish(&feeds)?;
    advance(&options, &mut clients[0], &feeds)?;
    Ok(0)
}

/// Moves the reader's cursors, which is done only after what they pass has been printed.
fn advance(options: &Options, client: &mut Client, feeds: &[Feed]) -> Result<()> {
    let Some(reader) = options.reader() else { return Ok(()) };
    Ok(feeds.iter().try_for_each(|feed| client.advance(feed.job.id, reader, feed.printed_to()))?)
}

fn screens(client: &mut Client, options: &Options) -> Result {
    for job in &options.jobs {
        let screen = client.screen(job.clone())?;
        if options.json {
            console::print_json(
                &serde_json::json!({"id": client.find(job.clone())?.id, "screen": screen}),
            )?;
        } else {
            console::write(
                screen.lines().map(|line| format!("{line}\n")).collect::<String>().as_bytes(),
            )?;
        }
    }
    Ok(0)
}
