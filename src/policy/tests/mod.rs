//! The engine as a whole, through rule files in a temporary directory.

mod against_bash;
mod everyday;
mod files;
mod limits;
mod modes;
mod read_only;
mod rules;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::*;
use crate::paths::Paths;

struct Fixture {
    root: TempDir,
    paths: Paths,
    home: PathBuf,
    project: PathBuf,
    sources: Sources,
}

impl Fixture {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        let home = root.path().join("home");
        let (paths, project) = (Paths::under(&root.path().join("shx")), home.join("app"));
        fs::create_dir_all(&project).unwrap();
        let sources = Sources::new(&paths).managed_in(root.path().join("managed"));
        Self { root, paths, home, project, sources }
    }

    /// `path` is relative to the root, which holds `shx`, `managed`, `home` and `home/app`.
    fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn load(&mut self, audience: Audience) -> Result<Policy, crate::config::Error> {
        self.sources.load(audience, &self.project, &self.home)
    }

    fn judge(&mut self, audience: Audience) -> Judge {
        Judge { policy: self.load(audience).unwrap(), request: self.request() }
    }

    fn request(&self) -> Request {
        Request {
            subject: Subject::Arguments(Vec::new()),
            variables: Vec::new(),
            inherited: ["HOME", "PATH", "TERM", "USER", "http_proxy"].map(String::from).into(),
            directory: self.project.clone(),
            project: self.project.clone(),
            home: self.home.clone(),
            mode: Mode::Manual,
            confinement: Confinement::Partial,
        }
    }
}

struct Judge {
    policy: Policy,
    request: Request,
}

fn with_settings(settings: &str) -> Judge {
    let mut fixture = Fixture::new();
    fixture.write("shx/config.toml", &format!("[permissions]\n{settings}"));
    fixture.judge(Audience::Agent)
}

/// Each rule is the pattern of a `Bash(...)` rule.
fn with_rules(allow: &[&str], ask: &[&str], deny: &[&str]) -> Judge {
    let list = |patterns: &[&str]| {
        let rules: Vec<String> = patterns.iter().map(|text| format!("Bash({text})")).collect();
        serde_json::to_string(&rules).unwrap()
    };
    with_settings(&format!("allow = {}\nask = {}\ndeny = {}", list(allow), list(ask), list(deny)))
}

fn script(text: &str) -> Subject {
    Subject::Script { text: text.to_owned(), dialect: Dialect::Bash }
}

impl Judge {
    fn mode(mut self, mode: Mode) -> Self {
        self.request.mode = mode;
        self
    }

    fn subject(&self, subject: Subject) -> Verdict {
        self.policy.judge(&Request { subject, ..self.request.clone() })
    }

    fn verdict(&self, text: &str) -> Verdict {
        self.subject(script(text))
    }

    #[track_caller]
    fn expect(&self, decision: Decision, scripts: &[&str]) {
        let verdicts = scripts.iter().map(|text| (text, self.verdict(text)));
        let wrong: Vec<String> = verdicts
            .filter(|(_, verdict)| verdict.decision != decision)
            .map(|(text, verdict)| format!("{text:?} => {}: {}", verdict.decision, verdict.reason))
            .collect();
        assert!(wrong.is_empty(), "expected {decision}:\n{}", wrong.join("\n"));
    }
}
