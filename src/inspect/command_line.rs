//! A process's command line, fit to be shown: without the values of variables.
//!
//! `env`, `sudo`, `make`, `docker -e` and `sh -c` all take `NAME=value`, each in its own place.
//! So every such word loses its value, wherever it stands.

use std::borrow::Cow;
use std::ffi::OsString;

use crate::shell::{HIDDEN, quote, word_end};

/// In characters. A Java class path can run to megabytes.
const LONGEST: usize = 2000;

/// `name` stands in for a process that has erased its command line.
pub(super) fn display(words: &[OsString], name: &str) -> String {
    let words: Vec<Cow<str>> = words.iter().map(|word| word.to_string_lossy()).collect();
    let mut line = match &words[..] {
        [] => name.to_owned(),
        // A title that the program gave itself, such as `npm run dev`.
        [title] => hide_in_script(title.trim_end()),
        [program, ..] => {
            let arguments = words.windows(2).map(|pair| argument(&pair[0], &pair[1]));
            arguments.fold(hide_in_script(program), |line, word| line + " " + &word)
        }
    };
    if let Some((end, _)) = line.char_indices().nth(LONGEST) {
        line.replace_range(end.., "…");
    }
    line
}

fn argument(previous: &str, word: &str) -> String {
    let is_script = previous.strip_prefix('-').is_some_and(|flags| {
        flags.ends_with('c') && flags.bytes().all(|flag| flag.is_ascii_alphabetic())
    });
    match assignment(word) {
        // Outside a script the value is all the rest of the word, blanks included.
        Some(name) if !is_script => format!("{name}{HIDDEN}"),
        _ => quote(&hide_in_script(word)),
    }
}

/// The `NAME=` that `text` opens with.
fn assignment(text: &str) -> Option<&str> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
    let is_name = end > 0 && !text.starts_with(|c: char| c.is_ascii_digit());
    (is_name && text[end..].starts_with('=')).then(|| &text[..=end])
}

fn hide_in_script(script: &str) -> String {
    let (mut shown, mut at) = (String::new(), 0);
    while let Some(next) = script[at..].chars().next() {
        let before = script[..at].chars().next_back().unwrap_or(' ');
        let starts_word = before.is_whitespace() || ";&|(`'\"=".contains(before);
        if starts_word && let Some(name) = assignment(&script[at..]) {
            shown.extend([name, HIDDEN]);
            // In "NAME=a b", the word began at the quote.
            let is_quoted = "'\"".contains(before);
            let end = word_end(script.as_bytes(), at - usize::from(is_quoted));
            at = script.ceil_char_boundary(end);
            shown.extend(is_quoted.then_some(before));
        } else {
            shown.push(next);
            at += next.len_utf8();
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(words: &[&str]) -> String {
        display(&words.iter().map(OsString::from).collect::<Vec<_>>(), "name")
    }

    #[test]
    fn values_are_hidden_and_the_rest_is_kept() {
        let cases: [(&[&str], &str); 7] = [
            (&["env", "A=x y", "b=z", "make"], "env A=*** b=*** make"),
            (&["sh", "-c", "TOKEN=x npm run dev"], "sh -c 'TOKEN=*** npm run dev'"),
            (&["sh", "-ec", "cd a;T='x y'z B=$(c d) run"], "sh -ec 'cd a;T=*** B=*** run'"),
            (&["node", "a b.js", "--port", "80"], "node 'a b.js' --port 80"),
            (&["npm run dev   "], "npm run dev"),
            (&["T=x title"], "T=*** title"),
            (&[], "name"),
        ];
        for (words, expected) in cases {
            assert_eq!(shown(words), expected);
        }
    }

    #[test]
    fn no_way_of_quoting_a_value_shows_it() {
        for script in [
            r#"export T="a \" canary"; run"#,
            r#"env "T=a canary" run"#,
            r"T=a\ canary run",
            "true&&T=${X:-a canary} run",
            "docker --env=T=canary run",
            "(T=`echo canary` run)",
        ] {
            let line = shown(&["bash", "-c", script]);
            assert!(!line.contains("canary") && line.contains("run"), "{line}");
        }
    }

    #[test]
    fn a_huge_line_is_cut() {
        assert_eq!(shown(&["java", &"é".repeat(100_000)]).chars().count(), LONGEST + 1);
    }
}
