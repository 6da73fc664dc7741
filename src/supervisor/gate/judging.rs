//! From a request to a verdict and a sandbox.

use std::path::Path;

use crate::job::{Command, Context, Failure, FailureKind, Mark, OsText, Owner, Spec, Status};
use crate::keeper::wire::Exec;
use crate::policy::audit::{Log, Record};
use crate::policy::{
    self, Audience, Classifier, Decision, Mode, Policy, Request, Sources, Subject, Verdict, Wish,
};
use crate::sandbox::{self, Profile};
use crate::supervisor::{Supervisor, side, within};
use crate::units::brief;
use crate::{shell, sys};

/// Where the command would run.
#[derive(Clone, Copy)]
pub enum Placement {
    /// In a new job, with `--sandbox`, `--no-sandbox` or neither.
    New(Option<bool>),
    /// In a job that starts again as it did before.
    Again { owner: Owner, sandboxed: bool },
    /// In a job that is running.
    Within { sandboxed: bool },
}

pub struct Case<'a> {
    caller: Owner,
    spec: &'a Spec,
    context: &'a Context,
    placement: Placement,
}

pub struct Ruling {
    pub verdict: Verdict,
    pub profile: Option<Profile>,
    pub sandboxed: bool,
    /// One for the command, and one for each other thing that would run with it.
    pub requests: Vec<Request>,
    pub description: Option<String>,
    /// The decision for the audit log, if it concerns an agent.
    pub record: Option<Record>,
}

impl Ruling {
    pub fn log(&self, supervisor: Supervisor) {
        self.record.iter().for_each(|record| log(supervisor, record));
    }

    pub fn refusal(&self) -> Failure {
        FailureKind::Refused.because(format!("refused: {}", self.verdict.reason))
    }
}

pub fn log(supervisor: Supervisor, record: &Record) {
    if let Err(error) = Log::new(&supervisor.paths).append(record) {
        supervisor.log.say(format_args!("cannot write the audit log: {}", sys::reason(&error)));
    }
}

/// Runs `work` on another thread, where it can neither stall the supervisor nor end it.
pub async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Failure> {
    let failed = |_| Failure::new("shx failed while checking this command, so it has not run");
    tokio::task::spawn_blocking(work).await.map_err(failed)
}

fn load(
    supervisor: Supervisor,
    owner: Owner,
    project: &Path,
    home: &Path,
) -> Result<Policy, Failure> {
    let audience = match owner {
        Owner::Person => Audience::Person,
        Owner::ClaudeCode => Audience::ClaudeCode,
        Owner::Agent(_) => Audience::Agent,
    };
    let mut sources = supervisor.gate.sources.borrow_mut();
    Ok(sources
        .get_or_insert_with(|| Sources::new(&supervisor.paths))
        .load(audience, project, home)?)
}

impl<'a> Case<'a> {
    pub fn of(caller: Owner, spec: &'a Spec, context: &'a Context, placement: Placement) -> Self {
        Self { caller, spec, context, placement }
    }

    /// `None` if there is nothing to judge, and no sandbox to set up.
    pub async fn judge(
        self,
        supervisor: Supervisor,
        subjects: impl Future<Output = Result<Vec<Subject>, Failure>>,
    ) -> Result<Option<Ruling>, Failure> {
        let (project, home) = (self.spec.project.path(), policy::home());
        let policy = load(supervisor, self.caller, project, &home)?;
        let (wish, builds) = match self.placement {
            Placement::New(wanted) => (wanted.map_or(Wish::Default, Wish::from), true),
            Placement::Again { sandboxed, .. } => (sandboxed.into(), true),
            Placement::Within { sandboxed } => (sandboxed.into(), false),
        };
        let is_agent = matches!(self.caller, Owner::Agent(_));
        if !(is_agent || policy.can_object() || builds && wish == Wish::Inside) {
            return Ok(None);
        }
        let mut requests: Vec<Request> = subjects
            .await?
            .into_iter()
            .map(|subject| self.request(&policy, subject, &home))
            .collect();
        if requests.is_empty() {
            return Ok(None);
        }
        // A job's sandbox keeps its owner's denials, whoever restarts it.
        let owners = match self.placement {
            Placement::Again { owner, .. } if owner != self.caller => {
                Some(load(supervisor, owner, project, &home)?)
            }
            _ => None,
        };
        let settings = supervisor.settings()?.sandbox.clone();
        let (paths, env) = (supervisor.paths.clone(), self.callers_environment());
        let classifier = policy.classifier().cloned();
        let weigh = move || {
            let sandboxed = policy::place(&mut requests, is_agent, wish, &settings);
            let verdicts: Vec<Verdict> =
                requests.iter().map(|request| policy.judge(request)).collect();
            let (Request { project, home, .. }, owners) =
                (&requests[0], owners.as_ref().unwrap_or(&policy));
            let profile = (sandboxed && builds).then(|| {
                Profile::new(&sandbox::Request {
                    project,
                    home,
                    env: &env,
                    paths: &paths,
                    settings: &settings,
                    project_settings: &owners.sandbox_paths(),
                    deny_read: &owners.denied_reads(),
                    deny_write: &owners.denied_writes(),
                })
            });
            (requests, verdicts, sandboxed, profile)
        };
        let (requests, mut verdicts, sandboxed, profile) = aside(weigh).await?;
        let profile = profile.transpose().map_err(|error| Failure::new(error.to_string()))?;
        for (request, verdict) in requests.iter().zip(&mut verdicts) {
            if let Some(classifier) = classifier.as_ref().filter(|_| verdict.awaits_classifier) {
                let output = self.classify(supervisor, classifier, request).await;
                *verdict = verdict.clone().classified(output.as_deref().map_err(String::clone));
            }
        }
        let judged = requests.iter().zip(verdicts);
        let (deciding, verdict) =
            judged.rev().max_by_key(|(_, verdict)| verdict.decision).expect("there is a request");
        let is_logged =
            is_agent || self.caller == Owner::ClaudeCode && verdict.decision != Decision::Allow;
        let record = is_logged.then(|| Record::new(deciding, &verdict));
        let description = self.description().map(str::to_owned);
        Ok(Some(Ruling { verdict, profile, sandboxed, requests, description, record }))
    }

