//! Turns rules, a mode and the steps of a command into a verdict.

mod modes;

use std::sync::OnceLock;

use super::analysis::{self, Analysis, Arg, Command, Role, Step, Variable};
use super::commands::hazards::{self, Hazard};
use super::commands::wrappers::Passage;
use super::commands::{self, read_only};
use super::files::{Files, Protection, Reach};
use super::matcher::{Disguises, Matcher, Spellings};
use super::verdict::clip;
use super::{Confinement, Decision, Mode, Origin, Policy, Request, Subject, Verdict, suggestion};
use crate::shell::HIDDEN;

/// What the rules and tables say of one part, before the mode has its say.
enum Finding {
    Allowed(&'static str),
    /// A rule decides it.
    Ruled(Decision),
    Hazard(Hazard),
    /// Too little is known for a review to pass it.
    Unsure(&'static str),
    Unruled(String),
}

struct Entry {
    text: String,
    finding: Finding,
    origin: Option<Origin>,
}

/// How much of a command an allow rule for something around it has spelled out.
#[derive(Clone)]
enum Cover {
    Nothing,
    /// This many of its first words.
    Words(usize, Origin),
    /// The rule for a tool runner, which leaves the review its say.
    Runner(Origin),
    /// All of it, letter for letter.
    Exactly(Origin),
}

struct Judge<'a> {
    policy: &'a Policy,
    request: &'a Request,
    mode: Mode,
    files: Files<'a>,
    entries: Vec<Entry>,
}

const NO_RULE: &str = "no rule allows it";

impl Policy {
    pub fn judge(&self, request: &Request) -> Verdict {
        let mode = self.mode(request.mode);
        let outside = match request.confinement {
            Confinement::Leaving => Some("it would run outside the sandbox"),
            Confinement::Broken => {
                Some("the sandbox cannot be set up here, and `shx doctor` says why")
            }
            Confinement::Full | Confinement::Partial => None,
        };
        if mode == Mode::Bypass && !self.can_object() && outside.is_none() {
            return Verdict {
                reason: "no deny or ask rule applies".to_owned(),
                ..Verdict::of(Vec::new())
            };
        }
        let (analysis, excess) = match analysis::analyse(request) {
            Ok(analysis) => (analysis, None),
            Err(excess) => (Analysis::default(), Some(excess)),
        };
        let files = Files {
            request,
            analysis: &analysis,
            config: &self.config,
            denied_reads: &self.denied_reads,
            denied_writes: &self.denied_writes,
            mentioned: OnceLock::new(),
        };
        let mut judge = Judge { policy: self, request, mode, files, entries: Vec::new() };
        let whole = request.subject.text();
        let mut unallowed = Vec::new();
        let cover = judge.exact_rule(&whole);
        for step in &analysis.steps {
            let first = judge.entries.len();
            judge.step(step, &cover);
            if !judge.all_allowed(first) {
                unallowed.push(step);
            }
        }
        if let Subject::Code { language, text } = &request.subject {
            judge.code(language, text);
        } else {
            analysis.pipelines.iter().for_each(|pipeline| judge.text(pipeline));
            judge.text(&whole);
        }
        let is_ruled = judge.entries.iter().any(|entry| matches!(entry.finding, Finding::Ruled(_)));
        // With deny rules unchecked, or the sandbox left, no mode and no rule lets it through.
        let obstacle = excess.map(|excess| excess.to_string()).or(outside.map(str::to_owned));
        let mut verdict = judge.verdict(obstacle.clone().map(|reason| (clip(&whole), reason)));
        if verdict.decision != Decision::Allow && !is_ruled && obstacle.is_none() {
            verdict.always = suggestion::narrowest(request, &unallowed);
        }
        verdict
    }
}

impl<'a> Judge<'a> {
    fn find(
        &self,
        list: Decision,
        test: impl Fn(&Matcher) -> bool,
    ) -> Option<(&'a Matcher, Origin)> {
        self.policy.find(self.request.subject.tool(), list, test)
    }

