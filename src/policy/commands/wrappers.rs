//! Commands that run other commands.

use std::path::Path;

use super::options::Options;
use super::{line, listed, program};
use crate::policy::analysis::{Arg, Dialect, Shape, Variable};
use crate::policy::pattern::HOLES;
use crate::policy::syntax::UNKNOWN;

/// What must be allowed for a wrapper to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passage {
    /// Only what it runs, since it cannot change that command's meaning.
    Transparent,
    /// Both itself and what it runs.
    Guarded,
    /// Only itself, as a project's tool runner. Deny rules still see what it runs.
    Runner,
}

pub struct Wrapping {
    pub passage: Passage,
    pub inner: Vec<Inner>,
    pub variables: Vec<Variable>,
    pub directory: Option<Arg>,
    pub doubt: Option<&'static str>,
}

pub enum Inner {
    /// The words, which are never empty, and where they start among the wrapper's.
    Command(usize, Vec<Arg>),
    /// A script for a new shell, or with no dialect for this one.
    Script(Arg, Option<Dialect>),
}

use Passage::{Guarded, Runner, Transparent};

/// A wrapper of the form `NAME [SUBCOMMAND] [OPTION...] [OPERAND...] COMMAND...`.
struct Prefix {
    names: &'static str,
    subcommands: &'static str,
    passage: Passage,
    flags: &'static str,
    valued: &'static str,
    operands: usize,
}

const fn prefix(
    passage: Passage,
    names: &'static str,
    flags: &'static str,
    valued: &'static str,
) -> Prefix {
    Prefix { names, subcommands: "", passage, flags, valued, operands: 0 }
}

const RUNNER_VALUED: &str = "-C -c -n -p -w --directory --env-file --extra --filter --from --group \
    --package --project --python --with";

const PREFIXES: &[Prefix] = &[
    Prefix {
        operands: 1,
        ..prefix(
            Transparent,
            "timeout",
            "-v --foreground --preserve-status --verbose",
            "-k -s --kill-after --signal",
        )
    },
    prefix(Transparent, "builtin command exec nohup", "", ""),
    prefix(Transparent, "time", "-p", ""),
    prefix(Transparent, "nice", "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", "-n --adjustment"),
    prefix(Transparent, "stdbuf", "", "-e -i -o"),
    prefix(
        Transparent,
        "env",
        "-i --ignore-environment",
        "-C -S -u --chdir --split-string --unset",
    ),
    prefix(
        Transparent,
        "xargs",
        "-0 -i -r -t -x --no-run-if-empty --null --replace --verbose",
        "-E -I -L -P -a -d -n -s --arg-file --delimiter --max-args --max-procs",
    ),
    prefix(
        Guarded,
        "sudo doas",
        "-A -E -H -S -b -k -n --preserve-env",
        "-C -D -R -T -U -g -h -p -r -t -u --chdir --group --user",
    ),
    prefix(Guarded, "busybox coproc setsid unbuffer", "-f -w", ""),
    prefix(Guarded, "ionice", "-t", "-c -n"),
    prefix(Guarded, "strace ltrace", "-c -f -t", "-e -o -s"),
    prefix(Guarded, "watch", "-b -c -d -e -g -t -x", "-n --interval"),
    Prefix {
        operands: 1,
        ..prefix(Guarded, "chroot chrt flock taskset", "-b -c -f -i -n -r -s -x", "-E -w")
    },
    Prefix {
        subcommands: "run",
        ..prefix(
            Guarded,
            "shx",
            "-b --bg --json --no-pty --no-sandbox --pty --replace --sandbox --split",
            "-C -d -e -n -t --after --deadline --description --detach-key --env --max-memory \
             --max-output --max-restarts --mode --name --restart --shell --stdin --timeout \
             --until-cmd --until-output --until-port --workdir",
        )
    },
    prefix(Runner, "bunx npx uvx", "", RUNNER_VALUED),
    Prefix {
        subcommands: "run",
        ..prefix(Runner, "conda hatch pdm pipenv pipx poetry uv", "", RUNNER_VALUED)
    },
    Prefix { subcommands: "dlx exec", ..prefix(Runner, "bundle npm pnpm yarn", "", RUNNER_VALUED) },
];

pub const SHELLS: &str = "ash bash dash fish ksh mksh sh zsh";

/// Options with which an otherwise transparent wrapper changes what its command means.
const MEDDLING: &str = "-S -a -u --arg-file --split-string --unset";

pub(super) const UNCLEAR: &str = "it is unclear which command it runs";

