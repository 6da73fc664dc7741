//! `[sandbox] excluded`: the commands that run outside the sandbox unasked.

use super::Request;
use super::analysis::{self, Role, Step};
use super::commands::wrappers::Passage;
use super::matcher::{Matcher, Spellings};

/// Whether `request` runs something, and nothing but commands that match `patterns`. Each is a
/// pattern such as `docker *`, or a whole `Bash(...)` rule.
pub fn every_part_matches(request: &Request, patterns: &[String]) -> bool {
    let rule = |text: &String| text.parse().or_else(|_| format!("Bash({text})").parse()).ok();
    let matchers: Vec<Matcher> = patterns.iter().filter_map(rule).map(Matcher::new).collect();
    !matchers.is_empty()
        && analysis::analyse(request).is_ok_and(|analysis| all_match(&analysis.steps, &matchers))
}

fn all_match(steps: &[Step], matchers: &[Matcher]) -> bool {
    let matches = |step: &Step| {
        let Step::Run(command) = step else { return false };
        let spellings = Spellings::of(&command.words);
        let is_listed =
            matchers.iter().any(|matcher| matcher.allows(&spellings, &command.variables));
        match &command.role {
            Role::Wrapper(Passage::Transparent, inner) => all_match(inner, matchers),
            Role::Wrapper(Passage::Guarded, inner) => is_listed && all_match(inner, matchers),
            _ => is_listed,
        }
    };
    !steps.is_empty() && steps.iter().all(matches)
}
