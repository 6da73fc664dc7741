//! What a few commands are known to print, so that `$(( $(wc -l < file) + 1 ))` needs no question.

use crate::policy::analysis::{Arg, Shape};

pub fn shape(words: &[Arg]) -> Shape {
    let is_number = |arg: &Arg| arg.shape == Shape::Number;
    if words[0].text == "seq" && words[1..].iter().all(is_number) {
        return Shape::Number;
    }
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    let no_options = |from: usize| !words[from..].iter().any(Arg::may_be_option);
    match texts[..] {
        ["wc", "-l" | "-c" | "-w" | "-m"] | ["nproc"] | ["id", "-u" | "-g"] => Shape::Number,
        ["date", "+%s" | "+%s%N"] | ["git", "rev-list", "--count", "HEAD"] => Shape::Number,
        ["git", "rev-parse", "HEAD"] | ["git", "rev-parse", "--short", "HEAD"] => Shape::Plain,
        ["git", "merge-base", ..] if no_options(2) => Shape::Plain,
        ["whoami"] => Shape::Plain,
        ["pwd"] | ["git", "rev-parse", "--show-toplevel"] => Shape::Operand,
        ["mktemp"] | ["mktemp", "-d"] => Shape::Operand,
        _ => Shape::Anything,
    }
}
