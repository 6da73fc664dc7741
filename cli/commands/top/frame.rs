//! The screen as a whole: a summary, the list, the selected job's output, and a line of keys.
//!
//! Only the terminal's own colours are used, never a background, so that it suits any theme.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Borders, Clear, Padding, Paragraph, Wrap};
use shx::job::{JobInfo, State};
use shx::text::escape;
use shx::units::{Size, count};

use super::action::Action;
use super::app::{App, Mode};
use super::list;
use super::output::Content;
use crate::render::{self, compact, table::fit};

const MOST_NOTE_ROWS: usize = 4;
const KEYS: [(&str, &str); 13] = [
    ("↑ ↓  k j", "select a job"),
    ("PgUp PgDn  u d", "scroll its output"),
    ("Home End  g G", "go to the oldest output; follow again"),
    ("/", "search the output"),
    ("n N", "go to the match above; below"),
    ("Tab", "give the output the whole screen"),
    ("Enter  a", "attach, until Ctrl+B; or approve"),
    ("r", "restart"),
    ("x", "kill, with every process"),
    ("p", "pause or resume"),
    ("Esc", "go back"),
    ("Ctrl+Z", "suspend top"),
    ("q  Ctrl+C", "quit; the jobs carry on"),
];

pub fn draw(frame: &mut Frame, app: &mut App) {
    let [head, body, foot] =
        frame.area().layout(&Layout::vertical([Length(1), Fill(1), Length(1)]));
    let most = (body.height * 2 / 5).max(2);
    let rows = if app.is_zoomed { 0 } else { (app.jobs().len() + 1).min(most.into()) as u16 };
    let [jobs, output] = body.layout(&Layout::vertical([Length(rows), Fill(1)]));
    match app.job().cloned() {
        Some(job) => {
            list::draw(frame, jobs, app);
            draw_output(frame, output, &job, app);
        }
        None if app.jobs.is_none() => {}
        None => {
            let advice = "No jobs yet. In another terminal, `shx run --bg COMMAND` starts one.";
            let middle = body.centered_vertically(Length(2));
            frame
                .render_widget(Paragraph::new(advice).centered().wrap(Wrap { trim: true }), middle);
        }
    }
    frame.render_widget(summary(app.jobs()), head);
    if let Some(place) = app.position().filter(|_| app.jobs().len() >= rows.into()) {
        let place = format!("{}/{} ", place + 1, app.jobs().len());
        frame.render_widget(Line::from(place).dim().right_aligned(), head);
    }
    draw_footer(frame, foot, app);
    if app.mode == Mode::Help {
        draw_help(frame);
    }
}

fn summary(jobs: &[JobInfo]) -> Line<'static> {
    let tally = |holds: fn(&JobInfo) -> bool| jobs.iter().filter(|job| holds(job)).count();
    let mut parts = vec![format!("{} running", tally(|job| job.state == State::Running)).into()];
    let waiting = tally(|job| render::is_prompting(job) || job.approval.is_some());
    parts.extend((waiting > 0).then(|| format!("{waiting} waiting for you").yellow()));
    let failed = tally(render::has_failed);
    parts.extend((failed > 0).then(|| format!("{failed} failed").red()));
    if tally(|job| job.processes > 0) > 0 {
        parts.push(
            format!("CPU {:.0}%", jobs.iter().map(|job| job.cpu_percent).sum::<f32>()).into(),
        );
        parts.push(Size(jobs.iter().map(|job| job.memory_bytes).sum()).to_string().into());
    }
    [" shx  ".bold()].into_iter().chain(dotted(parts)).collect()
}