    fn push(&mut self, text: &str, finding: Finding, origin: Option<Origin>) {
        self.entries.push(Entry { text: clip(text), finding, origin });
    }

    fn all_allowed(&self, first: usize) -> bool {
        self.entries[first..].iter().all(|entry| matches!(entry.finding, Finding::Allowed(_)))
    }

    fn exact_rule(&self, whole: &str) -> Cover {
        let variables = self.request.given();
        let whole = self.request.subject.fold_case(whole.trim_matches([' ', '\t', '\n']));
        match self.find(Decision::Allow, |rule| rule.spells_out(&whole, &variables)) {
            Some((_, origin)) => Cover::Exactly(origin),
            None => Cover::Nothing,
        }
    }

    /// The deny rule that `test` finds, or else the ask rule.
    fn objection(&self, test: impl Fn(&Matcher) -> bool) -> Option<(Decision, Origin)> {
        [Decision::Deny, Decision::Ask]
            .into_iter()
            .find_map(|list| Some((list, self.find(list, &test)?.1)))
    }

    /// Tries deny and ask rules on a text that is more than one command.
    fn text(&mut self, text: &str) {
        let folded = self.request.subject.fold_case(text.trim());
        if let Some((decision, origin)) = self.objection(|rule| rule.matches_text(&folded)) {
            let is_reported = |entry: &Entry| {
                matches!(entry.finding, Finding::Ruled(_)) && entry.origin.as_ref() == Some(&origin)
            };
            if !self.entries.iter().rev().take(super::verdict::MAX_PARTS).any(is_reported) {
                self.push(text, Finding::Ruled(decision), Some(origin));
            }
        }
    }

    fn code(&mut self, language: &str, code: &str) {
        let text = format!("{language} code");
        let names = |rule: &Matcher| rule.matches_text(language);
        match (self.objection(names), self.find(Decision::Allow, names)) {
            // Only the interpreter starts. The question comes with the first code.
            (None | Some((Decision::Ask, _)), _) if code.is_empty() => {
                self.push(language, Finding::Allowed("it runs no code yet"), None);
            }
            (Some((decision, origin)), _) => {
                self.push(&text, Finding::Ruled(decision), Some(origin))
            }
            (None, Some((_, origin))) => self.allow(&text, origin),
            (None, None) => self.push(&text, Finding::Unruled(NO_RULE.to_owned()), None),
        }
        for variable in self.request.given().iter().filter(|variable| !variable.is_harmless()) {
            self.push(&format!("{}={HIDDEN}", variable.name), sets(variable), None);
        }
    }

    fn allow(&mut self, text: &str, origin: Origin) {
        self.push(text, Finding::Allowed("a rule allows it"), Some(origin));
    }

    fn step(&mut self, step: &Step, cover: &Cover) {
        let everything = || self.find(Decision::Allow, |rule| rule.rule.matches_everything());
        let (text, finding, origin) = match step {
            Step::Run(command) => return self.command(command, cover),
            Step::Doubt { text, why } => (text.clone(), Finding::Unsure(why), None),
            Step::Set(variable) => {
                let text = format!("{}={HIDDEN}", variable.name);
                let setting = format!("{}={}", variable.name, variable.value.text);
                if let Some((decision, origin)) = self.objection(|rule| rule.matches_text(&setting))
                {
                    return self.push(&text, Finding::Ruled(decision), Some(origin));
                }
                match self.find(Decision::Allow, |rule| rule.allows_setting(variable)) {
                    Some((_, origin)) => return self.allow(&text, origin),
                    None => (text, sets(variable), None),
                }
            }
            Step::Read(file) => {
                let Some(protection) = self.files.protection(file, &Reach::File) else { return };
                let (finding, origin) = protected(protection);
                (format!("< {}", file.source), finding, origin)
            }
            Step::Write { command, target } => {
                let text = format!("> {}", target.source);
                let redirected = format!("{command} > {}", target.text);
                if let Some((decision, origin)) = self.objection(|rule| {
                    rule.rule.pattern().contains('>') && rule.matches_text(&redirected)
                }) {
                    return self.push(&text, Finding::Ruled(decision), Some(origin));
                }
                match (self.files.write_denial(target), everything()) {
                    (Some(origin), _) if target.known().is_some() => {
                        return self.push(
                            &text,
                            Finding::Ruled(Decision::Deny),
                            Some(origin.clone()),
                        );
                    }
                    (Some(origin), _) => {
                        (text, Finding::Unsure("a rule may deny it"), Some(origin.clone()))
                    }
                    (None, rule)
                        if self.files.is_delicate(target)
                            && (rule.is_none() || self.mode == Mode::Auto) =>
                    {
                        (
                            text,
                            Finding::Unsure(
                                "it writes to rules, git's files, credentials or a device",
                            ),
                            None,
                        )
                    }
                    (None, Some((_, origin))) => return self.allow(&text, origin),
                    (None, None) => (text, Finding::Unruled("it writes a file".to_owned()), None),
                }
            }
        };
        match cover {
            Cover::Exactly(origin) => self.allow(&text, origin.clone()),
            Cover::Runner(origin) if matches!(finding, Finding::Unruled(_)) => {
                self.allow(&text, origin.clone())
            }
            _ => self.push(&text, finding, origin),
        }
    }

