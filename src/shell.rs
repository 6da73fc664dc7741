//! Commands as text: choosing a shell, the words to execute, and what may be shown and stored.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::job::{Command, Environment, Failure, FailureKind, OsText};

/// Stands for a variable's value.
pub(crate) const HIDDEN: &str = "***";
/// The most of a command that is stored.
const LONGEST_STORED: usize = 16 << 10;
/// Linux refuses a single argument of 128 KiB.
const LONGEST_ARGUMENT: usize = 120 << 10;

/// The shell for a script: `wanted` (a name or a path), else bash, else sh.
pub fn find(wanted: Option<&OsStr>, environment: &Environment) -> Result<OsText, Failure> {
    match wanted {
        Some(wanted) => find_program(wanted, environment).ok_or_else(|| {
            FailureKind::NotFound.because(format!("shell not found: {}", wanted.display()))
        }),
        None => {
            Ok(find_program("bash".as_ref(), environment).unwrap_or_else(|| OsText::new("/bin/sh")))
        }
    }
}

/// The absolute path of an executable, from the `PATH` in `environment` or the system's own places.
pub fn find_program(name: &OsStr, environment: &Environment) -> Option<OsText> {
    let runs = |path: &PathBuf| {
        rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok() && !path.is_dir()
    };
    let found = if name.as_encoded_bytes().contains(&b'/') {
        Some(PathBuf::from(name)).filter(runs)
    } else {
        std::env::split_paths(environment.get("PATH").unwrap_or_default())
            .filter(|dir| dir.is_absolute())
            .chain(["/bin", "/usr/bin"].map(PathBuf::from))
            .map(|dir| dir.join(name))
            .find(runs)
    };
    std::path::absolute(found?).ok().map(OsText::new)
}

/// Splits `NAME=value`.
pub fn assignment(word: &OsStr) -> Option<(String, OsString)> {
    let bytes = word.as_encoded_bytes();
    let (name, value) = bytes.split_at(memchr::memchr(b'=', bytes).filter(|&at| at > 0)?);
    Some((str::from_utf8(name).ok()?.to_owned(), OsText::from_bytes(&value[1..]).0))
}

/// The program to execute, and its arguments from the zeroth.
pub fn invocation(command: &Command) -> (OsText, Vec<OsText>) {
    let (shell, text) = match command {
        Command::Words(words) => {
            return (words.first().cloned().unwrap_or_default(), words.clone());
        }
        Command::Script { shell, text } => (shell, text),
    };
    let name = shell.path().file_name().unwrap_or_default();
    let options: &[&str] = match name.to_str() {
        // With a socket on stdin, bash takes itself for a remote shell and reads ~/.bashrc.
        Some("bash") => &["--norc", "-c"],
        Some("zsh") => &["-f", "-c"],
        Some("pwsh") => &["-NoLogo", "-NoProfile", "-Command"],
        _ => &["-c"],
    };
    let mut words = vec![OsText::new(name)];
    words.extend(options.iter().map(OsText::new));
    if text.bytes().len() <= LONGEST_ARGUMENT || name == "pwsh" {
        words.push(text.clone());
    } else {
        let pieces = text.bytes().chunks(LONGEST_ARGUMENT);
        let joined: String = (1..=pieces.len()).map(|number| format!("${{{number}}}")).collect();
        words.extend([OsText::new(format!("eval \"set --; {joined}\"")), OsText::new(name)]);
        words.extend(pieces.map(OsText::from_bytes));
    }
    (shell.clone(), words)
}

/// Whether the first word is `sleep`: such a command is stopped at its timeout, not promoted.
pub fn starts_with_sleep(command: &Command) -> bool {
    let first = match command {
        Command::Words(words) => {
            words.first().map(|word| word.lossy().into_owned()).unwrap_or_default()
        }
        Command::Script { text, .. } => {
            let script = text.bytes();
            let start =
                skip_blanks(script, leading_values(script).last().map_or(0, |value| value.end));
            String::from_utf8_lossy(&script[start..word_end(script, start)])
                .replace(['\'', '"', '\\'], "")
        }
    };
    Path::new(&first).file_name() == Some("sleep".as_ref())
        || first.eq_ignore_ascii_case("Start-Sleep")
}

