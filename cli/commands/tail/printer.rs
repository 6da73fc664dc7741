//! The forms in which `tail` prints: exact, plain, safe for a terminal, or JSON.

use std::io::{self, IsTerminal};

use clap::builder::styling::AnsiColor;
use serde::Serialize;
use shx::job::{JobId, JobInfo, Streams};
use shx::output::Stream;
use shx::terminal::Modes;
use shx::text::{Plain, Replay};
use shx::units::Timestamp;

use super::Options;
use crate::console::{self, Palette};
use crate::error::Result;
use crate::render::{DIM, ending};
use shx::client::feed::{Feed, Item};

const BATCH: usize = 32 << 10;
const COLOURS: [AnsiColor; 5] =
    [AnsiColor::Cyan, AnsiColor::Magenta, AnsiColor::Green, AnsiColor::Blue, AnsiColor::Yellow];

enum Form {
    Exact,
    /// Exact, on a terminal, which is put back as it was afterwards.
    Watched(Box<Modes>),
    Plain(Box<Plain>),
    Replay(Box<Replay>),
}

/// How much of what a form is holding back should come out.
#[derive(Clone, Copy, PartialEq)]
enum Release {
    Nothing,
    SoFar,
    Everything,
}

impl Form {
    fn convert(&mut self, bytes: &[u8], release: Release, out: &mut Vec<u8>) {
        match self {
            Self::Exact => out.extend_from_slice(bytes),
            Self::Watched(modes) => {
                modes.watch(bytes);
                out.extend_from_slice(bytes);
                if release == Release::Everything {
                    out.extend(std::mem::take(modes).undo());
                }
            }
            Self::Plain(plain) => {
                let mut text = String::new();
                plain.push(bytes, &mut text);
                match release {
                    Release::Nothing => {}
                    Release::SoFar => plain.flush(&mut text),
                    Release::Everything => plain.finish(&mut text),
                }
                out.extend_from_slice(text.as_bytes());
            }
            Self::Replay(replay) => {
                replay.push(bytes, out);
                if release == Release::Everything {
                    replay.finish(out);
                }
            }
        }
    }
}

struct Column {
    job: JobId,
    prefix: String,
    form: Form,
    /// All of the job's text, for its JSON object.
    collected: Vec<u8>,
}

pub struct Printer<'a> {
    options: &'a Options,
    columns: Vec<Column>,
    palette: Palette,
    is_terminal: bool,
    out: Vec<u8>,
    /// The last thing written did not end its line.
    mid_line: bool,
}

#[derive(Serialize)]
struct JsonLine<'a> {
    id: JobId,
    at: Timestamp,
    stream: &'a str,
    text: &'a str,
}

#[derive(Serialize)]
struct JsonOutput<'a> {
    #[serde(flatten)]
    job: &'a JobInfo,
    output: &'a str,
    /// What `--offset` would go on from.
    offset: u64,
}