    fn command(&mut self, command: &Command, cover: &Cover) {
        let Command { words, variables, role, .. } = command;
        let text = commands::written(words);
        let disguises = Disguises::of(words);
        let allowing = match self.mode {
            Mode::Bypass => None,
            _ => self.allowing(command, cover),
        };
        if let Some((decision, origin)) = self.objection(|rule| rule.catches(&disguises, variables))
        {
            self.push(&text, Finding::Ruled(decision), Some(origin));
        } else if self.mode == Mode::Bypass {
            self.push(&text, Finding::Unruled(NO_RULE.to_owned()), None);
        } else if let Some(Cover::Exactly(origin)) = &allowing {
            self.allow(&text, origin.clone());
        } else if let Some(hazard) = self.hazard(command) {
            self.push(&text, Finding::Hazard(hazard), None);
        } else if let Some((_, origin)) =
            self.objection(|rule| rule.may_catch(&disguises, variables))
        {
            self.push(
                &text,
                Finding::Unsure("an expansion may make it match a rule"),
                Some(origin),
            );
        } else if let Some(Cover::Words(_, origin) | Cover::Runner(origin)) = &allowing {
            self.allow(&text, origin.clone());
        } else if !matches!(role, Role::Wrapper(Passage::Transparent, _)) {
            let (finding, origin) = self.without_rule(command);
            self.push(&text, finding, origin);
        }
        let Role::Wrapper(passage, steps) = role else { return };
        let cover = match allowing {
            Some(Cover::Words(_, origin)) if *passage == Passage::Runner => Cover::Runner(origin),
            other => other.unwrap_or(Cover::Nothing),
        };
        let first = self.entries.len();
        steps.iter().for_each(|step| self.step(step, &cover));
        if *passage == Passage::Runner {
            // The runner's own entry says as much.
            let repeats = |entry: &mut Entry| {
                matches!(entry.finding, Finding::Allowed(_) | Finding::Unruled(_))
            };
            self.entries.extract_if(first.., repeats).for_each(drop);
        }
    }

