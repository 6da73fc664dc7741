//! Shell completion. The script only calls back into this binary, so it never goes out of date.

use clap::{Arg, Command, ValueEnum};
use clap_complete::engine::{ArgValueCandidates, CompletionCandidate};
use clap_complete::env::{self, CompleteEnv, EnvCompleter};
use shx::client::{self, Client};
use shx::job::JobInfo;
use shx::protocol::{Request, Scope};
use shx::text::escape;

use crate::render;

/// Set, to the shell's name, when the script calls back.
const VARIABLE: &str = "SHX_COMPLETE";

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    #[value(alias = "pwsh")]
    Powershell,
}

pub fn script(shell: Shell) -> Vec<u8> {
    let shell: &dyn EnvCompleter = match shell {
        Shell::Bash => &env::Bash,
        Shell::Zsh => &env::Zsh,
        Shell::Fish => &env::Fish,
        Shell::Powershell => &env::Powershell,
    };
    let mut script = Vec::new();
    shell.write_registration(VARIABLE, "shx", "shx", "shx", &mut script).expect("a Vec takes all");
    script
}

/// Answers a shell that is asking for completions, and exits.
pub fn complete_if_asked() {
    // `complete` asks for the current directory first, a system call on every command's path.
    if std::env::var_os(VARIABLE).is_some() {
        let command = || super::definition().mut_subcommands(offer_jobs);
        CompleteEnv::with_factory(command).var(VARIABLE).complete();
    }
}

/// Has each JOB of a command offer the jobs that the command can act on.
fn offer_jobs(command: Command) -> Command {
    let suits: fn(&JobInfo) -> bool = match command.get_name() {
        "kill" => |job| !job.has_ended() || job.processes > 0,
        "attach" | "send" => |job| !job.has_ended(),
        "rm" => |job| job.has_ended() && job.processes == 0,
        "approve" | "reject" => |job| job.approval.is_some(),
        _ => |_| true,
    };
    command.mut_args(|argument: Arg| match argument.get_value_names() {
        Some([name]) if name == "JOB" => {
            argument.add(ArgValueCandidates::new(move || candidates(suits).unwrap_or_default()))
        }
        _ => argument,
    })
}

/// The names of this project's jobs, then all ids, newest first. A key press starts no supervisor.
fn candidates(suits: fn(&JobInfo) -> bool) -> client::Result<Vec<CompletionCandidate>> {
    let mut client = Client::from_env()?;
    if !client.connect_if_running()? {
        return Ok(Vec::new());
    }
    let mut jobs = client.jobs(&Request::List(Scope::Recent))?;
    jobs.retain(suits);
    jobs.reverse();
    let offer = |word: String, job: &JobInfo| {
        let about = format!("{}: {:.60}", job.state, escape(&render::purpose(job)));
        CompletionCandidate::new(word).help(Some(about.into()))
    };
    let here = client.caller.project.lossy();
    let mut names = std::collections::HashSet::new();
    let named = jobs.iter().filter(|job| job.project == here).filter_map(|job| {
        let name = job.name.as_ref().filter(|name| names.insert(name.as_str()))?;
        Some(offer(name.to_string(), job))
    });
    Ok(named.chain(jobs.iter().map(|job| offer(job.id.to_string(), job))).collect())
}
