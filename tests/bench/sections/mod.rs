//! One file for each area that has goals.

mod capture;
mod growth;
mod mcp;
mod memory;
mod permissions;
mod read;
mod repl;
mod run;
mod sandbox;
mod scale;
mod terminal;
mod wait;

use crate::rig::report::Report;

pub struct Section {
    pub name: &'static str,
    pub title: &'static str,
    pub measure: fn(&mut Report),
}

pub const ALL: &[Section] = &[
    Section { name: "run", title: "Starting jobs", measure: run::measure },
    Section { name: "read", title: "Reading output and listing jobs", measure: read::measure },
    Section { name: "capture", title: "Capturing output", measure: capture::measure },
    Section { name: "memory", title: "At rest", measure: memory::measure },
    Section { name: "terminal", title: "Terminals", measure: terminal::measure },
    Section { name: "wait", title: "Waiting", measure: wait::measure },
    Section { name: "repl", title: "REPLs", measure: repl::measure },
    Section { name: "permissions", title: "Permissions", measure: permissions::measure },
    Section { name: "sandbox", title: "The sandbox", measure: sandbox::measure },
    Section { name: "mcp", title: "MCP", measure: mcp::measure },
    Section { name: "growth", title: "Ten times the size", measure: growth::measure },
    Section { name: "scale", title: "Scale", measure: scale::measure },
];

pub fn named(name: &str) -> Option<&'static Section> {
    ALL.iter().find(|section| section.name == name)
}
