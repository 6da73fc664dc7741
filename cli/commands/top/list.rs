//! The list of jobs, with as much of their history as the width allows.

use std::collections::VecDeque;

use clap::builder::styling::{AnsiColor, Color};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use shx::job::JobInfo;
use shx::text::escape;
use unicode_width::UnicodeWidthStr;

use super::app::App;
use crate::render::{self, compact, table::fit};

/// In samples, which are a second apart.
const LONGEST_GRAPH: usize = 20;
const SHORTEST_GRAPH: usize = 4;
/// What the command is given before the graphs get any room.
const COMMAND_ROOM: usize = 16;
const LONGEST_CELL: usize = 18;
const GAP: usize = 2;

#[derive(Default)]
pub struct History(VecDeque<(f32, f32)>);

impl History {
    pub fn with(mut self, job: &JobInfo) -> Self {
        self.0.push_front((job.cpu_percent, job.memory_bytes as f32));
        self.0.truncate(LONGEST_GRAPH);
        self
    }

    fn least_memory(&self) -> f32 {
        self.0
            .iter()
            .map(|sample| sample.1)
            .filter(|&bytes| bytes > 0.0)
            .reduce(f32::min)
            .unwrap_or(1.0)
    }

    /// The newest is on the right. The top is the peak, or `least_top` if that is higher.
    fn graph(&self, width: usize, least_top: f32, figure: fn(&(f32, f32)) -> f32) -> String {
        const BARS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇'];
        let values = self.0.iter().take(width).map(figure);
        let top = values.clone().fold(least_top, f32::max);
        let bar = |value: f32| BARS[(value / top * 6.0).round() as usize % BARS.len()];
        format!("{:>width$}", values.rev().map(bar).collect::<String>())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Id,
    Name,
    Project,
    State,
    Time,
    Cpu,
    Memory,
    Ports,
}

impl Column {
    /// With its heading, from left to right.
    const ALL: [(Self, &str); 8] = [
        (Self::Id, "ID"),
        (Self::Name, "NAME"),
        (Self::Project, "PROJECT"),
        (Self::State, "STATE"),
        (Self::Time, "TIME"),
        (Self::Cpu, "CPU"),
        (Self::Memory, "MEMORY"),
        (Self::Ports, "PORTS"),
    ];

    fn text(self, job: &JobInfo) -> String {
        let text = match self {
            Self::Id => job.id.to_string(),
            Self::Name => job.name.as_ref().map(ToString::to_string).unwrap_or_default(),
            Self::Project => escape(render::project(job)).into_owned(),
            Self::State => render::state(job).trim_start_matches("running, ").to_owned(),
            Self::Time => render::run_time(job).map(compact).unwrap_or_default(),
            Self::Cpu | Self::Memory if job.processes == 0 => String::new(),
            Self::Cpu => format!("{:.0}%", job.cpu_percent),
            Self::Memory => bytesize::ByteSize(job.memory_bytes)
                .display()
                .iec_short()
                .to_string()
                .replace(' ', ""),
            Self::Ports => render::ports(job),
        };
        fit(&text, Some(LONGEST_CELL))
    }

    /// Figures stand at the right, in a column wide enough not to shift as they change.
    fn least_width(self) -> Option<usize> {
        match self {
            Self::Id => Some(2),
            Self::Cpu => Some(4),
            Self::Time | Self::Memory => Some(6),
            _ => None,
        }
    }
}

struct Layout {
    columns: Vec<(Column, &'static str, usize)>,
    graph: usize,
    command: usize,
}

impl Layout {
    fn new(app: &App, width: usize) -> Self {
        let is_all_here = app.jobs().iter().all(|job| job.project == app.project);
        let measure = |(column, heading): (Column, &'static str)| {
            let widest = app.jobs().iter().map(|job| column.text(job).width()).max()?;
            let is_wanted = widest > 0 && !(column == Column::Project && is_all_here);
            let least = column.least_width().unwrap_or(0).max(heading.len());
            is_wanted.then_some((column, heading, widest.max(least)))
        };
        let mut columns: Vec<_> = Column::ALL.into_iter().filter_map(measure).collect();
        let room = |columns: &[(Column, &str, usize)]| {
            width.saturating_sub(1 + columns.iter().map(|column| column.2 + GAP).sum::<usize>())
        };
        // The line above the output has these too.
        for spare in [Column::Time, Column::Project] {
            if room(&columns) < COMMAND_ROOM + 2 * (SHORTEST_GRAPH + 1) {
                columns.retain(|column| column.0 != spare);
            }
        }
        let spare = room(&columns).saturating_sub(COMMAND_ROOM);
        let has_figures = columns.iter().any(|column| column.0 == Column::Cpu);
        let graph = if has_figures && spare > 2 * SHORTEST_GRAPH {
            (spare / 4).clamp(SHORTEST_GRAPH, LONGEST_GRAPH)
        } else {
            0
        };
        let command = room(&columns).saturating_sub(if graph > 0 { 2 * (graph + 1) } else { 0 });
        Self { columns, graph, command }
    }

