//! One module for each verb: its options, and what it does.

pub mod approve;
pub mod attach;
pub mod clean;
pub mod daemon;
pub mod doctor;
pub mod events;
pub mod generate;
pub mod kill;
pub mod ls;
pub mod mcp;
pub mod permissions;
pub mod repl;
pub mod restart;
pub mod rm;
pub mod run;
pub mod send;
pub mod show;
pub mod tail;
pub mod top;
pub mod wait;

use crate::args::{Cli, Verb};
use crate::error::Result;

pub fn dispatch(cli: Cli) -> Result {
    let Some(verb) = cli.verb else { return ls::welcome() };
    match verb {
        Verb::Run(options) => run::run(*options),
        Verb::Ls(options) => ls::run(options),
        Verb::Tail(options) => tail::run(*options),
        Verb::Wait(options) => wait::run(options),
        Verb::Kill(options) => kill::run(options),
        Verb::Show(options) => show::run(options),
        Verb::Restart(options) => restart::run(options),
        Verb::Attach(options) => attach::run(options),
        Verb::Send(options) => send::run(options),
        Verb::Top(options) => top::run(options),
        Verb::Events(options) => events::run(options),
        Verb::Rm(options) => rm::run(options),
        Verb::Clean(options) => clean::run(options),
        Verb::Repl(options) => repl::run(options),
        Verb::Permissions(options) => permissions::run(options),
        Verb::Approve(options) => approve::approve(options),
        Verb::Reject(options) => approve::reject(options),
        Verb::Mcp(options) => mcp::run(options),
        Verb::Daemon(options) => daemon::run(options),
        Verb::Doctor(options) => doctor::run(options),
        Verb::Generate(options) => generate::run(options),
    }
}
