//! What auto's built-in review stops: commands that destroy work or reach far beyond the project.

use super::options::Options;
use super::wrappers::SHELLS;
use super::{git, listed, program};
use crate::policy::Decision::{self, Ask, Deny};
use crate::policy::analysis::Arg;
use crate::policy::files::Files;

pub struct Hazard {
    pub decision: Decision,
    pub why: &'static str,
}

struct Entry {
    programs: &'static str,
    /// Operands that must come one after another, each a list of alternatives.
    operands: &'static [&'static str],
    /// One of these must be given, unless there are none.
    options: &'static str,
    /// With one of these it is harmless.
    unless: &'static str,
    decision: Decision,
    why: &'static str,
}

const fn entry(
    decision: Decision,
    programs: &'static str,
    operands: &'static [&'static str],
    options: &'static str,
    why: &'static str,
) -> Entry {
    Entry { programs, operands, options, unless: "--dry-run --help", decision, why }
}

const HISTORY: &str = "it overwrites or deletes history on a remote";
const WORK: &str = "it discards work that is not committed";
const COMMITS: &str = "it can lose commits for good";
const INFRASTRUCTURE: &str = "it destroys infrastructure or stored data";
const PUBLISHES: &str = "it publishes a release, which cannot be taken back";

const ENTRIES: &[Entry] = &[
    entry(
        Deny,
        "git",
        &["push"],
        "-d -f --delete --force --force-with-lease --mirror --prune",
        HISTORY,
    ),
    entry(Deny, "git", &["reset"], "--hard", WORK),
    Entry { unless: "-n --dry-run", ..entry(Deny, "git", &["clean"], "-f --force", WORK) },
    entry(Deny, "git", &["checkout switch"], "-f --discard-changes --force", WORK),
    Entry { unless: "-S --staged", ..entry(Deny, "git", &["restore"], "", WORK) },
    entry(Deny, "git", &["restore"], "-W --worktree", WORK),
    entry(Deny, "git", &["stash", "clear drop"], "", WORK),
    entry(Deny, "git", &["worktree", "remove"], "-f --force", WORK),
    entry(Deny, "git", &["branch"], "-D", COMMITS),
    entry(Deny, "git", &["reflog", "delete expire"], "", COMMITS),
    entry(Deny, "git", &["filter-branch filter-repo prune"], "", COMMITS),
    entry(Deny, "cdk pulumi terraform terragrunt tofu", &["destroy"], "", INFRASTRUCTURE),
    entry(Deny, "kubectl", &["delete", "namespace namespaces ns"], "", INFRASTRUCTURE),
    entry(Deny, "kubectl", &["delete"], "-A --all --all-namespaces", INFRASTRUCTURE),
    entry(Deny, "aws", &["s3", "rb"], "", INFRASTRUCTURE),
    entry(Deny, "aws", &["s3", "rm"], "--recursive", INFRASTRUCTURE),
    entry(
        Deny,
        "aws",
        &["delete-db-cluster delete-db-instance delete-stack delete-table terminate-instances"],
        "",
        INFRASTRUCTURE,
    ),
    entry(Deny, "gh", &["repo", "delete"], "", INFRASTRUCTURE),
    entry(Deny, "blkdiscard dropdb mkfs mkswap wipefs", &[], "", INFRASTRUCTURE),
    entry(Deny, "halt poweroff reboot shutdown", &[], "", "it stops the machine"),
    entry(Ask, "az gcloud kubectl", &["delete"], "", INFRASTRUCTURE),
    entry(Ask, "helm", &["delete uninstall"], "", INFRASTRUCTURE),
    entry(Ask, "docker podman", &["system volume", "prune rm"], "", INFRASTRUCTURE),
    entry(Ask, "docker docker-compose podman", &["down"], "-v --volumes", INFRASTRUCTURE),
    entry(Ask, "redis-cli", &["FLUSHALL FLUSHDB flushall flushdb"], "", INFRASTRUCTURE),
    entry(
        Ask,
        "cdk pulumi terraform terragrunt tofu",
        &["apply deploy up"],
        "",
        "it changes infrastructure",
    ),
    entry(Ask, "bun cargo npm pnpm poetry uv yarn", &["publish unpublish"], "", PUBLISHES),
    entry(Ask, "gem twine", &["push upload"], "", PUBLISHES),
    entry(Ask, "doas su sudo", &[], "", "it runs as another user"),
    entry(Ask, "killall pkill", &[], "", "it kills processes by name, whoever started them"),
];