pub(super) fn is_known(name: &str) -> bool {
    listed(SHELLS, name)
        || listed("eval trap", name)
        || PREFIXES.iter().any(|prefix| listed(prefix.names, name))
}

impl Wrapping {
    pub(super) fn new(passage: Passage, inner: Vec<Inner>) -> Self {
        Self { passage, inner, variables: Vec::new(), directory: None, doubt: None }
    }
}

/// What `words` runs, given its here-document; `None` if it is no wrapper.
pub fn unwrap(words: &[Arg], input: Option<&Arg>) -> Option<Wrapping> {
    let args = &words[1..];
    let here = |script| Wrapping::new(Transparent, vec![Inner::Script(script, None)]);
    let mut wrapping = match program(words) {
        "eval" => here(joined(Options::leading(args, "").operands)),
        "trap" => match Options::leading(args, "").operands[..] {
            [action, ..] if action.text != "-" => here(action.clone()),
            _ => Wrapping::new(Transparent, Vec::new()),
        },
        "command" if listed("-v -V", &args.first()?.text) => return None,
        "find" => super::find::unwrap(words)?,
        "su" | "runuser" => {
            let options = Options::anywhere(args, "-c --command");
            let script = options.values("-c --command").last()?.clone();
            Wrapping::new(Guarded, vec![Inner::Script(script, Some(Dialect::Posix))])
        }
        "source" | "." if args.first()?.text.starts_with("/dev/") => reads_input(input, None),
        "source" | "." => script_file(words, 1),
        name if listed(SHELLS, name) => shell(words, input)?,
        name => prefixed(words, PREFIXES.iter().find(|prefix| listed(prefix.names, name))?)?,
    };
    // `./timeout` could be anything.
    if wrapping.passage == Transparent && words[0].text.contains('/') {
        wrapping.passage = Guarded;
    }
    Some(wrapping)
}

fn joined(words: Vec<&Arg>) -> Arg {
    let words: Vec<Arg> = words.into_iter().cloned().collect();
    Arg {
        text: line(&words),
        source: super::written(&words),
        ..Arg::unknown(Shape::Anything, false)
    }
}

fn prefixed(words: &[Arg], prefix: &Prefix) -> Option<Wrapping> {
    let name = program(words);
    let skip = 1 + usize::from(!prefix.subcommands.is_empty());
    if skip == 2 && !listed(prefix.subcommands, &words.get(1)?.text) {
        return None;
    }
    let options = Options::leading(&words[skip..], prefix.valued);
    let mut wrapping = Wrapping::new(prefix.passage, Vec::new());
    // What follows `coproc` may be any kind of command, not only words.
    let is_clear = name != "coproc"
        && options.has_only(&[prefix.flags, prefix.valued])
        && !(name == "env" && options.has("-S --split-string"));
    wrapping.doubt = (!is_clear && prefix.passage != Runner).then_some(UNCLEAR);
    if prefix.passage == Transparent
        && (options.has(MEDDLING) || name == "env" && options.has("-i --ignore-environment"))
    {
        wrapping.passage = Guarded;
    }
    let mut start = words.len() - options.operands.len() + prefix.operands;
    if listed("env sudo shx", name) {
        start +=
            usize::from(name == "env" && words.get(start).is_some_and(|word| word.text == "-"));
        wrapping.directory = options.values("-C -D --chdir --workdir").last().cloned();
        let leading: Vec<Variable> = words.iter().skip(start).map_while(variable).collect();
        // One word is a script for shx, even if it starts like an assignment.
        if name != "shx" || start + 1 < words.len() {
            start += leading.len();
            wrapping.variables = leading;
        }
        wrapping.variables.extend(options.values("-e --env").filter_map(variable));
        if words[..start.min(words.len())].iter().any(|word| word.many || word.text == "-") {
            wrapping.doubt = Some(UNCLEAR);
        }
    }
    let command = words.get(start..).unwrap_or_default();
    let dialect = match name {
        "shx" => options
            .values("--shell")
            .last()
            .map_or(Dialect::Bash, |shell| Dialect::of(Path::new(&shell.text))),
        _ => Dialect::Posix,
    };
    let script = |text: &Arg| Inner::Script(text.clone(), Some(dialect));
    wrapping.inner.extend(match (name, command) {
        ("env", _) if options.has("-S --split-string") => {
            Some(script(&joined(options.values("-S --split-string").chain(command).collect())))
        }
        // With only redirections it runs nothing, and alone `xargs` runs `echo`.
        ("exec" | "xargs", []) => None,
        (_, []) => return wrapping.doubt.filter(|_| options.unclear).map(|_| wrapping),
        ("shx", [text]) => Some(script(text)),
        ("flock", [flag, text]) if listed("-c --command", &flag.text) => Some(script(text)),
        ("watch", _) if !options.has("-x") => Some(script(&joined(command.iter().collect()))),
        ("xargs", _) => Some(Inner::Command(start, with_input(command, &options))),
        _ => Some(Inner::Command(start, command.to_vec())),
    });
    wrapping.inner.extend(options.values("--until-cmd").map(script));
    Some(wrapping)
}

