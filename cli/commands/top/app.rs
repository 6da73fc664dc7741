//! What `top` knows and has selected, and what each key does to that.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use shx::job::{Failure, JobId, JobInfo, State};

use super::action::Action;
use super::feed::{Focus, LIST_INTERVAL, News};
use super::list::History;
use super::output::{Pane, Scroll};
use super::search::Direction;

/// How long the footer says how an action came out.
const REMARK: Duration = Duration::from_secs(5);

/// What the view needs done outside itself.
pub enum Effect {
    Quit,
    Suspend,
    Attach(JobId),
    Act(Action, JobId),
    Refresh,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Browsing,
    Help,
    Searching,
    Confirming(Action, JobId),
}

pub struct Remark {
    pub text: String,
    pub is_failure: bool,
    at: Instant,
}

pub struct App {
    pub project: String,
    /// `None` until the first listing.
    pub jobs: Option<Vec<JobInfo>>,
    pub histories: HashMap<JobId, History>,
    recorded_at: Option<Instant>,
    selected: Option<JobId>,
    /// The first job that the list shows.
    pub list_offset: usize,
    pub pane: Pane,
    pub mode: Mode,
    pub is_zoomed: bool,
    remark: Option<Remark>,
    /// Why there is no news, while there is none.
    pub outage: Option<Failure>,
}

impl App {
    pub fn new(project: String, selected: Option<JobId>) -> Self {
        Self {
            project,
            jobs: None,
            histories: HashMap::new(),
            recorded_at: None,
            selected,
            list_offset: 0,
            pane: Pane::default(),
            mode: Mode::Browsing,
            is_zoomed: false,
            remark: None,
            outage: None,
        }
    }

    pub fn focus(&self) -> Focus {
        Focus { job: self.selected, is_following: self.pane.is_following() }
    }

    pub fn jobs(&self) -> &[JobInfo] {
        self.jobs.as_deref().unwrap_or_default()
    }

    pub fn position(&self) -> Option<usize> {
        self.jobs().iter().position(|job| Some(job.id) == self.selected)
    }

    pub fn job(&self) -> Option<&JobInfo> {
        self.jobs().get(self.position()?)
    }

    pub fn remark(&self) -> Option<&Remark> {
        self.remark.as_ref().filter(|remark| remark.at.elapsed() < REMARK)
    }

    pub fn hear(&mut self, news: News) -> Option<Effect> {
        match news {
            News::Jobs(jobs) => self.list(jobs),
            News::Output(job, output) if Some(job) == self.selected => self.pane.take(output),
            News::Output(..) => {}
            News::Unreachable(failure) => self.outage = Some(failure),
        }
        None
    }

    pub fn finish(&mut self, outcome: Result<String, Failure>) -> Option<Effect> {
        let is_failure = outcome.is_err();
        self.say(outcome.unwrap_or_else(|failure| failure.message), is_failure);
        Some(Effect::Refresh)
    }

    fn say(&mut self, text: String, is_failure: bool) {
        self.remark = Some(Remark { text, is_failure, at: Instant::now() });
    }

    fn list(&mut self, jobs: Vec<JobInfo>) {
        // Keys bring extra listings, which would squeeze the time axis.
        if self.recorded_at.is_none_or(|at| at.elapsed() > LIST_INTERVAL.mul_f32(0.9)) {
            self.recorded_at = Some(Instant::now());
            let mut before = std::mem::take(&mut self.histories);
            for job in jobs.iter().filter(|job| job.processes > 0 || job.state == State::Restarting)
            {
                self.histories.insert(job.id, before.remove(&job.id).unwrap_or_default().with(job));
            }
        }
        let place = self.position();
        (self.jobs, self.outage) = (Some(jobs), None);
        if self.position().is_none() {
            let jobs = self.jobs();
            let neighbour = place.and_then(|place| jobs.get(place).or(jobs.last()));
            let best = jobs.iter().min_by_key(|job| (job.has_ended(), job.project != self.project));
            self.select(neighbour.or(best).map(|job| job.id));
        }
    }

    fn select(&mut self, job: Option<JobId>) {
        if std::mem::replace(&mut self.selected, job) != job {
            self.pane.clear();
            // A question is about the job that is on show.
            self.mode = if self.mode == Mode::Help { Mode::Help } else { Mode::Browsing };
        }
    }

