//! Commands that only look, judged by their arguments.

use super::options::Options;
use super::{environment, filters, find, git, listed};
use crate::policy::analysis::Arg;
use crate::policy::files::Reach;

/// The files whose contents a read-only command may show.
pub struct Reading {
    pub files: Vec<Arg>,
    pub reach: Reach,
}

impl Reading {
    pub const NOTHING: Self = Self { files: Vec::new(), reach: Reach::File };
}

struct Tool {
    names: &'static str,
    /// Options that take a value.
    valued: &'static str,
    /// Options that write, run something, or read files that the arguments do not name.
    unsafe_options: &'static str,
    /// Whether it can show what is in a file.
    shows_files: bool,
    /// If its first operand is a pattern or a program, the options that supply that instead.
    pattern_options: Option<&'static str>,
    /// One more would be an output file, or a setting.
    max_operands: Option<usize>,
}

const LOOKS: Tool = Tool {
    names: "",
    valued: "",
    unsafe_options: "",
    shows_files: false,
    pattern_options: None,
    max_operands: None,
};
const SHOWS: Tool = Tool { shows_files: true, ..LOOKS };

const TOOLS: &[Tool] = &[
    Tool {
        names: "arch basename cksum df dirname du echo expr false free getconf groups id locale ls \
            lscpu md5sum nproc pgrep pidof ps pwd readlink realpath seq sha1sum sha256sum sha512sum \
            shasum sleep stat tr true tty type uname uptime wc whereis which who whoami printenv",
        ..LOOKS
    },
    Tool {
        names: "base32 base64 cat cmp column comm cut diff expand fmt fold head hexdump join nl od \
            paste rev strings tac tail unexpand zcat",
        ..SHOWS
    },
    Tool {
        names: "grep egrep fgrep",
        valued: "-A -B -C -D -d -e -f -m --exclude --exclude-dir --file --include --regexp",
        pattern_options: Some("-e -f --regexp --file"),
        ..SHOWS
    },
    Tool {
        names: "rg",
        valued: "-A -B -C -E -M -T -d -e -f -g -j -m -r -t --file --glob --iglob --max-count \
            --max-depth --regexp --replace --sort --type --type-not",
        unsafe_options: "--pre --hostname-bin",
        pattern_options: Some("-e -f --regexp --file"),
        ..SHOWS
    },
    Tool {
        names: "sed",
        valued: "-e -f -l --expression --file",
        unsafe_options: "-f -i -I --file --in-place",
        pattern_options: Some("-e --expression"),
        ..SHOWS
    },
    Tool { names: "awk gawk mawk", valued: "-F -v", pattern_options: Some(""), ..SHOWS },
    Tool { names: "jq", pattern_options: Some("-f --from-file"), ..SHOWS },
    Tool {
        names: "sort",
        valued: "-k -o -S -t -T",
        unsafe_options: "-o -T --compress-program --files0-from --output --temporary-directory",
        ..SHOWS
    },
    Tool { names: "uniq", valued: "-f -s -w", max_operands: Some(1), ..SHOWS },
    Tool { names: "xxd", ..SHOWS },
    Tool {
        names: "tee hostname",
        unsafe_options: "-F -b --file --boot",
        max_operands: Some(0),
        ..LOOKS
    },
    Tool { names: "date", valued: "-d -r --date", unsafe_options: "-f -s --file --set", ..LOOKS },
    Tool { names: "file", unsafe_options: "-C -f --compile --files-from", ..LOOKS },
    // Its options take their values from later arguments, even in the middle of a cluster.
    Tool { names: "tree", unsafe_options: "-o -R", ..LOOKS },
    Tool {
        names: "fd fdfind",
        valued: "-E -S -c -d -e -j -o -t",
        unsafe_options: "-x -X --exec --exec-batch",
        ..LOOKS
    },
];

fn tool(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| listed(tool.names, name))
}

pub(super) fn is_known(name: &str) -> bool {
    tool(name).is_some() || listed("command find git", name)
}

