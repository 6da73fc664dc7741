//! Whether a command runs in the sandbox, and whether staying outside needs approval.

use super::analysis::{self, Role, Step};
use super::commands::wrappers::Passage;
use super::matcher::{Matcher, Spellings};
use super::{Confinement, Request};
use crate::sandbox::{self, Level};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wish {
    Default,
    Inside,
    Outside,
}

impl From<bool> for Wish {
    fn from(inside: bool) -> Self {
        if inside { Self::Inside } else { Self::Outside }
    }
}

/// Says whether the commands of one job run in the sandbox, and tells each request what follows.
pub fn place(
    requests: &mut [Request],
    is_agent: bool,
    wish: Wish,
    settings: &sandbox::Settings,
) -> bool {
    let is_expected = is_agent && settings.enabled;
    let is_excluded =
        || requests.iter().all(|request| every_part_matches(request, &settings.excluded));
    let (inside, confinement) = if wish != Wish::Inside && (!is_expected || is_excluded()) {
        (false, Confinement::Partial)
    } else {
        match (wish, sandbox::level(settings)) {
            (Wish::Default | Wish::Outside, Level::None) => (false, Confinement::Partial),
            (Wish::Outside, _) => (false, Confinement::Leaving),
            (Wish::Default, Level::Broken(_)) => (false, Confinement::Broken),
            (_, Level::Full) => (true, Confinement::Full),
            // Where it cannot be set up, making its profile fails, and nothing runs.
            _ => (true, Confinement::Partial),
        }
    };
    requests.iter_mut().for_each(|request| request.confinement = confinement);
    inside
}

/// Whether `request` runs something, and nothing but commands that match `patterns`. Each is a
/// pattern such as `docker *`, or a whole `Bash(...)` rule.
pub(super) fn every_part_matches(request: &Request, patterns: &[String]) -> bool {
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
