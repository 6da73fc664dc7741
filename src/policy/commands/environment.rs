//! What variables mean to bash and to programs.

use super::listed;
use crate::policy::analysis::Shape;

/// These choose among a program's own behaviours, and name no code, file or host.
const HARMLESS: &str = "_ APP_ENV CARGO_INCREMENTAL CARGO_TERM_COLOR CGO_ENABLED CI CLICOLOR \
    CLICOLOR_FORCE COLORTERM COLUMNS DEBUG FLASK_DEBUG FLASK_ENV FORCE_COLOR GIT_TERMINAL_PROMPT \
    GO111MODULE GOARCH GOEXPERIMENT GOMAXPROCS GOOS LINES LOG_LEVEL MIX_ENV NODE_ENV \
    NODE_NO_WARNINGS NO_COLOR PORT PYTHONDONTWRITEBYTECODE PYTHONFAULTHANDLER PYTHONHASHSEED \
    PYTHONUNBUFFERED PYTHONUTF8 RACK_ENV RAILS_ENV RUST_BACKTRACE RUST_LIB_BACKTRACE RUST_LOG \
    RUST_TEST_THREADS TERM TZ VERBOSE";

/// The shell heeds these even if they are not exported, or they name code for a program to load.
const SENSITIVE: &str = "CDPATH DIRSTACK EDITOR EXECIGNORE FCEDIT FUNCNEST GCONV_PATH GLOBIGNORE \
    HOME IFS LANG NODE_OPTIONS NODE_PATH OLDPWD PAGER PATH PERL5LIB PERL5OPT POSIXLY_CORRECT PWD \
    RUBYLIB RUBYOPT SHELL TEXTDOMAIN TEXTDOMAINDIR VISUAL ZDOTDIR";

const SENSITIVE_PREFIXES: [&str; 8] =
    ["COMP_", "DYLD_", "GIT_", "HIST", "LC_", "LD_", "PYTHON", "SHX_"];

const EVALUATED: &str = "ENV EUID HISTCMD MAILCHECK OPTIND PROMPT_COMMAND PS0 PS1 PS2 PS4 RANDOM \
    SECONDS SHELLOPTS SRANDOM UID";

const NUMBERS: &str = "? # $ ! BASHPID EPOCHSECONDS EUID LINENO OPTIND PIPESTATUS PPID RANDOM \
    SECONDS SRANDOM UID";

/// Bash fills these with text from the script.
const FROM_THE_SCRIPT: &str = "_ @ * - COPROC FUNCNAME MAPFILE OPTARG REPLY";

const SECRET_WORDS: &str =
    "APIKEY CREDENTIAL CREDENTIALS KEY PASSPHRASE PASSWD PASSWORD SECRET TOKEN";

/// Whether setting it leaves the meaning of every command as it is.
pub fn is_harmless(name: &str, value: Option<&str>) -> bool {
    match (name, value) {
        ("PAGER" | "GIT_PAGER", Some("" | "cat")) => true,
        // In some other encodings a backslash can be half of a character.
        (_, Some(locale)) if name == "LANG" || name.starts_with("LC_") => {
            let language = locale.trim_end_matches(".UTF-8").trim_end_matches(".utf8");
            matches!(locale, "C" | "POSIX")
                || language != locale && !language.contains(['/', '.', '@'])
        }
        _ => listed(HARMLESS, name),
    }
}

/// Whether it can decide which code runs.
pub fn is_sensitive(name: &str) -> bool {
    is_evaluated(name)
        || listed(SENSITIVE, name)
        || SENSITIVE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether bash runs what it holds, or evaluates it as arithmetic.
pub fn is_evaluated(name: &str) -> bool {
    listed(EVALUATED, name) || name.starts_with("BASH")
}

pub fn is_secret(name: &str) -> bool {
    name != "KEY" && name.split('_').any(|word| listed(SECRET_WORDS, word))
}

/// What a variable that bash itself sets may hold.
pub fn shape_in_bash(name: &str) -> Option<Shape> {
    if listed(NUMBERS, name) {
        Some(Shape::Number)
    } else if listed(FROM_THE_SCRIPT, name)
        || name.starts_with("BASH")
        || name.starts_with(|c: char| c.is_ascii_digit())
    {
        Some(Shape::Anything)
    } else if listed("DIRSTACK IFS OLDPWD PWD", name) {
        Some(Shape::Operand)
    } else {
        listed("HOSTNAME HOSTTYPE MACHTYPE OSTYPE TERM", name).then_some(Shape::Plain)
    }
}