/// What the command reads; `None` unless it is sure to change nothing.
pub fn reading(words: &[Arg]) -> Option<Reading> {
    let (name, args) = (words[0].known()?, &words[1..]);
    match name {
        "git" => return git::reading(args),
        "find" => return find::only_looks(words).then_some(Reading::NOTHING),
        "command" => return listed("-v -V", &args.first()?.text).then_some(Reading::NOTHING),
        "xxd" if !has_no_output(args) => return None,
        // As in `ps auxe`, which prints environments.
        "ps" if args
            .first()
            .is_some_and(|first| !first.text.starts_with('-') && first.text.contains('e')) =>
        {
            return None;
        }
        _ => {}
    }
    let tool = tool(name)?;
    let options = Options::anywhere(args, tool.valued);
    let operands = options.operands.as_slice();
    let too_many = |max| operands.len() > max || operands.iter().any(|operand| operand.many);
    let is_picky = !tool.unsafe_options.is_empty() || tool.max_operands.is_some();
    if is_picky && options.unclear
        || options.has(tool.unsafe_options)
        || tool.max_operands.is_some_and(too_many)
    {
        return None;
    }
    let (patterns, files) = match tool.pattern_options {
        Some(others)
            if !options.has(others) && operands.first().is_some_and(|first| !first.many) =>
        {
            operands.split_at(1)
        }
        _ => (&[][..], operands),
    };
    if !has_safe_operands(name, &options, patterns) {
        return None;
    }
    if !tool.shows_files {
        return Some(Reading::NOTHING);
    }
    let reach = reach(name, &options);
    let is_pattern =
        |flag| listed("-e -g --exclude --exclude-dir --glob --iglob --include --regexp", flag);
    let values =
        options.all_values().filter(|&(flag, _)| !is_pattern(flag)).map(|(_, value)| value);
    let here = (files.is_empty() && reach != Reach::File).then(|| Arg::literal("."));
    Some(Reading {
        files: files.iter().copied().chain(values).cloned().chain(here).collect(),
        reach,
    })
}

fn has_safe_operands(name: &str, options: &Options, programs: &[&Arg]) -> bool {
    let all = |programs: &[&Arg], is_safe: fn(&str) -> bool| {
        !programs.is_empty() && programs.iter().all(|program| program.known().is_some_and(is_safe))
    };
    match name {
        "sed" => {
            let given = programs.iter().copied().chain(options.values("-e --expression"));
            // An abbreviated `--expression` would leave its value among the operands.
            options.has_only(&["-E -e -n -r -s -u -z --expression --quiet --regexp-extended"])
                && all(&given.collect::<Vec<_>>(), filters::sed_only_prints)
        }
        "awk" | "gawk" | "mawk" => {
            // To gawk, /inet/... is a network connection.
            options.has_only(&["-F -v"])
                && all(programs, filters::awk_only_prints)
                && !options.operands.iter().any(|operand| operand.text.starts_with("/inet"))
        }
        "jq" => !programs
            .iter()
            .any(|filter| filter.text.contains("$ENV") || filter.text.starts_with("env")),
        // Any other operand sets the clock.
        "date" => {
            options.operands.iter().all(|format| format.text.starts_with('+') && !format.many)
        }
        "printenv" => all(&options.operands, |name| !environment::is_secret(name)),
        _ => true,
    }
}

/// xxd does not read options as getopt does, and all after its input file is an output file.
fn has_no_output(args: &[Arg]) -> bool {
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        if listed("-c -g -l -s", &arg.text) {
            if args.next().is_some_and(|value| value.many) {
                return false;
            }
        } else if !listed("-b -e -i -p -r -u", &arg.text) {
            return !arg.many && args.next().is_none();
        }
    }
    true
}

fn reach(name: &str, options: &Options) -> Reach {
    match name {
        "rg" if options.has("--files") => Reach::File,
        "rg" if options.has("-u -. --hidden --unrestricted") => Reach::Tree(Vec::new()),
        "rg" => Reach::VisibleTree,
        "grep" | "egrep" | "fgrep"
            if options.unclear
                || options.has("-d -r -R --dereference-recursive --directories --recursive") =>
        {
            Reach::Tree(options.values("--include").map(|glob| glob.text.clone()).collect())
        }
        // Given two directories, it compares the files in them.
        "diff" => Reach::Tree(Vec::new()),
        _ => Reach::File,
    }
}