/// To env(1), any word with an `=` sets a variable.
fn variable(word: &Arg) -> Option<Variable> {
    let name = word.text.split_once('=')?.0;
    let is_known = !name.contains(HOLES);
    is_known.then(|| Variable::new(name, word.tail(name.len() + 1)))
}

/// The command that xargs makes of its input.
fn with_input(command: &[Arg], options: &Options) -> Vec<Arg> {
    let mut words = command.to_vec();
    let default = Arg::literal("{}");
    let given = options.values("-I --replace").last();
    for mark in given.into_iter().chain(options.has("-i --replace").then_some(&default)) {
        // An unknown mark could be anywhere.
        words = words
            .iter()
            .map(|word| fill(word, mark.known().unwrap_or(&word.text), Shape::Anything))
            .collect();
    }
    // `-L` and `-n` cancel an earlier `-I`.
    if !options.has("-I -i --replace") || options.has("-L -n --max-args") {
        words.push(Arg::unknown(Shape::Anything, true));
    }
    words
}

/// `word` with unknown text, of this shape, in place of each `mark`.
pub(super) fn fill(word: &Arg, mark: &str, shape: Shape) -> Arg {
    if mark.is_empty() || !word.text.contains(mark) {
        return word.clone();
    }
    let shape = if word.text.starts_with(mark) { shape } else { Shape::Operand };
    let text = word.text.replace(mark, &UNKNOWN.to_string());
    Arg { text, shape: shape.max(word.shape), ..word.clone() }
}

fn shell(words: &[Arg], input: Option<&Arg>) -> Option<Wrapping> {
    let dialect = Some(Dialect::of(Path::new(&words[0].text)));
    let (mut letters, mut is_plain) = (String::new(), true);
    let mut args = words[1..].iter().peekable();
    while let Some(option) = args.next_if(|arg| arg.text.starts_with(['-', '+'])) {
        match option.text.as_str() {
            "-" | "--" => break,
            "--noprofile" | "--norc" => {}
            "--help" | "--version" => return None,
            "--login" => letters.push('l'),
            "--init-file" | "--rcfile" => is_plain = args.next().is_none(),
            long if long.starts_with("--") => is_plain = false,
            short => {
                letters.push_str(&short[1..]);
                for _ in short.matches(['o', 'O']) {
                    is_plain &= args
                        .next()
                        .is_some_and(|name| listed("errexit nounset pipefail xtrace", &name.text));
                }
            }
        }
    }
    is_plain &= letters.chars().all(|letter| "celnosuvx".contains(letter));
    let mut wrapping = match args.next() {
        Some(script) if letters.contains('c') => {
            // A login shell first reads a profile, which may redefine any command.
            let passage = if letters.contains('l') { Guarded } else { Transparent };
            Wrapping::new(passage, vec![Inner::Script(script.clone(), dialect)])
        }
        // An expansion that comes to nothing lets the next word be an option.
        Some(file) if file.known().is_none() && (file.many || file.may_be_option()) => {
            is_plain = false;
            Wrapping::new(Guarded, Vec::new())
        }
        Some(file) if !letters.contains('s') && !file.text.starts_with("/dev/") => {
            let start = words.len() - args.len() - 1;
            is_plain = words[..start].iter().all(|word| word.known().is_some());
            script_file(words, start)
        }
        _ => reads_input(input, dialect),
    };
    wrapping.doubt = wrapping.doubt.or((!is_plain).then_some(UNCLEAR));
    Some(wrapping)
}

/// So that a deny rule for `./deploy.sh` also catches `bash ./deploy.sh`.
fn script_file(words: &[Arg], start: usize) -> Wrapping {
    let command = words[start].known().map(|_| Inner::Command(start, words[start..].to_vec()));
    Wrapping::new(Runner, command.into_iter().collect())
}

/// Even a here-document is in doubt, since its commands can read the rest of it before the shell.
fn reads_input(input: Option<&Arg>, dialect: Option<Dialect>) -> Wrapping {
    let inner = Vec::from_iter(input.map(|script| Inner::Script(script.clone(), dialect)));
    Wrapping { doubt: Some("it runs whatever its input holds"), ..Wrapping::new(Guarded, inner) }
}
