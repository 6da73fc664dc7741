//! What each mode makes of the findings.

use super::{Entry, Finding, Judge};
use crate::policy::commands::hazards::Hazard;
use crate::policy::{Confinement, Decision, Mode, Part, Verdict};

impl Judge<'_> {
    /// `obstacle` is the whole command and a reason to ask about it, whatever its parts are.
    pub(super) fn verdict(self, obstacle: Option<(String, String)>) -> Verdict {
        let Self { mode, policy, request, .. } = self;
        let asking = if mode == Mode::Strict { Decision::Deny } else { Decision::Ask };
        let strictly = |reason: &str| match mode {
            Mode::Strict => format!("{reason}, and strict mode asks nobody"),
            _ => reason.to_owned(),
        };
        let mut needs_person = obstacle.is_some();
        let mut parts = Vec::new();
        for Entry { text, finding, origin } in self.entries {
            needs_person |= !matches!(finding, Finding::Allowed(_) | Finding::Unruled(_));
            let (decision, reason) = match (finding, mode) {
                (Finding::Allowed(why), _) => (Decision::Allow, why.to_owned()),
                (Finding::Ruled(Decision::Deny), _) => {
                    (Decision::Deny, "a rule denies it".to_owned())
                }
                (Finding::Ruled(_), _) => (asking, strictly("a rule asks about it")),
                (_, Mode::Bypass) => (Decision::Allow, "no deny or ask rule matches it".to_owned()),
                (Finding::Hazard(Hazard { decision, why }), _) => (decision, why.to_owned()),
                (Finding::Unsure(why), _) => (asking, strictly(why)),
                (Finding::Unruled(why), Mode::Auto) => {
                    match (policy.classifier(), request.confinement) {
                        (Some(_), _) => {
                            (Decision::Ask, format!("{why}, so the classifier decides"))
                        }
                        (None, Confinement::Full) => {
                            (Decision::Allow, "it runs in the full sandbox".to_owned())
                        }
                        (None, _) => (
                            Decision::Ask,
                            format!("{why}, and there is no classifier or full sandbox"),
                        ),
                    }
                }
                (Finding::Unruled(why), _) => (asking, strictly(&why)),
            };
            let (rule, file) =
                origin.map(|origin| (origin.rule, origin.file.display().to_string())).unzip();
            parts.push(Part { command: text, decision, reason, rule, file });
        }
        parts.extend(obstacle.map(|(command, reason)| Part {
            command,
            decision: asking,
            reason: strictly(&reason),
            rule: None,
            file: None,
        }));
        let mut verdict = Verdict::of(parts);
        verdict.awaits_classifier = mode == Mode::Auto
            && verdict.decision == Decision::Ask
            && !needs_person
            && policy.classifier().is_some();
        verdict
    }
}
