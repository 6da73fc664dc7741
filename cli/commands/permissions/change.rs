//! The parts of `shx permissions` that only a person may use.

use std::path::PathBuf;

use shx::client::Client;
use shx::config::PROJECT_FILE;
use shx::job::Failure;
use shx::policy::trust::{self, Grant};
use shx::policy::{Audience, Decision, edit};
use shx::protocol::Via;
use shx::protocol::permission::Request;

use super::{Addition, load, warn_of_everything};
use crate::commands::approve;
use crate::console::notice;
use crate::error::Result;

/// Only the supervisor can tell whether this process runs inside an agent's job, and with none
/// running it does not.
fn require_person(client: &mut Client) -> Result<()> {
    if client.caller.via != Via::Cli
        || client.caller.mode.is_some()
        || client.connect_if_running()?
    {
        approve::call(client, Request::Authority)?;
    }
    Ok(())
}

fn project_file(client: &Client) -> PathBuf {
    client.caller.project.path().join(PROJECT_FILE)
}

pub fn add(client: &mut Client, list: Decision, addition: &Addition) -> Result<()> {
    require_person(client)?;
    let file = if addition.project { project_file(client) } else { client.paths.config.clone() };
    for rule in &addition.rules {
        let done = if edit::add(&file, list, rule)? { "is now" } else { "was already" };
        notice(format_args!("{rule} {done} under {list} in {}", file.display()));
        if list == Decision::Allow && addition.project {
            let grant = Grant::Allow(rule.to_string());
            trust::update(&client.paths, client.caller.project.path(), |grants| {
                grants.extend([grant])
            })?;
        }
        if list == Decision::Allow && rule.matches_everything() {
            warn_of_everything(rule.as_str());
        }
    }
    Ok(())
}

pub fn remove(client: &mut Client, rules: &[String], only_project: bool) -> Result<()> {
    require_person(client)?;
    let files = [project_file(client)]
        .into_iter()
        .chain((!only_project).then(|| client.paths.config.clone()));
    let files: Vec<PathBuf> = files.filter(|file| file.exists()).collect();
    for rule in rules {
        let mut found = false;
        for file in &files {
            if edit::remove(file, rule)? {
                notice(format_args!("removed {rule} from {}", file.display()));
                found = true;
            }
        }
        if !found {
            let elsewhere = load(client, Audience::Agent)?
                .listing()
                .into_iter()
                .find(|listed| listed.rule == *rule);
            return Err(Failure::new(match elsewhere {
                Some(listed) => format!("{rule} is in {}; remove it there", listed.file),
                None => format!("there is no rule {rule}; `shx permissions` lists them"),
            })
            .into());
        }
    }
    Ok(())
}

pub fn trust(client: &mut Client, only: &[String]) -> Result<()> {
    require_person(client)?;
    let policy = load(client, Audience::Agent)?;
    let mut grants = policy.grants();
    if let Some(text) = only.iter().find(|&text| !grants.iter().any(|grant| grant.text() == text)) {
        return Err(Failure::new(format!(
            "this project's files do not allow {text}; `shx permissions` lists what they do"
        ))
        .into());
    }
    grants.retain(|grant| {
        !policy.is_trusted(grant)
            && (only.is_empty() || only.iter().any(|text| text == grant.text()))
    });
    trust::update(&client.paths, client.caller.project.path(), |trusted| {
        trusted.extend(grants.iter().cloned())
    })?;
    grants.iter().for_each(|grant| notice(format_args!("this project may now {grant}")));
    if grants.is_empty() {
        notice("this project's files loosen nothing that is not trusted already");
    }
    let broad =
        policy.listing().into_iter().filter(|rule| rule.allows_everything && !rule.in_force);
    broad
        .filter(|rule| grants.contains(&Grant::Allow(rule.rule.clone())))
        .for_each(|rule| warn_of_everything(&rule.rule));
    Ok(())
}

pub fn untrust(client: &mut Client) -> Result<()> {
    require_person(client)?;
    trust::update(&client.paths, client.caller.project.path(), |grants| grants.clear())?;
    notice("nothing that this project's files loosen counts now");
    Ok(())
}
