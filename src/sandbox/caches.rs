//! The package caches that builds write to.
//!
//! They are named one by one. `~/.cache` also holds scripts that shells and editors load, and
//! `~/.cargo` holds programs on PATH and settings that name more.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs};

use super::home::Home;
use super::resolve::Resolved;

struct Tool {
    /// A job cannot create a cache itself, so a missing one is made if this program is on PATH.
    program: Option<&'static str>,
    /// Replaces `base`.
    variable: Option<&'static str>,
    /// Under the home directory.
    base: &'static str,
    /// Under `base`. Directories end in a slash, and `./` is `base` itself.
    parts: &'static [&'static str],
}

const fn tool(program: &'static str, variable: &'static str, base: &'static str) -> Tool {
    Tool { program: Some(program), variable: Some(variable), base, parts: &["./"] }
}

/// A cache that is used if it is there.
const fn optional(base: &'static str) -> Tool {
    Tool { program: None, variable: None, base, parts: &["./"] }
}

const TOOLS: &[Tool] = &[
    tool("npm", "npm_config_cache", ".npm"),
    tool("yarn", "YARN_CACHE_FOLDER", ".cache/yarn"),
    tool("yarn", "YARN_GLOBAL_FOLDER", ".yarn/berry"),
    Tool { parts: &["store/"], ..tool("pnpm", "PNPM_HOME", ".local/share/pnpm") },
    tool("bun", "BUN_INSTALL_CACHE_DIR", ".bun/install/cache"),
    tool("deno", "DENO_DIR", ".cache/deno"),
    Tool {
        parts: &["registry/", "git/", ".package-cache", ".package-cache-mutate"],
        ..tool("cargo", "CARGO_HOME", ".cargo")
    },
    tool("pip3", "PIP_CACHE_DIR", ".cache/pip"),
    tool("uv", "UV_CACHE_DIR", ".cache/uv"),
    tool("poetry", "POETRY_CACHE_DIR", ".cache/pypoetry"),
    tool("go", "GOCACHE", ".cache/go-build"),
    Tool { parts: &["pkg/"], ..tool("go", "GOPATH", "go") },
    tool("ccache", "CCACHE_DIR", ".cache/ccache"),
    tool("zig", "ZIG_GLOBAL_CACHE_DIR", ".cache/zig"),
    tool("composer", "COMPOSER_CACHE_DIR", ".cache/composer"),
    tool("dotnet", "NUGET_PACKAGES", ".nuget/packages"),
    Tool { program: Some("mvn"), ..optional(".m2/repository") },
    Tool {
        parts: &["caches/", "wrapper/", "daemon/", "native/", "notifications/", ".tmp/"],
        ..tool("gradle", "GRADLE_USER_HOME", ".gradle")
    },
    Tool { program: Some("npm"), ..optional(".cache/node-gyp") },
    Tool { program: Some("pnpm"), ..optional(".cache/pnpm") },
    optional(".cache/node/corepack"),
    optional(".cache/ms-playwright"),
    optional(".cache/golangci-lint"),
    optional(".cache/pre-commit"),
    optional(".m2/wrapper"),
];

/// Variables that name a directory for builds, with no default outside the project or the above.
const VARIABLES: &[&str] = &["CARGO_TARGET_DIR", "GOMODCACHE", "NPM_CONFIG_CACHE"];

/// The caches that exist, once those of the installed tools have been made.
pub fn find(home: &Home<'_>) -> Vec<Resolved> {
    let installed = installed(home.value("PATH").unwrap_or_default());
    let mut caches = Vec::new();
    for tool in TOOLS {
        let base = tool.variable.and_then(|name| home.variable(name));
        let base = base.unwrap_or_else(|| home.place(tool.base));
        for part in tool.parts {
            let path = base.join(part.trim_start_matches("./"));
            let mut found = home.resolve(&path);
            if found.is_none() && tool.program.is_some_and(|program| installed.contains(program)) {
                // Where this fails, the tool would fail in the same way outside.
                let _ = match part.ends_with('/') {
                    true => fs::create_dir_all(&path),
                    false => fs::File::create_new(&path).map(drop),
                };
                found = Resolved::new(&path).ok();
            }
            caches.extend(found);
        }
    }
    caches.extend(VARIABLES.iter().filter_map(|name| home.resolve(&home.variable(name)?)));
    caches
}

/// The tools on `path`. The search takes hundreds of system calls, so its result is kept a while.
fn installed(path: &OsStr) -> BTreeSet<&'static str> {
    const FRESH: Duration = Duration::from_secs(60);
    static LAST: Mutex<Option<(OsString, Instant, BTreeSet<&str>)>> = Mutex::new(None);
    let mut last = LAST.lock().expect("no holder panics");
    last.take_if(|(searched, at, _)| searched != path || at.elapsed() > FRESH);
    let (.., found) = last.get_or_insert_with(|| {
        let is_there = |name: &&str| env::split_paths(path).any(|dir| dir.join(name).exists());
        let found = TOOLS.iter().filter_map(|tool| tool.program).filter(is_there).collect();
        (path.to_owned(), Instant::now(), found)
    });
    found.clone()
}