    fn step(&mut self, by: isize) {
        let next = self.position().and_then(|place| place.checked_add_signed(by));
        if let Some(job) = next.and_then(|next| self.jobs().get(next)) {
            self.select(Some(job.id));
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        self.remark = None;
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            match key.code {
                KeyCode::Char('c') => return Some(Effect::Quit),
                KeyCode::Char('z') => return Some(Effect::Suspend),
                KeyCode::Char('u' | 'd') if self.mode == Mode::Browsing => {}
                _ => return None,
            }
        }
        match (std::mem::replace(&mut self.mode, Mode::Browsing), key.code) {
            (Mode::Browsing, code) => return self.browse(code),
            (Mode::Confirming(action, job), KeyCode::Char('y')) => return self.act(action, job),
            (Mode::Confirming(Action::Approve, job), KeyCode::Char('n')) => {
                return self.act(Action::Reject, job);
            }
            (Mode::Searching, KeyCode::Esc) => self.pane.follow(),
            (Mode::Searching, KeyCode::Enter) | (Mode::Confirming(..) | Mode::Help, _) => {}
            (Mode::Searching, code) => {
                self.mode = Mode::Searching;
                self.pane.edit_search(|text| match code {
                    KeyCode::Char(character) => text.push(character),
                    KeyCode::Backspace => drop(text.pop()),
                    _ => {}
                });
            }
        }
        None
    }

    pub fn paste(&mut self, pasted: &str) -> Option<Effect> {
        if self.mode == Mode::Searching {
            self.pane.edit_search(|text| text.extend(pasted.lines().next()));
        }
        None
    }

    fn browse(&mut self, key: KeyCode) -> Option<Effect> {
        use KeyCode::{Char, Down, End, Enter, Esc, Home, PageDown, PageUp, Tab, Up};
        match key {
            Char('q') => return Some(Effect::Quit),
            Char('?') => self.mode = Mode::Help,
            Up | Char('k') if self.is_zoomed => self.pane.scroll(Scroll::Rows(-1)),
            Down | Char('j') if self.is_zoomed => self.pane.scroll(Scroll::Rows(1)),
            Up | Char('k') => self.step(-1),
            Down | Char('j') => self.step(1),
            PageUp => self.pane.scroll(Scroll::HalfPages(-2)),
            PageDown | Char(' ') => self.pane.scroll(Scroll::HalfPages(2)),
            Char('u') => self.pane.scroll(Scroll::HalfPages(-1)),
            Char('d') => self.pane.scroll(Scroll::HalfPages(1)),
            Home | Char('g') => self.pane.scroll(Scroll::Rows(isize::MIN)),
            Esc if self.pane.is_following() => self.is_zoomed = false,
            Esc | End | Char('G') => self.pane.follow(),
            Tab => self.is_zoomed = !self.is_zoomed,
            Char('/') if self.selected.is_some() => {
                self.mode = Mode::Searching;
                self.pane.edit_search(String::clear);
            }
            Char('n') => self.pane.next_match(Direction::Up),
            Char('N') => self.pane.next_match(Direction::Down),
            Enter | Char('a' | 'r' | 'x' | 'p') => return self.command(key),
            _ => {}
        }
        None
    }

    /// The keys that act on the selected job.
    fn command(&mut self, key: KeyCode) -> Option<Effect> {
        let job = self.job()?;
        let (id, state) = (job.id, job.state);
        let action = match key {
            KeyCode::Char('r') => Action::Restart,
            KeyCode::Char('x') if !job.has_ended() || job.processes > 0 => Action::Kill,
            KeyCode::Char('p') if state == State::Running => return self.act(Action::Pause, id),
            KeyCode::Char('p') if state == State::Paused => return self.act(Action::Resume, id),
            KeyCode::Enter | KeyCode::Char('a') if job.approval.is_some() => {
                if !self.pane.has_shown_question() {
                    self.say("read it to the end first, with PgDn or `shx approve`".into(), true);
                    return None;
                }
                Action::Approve
            }
            KeyCode::Enter | KeyCode::Char('a') if !job.has_ended() => {
                return Some(Effect::Attach(id));
            }
            _ => {
                self.say(format!("job {id} is not running"), true);
                return None;
            }
        };
        self.mode = Mode::Confirming(action, id);
        None
    }

    fn act(&mut self, action: Action, job: JobId) -> Option<Effect> {
        if matches!(action, Action::Restart | Action::Approve | Action::Reject) {
            self.pane.follow();
        }
        self.say(format!("{} job {job}…", action.words()[1]), false);
        Some(Effect::Act(action, job))
    }
}