    /// A running job's description and variables were judged with its own command.
    fn is_new(&self) -> bool {
        !matches!(self.placement, Placement::Within { .. })
    }

    fn description(&self) -> Option<&str> {
        self.spec.description.as_deref().filter(|_| self.is_new())
    }

    fn request(&self, policy: &Policy, subject: Subject, home: &Path) -> Request {
        let environment = &self.context.environment;
        let value = |name| environment.get(name).unwrap_or_default().to_string_lossy().into_owned();
        let name =
            |entry: &std::ffi::CStr| Some(entry.to_string_lossy().split_once('=')?.0.to_owned());
        let variables = self.spec.variables.iter().filter(|_| self.is_new());
        Request {
            variables: variables.map(|name| (name.clone(), value(name))).collect(),
            inherited: environment.entries().filter_map(name).collect(),
            directory: self.spec.cwd.path().to_owned(),
            project: self.spec.project.path().to_owned(),
            home: home.to_owned(),
            mode: policy.mode(if let Owner::Agent(mode) = self.caller {
                mode
            } else {
                Mode::Bypass
            }),
            ..Request::of(subject)
        }
    }

    /// Without what the call itself sets, which must not steer the sandbox or the classifier.
    fn callers_environment(&self) -> Vec<(std::ffi::OsString, std::ffi::OsString)> {
        let entries = self.context.environment.entries();
        let pairs =
            entries.filter_map(|entry| shell::assignment(&OsText::from_bytes(entry.to_bytes()).0));
        pairs
            .filter(|(name, _)| !self.spec.variables.contains(name))
            .map(|(name, value)| (name.into(), value))
            .collect()
    }

    /// What the classifier prints. It runs beside `config.toml`, where no project can instruct it.
    async fn classify(
        &self,
        supervisor: Supervisor,
        classifier: &Classifier,
        request: &Request,
    ) -> Result<String, String> {
        let prompt = policy::classifier::prompt(request, self.description())?;
        let mut context = self.context.clone();
        // Claude Code refuses to start inside itself.
        for name in self.spec.variables.iter().map(String::as_str).chain(["CLAUDECODE", "PWD"]) {
            context.environment.remove(name);
        }
        context.limits.clamp(&supervisor.ceiling);
        let shell = shell::find(None, &context.environment).map_err(|failure| failure.message)?;
        let (program, arguments) =
            shell::invocation(&Command::Script { shell, text: OsText::new(&classifier.script) });
        let cwd = OsText::new(supervisor.paths.config.parent().unwrap_or(Path::new("/")));
        let exec = Exec {
            program,
            arguments,
            cwd,
            context,
            mark: Mark::draw(),
            sandbox: None,
            check: None,
        };
        let finished = within(classifier.timeout, side::run(supervisor, &exec, prompt.as_bytes()))
            .await
            .ok_or_else(|| {
                format!("it took longer than {}", brief(classifier.timeout.unwrap_or_default()))
            })?
            .map_err(|failure| failure.message)?;
        match finished.status {
            Status::Code(0) => Ok(String::from_utf8_lossy(&finished.output).into_owned()),
            Status::Code(code) => Err(format!("it exited with status {code}")),
            Status::Signal(signal) => Err(format!("it died of {signal}")),
        }
    }
}