/// The command as it may be stored, if that differs from the command itself: without the values of
/// leading `NAME=value` words, and no longer than a record should be.
pub fn abridge(command: &Command) -> Option<Command> {
    let cut = |bytes: &[u8], room: usize| match bytes.get(..room).filter(|_| bytes.len() > room) {
        Some(start) => OsText::from_bytes([start, "…".as_bytes()].concat()),
        None => OsText::from_bytes(bytes),
    };
    let abridged = match command {
        Command::Script { shell, text } => {
            let (mut shown, mut from) = (Vec::new(), 0);
            for value in leading_values(text.bytes()) {
                shown.extend([&text.bytes()[from..value.start], HIDDEN.as_bytes()].concat());
                from = value.end;
            }
            shown.extend(&text.bytes()[from..]);
            Command::Script { shell: shell.clone(), text: cut(&shown, LONGEST_STORED) }
        }
        Command::Words(words) => {
            let mut room = Some(LONGEST_STORED);
            let kept = words.iter().map_while(|word| {
                let word = cut(word.bytes(), room?);
                room = room?.checked_sub(word.bytes().len() + 1);
                Some(word)
            });
            Command::Words(kept.collect())
        }
    };
    (abridged != *command).then_some(abridged)
}

/// The command as a person would type it, after the variables set for it.
pub fn display(command: &Command, variables: &[String]) -> String {
    let variables = variables.iter().map(|name| format!("{name}={HIDDEN}"));
    let words: Vec<String> = match command {
        Command::Script { text, .. } => variables.chain([text.lossy().into_owned()]).collect(),
        Command::Words(words) => {
            variables.chain(words.iter().map(|word| quote(&word.lossy()))).collect()
        }
    };
    words.join(" ")
}

pub(crate) fn quote(word: &str) -> String {
    // shlex also quotes these, which only makes `--port=80` harder to read.
    let plain = |c: char| c.is_alphanumeric() || "-_./:=,@%+".contains(c);
    match shlex::try_quote(word) {
        Ok(quoted) if word.is_empty() || !word.chars().all(plain) => quoted.into_owned(),
        _ => word.to_owned(),
    }
}

/// Where the values are in a script's leading `NAME=value` words, if a command follows them.
/// Without one, as in `i=0; while ...`, they set the shell's variables and not the environment.
fn leading_values(script: &[u8]) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    let mut at = skip_blanks(script, 0);
    loop {
        let name = script[at..]
            .iter()
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            .count();
        if name == 0 || script.get(at + name) != Some(&b'=') {
            let command_follows = word_end(script, at) > at;
            return if command_follows { values } else { Vec::new() };
        }
        let value = at + name + 1..word_end(script, at);
        at = value.end;
        values.push(value);
        while let [b' ' | b'\t', ..] | [b'\\', b'\n', ..] = script[at..] {
            at += if script[at] == b'\\' { 2 } else { 1 };
        }
    }
}

fn skip_blanks(script: &[u8], from: usize) -> usize {
    script.len() - script[from..].trim_ascii_start().len()
}

/// Where the shell word that starts at `from` ends.
pub(crate) fn word_end(script: &[u8], from: usize) -> usize {
    let mut closers = Vec::new();
    let mut at = from;
    while let Some(&byte) = script.get(at) {
        let after_dollar = at > from && script[at - 1] == b'$';
        match (closers.last(), byte) {
            (Some(&closer), _) if closer == byte => drop(closers.pop()),
            (Some(b'\''), _) => {}
            (_, b'\\') => at += 1,
            (_, b'(') if after_dollar || closers.last() == Some(&b')') => closers.push(b')'),
            (_, b'{') if after_dollar => closers.push(b'}'),
            (Some(b'"'), b'\'') => {}
            (_, b'\'' | b'"' | b'`') => closers.push(byte),
            (None, _) if byte.is_ascii_whitespace() || b";&|<>()".contains(&byte) => break,
            _ => {}
        }
        at += 1;
    }
    at.min(script.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(text: &str) -> Command {
        Command::Script { shell: OsText::new("/bin/bash"), text: OsText::new(text) }
    }

    #[test]
    fn only_a_first_word_of_sleep_counts() {
        for text in [
            "sleep 5 && make",
            " \n sleep 1",
            "/bin/sleep 1",
            "start-sleep 3",
            "A=1 'sleep' 2",
            "sleep;ls",
        ] {
            assert!(starts_with_sleep(&script(text)), "{text}");
        }
        for text in ["sleepy", "echo; sleep 9", "", "sleep=1", "x=sleep; ls"] {
            assert!(!starts_with_sleep(&script(text)), "{text}");
        }
    }

    #[test]
    fn leading_values_are_hidden_however_they_are_quoted() {
        for (text, shown) in [
            ("A=s B='s s' run x=1", "A=*** B=*** run x=1"),
            (r#"A="s \" $(s "s)")"s\ s run"#, "A=*** run"),
            ("A=s \\\n B=${s:-s s} run", "A=*** \\\n B=*** run"),
        ] {
            assert_eq!(abridge(&script(text)), Some(script(shown)));
        }
        assert_eq!(abridge(&script("i=0; echo $i")), None);
    }
}