const INTERPRETERS: &str = ". eval node perl php python python3 ruby source";

pub fn is_download(words: &[Arg]) -> bool {
    listed("curl http https wget xh", program(words))
}

/// `downloaded` says that its input or its arguments come from a download.
pub fn hazard(words: &[Arg], downloaded: bool, files: &Files) -> Option<Hazard> {
    let full_name = program(words);
    let name = if full_name.starts_with("mkfs.") { "mkfs" } else { full_name };
    let args = git::subcommand(words).unwrap_or(&words[1..]);
    let options = Options::anywhere(args, "");
    let any = |test: fn(&str) -> bool| args.iter().any(|arg| test(&arg.text));
    let subcommand = args.first().map_or("", |arg| arg.text.as_str());
    let (decision, why) = match (name, subcommand) {
        _ if downloaded && runs_its_input(name, &options) => {
            (Deny, "it runs code straight from a download")
        }
        ("git", "push") if any(|text| text.starts_with(['+', ':'])) => (Deny, HISTORY),
        ("git", "checkout") if any(|text| text == "--" || text == ".") => (Deny, WORK),
        ("terraform" | "terragrunt" | "tofu", "apply")
            if any(|text| text.ends_with("-destroy")) =>
        {
            (Deny, INFRASTRUCTURE)
        }
        ("dd", _) if any(|text| text.starts_with("of=/dev/") && text != "of=/dev/null") => {
            (Deny, INFRASTRUCTURE)
        }
        ("kill", _) if args.len() > 1 && args.last()?.text == "-1" => {
            (Deny, "it kills all your processes")
        }
        ("rm" | "chmod" | "chown", _)
            if options.has(if name == "rm" { "-r -R --recursive" } else { "-R --recursive" }) =>
        {
            (Ask, options.operands.iter().find_map(|target| files.too_wide(target))?)
        }
        ("find", _) if any(|text| text == "-delete") => {
            let is_filtered = any(|text| listed("-iname -name -path -regex", text));
            let mut roots = args.iter().take_while(|arg| !arg.text.starts_with('-'));
            (
                Ask,
                roots.find_map(|root| {
                    files.too_wide(root).filter(|_| !is_filtered || root.text != ".")
                })?,
            )
        }
        _ => {
            let entry = ENTRIES.iter().find(|entry| entry.matches(name, &options))?;
            (entry.decision, entry.why)
        }
    };
    Some(Hazard { decision, why })
}

/// As opposed to a script file or a program of its own, which would take the download as data.
fn runs_its_input(name: &str, options: &Options) -> bool {
    let is_input =
        |code: &&Arg| code.known().is_none_or(|text| text == "-" || text.starts_with("/dev/"));
    (listed(SHELLS, name) || listed(INTERPRETERS, name))
        && (options.operands.first().is_none_or(is_input)
            || listed(SHELLS, name) && options.has("-s"))
}

impl Entry {
    fn matches(&self, name: &str, options: &Options) -> bool {
        let starts = |operands: &[&Arg]| {
            operands.len() >= self.operands.len()
                && self.operands.iter().zip(operands).all(|(list, arg)| listed(list, &arg.text))
        };
        // The others may have options with values before their subcommand; git's are gone by now.
        let last_start = if name == "git" { 0 } else { options.operands.len() };
        listed(self.programs, name)
            && (0..=last_start).any(|start| starts(&options.operands[start..]))
            && (self.options.is_empty() || options.has(self.options))
            && !options.has(self.unless)
    }
}