    /// `cell` gives a column's text, and `graph` what follows its figure.
    fn line(
        &self,
        marker: Span<'static>,
        cell: impl Fn(Column, &str) -> (String, Style),
        graph: impl Fn(Column) -> Span<'static>,
        command: &str,
    ) -> Line<'static> {
        let mut spans = vec![marker];
        for &(column, heading, width) in &self.columns {
            let (text, style) = cell(column, heading);
            let padding = Span::raw(" ".repeat(width.saturating_sub(text.width())));
            let text = Span::styled(text, style);
            spans.extend(match column.least_width() {
                Some(_) => [padding, text],
                None => [text, padding],
            });
            if self.graph > 0 && matches!(column, Column::Cpu | Column::Memory) {
                spans.extend([" ".into(), graph(column)]);
            }
            spans.push(" ".repeat(GAP).into());
        }
        spans.push(fit(&escape(command), Some(self.command)).into());
        spans.into()
    }

    fn heading(&self) -> Line<'static> {
        let cell = |_, heading: &str| (heading.to_owned(), Style::new());
        self.line(" ".into(), cell, |_| " ".repeat(self.graph).into(), "COMMAND").dim()
    }

    fn row(&self, job: &JobInfo, history: &History, is_selected: bool) -> Line<'static> {
        let cell = |column: Column, _: &str| match column {
            Column::State => (column.text(job), state_style(job)),
            _ => (column.text(job), Style::new()),
        };
        let graph = |column| match column {
            Column::Cpu => history.graph(self.graph, 100.0, |sample| sample.0).cyan(),
            // Steady memory is a low band, so that growth stands out.
            _ => history.graph(self.graph, 4.5 * history.least_memory(), |sample| sample.1).blue(),
        };
        let marker = if is_selected { "▌".cyan() } else { " ".into() };
        let line = self.line(marker, cell, graph, &render::purpose(job));
        match (is_selected, job.has_ended() && !render::has_failed(job) && job.processes == 0) {
            (true, _) => line.bold(),
            (false, true) => line.dim(),
            (false, false) => line,
        }
    }
}

/// The colour that `ls` gives the state.
pub fn state_style(job: &JobInfo) -> Style {
    match render::state_style(job).get_fg_color() {
        Some(Color::Ansi(AnsiColor::Green)) => Style::new().green(),
        Some(Color::Ansi(AnsiColor::Yellow)) => Style::new().yellow(),
        Some(_) => Style::new().red(),
        None => Style::new(),
    }
}

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let (rows, selected) =
        (usize::from(area.height).saturating_sub(1), app.position().unwrap_or(0));
    app.list_offset = (app.list_offset.min(app.jobs().len().saturating_sub(rows)))
        .max((selected + 1).saturating_sub(rows))
        .min(selected);
    let (layout, none) = (Layout::new(app, area.width.into()), History::default());
    let jobs = app.jobs().iter().enumerate().skip(app.list_offset);
    let lines = jobs.map(|(place, job)| {
        layout.row(job, app.histories.get(&job.id).unwrap_or(&none), place == selected)
    });
    for (area, line) in area.rows().zip([layout.heading()].into_iter().chain(lines)) {
        frame.render_widget(line, area);
    }
}
