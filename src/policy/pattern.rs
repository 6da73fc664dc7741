//! Text with wildcards.

use super::syntax::UNKNOWN;

/// Stands for part of a file's name, in an argument that the shell matches against files.
pub const GLOB: char = '\x01';

pub const HOLES: [char; 2] = [UNKNOWN, GLOB];

/// Literal texts, with any text at all between each and the next.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(Vec<String>);

impl Pattern {
    /// `*` is a wildcard, and `\*` a star.
    pub fn new(text: &str) -> Self {
        let mut literals: Vec<String> = Vec::new();
        for piece in text.split('*') {
            match literals.last_mut() {
                Some(last) if last.ends_with('\\') => {
                    last.pop();
                    last.extend(["*", piece]);
                }
                _ => literals.push(piece.to_owned()),
            }
        }
        Self(literals)
    }

    /// The text of a pattern that matches only `text`.
    pub fn escape(text: &str) -> String {
        text.replace('*', "\\*")
    }

    /// What comes before the first wildcard.
    pub fn head(&self) -> &str {
        &self.0[0]
    }

    pub fn is_exact(&self) -> bool {
        self.0.len() == 1
    }

    /// The `ls` of `ls *`, where that is the only wildcard.
    pub fn stem(&self) -> Option<&str> {
        match self.0.as_slice() {
            [head, tail] if tail.is_empty() => head.strip_suffix(' '),
            _ => None,
        }
    }

    /// A hole in `text` is matched only by a wildcard.
    pub fn matches(&self, text: &str) -> bool {
        fits(&self.0, text) || self.stem() == Some(text)
    }

    /// Whether the holes in `text` could be filled so that it matches.
    pub fn could_match(&self, text: &str) -> bool {
        if !text.contains(HOLES) {
            return self.matches(text);
        }
        let known: Vec<&str> = text.split(HOLES).collect();
        let [head, .., tail] = self.0.as_slice() else {
            // An expansion may also come to nothing, and take a space with it.
            return fits(
                &known.iter().map(|text| text.trim()).collect::<Vec<_>>(),
                self.head().trim(),
            );
        };
        // With a gap on both sides, each side's middle fits into the other's gap.
        let (first, last) = (known[0], known[known.len() - 1]);
        (head.starts_with(first) || first.starts_with(head))
            && (tail.ends_with(last) || last.ends_with(tail))
    }
}

/// Whether `text` is these literals in order, with anything between them.
fn fits(literals: &[impl AsRef<str>], text: &str) -> bool {
    let [head, middle @ .., tail] = literals else { return literals[0].as_ref() == text };
    let inside = text.strip_prefix(head.as_ref()).and_then(|rest| rest.strip_suffix(tail.as_ref()));
    inside.is_some_and(|inside| {
        let after =
            |rest, literal: &_| Some(str::split_once(rest, AsRef::<str>::as_ref(literal))?.1);
        middle.iter().try_fold(inside, after).is_some()
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn wildcards_match_as_a_regular_expression_does(pattern in "[ab*]{0,6}", text in "[ab]{0,7}") {
            let regex = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(Pattern::new(&pattern).matches(&text), regex.is_match(&text));
        }

        #[test]
        fn an_escaped_text_is_an_exact_pattern_for_itself(text in r"[a *\\]{0,8}") {
            prop_assert_eq!(Pattern::new(&Pattern::escape(&text)), Pattern(vec![text]));
        }

        #[test]
        fn hiding_part_of_a_match_leaves_it_possible(
            pattern in "[ab *]{1,6}",
            filler in "[ab ]{0,3}",
            (from, to) in (0..12_usize, 0..12_usize),
        ) {
            let mut text = pattern.replace('*', &filler);
            text.replace_range(from.min(to).min(text.len())..to.min(text.len()), "\0");
            prop_assert!(Pattern::new(&pattern).could_match(&text));
        }
    }
}
