//! git, whose subcommand comes after options of its own.

use super::options::Options;
use super::read_only::Reading;
use super::{listed, program};
use crate::policy::analysis::Arg;
use crate::policy::files::{self, Reach};

const VALUED_GLOBALS: &str =
    "-C -c --attr-source --config-env --git-dir --namespace --super-prefix --work-tree";

/// These change nothing, whatever their operands.
const LOOKS: &str = "annotate blame cat-file check-attr check-ignore cherry count-objects describe \
    diff diff-files diff-index diff-tree for-each-ref grep log ls-files ls-tree merge-base name-rev \
    range-diff rev-list rev-parse shortlog show show-branch show-ref status version whatchanged";

/// These show names and never contents.
const SHOWS_NO_FILES: &str = "check-attr check-ignore ls-files ls-tree rev-parse status";

const UNSAFE_OPTIONS: &str = "--ext-diff --help --open-files-in-pager --output";

const FILTERS: &str = "--contains --format --merged --no-contains --no-merged --points-at --sort";

/// The subcommand and all after it; `None` if this is not git.
pub fn subcommand(words: &[Arg]) -> Option<&[Arg]> {
    (program(words) == "git").then(|| split(&words[1..]).1)
}

fn split(args: &[Arg]) -> (&[Arg], &[Arg]) {
    let mut end = 0;
    while let Some(arg) = args.get(end).filter(|arg| arg.text.starts_with('-')) {
        end += 1 + usize::from(listed(VALUED_GLOBALS, &arg.text));
    }
    args.split_at(end.min(args.len()))
}

/// Why no rule can tell which subcommand this is.
pub fn doubt(words: &[Arg]) -> Option<&'static str> {
    subcommand(words)?;
    let (globals, _) = split(&words[1..]);
    if globals.iter().any(|arg| arg.text.to_ascii_lowercase().contains("alias.")) {
        return Some("it defines an alias, which can stand for any command");
    }
    let shifts = |arg: &Arg| arg.many && arg.may_be_option();
    globals.iter().any(shifts).then_some("its subcommand may come from an expansion")
}

pub(super) fn reading(args: &[Arg]) -> Option<Reading> {
    let (globals, rest) = split(args);
    let globals = Options::leading(globals, "-C");
    if !globals.has_only(&["-C -P --no-optional-locks --no-pager --version"]) {
        return None;
    }
    let Some((name, args)) = rest.split_first() else { return Some(Reading::NOTHING) };
    let name = name.known()?;
    if !listed(LOOKS, name) {
        return only_lists(name, args).then_some(Reading::NOTHING);
    }
    let is_grep = name == "grep";
    let options = Options::anywhere(
        args,
        if is_grep { "-A -B -C -e -f -m" } else { "-G -I -L -O -S -l -n -x -X" },
    );
    if options.unclear || options.has(UNSAFE_OPTIONS) || is_grep && options.has("-O") {
        return None;
    }
    if listed(SHOWS_NO_FILES, name) {
        return Some(Reading::NOTHING);
    }
    let untracked = options.has("--no-index --untracked");
    let mut directories = globals.values("-C").map(|directory| directory.text.as_str());
    let directory = directories.next().unwrap_or(".");
    // It is copied into each path below.
    if directories.next().is_some() || directory.len() > 255 {
        return None;
    }
    let here = untracked.then(|| Arg::literal("."));
    let operands =
        options.operands.iter().copied().skip(usize::from(is_grep && !options.has("-e -f")));
    let named = operands.chain(options.values("-f -L --contents")).chain(here.as_ref());
    // As in `git show HEAD:.env`.
    let path = |arg: &Arg| {
        let text = files::join(directory, arg.text.rsplit(':').next().unwrap_or_default());
        Arg { text, ..arg.clone() }
    };
    let reach = if untracked { Reach::Tree(Vec::new()) } else { Reach::File };
    Some(Reading { files: named.map(path).collect(), reach })
}

/// For the subcommands that list in one form and change things in another.
fn only_lists(name: &str, args: &[Arg]) -> bool {
    let options = Options::anywhere(args, FILTERS);
    let operands: Vec<&str> = options.operands.iter().map(|arg| arg.text.as_str()).collect();
    let lists = operands.is_empty() || options.has("-l --list");
    let is_safe = !options.unclear && !options.has(UNSAFE_OPTIONS);
    let action = args.first().map_or("", |arg| arg.text.as_str());
    match name {
        "branch" => {
            let flags =
                "-a -l -r -v --all --color --list --no-color --remotes --show-current --verbose";
            lists && options.has_only(&[flags, FILTERS])
        }
        "tag" => lists && options.has_only(&["-l -n --list", FILTERS]),
        "remote" => {
            options.has_only(&["-v --verbose"]) && matches!(operands[..], [] | ["get-url", _])
        }
        "stash" => is_safe && listed("list show", action),
        "reflog" => is_safe && (operands.is_empty() || action == "show"),
        "worktree" => is_safe && action == "list",
        "submodule" => is_safe && action == "status",
        "symbolic-ref" => options.has_only(&["-q --short"]) && operands == ["HEAD"],
        "config" => {
            let flags = "-l --get --get-all --get-regexp --global --list --local --show-origin";
            let gets =
                options.has("-l --get --get-all --get-regexp --list") && action.starts_with('-');
            options.has_only(&[flags])
                && !options.operands.iter().any(|arg| arg.many)
                && match operands[..] {
                    [] => gets,
                    [key] => options.operands[0].known().is_some() && (gets || key.contains('.')),
                    ["get", _] => action == "get",
                    _ => false,
                }
        }
        _ => false,
    }
}
