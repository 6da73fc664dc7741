//! `shx permissions`.

mod change;
mod check;

use clap::builder::styling::{AnsiColor, Style};
use shx::client::Client;
use shx::config::Config;
use shx::job::Failure;
use shx::policy::{Audience, Decision, Policy, Rule, Sources, audit, home};
use shx::units::count;

use crate::console::{self, notice};
use crate::error::Result;
use crate::render::DIM;
use crate::render::table::{self, Cell};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the answer as one JSON value
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the rules that apply here, with their files (the default)
    List,
    /// Explain what would happen to a command, part by part; this runs nothing
    Check(check::Options),
    /// Add rules for commands that run unasked
    Allow(Addition),
    /// Add rules for commands that always need approval
    Ask(Addition),
    /// Add rules for commands that never run, for people too
    Deny(Addition),
    /// Remove rules from config.toml and the project's .shx.toml
    Remove {
        #[arg(value_name = "RULE", required = true)]
        rules: Vec<String>,
        /// Only from the project's .shx.toml
        #[arg(long)]
        project: bool,
    },
    /// Let what this project's files loosen count, as they are now
    Trust {
        /// Only these rules or sandbox paths
        #[arg(value_name = "RULE")]
        only: Vec<String>,
    },
    /// Take back all trust in this project's files
    Untrust,
    /// Show the latest decisions on agents' calls
    Log {
        /// How many
        #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
        lines: usize,
    },
}

#[derive(clap::Args)]
struct Addition {
    /// Such as 'Bash(npm run *)' or 'REPL(python)'
    #[arg(value_name = "RULE", required = true)]
    rules: Vec<Rule>,
    /// Write to the project's .shx.toml, not to config.toml
    #[arg(long)]
    project: bool,
}

pub fn run(options: Options) -> Result {
    let mut client = Client::from_env()?;
    let client = &mut client;
    match options.action.unwrap_or(Action::List) {
        Action::List => return list(client, options.json),
        Action::Check(check) => return check::run(client, check, options.json),
        Action::Log { lines } => return log(client, lines, options.json),
        Action::Allow(addition) => change::add(client, Decision::Allow, &addition)?,
        Action::Ask(addition) => change::add(client, Decision::Ask, &addition)?,
        Action::Deny(addition) => change::add(client, Decision::Deny, &addition)?,
        Action::Remove { rules, project } => change::remove(client, &rules, project)?,
        Action::Trust { only } => change::trust(client, &only)?,
        Action::Untrust => change::untrust(client)?,
    }
    if options.json { list(client, true) } else { Ok(0) }
}

fn load(client: &Client, audience: Audience) -> Result<Policy> {
    Ok(Sources::new(&client.paths).load(audience, client.caller.project.path(), &home())?)
}

fn decision_cell(decision: Decision) -> Cell {
    let colour = match decision {
        Decision::Allow => AnsiColor::Green,
        Decision::Ask => AnsiColor::Yellow,
        Decision::Deny => AnsiColor::Red,
    };
    Cell::styled(decision, Style::new().fg_color(Some(colour.into())))
}

fn warn_of_everything(rule: &str) {
    notice(format_args!(
        "warning: allowing {rule} lets an agent run anything that no deny or ask rule catches"
    ));
}

fn list(client: &Client, json: bool) -> Result {
    let policy = load(client, Audience::Agent)?;
    let mode = policy.mode(Config::load(&client.paths.config)?.permissions.mode);
    let (rules, mut untrusted) = (policy.listing(), policy.grants());
    untrusted.retain(|grant| !policy.is_trusted(grant));
    let classifier = policy.classifier().map(|classifier| &classifier.script);
    if json {
        console::print_json(
            &serde_json::json!({ "mode": mode, "classifier": classifier, "rules": rules, "untrusted": untrusted }),
        )?;
    } else {
        let rows: Vec<[Cell; 4]> = rules
            .iter()
            .map(|rule| {
                let state = if rule.in_force { "" } else { "untrusted" };
                [
                    decision_cell(rule.list),
                    Cell::new(&rule.rule),
                    Cell::new(state),
                    Cell::styled(&rule.file, DIM),
                ]
            })
            .collect();
        console::write(table::render(None, &rows).as_bytes())?;
        if rules.is_empty() {
            notice("there are no rules; add one with `shx permissions allow 'Bash(npm run *)'`");
        }
        let reviewed = classifier.map(|script| format!("; the classifier is `{script}`"));
        notice(format_args!("`shx mcp` runs in {mode} mode here{}", reviewed.unwrap_or_default()));
    }
    rules
        .iter()
        .filter(|rule| rule.allows_everything)
        .for_each(|rule| warn_of_everything(&rule.rule));
    if !untrusted.is_empty() {
        let paths =
            untrusted.iter().filter(|grant| !rules.iter().any(|rule| rule.rule == grant.text()));
        paths.for_each(|grant| notice(format_args!("this project asks to {grant}")));
        notice(format_args!(
            "{} nothing until you run `shx permissions trust`",
            count(
                untrusted.len(),
                "entry in this project's files loosens",
                "entries in this project's files loosen"
            )
        ));
    }
    Ok(0)
}

fn log(client: &Client, lines: usize, json: bool) -> Result {
    let records = audit::Log::new(&client.paths)
        .read()
        .map_err(|error| Failure::cannot("read the audit log", &error))?;
    let latest = &records[records.len().saturating_sub(lines)..];
    if json {
        console::print_json(&latest)?;
        return Ok(0);
    }
    if records.is_empty() {
        notice("no agent's call has been judged yet");
    }
    let row = |record: &audit::Record| {
        let text = format!("{}  # {}", record.command, record.reason);
        [
            Cell::styled(&record.time, DIM),
            decision_cell(record.decision),
            Cell::new(record.mode),
            Cell::new(text),
        ]
    };
    console::write(table::render(None, &latest.iter().map(row).collect::<Vec<_>>()).as_bytes())?;
    Ok(0)
}
