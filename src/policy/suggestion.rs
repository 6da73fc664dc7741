//! The rules that "always" saves.

use super::analysis::{Command, Role, Step, Variable};
use super::pattern::Pattern;
use super::syntax::UNKNOWN;
use super::{Request, Rule, Subject, audit, commands};

/// A longer rule is no use to a person who reads the file.
const MAX_BYTES: usize = 500;

/// Rules that allow `steps` and as little else as can be: each command letter for letter, or failing
/// that the whole script. None holds a variable's value, since they are written to disk.
pub(super) fn narrowest(request: &Request, steps: &[&Step]) -> Vec<Rule> {
    let tool = request.subject.tool().name();
    let patterns = match &request.subject {
        Subject::Code { language, .. } => {
            request.given().iter().all(Variable::is_harmless).then(|| vec![language.clone()])
        }
        subject => steps.iter().map(|step| by_itself(step)).collect::<Option<_>>().or_else(|| {
            Some(vec![exactly(&request.given(), subject.text().trim_matches([' ', '\t', '\n']))?])
        }),
    };
    let mut patterns: Vec<String> = patterns.unwrap_or_default();
    patterns.sort();
    patterns.dedup();
    let rules = patterns.iter().map(|pattern| format!("{tool}({pattern})").parse().ok());
    rules.collect::<Option<_>>().unwrap_or_default()
}

fn by_itself(step: &Step) -> Option<String> {
    let Step::Run(Command { variables, words, role, .. }) = step else { return None };
    // With an expansion, the same words could be another command next time.
    if words.iter().any(|word| word.text.contains(UNKNOWN)) || matches!(role, Role::Function) {
        return None;
    }
    exactly(variables, &commands::written(words))
}

fn exactly(variables: &[Variable], text: &str) -> Option<String> {
    let is_unfit =
        |variable: &Variable| variable.is_sensitive() || !super::syntax::is_name(&variable.name);
    if text.len() > MAX_BYTES
        || text.trim() != text
        || text.contains(|c: char| c.is_whitespace() && !matches!(c, ' ' | '\n'))
        || audit::holds_values(text)
        || variables.iter().any(is_unfit)
    {
        return None;
    }
    let named = variables.iter().filter(|variable| !variable.is_harmless());
    Some(
        named
            .map(|variable| format!("{}=* ", variable.name))
            .chain([Pattern::escape(text)])
            .collect(),
    )
}
