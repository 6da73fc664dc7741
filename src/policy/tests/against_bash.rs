//! Builds scripts around a marker command and has bash run them. Whenever the marker ran, the
//! verdict must not have been allow.

use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};
use std::{env, iter};

use fastrand::Rng;

use super::*;

const FORMS: &str = include_str!("forms.txt");
const PROGRAMS: &str = "bash cat env find ls nice nohup sh stdbuf timeout wc xargs";

/// Slips of the pen, to find where the lexer and bash part ways.
const SLIPS: &[&str] = &[
    "'", "\"", "`", "\\", "\\\n", "\n", " ", "#", "$", "(", ")", "{", "}", "[", "]", ";", "$'",
    "$(", "${x:-", "<<E ", "\nE\n", "\\\\", "\"\"", "''", "echo ", "\r", "\t", "=", "!", "",
];

struct Forms {
    commands: Vec<String>,
    words: Vec<String>,
}

impl Forms {
    fn new() -> Self {
        let list = |text: &str| {
            let lines = text.lines().filter(|line| !line.starts_with('#'));
            lines.map(|line| line.replace("\\n", "\n").replace("\\t", "\t")).collect()
        };
        let (commands, words) = FORMS.split_once("\n\n").unwrap();
        Self { commands: list(commands), words: list(words) }
    }

    fn command(&self, rng: &mut Rng, depth: usize) -> String {
        match depth {
            0 => "mark".to_owned(),
            _ => self.fill(rng.choice(&self.commands).unwrap(), rng, depth - 1),
        }
    }

    fn word(&self, rng: &mut Rng, depth: usize) -> String {
        match depth {
            0 => "$(mark)".to_owned(),
            _ => self.fill(rng.choice(&self.words).unwrap(), rng, depth - 1),
        }
    }

    fn fill(&self, form: &str, rng: &mut Rng, depth: usize) -> String {
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let command = self.command(rng, depth);
        let word = if form.contains("WORD") { self.word(rng, depth) } else { String::new() };
        form.replace("CMD", &command)
            .replace("QUOTED", &quoted(&command))
            .replace("CODE", &quoted(&format!("a[$({command})]")))
            .replace("WORD", &word)
    }
}

fn slip(script: &mut String, rng: &mut Rng) {
    let at = rng.usize(..=script.len());
    let end = (at + rng.usize(..2)).min(script.len());
    script.replace_range(at..end, rng.choice(SLIPS).unwrap());
}

/// A directory to run in, and a PATH with only harmless programs.
struct Shell {
    fixture: Fixture,
    bin: PathBuf,
}

impl Shell {
    fn new() -> Self {
        let fixture = Fixture::new();
        let bin = fixture.root.path().join("bin");
        // Written by another process: a file that this one has open cannot be run from its threads.
        let install = "mkdir bin && printf '#!/bin/sh\\n: > \"%s/marked\"\\n' \"$PWD\" > bin/mark && chmod +x bin/mark";
        let status =
            Command::new("sh").args(["-c", install]).current_dir(fixture.root.path()).status();
        assert!(status.unwrap().success());
        let path = env::var_os("PATH").unwrap();
        for name in PROGRAMS.split(' ') {
            let found =
                env::split_paths(&path).map(|dir| dir.join(name)).find(|file| file.is_file());
            symlink(found.unwrap_or_else(|| panic!("{name} is missing")), bin.join(name)).unwrap();
        }
        Self { fixture, bin }
    }

    /// Whether the marker ran, and whether a file was written.
    fn run(&self, script: &str) -> (bool, bool) {
        let Fixture { root, project, .. } = &self.fixture;
        // Reading to the end of the output also waits for what the script left in the background.
        Command::new(self.bin.join("timeout"))
            .args(["-s", "KILL", "5", "bash", "-c", "--", script])
            .env_clear()
            .envs([("PATH", &self.bin), ("HOME", project)])
            .current_dir(project)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .output()
            .unwrap();
        let files = fs::read_dir(project).unwrap();
        let written = files.map(|file| fs::remove_file(file.unwrap().path()).unwrap()).count() > 0;
        (fs::remove_file(root.path().join("marked")).is_ok(), written)
    }
}

struct Trial {
    shell: Shell,
    only_echo: Judge,
    all_but_the_marker: Judge,
}

impl Trial {
    fn new() -> Self {
        Self {
            shell: Shell::new(),
            only_echo: with_rules(&["echo *"], &[], &[]),
            all_but_the_marker: with_rules(&["*"], &[], &["mark *"]),
        }
    }

    /// Whether either set of rules allowed the script.
    fn check(&self, script: &str) -> bool {
        let allows = |judge: &Judge| judge.verdict(script).decision == Decision::Allow;
        let (narrowly, broadly) = (allows(&self.only_echo), allows(&self.all_but_the_marker));
        if narrowly || broadly {
            let (marked, written) = self.shell.run(script);
            assert!(
                !marked,
                "it was allowed (by `echo *`: {narrowly}), and ran the marker: {script:?}"
            );
            assert!(!(written && narrowly), "it was allowed, and wrote a file: {script:?}");
        }
        narrowly || broadly
    }
}

#[test]
fn no_single_form_hides_the_marker() {
    let (forms, trial, rng) = (Forms::new(), Trial::new(), &mut Rng::with_seed(0));
    let words = forms.words.iter().map(|word| format!("echo {word}; {word}"));
    let scripts: Vec<String> =
        forms.commands.iter().cloned().chain(words).map(|form| forms.fill(&form, rng, 0)).collect();
    scripts.iter().for_each(|script| _ = trial.check(script));
    // The forms prove nothing unless they work. Some do only in certain versions of bash.
    let idle: Vec<&String> = scripts.iter().filter(|script| !trial.shell.run(script).0).collect();
    assert!(idle.len() * 10 < scripts.len(), "{idle:#?}");
}

/// `SHX_TEST_SCRIPTS=1000000` makes it a long search.
#[test]
fn no_combination_of_forms_hides_the_marker() {
    let (forms, trial) = (Forms::new(), Trial::new());
    let count = env::var("SHX_TEST_SCRIPTS").map_or(4000, |count| count.parse().unwrap());
    let rng = &mut Rng::with_seed(count as u64);
    let scripts = iter::repeat_with(|| {
        let depth = rng.usize(1..=3);
        let mut script = forms.command(rng, depth);
        (0..rng.usize(..4)).for_each(|_| slip(&mut script, rng));
        script
    });
    let allowed = scripts.take(count).filter(|script| trial.check(script)).count();
    println!("{allowed} of {count} scripts were allowed, and bash ran the marker in none");
    assert!(allowed > count / 100, "too few scripts were allowed to prove anything");
}
