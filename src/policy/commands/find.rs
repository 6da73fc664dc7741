//! find, whose expression can write files and run commands.

use std::ops::Range;

use super::listed;
use super::wrappers::{Inner, Passage, UNCLEAR, Wrapping, fill};
use crate::policy::analysis::{Arg, Shape};
use crate::policy::syntax::UNKNOWN;

const RUNS: &str = "-exec -execdir -ok -okdir";
const WRITES: &str = "-delete -fls -fprint -fprint0 -fprintf";

/// The argument after one of these is only a value.
const TESTS: &str = "-iname -ipath -iregex -maxdepth -mindepth -mmin -mtime -name -newer -path \
    -regex -size -type -user -wholename";

/// Where the commands are among the words.
fn commands(words: &[Arg]) -> Vec<Range<usize>> {
    let ends = |&end: &usize| {
        words[end].text == ";" || words[end].text == "+" && words[end - 1].text == "{}"
    };
    let mut commands = Vec::new();
    let mut index = 1;
    while index < words.len() {
        if listed(RUNS, &words[index].text) {
            let end = (index + 1..words.len()).find(ends).unwrap_or(words.len());
            commands.push(index + 1..end);
            index = end;
        }
        index += 1;
    }
    commands
}

/// Whether an expansion at `index` could be a part of the expression, such as `-delete`.
fn may_act(words: &[Arg], index: usize) -> bool {
    let may_take_value =
        |word: &Arg| word.may_be_option() && !listed("-a -and -not -o -or -prune", &word.text);
    let is_value = matches!(&words[..index], [.., before, test] if listed(TESTS, &test.text) && !may_take_value(before));
    let word = &words[index];
    word.known().is_none() && word.may_be_option() && (word.many || !is_value)
}

/// The commands that it runs are judged by themselves.
pub(super) fn only_looks(words: &[Arg]) -> bool {
    let acts = |index: usize| listed(WRITES, &words[index].text) || may_act(words, index);
    !(1..words.len()).any(acts)
}

pub(super) fn unwrap(words: &[Arg]) -> Option<Wrapping> {
    let mut wrapping = Wrapping::new(Passage::Guarded, Vec::new());
    // An expansion may bring an `-exec` of its own, if it splits or something later can end it.
    let may_end = |word: &Arg| word.known().is_none_or(|text| listed("; +", text));
    let last_end = words.iter().rposition(may_end).unwrap_or(0);
    let mut is_unclear = words.iter().enumerate().any(|(index, word)| {
        word.text.contains(UNKNOWN) && may_act(words, index) && (word.many || index + 1 < last_end)
    });
    for range in commands(words).into_iter().filter(|range| !range.is_empty()) {
        let command = &words[range.clone()];
        // The first `-exec` may have been a value, or an expansion may be the `;` that ends it.
        is_unclear |= command.iter().any(|word| listed(RUNS, &word.text));
        let mut command: Vec<Arg> =
            command.iter().map(|word| fill(word, "{}", Shape::Operand)).collect();
        if let (Some(last), Some("+")) =
            (command.last_mut(), words.get(range.end).and_then(Arg::known))
        {
            last.many = true;
        }
        wrapping.inner.push(Inner::Command(range.start, command));
    }
    wrapping.doubt = is_unclear.then_some(UNCLEAR);
    (is_unclear || !wrapping.inner.is_empty()).then_some(wrapping)
}
