//! `shx show`.

use std::collections::HashMap;

use serde::Serialize;
use shx::client::Client;
use shx::inspect::Process;
use shx::job::{Command, JobInfo, JobRef, Port, RestartWhen, Spec, Streams};
use shx::protocol::Detail;
use shx::units::{Size, brief};

use crate::console;
use crate::error::Result;
use crate::render::table::{self, Cell};
use crate::render::{self, DIM};

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "JOB")]
    job: JobRef,
    /// Print the job object, with its processes as `tree`
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct WithTree<'a> {
    #[serde(flatten)]
    job: &'a JobInfo,
    tree: &'a [Process],
}

pub fn run(options: Options) -> Result {
    let Detail { job, spec, tree } = Client::from_env()?.show(options.job)?;
    if options.json {
        console::print_json(&WithTree { job: &job, tree: &tree })?;
        return Ok(0);
    }
    let rows = facts(&job, &spec)
        .into_iter()
        .filter_map(|(label, value)| Some([Cell::styled(label, DIM), Cell::new(value?)]));
    let mut text = table::render(None, &rows.collect::<Vec<_>>());
    if !tree.is_empty() {
        text = format!("{text}\n{}", processes(&tree));
    }
    console::write(text.as_bytes())?;
    Ok(0)
}

fn facts(job: &JobInfo, spec: &Spec) -> Vec<(&'static str, Option<String>)> {
    let some = |text: String| Some(text).filter(|text| !text.is_empty());
    let kind = match job.streams {
        Streams::Merged => "stdout and stderr merged",
        Streams::Split => "stdout and stderr apart",
        Streams::Terminal => "on a terminal",
    };
    let dropped = if job.dropped_bytes > 0 {
        format!(", {} of it dropped", Size(job.dropped_bytes))
    } else {
        String::new()
    };
    let mut facts = vec![
        ("job", Some(job.id.to_string())),
        ("name", job.name.as_ref().map(ToString::to_string)),
        ("description", job.description.clone()),
        ("command", Some(job.command.clone())),
        (
            "shell",
            if let Command::Script { shell, .. } = &spec.command {
                some(shell.lossy().into_owned())
            } else {
                None
            },
        ),
        ("directory", some(job.cwd.clone())),
        ("project", some(job.project.clone()).filter(|project| *project != job.cwd)),
        (
            "state",
            Some(format!(
                "{}, in the {}",
                render::state(job),
                if job.background { "background" } else { "foreground" }
            )),
        ),
        ("approval", job.approval.clone()),
        ("pid", job.pid.map(|pid| pid.to_string())),
        ("started", job.started_at.map(|at| at.to_string())),
        ("ended", job.ended_at.map(|at| at.to_string())),
        ("run time", render::run_time(job).map(brief)),
        ("deadline", spec.deadline.map(brief)),
        ("ready when", readiness(spec)),
        ("after", some(spec.after.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))),
        (
            "restart",
            spec.restart.map(|restart| {
                if restart.when == RestartWhen::Always { "always" } else { "on failure" }.to_owned()
            }),
        ),
        ("restarts", (job.restarts > 0).then(|| job.restarts.to_string())),
        ("max memory", spec.max_memory.map(|bytes| Size(bytes).to_string())),
        ("listens at", render::addresses(job)),
        ("output", Some(format!("{}{dropped}, {kind}", Size(job.output_bytes)))),
        ("started by", job.agent.then(|| "an agent".to_owned())),
        ("sandboxed", job.sandboxed.then(|| "yes".to_owned())),
    ];
    facts.extend(job.notes.iter().map(|note| ("note", Some(note.clone()))));
    facts
}

fn readiness(spec: &Spec) -> Option<String> {
    let until = spec.until.as_ref()?;
    let port = until.port.map(|port| match port {
        Port::Any => "it listens on a port".to_owned(),
        Port::Number(port) => format!("it listens on port {port}"),
    });
    let output = until.output.as_ref().map(|pattern| format!("its output matches `{pattern}`"));
    let command = until
        .command
        .as_ref()
        .map(|command| format!("`{}` succeeds", shx::shell::display(command, &[])));
    Some([output, port, command].into_iter().flatten().collect::<Vec<_>>().join(" and "))
}

fn processes(tree: &[Process]) -> String {
    const DEEPEST: usize = 16;
    let mut depths = HashMap::new();
    let row = |process: &Process| {
        let depth = depths.get(&process.parent).map_or(0, |depth| DEEPEST.min(depth + 1));
        depths.insert(process.pid, depth);
        [
            Cell::new(process.pid),
            Cell::new(format!("{:.0}%", process.cpu_percent)),
            Cell::new(Size(process.memory_bytes)),
            Cell::new(format!("{}{}", "  ".repeat(depth), process.command)),
        ]
    };
    table::render(
        Some(["PID", "CPU", "MEMORY", "COMMAND"]),
        &tree.iter().map(row).collect::<Vec<_>>(),
    )
}