impl<'a> Printer<'a> {
    pub fn new<'j>(options: &'a Options, jobs: impl Iterator<Item = &'j JobInfo> + Clone) -> Self {
        let (palette, is_terminal) = (Palette::of_stdout(), io::stdout().is_terminal());
        let label = |job: &JobInfo| {
            job.name.as_ref().map_or_else(
                || job.id.to_string(),
                |name| shx::text::escape(name.as_str()).into_owned(),
            )
        };
        let width = jobs.clone().map(|job| label(job).chars().count()).max().unwrap_or(0);
        let column = |(job, colour): (&JobInfo, &AnsiColor)| Column {
            job: job.id,
            prefix: if options.jobs.len() > 1 && !options.json {
                palette.paint(colour.on_default(), &format!("{:width$} | ", label(job)))
            } else {
                String::new()
            },
            form: match (options.raw, is_terminal) {
                _ if options.plain || options.json => {
                    Form::Plain(Box::new(Plain::wrapped_at(job.columns)))
                }
                (true, true) => Form::Watched(Box::default()),
                (false, true) => Form::Replay(Box::default()),
                (false, false) if job.streams == Streams::Terminal => {
                    Form::Plain(Box::new(Plain::wrapped_at(job.columns)))
                }
                (_, false) => Form::Exact,
            },
            collected: Vec::new(),
        };
        let columns = jobs.zip(COLOURS.iter().cycle()).map(column).collect();
        Self { options, columns, palette, is_terminal, out: Vec::new(), mid_line: false }
    }

    pub fn print(&mut self, index: usize, item: Item) -> Result<()> {
        let Column { job, prefix, form, collected } = &mut self.columns[index];
        let (at, stream, bytes) = match item {
            Item::Text { at, stream, bytes } => (at, stream, bytes),
            Item::Gap(bytes) => {
                let job = *job;
                self.flush()?;
                self.end_line_on_terminal()?;
                ending::gap(job, bytes);
                return Ok(());
            }
        };
        let options = self.options;
        let out = if options.json && !options.follow { collected } else { &mut self.out };
        if options.json && options.follow {
            let text = shx::text::plain(&bytes);
            let stream = if stream == Stream::Stdout { "stdout" } else { "stderr" };
            let line =
                JsonLine { id: *job, at, stream, text: text.strip_suffix('\n').unwrap_or(&text) };
            serde_json::to_writer(&mut *out, &line).expect("a line is plain data");
            out.push(b'\n');
        } else if options.marks_lines() {
            out.extend_from_slice(prefix.as_bytes());
            if options.timestamps {
                let time = format!("{at} ");
                out.extend(
                    if options.json { time } else { self.palette.paint(DIM, &time) }.as_bytes(),
                );
            }
            // A carriage return would go back over the prefix, so such a line is shown as it ended up.
            let line = bytes.strip_suffix(b"\n").unwrap_or(&bytes);
            let is_redrawn =
                matches!(form, Form::Replay(_)) && line.trim_ascii_end().contains(&b'\r');
            let redrawn = is_redrawn.then(|| shx::text::plain(line));
            form.convert(redrawn.as_ref().map_or(line, String::as_bytes), Release::Everything, out);
            out.push(b'\n');
        } else {
            form.convert(&bytes, Release::Nothing, out);
        }
        if self.out.len() >= BATCH { self.write() } else { Ok(()) }
    }

    /// Shows everything so far, a prompt without its newline included.
    pub fn flush(&mut self) -> Result<()> {
        self.release(Release::SoFar);
        self.write()
    }

    pub fn finish(&mut self, feeds: &[Feed]) -> Result<()> {
        self.release(Release::Everything);
        self.write()?;
        if self.options.json && !self.options.follow {
            let texts: Vec<_> = self
                .columns
                .iter()
                .map(|column| String::from_utf8_lossy(&column.collected))
                .collect();
            let objects: Vec<_> = feeds
                .iter()
                .zip(&texts)
                .map(|(feed, output)| JsonOutput { job: &feed.job, output, offset: feed.offset })
                .collect();
            match &objects[..] {
                [object] => console::print_json(object)?,
                objects => console::print_json(&objects)?,
            }
        }
        self.end_line_on_terminal()
    }

    fn release(&mut self, release: Release) {
        for Column { form, collected, .. } in &mut self.columns {
            form.convert(&[], release, if self.options.json { collected } else { &mut self.out });
        }
    }

    fn write(&mut self) -> Result<()> {
        // A closing reset of the colours comes after the newline, and is no text.
        let text = self
            .out
            .strip_suffix(b"\x1b[0m")
            .or(self.out.strip_suffix(b"\x1b[m"))
            .unwrap_or(&self.out);
        self.mid_line = text.last().map_or(self.mid_line, |&last| last != b'\n');
        console::write(&self.out)?;
        self.out.clear();
        Ok(())
    }

    /// Keeps a notice, or the shell's prompt, off the end of an unfinished line.
    fn end_line_on_terminal(&mut self) -> Result<()> {
        if self.is_terminal && !self.options.raw && std::mem::take(&mut self.mid_line) {
            console::write(b"\n")
        } else {
            Ok(())
        }
    }
}