    /// The allow rule for `command` that spells out the most of it.
    fn allowing(&self, command: &Command, outer: &Cover) -> Option<Cover> {
        let inherited = match (outer, command.offset) {
            (Cover::Exactly(_), _) => return Some(outer.clone()),
            (Cover::Runner(_), _) => Some(outer.clone()),
            (Cover::Words(count, origin), Some(offset)) if *count > offset => {
                Some(Cover::Words(count - offset, origin.clone()))
            }
            _ => None,
        };
        let spellings = Spellings::of(&command.words);
        let mut best = None;
        for (rule, file) in self.policy.rules(self.request.subject.tool(), Decision::Allow) {
            if rule.allows(&spellings, &command.variables) && self.policy.counts(rule, file) {
                let spelled = (rule.is_exact(), rule.spelled_words().count());
                if best.is_none_or(|(most, _, _)| spelled > most) {
                    best = Some((spelled, rule, file));
                }
            }
        }
        // What an expansion holds is not spelled out, even if the expansion is.
        let is_known = command.words.iter().all(|word| !word.text.contains(super::syntax::UNKNOWN));
        match best {
            Some(((true, _), rule, file)) if is_known => Some(Cover::Exactly(file.origin(rule))),
            Some(((_, count), rule, file)) => match inherited {
                Some(Cover::Words(more, _)) if more > count => inherited,
                Some(Cover::Runner(_)) => inherited,
                _ => Some(Cover::Words(count, file.origin(rule))),
            },
            None => inherited,
        }
    }

    /// A rule such as `git push --force *` names a hazard as well as an exact one does.
    fn hazard(&self, command: &Command) -> Option<Hazard> {
        if self.mode != Mode::Auto {
            return None;
        }
        let hazard = hazards::hazard(&command.words, command.downloaded, &self.files)?;
        let spellings = Spellings::of(&command.words);
        let names_it = |rule: &Matcher| {
            rule.allows(&spellings, &command.variables) && {
                let words: Vec<Arg> = rule.spelled_words().map(Arg::literal).collect();
                !words.is_empty()
                    && hazards::hazard(&words, false, &self.files)
                        .is_some_and(|named| named.why == hazard.why)
            }
        };
        self.find(Decision::Allow, names_it).is_none().then_some(hazard)
    }

    fn without_rule(&self, command: &Command) -> (Finding, Option<Origin>) {
        let is_builtin = matches!(command.role, Role::Builtin);
        let matters = |variable: &&Variable| match is_builtin {
            true => variable.is_sensitive(),
            false => !variable.is_harmless(),
        };
        let reading = match command.role {
            Role::Builtin | Role::Function => Some(read_only::Reading::NOTHING),
            _ => read_only::reading(&command.words),
        };
        let protection = reading.as_ref().and_then(|reading| {
            reading.files.iter().find_map(|file| self.files.protection(file, &reading.reach))
        });
        let prints = matches!(command.role, Role::Program) || command.words[0].text == "printf";
        if let Some(protection) = protection {
            return protected(protection);
        }
        let finding = match (command.variables.iter().find(matters), reading) {
            (Some(variable), _) => {
                Finding::Unruled(format!("no rule allows it with {} set", variable.name))
            }
            (None, None) => return self.unruled(command),
            (None, Some(_)) if prints && command.words.iter().any(|word| word.secret) => {
                return protected(Protection::Credentials);
            }
            (None, Some(_)) if matches!(command.role, Role::Function) => {
                Finding::Allowed("it is a function of the script")
            }
            (None, Some(_)) => Finding::Allowed("it is read-only"),
        };
        (finding, None)
    }

    /// Any allow rule that matches by now is a project's, and untrusted.
    fn unruled(&self, command: &Command) -> (Finding, Option<Origin>) {
        let spellings = Spellings::of(&command.words);
        let mut rules = self.policy.rules(self.request.subject.tool(), Decision::Allow);
        match rules
            .find(|(rule, file)| file.from_project && rule.allows(&spellings, &command.variables))
        {
            Some((rule, file)) => {
                let why = "its rule counts only after `shx permissions trust`";
                (Finding::Unruled(why.to_owned()), Some(file.origin(rule)))
            }
            None => (Finding::Unruled(NO_RULE.to_owned()), None),
        }
    }
}

fn sets(variable: &Variable) -> Finding {
    Finding::Unruled(format!("it sets {}, which can change what commands do", variable.name))
}

fn protected(protection: Protection) -> (Finding, Option<Origin>) {
    match protection {
        Protection::Credentials => (Finding::Unsure("it may read credentials"), None),
        Protection::Rule(origin) => {
            (Finding::Unsure("it may read a file that a rule denies"), Some(origin.clone()))
        }
    }
}