fn dotted(parts: Vec<Span<'static>>) -> impl Iterator<Item = Span<'static>> {
    parts.into_iter().flat_map(|part| [" · ".dim(), part]).skip(1)
}

fn draw_output(frame: &mut Frame, area: Rect, job: &JobInfo, app: &mut App) {
    let rule = Block::new().borders(Borders::TOP).border_style(Style::new().dim());
    let inner = rule.inner(area).inner(Margin::new(1, 0));
    let notes: Vec<Line> =
        job.notes.iter().map(|note| format!("shx: {}", escape(note)).yellow().into()).collect();
    // Breaking at words can take a little more than the width alone says.
    let rows = |note: &Line| (note.width() + 8).div_ceil(inner.width.max(1).into());
    let needed = notes.iter().map(rows).sum::<usize>().min(MOST_NOTE_ROWS);
    let [text, below] = inner.layout(&Layout::vertical([Fill(1), Length(needed as u16)]));
    app.pane.resize(text);
    let place = match app.pane.place() {
        Some((row, rows)) => format!(" {row}/{rows} ").yellow().not_dim(),
        None if app.pane.content == Content::Screen => " screen ".dim(),
        None => "".into(),
    };
    let room = usize::from(area.width).saturating_sub(place.width());
    frame.render_widget(rule, area);
    frame.render_widget(title(job, room), area);
    frame.render_widget(Line::from(place).right_aligned(), area);
    if app.pane.is_empty() {
        frame.render_widget("no output".dim(), text);
    }
    app.pane.draw(text, frame.buffer_mut());
    frame.render_widget(Paragraph::new(notes).wrap(Wrap { trim: false }), below);
}

/// What the list has no room for, as far as it fits here.
fn title(job: &JobInfo, room: usize) -> Line<'static> {
    let name = job.name.as_ref().map_or_else(|| format!("job {}", job.id), ToString::to_string);
    let mut parts = vec![
        name.bold().not_dim(),
        render::state(job).not_dim().patch_style(list::state_style(job)),
    ];
    parts.extend(render::addresses(job).map(|addresses| addresses.cyan().not_dim()));
    let facts = [
        render::run_time(job).map(compact),
        (job.restarts > 0).then(|| count(job.restarts as usize, "restart", "restarts")),
        (job.processes > 1).then(|| count(job.processes as usize, "process", "processes")),
        job.agent.then(|| "an agent's".to_owned()),
        job.sandboxed.then(|| "sandboxed".to_owned()),
        Some(escape(&job.cwd).into_owned()),
    ];
    parts.extend(facts.into_iter().flatten().map(Stylize::dim));
    let mut used = 0;
    parts.retain(|part| {
        used += part.width() + 3;
        used < room
    });
    ["─ ".dim()].into_iter().chain(dotted(parts)).chain([" ".into()]).collect()
}

fn draw_footer(frame: &mut Frame, area: Rect, app: &App) {
    let area = area.inner(Margin::new(1, 0));
    let with_keys = |opening: Span<'static>, keys: &[(&'static str, &'static str)]| {
        let keys =
            keys.iter().flat_map(|&(key, meaning)| [key.bold(), format!(" {meaning}  ").dim()]);
        [opening].into_iter().chain(keys).collect::<Line>()
    };
    let alone = |text: &str| Line::from(fit(&escape(text), Some(area.width.into())));
    let line = match (app.mode, &app.pane.search, app.remark(), &app.outage) {
        (Mode::Confirming(Action::Approve, job), ..) => with_keys(
            format!("Let job {job} run?  ").yellow(),
            &[("y", "approve"), ("n", "reject"), ("Esc", "not now")],
        ),
        (Mode::Confirming(action, job), ..) => {
            let verb = action.words()[0];
            with_keys(format!("Really {verb} job {job}?  ").yellow(), &[("y", "yes"), ("n", "no")])
        }
        (_, _, Some(remark), _) if remark.is_failure => alone(&remark.text).red(),
        (_, _, Some(remark), _) => alone(&remark.text),
        (mode, Some(search), ..) => {
            let typed = Span::from(format!("/{}", escape(&search.text)));
            let opening = format!("{typed}   {}   ", search.tally()).into();
            if mode == Mode::Searching {
                let column = typed.width().min(area.width.into()) as u16;
                frame.set_cursor_position((area.x + column, area.y));
                with_keys(opening, &[("Enter", "done"), ("Esc", "cancel")])
            } else {
                with_keys(opening, &[("n", "above"), ("N", "below"), ("Esc", "follow")])
            }
        }
        (.., Some(outage)) => alone(&outage.message).red(),
        _ => with_keys("".into(), &keys(app)),
    };
    frame.render_widget(line, area);
}

/// The keys that matter most now. They fit 80 columns.
fn keys(app: &App) -> Vec<(&'static str, &'static str)> {
    let mut keys = Vec::new();
    match app.job() {
        None => {}
        Some(job) if job.approval.is_some() => {
            keys.extend([("Enter", "approve or reject"), ("PgDn", "scroll")])
        }
        Some(_) if !app.pane.is_following() => {
            keys.extend([("PgUp PgDn", "scroll"), ("End", "follow"), ("/", "search")])
        }
        Some(job) => {
            let is_live = !job.has_ended();
            keys.extend(is_live.then_some(("Enter", "attach")));
            keys.push(("r", "restart"));
            keys.extend((is_live || job.processes > 0).then_some(("x", "kill")));
            keys.extend((job.state == State::Paused).then_some(("p", "resume")));
            keys.extend([("/", "search"), ("Tab", if app.is_zoomed { "list" } else { "zoom" })]);
        }
    }
    keys.extend([("?", "keys"), ("q", "quit")]);
    keys
}

fn draw_help(frame: &mut Frame) {
    let lines =
        KEYS.map(|(keys, meaning)| Line::from(vec![format!("{keys:16}").bold(), meaning.into()]));
    let width = lines.iter().map(Line::width).max().unwrap_or(0) as u16;
    let area = frame.area().centered(Length(width + 4), Length(KEYS.len() as u16 + 2));
    let border = Block::bordered().border_type(BorderType::Rounded).padding(Padding::horizontal(1));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines.to_vec()).block(border.title(" Keys ")), area);
}
